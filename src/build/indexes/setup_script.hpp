#pragma once

#include "support/json.hpp"

namespace imgcheck {

/// What a setup.py shows without being run.
class SetupScript {
public:
    explicit SetupScript(std::string_view source);

    /// Whether it passes this argument to some call.
    bool passes(std::string_view keyword) const { return argument_at(keyword) != 0; }
    /// The argument as a string, a list or an object. Null unless it is a literal, or a variable that is only ever
    /// given one.
    Json argument(std::string_view keyword) const;
    /// Whether it uses a name that fits one of these patterns.
    bool uses(const Strings& patterns) const;
    /// Its strings that fit the pattern.
    Strings strings_like(std::string_view pattern) const;

private:
    struct Token {
        std::string text;
        bool is_string = false;
        /// How many brackets are open around it.
        int depth = 0;
    };

    bool is_at(std::size_t at, std::string_view text) const;
    std::size_t argument_at(std::string_view keyword) const;
    Json value_at(std::size_t& at, int levels) const;
    Json collection_at(std::size_t& at, int levels) const;
    Json variable(const std::string& name, int levels) const;

    std::vector<Token> tokens_;
};

}  // namespace imgcheck
