#pragma once

#include <memory>

#include "registry/url.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/reader.hpp"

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

struct TlsOptions {
    /// Trusted besides the system's.
    Strings authority_files;
    bool verify = true;
};

/// A TCP connection on which every operation has a time limit.
class Connection : public Reader {
public:
    explicit Connection(const Url& server);
    ~Connection() override;

    /// From here on, talks TLS with `host`.
    void start_tls(const std::string& host, const TlsOptions& options);
    std::size_t read(std::span<char> buffer) override;
    void write(std::string_view bytes);

private:
    [[noreturn]] void fail_transfer() const;

    File socket_;
    std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

}  // namespace imgcheck
