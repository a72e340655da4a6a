#include "support/sha256.hpp"

// The EVP interface would link OpenSSL's providers, and read the configuration of the image that imgcheck runs in.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/core.h>
#include <openssl/md5.h>
#include <openssl/sha.h>

#include <array>
#include <span>

namespace imgcheck {
namespace {

std::string hexadecimal(std::span<const unsigned char> bytes) {
    std::string text;
    for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
    return text;
}

}  // namespace

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }

Sha256::~Sha256() = default;

void Sha256::update(std::string_view bytes) { SHA256_Update(state_.get(), bytes.data(), bytes.size()); }

std::string Sha256::digest() const {
    SHA256_CTX state = *state_;
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    SHA256_Final(bytes.data(), &state);
    return "sha256:" + hexadecimal(bytes);
}

Md5::Md5() : state_(std::make_unique<MD5_CTX>()) { MD5_Init(state_.get()); }

Md5::~Md5() = default;

void Md5::update(std::string_view bytes) { MD5_Update(state_.get(), bytes.data(), bytes.size()); }

std::string Md5::digest() const {
    MD5_CTX state = *state_;
    std::array<unsigned char, MD5_DIGEST_LENGTH> bytes{};
    MD5_Final(bytes.data(), &state);
    return "md5:" + hexadecimal(bytes);
}

std::string sha256_digest(std::string_view bytes) {
    Sha256 hash;
    hash.update(bytes);
    return hash.digest();
}

std::string short_digest(std::string_view bytes) { return sha256_digest(bytes).substr(7, 32); }

bool is_sha256_digest(std::string_view text) {
    return text.size() == 71 && text.starts_with("sha256:") &&
           text.find_first_not_of("0123456789abcdef", 7) == std::string_view::npos;
}

}  // namespace imgcheck
