#pragma once

#include <concepts>
#include <cstdint>
#include <utility>
#include <variant>

#include "support/text.hpp"

namespace imgcheck {

/// A JSON value whose objects keep their order. It keeps Boost.JSON out of headers, and is lenient to read: a missing
/// member is null, and a value of another type reads as empty.
class Json {
public:
    using Array = std::vector<Json>;
    using Object = std::vector<std::pair<std::string, Json>>;

    // NOLINTBEGIN(google-explicit-constructor): values convert, so that documents can be written as literals
    Json() = default;
    Json(bool value) : value_(value) {}
    Json(std::integral auto value) : value_(static_cast<std::int64_t>(value)) {}
    Json(double value) : value_(value) {}
    Json(const char* value) : value_(std::string(value)) {}
    Json(std::string_view value) : value_(std::string(value)) {}
    Json(std::string value) : value_(std::move(value)) {}
    Json(const Strings& values);
    Json(Array value);
    Json(Object value);
    // NOLINTEND(google-explicit-constructor)
    Json(const Json& other);
    Json(Json&& other) noexcept;
    Json& operator=(const Json& other);
    Json& operator=(Json&& other) noexcept;
    ~Json();

    static std::optional<Json> try_parse(std::string_view text);
    /// Fails with a message about `subject`.
    static Json parse(std::string_view text, std::string_view subject);
    /// Null in place of empty text.
    static Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

    bool is_null() const { return value_.index() == 0; }
    bool is_flag() const { return std::holds_alternative<bool>(value_); }
    bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
    bool is_string() const { return std::holds_alternative<std::string>(value_); }
    bool is_array() const { return std::holds_alternative<Array>(value_); }
    bool is_object() const { return std::holds_alternative<Object>(value_); }

    bool has_member(std::string_view key) const;
    const Json& operator[](std::string_view key) const;
    const Array& items() const;
    const Object& members() const;
    const std::string& text() const;
    Strings texts() const;
    std::int64_t number() const;
    bool flag() const;

    /// The member to assign to. It is added, and this value made an object, if need be.
    Json& at(std::string_view key);
    void push(Json item);

    std::string compact() const;
    /// Indented, with a final newline.
    std::string pretty() const;

private:
    void write(std::string& out, int depth) const;

    std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object> value_;
};

}  // namespace imgcheck
