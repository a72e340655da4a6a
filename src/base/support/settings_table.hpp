#pragma once

#include "support/json.hpp"

namespace imgcheck {

/// A whole number becomes its digits, and a fraction or a date 0. A failure names the file and the line.
Json parse_toml(std::string_view toml, const std::string& file);

/// A table of a TOML file, read strictly: a key that is unknown or has the wrong type is an error that names it.
class SettingsTable {
public:
    /// `keys` are all that the top level may have.
    static SettingsTable parse(std::string_view toml, const std::string& file, const Strings& keys);

    bool has_key(std::string_view key) const { return !values_[key].is_null(); }
    Strings keys() const;
    /// Empty if absent. A whole number is taken as its digits.
    std::string text(std::string_view key) const;
    std::string required_text(std::string_view key) const;
    /// A list of strings, or a single one.
    Strings texts(std::string_view key) const;
    bool flag(std::string_view key) const;
    /// Any keys are allowed if `keys` is empty.
    SettingsTable table(std::string_view key, const Strings& keys) const;
    std::vector<SettingsTable> tables(std::string_view key, const Strings& keys) const;
    /// Fails unless the file's `version`, if it has one, is one that this release reads.
    void check_version(int newest) const;
    [[noreturn]] void refuse(std::string_view reason) const;

private:
    SettingsTable(Json values, std::string place, const Strings& keys);

    Json values_;
    std::string place_;
};

}  // namespace imgcheck
