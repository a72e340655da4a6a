#pragma once

#include "cli/command.hpp"
#include "support/lists.hpp"

// The groups of options that several commands take.
namespace imgcheck {

Options host_options();
/// How and where the container runs.
Options surroundings_options();
Options policy_options();
Options source_options();
Options cache_options();
Options dockerfile_options();
Options report_options();
Option color_option();
Option fail_on_option();
Option strict_option();
Option baseline_option();
Options combined(std::initializer_list<Options> groups);

}  // namespace imgcheck
