#pragma once

#include "shell/context.hpp"
#include "shell/installers.hpp"

// What is known of programs by their names.
namespace imgcheck {

/// A tool that scripts use along the way. It is never what an image is for, and never runs its arguments.
bool is_utility(std::string_view name);
/// A utility whose status is an answer, so that it is not expected to succeed.
bool is_question(std::string_view name);
/// A utility that makes, changes or removes the files that it is given.
bool changes_operands(std::string_view name);

/// Stands for the code that defines conda's shell function.
constexpr std::string_view conda_hook_command = "__conda_hook";

/// What a standard tool or an environment manager prints, where the image decides that. Nothing for other commands.
std::optional<CallOutcome> predict_output(ShellContext& context, const ProgramCall& call, const std::string& path);

}  // namespace imgcheck
