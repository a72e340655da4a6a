#pragma once

#include "dockerfile/evaluation.hpp"
#include "dockerfile/value_change.hpp"

namespace imgcheck {

/// Edits the ENV pairs that give one variable its value, leaving as much as it can as it is written. Whether the result
/// is right is for the caller to check.
class ListEditor {
public:
    /// It edits only instructions from `first` on that no other stage uses.
    ListEditor(std::string name, VariableLookup base, std::size_t first = 0);

    std::vector<Binding> bindings(const Build& build) const;
    Build without_pairs(Build build) const;
    /// Takes out the entries that must go, and puts the new ones around the last pair's.
    Build with_change(Build build, const ValueChange& change) const;
    /// Gives the last pair this value.
    Build with_value(const Build& build, const std::string& value) const;

private:
    std::optional<Build> without_entry(const Build& build, const ValueChange& change) const;

    std::string name_;
    VariableLookup base_;
    std::size_t first_;
};

}  // namespace imgcheck
