#include "registry/reference.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/secrets.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

bool is_path_part(const std::string& part) {
    return !part.empty() && consists_of(part, ".-") && part == lowercase(part) && trim(part, "._-") == part &&
           !has(part, "..");
}

}  // namespace

bool holds_credentials(std::string_view reference) { return without_credentials(reference) != reference; }

Reference Reference::parse(std::string_view text) {
    const auto refuse = [&](std::string_view reason) {
        fail("`{}` is not an image reference: {}", without_credentials(text), reason);
    };
    if (holds_credentials(text)) refuse("credentials do not belong in it; use `docker login` or `podman login`");
    Reference reference{.host = "docker.io", .tag = "latest", .digest = std::string(after(text, "@"))};
    if (has(text, "@") && !is_sha256_digest(reference.digest)) refuse("its digest is not sha256: and 64 hex digits");

    std::string_view name = before(text, "@");
    const std::string_view first = before(name, "/");
    if (has(name, "/") && (first == "localhost" || has(first, ".") || has(first, ":") || lowercase(first) != first)) {
        if (!consists_of(first, ".-:[]")) refuse("its registry is not a host name");
        if (first != "index.docker.io") reference.host = first;
        name = after(name, "/");
    }
    if (has(name, ":")) reference.tag = after(name, ":");
    if (!consists_of(reference.tag, ".-") || !is_name_char(reference.tag[0]) || reference.tag.size() > 128) {
        refuse("a tag has up to 128 letters, digits, `_`, `.` and `-`");
    }
    reference.repository = before(name, ":");
    if (reference.repository.empty() || !std::ranges::all_of(split(reference.repository, "/"), is_path_part)) {
        refuse("a name has lowercase letters and digits, joined by `.`, `_`, `-` or `/`");
    }
    if (reference.host == "docker.io" && !has(reference.repository, "/")) reference.repository.insert(0, "library/");
    return reference;
}

std::string Reference::text() const {
    return fmt::format("{}/{}{}{}", host, repository, digest.empty() ? ':' : '@', version());
}

}  // namespace imgcheck
