#pragma once

#include "support/text.hpp"

namespace imgcheck {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// One instruction, and where each of its bytes lies in the file, so that an edit can leave all others alone.
struct Instruction {
    /// In capitals.
    std::string keyword;
    Strings flags;
    /// What follows the flags, with continued lines joined.
    std::string arguments;
    /// For each byte of `arguments`, its offset in the file.
    std::vector<std::size_t> offsets;
    Strings heredocs;
    /// From the start of its first line to past the end of its last, here-documents included.
    std::size_t begin = 0;
    std::size_t end = 0;
    int first_line = 0;
    int last_line = 0;
    /// The file ends inside a continuation, which would swallow an appended line.
    bool is_open_ended = false;

    /// The words of the exec form, or nothing for the shell form.
    std::optional<Strings> exec_form() const;
};

/// One pair of an ENV, ARG or LABEL. Positions are in `Instruction::arguments`.
struct Assignment {
    std::string name;
    /// With its quotes and references.
    std::string value;
    std::size_t begin = 0;
    std::size_t value_begin = 0;
    std::size_t end = 0;
    /// False for `ARG NAME`.
    bool has_value = true;
};

struct Dockerfile {
    std::string source;
    char escape = '\\';
    std::vector<Instruction> instructions;

    /// Follows BuildKit's parser. A failure names the line.
    static Dockerfile parse(std::string source);

    std::vector<Assignment> assignments(const Instruction& instruction) const;
    /// Its lines, as they are written.
    std::string_view text_of(const Instruction& instruction) const {
        return std::string_view(source).substr(instruction.begin, instruction.end - instruction.begin);
    }
    /// "\r\n" if the file uses it.
    std::string_view newline() const { return has(source, "\r\n") ? "\r\n" : "\n"; }
};

}  // namespace imgcheck
