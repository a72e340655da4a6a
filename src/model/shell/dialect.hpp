#pragma once

#include "shell/syntax.hpp"

// What bash takes and dash, the /bin/sh of Debian and Ubuntu, dies of. Each function gives it in words, or nothing.
namespace imgcheck {

/// dash refuses these as it reads a command, also in a branch that does not run.
std::string bash_syntax_in(const ShellCommand& command);
/// It refuses these only when it expands them.
std::string bash_expansion_in(const WordPart& parameter);

}  // namespace imgcheck
