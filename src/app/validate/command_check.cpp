#include "validate/command_check.hpp"

#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

#include <cstring>

#include "shell/kept_words.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// While it lives, root has the permissions of another user.
class ActingAs {
public:
    explicit ActingAs(const Identity& user)
        : owner_(owner_for(user)), groups_(static_cast<std::size_t>(getgroups(0, nullptr))) {
        if (!owner_) return;
        if (getgroups(static_cast<int>(groups_.size()), groups_.data()) < 0 ||
            setgroups(owner_->groups.size(), owner_->groups.data()) != 0 || setegid(owner_->groups.front()) != 0 ||
            seteuid(owner_->user) != 0) {
            fail_system("act as the user", user.name);
        }
    }
    ActingAs(const ActingAs&) = delete;
    ActingAs& operator=(const ActingAs&) = delete;
    ~ActingAs() {
        if (owner_ && (seteuid(0) != 0 || setegid(group_) != 0 || setgroups(groups_.size(), groups_.data()) != 0)) {
            std::terminate();
        }
    }

private:
    std::optional<ProcessOwner> owner_;
    std::vector<gid_t> groups_;
    gid_t group_ = getegid();
};

/// The kernel's reason, or nothing.
std::string refusal_of(const std::string& path, int mode) {
    if (faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0) return {};
    const int reason = errno;
    return fmt::format("{}: {}{}", printable(shown_command(path)), std::strerror(reason),
                       reason == EACCES ? fmt::format(" for user {}", geteuid()) : "");
}

/// Why the kernel would not run it, following `#!` lines.
std::string refusal_to_run(std::string name, const Strings& search_path, const std::string& directory) {
    constexpr int most_interpreters = 4;
    for (int depth = 0; depth <= most_interpreters; ++depth) {
        std::string path = join_path(directory, name);
        if (!has(name, "/")) {
            const auto holds_it = [&](const std::string& entry) {
                path = join_path(join_path(directory, entry), name);
                return refusal_of(path, X_OK).empty() && !is_directory(path);
            };
            if (std::ranges::none_of(search_path, holds_it)) {
                return fmt::format("{}: No such file on PATH", printable(shown_command(name)));
            }
        }
        if (std::string refusal = refusal_of(path, X_OK); !refusal.empty()) return refusal;
        std::string head(256, '\0');
        head.resize(refusal_of(path, R_OK).empty() && !is_directory(path) ? File::open(path).read_at(0, head) : 0);
        const Strings line = head.starts_with("#!") ? words(before(head.substr(2), "\n"), " \t") : Strings();
        if (line.empty()) break;
        const bool is_env = base_name(line[0]) == "env" && line.size() == 2 && refusal_of(line[0], X_OK).empty();
        name = is_env ? line[1] : join_path(directory, line[0]);
    }
    return {};
}

std::string refusal_at(const Container& container, const StartFailure& failure, const Strings& search_path) {
    using enum StartFailure::Kind;
    const ActingAs acting(failure.user);
    switch (failure.kind) {
    case script_absent:
    case preload_absent: return refusal_of(failure.path, R_OK);
    case not_executable:
    case permission_denied: return refusal_of(failure.path, is_directory(failure.path) ? X_OK : R_OK | X_OK);
    case carriage_return:
        if (failure.found.empty()) return {};
        [[fallthrough]];
    case command_absent:
    case interpreter_absent:
    case venv_interpreter_absent:
        return refusal_to_run(failure.kind == command_absent && !failure.path.empty() ? failure.path : failure.command,
                              failure.wanted.empty() ? search_path : words(failure.wanted, ":"),
                              container.image.working_directory);
    default: return {};
    }
}

std::string reason_to_tolerate(const StartFailure& failure, const Findings& findings) {
    const Finding* finding = find_first(findings, [&](const Finding& one) {
        return one.subject == (failure.path.empty() ? failure.command : failure.path);
    });
    const Unknown* unknown = finding && finding->lowered_by ? &*finding->lowered_by : nullptr;
    if (unknown && unknown->what.empty() && !failure.evidence.mount_point.empty()) {
        return "a mount may supply " + shown_command(failure.evidence.mount_point);
    }
    // The kernel has settled what the scan was not allowed to read, which comes before any step.
    if ((unknown && unknown->moment.step > 0) || failure.is_in_branch || !failure.replacement.empty()) {
        return "the scripts before it are not run here, and may mend or avoid it";
    }
    return failure.is_fatal ? "" : "the container goes on without it";
}

}  // namespace

std::optional<ProcessOwner> owner_for(const Identity& user) {
    if (geteuid() != 0 || !user.is_known || user.user == 0) return std::nullopt;
    return ProcessOwner{user.user, user.groups};
}

std::vector<StageResult> check_command(const Container& container, const Findings& findings) {
    const Strings search_path =
        words(container.environment.is_set("PATH") ? container.environment.get("PATH") : default_search_path, ":");
    std::vector<StageResult> stages;
    for (const StartFailure& failure : container.start.failures) {
        const std::string refusal = refusal_at(container, failure, search_path);
        if (refusal.empty()) continue;
        stages.push_back({"command",
                          shown_command(failure.command),
                          {Status::failed, refusal},
                          -1,
                          reason_to_tolerate(failure, findings)});
    }
    const Strings& command = container.image.entrypoint.empty() ? container.image.command : container.image.entrypoint;
    if (!stages.empty() || command.empty()) return stages;
    const std::string refusal = refusal_to_run(command.front(), search_path, container.image.working_directory);
    return {
        {"command", shown_command(command.front()),
         refusal.empty() ? Outcome{Status::passed, "it is there, and may be run"} : Outcome{Status::failed, refusal}}};
}

}  // namespace imgcheck
