#pragma once

#include <compare>

#include "support/text.hpp"

struct ssl_ctx_st;

namespace imgcheck {

struct TlsOptions {
    /// Trusted besides the system's.
    Strings authority_files;
    bool verify = true;

    auto operator<=>(const TlsOptions&) const = default;
};

/// OpenSSL's settings for a client. They last as long as the process, since reading a bundle takes longer than a scan.
ssl_ctx_st* tls_context(const TlsOptions& options);

/// The authorities that Docker and Podman have been told to trust for `host`.
Strings authorities_of_engines(const std::string& host);

}  // namespace imgcheck
