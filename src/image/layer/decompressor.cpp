#include "layer/decompressor.hpp"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <bit>

#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"
#include "support/text.hpp"

namespace imgcheck {
namespace {

[[noreturn]] void fail_window() {
    fail("it was compressed with a window past the limit of {}", human_size(limits::compression_window));
}

class Decoder : public Reader {
public:
    explicit Decoder(Prefetcher& stored) : stored_(stored) {}

    std::size_t read(std::span<char> buffer) final {
        for (;;) {
            if (input_.empty()) {
                input_ = stored_.next();
                bytes_in_ += input_.size();
            }
            const bool is_last = input_.empty();
            if (is_last && is_between_frames()) return 0;
            const std::size_t count = decode(input_, buffer);
            bytes_out_ += count;
            if (bytes_out_ > limits::free_expansion + limits::expansion_ratio * bytes_in_) {
                fail("{} inflate to more than {}, which is past the limit on expansion", human_size(bytes_in_),
                     human_size(bytes_out_));
            }
            if (count > 0) return count;
            if (is_last && !is_between_frames()) fail("the compressed data is truncated");
        }
    }

private:
    /// Takes some of `input` and fills some of `output`.
    virtual std::size_t decode(std::string_view& input, std::span<char> output) = 0;
    virtual bool is_between_frames() const = 0;

    Prefetcher& stored_;
    std::string_view input_;
    std::uint64_t bytes_in_ = 0;
    std::uint64_t bytes_out_ = 0;
};

class GzipDecoder : public Decoder {
public:
    explicit GzipDecoder(Prefetcher& stored) : Decoder(stored) { isal_inflate_init(&state_); }

private:
    std::size_t decode(std::string_view& input, std::span<char> output) override {
        if (is_between_frames()) {
            input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));  // tape-style padding
            if (input.empty()) return 0;
            isal_inflate_reset(&state_);
            isal_gzip_header_init(&header_);
            in_header_ = true;
        }
        state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
        state_.avail_in = static_cast<std::uint32_t>(input.size());
        state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
        state_.avail_out = static_cast<std::uint32_t>(output.size());
        // ISA-L's own header handling loses its place when a header straddles two chunks.
        if (in_header_) {
            const int status = isal_read_gzip_header(&state_, &header_);
            if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) fail("the gzip data is damaged");
            in_header_ = status == ISAL_END_INPUT;
        }
        if (!in_header_) {
            state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
            if (isal_inflate(&state_) != ISAL_DECOMP_OK) fail("the gzip data is damaged");
        }
        input.remove_prefix(input.size() - state_.avail_in);
        return output.size() - state_.avail_out;
    }

    bool is_between_frames() const override { return state_.block_state == ISAL_BLOCK_FINISH; }

    inflate_state state_{};
    isal_gzip_header header_{};
    bool in_header_ = true;
};

class ZstdDecoder : public Decoder {
public:
    explicit ZstdDecoder(Prefetcher& stored) : Decoder(stored) {
        ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, std::countr_zero(limits::compression_window));
    }

private:
    std::size_t decode(std::string_view& input, std::span<char> output) override {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        wanted_ = ZSTD_decompressStream(context_.get(), &out, &in);
        if (ZSTD_getErrorCode(wanted_) == ZSTD_error_frameParameter_windowTooLarge) fail_window();
        if (ZSTD_isError(wanted_)) fail("the zstd data is damaged: {}", ZSTD_getErrorName(wanted_));
        input.remove_prefix(in.pos);
        return out.pos;
    }

    bool is_between_frames() const override { return wanted_ == 0; }

    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::size_t wanted_ = 1;
};

class XzDecoder : public Decoder {
public:
    explicit XzDecoder(Prefetcher& stored) : Decoder(stored) {
        constexpr std::uint64_t own_needs = 1 << 20;
        if (lzma_stream_decoder(&stream_, limits::compression_window + own_needs, LZMA_CONCATENATED) != LZMA_OK) {
            throw std::bad_alloc();
        }
    }
    ~XzDecoder() override { lzma_end(&stream_); }

private:
    std::size_t decode(std::string_view& input, std::span<char> output) override {
        stream_.next_in = reinterpret_cast<const std::uint8_t*>(input.data());
        stream_.avail_in = input.size();
        stream_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
        stream_.avail_out = output.size();
        const lzma_ret status = lzma_code(&stream_, input.empty() ? LZMA_FINISH : LZMA_RUN);
        if (status == LZMA_MEMLIMIT_ERROR) fail_window();
        has_ended_ = status == LZMA_STREAM_END;
        if (status != LZMA_OK && status != LZMA_BUF_ERROR && !has_ended_) fail("the xz data is damaged");
        input.remove_prefix(input.size() - stream_.avail_in);
        return output.size() - stream_.avail_out;
    }

    bool is_between_frames() const override { return has_ended_; }

    lzma_stream stream_{};
    bool has_ended_ = false;
};

class Bzip2Decoder : public Decoder {
public:
    using Decoder::Decoder;
    ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

private:
    std::size_t decode(std::string_view& input, std::span<char> output) override {
        if (is_between_frames() && BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
        stream_.next_in = const_cast<char*>(input.data());
        stream_.avail_in = static_cast<unsigned>(input.size());
        stream_.next_out = output.data();
        stream_.avail_out = static_cast<unsigned>(output.size());
        const int status = BZ2_bzDecompress(&stream_);
        if (status != BZ_OK && status != BZ_STREAM_END) fail("the bzip2 data is damaged");
        if (status == BZ_STREAM_END) BZ2_bzDecompressEnd(&stream_);
        input.remove_prefix(input.size() - stream_.avail_in);
        return output.size() - stream_.avail_out;
    }

    bool is_between_frames() const override { return stream_.state == nullptr; }

    bz_stream stream_{};
};

}  // namespace

Compression compression_of(std::string_view start) {
    if (start.starts_with("\x1f\x8b\x08")) return Compression::gzip;
    const bool is_skippable_frame =
        start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18";
    if (start.starts_with("\x28\xb5\x2f\xfd") || is_skippable_frame) return Compression::zstd;
    if (start.starts_with("\xfd\x37zXZ")) return Compression::xz;
    return matches("BZh?1AY&SY", start.substr(0, 10)) ? Compression::bzip2 : Compression::none;
}

Decompressed::Decompressed(Reader& stored, const SpareCore& has_spare_core, Sink observe_stored)
    : stored_(stored, has_spare_core, std::move(observe_stored)), compression_(compression_of(stored_.peek())) {
    if (compression_ == Compression::gzip) decoder_ = std::make_unique<GzipDecoder>(stored_);
    if (compression_ == Compression::zstd) decoder_ = std::make_unique<ZstdDecoder>(stored_);
    if (compression_ == Compression::xz) decoder_ = std::make_unique<XzDecoder>(stored_);
    if (compression_ == Compression::bzip2) decoder_ = std::make_unique<Bzip2Decoder>(stored_);
    if (decoder_) inflated_ = std::make_unique<Prefetcher>(*decoder_, has_spare_core);
}

void Decompressed::drain_stored() {
    inflated_.reset();
    stored_.drain();
}

}  // namespace imgcheck
