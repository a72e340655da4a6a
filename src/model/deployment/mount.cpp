#include "deployment/mount.hpp"

#include <span>

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

std::string mount_target(std::string_view text) {
    std::string target;
    // The last, since a source on Windows has a colon of its own.
    const Strings parts = split(text, ":");
    for (const std::string& part : std::span(parts).subspan(parts.size() > 1 ? 1 : 0)) {
        if (part.starts_with('/')) target = part;
    }
    for (const std::string& field : split(text, ",")) {
        if (is_one_of(lowercase(before(field, "=")), {"target", "dst", "destination"})) target = after(field, "=");
    }
    return target.starts_with('/') ? fold_path(target) : "";
}

}  // namespace imgcheck
