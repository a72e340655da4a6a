#pragma once

#include <functional>
#include <map>

#include "python/source_lines.hpp"
#include "support/version.hpp"

// The tests of `if` statements, as far as they can be decided without running anything.
//
// A test is stored in postfix form. What holds in every Linux image is folded at once. The interpreter's version,
// `__name__` and flags wait until the module is followed. Everything else is unknown, and none of its text is kept.
namespace imgcheck {

enum class Truth : std::uint8_t { no, yes, unknown };

constexpr std::string_view never_true = "F";
constexpr std::string_view always_true = "T";
constexpr std::string_view undecidable = "?";

/// Before a flag's name: it is the call of an `Op::probe`, or asks whether that module can be found.
constexpr char probe_mark = '(';
constexpr char module_mark = '?';

/// Or it compares versions: RELATION:VERSION:SUBJECT.
constexpr char version_mark = '^';

/// One side of a comparison of versions.
struct VersionOperand {
    /// A version as it is written. Or else the dotted name of a module's variable, `@` and a module's own name, or `=`
    /// and that of a distribution.
    std::string text;
    /// It has gone through `Version` or the like, so it does not compare as a string.
    bool is_parsed = false;

    bool is_literal() const { return is_digit(text.front()); }
};
using VersionVariables = std::map<std::string_view, VersionOperand>;

std::optional<VersionOperand> version_operand(Tokens tokens, const VersionVariables& variables);
/// Whether `installed` stands in this relation to `written`. A close call is unknown, since a module's `__version__`
/// may differ from its wheel's in the details.
Truth compare_releases(std::string_view installed, std::string_view relation, std::string_view written);

std::string compile_condition(Tokens tokens, const VersionVariables& variables = {});
/// Whether a compiled test reads a variable.
inline bool reads_flag(std::string_view condition) { return has(condition, "$"); }

struct ConditionFacts {
    const Version& python;
    Truth is_main = Truth::no;
    std::function<Truth(std::string_view name)> flag;
};

Truth evaluate_condition(std::string_view condition, const ConditionFacts& facts);

}  // namespace imgcheck
