// git's `clone` and `checkout`, and a fetch into a new repository.
#include "preview/programs.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The URL that a folder was cloned from, or nothing.
std::string origin_of_clone(const BuildStep& step, const std::string& folder) {
    const FileOrigin* origin = step.files.origin_of(folder + "/.git/HEAD");
    return origin ? origin->package.location : "";
}

void check_out(BuildStep& step, const StepCall& call, const std::string& url, const std::string& revision,
               const std::string& folder) {
    try {
        add_repository(step, url, revision, folder, call.access(0755));
    } catch (const Unknowable& error) {
        step.files.make_directory(folder, call.access(0755));
        step.note(error.what(), Unknown::Effect::changes, {folder});
    }
}

void mark_as_clone(BuildStep& step, const std::string& folder, FileOrigin clone) {
    step.files.put_unread(folder + "/.git/HEAD", std::move(clone), 0);
}

}  // namespace

void add_repository(BuildStep& step, const std::string& url, const std::string& revision, const std::string& folder,
                    Access access) {
    SourceFiles files = step.store.read_repository(url, revision);
    if (const FileOrigin* earlier = step.files.origin_of(folder + "/.git/HEAD")) {
        step.files.remove(earlier->installed_paths);
    }
    FileOrigin clone{.package = {.location = url}};
    step.files.make_directory(folder, access);
    for (LayerEntry& entry : files.facts.entries) {
        const auto text = files.texts.find(entry.path);
        if (text != files.texts.end()) entry.body = step.files.with_origin(entry.body, {.text = text->second});
        clone.installed_paths.push_back(entry.path = fold_path(folder + entry.path));
        entry.access = {entry.access.mode, access.user, access.group};
        step.files.make_directory(dir_name(entry.path), access);
        step.size += entry.size;
    }
    step.files.add(std::move(files.facts.entries));
    mark_as_clone(step, folder, std::move(clone));
    for (const std::string_view line : lines(files.texts["/.gitmodules"])) {
        if (trim(before(line, "=")) != "path") continue;
        step.note("", Unknown::Effect::adds, {fold_path(join_path(folder, trim(after(line, "="))))});
    }
}

bool run_git(BuildStep& step, const StepCall& call) {
    const CommandWords line(call.arguments, "-C -c -b --branch --depth --filter -j --jobs -o --origin");
    if (call.name != "git" || line.operands.empty()) return false;
    const std::string& verb = line.operands.front();
    const std::string directory = call.path(line.last("-C", "."));
    if (verb == "clone" && line.operands.size() > 1) {
        const std::string& url = line.operands[1];
        const std::string name =
            line.operands.size() > 2 ? line.operands[2] : std::string(before(base_name(trim(url, "/")), ".git"));
        check_out(step, call, url, line.last("-b --branch"), fold_path(join_path(directory, name)));
        return true;
    }
    if (verb == "init") {
        step.files.make_directory(fold_path(join_path(directory, join(words_after(line.operands, 1), ""))),
                                  call.access(0755));
        return true;
    }
    if (line.operands.size() == 4 && join(line.operands, " ").starts_with("remote add origin ")) {
        mark_as_clone(step, directory, {.package = {.location = line.operands.back()}});
    }
    const std::string url = origin_of_clone(step, directory);
    const std::string fetched = directory + "/.git/FETCH_HEAD";
    if (verb == "fetch" && !url.empty() && line.operands.size() == 3 && line.operands[1] == "origin") {
        step.files.write(fetched, line.operands.back());
    }
    if (url.empty()) return is_one_of(verb, {"rev-parse", "describe", "log", "status", "remote"});
    if ((verb == "checkout" || verb == "switch" || (verb == "reset" && line.has("--hard"))) &&
        line.operands.size() == 2) {
        const std::string& named = line.operands[1];
        check_out(step, call, url,
                  named == "FETCH_HEAD" ? step.files.read(fetched).value_or(named) : replace_all(named, "origin/", ""),
                  directory);
        return true;
    }
    return is_one_of(verb, {"rev-parse", "describe", "log", "status", "remote", "fetch", "submodule", "lfs"});
}

}  // namespace imgcheck
