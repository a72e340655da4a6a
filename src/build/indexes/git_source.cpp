#include "indexes/git_source.hpp"

#include "engine/process.hpp"
#include "indexes/package_file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The URL goes in a variable, which other users cannot read. Only network protocols are allowed, since a Dockerfile
/// could otherwise name a repository of this machine, or a helper to run.
Environment environment_for_git(const std::string& url, const std::string& folder) {
    Environment environment = Environment::of_this_process();
    const std::uint64_t count = parse_number(environment.get("GIT_CONFIG_COUNT")).value_or(0);
    environment.set(fmt::format("GIT_CONFIG_KEY_{}", count), "remote.origin.url");
    environment.set(fmt::format("GIT_CONFIG_VALUE_{}", count), url);
    environment.set("GIT_CONFIG_COUNT", std::to_string(count + 1));
    environment.set("GIT_ALLOW_PROTOCOL", "https:http:ssh:git");
    environment.set("GIT_TERMINAL_PROMPT", "0");
    environment.set("GIT_DIR", folder);
    for (const char* name : {"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}) {
        environment.unset(name);
    }
    if (!environment.is_set("GIT_SSH_COMMAND") && !environment.is_set("GIT_SSH")) {
        environment.set("GIT_SSH_COMMAND", "ssh -o BatchMode=yes");
    }
    return environment;
}

}  // namespace

GitLocation::GitLocation(std::string_view location)
    : url(before(after(location, "git+"), "#")), folder(before(after(location, "subdirectory="), "&")) {
    const std::size_t at = url.find('@', url.find('/', url.find("://") + 3));
    if (at == std::string::npos) return;
    revision = url.substr(at + 1);
    url.resize(at);
}

bool GitLocation::names_commit() const {
    return revision.size() == 40 && revision.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string git_location_of(const Json& source) {
    const std::string revision = source["rev"].text() + source["tag"].text() + source["branch"].text();
    return fmt::format("git+{}{}{}#subdirectory={}", source["git"].text(), revision.empty() ? "" : "@", revision,
                       source["subdirectory"].text());
}

std::string repository_name(std::string_view url) {
    const std::string_view rest = before(has(url, "://") ? after(url, "://") : url, "?");
    const std::string_view host = before(rest, "/");
    return fmt::format("{}/{}", before(host.substr(host.rfind('@') + 1), ":"), base_name(trim(rest, "/")));
}

SourceFiles read_git_tree(const std::string& url, const std::string& revision, const KeepRules& keep) {
    const std::string name = repository_name(url);
    if (find_program("git").empty()) give_up("what {} holds: git is not installed", name);
    if (revision.starts_with('-') || !consists_of(revision, "./+-")) give_up("that revision of {}", name);
    const TemporaryDirectory folder;
    Command command{.environment = environment_for_git(url, folder.path()), .time_limit = std::chrono::minutes(10)};
    const auto git = [&](const std::string& line) -> Command& {
        command.arguments = words("git " + line);
        return command;
    };
    run_process(git("init -q --bare --template="));
    // An archive is to hold what a checkout would, and no filter is to run.
    make_directories(folder.path() + "/info");
    write_file(folder.path() + "/info/attributes", "* -export-ignore -export-subst -filter\n");
    std::string tree = "FETCH_HEAD";
    bool is_fetched =
        run_process(git("fetch -q --depth=1 origin " + (revision.empty() ? "HEAD" : revision))).succeeded();
    // A server takes no abbreviated commit, and some take no depth.
    if (!is_fetched && run_process(git("fetch -q --tags origin HEAD +refs/heads/*:refs/heads/*")).succeeded()) {
        if (!revision.empty()) tree = revision;
        is_fetched = run_process(git("rev-parse -q --verify " + tree + "^{tree}")).succeeded();
    }
    if (!is_fetched) give_up("what {} holds: git could not fetch it", name);
    const std::unique_ptr<Reader> tar = stream_process(git("archive --format=tar " + tree));
    ArchiveStream archive(*tar, {});
    PackageHints hints;
    return read_sources(archive, keep, hints);
}

}  // namespace imgcheck
