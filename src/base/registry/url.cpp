#include "registry/url.hpp"

#include <arpa/inet.h>

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <boost/url/url.hpp>

#include "support/error.hpp"

namespace imgcheck {
namespace {

Url from_parsed(const boost::urls::url_view_base& parsed) {
    const bool is_https = parsed.scheme_id() == boost::urls::scheme::https;
    if ((!is_https && parsed.scheme_id() != boost::urls::scheme::http) || parsed.encoded_host().empty()) {
        fail("a URL must start with http:// or https:// and name a host");
    }
    Url url{is_https, std::string(trim(lowercase(parsed.host()), "[]")), std::string(parsed.port()),
            std::string(parsed.encoded_target()), parsed.userinfo()};
    if (url.port.empty()) url.port = is_https ? "443" : "80";
    if (!url.target.starts_with('/')) url.target.insert(0, "/");
    return url;
}

boost::urls::url_view checked_url(std::string_view text) {
    const auto parsed = boost::urls::parse_uri_reference(text);
    if (!parsed) fail("a URL is malformed");
    return *parsed;
}

/// The address in dotted form, however it was written, or nothing for a name.
std::string dotted_address(const std::string& host) {
    in_addr address{};
    const std::string plain(host.starts_with("::ffff:") ? after(host, "::ffff:") : host);
    return inet_aton(plain.c_str(), &address) != 0 ? inet_ntoa(address) : "";
}

}  // namespace

Url Url::parse(std::string_view text) { return from_parsed(checked_url(text)); }

Url Url::follow(std::string_view location) const {
    const boost::urls::url_view reference = checked_url(location);
    // Resolving normalises the path, which would break the signature on a storage URL.
    if (reference.has_scheme()) return from_parsed(reference);
    const std::string base = origin() + target;
    boost::urls::url resolved;
    if (!boost::urls::resolve(checked_url(base), reference, resolved)) fail("a redirect is malformed");
    return from_parsed(resolved);
}

Url Url::with_parameter(std::string_view name, std::string_view value) const {
    Url url = *this;
    url.target += fmt::format("{}{}={}", has(target, "?") ? '&' : '?', name, percent_encode(value));
    return url;
}

std::string Url::authority() const {
    const std::string name = has(host, ":") ? "[" + host + "]" : host;
    return port == (is_https ? "443" : "80") ? name : name + ":" + port;
}

std::string Url::origin() const { return (is_https ? "https://" : "http://") + authority(); }

bool Url::is_loopback() const {
    return host == "localhost" || host == "::1" || dotted_address(host).starts_with("127.");
}

bool Url::is_private_address() const {
    static const Strings version_4{"0.*",          "10.*",         "169.254.*",  "192.168.*",
                                   "172.1[6-9].*", "172.2[0-9].*", "172.3[01].*"};
    static const Strings version_6{"f[cd]??:*", "fe[89ab]?:*", "::"};
    return is_loopback() || matches_any(version_4, dotted_address(host)) || matches_any(version_6, host);
}

std::string percent_encode(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

}  // namespace imgcheck
