#pragma once

#include "shell/context.hpp"

// What is known of programs by their names.
namespace imgcheck {

bool is_python_name(std::string_view name);
/// A tool that scripts use along the way. It is never what an image is for, and never runs its arguments.
bool is_chore(std::string_view name);
/// A chore whose status is an answer, so that it is not expected to succeed.
bool is_question(std::string_view name);
/// A chore that makes, changes or removes the files that it is given.
bool changes_operands(std::string_view name);
/// A chore that may make files anywhere.
bool makes_files(std::string_view name);
/// Whether the command installs packages, or links libraries into place.
bool installs_files(const Strings& command);

/// What a standard tool or an environment manager prints, where the image decides that. Nothing for other commands.
std::optional<CallOutcome> predict_output(ShellContext& context, const ProgramCall& call, const std::string& path);

}  // namespace imgcheck
