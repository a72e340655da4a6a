#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// What parts the entries of this variable, or nothing if it is not a list.
std::string list_separator(std::string_view name);

/// A directory of libraries that serve only for linking.
bool is_stubs_directory(std::string_view entry);

/// A new value of a variable, understood as a change that could be made to other values too.
class ValueChange {
public:
    using Value = std::optional<std::string>;

    ValueChange(std::string_view name, Value from, Value to);

    /// Whether going from `was` to `is` makes this change or a part of it, and no other.
    bool covers(const Value& was, const Value& is) const;
    bool only_adds() const { return !separator.empty() && unwanted.empty(); }

    std::string separator;
    /// The new list is `front`, `kept` and `back`, where `kept` is the old one without `unwanted`.
    Strings front;
    Strings kept;
    Strings back;
    Strings unwanted;

private:
    bool adds(const std::string& entry) const;
    Strings untouched(const Strings& entries) const;

    Value from_;
    Value to_;
};

}  // namespace imgcheck
