#pragma once

#include <map>

#include "registry/transport.hpp"

namespace imgcheck {

/// Fails with the cause after `place`. A failure of the network stays one, since no change of the build cures it.
[[noreturn]] void fail_within(std::string_view place, const Error& cause);

/// Downloads from package indexes, with credentials as pip sends them. Threads may share one.
class Fetcher {
public:
    /// Starts with the credentials of this user's netrc file.
    explicit Fetcher(RegistryOptions options);

    void add_netrc(std::string_view text);
    /// Remembers the credentials in a URL for its host.
    void add_credentials(const std::string& url);
    /// Allows plain HTTP and unverified certificates for "host" or "host:port", as pip's --trusted-host does.
    void trust(const std::string& host);
    /// If the URL is plain HTTP, allows that for its port alone.
    void allow_plain(const std::string& url);

    struct Download {
        /// Null if the server has no such file.
        std::unique_ptr<Reader> body;
        /// Where redirects led.
        Url url;
    };

    /// `index` is the URL that led to this one, or empty. Its credentials go to its own host only. The body resumes if
    /// it breaks off.
    Download open(const std::string& url, const std::string& index = {}, const std::string& accepted = {});

private:
    class Body;

    RegistryTransport& transport_for(const Url& index);
    std::string credentials_for(const Url& url, const Url& index);
    HttpResponse send(HttpRequest request, const Url& index, Patience& patience);

    RegistryOptions options_;
    std::mutex mutex_;
    Strings trusted_;
    /// "user:password" by origin, or for a netrc file by host.
    std::map<std::string, std::string> logins_;
    std::map<std::string, RegistryTransport> transports_;
};

}  // namespace imgcheck
