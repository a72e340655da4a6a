#pragma once

#include <functional>
#include <map>

#include "registry/connection.hpp"
#include "support/reader.hpp"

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
    /// By lowercase name. The values of a repeated header are joined by commas.
    Headers headers;
    std::unique_ptr<Reader> body;
    /// Who gave this answer.
    Url url;

    std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
    bool has_status(std::initializer_list<int> choices) const;
    bool is_redirect() const { return has_status({301, 302, 303, 307, 308}) && !header("location").empty(); }
};

class IdleConnections;

/// Speaks HTTP/1.1 through the proxy that the environment names, and keeps connections for the next request. Threads
/// may share one.
class HttpClient {
public:
    explicit HttpClient(TlsOptions tls);

    /// One exchange. `patience` must outlive the reading of the response's body.
    HttpResponse send(const HttpRequest& request, Patience& patience) const;

private:
    TlsOptions tls_;
    std::shared_ptr<IdleConnections> idle_;
};

}  // namespace imgcheck
