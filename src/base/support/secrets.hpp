#pragma once

#include "support/text.hpp"

namespace imgcheck {

/// Whether a variable or flag of this name is likely to hold a credential.
bool is_secret_name(std::string_view name);

/// The name of an image or a URL, with `***` for what stands before an `@` as a user and password would, and for a
/// query. A digest and a path that starts with `/` or `.` stay as they are.
std::string without_credentials(std::string_view name);

}  // namespace imgcheck
