#pragma once

#include <map>

#include "support/text.hpp"

namespace imgcheck {

/// Environment variables.
class Environment {
public:
    using Variables = std::map<std::string, std::string, std::less<>>;

    Environment() = default;
    /// From "NAME=value" pairs. The last of a name wins.
    explicit Environment(const Strings& pairs);
    static Environment of_this_process();

    bool is_set(std::string_view name) const { return variables_.contains(name); }
    /// Empty when unset.
    const std::string& get(std::string_view name) const;
    /// The entries of a path list, empty ones included.
    Strings entries(std::string_view name) const;
    void set(const std::string& name, std::string value) { variables_[name] = std::move(value); }
    void unset(const std::string& name) { variables_.erase(name); }
    const Variables& variables() const { return variables_; }

    bool operator==(const Environment&) const = default;

private:
    Variables variables_;
};

/// Whether a variable of this name is a list of directories.
inline bool is_path_list(std::string_view name) { return name.ends_with("PATH") && name != "CUDA_PATH"; }

}  // namespace imgcheck
