#pragma once

#include "frameworks/description.hpp"

namespace imgcheck {

/// Where users keep their own descriptions, beside the policy.
constexpr const char* description_folder = ".imgcheck.d";

/// The descriptions in use. One that builds on another comes after it.
class Descriptions {
public:
    explicit Descriptions(std::vector<Description> descriptions);
    /// Those of known/, which are embedded in the executable.
    static const Descriptions& built_in();
    /// The same with the TOML files of a directory. One with the name of a built-in replaces that.
    static Descriptions with_folder(const std::string& directory);

    const std::vector<Description>& all() const { return all_; }
    /// Fails if there is none.
    const Description& named(std::string_view name) const;
    /// Patterns for the variables that some framework reads.
    const Strings& variables() const { return variables_; }
    const Launchers& launchers() const { return launchers_; }
    /// All that the steps up to the frameworks read of an image besides names and ELF tables.
    const KeepRules& keep_rules() const { return keep_rules_; }

private:
    std::vector<Description> all_;
    Strings variables_;
    Launchers launchers_;
    KeepRules keep_rules_;
};

/// The paths of the descriptions in a directory, in order of name. It may be absent.
Strings description_files(const std::string& directory);

}  // namespace imgcheck
