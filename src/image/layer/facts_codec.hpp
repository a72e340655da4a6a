#pragma once

#include "layer/layer_facts.hpp"

namespace imgcheck {

/// Of an entry's header. What follows it is tied to the code that wrote it by `KeepRules::signature`.
constexpr int facts_format_version = 5;

/// A version header and a checksummed zstd frame.
std::string encode_facts(const LayerFacts& facts, std::string_view digest);
/// Throws Malformed if the bytes are damaged, of another version or of another layer.
LayerFacts decode_facts(std::string_view bytes, std::string_view digest);

/// The encoding without header or compression.
std::string pack_facts(const LayerFacts& facts);
LayerFacts unpack_facts(std::string_view bytes);

}  // namespace imgcheck
