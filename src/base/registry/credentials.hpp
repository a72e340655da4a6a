#pragma once

#include "registry/reference.hpp"
#include "support/environment.hpp"

namespace imgcheck {

struct Credentials {
    std::string user;
    std::string password;
    /// Traded for an access token.
    std::string identity_token;
    /// Sent as it is.
    std::string registry_token;

    bool empty() const { return user.empty() && identity_token.empty() && registry_token.empty(); }
};

/// What `docker login` or `podman login` stored for this repository, or nothing.
Credentials find_credentials(const Reference& reference, const Environment& environment);

}  // namespace imgcheck
