#include "frameworks/descriptions.hpp"

#include <filesystem>

#include "embedded/known_frameworks.hpp"
#include "frameworks/kept_text.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

std::vector<Description> embedded_descriptions() {
    std::vector<Description> descriptions;
    for (const embedded::File& file : embedded::known_frameworks()) {
        if (!file.name.ends_with(".toml")) continue;
        Description& description = descriptions.emplace_back(Description::parse(file.bytes, std::string(file.name)));
        const embedded::File* script = find_first(embedded::known_frameworks(), [&](const embedded::File& one) {
            return one.name == "exercise_" + description.name + ".py";
        });
        if (script) description.exercise = script->bytes;
    }
    return descriptions;
}

}  // namespace

Descriptions::Descriptions(std::vector<Description> descriptions) : all_(std::move(descriptions)) {
    for (const Description& description : all_) append(launchers_, description.launchers);
    std::ranges::stable_sort(all_, {}, [](const Description& one) {
        return std::tuple(one.extensions.libraries.empty(), !one.extends.empty(), one.role, !one.borrows_from.empty());
    });
    for (const Description& description : all_) {
        for (const std::string& other : {description.extends, description.borrows_from}) {
            if (!other.empty() && &named(other) >= &description) {
                fail("the description of {} cannot build on {}, which builds on another itself", description.name,
                     other);
            }
        }
        for (const std::string& variable : description.variables) add_unique(variables_, variable);
    }
    keep_rules_ = keep_rules_for(all_, variables_);
}

const Descriptions& Descriptions::built_in() {
    static const Descriptions descriptions(embedded_descriptions());
    return descriptions;
}

Descriptions Descriptions::with_folder(const std::string& directory) {
    std::vector<Description> descriptions = built_in().all();
    for (const std::string& path : description_files(directory)) {
        Description own = Description::parse(read_file(path), path);
        const bool describes_imports = !own.imports.computed_names.empty() || !own.imports.checks_versions_in.empty();
        if (own.installed.empty() && !describes_imports && own.launchers.empty() && own.caches.empty()) {
            fail("{}: `installed` is missing", path);
        }
        std::erase_if(descriptions, [&](const Description& known) { return known.name == own.name; });
        descriptions.push_back(std::move(own));
    }
    return Descriptions(std::move(descriptions));
}

const Description& Descriptions::named(std::string_view name) const {
    Strings names;
    for (const Description& description : all_) {
        if (description.name == name) return description;
        names.push_back(description.name);
    }
    fail("no framework is described by the name `{}`{}", name, suggestion(name, names));
}

Strings description_files(const std::string& directory) {
    Strings paths;
    if (!is_directory(directory)) return paths;
    std::error_code error;
    for (const auto& item : std::filesystem::directory_iterator(directory, error)) {
        if (lowercase(item.path().extension().string()) == ".toml") paths.push_back(item.path());
    }
    if (error) fail("cannot read {}: {}", directory, error.message());
    std::ranges::sort(paths);
    return paths;
}

}  // namespace imgcheck
