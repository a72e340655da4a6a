#pragma once

#include "binary/byte_source.hpp"
#include "layer/layer_facts.hpp"

namespace imgcheck {

/// A compressed block of a squashfs.
struct StoredBlock {
    std::uint64_t position = 0;
    /// Its size and a flag, as the format has them. 0 is a hole.
    std::uint32_t header = 0;
};

/// Where a file's bytes lie: in blocks of its own, and then perhaps in a part of one that several files share.
struct StoredFile {
    std::uint64_t size = 0;
    std::vector<StoredBlock> blocks;
    StoredBlock fragment;
    std::uint32_t offset_in_fragment = 0;
};

/// A squashfs 4.0 that is not trusted. Damage, and a limit that is passed, throw Error.
class Squashfs {
public:
    struct Inode {
        /// It has no path.
        LayerEntry entry;
        bool has_several_names = false;
    };
    struct Name {
        std::string name;
        std::uint64_t inode = 0;
    };

    Squashfs(File file, ByteRange range);
    Squashfs(const Squashfs&) = delete;
    Squashfs& operator=(const Squashfs&) = delete;
    ~Squashfs();

    // For one thread at a time.
    std::uint64_t root() const;
    Inode describe(std::uint64_t inode);
    std::vector<Name> list(std::uint64_t directory);
    StoredFile locate(std::uint64_t file);

    // For any thread.
    std::uint32_t block_size() const;
    /// At most `block_size` bytes.
    std::string inflate(StoredBlock block) const;

private:
    class Library;

    std::unique_ptr<Library> library_;
};

}  // namespace imgcheck
