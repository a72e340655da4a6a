#pragma once

#include <memory>

#include "registry/patience.hpp"
#include "registry/trust.hpp"
#include "registry/url.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

struct ssl_st;

namespace imgcheck {

/// The network failed in a way that trying again may cure.
class NetworkError : public Error {
public:
    using Error::Error;
};

/// The server answered a TLS greeting with something else.
class NotTls : public Error {
public:
    using Error::Error;
};

/// A TCP connection. Every wait draws on the caller's patience.
class Connection {
public:
    Connection(const Url& server, Patience& patience);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    /// From here on, talks TLS with `host`.
    void start_tls(const std::string& host, const TlsOptions& options, Patience& patience);
    /// Gives at least one byte, or none at the end.
    std::size_t read(std::span<char> buffer, Patience& patience);
    void write(std::string_view bytes, Patience& patience);
    /// Whether silence may use up all patience. A registry takes its time to store what was uploaded.
    void expect_silence(bool expects) { expects_silence_ = expects; }

private:
    /// After a call that gave `status`: waits until it can be repeated, or fails if it cannot.
    void await_repeat(int status, bool is_reading, Patience& patience) const;

    File socket_;
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
    bool expects_silence_ = false;
};

}  // namespace imgcheck
