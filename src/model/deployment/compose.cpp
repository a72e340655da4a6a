#include "deployment/compose.hpp"

#include "deployment/compose_service.hpp"
#include "deployment/env_file.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string directory_of(const Yaml& value) {
    const std::string file = value.place().file;
    return has(file, "/") ? dir_name(file) : ".";
}

/// `outer` wins over the `.env` file beside the project.
ComposeContext context_of(const Yaml& project, const Environment& outer) {
    ComposeContext context{directory_of(project), outer};
    const std::string path = join_path(context.directory, ".env");
    if (!path_exists(path) || is_directory(path)) return context;
    for (const EnvLine& line : read_compose_env_file(path, outer)) {
        if (line.value && !outer.is_set(line.name)) context.values.set(line.name, *line.value);
    }
    return context;
}

class Project {
public:
    void add_file(const Yaml& file, const ComposeContext& context, int depth = 0) {
        for (const Yaml& entry : file["include"].items()) {
            const Yaml& paths = entry.is_map() ? entry["path"] : entry;
            for (const Yaml& path : paths.is_list() ? paths.items() : std::vector{paths}) {
                follow(path, depth);
                const Yaml included = open(path, context);
                add_file(included, context_of(included, context.values), depth + 1);
            }
        }
        if (depth == 0 && !file["name"].is_null()) name_ = context.text(file["name"]);
        for (const auto& [name, service] : file["services"].members()) {
            const std::string title = "service " + name;
            DeployedContainer* known =
                find_first(containers_, [&](const DeployedContainer& one) { return one.name == title; });
            if (!known) known = &containers_.emplace_back(DeployedContainer{.name = title, .place = service.place()});
            add_service(file, service, context, *known, 0);
        }
    }

    DeployedContainers finish(const ComposeContext& context) {
        std::string name = context.values.get("COMPOSE_PROJECT_NAME");
        if (name.empty()) name = name_.empty() ? lowercase(base_name(canonical_path(context.directory))) : name_;
        std::erase_if(name, [](char c) { return !is_name_char(c) && c != '-'; });
        for (DeployedContainer& container : containers_) {
            if (!container.image.empty() || !contains(built_, container.name)) continue;
            container.image = fmt::format("docker-daemon:{}-{}", name, after(container.name, " "));
        }
        return std::move(containers_);
    }

private:
    void follow(const Yaml& reference, int depth) {
        constexpr int deepest = 16;
        constexpr int most_references = 10'000;
        if (depth > deepest || ++references_ > most_references) {
            reference.refuse("this leads back to itself, or too far");
        }
    }

    static Yaml open(const Yaml& path, const ComposeContext& context) {
        const std::string file = join_path(context.directory, context.text(path));
        if (!path_exists(file)) path.refuse("the file that it names does not exist");
        const std::vector<Yaml> documents = read_yaml_file(file);
        if (documents.empty() || !is_compose_project(documents.front())) path.refuse("this names no compose file");
        return documents.front();
    }

    void add_service(const Yaml& file, const Yaml& service, const ComposeContext& context, DeployedContainer& container,
                     int depth) {
        if (const Yaml& base = service["extends"]; !base.is_null()) {
            follow(base, depth);
            const bool is_elsewhere = base.is_map() && !base["file"].is_null();
            const Yaml other = is_elsewhere ? open(base["file"], context) : file;
            const Yaml& extended = other["services"][context.text(base.is_map() ? base["service"] : base)];
            if (extended.is_null()) base.refuse("there is no such service");
            add_service(other, extended, is_elsewhere ? ComposeContext{directory_of(other), context.values} : context,
                        container, depth + 1);
        }
        if (!service["build"].is_null()) built_.push_back(container.name);
        apply_service(service, context, container);
    }

    DeployedContainers containers_;
    Strings built_;
    std::string name_;
    int references_ = 0;
};

}  // namespace

bool is_compose_project(const Yaml& document) {
    return document.is_map() && (document["services"].place() || document["include"].is_list());
}

DeployedContainers compose_containers(const std::vector<Yaml>& files, Strings profiles) {
    if (files.empty()) return {};
    const ComposeContext context = context_of(files.front(), Environment::of_this_process());
    Project project;
    for (const Yaml& file : files) project.add_file(file, context);
    DeployedContainers containers = project.finish(context);
    if (profiles.empty()) profiles = words(context.values.get("COMPOSE_PROFILES"), ", ");
    const auto is_active = [&](const std::string& name) { return matches_any(profiles, name); };
    std::erase_if(containers, [&](const DeployedContainer& one) {
        return !profiles.empty() && !one.profiles.empty() && std::ranges::none_of(one.profiles, is_active);
    });
    if (containers.empty() && !profiles.empty()) {
        files.front().refuse("no service has the profile " + join(profiles, " or "));
    }
    return containers;
}

}  // namespace imgcheck
