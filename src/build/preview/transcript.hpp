#pragma once

#include "dockerfile/evaluation.hpp"
#include "support/environment.hpp"

namespace imgcheck {

/// What the text of a Dockerfile says of its target, whatever the base image and the context hold.
struct Transcript {
    explicit Transcript(const Build& build);

    /// A program that a RUN step may start. Its words may have the shell's marks.
    struct Call {
        std::size_t position;
        Strings arguments;
        Environment environment;
    };

    std::vector<Call> calls;
    /// The variables that the file sets, less those values and list entries that depend on the base's.
    Environment environment;
    /// The position of the last ENV for each variable.
    std::map<std::string, std::size_t> set_at;
};

}  // namespace imgcheck
