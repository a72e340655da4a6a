#include "support/error.hpp"

#include <cerrno>
#include <system_error>

namespace imgcheck {

void fail_system(std::string_view action, std::string_view subject) {
    fail("cannot {} {}: {}", action, subject, std::generic_category().message(errno));
}

}  // namespace imgcheck
