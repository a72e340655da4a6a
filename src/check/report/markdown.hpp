#pragma once

#include "report/content.hpp"

namespace imgcheck {

/// Text that Markdown shows as it is: no markup, link, mention or table cell can come of it.
std::string escape_markdown(std::string_view text);
std::string markdown_table(const Table& rows);
std::string markdown_finding(const ReportedFinding& finding);

}  // namespace imgcheck
