#include "deployment/circumstances.hpp"

#include "support/lists.hpp"

namespace imgcheck {

std::string Circumstances::unknown_source_of(const std::string& name) const {
    if (unknown_variables.contains(name)) return unknown_variables.at(name).source;
    const UnreadVariables* unread =
        find_first(unread_variables, [&](const UnreadVariables& one) { return name.starts_with(one.prefix); });
    return unread && !contains(final_variables, name) ? unread->source : "";
}

}  // namespace imgcheck
