#include "fix/edits.hpp"

#include "dockerfile/variable_editor.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

void edit_list(Environment& environment, const Change& edit) {
    if (edit.name == "PATH" && !environment.is_set("PATH")) environment.set("PATH", default_search_path);
    Strings entries = environment.entries(edit.name);
    std::erase(entries, edit.value);
    if (edit.kind != Change::Kind::remove) {
        entries.insert(edit.kind == Change::Kind::append ? entries.end() : entries.begin(), edit.value);
    }
    entries.empty() ? environment.unset(edit.name) : environment.set(edit.name, join(entries, ":"));
}

}  // namespace

ImageVariant with_edits(const ImageVariant& variant, const Changes& edits) {
    ImageVariant changed = variant;
    for (const Change& edit : edits) {
        switch (edit.kind) {
        case Change::Kind::set: changed.environment.set(edit.name, edit.value); break;
        case Change::Kind::unset: changed.environment.unset(edit.name); break;
        case Change::Kind::link:
            changed.tree.put(join_path(link_directory, edit.name),
                             {.kind = EntryKind::symlink, .layer = -1, .link_target = edit.value});
            break;
        default: edit_list(changed.environment, edit);
        }
    }
    return changed;
}

bool is_permitted(const ImageVariant& variant, const Change& edit) {
    if (edit.kind == Change::Kind::remove) return !is_within(edit.value, "/usr/local/nvidia");
    if (edit.kind == Change::Kind::unset) return true;
    if (printable(edit.name + edit.value) != edit.name + edit.value) return false;
    if (edit.kind == Change::Kind::set) return true;
    if (matches_any({"*/stubs", "*/stubs/*", "*/compat", "*/compat/*", "*/cuda-compat*"}, edit.value)) return false;
    if (edit.kind == Change::Kind::link) {
        return !has(edit.name, "/") && !crosses_majors(edit.name, base_name(variant.tree.real_path(edit.value)));
    }
    return edit.value.starts_with('/') && edit.value.find_first_of(":;") == std::string::npos &&
           !matches_any({"*$ORIGIN*", "*$LIB*", "*$PLATFORM*", "*${*"}, edit.value);
}

NetChanges::NetChanges(const ImageVariant& variant, const Changes& edits) {
    const Environment edited = with_edits(variant, edits).environment;
    for (const Change& edit : edits) {
        if (edit.kind == Change::Kind::link) links[edit.name] = edit.value;
        const bool differs = edited.is_set(edit.name) != variant.environment.is_set(edit.name) ||
                             edited.get(edit.name) != variant.environment.get(edit.name);
        if (!differs || std::ranges::count(variables, edit.name, &Variable::name) > 0) continue;
        variables.push_back({edit.name, variant.environment.get(edit.name),
                             edited.is_set(edit.name) ? std::optional(edited.get(edit.name)) : std::nullopt});
    }
}

std::string NetChanges::link_command() const {
    if (links.empty()) return {};
    Strings steps{fmt::format("mkdir -p {}", link_directory)};
    Strings same_name;
    for (const auto& [name, file] : links) {
        if (name == base_name(file)) same_name.push_back(shell_quote(file));
        if (name != base_name(file)) {
            steps.push_back(
                fmt::format("ln -sf {} {}", shell_quote(file), shell_quote(join_path(link_directory, name))));
        }
    }
    if (!same_name.empty()) steps.push_back(fmt::format("ln -sf {} {}/", join(same_name, " "), link_directory));
    return join(steps, " && ");
}

Strings NetChanges::dockerfile_lines() const {
    Strings written;
    if (!links.empty()) written.push_back("RUN " + link_command());
    for (const auto& [name, old_value, value] : variables) {
        const bool must_go = !value && name != library_path;
        written.push_back(must_go ? "# remove the line that sets " + name
                                  : env_line(name, old_value, printable(value.value_or(""))));
    }
    return written;
}

}  // namespace imgcheck
