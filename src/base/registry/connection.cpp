#include "registry/connection.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <nss.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <mutex>

namespace imgcheck {
namespace {

bool becomes_ready(const File& socket, bool is_reading, Patience::Clock::duration limit, Patience& patience) {
    const auto start = Patience::Clock::now();
    pollfd wanted{.fd = socket.descriptor()};
    wanted.events = is_reading ? POLLIN : POLLOUT;
    const auto milliseconds = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(limit).count());
    const bool is_ready = milliseconds > 0 && poll(&wanted, 1, milliseconds) != 0;
    patience.note_wait(start);
    return is_ready;
}

/// Zero, or the reason as an errno.
int connect_socket(const File& socket, const addrinfo& address, Patience& patience) {
    if (connect(socket.descriptor(), address.ai_addr, address.ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    if (!becomes_ready(socket, false, patience.longest_silence() / 2, patience)) return ETIMEDOUT;
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket.descriptor(), SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
}

File connect_to(const Url& server, Patience& patience) {
    // Other name services are plugins of the machine's own glibc, which a static program cannot safely load.
    static std::once_flag configured;
    std::call_once(configured, [] { __nss_configure_lookup("hosts", "files dns"); });

    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    const char* host = server.host == "localhost" ? nullptr : server.host.c_str();  // works with no /etc/hosts
    const auto start = Patience::Clock::now();
    if (const int status = getaddrinfo(host, server.port.c_str(), &hints, &first); status != 0) {
        fail("cannot look up {}: {}", server.host, gai_strerror(status));
    }
    patience.note_wait(start);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);
    int error = 0;
    for (const addrinfo* address = first; address; address = address->ai_next) {
        File socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), server.authority());
        const int on = 1;
        setsockopt(socket.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        error = connect_socket(socket, *address, patience);
        if (error == 0) return socket;
    }
    throw NetworkError(fmt::format("cannot connect to {}: {}", server.authority(), std::strerror(error)));
}

void forget_errors() {
    ERR_clear_error();
    errno = 0;
}

}  // namespace

Connection::Connection(const Url& server, Patience& patience)
    : socket_(connect_to(server, patience)), tls_(nullptr, SSL_free) {}

Connection::~Connection() = default;

void Connection::start_tls(const std::string& host, const TlsOptions& options, Patience& patience) {
    tls_.reset(SSL_new(tls_context(options)));
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) != 1) {
        SSL_set1_host(tls_.get(), host.c_str());
        SSL_set_tlsext_host_name(tls_.get(), host.c_str());
    }
    SSL_set_fd(tls_.get(), socket_.descriptor());
    for (;;) {
        forget_errors();
        const int status = SSL_connect(tls_.get());
        if (status == 1) return;
        if (const auto verdict = SSL_get_verify_result(tls_.get()); options.verify && verdict != X509_V_OK) {
            fail("the certificate of {} is not trusted: {}; name its authority with --ca-file", host,
                 X509_verify_cert_error_string(verdict));
        }
        if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER) {
            throw NotTls(fmt::format("{} does not speak TLS; --insecure allows plain HTTP", socket_.name()));
        }
        await_repeat(status, true, patience);
    }
}

void Connection::await_repeat(int status, bool is_reading, Patience& patience) const {
    const int cause = errno == 0 ? ECONNRESET : errno;
    bool can_repeat = cause == EAGAIN;
    if (tls_) {
        const int need = SSL_get_error(tls_.get(), status);
        is_reading = need == SSL_ERROR_WANT_READ;
        can_repeat = is_reading || need == SSL_ERROR_WANT_WRITE;
    }
    if (!can_repeat) {
        const char* reason = tls_ ? ERR_reason_error_string(ERR_get_error()) : nullptr;
        throw NetworkError(
            fmt::format("the connection to {} failed: {}", socket_.name(), reason ? reason : std::strerror(cause)));
    }
    if (!becomes_ready(socket_, is_reading, expects_silence_ ? patience.left() : patience.longest_silence(),
                       patience)) {
        throw NetworkError(
            fmt::format("the connection to {} timed out; --registry-timeout allows longer", socket_.name()));
    }
}

std::size_t Connection::read(std::span<char> buffer, Patience& patience) {
    for (;;) {
        if (tls_) forget_errors();
        const int count = tls_ ? SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size()))
                               : static_cast<int>(recv(socket_.descriptor(), buffer.data(), buffer.size(), 0));
        if (count > 0) {
            patience.note_traffic(static_cast<std::size_t>(count));
            return static_cast<std::size_t>(count);
        }
        if (tls_ ? SSL_get_error(tls_.get(), count) == SSL_ERROR_ZERO_RETURN : count == 0) return 0;
        await_repeat(count, true, patience);
    }
}

void Connection::write(std::string_view bytes, Patience& patience) {
    while (!bytes.empty()) {
        if (tls_) forget_errors();
        const int count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                               : static_cast<int>(send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
        if (count > 0) {
            patience.note_traffic(static_cast<std::size_t>(count));
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else {
            await_repeat(count, false, patience);
        }
    }
}

}  // namespace imgcheck
