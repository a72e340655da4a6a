#pragma once

#include "support/error.hpp"
#include "support/json.hpp"

// Typed values to JSON and back, strictly. A type lists its fields once, for both directions, in a function
//
//     void list_fields(auto& fields, Layer& layer) { fields.required("size", layer.size); }
//
// An enumeration has `Strings json_names(Type)` instead, which gives the names of its values in order.
namespace imgcheck {

/// Marks text that is written as null when it is empty.
struct OrNull {
    std::string& text;
};

/// Collects the members of one object.
class FieldWriter {
public:
    /// Always written, and a document without it is refused.
    void required(const char* name, auto&& value) { members_.emplace_back(name, encode(value)); }
    /// Always written, but a document may leave it out.
    void usual(const char* name, auto&& value) { required(name, value); }
    /// Written only if it is set, or not empty.
    void sparse(const char* name, auto& value) {
        if (is_set(value)) required(name, value);
    }

    template <typename Type>
    static Json encode(Type& value) {
        if constexpr (std::is_enum_v<Type>) {
            return json_names(value).at(static_cast<std::size_t>(value));
        } else if constexpr (std::is_convertible_v<Type, Json>) {
            return value;
        } else {
            FieldWriter fields;
            list_fields(fields, value);
            return std::move(fields.members_);
        }
    }
    static Json encode(OrNull& value) { return Json::or_null(value.text); }
    template <typename Type>
    static Json encode(std::optional<Type>& value) {
        return value ? encode(*value) : Json();
    }
    template <typename Type>
    static Json encode(std::vector<Type>& values) {
        Json::Array items;
        for (Type& value : values) items.push_back(encode(value));
        return items;
    }

private:
    static bool is_set(const auto& value) { return !value.empty(); }
    template <typename Type>
    static bool is_set(const std::optional<Type>& value) {
        return value.has_value();
    }

    Json::Object members_;
};

/// Reads one value of a document. A field that is missing or of the wrong type fails with its place, such as
/// `images[0].findings[2].severity`. Fields that the type does not list are passed over.
class FieldReader {
public:
    explicit FieldReader(const Json& value, std::string place = {}) : value_(value), place_(std::move(place)) {}

    void required(const char* name, auto&& value) const {
        if (!value_.has_member(name)) fail("`{}` is missing", member(name).place_);
        member(name).decode(value);
    }
    void usual(const char* name, auto&& value) const {
        if (value_.has_member(name)) member(name).decode(value);
    }
    void sparse(const char* name, auto& value) const { usual(name, value); }

    template <typename Type>
    void decode(Type& value) const {
        if constexpr (std::is_enum_v<Type>) {
            value = static_cast<Type>(index_among(json_names(value)));
        } else {
            expect(value_.is_object(), "an object");
            list_fields(*this, value);
        }
    }
    void decode(bool& value) const;
    void decode(std::uint64_t& value) const;
    void decode(std::string& value) const;
    void decode(OrNull& value) const;
    template <typename Type>
    void decode(std::optional<Type>& value) const {
        if (!value_.is_null()) decode(value.emplace());
    }
    template <typename Type>
    void decode(std::vector<Type>& values) const {
        expect(value_.is_array(), "a list");
        for (const Json& item : value_.items()) {
            const FieldReader reader(item, fmt::format("{}[{}]", place_, values.size()));
            reader.decode(values.emplace_back());
        }
    }

private:
    FieldReader member(const char* name) const;
    std::size_t index_among(const Strings& names) const;
    void expect(bool is_right, std::string_view what) const;

    const Json& value_;
    std::string place_;
};

}  // namespace imgcheck
