#pragma once

#include <optional>
#include <span>
#include <string_view>

// Decompressors for a block that is in memory whole. Each gives the size of what it wrote, or nothing if the block is
// damaged or does not fit.
namespace imgcheck {

std::optional<std::size_t> inflate_zlib_block(std::string_view block, std::span<char> output);
std::optional<std::size_t> inflate_xz_block(std::string_view block, std::span<char> output);
std::optional<std::size_t> inflate_lz4_block(std::string_view block, std::span<char> output);
std::optional<std::size_t> inflate_zstd_block(std::string_view block, std::span<char> output);

}  // namespace imgcheck
