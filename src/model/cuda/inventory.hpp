#pragma once

#include "layer/keep_rules.hpp"
#include "packages/catalog.hpp"
#include "packages/distribution.hpp"
#include "python/import_cache.hpp"

namespace imgcheck {

/// CUDA libraries that were installed together.
struct Installation {
    /// Of CUDA. Only the major, or nothing, where the files do not say more.
    Version version;
    std::string root;
    /// "system", "pip", "conda", "julia" or "bundled".
    std::string source;
    /// If it holds nothing of the toolkit itself, what it holds: "cuDNN 8.6.0".
    Strings add_ons;
    std::uint64_t size = 0;
    std::map<int, std::uint64_t> bytes_by_layer;
    Strings files;

    /// The layer that brought most of it.
    int layer() const;
};

/// All that is installed in an image. It does not depend on variables, so a simulated fix reuses it.
class Inventory {
public:
    explicit Inventory(const FileTree& tree);

    const Catalog catalog;
    const Distributions packages;
    const ImportCache imports;
    const std::vector<Installation>& installations() const { return installations_; }

    /// The version of one of NVIDIA's libraries, from its package, file name or header. It may be unknown.
    Version release_of(const Lookup& file) const;
    /// The release of a tool such as ptxas, from its own strings or else the toolkit around it. It may be unknown.
    Version release_of_tool(const Lookup& file) const;
    /// That of the system's toolkit that holds the file. It may be unknown.
    Version release_around(const Lookup& file) const;
    /// The CUDA major that it was built for, or 0. A soname often does not tell, but what the library needs can.
    int cuda_major_of(const Lookup& file) const;

private:
    Installation locate(const Lookup& file) const;
    void find_version(Installation& installation) const;

    const FileTree& tree_;
    std::vector<Installation> installations_;
};

/// What is kept of the files that state a toolkit's or cuDNN's version.
TextKinds cuda_text_kinds();

}  // namespace imgcheck
