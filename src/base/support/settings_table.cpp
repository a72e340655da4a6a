#include "support/settings_table.hpp"

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
// Bad input breaks some of toml++'s assertions just before it is reported. NDEBUG would have the compiler assume them.
#define TOML_ASSERT(condition) static_cast<void>(0)
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

Json from_toml(const toml::node& node) {
    if (const auto* table = node.as_table()) {
        Json::Object members;
        for (const auto& [key, value] : *table) members.emplace_back(key.str(), from_toml(value));
        return members;
    }
    if (const auto* array = node.as_array()) {
        Json::Array items;
        for (const toml::node& item : *array) items.push_back(from_toml(item));
        return items;
    }
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* flag = node.as_boolean()) return flag->get();
    if (const auto* number = node.as_integer()) return std::to_string(number->get());
    return 0.0;  // no setting is a fraction or a date
}

}  // namespace

SettingsTable::SettingsTable(Json values, std::string place, const Strings& keys)
    : values_(std::move(values)), place_(std::move(place)) {
    if (!values_.is_null() && !values_.is_object()) refuse("it must be a table");
    for (const auto& [key, value] : values_.members()) {
        if (!keys.empty() && !contains(keys, key)) {
            refuse(fmt::format("unknown key `{}`{}", key, suggestion(key, keys)));
        }
    }
}

SettingsTable SettingsTable::parse(std::string_view toml, const std::string& file, const Strings& keys) {
    return {parse_toml(toml, file), file, keys};
}

Json parse_toml(std::string_view toml, const std::string& file) {
    try {
        return from_toml(toml::parse(toml));
    } catch (const toml::parse_error& error) {
        fail("{}: line {}: {}", file, error.source().begin.line, error.description());
    }
}

void SettingsTable::refuse(std::string_view reason) const { fail("{}: {}", place_, reason); }

Strings SettingsTable::keys() const {
    Strings names;
    for (const auto& [key, value] : values_.members()) names.push_back(key);
    return names;
}

std::string SettingsTable::text(std::string_view key) const {
    if (has_key(key) && !values_[key].is_string()) refuse(fmt::format("`{}` must be a string in quotes", key));
    return values_[key].text();
}

std::string SettingsTable::required_text(std::string_view key) const {
    if (trim(text(key)).empty()) refuse(fmt::format("`{}` is missing", key));
    return text(key);
}

Strings SettingsTable::texts(std::string_view key) const {
    const Json& value = values_[key];
    if (!value.is_array()) return has_key(key) ? Strings{text(key)} : Strings();
    if (!std::ranges::all_of(value.items(), &Json::is_string)) {
        refuse(fmt::format("`{}` must be a list of strings", key));
    }
    return value.texts();
}

bool SettingsTable::flag(std::string_view key) const {
    if (has_key(key) && !is_one_of(values_[key].compact(), {"true", "false"})) {
        refuse(fmt::format("`{}` must be true or false", key));
    }
    return values_[key].flag();
}

SettingsTable SettingsTable::table(std::string_view key, const Strings& keys) const {
    return {values_[key], fmt::format("{}: [{}]", place_, key), keys};
}

std::vector<SettingsTable> SettingsTable::tables(std::string_view key, const Strings& keys) const {
    if (has_key(key) && !values_[key].is_array()) refuse(fmt::format("write `{0}` as [[{0}]]", key));
    std::vector<SettingsTable> all;
    for (const Json& item : values_[key].items()) {
        all.push_back({item, fmt::format("{}: [[{}]] number {}", place_, key, all.size() + 1), keys});
    }
    return all;
}

void SettingsTable::check_version(int newest) const {
    const std::uint64_t version = has_key("version") ? parse_number(text("version")).value_or(0) : 1;
    if (version < 1 || version > static_cast<std::uint64_t>(newest)) {
        refuse(
            fmt::format("its `version` is {}, and this release of imgcheck reads up to {}", text("version"), newest));
    }
}

}  // namespace imgcheck
