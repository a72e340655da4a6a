// COPY, ADD and the mounts of RUN.
#include "preview/assembler.hpp"
#include "preview/steps.hpp"
#include "shell/marks.hpp"
#include "start/users.hpp"
#include "support/path.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

Unknowns unknowns_for(const BuiltStage& stage, const std::string& source) {
    int last = 0;
    stage.image.tree.walk(source, [&](const std::string& path, const Node& node) {
        if (node.elf() && !path_in_site(path).empty()) last = std::max(last, node.layer);
        return true;
    });
    Unknowns unknowns = stage.image.unknowns;
    for (Unknown& unknown : unknowns) {
        // A step that came before the packages were installed has not replaced them.
        if (unknown.effect == Unknown::Effect::changes && unknown.moment.layer < last) {
            unknown.effect = Unknown::Effect::adds;
        }
    }
    return unknowns;
}

void add_from_url(BuildStep& step, const std::string& url, const std::string& target, bool goes_inside) {
    const std::string place(before(url, "#"));
    if (place.ends_with(".git") && !has(after(url, "#"), ":")) {
        try {
            return add_repository(step, place, std::string(after(url, "#")), target, {});
        } catch (const Unknowable& error) {
            step.note(error.what(), Unknown::Effect::changes, {target});
            return;
        }
    }
    const std::string path = goes_inside && !has(url, ".git") ? join_path(target, base_name(before(url, "?"))) : target;
    if (!add_download(step, url, path, {0644})) step.note("what ADD downloads", Unknown::Effect::changes, {path});
}

std::string before_wildcards(std::string pattern) {
    while (pattern.find_first_of("*?[") != std::string::npos) pattern = dir_name(pattern);
    return pattern;
}

}  // namespace

void Assembler::place_entries(const Place& place, std::vector<LayerEntry> entries) const {
    const std::optional<std::string> owner = flag(place, "--chown");
    const std::optional<Account> account = find_account(place.step.files.tree, owner.value_or("0"));
    const std::optional<std::string> mode = flag(place, "--chmod");
    if (owner && !account && !entries.empty()) {
        place.step.note_modes("the user that --chown names", {entries.front().path});
    }
    for (LayerEntry& entry : entries) {
        if (owner && account) {
            entry.access = {entry.access.mode, account->identity.user, account->identity.groups.front()};
        }
        if (mode) entry.access.mode = changed_mode(entry.access.mode, *mode, entry.kind == EntryKind::directory);
        place.step.size += entry.size;
    }
    if (entries.empty()) return;
    const Access& access = entries.front().access;
    place.step.files.make_directory(dir_name(entries.front().path),
                                    owner ? Access{0755, access.user, access.group} : Access());
    // A directory that exists keeps its own mode and owner.
    if (entries.front().kind == EntryKind::directory && place.step.files.tree.is_directory(entries.front().path)) {
        entries.erase(entries.begin());
    }
    place.step.files.add(std::move(entries));
}

void Assembler::copy_source(const Place& place, const std::string& source, const std::string& destination) {
    const std::optional<std::string> from = flag(place, "--from");
    const BuiltStage* other = from ? &source_named(*from, place.owner) : nullptr;
    const FileTree& tree = other ? other->image.tree : context_.with(source);
    const std::string pattern = fold_path("/" + source);
    const std::string target = fold_path(destination);
    const bool is_directory = destination.ends_with('/') || place.step.files.tree.is_directory(target);
    const Strings found = pattern == "/" ? Strings{"/"} : tree.glob(pattern);
    const bool has_wildcards = before_wildcards(pattern) != pattern;
    const bool is_unknown =
        other &&
        place.step.carry(unknowns_for(*other, before_wildcards(pattern)), before_wildcards(pattern),
                         is_directory && tree.is_file(pattern) ? join_path(target, base_name(pattern)) : target);
    if (found.empty() && !has_wildcards && !is_unknown) {
        fail("{} is not in {}", source, from.value_or("the build context, or .dockerignore leaves it out"));
    }
    for (const std::string& path : found) {
        const Lookup file = tree.find(path);
        const Node* node = file ? file.node : tree.entry(path);
        std::string there = node->is_directory() || !is_directory ? target : join_path(target, base_name(path));
        if (flag(place, "--parents")) {
            there = fold_path(target + path.substr(has(source, "/./")
                                                       ? fold_path("/" + std::string(before(source, "/./"))).size()
                                                       : 0));
        }
        if (place.instruction.keyword == "ADD" && node->is_file() &&
            matches_any({"*.tar", "*.tar.*", "*.t[gbx]z"}, path)) {
            place.step.note("what ADD unpacks from " + base_name(path), Unknown::Effect::changes, {target});
            continue;
        }
        std::vector<LayerEntry> entries;
        StageFiles::list(*node, there, entries);
        for (const std::string& option : place.instruction.flags) {
            const Strings excluded = words(option.starts_with("--exclude=") ? after(option, "=") : "", "/");
            std::erase_if(entries, [&](const LayerEntry& entry) {
                return !excluded.empty() &&
                       names_path(excluded,
                                  words(node->is_directory() ? entry.path.substr(there.size()) : base_name(path), "/"));
            });
        }
        place_entries(place, std::move(entries));
    }
}

void Assembler::copy(const Place& place) {
    const Instruction& instruction = place.instruction;
    const std::vector<Heredoc> documents = heredocs_of(instruction);
    const VariableLookup scope = place.evaluation.scope_at(place.position);
    Strings paths = instruction.exec_form().value_or(Strings());
    for (std::string& path : paths) path = expanded(place, path);
    if (paths.empty()) paths = expand(instruction.arguments, scope, build_.file().escape).words;
    if (paths.size() < 2) fail("{} needs a source and a destination", instruction.keyword);
    const bool is_directory = paths.back().ends_with('/') || base_name(paths.back()) == ".";
    const std::string target = fold_path(join_path(place.stage.image.working_directory, paths.back()));
    const bool goes_inside = is_directory || place.step.files.tree.is_directory(target);
    paths.pop_back();
    for (const Heredoc& document : documents) {
        std::string text = document.body;
        for (const std::string& name : document.expands ? place.evaluation.names() : Strings()) {
            text = replace_all(text, "${" + name + "}", scope(name).value_or(""));
        }
        const std::string path = goes_inside ? join_path(target, document.name) : target;
        const auto body = place.step.files.with_origin(blank_.keep().body_of(path, text, text.size()), {.text = text});
        place_entries(place, {{path, EntryKind::file, {0644}, text.size(), {}, body}});
    }
    for (const std::string& source : paths) {
        if (source.starts_with("<<")) continue;
        if (instruction.keyword == "ADD" && (has(source, "://") || source.starts_with("git@"))) {
            add_from_url(place.step, source, target, goes_inside);
        } else {
            copy_source(place, source, target + (is_directory ? "/" : ""));
        }
    }
}

std::string Assembler::mount(const Place& place, const std::string& description, Process& process) {
    Variables fields{{"type", "bind"}};
    for (const std::string& field : words(description, ",")) fields[lowercase(before(field, "="))] = after(field, "=");
    const std::string source = fold_path("/" + fields["source"] + fields["src"]);
    std::string target = fields["target"] + fields["dst"] + fields["destination"];
    if (fields["type"] == "secret") {
        const std::string id = fields["id"].empty() ? base_name(target) : fields["id"];
        const bool is_given = options_.secrets.contains(id);
        if (!fields["env"].empty()) {
            process.variables[fields["env"]] = {{is_given ? options_.secrets.at(id) : std::string(unknown_text)}, true};
        }
        if (target.empty() && fields["env"].empty()) target = "/run/secrets/" + id;
        if (!is_given || target.empty()) return {};
        place.step.files.write(absolute_path(process, target), options_.secrets.at(id));
        return absolute_path(process, target);
    }
    if (target.empty() || fields["type"] == "ssh") return {};
    target = absolute_path(process, target);
    place.step.files.remove({target});
    if (fields["type"] == "cache") place.step.caches.push_back(target);
    if (fields["type"] != "bind") {
        place.step.files.make_directory(target, {0777, process.user.user, process.user.groups.front()});
        return target;
    }
    // An image is mounted for a tool, such as uv or imgcheck, and is not worth reading.
    const std::string from = lowercase(fields["from"]);
    const auto is_built = [&](const Stage& one) {
        return one.name == from && one.end > one.begin + 1 && one.end <= place.owner;
    };
    if (!from.empty() && std::ranges::none_of(build_.stages(), is_built)) {
        place.step.note("", Unknown::Effect::adds, {target});
        return target;
    }
    const BuiltStage* other = from.empty() ? nullptr : &source_named(from, place.owner);
    const Node* node = (other ? other->image.tree : context_.with(source)).find(source).node;
    const bool is_unknown = other && place.step.carry(other->image.unknowns, source, target);
    if (!node && !is_unknown) fail("{} is not in {}", source.substr(1), other ? from : "the build context");
    std::vector<LayerEntry> entries;
    if (node) StageFiles::list(*node, target, entries);
    place.step.files.add(std::move(entries));
    return target;
}

}  // namespace imgcheck
