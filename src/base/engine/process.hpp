#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "support/environment.hpp"
#include "support/reader.hpp"

// Child processes. Arguments are passed as they are: no shell is involved.
namespace imgcheck {

struct ProcessOwner {
    std::uint32_t user = 0;
    /// The first is the primary group.
    std::vector<std::uint32_t> groups;
};

struct Command {
    /// The first is a path, or a name to look up in this process's PATH.
    Strings arguments;
    /// This process's own, if not given.
    std::optional<Environment> environment;
    std::string input;
    /// Zero for no limit.
    std::chrono::seconds time_limit{0};
    /// Sends both outputs to this process's standard error instead of collecting them.
    bool shows_output = false;
    /// Told of each line of standard error soon after it is written.
    std::function<void(std::string_view)> on_error_line;
    /// This process's own, if not given. Only root can choose another.
    std::optional<ProcessOwner> owner;
};

struct ProcessResult {
    /// -1 if a signal ended it.
    int status = 0;
    int signal = 0;
    bool timed_out = false;
    std::string output;
    std::string errors;

    bool succeeded() const { return status == 0 && !timed_out; }
    /// One line on why it failed: the last that it wrote to standard error, or how it ended.
    std::string failure() const;
};

/// The path of a program in this process's PATH, or nothing.
std::string find_program(const std::string& name);

/// Fails only if the program cannot be started.
ProcessResult run_process(const Command& command);

/// The standard output of a command, as it is written. Reading past its end fails if the command did.
std::unique_ptr<Reader> stream_process(const Command& command);

}  // namespace imgcheck
