#include "registry/trust.hpp"

#include <openssl/ssl.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace imgcheck {
namespace {

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

// The paths built into OpenSSL are Debian's, and this program runs anywhere. So every distribution's places are read.
void trust_system(SSL_CTX* context) {
    const Environment environment = Environment::of_this_process();
    Strings files{environment.get("SSL_CERT_FILE"), "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                  "/etc/ssl/ca-bundle.pem",         "/etc/ssl/cert.pem",
                  "/etc/pki/tls/cert.pem",          "/usr/lib/ssl/cert.pem"};
    Strings directories = words(environment.get("SSL_CERT_DIR"), ":");
    directories.insert(directories.end(), {"/etc/ssl/certs", "/etc/pki/tls/certs", "/usr/lib/ssl/certs"});
    for (const std::string& directory : directories) {
        SSL_CTX_load_verify_dir(context, directory.c_str());
        files.insert(files.end(), {directory + "/ca-certificates.crt", directory + "/ca-bundle.crt"});
        // Docker also trusts a file that was mounted here and never given a hashed name. The links are in the bundle.
        std::error_code absent;
        for (const auto& item : std::filesystem::directory_iterator(directory, absent)) {
            if (!item.is_symlink(absent) && item.is_regular_file(absent)) files.push_back(item.path());
        }
    }
    std::set<std::string> seen;
    for (const std::string& file : files) {
        if (path_exists(file) && seen.insert(canonical_path(file)).second) {
            SSL_CTX_load_verify_file(context, file.c_str());
        }
    }
}

TlsContext new_tls_context(const TlsOptions& options) {
    OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
    TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);  // HTTP and digests notice truncation
    SSL_CTX_set_verify(context.get(), options.verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
    if (!options.verify) return context;
    trust_system(context.get());
    for (const std::string& file : options.authority_files) {
        if (SSL_CTX_load_verify_file(context.get(), file.c_str()) != 1) {
            fail("{} is not a readable PEM certificate", file);
        }
    }
    return context;
}

}  // namespace

ssl_ctx_st* tls_context(const TlsOptions& options) {
    static std::mutex mutex;
    // It is never destroyed, since OpenSSL may have cleaned up by then.
    static auto& contexts = *new std::map<TlsOptions, TlsContext>;
    const std::lock_guard lock(mutex);
    if (!contexts.contains(options)) contexts.emplace(options, new_tls_context(options));
    return contexts.at(options).get();
}

Strings authorities_of_engines(const std::string& host) {
    const std::string home = Environment::of_this_process().get("HOME");
    Strings files;
    for (const std::string& base :
         Strings{"/etc/docker", "/etc/containers", home + "/.docker", home + "/.config/containers"}) {
        std::error_code absent;
        for (const auto& item : std::filesystem::directory_iterator(fmt::format("{}/certs.d/{}", base, host), absent)) {
            if (item.path().extension() == ".crt") files.push_back(item.path());
        }
    }
    return files;
}

}  // namespace imgcheck
