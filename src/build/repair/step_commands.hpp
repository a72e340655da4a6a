#pragma once

#include "dockerfile/parser.hpp"

// The commands of a RUN step as they are written, so that a word can be changed or added and no other byte.
namespace imgcheck {

struct WrittenWord {
    /// Without its quotes.
    std::string text;
    /// It has no variable, substitution or wildcard.
    bool is_literal = true;
    /// In the file.
    std::size_t begin = 0;
    std::size_t end = 0;
};

using WrittenCommand = std::vector<WrittenWord>;

/// Those of its here-documents too. None for the exec form.
std::vector<WrittenCommand> commands_written_in(const Dockerfile& file, const Instruction& run);

}  // namespace imgcheck
