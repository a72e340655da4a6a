#include "support/environment.hpp"

#include <unistd.h>

namespace imgcheck {

Environment::Environment(const Strings& pairs) {
    for (const std::string& pair : pairs) set(std::string(before(pair, "=")), std::string(after(pair, "=")));
}

Environment Environment::of_this_process() {
    Strings pairs;
    for (char** pair = environ; *pair; ++pair) pairs.emplace_back(*pair);
    return Environment(pairs);
}

const std::string& Environment::get(std::string_view name) const {
    static const std::string empty;
    const auto found = variables_.find(name);
    return found == variables_.end() ? empty : found->second;
}

Strings Environment::entries(std::string_view name) const { return split(get(name), ":"); }

}  // namespace imgcheck
