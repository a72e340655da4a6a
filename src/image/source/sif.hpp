#pragma once

#include "binary/byte_source.hpp"
#include "support/json.hpp"

// The Singularity Image Format: a header, a table of descriptors, and the objects that those locate.
namespace imgcheck {

struct SifLayout {
    /// The squashfs that is the container's root.
    ByteRange root;
    /// As OCI names it. Empty if the file does not say.
    std::string architecture;
    /// The `config` of the image that it was converted from, or null. Apptainer itself does not heed it.
    Json converted_settings;
    /// Another partition is laid over the root.
    bool has_overlay = false;
};

/// Whether it starts as a SIF does, or as one of the bare filesystems that Apptainer also runs.
bool is_apptainer_file(const std::string& path);

/// Fails with the reason if the file is damaged, or if its root is no plain squashfs.
SifLayout read_sif_layout(const RandomAccess& file);

}  // namespace imgcheck
