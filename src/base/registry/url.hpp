#pragma once

#include "support/text.hpp"

namespace imgcheck {

struct Url {
    bool is_https = true;
    /// Without the brackets of an IPv6 address.
    std::string host;
    std::string port;
    /// Path and query, still encoded.
    std::string target;
    /// "user:password", decoded.
    std::string user;

    static Url parse(std::string_view text);
    /// Where a Location header leads from here.
    Url follow(std::string_view location) const;
    Url with_parameter(std::string_view name, std::string_view value) const;
    /// "host" or "host:port", as in a Host header.
    std::string authority() const;
    /// Scheme and authority. Messages show no more than this, since a query may hold a signature.
    std::string origin() const;
    bool is_loopback() const;
    /// A literal address in a loopback, private or link-local range.
    bool is_private_address() const;
};

std::string percent_encode(std::string_view text);

}  // namespace imgcheck
