// squashfuse parses the format, but it trusts the offsets, indexes and lengths in it. So each of those is checked here
// before the library sees it, and the functions that would use one unchecked (sqfs_table_get, sqfs_read_range and their
// callers) are not used.
#include "layer/squashfs.hpp"

#include <sys/stat.h>

#include <atomic>
#include <bit>
#include <unordered_map>

#include "layer/block_codecs.hpp"
#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"

extern "C" {
#include <squashfuse/squashfuse.h>
}

namespace imgcheck {
namespace {

template <auto inflate>
sqfs_err decompress(void* input, std::size_t input_size, void* output, std::size_t* output_size) {
    const auto size =
        inflate({static_cast<const char*>(input), input_size}, {static_cast<char*>(output), *output_size});
    *output_size = size.value_or(0);
    return size ? SQFS_OK : SQFS_ERR;
}

[[noreturn]] void fail_damaged(std::string_view how) { fail("its filesystem is damaged: {}", how); }

void require(sqfs_err status, std::string_view subject) {
    if (status != SQFS_OK) fail_damaged(fmt::format("{} cannot be read", subject));
}

/// Fails unless the library can be given the filesystem.
void check_superblock(const File& file, ByteRange range) {
    squashfs_super_block super{};
    if (file.read_at(range.offset, {reinterpret_cast<char*>(&super), sizeof super}) != sizeof super ||
        super.s_magic != SQUASHFS_MAGIC) {
        fail_damaged("it does not start as a squashfs does");
    }
    if (super.s_major != SQUASHFS_MAJOR || super.s_minor != 0) {
        fail("its squashfs is of version {}.{}, and only 4.0 can be read", super.s_major, super.s_minor);
    }
    if (!sqfs_decompressor_get(super.compression)) {
        const std::string_view old = super.compression == LZO_COMPRESSION ? "lzo" : "lzma";
        fail("it is compressed with {}, and only gzip, zstd, xz and lz4 can be read; build it with one of those",
             super.compression == LZO_COMPRESSION || super.compression == LZMA_COMPRESSION ? old : "an unknown method");
    }
    if (super.bytes_used > range.size) {
        fail("it is truncated: its filesystem takes {} bytes, and has {}", super.bytes_used, range.size);
    }
    if (!std::has_single_bit(super.block_size) || super.block_size < 4096 || super.block_size > 1 << 20) {
        fail_damaged("its block size is not valid");
    }
    if (super.inodes > limits::entries) fail("the image is past the limit of {} entries", limits::entries);
    if (super.fragments > super.inodes || super.inode_table_start > super.bytes_used ||
        super.directory_table_start > super.bytes_used || super.id_table_start > super.bytes_used ||
        (super.fragments > 0 && super.fragment_table_start > super.bytes_used)) {
        fail_damaged("its header contradicts itself");
    }
}

}  // namespace

class Squashfs::Library {
public:
    Library(File file, ByteRange range) : file_(std::move(file)) {
        check_superblock(file_, range);
        const sqfs_err status = sqfs_init(&system, file_.descriptor(), range.offset);
        // Attributes are not read, and the library never frees their table.
        sqfs_table_destroy(&system.xattr_table);
        require(status, "its tables");
        closer_.reset(&system);
        owners = read_table<std::uint32_t>(system.id_table, system.sb.no_ids);
        fragments = read_table<squashfs_fragment_entry>(system.frag_table, system.sb.fragments);
    }

    /// Fails unless the library may start to read there.
    void check_cursor(sqfs_md_cursor cursor) {
        if (cursor.block <= 0 || static_cast<std::uint64_t>(cursor.block) >= system.sb.bytes_used) {
            fail_damaged("an entry lies outside it");
        }
        auto known = metadata_sizes_.find(cursor.block);
        if (known == metadata_sizes_.end()) {
            std::size_t stored_size = 0;
            sqfs_block* block = nullptr;
            require(sqfs_md_block_read(&system, cursor.block, &stored_size, &block), "a block of its tables");
            const std::size_t size = block->size;
            sqfs_block_dispose(block);
            known = metadata_sizes_.emplace(cursor.block, size).first;
        }
        if (cursor.offset > known->second) fail_damaged("an entry lies outside its block");
    }

    sqfs_inode inode_at(std::uint64_t id) {
        sqfs_md_cursor cursor{};
        sqfs_md_cursor_inode(&cursor, id, static_cast<sqfs_off_t>(system.sb.inode_table_start));
        check_cursor(cursor);
        // The library reads through the whole target of a link, however long that claims to be.
        squashfs_symlink_inode link{};
        if (sqfs_md_read(&system, &cursor, &link, sizeof link) == SQFS_OK && link.symlink_size > limits::path_length &&
            S_ISLNK(sqfs_mode(link.inode_type))) {
            fail("a link's target is past the limit of {} bytes", limits::path_length);
        }
        sqfs_inode inode{};
        require(sqfs_inode_get(&system, &inode, id), "an inode");
        // The library mixes the stored mode's upper bits into the type, which says what its union holds.
        inode.base.mode = static_cast<std::uint16_t>((inode.base.mode & 07777U) | sqfs_mode(inode.base.inode_type));
        return inode;
    }

    /// Blocks can be named again and again, so the limit is on all that is inflated.
    void spend(std::uint64_t bytes) {
        const std::uint64_t stored = system.sb.bytes_used;
        if (const std::uint64_t total = inflated_ += bytes;
            total > limits::free_expansion + limits::expansion_ratio * stored) {
            fail("{} inflate to more than {}, which is past the limit on expansion", human_size(stored),
                 human_size(total));
        }
    }

    sqfs system{};
    std::vector<std::uint32_t> owners;
    std::vector<squashfs_fragment_entry> fragments;
    std::uint64_t located_blocks = 0;
    /// The format allows 256 bytes, and the library copies as many as 16 bits can state.
    std::string name_buffer = std::string((1 << 16) + 1, '\0');

private:
    template <typename Row>
    std::vector<Row> read_table(const sqfs_table& table, std::size_t count) {
        constexpr std::size_t per_block = SQUASHFS_METADATA_SIZE / sizeof(Row);
        std::vector<Row> rows(count);
        for (std::size_t at = 0; at < count; at += per_block) {
            sqfs_md_cursor cursor{static_cast<sqfs_off_t>(table.blocks[at / per_block]), 0};
            check_cursor(cursor);
            require(sqfs_md_read(&system, &cursor, &rows[at], std::min(per_block, count - at) * sizeof(Row)),
                    "its tables");
        }
        return rows;
    }

    File file_;
    std::unique_ptr<sqfs, void (*)(sqfs*)> closer_{nullptr, sqfs_destroy};
    std::unordered_map<sqfs_off_t, std::size_t> metadata_sizes_;
    std::atomic<std::uint64_t> inflated_ = 0;
};

Squashfs::Squashfs(File file, ByteRange range) : library_(std::make_unique<Library>(std::move(file), range)) {}

Squashfs::~Squashfs() = default;

std::uint64_t Squashfs::root() const { return library_->system.sb.root_inode; }

std::uint32_t Squashfs::block_size() const { return library_->system.sb.block_size; }

Squashfs::Inode Squashfs::describe(std::uint64_t inode) {
    sqfs_inode found = library_->inode_at(inode);
    const std::vector<std::uint32_t>& owners = library_->owners;
    const squashfs_base_inode& base = found.base;
    if (base.uid >= owners.size() || base.guid >= owners.size()) fail_damaged("a file's owner is not in its table");
    LayerEntry entry{.kind = EntryKind::special, .access = {base.mode & 07777U, owners[base.uid], owners[base.guid]}};
    if (S_ISDIR(base.mode)) {
        entry.kind = EntryKind::directory;
    } else if (S_ISREG(base.mode)) {
        entry.kind = EntryKind::file;
        entry.size = found.xtra.reg.file_size;
    } else if (S_ISLNK(base.mode)) {
        entry.kind = EntryKind::symlink;
        std::string target(found.xtra.symlink_size, '\0');
        require(sqfs_md_read(&library_->system, &found.next, target.data(), target.size()), "a link");
        entry.link_target = before(target, {"\0", 1});
    }
    return {std::move(entry), found.nlink > 1};
}

std::vector<Squashfs::Name> Squashfs::list(std::uint64_t directory) {
    sqfs_inode inode = library_->inode_at(directory);
    sqfs_dir handle{};
    require(sqfs_dir_open(&library_->system, &inode, &handle, 0), "a directory");
    if (handle.total == 0) return {};
    library_->check_cursor(handle.cur);
    std::string& buffer = library_->name_buffer;
    sqfs_dir_entry entry{};
    sqfs_dentry_init(&entry, buffer.data());
    std::vector<Name> names;
    sqfs_err status = SQFS_OK;
    while (sqfs_dir_next(&library_->system, &handle, &entry, &status)) {
        const std::string_view name(buffer.data(), sqfs_dentry_name_size(&entry));
        if (name.size() > SQUASHFS_NAME_LEN || name == "." || name == ".." || has(name, "/") || has(name, {"\0", 1})) {
            fail_damaged("a file's name is not valid");
        }
        if (names.size() == limits::entries) fail("the image is past the limit of {} entries", limits::entries);
        names.push_back({std::string(name), sqfs_dentry_inode(&entry)});
    }
    require(status, "a directory");
    return names;
}

StoredFile Squashfs::locate(std::uint64_t file) {
    sqfs_inode inode = library_->inode_at(file);
    const auto& where = inode.xtra.reg;
    StoredFile stored{.size = where.file_size};
    sqfs_blocklist list{};
    sqfs_blocklist_init(&library_->system, &inode, &list);
    library_->located_blocks += list.remain;
    if (library_->located_blocks > limits::squashfs_blocks) {
        fail("its files are past the limit of {} blocks", limits::squashfs_blocks);
    }
    while (list.remain > 0) {
        require(sqfs_blocklist_next(&list), "a file's list of blocks");
        stored.blocks.push_back({list.block, list.header});
    }
    if (where.frag_idx == SQUASHFS_INVALID_FRAG) return stored;
    if (where.frag_idx >= library_->fragments.size()) fail_damaged("a file's last block is not in its table");
    const squashfs_fragment_entry& fragment = library_->fragments[where.frag_idx];
    stored.fragment = {fragment.start_block, fragment.size};
    stored.offset_in_fragment = where.frag_off;
    return stored;
}

std::string Squashfs::inflate(StoredBlock block) const {
    sqfs& system = library_->system;
    library_->spend(block_size());
    bool is_compressed = false;
    std::uint32_t size = 0;
    sqfs_data_header(block.header, &is_compressed, &size);
    if (size == 0) return std::string(block_size(), '\0');  // NOLINT(modernize-return-braced-init-list)
    if (size > block_size() || block.position > system.sb.bytes_used || size > system.sb.bytes_used - block.position) {
        fail_damaged("a block lies outside it");
    }
    // This call only reads the library's state.
    sqfs_block* read = nullptr;
    require(sqfs_data_block_read(&system, static_cast<sqfs_off_t>(block.position), block.header, &read), "a block");
    const std::unique_ptr<sqfs_block, void (*)(sqfs_block*)> owned(read, sqfs_block_dispose);
    return {static_cast<const char*>(read->data), read->size};
}

}  // namespace imgcheck

// Defined here, it keeps the library's own decompressors out of the executable. One of them is LZO, which is under the
// GPL, and zlib is slower than ISA-L.
sqfs_decompressor sqfs_decompressor_get(sqfs_compression_type type) {
    using namespace imgcheck;
    switch (type) {
    case ZLIB_COMPRESSION: return decompress<inflate_zlib_block>;
    case XZ_COMPRESSION: return decompress<inflate_xz_block>;
    case LZ4_COMPRESSION: return decompress<inflate_lz4_block>;
    case ZSTD_COMPRESSION: return decompress<inflate_zstd_block>;
    default: return nullptr;
    }
}
