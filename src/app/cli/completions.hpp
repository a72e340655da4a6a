#pragma once

#include <string>

namespace imgcheck {

std::string bash_completion();
std::string zsh_completion();
std::string fish_completion();

}  // namespace imgcheck
