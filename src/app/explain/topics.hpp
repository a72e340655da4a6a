#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// A cause of a well-known error that no scan of an image can find.
struct Topic {
    enum class Kind : std::uint8_t {
        host,      // the machine, or how the container was started
        build,     // a step of the image's build
        program,   // what the program does once it has loaded
        harmless,  // nothing is wrong
    };

    std::string_view name;
    Kind kind;
    std::string_view summary;
    /// Markdown paragraphs, as a rule has them.
    std::string_view explanation;
    /// What users see. `*` stands for the parts that vary.
    Strings symptoms;
    /// The rules whose findings can give the same messages.
    Strings rules;
};

const std::vector<Topic>& all_topics();

}  // namespace imgcheck
