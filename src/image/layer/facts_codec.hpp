#pragma once

#include "layer/layer_facts.hpp"

namespace imgcheck {

/// Raise this whenever the encoding changes, or what is read of an ELF file does. Older entries are then rebuilt.
constexpr int facts_format_version = 5;

/// A version header and a checksummed zstd frame.
std::string encode_facts(const LayerFacts& facts, std::string_view digest);
/// Throws Malformed if the bytes are damaged, of another version or of another layer.
LayerFacts decode_facts(std::string_view bytes, std::string_view digest);

/// The encoding without header or compression.
std::string pack_facts(const LayerFacts& facts);
LayerFacts unpack_facts(std::string_view bytes);

}  // namespace imgcheck
