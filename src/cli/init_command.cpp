#include "cli/command.hpp"
namespace imgcheck {
CommandSpec init_command() { return {"init", "", {}, {"x"}, nullptr}; }
}  // namespace imgcheck
