#pragma once

#include <memory>
#include <string>
#include <string_view>

struct MD5state_st;
struct SHA256state_st;

namespace imgcheck {

class Sha256 {
public:
    Sha256();
    Sha256(const Sha256&) = delete;
    Sha256& operator=(const Sha256&) = delete;
    ~Sha256();

    void update(std::string_view bytes);
    /// "sha256:" and 64 hex digits.
    std::string digest() const;

private:
    std::unique_ptr<SHA256state_st> state_;
};

/// conda's explicit lists have no better hash.
class Md5 {
public:
    Md5();
    Md5(const Md5&) = delete;
    Md5& operator=(const Md5&) = delete;
    ~Md5();

    void update(std::string_view bytes);
    /// "md5:" and 32 hex digits.
    std::string digest() const;

private:
    std::unique_ptr<MD5state_st> state_;
};

std::string sha256_digest(std::string_view bytes);
/// The first 32 hex digits of the digest.
std::string short_digest(std::string_view bytes);
bool is_sha256_digest(std::string_view text);

}  // namespace imgcheck
