#include "preview/conda_prefix.hpp"

#include <ranges>

#include "preview/install_line.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string_view kept_text_at(const PackageFile& file, const char* path) {
    const LayerEntry* entry = find_first(file.facts->entries, [&](const LayerEntry& one) { return one.path == path; });
    return entry && entry->body ? std::string_view(entry->body->text) : "";
}

Json index_of(const PackageFile& file) { return Json::parse(kept_text_at(file, conda_index), file.file_name); }

}  // namespace

CondaPrefix::CondaPrefix(BuildStep& step, const StepCall& call, std::string path)
    : step_(step), call_(call), path_(std::move(path)) {
    step.result.places = {path_};
}

std::string CondaPrefix::platform() const { return "linux-" + replace_all(step_.machine(), "x86_64", "64"); }

void CondaPrefix::install(const Strings& specifications, const Strings& channels, bool follows_dependencies) {
    const Distributions present(step_.files.tree, {path_ + "/conda-meta"});
    CondaRequest request{.platform = platform(),
                         .channels = channels,
                         .specifications = specifications,
                         .glibc = glibc_of(step_),
                         .cuda = call_.environment.get("CONDA_OVERRIDE_CUDA"),
                         .follows_dependencies = follows_dependencies};
    for (const Distribution& package : present.all()) {
        if (package.manager == Manager::conda) request.installed.push_back(&package);
    }
    unpack_all(specifications.empty() ? PackageFiles() : resolve_conda(request, step_.store));
}

void CondaPrefix::install(CondaLock lock, const std::string& directory) {
    for (const PackageFile& file : lock.packages) step_.store.fetcher.allow_plain(file.location);
    step_.store.load(lock.packages);
    unpack_all(std::move(lock.packages));
    if (lock.python_files.empty() && lock.projects.empty()) return;
    const StepCall pip = pip_call(directory);
    PythonSite site(step_, pip, path_ + "/bin/python");
    InstallLine line(step_, pip, site);
    Locked locked{std::move(lock.python_files)};
    for (const std::string& folder : lock.projects) locked.projects.push_back({"", folder, true});
    line.add_locked(std::move(locked), directory);
    line.install();
}

StepCall CondaPrefix::pip_call(const std::string& directory) const {
    StepCall pip = call_;
    pip.name = "pip";
    pip.directory = directory;
    return pip;
}

void CondaPrefix::install_with_pip(const Strings& requirements, const std::string& directory) {
    if (requirements.empty()) return;
    const StepCall pip = pip_call(directory);
    PythonSite site(step_, pip, path_ + "/bin/python");
    InstallLine line(step_, pip, site);
    line.add_lines(join(requirements, "\n"), directory, false);
    line.install();
}

void CondaPrefix::remove(const std::string& name) {
    const FileTree& tree = step_.files.tree;
    for (const std::string& record : tree.glob(fmt::format("{}/conda-meta/{}-*.json", path_, name))) {
        const std::string kept(tree.text(record));
        if (before(after(kept, " "), " ") != name) continue;
        // Of a package in the base, only the libraries and programs are known, and what Python's own record lists.
        Strings paths{record};
        if (const FileOrigin* origin = step_.files.origin_of(record)) append(paths, origin->installed_paths);
        for (const std::string_view line : lines(kept)) {
            if (line.starts_with("file ")) paths.push_back(join_path(path_, after(after(line, " "), " ")));
        }
        if (name != "python" && tree.exists(path_ + "/bin/python")) {
            PythonSite(step_, call_, path_ + "/bin/python").uninstall(name);
        }
        step_.files.remove(paths);
    }
    step_.result.places = {path_};
}

std::string CondaPrefix::site() const {
    const std::string python = base_name(step_.files.tree.real_path(path_ + "/bin/python"));
    return fmt::format("{}/lib/{}/site-packages", path_, python.empty() ? "python" : python);
}

void CondaPrefix::unpack_all(PackageFiles files) {
    step_.files.make_directory(path_ + "/conda-meta", call_.access(0755));
    if (!step_.files.tree.exists(path_ + "/conda-meta/history")) step_.files.write(path_ + "/conda-meta/history", "");
    for (PackageFile& file : files) file.name = index_of(file)["name"].text();
    // Python's release decides where the packages for any release lie, so it goes last and comes first.
    std::ranges::stable_partition(files, [](const PackageFile& file) { return file.name == "python"; });
    const std::string old_site = site();
    for (const PackageFile& file : files | std::views::reverse) remove(file.name);
    for (const PackageFile& file : files) {
        unpack(file);
        if (file.name == "python" && site() != old_site) relink_from(old_site);
    }
}

void CondaPrefix::relink_from(const std::string& old_site) {
    Strings paths;
    for (const std::string& record : step_.files.tree.glob(path_ + "/conda-meta/*.json")) {
        const FileOrigin* origin = step_.files.origin_of(record);
        append(paths, origin ? origin->installed_paths : Strings{old_site});
    }
    if (contains(paths, old_site)) {
        paths = {old_site};
        step_.note("which packages stay behind in " + old_site + "; none was taken to", Unknown::Effect::none);
    }
    std::erase_if(paths, [&](const std::string& path) { return !is_within(path, old_site); });
    const std::string new_site = site();
    std::vector<LayerEntry> entries;
    for (const std::string& path : paths) {
        const Node* node = step_.files.tree.entry(path);
        if (node) StageFiles::list(*node, new_site + path.substr(old_site.size()), entries);
    }
    step_.files.remove(paths);
    step_.files.add(std::move(entries));
}

void CondaPrefix::unpack(const PackageFile& file) {
    const std::string packages = site();
    const auto placed = [&](const std::string& path) {
        if (is_within(path, "/site-packages")) return packages + std::string(after(path, "/site-packages"));
        return path_ +
               (is_within(path, "/python-scripts") ? "/bin" + std::string(after(path, "/python-scripts")) : path);
    };
    std::vector<LayerEntry> entries;
    for (LayerEntry entry : file.facts->entries) {
        if (is_within(entry.path, "/info") || entry.kind == EntryKind::directory) continue;
        entry.path = placed(entry.path);
        if (entry.kind == EntryKind::hard_link) entry.link_target = placed(entry.link_target);
        entry.access = call_.access(entry.access.mode);
        // conda puts the prefix in place of a placeholder.
        if (dir_name(entry.path) == path_ + "/bin" && entry.body &&
            matches("#!*python*", before(entry.body->text, "\n"))) {
            entry.body = std::make_shared<FileBody>(
                FileBody{.text = "#!" + path_ + "/bin/python\n", .outline = entry.body->outline});
        }
        entries.push_back(std::move(entry));
    }
    append(entries,
           script_entries(step_, call_, path_ + "/bin", path_ + "/bin/python", kept_text_at(file, conda_commands)));
    Json record = index_of(file);
    FileOrigin origin;
    record.at("files") = Json::Array();
    for (const LayerEntry& entry : entries) {
        origin.installed_paths.push_back(entry.path);
        record.at("files").push(entry.path.substr(path_.size() + 1));
    }
    const std::string path =
        fmt::format("{}/conda-meta/{}-{}-{}.json", path_, file.name, record["version"].text(), record["build"].text());
    const std::string text = record.compact();
    entries.push_back(
        {path,
         EntryKind::file,
         call_.access(0644),
         text.size(),
         {},
         step_.files.with_origin(step_.files.keep().body_of(path, text, text.size()), std::move(origin))});
    step_.files.add(std::move(entries));
    step_.size += file.size;
}

}  // namespace imgcheck
