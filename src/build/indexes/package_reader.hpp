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
/// The files of a source archive or a repository.
struct SourceFiles {
    LayerFacts facts;
    /// By path, the whole text of those that an installer or a step may read.
    std::map<std::string, std::string> texts;
};

SourceFiles read_sources(ArchiveStream& archive, const KeepRules& keep, PackageHints& hints);
/// As the wheel that a build of it would give: see `wheel_of_project`.
LayerFacts read_source_package(ArchiveStream& archive, const KeepRules& keep, PackageHints& hints);
/// Its index.json and its commands are the texts of `conda_index` and `conda_commands`.
LayerFacts read_conda_package(ArchiveStream& archive, bool is_zip, const KeepRules& keep, PackageHints& hints);
constexpr const char* conda_index = "/info/index.json";
constexpr const char* conda_commands = "/info/link.json";

/// One tar archive within another archive.
LayerFacts read_inner_tar(ArchiveStream& outer, const KeepRules& keep, PackageHints& hints);
/// With the links that its script asks `update-alternatives` for.
LayerFacts read_deb(ArchiveStream& ar, const KeepRules& keep, PackageHints& hints);

}  // namespace imgcheck
