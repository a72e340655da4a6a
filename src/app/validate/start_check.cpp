#include "validate/start_check.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

#include "explain/log.hpp"
#include "shell/kept_words.hpp"
#include "start/users.hpp"
#include "support/interrupt.hpp"
#include "support/prose.hpp"
#include "validate/command_check.hpp"
#include "validate/wants.hpp"

namespace imgcheck {
namespace {

using Seconds = std::chrono::duration<double>;

struct Ending {
    /// What shows that it has started. Empty if it died.
    std::string success;
    ProcessResult result;
    Seconds time{};
    std::string output;
    Attempts attempts;
};

/// Tells when the processes have used next to no time for a while. A server listens before its workers have loaded the
/// application, so only then does a port or a health check show that it has started.
class RestWatch {
public:
    bool is_at_rest(Seconds now) {
        constexpr std::uint64_t idle_ticks = 10;
        const std::optional<std::uint64_t> ticks = TracedProcesses::time_at_rest();
        if (!ticks) return false;
        if (*ticks > ticks_ + idle_ticks || *ticks < ticks_ || now - seen_ > Seconds(1)) {
            ticks_ = *ticks;
            since_ = now;
        }
        seen_ = now;
        return now - since_ >= Seconds(1.5);
    }

private:
    std::uint64_t ticks_ = 0;
    Seconds since_{};
    Seconds seen_{};
};

Ending watch(const TracedCommand& command, const StartOptions& options, bool traces) {
    const InterruptGuard guard;
    TracedProcesses processes(traces);
    const auto began = std::chrono::steady_clock::now();
    const pid_t main = processes.start(command);
    TracedCommand health = command;
    health.arguments = options.health_check;
    health.keeps_output = false;
    pid_t check = 0;
    RestWatch rest;
    Ending ending;
    while (ending.success.empty()) {
        processes.run_for(std::chrono::milliseconds(100));
        ending.time = std::chrono::steady_clock::now() - began;
        if (const std::optional<ProcessResult> result = processes.result_of(main)) {
            ending.result = *result;
            if (result->succeeded()) ending.success = "it exited with 0";
            break;
        }
        // supervisord outlives a program that it has given up on.
        if (has(processes.output(), "entered FATAL state")) break;
        const bool is_at_rest = rest.is_at_rest(ending.time);
        const bool is_over = ending.time >= options.time;
        const std::optional<ProcessResult> checked = check != 0 ? processes.result_of(check) : std::nullopt;
        const std::set<int> ports = is_at_rest || is_over ? processes.ports() : std::set<int>();
        if (checked && checked->succeeded()) {
            ending.success = "it passed its health check";
        } else if (!ports.empty()) {
            ending.success = fmt::format("it listens on port {}", *ports.begin());
        } else if (is_over) {
            ending.success = "it is still running";
        } else if (checked) {
            check = 0;
            rest = {};
        } else if (is_at_rest && check == 0 && !health.arguments.empty()) {
            check = processes.start(health);
        }
    }
    ending.output = processes.output();
    ending.attempts = processes.attempts();
    return ending;
}

bool has_network() {
    const std::string routes = path_exists("/proc/net/dev") ? read_file("/proc/net/dev") : "";
    return std::ranges::any_of(lines(routes),
                               [](std::string_view line) { return has(line, ":") && !trim(line).starts_with("lo:"); });
}

bool is_root_read_only() {
    struct statvfs root{};
    return statvfs("/", &root) == 0 && (root.f_flag & ST_RDONLY) != 0;
}

TracedCommand own_command(const Container& container) {
    const Image& image = container.image;
    TracedCommand command{image.entrypoint, container.environment, image.working_directory};
    append(command.arguments, image.command);
    const std::optional<Account> account = starting_account(image, container.tree);
    if (account) command.owner = owner_for(account->identity);
    if (!command.environment.is_set("HOME")) command.environment.set("HOME", account ? account->home : "/");
    if (!command.environment.is_set("PATH")) command.environment.set("PATH", default_search_path);
    command.freezes_root = image.read_only_mount_of("/") == "/" && !is_root_read_only();
    return command;
}

std::string manner_of_death(const ProcessResult& result) {
    if (result.signal != 0) return fmt::format("it was killed by SIG{}", sigabbrev_np(result.signal));
    return result.status == 0 ? "a program that it supervises died" : fmt::format("it exited with {}", result.status);
}

Outcome judge_death(const Ending& ending, const TracedCommand& command, const Container& container, const Blame& blame,
                    bool has_gpu, bool requires_gpu) {
    const LastError error = LastError::in(without_secrets(ending.output, command.environment, command.arguments));
    const std::string said = error.quote.empty() ? ", and said nothing" : ": " + printable(shortened(error.quote, 600));
    const std::string death = fmt::format("{} after {:.1f} s", manner_of_death(ending.result), ending.time.count());
    if (const std::optional<Want> want =
            want_behind({error, ending.attempts, command.environment, has_gpu}, container)) {
        const std::string place = error.files.empty() ? "" : fmt::format(" in {}", printable(error.files.back()));
        return {want->kind == Want::Kind::gpu && requires_gpu ? Status::failed : Status::skipped,
                fmt::format("it wanted {}; {}{}{}", printable(want->text), death, place, said)};
    }
    Outcome outcome{Status::failed, death + said};
    const std::vector<Sighting> sightings = find_errors(error.quote + "\n" + error.causes);
    if (const Finding* finding = blame.finding_behind(sightings)) {
        outcome.detail += fmt::format("; the scan's `{}`: {}", finding->rule, finding->message);
    } else if (!sightings.empty()) {
        const Page& page = *sightings.front().pages.front();
        outcome.detail += fmt::format("; the usual cause is that {} (`imgcheck explain {}`)", page.summary, page.name);
    }
    return outcome;
}

}  // namespace

StageResult check_start(const Container& container, const Blame& blame, const StartOptions& options, bool has_gpu,
                        bool requires_gpu) {
    const TracedCommand command = own_command(container);
    if (command.arguments.empty()) return {"start", "", {Status::skipped, "the image has no command"}};
    StageResult stage{"start", shown_command(command.arguments.front())};
    const std::optional<Account> account = starting_account(container.image, container.tree);
    if (!container.image.user.empty() && (!account || (geteuid() != 0 && account->identity.user != geteuid()))) {
        stage.outcome = {Status::failed,
                         fmt::format("it cannot be started as the user `{}`", printable(container.image.user))};
        return stage;
    }
    const bool traces = TracedProcesses::can_trace();
    if (!traces && has_network()) {
        stage.outcome = {Status::skipped,
                         "it cannot be traced here, and so not be kept off the network; use `--network none`"};
        return stage;
    }
    Ending ending = watch(command, options, traces);
    // A traced program cannot gain privileges, as sudo must.
    if (ending.success.empty() && matches_any({"*no new privileges*", "*effective uid is not 0*"}, ending.output)) {
        if (has_network()) {
            return {"start",
                    stage.subject,
                    {Status::skipped, "sudo does not work while it is kept off the network; use `--network none`"}};
        }
        ending = watch(command, options, false);
    }
    if (!ending.success.empty()) {
        stage.outcome.detail = fmt::format("{} after {:.1f} s", ending.success, ending.time.count());
    } else if (command.freezes_root && ending.result.status == TracedProcesses::cannot_freeze) {
        stage.outcome = {Status::skipped,
                         "the root cannot be made read-only from inside; start this container with `--read-only`"};
    } else {
        stage.outcome = judge_death(ending, command, container, blame, has_gpu, requires_gpu);
    }
    return stage;
}

}  // namespace imgcheck
