#pragma once

#include "registry/url.hpp"
#include "support/environment.hpp"

namespace imgcheck {

/// From HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in either case. Loopback addresses are never proxied.
std::optional<Url> proxy_for(const Url& url, const Environment& environment);

}  // namespace imgcheck
