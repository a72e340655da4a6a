#pragma once

#include "binary/byte_source.hpp"
#include "layer/directory_reader.hpp"

namespace imgcheck {

/// Reads the squashfs in that part of the file as `read_directory` reads a root. Only the blocks that hold what a scan
/// needs are inflated. The facts keep the file open, for their sources.
DirectoryFacts read_squashfs(File file, ByteRange range, const Strings& whole_files, const KeepRules& keep);

}  // namespace imgcheck
