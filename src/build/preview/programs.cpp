// What the models share.
#include "preview/programs.hpp"

#include <elf.h>

#include "loader/system.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"

namespace imgcheck {

Unknown& BuildStep::note(std::string what, Unknown::Effect effect, Strings paths) {
    return unknowns.emplace_back(Unknown{.what = std::move(what),
                                         .effect = effect,
                                         .paths = std::move(paths),
                                         .moment = {layer},
                                         .line = line,
                                         .unless = fmt::format("line {}, which cannot be previewed, sees to it", line),
                                         .settled_by = "build the image, and scan it"});
}

void BuildStep::note_modes(std::string what, Strings paths) {
    note(std::move(what), Unknown::Effect::none, std::move(paths)).changes_modes = true;
}

bool BuildStep::carry(Unknowns others, const std::string& source, const std::string& destination) {
    const auto overlaps = [&](const std::string& path) {
        return is_within(path, source) || is_within(source, path) || matches(path, source);
    };
    bool has_any = false;
    for (Unknown& unknown : others) {
        std::erase_if(unknown.paths, std::not_fn(overlaps));
        if (unknown.paths.empty()) continue;
        for (std::string& path : unknown.paths) {
            path = is_within(path, source) ? fold_path(destination + "/" + path.substr(source.size())) : destination;
        }
        unknown.moment.layer = layer;
        has_any = has_any || unknown.effect != Unknown::Effect::none;
        add_unique(unknowns, unknown);
    }
    return has_any;
}

bool BuildStep::may_have_more() const {
    return std::ranges::any_of(unknowns,
                               [](const Unknown& unknown) { return unknown.effect != Unknown::Effect::none; });
}

bool BuildStep::may_supply(const std::string& path) const {
    const Strings spellings{fold_path(path), files.tree.settled_path(path)};
    return std::ranges::any_of(unknowns, [&](const Unknown& unknown) {
        return unknown.effect != Unknown::Effect::none &&
               std::ranges::any_of(unknown.paths, [&](const std::string& own) {
                   const std::string fixed = has(own, "*") ? dir_name(before(own, "*")) : own;
                   return std::ranges::any_of(spellings, [&](const std::string& one) {
                       return is_within(fixed, one) ||
                              (has(own, "*") ? matches_any({own, own + "/*"}, one) : is_within(one, own));
                   });
               });
    });
}

bool BuildStep::is_surely_absent(const std::string& path) const {
    const std::string_view top = before(std::string_view(path).substr(1), "/");
    return !files.tree.exists(path) && !may_supply(path) && path_in_site(path).empty() && !has(path, "/.") &&
           !is_one_of(top,
                      {"etc", "var", "run", "usr", "lib", "bin", "sbin", "dev", "proc", "sys", "tmp", "home", "root"});
}

PackageFile BuildStep::package_at(const std::string& path) const {
    const FileOrigin* origin = files.origin_of(path);
    if (origin && !origin->host_path.empty()) return PackageFile::at(origin->host_path);
    if (origin && !origin->package.file_name.empty()) return origin->package;
    if (!files.tree.exists(path) && !may_supply(path)) fail("there is no file {}", path);
    give_up("what {} holds", path);
}

ProjectFiles BuildStep::project_at(const std::string& directory) const {
    return {files.tree, directory, [this](const std::string& path) { return files.read(path); }};
}

std::string BuildStep::read(const std::string& path) const {
    const auto rewrites = [&](const Unknown& unknown) {
        return !unknown.changes_modes && contains(unknown.paths, path);
    };
    if (const std::optional<std::string> text = files.read(path); text && std::ranges::none_of(unknowns, rewrites)) {
        return *text;
    }
    if (!files.tree.exists(path) && !may_supply(path)) fail("there is no file {}", path);
    give_up("the content of {} is not known", path);
}

std::string BuildStep::machine() const {
    return architecture == "amd64" ? "x86_64" : replace_all(architecture, "arm64", "aarch64");
}

std::string StepCall::path(const std::string& word) const { return fold_path(join_path(directory, word)); }

std::string StepCall::place(const std::string& word) const {
    if (is_known(word)) return path(word);
    std::string folder = word;
    while (has(folder, "/") && !is_known(folder)) folder.resize(folder.rfind('/'));
    return is_known(folder) && !folder.empty() ? path(folder) : "/";
}

void add_stand_in_program(BuildStep& step, const std::string& path) {
    if (step.files.tree.exists(path)) return;
    const ElfFacts elf{.machine = machine_of_architecture(step.architecture), .type = ET_EXEC};
    step.files.tree.put(path, {.kind = EntryKind::file,
                               .size = sizeof(Elf64_Ehdr),
                               .body = std::make_shared<FileBody>(FileBody{.elf = elf})});
}

}  // namespace imgcheck
