#pragma once

#include <functional>
#include <map>

#include "registry/connection.hpp"
#include "support/environment.hpp"

namespace imgcheck {

using Headers = std::map<std::string, std::string>;

struct HttpRequest {
    std::string method = "GET";
    Url url;
    Headers headers;
    /// Opens the body anew for each attempt.
    std::function<std::unique_ptr<Reader>()> open_body;
    std::uint64_t body_size = 0;

    void set_body(const std::string& bytes);
};

struct HttpResponse {
    int status = 0;
    /// By lowercase name.
    Headers headers;
    std::unique_ptr<Reader> body;

    std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

/// One HTTP/1.1 exchange on a connection of its own, through the proxy that the environment names.
HttpResponse send_http(const HttpRequest& request, const TlsOptions& tls);

}  // namespace imgcheck
