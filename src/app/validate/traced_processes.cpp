#include "validate/traced_processes.hpp"

#include <elf.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// A system call, and which of its arguments points at a path or an address.
struct WatchedSystemCall {
    std::uint32_t number;
    std::size_t argument;
    bool takes_address = false;
};

const std::vector<WatchedSystemCall> watched_system_calls{
    {SYS_connect, 1, true}, {SYS_sendto, 4, true}, {SYS_openat, 1}, {SYS_newfstatat, 1},
    {SYS_statx, 1},         {SYS_faccessat, 1},    {SYS_execve, 0},
#ifdef __x86_64__
    {SYS_open, 0},          {SYS_stat, 0},         {SYS_access, 0},
#endif
};

std::vector<sock_filter> tracing_filter() {
    std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
    for (const WatchedSystemCall& call : watched_system_calls) {
        filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1));
        filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
    }
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    return filter;
}

/// In a new child. Its parent sets the options while it is stopped.
bool submit_to_tracing(std::vector<sock_filter>& filter) {
    const sock_fprog program{static_cast<std::uint16_t>(filter.size()), filter.data()};
    const auto install = [&] { return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0; };
    return ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0 &&
           (install() || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install()));
}

/// Up to `size` bytes, or for a path up to its end.
std::string peek(pid_t process, std::uint64_t address, std::size_t size, bool is_path) {
    std::string bytes;
    while (address != 0 && bytes.size() < size && (!is_path || bytes.find('\0') == std::string::npos)) {
        errno = 0;
        const auto word = ptrace(PTRACE_PEEKDATA, process, address + bytes.size(), 0);
        if (errno != 0) break;
        const auto raw = std::bit_cast<std::array<char, sizeof(word)>>(word);
        bytes.append(raw.begin(), raw.end());
    }
    bytes.resize(is_path ? std::min(bytes.find('\0'), bytes.size()) : size);
    return bytes;
}

/// The call is skipped, and fails as it does on a host with no route.
void refuse_call(pid_t process) {
    user_regs_struct registers{};
    iovec place{&registers, sizeof(registers)};
    ptrace(PTRACE_GETREGSET, process, NT_PRSTATUS, &place);
#ifdef __x86_64__
    registers.orig_rax = ~0ULL;
    registers.rax = static_cast<std::uint64_t>(-ENETUNREACH);
#else
    registers.regs[0] = static_cast<std::uint64_t>(-ENETUNREACH);
    int none = -1;
    iovec number{&none, sizeof(none)};
    ptrace(PTRACE_SETREGSET, process, NT_ARM_SYSTEM_CALL, &number);
#endif
    ptrace(PTRACE_SETREGSET, process, NT_PRSTATUS, &place);
}

/// Nothing for an address that is not the internet's. A name server is remote wherever it is.
std::optional<bool> is_remote_address(const std::string& bytes) {
    sockaddr_in6 address{};
    std::memcpy(&address, bytes.data(), sizeof(address));
    if (address.sin6_family != AF_INET && address.sin6_family != AF_INET6) return std::nullopt;
    constexpr std::uint16_t name_service = 53;
    const bool is_mapped = address.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address.sin6_addr);
    const char first =
        is_mapped ? bytes[offsetof(sockaddr_in6, sin6_addr) + 12] : bytes[offsetof(sockaddr_in, sin_addr)];
    const bool is_local = address.sin6_family == AF_INET || is_mapped
                              ? first == 127 || first == 0
                              : IN6_IS_ADDR_LOOPBACK(&address.sin6_addr) || IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
    return !is_local || ntohs(address.sin6_port) == name_service;
}

std::string text_of_proc(const std::string& path) {
    std::string text;
    std::getline(std::ifstream(path), text, '\0');
    return text;
}

/// By process, the fields of its `stat` after the name.
std::map<pid_t, Strings> descendants() {
    std::multimap<pid_t, std::pair<pid_t, Strings>> children;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator("/proc", gone)) {
        const std::optional<std::uint64_t> id = parse_number(entry.path().filename().string());
        const std::string text = id ? text_of_proc(entry.path() / "stat") : "";
        Strings fields = words(std::string_view(text).substr(text.rfind(')') + 1));
        if (!id || fields.size() < 13) continue;
        const auto parent = static_cast<pid_t>(parse_number(fields[1]).value_or(0));
        children.emplace(parent, std::pair(static_cast<pid_t>(*id), std::move(fields)));
    }
    std::map<pid_t, Strings> found;
    for (std::vector<pid_t> pending{getpid()}; !pending.empty();) {
        auto [at, end] = children.equal_range(pending.back());
        for (pending.pop_back(); at != end; ++at) {
            if (found.insert(at->second).second) pending.push_back(at->second.first);
        }
    }
    return found;
}

std::set<int> listening_ports() {
    std::set<int> ports;
    const std::string table = text_of_proc("/proc/net/tcp") + text_of_proc("/proc/net/tcp6");
    for (const std::string_view line : lines(table)) {
        const Strings fields = words(line);
        if (fields.size() > 3 && fields[3] == "0A") {
            ports.insert(std::stoi(std::string(after(fields[1], ":")), nullptr, 16));
        }
    }
    return ports;
}

std::pair<File, File> new_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("make", "a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return {File(ends[0], "a pipe"), File(ends[1], "a pipe")};
}

std::vector<char*> pointers_to(Strings& texts) {
    std::vector<char*> pointers;
    for (std::string& text : texts) pointers.push_back(text.data());
    pointers.push_back(nullptr);
    return pointers;
}

[[noreturn]] void die_of_errno(const std::string& subject) {
    const char* reason = strerrordesc_np(errno);
    for (const char* text : {subject.c_str(), ": ", reason, "\n"}) {
        std::ignore = write(STDERR_FILENO, text, std::strlen(text));
    }
    _exit(127);
}

std::atomic<int> child_signal_descriptor = -1;

}  // namespace

TracedProcesses::TracedProcesses(bool traces)
    : traces_(traces), output_pipe_(new_pipe()), signal_pipe_(new_pipe()), earlier_ports_(listening_ports()) {
    // Orphans stay within reach.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fcntl(signal_pipe_.second.descriptor(), F_SETFL, O_NONBLOCK);
    child_signal_descriptor = signal_pipe_.second.descriptor();
    struct sigaction action{};
    action.sa_flags = SA_RESTART;
    action.sa_handler = [](int) {
        const int saved = errno;
        std::ignore = write(child_signal_descriptor, "", 1);
        errno = saved;
    };
    sigaction(SIGCHLD, &action, &earlier_action_);
}

TracedProcesses::~TracedProcesses() {
    sigaction(SIGCHLD, &earlier_action_, nullptr);
    constexpr int most_rounds = 200;
    for (int round = 0; round < most_rounds; ++round) {
        for (const auto& [process, status] : statuses_) {
            if (!status && round == 0) kill(-process, SIGKILL);
        }
        for (const auto& [process, fields] : descendants()) kill(process, SIGKILL);
        pid_t ended = 0;
        while ((ended = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
        }
        if (ended < 0) break;
        poll(nullptr, 0, 10);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

bool TracedProcesses::can_trace() {
    TracedProcesses trial(true);
    const pid_t process = trial.start({.arguments = {"/dev/nvidia-absent/x"}, .directory = "/"});
    while (!trial.result_of(process)) trial.run_for(std::chrono::milliseconds(100));
    return trial.attempts().gpu.has_value();
}

pid_t TracedProcesses::start(const TracedCommand& command) {
    // Other threads may hold the allocator's lock, so the child allocates nothing.
    Strings arguments = command.arguments;
    Strings variables;
    for (const auto& [name, value] : command.environment.variables()) variables.push_back(name + "=" + value);
    const std::vector<char*> argument_list = pointers_to(arguments);
    std::vector<char*> variable_list = pointers_to(variables);
    std::vector<sock_filter> filter = tracing_filter();
    const File nothing(open("/dev/null", O_RDWR | O_CLOEXEC), "/dev/null");

    const pid_t process = fork();
    if (process < 0) fail_system("start", "the command");
    if (process > 0) return statuses_.emplace(process, std::nullopt).first->first;
    setsid();
    dup2(nothing.descriptor(), STDIN_FILENO);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        dup2(command.keeps_output ? output_pipe_.second.descriptor() : nothing.descriptor(), stream);
    }
    for (const int number : {SIGPIPE, SIGCHLD, SIGINT}) std::ignore = signal(number, SIG_DFL);
    if (command.freezes_root &&
        (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) != 0)) {
        _exit(cannot_freeze);
    }
    if (traces_ && !submit_to_tracing(filter)) _exit(cannot_trace);
    if (const auto& owner = command.owner) {
        // It may open /dev/stdout again, as servers' loggers do.
        std::ignore = fchown(output_pipe_.second.descriptor(), owner->user, owner->groups.front());
        if (setgroups(owner->groups.size(), owner->groups.data()) != 0 || setgid(owner->groups.front()) != 0 ||
            setuid(owner->user) != 0) {
            _exit(cannot_trace);
        }
    }
    if (chdir(command.directory.c_str()) != 0) die_of_errno(command.directory);
    environ = variable_list.data();
    execvp(argument_list.front(), argument_list.data());
    die_of_errno(arguments.front());
}

void TracedProcesses::read_output() {
    constexpr std::size_t most_kept = 64 << 10;
    constexpr int most_reads = 16;
    std::string chunk(most_kept, '\0');
    for (int reads = 0; reads < most_reads; ++reads) {
        const ssize_t count = read(output_pipe_.first.descriptor(), chunk.data(), chunk.size());
        if (count <= 0) break;
        output_.append(chunk, 0, static_cast<std::size_t>(count));
    }
    if (output_.size() <= 2 * most_kept) return;
    // A line that is cut may hold the end of a secret.
    output_ = after(std::string_view(output_).substr(output_.size() - most_kept), "\n");
}

void TracedProcesses::run_for(std::chrono::milliseconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    for (bool has_ended = false; !has_ended && std::chrono::steady_clock::now() < end;) {
        throw_if_interrupted();
        int status = 0;
        if (const pid_t process = waitpid(-1, &status, WNOHANG | __WALL); process > 0) {
            if (WIFSTOPPED(status)) {
                resume(process, status);
                continue;
            }
            known_.erase(process);
            has_ended = statuses_.contains(process);
            if (has_ended) statuses_[process] = status;
            continue;
        }
        std::array<pollfd, 2> sources{
            {{output_pipe_.first.descriptor(), POLLIN, 0}, {signal_pipe_.first.descriptor(), POLLIN, 0}}};
        poll(sources.data(), sources.size(), 20);
        std::array<char, 256> ignored{};
        if (sources[1].revents != 0) std::ignore = read(sources[1].fd, ignored.data(), ignored.size());
        if (sources[0].revents != 0) read_output();
    }
    read_output();
}

void TracedProcesses::resume(pid_t process, int status) {
    const unsigned event = static_cast<unsigned>(status) >> 16U;
    int signal = event == 0 ? WSTOPSIG(status) : 0;
    // Each starts with a stop of its own.
    if (signal == SIGSTOP && known_.insert(process).second) {
        ptrace(PTRACE_SETOPTIONS, process, 0,
               PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
        signal = 0;
    }
    if (event == PTRACE_EVENT_SECCOMP) inspect_call(process);
    ptrace(PTRACE_CONT, process, 0, signal);
}

void TracedProcesses::inspect_call(pid_t process) {
    __ptrace_syscall_info info{};
    if (ptrace(PTRACE_GET_SYSCALL_INFO, process, sizeof(info), &info) <= 0) return;
    const std::span arguments(info.seccomp.args);
    const auto* call = find_first(watched_system_calls, [&](const auto& one) { return one.number == info.seccomp.nr; });
    if (!call) return;
    if (call->takes_address) {
        const auto is_remote = is_remote_address(peek(process, arguments[call->argument], sizeof(sockaddr_in6), false));
        if (is_remote) (*is_remote ? attempts_.network : attempts_.local_service) = 0;
        if (is_remote.value_or(false)) refuse_call(process);
        return;
    }
    for (std::optional<std::size_t>* since : {&attempts_.gpu, &attempts_.network, &attempts_.local_service}) {
        if (*since) ++**since;
    }
    static const Strings of_gpu{"/dev/nvidia*",  "/dev/dxg",           "/proc/driver/nvidia*",
                                "*/libcuda.so*", "*/libnvidia-ml.so*", "*/nvidia-smi"};
    constexpr std::size_t longest_path = 512;
    if (matches_any(of_gpu, peek(process, arguments[call->argument], longest_path, true))) attempts_.gpu = 0;
}

std::optional<ProcessResult> TracedProcesses::result_of(pid_t process) const {
    const std::optional<int>& status = statuses_.at(process);
    if (!status) return std::nullopt;
    return ProcessResult{WIFEXITED(*status) ? WEXITSTATUS(*status) : -1, WIFSIGNALED(*status) ? WTERMSIG(*status) : 0};
}

std::optional<std::uint64_t> TracedProcesses::time_at_rest() {
    std::uint64_t ticks = 0;
    for (const auto& [process, fields] : descendants()) {
        if (is_one_of(fields[0], {"R", "D"})) return std::nullopt;
        ticks += parse_number(fields[11]).value_or(0) + parse_number(fields[12]).value_or(0);
    }
    return ticks;
}

std::set<int> TracedProcesses::ports() const {
    std::set<int> ports = listening_ports();
    std::erase_if(ports, [&](int port) { return earlier_ports_.contains(port); });
    return ports;
}

}  // namespace imgcheck
