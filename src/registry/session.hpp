#pragma once

#include <mutex>

#include "registry/credentials.hpp"
#include "registry/http.hpp"

namespace imgcheck {

struct RegistryOptions {
    Strings authority_files;
    /// Allows plain HTTP and unverified certificates on any host.
    bool insecure = false;
};

/// Requests to one repository's registry, with sign-in, redirects and retries taken care of. Threads may share one.
class RegistrySession {
public:
    /// `scopes` are asked for with every token.
    RegistrySession(Reference reference, Strings scopes, const RegistryOptions& options);

    /// The URL of `/v2/REPOSITORY/` and `path`.
    Url url(std::string_view path);
    HttpResponse send(const HttpRequest& request);
    /// Fails, in the registry's own words if it gave any, unless the status is one of `expected`.
    void require(HttpResponse& response, std::initializer_list<int> expected, std::string_view action) const;

    static constexpr int most_attempts = 5;
    static void pause_before_attempt(int attempt, const std::string& retry_after = {});

private:
    HttpResponse send_with_retries(HttpRequest& request);
    void check_transport(const Url& url) const;
    void answer_challenge(const std::string& challenge);
    std::string fetch_token(Headers challenge);

    Reference reference_;
    Strings scopes_;
    bool insecure_;
    TlsOptions tls_;
    std::recursive_mutex mutex_;
    Url base_;
    bool has_looked_for_credentials_ = false;
    Credentials credentials_;
    std::string authorization_;
};

}  // namespace imgcheck
