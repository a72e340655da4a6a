#pragma once

#include <functional>
#include <map>

#include "binary/byte_source.hpp"
#include "layer/budget.hpp"
#include "layer/decompressor.hpp"
#include "layer/keep_rules.hpp"
#include "layer/layer_facts.hpp"

namespace imgcheck {

/// Told how many more stored bytes were read. It is called from several threads.
using ByteCounter = std::function<void(std::uint64_t bytes)>;

/// For the ELF files at these positions in a layer, the ranges to keep besides the usual ones.
using ExtraRanges = std::map<std::size_t, std::vector<ByteRange>>;

struct LayerPass {
    LayerFacts facts;
    /// Of the bytes as stored.
    std::string digest;
    std::uint64_t size = 0;
    Compression compression = Compression::none;
    /// Of the tar stream. Known for a plain layer, and otherwise only if asked for.
    std::string diff_id;
    /// Why the content could not be read. The digest is still complete, and may explain it.
    std::string failure;
    /// Not empty if reading again with these would complete some ELF file's facts.
    ExtraRanges wanted;
};

struct PassOptions {
    const KeepRules* keep = &KeepRules::nothing();
    bool wants_diff_id = false;
    ExtraRanges also_keep;
    ByteCounter count;
    SpareCore has_spare_core;
    /// The image's, or null for one that only this pass draws on.
    Budget* budget = nullptr;
};

/// Streams a layer once. Reading and hashing, inflating, and parsing each have a thread once a core is spare.
LayerPass read_layer(Reader& stored, const PassOptions& options = {});

}  // namespace imgcheck
