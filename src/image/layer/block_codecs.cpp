#include "layer/block_codecs.hpp"

#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lzma.h>
#include <zstd.h>

#include "layer/limits.hpp"

namespace imgcheck {

std::optional<std::size_t> inflate_zlib_block(std::string_view block, std::span<char> output) {
    inflate_state state;  // NOLINT(*-member-init)
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(block.data()));
    state.avail_in = static_cast<std::uint32_t>(block.size());
    state.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state.avail_out = static_cast<std::uint32_t>(output.size());
    if (isal_inflate_stateless(&state) != ISAL_DECOMP_OK) return std::nullopt;
    return output.size() - state.avail_out;
}

std::optional<std::size_t> inflate_xz_block(std::string_view block, std::span<char> output) {
    std::uint64_t memory = limits::compression_window;
    std::size_t taken = 0;
    std::size_t size = 0;
    const lzma_ret status =
        lzma_stream_buffer_decode(&memory, 0, nullptr, reinterpret_cast<const std::uint8_t*>(block.data()), &taken,
                                  block.size(), reinterpret_cast<std::uint8_t*>(output.data()), &size, output.size());
    return status == LZMA_OK ? std::optional(size) : std::nullopt;
}

std::optional<std::size_t> inflate_lz4_block(std::string_view block, std::span<char> output) {
    const int size = LZ4_decompress_safe(block.data(), output.data(), static_cast<int>(block.size()),
                                         static_cast<int>(output.size()));
    return size < 0 ? std::nullopt : std::optional(static_cast<std::size_t>(size));
}

std::optional<std::size_t> inflate_zstd_block(std::string_view block, std::span<char> output) {
    const std::size_t size = ZSTD_decompress(output.data(), output.size(), block.data(), block.size());
    return ZSTD_isError(size) ? std::nullopt : std::optional(size);
}

}  // namespace imgcheck
