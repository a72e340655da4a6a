#pragma once

#include <csignal>
#include <set>

#include "engine/process.hpp"
#include "support/file.hpp"

// Runs commands under ptrace, to see what they look for and to keep them off the network. A seccomp filter stops them
// only at the calls that name a file or an address, so the rest runs at full speed. Their variables and libraries are
// left as they are, and a static program is seen as well as any other.
namespace imgcheck {

struct TracedCommand {
    /// The first is looked up in the PATH of `environment`.
    Strings arguments;
    Environment environment;
    std::string directory;
    std::optional<ProcessOwner> owner;
    /// Its root is made read-only first. That takes the right to mount.
    bool freezes_root = false;
    bool keeps_output = true;
};

/// What the processes were seen to do. Each is the number of files that they have looked at since they last did it.
struct Attempts {
    /// They asked for the driver or a device.
    std::optional<std::size_t> gpu;
    /// They looked a name up, or connected to another host.
    std::optional<std::size_t> network;
    /// They connected to a port of this one.
    std::optional<std::size_t> local_service;
};

/// Whatever it starts is killed with it, however far down. Only one may exist at a time.
class TracedProcesses {
public:
    /// The exit status of a child that could not be traced, or could not freeze its root. It has then run nothing.
    static constexpr int cannot_trace = 120;
    static constexpr int cannot_freeze = 121;

    /// Without `traces`, nothing is seen and nothing is kept off the network.
    explicit TracedProcesses(bool traces);
    TracedProcesses(const TracedProcesses&) = delete;
    TracedProcesses& operator=(const TracedProcesses&) = delete;
    ~TracedProcesses();

    static bool can_trace();
    pid_t start(const TracedCommand& command);
    /// Lets them run for this long, or until one that was started here ends.
    void run_for(std::chrono::milliseconds time);
    /// How it ended, if it has.
    std::optional<ProcessResult> result_of(pid_t process) const;

    /// The end of what they have written.
    const std::string& output() const { return output_; }
    const Attempts& attempts() const { return attempts_; }
    /// The processor time that those which live have used, in clock ticks. Nothing if one is running or reading now.
    static std::optional<std::uint64_t> time_at_rest();
    /// The TCP ports on which they listen.
    std::set<int> ports() const;

private:
    void read_output();
    void resume(pid_t process, int status);
    void inspect_call(pid_t process);

    bool traces_;
    std::pair<File, File> output_pipe_;
    /// A byte arrives for each SIGCHLD.
    std::pair<File, File> signal_pipe_;
    struct sigaction earlier_action_{};
    std::set<int> earlier_ports_;
    std::set<pid_t> known_;
    /// For those that were started here.
    std::map<pid_t, std::optional<int>> statuses_;
    std::string output_;
    Attempts attempts_;
};

}  // namespace imgcheck
