#include "indexes/conda_resolver.hpp"

#include "deployment/yaml.hpp"
#include "engine/process.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

/// micromamba would run one of these if it had a record, to ask about Python's packages.
bool is_python_installer(std::string_view name) { return name == "pip" || name == "uv"; }

/// A prefix that has the records of what is installed, and none of its files.
void write_records(const CondaRequest& request, const std::string& prefix) {
    make_directories(prefix + "/conda-meta");
    write_file(prefix + "/conda-meta/history", "");
    for (const Distribution* package : request.installed) {
        const std::string stem = fmt::format("{}-{}-{}", package->name, package->version, package->build);
        if (!consists_of(stem, ".+!-") || is_python_installer(package->name)) continue;
        Strings needed;
        for (const Requirement& one : package->requirements) {
            needed.push_back(one.name + " " + replace_all(one.specifier, "==", "="));
        }
        const Json record =
            Json::Object{{"name", package->name}, {"version", package->version}, {"build", package->build},
                         {"build_number", 0},     {"subdir", request.platform},  {"channel", request.channels.front()},
                         {"fn", stem + ".conda"}, {"depends", needed},           {"files", Json::Array()}};
        write_file(fmt::format("{}/conda-meta/{}.json", prefix, stem), record.compact());
    }
}

Json ask_micromamba(const CondaRequest& request, const std::string& root) {
    const TemporaryDirectory folder;
    write_records(request, folder.path() + "/prefix");
    // Channels may hold a token, so they go in a private file.
    write_file(folder.path() + "/condarc.yml", Json(Json::Object{{"channels", request.channels}}).compact());
    Command command{
        {"micromamba", "install", "--dry-run", "--json", "--yes", "--root-prefix", root, "--prefix",
         folder.path() + "/prefix", "--rc-file", folder.path() + "/condarc.yml", "--platform", request.platform},
        Environment::of_this_process(),
        "",
        std::chrono::minutes(10)};
    Environment environment = Environment::of_this_process();
    const Environment own = environment;
    for (const auto& [name, unused] : own.variables()) {
        if (matches_any({"CONDA_*", "MAMBA_*"}, name) && !has(name, "SSL")) environment.unset(name);
    }
    environment.set("CONDA_OVERRIDE_CUDA", request.cuda);
    environment.set("CONDA_OVERRIDE_GLIBC", request.glibc ? request.glibc.text() : "2.28");
    environment.set("CONDA_PKGS_DIRS", root + "/pkgs");
    command.environment = environment;
    if (!request.follows_dependencies) command.arguments.emplace_back("--no-deps");
    append(command.arguments, request.specifications);
    const ProcessResult result = run_process(command);
    return Json::try_parse(result.output.substr(std::min(result.output.find('{'), result.output.size())))
        .value_or(Json());
}

PackageFile hashed_file(const std::string& url, const std::string& sha256, bool is_condas) {
    PackageFile file =
        is_condas ? conda_file_at(url) : PackageFile::at(url.starts_with("direct+") ? url.substr(7) : url);
    if (url.starts_with("git+")) {
        file.location =
            replace_all(before(url, "?"), "#", "@") + (has(url, "?") ? "@" + std::string(after(url, "#")) : "");
    }
    if (!sha256.empty()) file.digest = "sha256:" + sha256;
    return file;
}

CondaLock read_pixi_lock(const Yaml& lock, const std::string& platform, const std::string& environment) {
    const Yaml& listed = lock["environments"][environment]["packages"][platform];
    if (listed.is_null()) fail("pixi.lock has no environment `{}` for {}", environment, platform);
    std::map<std::string, std::string> hashes;
    for (const Yaml& package : lock["packages"].items()) {
        hashes[package["conda"].text() + package["pypi"].text() + package["url"].text()] = package["sha256"].text();
    }
    CondaLock locked;
    for (const Yaml& item : listed.items()) {
        const bool is_condas = item["pypi"].is_null();
        const std::string& url = item[is_condas ? "conda" : "pypi"].text();
        if (has(url, "://")) {
            (is_condas ? locked.packages : locked.python_files).push_back(hashed_file(url, hashes[url], is_condas));
        } else if (is_condas) {
            give_up("a conda package that pixi builds");
        } else {
            locked.projects.push_back(url);
        }
    }
    return locked;
}

}  // namespace

PackageFile conda_file_at(const std::string& url) {
    PackageFile file{
        .file_name = base_name(before(url, "#")), .location = std::string(before(url, "#")), .is_condas = true};
    if (!url.starts_with("http")) give_up("what {} holds", file.file_name);
    const std::string_view hash = after(url, "#").substr(after(url, "#").rfind(':') + 1);
    if (!hash.empty()) file.digest = fmt::format("{}:{}", hash.size() == 32 ? "md5" : "sha256", lowercase(hash));
    return file;
}

std::optional<CondaLock> read_conda_lock(const std::string& text, const std::string& file, const std::string& platform,
                                         const std::string& environment) {
    CondaLock locked;
    if (has(text, "@EXPLICIT")) {
        for (const std::string_view line : lines(after(text, "@EXPLICIT"))) {
            if (!trim(line).empty() && !trim(line).starts_with('#')) {
                locked.packages.push_back(conda_file_at(std::string(trim(line))));
            }
        }
        return locked;
    }
    const std::vector<Yaml> documents = file.ends_with(".txt") ? std::vector<Yaml>() : Yaml::parse(text, file);
    if (documents.empty() || !documents.front().is_map()) return std::nullopt;
    const Yaml& lock = documents.front();
    if (!lock["environments"].is_null()) return read_pixi_lock(lock, platform, environment);
    if (lock["package"].is_null()) return std::nullopt;
    for (const Yaml& package : lock["package"].items()) {
        if (package["platform"].text() != platform || !is_one_of(package["category"].text(), {"", "main"})) continue;
        const bool is_condas = package["manager"].text() == "conda";
        (is_condas ? locked.packages : locked.python_files)
            .push_back(hashed_file(package["url"].text(), package["hash"]["sha256"].text(), is_condas));
    }
    return locked;
}

PackageFiles resolve_conda(const CondaRequest& request, PackageStore& store) {
    std::string question = fmt::format("conda {} {} {} {} {}", request.platform, request.glibc.text(), request.cuda,
                                       request.follows_dependencies, join(request.specifications, "\t"));
    for (const std::string& channel : request.channels) question += " " + without_credentials(channel);
    for (const Distribution* package : request.installed) question += " " + package->title() + package->build;
    if (std::optional<PackageFiles> known = store.recall(question)) return std::move(*known);
    if (find_program("micromamba").empty()) {
        give_up("what conda installs: solving takes micromamba, which is not installed");
    }
    // micromamba would read a file of this machine for such a word.
    const auto is_local = [](const std::string& word) {
        return word.find_first_of("-./~") == 0 || word.starts_with("file:");
    };
    if (std::ranges::any_of(request.specifications, is_local) || std::ranges::any_of(request.channels, is_local)) {
        give_up("what conda installs from a folder");
    }
    const Json answer = ask_micromamba(request, store.scratch());
    if (const Strings problems = answer["solver_problems"].texts(); !problems.empty()) {
        // What is installed is known only in outline, so a conflict with it may be none.
        const std::string reason = shortened(without_credentials(problems.front()), 200);
        if (request.installed.empty() || matches_any({"nothing provides requested *", "*does not exist*"}, reason)) {
            fail("conda cannot meet the specifications: {}", reason);
        }
        give_up("what conda installs: {}", reason);
    }
    if (!answer["success"].flag()) give_up("what conda installs: micromamba could not read the channels");
    PackageFiles files;
    for (const Json& record : answer["actions"]["LINK"].items()) {
        const std::string& name = record["name"].text();
        if (is_python_installer(name) && std::ranges::count(request.installed, name, &Distribution::name) > 0) continue;
        PackageFile& file = files.emplace_back(hashed_file(record["url"].text(), record["sha256"].text(), true));
        file.size = static_cast<std::uint64_t>(record["size"].number());
    }
    for (const std::string& channel : request.channels) store.fetcher.add_credentials(channel);
    for (const PackageFile& file : files) store.fetcher.allow_plain(file.location);
    store.load(files);
    store.remember(question, files, false);
    return files;
}

}  // namespace imgcheck
