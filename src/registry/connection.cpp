#include "registry/connection.hpp"

#include <netdb.h>
#include <nss.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <cstring>
#include <mutex>

namespace imgcheck {
namespace {

constexpr int connect_seconds = 20;
constexpr int silence_seconds = 60;

void limit_waiting(const File& socket, int seconds) {
    const timeval limit{.tv_sec = seconds};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
        setsockopt(socket.descriptor(), SOL_SOCKET, option, &limit, sizeof limit);
    }
}

File connect_to(const Url& server) {
    // Other name services are plugins of the machine's own glibc, which a static program cannot safely load.
    static std::once_flag configured;
    std::call_once(configured, [] { __nss_configure_lookup("hosts", "files dns"); });

    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    const char* host = server.host == "localhost" ? nullptr : server.host.c_str();  // works with no /etc/hosts
    if (const int status = getaddrinfo(host, server.port.c_str(), &hints, &first); status != 0) {
        fail("cannot look up {}: {}", server.host, gai_strerror(status));
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);
    int error = 0;
    for (const addrinfo* address = first; address; address = address->ai_next) {
        File socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), server.authority());
        limit_waiting(socket, connect_seconds);
        if (connect(socket.descriptor(), address->ai_addr, address->ai_addrlen) == 0) {
            limit_waiting(socket, silence_seconds);
            return socket;
        }
        error = errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    throw NetworkError(fmt::format("cannot connect to {}: {}", server.authority(), std::strerror(error)));
}

void trust_authorities(SSL_CTX* context, const TlsOptions& options) {
    SSL_CTX_set_default_verify_paths(context);  // honours SSL_CERT_FILE and SSL_CERT_DIR
    // The paths built into OpenSSL are Debian's, and this program runs anywhere.
    for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                               "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
        if (path_exists("/usr/lib/ssl/certs") || SSL_CTX_load_verify_file(context, bundle) == 1) break;
    }
    for (const std::string& file : options.authority_files) {
        if (SSL_CTX_load_verify_file(context, file.c_str()) != 1) fail("{} is not a readable PEM certificate", file);
    }
}

}  // namespace

Connection::Connection(const Url& server) : socket_(connect_to(server)), tls_(nullptr, SSL_free) {}

Connection::~Connection() = default;

void Connection::start_tls(const std::string& host, const TlsOptions& options) {
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);  // HTTP and digests notice truncation
    SSL_CTX_set_verify(context.get(), options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    if (options.verify) trust_authorities(context.get(), options);
    tls_.reset(SSL_new(context.get()));
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls_.get()), host.c_str()) != 1) {
        SSL_set1_host(tls_.get(), host.c_str());
        SSL_set_tlsext_host_name(tls_.get(), host.c_str());
    }
    SSL_set_fd(tls_.get(), socket_.descriptor());
    ERR_clear_error();
    if (SSL_connect(tls_.get()) == 1) return;

    if (const auto verdict = SSL_get_verify_result(tls_.get()); options.verify && verdict != X509_V_OK) {
        fail("the certificate of {} is not trusted: {}; name its authority with --ca-file", host,
             X509_verify_cert_error_string(verdict));
    }
    if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER) {
        throw NotTls(fmt::format("{} does not speak TLS; --insecure allows plain HTTP", socket_.name()));
    }
    fail_transfer();
}

void Connection::fail_transfer() const {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    if (!reason) reason = errno == EAGAIN ? "timed out" : std::strerror(errno == 0 ? ECONNRESET : errno);
    throw NetworkError(fmt::format("the connection to {} failed: {}", socket_.name(), reason));
}

std::size_t Connection::read(std::span<char> buffer) {
    if (!tls_) {
        const ssize_t count = recv(socket_.descriptor(), buffer.data(), buffer.size(), 0);
        if (count < 0) fail_transfer();
        return static_cast<std::size_t>(count);
    }
    std::size_t count = 0;
    const int status = SSL_read_ex(tls_.get(), buffer.data(), buffer.size(), &count);
    if (status != 1 && SSL_get_error(tls_.get(), status) != SSL_ERROR_ZERO_RETURN) fail_transfer();
    return count;
}

void Connection::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = tls_ ? SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()))
                                   : send(socket_.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count <= 0) fail_transfer();
        bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

}  // namespace imgcheck
