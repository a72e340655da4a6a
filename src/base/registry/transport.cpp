#include "registry/transport.hpp"

#include <utility>

#include "support/lists.hpp"

namespace imgcheck {
namespace {

TlsOptions tls_options_for(const std::string& host, const RegistryOptions& options) {
    TlsOptions tls{options.authority_files, !options.insecure};
    append(tls.authority_files, authorities_of_engines(host));
    return tls;
}

}  // namespace

RegistryTransport::RegistryTransport(std::string host, const RegistryOptions& options)
    : host_(std::move(host)),
      insecure_(options.insecure),
      client_(tls_options_for(host_, options)),
      base_(Url::parse("https://" + (host_ == "docker.io" ? "registry-1.docker.io" : host_))) {}

Url RegistryTransport::base() const {
    const std::lock_guard lock(mutex_);
    return base_;
}

void RegistryTransport::check_address(const Url& url) const {
    // A registry out on the network must not be able to aim requests at this machine or at a metadata service.
    const Url registry = base();
    const bool is_link_local = url.host.starts_with("169.254.") || url.is_loopback();
    if (is_link_local && url.host != registry.host && !registry.is_loopback()) {
        fail("{} points to the local address {}, which is refused", host_, url.host);
    }
    if (!url.is_https && !url.is_loopback() && !insecure_) {
        fail("{} points to {}; --insecure allows plain HTTP", host_, url.origin());
    }
}

void RegistryTransport::check_token_server(const Url& url) const {
    const Url registry = base();
    if (url.is_private_address() && url.host != registry.host && !registry.is_private_address()) {
        fail("{} asks to sign in at the private address {}, which is refused", host_, url.host);
    }
    if (registry.is_https && !url.is_https && !insecure_) fail("{} asks to sign in over plain HTTP", host_);
}

bool RegistryTransport::may_be_plain() const {
    const std::lock_guard lock(mutex_);
    return !is_settled_ && (insecure_ || base_.is_loopback());
}

HttpRequest RegistryTransport::in_plain_http(HttpRequest request) const {
    request.url.is_https = false;
    request.url.port = Url::parse("http://" + host_).port;  // with none in the name, this moves from 443 to 80
    return request;
}

void RegistryTransport::settle_on(const Url& url) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(is_settled_, true)) base_ = Url::parse(url.origin());
}

HttpResponse RegistryTransport::send_once(HttpRequest& request, Patience& patience) {
    try {
        return client_.send(request, patience);
    } catch (const NotTls&) {
        if (!may_be_plain()) throw;
        request = in_plain_http(request);
        settle_on(request.url);
        return client_.send(request, patience);
    } catch (const NetworkError& first) {
        // Nothing listens on 443, or a plain server hung up on the greeting.
        if (!may_be_plain()) throw;
        try {
            HttpResponse response = client_.send(in_plain_http(request), patience);
            if (response.status == 400) throw NetworkError(first);  // what a TLS server says to plain HTTP
            request.url = response.url;
            return response;
        } catch (const NetworkError&) {
            throw NetworkError(first);
        }
    }
}

HttpResponse RegistryTransport::send(HttpRequest request, Patience& patience) {
    check_address(request.url);
    for (;;) {
        try {
            HttpResponse response = send_once(request, patience);
            settle_on(response.url);
            const bool may_pass = response.has_status({408, 429, 500, 502, 503, 504});
            if (!may_pass || !patience.pause_to_retry(response.header("retry-after"))) return response;
        } catch (const NetworkError&) {
            if (!patience.pause_to_retry()) throw;
        }
    }
}

}  // namespace imgcheck
