#include "support/json_fields.hpp"

#include <algorithm>

#include "support/prose.hpp"

namespace imgcheck {

void FieldReader::decode(bool& value) const {
    expect(value_.is_flag(), "true or false");
    value = value_.flag();
}

void FieldReader::decode(std::uint64_t& value) const {
    expect(value_.is_integer() && value_.number() >= 0, "a whole number, not below 0");
    value = static_cast<std::uint64_t>(value_.number());
}

void FieldReader::decode(std::string& value) const {
    expect(value_.is_string(), "text");
    value = value_.text();
}

void FieldReader::decode(OrNull& value) const {
    expect(value_.is_string() || value_.is_null(), "text or null");
    value.text = value_.text();
}

FieldReader FieldReader::member(const char* name) const {
    return FieldReader(value_[name], place_.empty() ? name : place_ + "." + name);
}

std::size_t FieldReader::index_among(const Strings& names) const {
    const auto found = std::ranges::find(names, value_.text());
    if (found == names.end()) expect(false, listing(names, names.size(), "or"));
    return static_cast<std::size_t>(found - names.begin());
}

void FieldReader::expect(bool is_right, std::string_view what) const {
    if (!is_right) fail("{} must be {}", place_.empty() ? "it" : "`" + place_ + "`", what);
}

}  // namespace imgcheck
