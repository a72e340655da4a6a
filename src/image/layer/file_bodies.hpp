#pragma once

#include "layer/keep_rules.hpp"
#include "support/file.hpp"

// What is read of the files of a tree in which any file can be opened, and so most can be left alone.
namespace imgcheck {

/// Whether its name or mode says that a scan may need its content.
bool may_matter(const LayerEntry& entry, const KeepRules& keep);

/// What is kept of one file, or null.
std::shared_ptr<const FileBody> read_body_of(const RandomAccess& file, const LayerEntry& entry, const KeepRules& keep);

/// For a source file, a body that calls `read` when its outline is first asked for, and that fails if `read` does.
/// Otherwise null. A command imports few of the sources in an image.
std::shared_ptr<const FileBody> body_on_demand(const LayerEntry& entry, const KeepRules& keep,
                                               std::function<std::string()> read);

/// The first `size` bytes, or all if there are fewer.
std::string read_start(const RandomAccess& file, std::uint64_t size);

}  // namespace imgcheck
