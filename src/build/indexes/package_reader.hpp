#pragma once

// One pass over a package, which gives the same facts as a pass over a layer with its files.

#include "indexes/archive_stream.hpp"

namespace imgcheck {

/// What one pass learns for the next, by the position of a file.
struct PackageHints {
    ExtraRanges ranges;
    std::map<std::size_t, std::uint64_t> sizes;
    /// Another pass would complete the facts of some file.
    bool wants_pass = false;
};

LayerFacts read_wheel(ArchiveStream& zip, const KeepRules& keep, PackageHints& hints);
/// With the links that its script asks `update-alternatives` for.
LayerFacts read_deb(ArchiveStream& ar, const KeepRules& keep, PackageHints& hints);

}  // namespace imgcheck
