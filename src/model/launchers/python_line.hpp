#pragma once

#include "support/text.hpp"

namespace imgcheck {

bool is_python_name(std::string_view name);

/// A command line as CPython reads it.
struct PythonLine {
    enum class Entry : std::uint8_t { prompt, file, module, code };

    Entry entry = Entry::prompt;
    std::string target;
    Strings arguments;
    /// The interpreter's own one-letter options.
    std::string flags;

    /// The first word is the interpreter.
    static PythonLine parse(const Strings& command);
    bool has_flag(std::string_view letters) const { return flags.find_first_of(letters) != std::string::npos; }
    /// Whether it heeds PYTHONPATH and the like.
    bool reads_variables() const { return !has_flag("EI"); }
};

/// The name of the program, script or module that a command runs, and then its arguments.
Strings tool_words(const Strings& command);

}  // namespace imgcheck
