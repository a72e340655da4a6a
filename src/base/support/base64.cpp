#include "support/base64.hpp"

#include <openssl/evp.h>

#include "support/text.hpp"

namespace imgcheck {
namespace {

std::string convert_base64(std::string_view from, int (*convert)(unsigned char*, const unsigned char*, int)) {
    std::string to(from.size() * 2 + 8, '\0');
    const int size = convert(reinterpret_cast<unsigned char*>(to.data()),
                             reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
    to.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
    return to;
}

}  // namespace

std::string base64_encode(std::string_view bytes) { return convert_base64(bytes, EVP_EncodeBlock); }

std::string base64_decode(std::string_view text) {
    std::string padded(trim(text, "= \r\n"));
    const std::size_t size = padded.size() * 3 / 4;
    padded.append((4 - padded.size() % 4) % 4, '=');
    return convert_base64(padded, EVP_DecodeBlock).substr(0, size);
}

}  // namespace imgcheck
