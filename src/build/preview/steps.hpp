#pragma once

// What a builder makes of one instruction before anything runs.

#include "dockerfile/evaluation.hpp"
#include "shell/state.hpp"

namespace imgcheck {

/// A here-document of an instruction.
struct Heredoc {
    std::string name;
    std::string body;
    /// Its name is not quoted, so variables in it are expanded.
    bool expands = true;
    /// Where `<<NAME` stands in the arguments.
    std::size_t begin = 0;
    std::size_t end = 0;
};

std::vector<Heredoc> heredocs_of(const Instruction& instruction);

/// A RUN step as source for a shell, with its here-documents as here-strings.
std::string script_of(const Instruction& run);

/// The variables that the step at `position` starts with. `inherited` are the names that the base image sets.
Process process_at(const Evaluation& evaluation, std::size_t position, const Strings& inherited);

}  // namespace imgcheck
