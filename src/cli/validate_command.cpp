#include "cli/command.hpp"
namespace imgcheck {
CommandSpec validate_command() { return {"validate", "", {}, {"x"}, nullptr}; }
}  // namespace imgcheck
