#include "support/secrets.hpp"

namespace imgcheck {

bool is_secret_name(std::string_view name) {
    static const Strings patterns{"*token", "*secret*", "*passw*",    "*passphrase*", "*credential*",
                                  "*auth*", "*key",     "*key[:_-]*", "*_pat",        "*_pass",
                                  "*_pwd",  "*cookie*", "*private*",  "*token[:_-]*"};
    return matches_any(patterns, lowercase(name));
}

std::string without_credentials(std::string_view name) {
    static const Strings paths{"[/.]*", "oci:[/.]*", "oci-archive:[/.]*", "docker-archive:[/.]*", "rootfs:[/.]*"};
    if (matches_any(paths, name) && !has(name, "://")) return std::string(name);
    const std::size_t at = name.substr(0, name.rfind("@sha256:")).rfind('@');
    const std::string_view rest = at == std::string_view::npos ? name : name.substr(at);
    return std::string(rest == name ? "" : "***").append(before(rest, "?")).append(has(rest, "?") ? "?***" : "");
}

}  // namespace imgcheck
