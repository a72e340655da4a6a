#pragma once

#include "report/pool_table.hpp"

namespace imgcheck {

/// Builds text for a terminal. Everything that it is given is made printable first.
class Terminal {
public:
    explicit Terminal(bool color) : color_(color) {}

    /// A line of a styled label and plain text. The style is a severity, a verdict, a stage's status, "strong", "faint"
    /// or "help".
    void line(std::string_view style, std::string_view label, std::string_view text = {});
    void plain(std::string_view text) { line("", "", text); }
    /// A blank line, unless there is one already.
    void gap();
    void table(const Table& rows);
    void table(const PoolTable& pools);
    /// Only its first line.
    void headline(const ReportedFinding& finding);
    void finding(const ReportedFinding& finding);

    std::string take() { return std::move(out_); }

private:
    std::string styled(std::string_view style, std::string_view text) const;
    void excerpt(const SourceLocation& location);

    bool color_;
    std::string out_;
};

}  // namespace imgcheck
