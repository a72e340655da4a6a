#pragma once

#include "support/text.hpp"

// A Python script that only builds a command and hands over to it is a start script in another language. It is
// translated, so that the shell's evaluator can follow it:
//
//     command = ["jupyter"]                        py_command=( 'jupyter' )
//     if "ARGS" in os.environ:                     if [ -n "${ARGS+1}" ]; then
//         command += sys.argv[1:]                      py_command+=( "$@" ); fi
//     os.execvp(command[0], command)               py_=( "${py_command[@]}" ); exec "${py_command[0]}" "${py_[@]:1}"
namespace imgcheck {

/// The shell variable that stands for `sys.executable`.
constexpr const char* interpreter_variable = "py__interpreter";

/// Reduced as any shell script is.
std::string translate_handover(std::string_view source);

}  // namespace imgcheck
