#pragma once

#include <memory>

#include "support/text.hpp"

namespace imgcheck {

/// A line of a file that the user gave.
struct Place {
    std::string file;
    std::uint64_t line = 0;

    explicit operator bool() const { return line != 0; }
};

/// A YAML value with its line, with aliases and merge keys resolved. An absent value is null. Reading a value as
/// another type than it has fails with its line, and never quotes it.
class Yaml {
public:
    using Members = std::vector<std::pair<std::string, Yaml>>;

    /// Each document that is not empty. JSON is YAML too.
    static std::vector<Yaml> parse(std::string_view text, const std::string& file);

    bool is_null() const { return !node_; }
    bool is_text() const;
    bool is_list() const;
    bool is_map() const;
    /// Such as `!reset`, or empty.
    const std::string& tag() const { return tag_; }
    /// For the value of a key, the key's line.
    Place place() const { return {file_ ? *file_ : "", line_}; }

    // Null reads as empty.
    const std::string& text() const;
    const std::vector<Yaml>& items() const;
    Strings texts() const;
    const Members& members() const;
    const Yaml& operator[](std::string_view key) const;

    [[noreturn]] void refuse(std::string_view reason) const;

private:
    struct Node;
    class Reader;

    void expect(bool is_right, std::string_view what) const;

    std::shared_ptr<const Node> node_;
    std::shared_ptr<const std::string> file_;
    std::uint64_t line_ = 0;
    std::string key_;
    std::string tag_;
};

/// Whether a scalar says yes, in any of YAML's spellings.
bool is_true(std::string_view text);

}  // namespace imgcheck
