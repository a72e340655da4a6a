#include "cli/command.hpp"
namespace imgcheck {
CommandSpec build_command() { return {"build", "", {}, {"x"}, nullptr}; }
}  // namespace imgcheck
