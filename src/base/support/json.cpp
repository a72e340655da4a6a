#include "support/json.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>

#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr int on_one_line = -1;

Json from_boost(const boost::json::value& value) {
    if (const auto* object = value.if_object()) {
        Json::Object members;
        for (const auto& member : *object) members.emplace_back(member.key(), from_boost(member.value()));
        return members;
    }
    if (const auto* array = value.if_array()) {
        Json::Array items;
        for (const auto& item : *array) items.push_back(from_boost(item));
        return items;
    }
    if (const auto* text = value.if_string()) return std::string(*text);
    if (const auto* flag = value.if_bool()) return *flag;
    if (const auto* number = value.if_int64()) return *number;
    return value.is_number() ? Json(value.to_number<double>()) : Json();
}

// File names need not be UTF-8, but JSON must be.
void write_json_string(std::string& out, std::string_view text) {
    out += '"';
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        const auto lead = static_cast<unsigned char>(text[0]);
        if (length == 0) {
            out += "\\ufffd";
        } else if (lead == '\n') {
            out += "\\n";
        } else if (lead < ' ' || lead == 0x7f) {
            out += fmt::format("\\u{:04x}", lead);
        } else if (lead == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0) {
            out += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
        } else {
            if (lead == '"' || lead == '\\') out += '\\';
            out += text.substr(0, length);
        }
        text.remove_prefix(std::max<std::size_t>(length, 1));
    }
    out += '"';
}

void start_json_line(std::string& out, int depth) {
    if (depth != on_one_line) out.append("\n").append(static_cast<std::size_t>(depth) * 2, ' ');
}

template <typename Type, typename Variant>
const Type& get_or_empty(const Variant& variant) {
    static const Type empty{};
    const Type* value = std::get_if<Type>(&variant);
    return value ? *value : empty;
}

}  // namespace

Json::Json(const Strings& values) : value_(Array(values.begin(), values.end())) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

std::optional<Json> Json::try_parse(std::string_view text) {
    boost::json::error_code error;
    boost::json::parse_options options;
    options.max_depth = 64;
    options.allow_invalid_utf8 = true;
    const boost::json::value value = boost::json::parse(text, error, {}, options);
    if (error) return std::nullopt;
    return from_boost(value);
}

Json Json::parse(std::string_view text, std::string_view subject) {
    std::optional<Json> value = try_parse(text);
    if (!value) fail("{} is not valid JSON", subject);
    return std::move(*value);
}

bool Json::has_member(std::string_view key) const {
    return std::ranges::any_of(members(), [&](const auto& member) { return member.first == key; });
}

const Json& Json::operator[](std::string_view key) const {
    static const Json null;
    for (const auto& [name, value] : members()) {
        if (name == key) return value;
    }
    return null;
}

const Json::Array& Json::items() const { return get_or_empty<Array>(value_); }
const Json::Object& Json::members() const { return get_or_empty<Object>(value_); }
const std::string& Json::text() const { return get_or_empty<std::string>(value_); }
std::int64_t Json::number() const { return get_or_empty<std::int64_t>(value_); }
bool Json::flag() const { return get_or_empty<bool>(value_); }

Strings Json::texts() const {
    Strings result;
    for (const Json& item : items()) result.push_back(item.text());
    return result;
}

Json& Json::at(std::string_view key) {
    if (!is_object()) value_ = Object();
    auto& object = std::get<Object>(value_);
    for (auto& [name, value] : object) {
        if (name == key) return value;
    }
    return object.emplace_back(key, Json()).second;
}

void Json::push(Json item) {
    if (!is_array()) value_ = Array();
    std::get<Array>(value_).push_back(std::move(item));
}

std::string Json::compact() const {
    std::string out;
    write(out, on_one_line);
    return out;
}

std::string Json::pretty() const {
    std::string out;
    write(out, 0);
    return out + "\n";
}

void Json::write(std::string& out, int depth) const {
    if (is_array() || is_object()) {
        const int inner = depth == on_one_line ? depth : depth + 1;
        const std::size_t count = items().size() + members().size();
        out += is_array() ? '[' : '{';
        for (std::size_t i = 0; i < count; ++i) {
            if (i > 0) out += ',';
            start_json_line(out, inner);
            if (is_object()) {
                write_json_string(out, members()[i].first);
                out += depth == on_one_line ? ":" : ": ";
            }
            (is_array() ? items()[i] : members()[i].second).write(out, inner);
        }
        if (count > 0) start_json_line(out, depth);
        out += is_array() ? ']' : '}';
    } else if (is_string()) {
        write_json_string(out, text());
    } else if (const auto* real = std::get_if<double>(&value_)) {
        out += fmt::format("{}", *real);
    } else if (is_flag()) {
        out += flag() ? "true" : "false";
    } else {
        out += is_null() ? "null" : std::to_string(number());
    }
}

}  // namespace imgcheck
