#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/error.hpp"

// Every offset that comes from a file goes through these checked accessors.
namespace imgcheck {

/// Binary data contradicts its own format.
class Malformed : public Error {
public:
    using Error::Error;
};

inline std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
    if (offset > bytes.size() || size > bytes.size() - offset) throw Malformed("an offset points outside the data");
    return bytes.substr(offset, size);
}

/// Reads a value in this machine's byte order.
template <typename Value>
Value load(std::string_view bytes, std::uint64_t offset = 0) {
    Value value{};
    slice(bytes, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

inline std::string_view c_string(std::string_view bytes, std::uint64_t offset) {
    const std::size_t end = bytes.find('\0', offset);
    if (end == std::string_view::npos) throw Malformed("a string runs past its table");
    return bytes.substr(offset, end - offset);
}

}  // namespace imgcheck
