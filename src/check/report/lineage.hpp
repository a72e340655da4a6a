#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What stays of a target from one build to the next: its repository, or the file or directory that holds it.
struct Lineage {
    /// Empty if the target says nothing of the image, as standard input and an image ID do.
    std::string name;
    bool is_repository = false;

    bool operator==(const Lineage&) const = default;
};

/// Goes by the text alone, since a stored report may come from another machine.
Lineage lineage_of(std::string_view target);

}  // namespace imgcheck
