#pragma once

#include "report/report.hpp"

// Reports as JSON. Nothing else knows the names of their fields.
namespace imgcheck {

constexpr std::uint64_t schema_version = 1;

std::string encode_report(AnyReport report);
std::string encode_report(ImageDifference difference);
std::string encode_report(FixReport report);

/// Reads what `scan --format json` wrote. Fails if it is something else, of a later schema, or damaged.
Report read_report(const std::string& path);
/// The result of `validate --format json` amid other output, or nothing if there is none.
std::optional<Validation> find_validation(std::string_view output);

}  // namespace imgcheck
