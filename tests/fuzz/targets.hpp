#pragma once

#include <map>
#include <string>
#include <string_view>

namespace imgcheck {

/// Each feeds untrusted bytes to a parser, and to the code that uses its result. Refusing the input is fine; a crash,
/// a hang or any exception but `Error` is a bug.
const std::map<std::string, void (*)(std::string_view)>& fuzz_targets();

void run_fuzz_target(const std::string& name, std::string_view bytes);

}  // namespace imgcheck
