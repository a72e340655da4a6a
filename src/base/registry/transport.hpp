#pragma once

#include <mutex>

#include "registry/http.hpp"

namespace imgcheck {

struct RegistryOptions {
    Strings authority_files;
    /// Allows plain HTTP and unverified certificates on any host.
    bool insecure = false;
    /// How long a request may get nowhere.
    std::chrono::seconds timeout = Patience::default_limit;
};

/// Carries requests to a registry and to the hosts that it names. It finds out whether the registry speaks TLS, tries
/// again after a passing failure, and refuses addresses that the registry has no business naming.
class RegistryTransport {
public:
    static constexpr int most_redirects = 10;

    RegistryTransport(std::string host, const RegistryOptions& options);

    /// As the image's name has it.
    const std::string& host() const { return host_; }
    Url base() const;
    HttpResponse send(HttpRequest request, Patience& patience);
    /// Fails if credentials and tokens may not be traded there.
    void check_token_server(const Url& url) const;

private:
    void check_address(const Url& url) const;
    HttpResponse send_once(HttpRequest& request, Patience& patience);
    bool may_be_plain() const;
    HttpRequest in_plain_http(HttpRequest request) const;
    void settle_on(const Url& url);

    std::string host_;
    bool insecure_;
    HttpClient client_;
    mutable std::mutex mutex_;
    Url base_;
    /// The first answer settles its scheme and port.
    bool is_settled_ = false;
};

}  // namespace imgcheck
