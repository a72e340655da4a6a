#include "engine/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>

#include "support/file.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

namespace bp = boost::process;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_output = std::size_t{64} << 20;
constexpr int poll_milliseconds = 20;
constexpr int cannot_start = 126;

bool become(const ProcessOwner& owner) {
    return setgroups(owner.groups.size(), owner.groups.data()) == 0 && setgid(owner.groups.front()) == 0 &&
           setuid(owner.user) == 0;
}

File memory_file(std::string_view bytes) {
    File file(memfd_create("imgcheck", MFD_CLOEXEC), "a memory file");
    if (file.descriptor() < 0) fail_system("create", file.name());
    file.write(bytes);
    lseek(file.descriptor(), 0, SEEK_SET);
    return file;
}

/// A running command. Its input and errors are memory files, so only its output needs draining.
class Child : public Reader {
public:
    explicit Child(Command command) : command_(std::move(command)), errors_(memory_file({})), output_(start()) {}

    ~Child() override {
        if (!ended_) stop();
    }

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = read_output(buffer);
        if (count > 0) return count;
        const ProcessResult result = wait();
        if (!result.succeeded()) fail("{} failed: {}", base_name(command_.arguments.front()), result.failure());
        return 0;
    }

    std::size_t read_output(std::span<char> buffer) {
        for (;;) {
            // A grandchild may hold the pipe open, so the child's end counts as the end of the output too.
            const bool had_ended = has_ended();
            pollfd readable{.fd = output_.descriptor(), .events = POLLIN};
            if (poll(&readable, 1, had_ended ? 0 : poll_milliseconds) > 0) {
                const ssize_t count = ::read(output_.descriptor(), buffer.data(), buffer.size());
                if (count >= 0) return static_cast<std::size_t>(count);
            } else if (had_ended) {
                return 0;
            }
        }
    }

    ProcessResult wait() {
        while (!has_ended()) poll(nullptr, 0, 1);
        ProcessResult result{.status = WIFEXITED(status_) ? WEXITSTATUS(status_) : -1,
                             .signal = WIFSIGNALED(status_) ? WTERMSIG(status_) : 0,
                             .timed_out = timed_out_};
        result.errors.resize(std::min<std::uint64_t>(errors_.size(), most_output));
        errors_.read_at(errors_.size() - result.errors.size(), result.errors);
        return result;
    }

private:
    File start() {
        const std::string program = find_program(command_.arguments.front());
        if (program.empty()) fail("cannot run {}: it is not installed", command_.arguments.front());
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("start", program);
        File output(ends[0], program);
        const File writer(ends[1], program);
        fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
        const File input = memory_file(command_.input);

        bp::environment variables;
        const Environment environment = command_.environment.value_or(Environment::of_this_process());
        for (const auto& [name, value] : environment.variables()) variables.set(name, value);
        const auto in_child = [&](auto&) {
            dup2(input.descriptor(), STDIN_FILENO);
            dup2(command_.shows_output ? STDERR_FILENO : writer.descriptor(), STDOUT_FILENO);
            if (!command_.shows_output) dup2(errors_.descriptor(), STDERR_FILENO);
            std::ignore = signal(SIGPIPE, SIG_DFL);
            if (command_.owner && !become(*command_.owner)) _exit(cannot_start);
            prctl(PR_SET_PDEATHSIG, SIGTERM);
        };
        std::error_code error;
        bp::child child(bp::exe = program, bp::args = Strings(command_.arguments.begin() + 1, command_.arguments.end()),
                        variables, bp::extend::on_exec_setup = in_child, error);
        if (error) fail("cannot run {}: {}", program, error.message());
        id_ = child.id();
        child.detach();
        return output;
    }

    bool has_ended() {
        throw_if_interrupted();
        ended_ = ended_ || waitpid(id_, &status_, WNOHANG) == id_;
        if (!ended_ && command_.time_limit.count() > 0 && Clock::now() > started_ + command_.time_limit) {
            timed_out_ = true;
            stop();
        }
        if (command_.on_error_line) tell_new_errors();
        return ended_;
    }

    void tell_new_errors() {
        std::string text(std::min<std::uint64_t>(errors_.size() - errors_told_, 1 << 20), '\0');
        text.resize(errors_.read_at(errors_told_, text));
        const std::size_t whole = text.rfind('\n') + 1;
        for (const std::string_view line : lines(std::string_view(text).substr(0, whole))) command_.on_error_line(line);
        errors_told_ += whole == 0 && text.size() == 1 << 20 ? text.size() : whole;
    }

    void stop() {
        kill(id_, SIGTERM);
        for (int waits = 0; waitpid(id_, &status_, WNOHANG) == 0; ++waits) {
            if (waits == 100) kill(id_, SIGKILL);
            poll(nullptr, 0, poll_milliseconds);
        }
        ended_ = true;
    }

    Command command_;
    Clock::time_point started_ = Clock::now();
    pid_t id_ = 0;
    int status_ = 0;
    bool ended_ = false;
    bool timed_out_ = false;
    std::uint64_t errors_told_ = 0;
    File errors_;
    File output_;
};

}  // namespace

std::string ProcessResult::failure() const {
    if (timed_out) return "it did not finish in time";
    const Strings said = words(errors, "\r\n");
    const std::string last = said.empty() ? "" : shortened(trim(said.back()), 300);
    if (signal != 0) {
        return fmt::format("it was killed by SIG{}{}{}", sigabbrev_np(signal), last.empty() ? "" : ": ", last);
    }
    return last.empty() ? fmt::format("exit status {}", status) : last;
}

std::string find_program(const std::string& name) {
    if (has(name, "/")) return path_exists(name) ? name : "";
    for (const std::string& directory : Environment::of_this_process().entries("PATH")) {
        std::string path = join_path(directory, name);
        if (!directory.empty() && access(path.c_str(), X_OK) == 0 && !is_directory(path)) return path;
    }
    return {};
}

ProcessResult run_process(const Command& command) {
    Child child(command);
    std::string output;
    std::string chunk(std::size_t{64} << 10, '\0');
    while (const std::size_t count = child.read_output(chunk)) {
        if (output.size() < most_output) output.append(chunk, 0, count);
    }
    ProcessResult result = child.wait();
    result.output = std::move(output);
    return result;
}

std::unique_ptr<Reader> stream_process(const Command& command) { return std::make_unique<Child>(command); }

}  // namespace imgcheck
