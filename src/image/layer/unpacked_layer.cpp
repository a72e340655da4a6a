// An engine that unpacks a layer keeps all of the tar except the bodies in a tar-split record: lines of JSON, each with
// raw bytes (type 2) or with the size of a body that was left out (type 1). The entries are taken from there, and only
// the bodies from the directory. The directory alone would mislead: a rootless engine shifts its owners, whiteouts have
// become devices and attributes that only root can read, and parents appear that the tar never had.
#include "layer/unpacked_layer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>

#include "layer/decompressor.hpp"
#include "layer/directory_reader.hpp"
#include "layer/tar_reader.hpp"
#include "support/base64.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The tar that a record describes, with zeros for its bodies.
class HollowTar {
public:
    explicit HollowTar(const std::string& record) : file_(File::open(record)), text_(file_) {}

    std::uint64_t size() const { return size_; }

    std::string_view next_chunk() {
        static const std::string zeros(1 << 20, '\0');
        raw_.clear();
        while (body_left_ == 0 && raw_.empty() && read_line()) {
            const Json part = Json::parse(line_, "a layer's record");
            if (part["type"].number() == 2) raw_ = base64_decode(part["payload"].text());
            body_left_ = static_cast<std::uint64_t>(std::max<std::int64_t>(part["size"].number(), 0));
        }
        const std::string_view chunk = raw_.empty() ? std::string_view(zeros).substr(0, body_left_) : raw_;
        body_left_ -= raw_.empty() ? chunk.size() : 0;
        size_ += chunk.size();
        return chunk;
    }

private:
    bool read_line() {
        for (line_.clear(); !unread_.empty() || !(unread_ = text_.content().next()).empty();) {
            const std::size_t end = unread_.find('\n');
            line_.append(unread_.substr(0, end));
            unread_.remove_prefix(end == std::string_view::npos ? unread_.size() : end + 1);
            if (end != std::string_view::npos) break;
        }
        return !line_.empty();
    }

    FileReader file_;
    Decompressed text_;
    std::string_view unread_;
    std::string line_;
    std::string raw_;
    std::uint64_t body_left_ = 0;
    std::uint64_t size_ = 0;
};

/// Opens a layer's files without following a link in any part of their paths.
class LayerFiles {
public:
    explicit LayerFiles(const File& root) : root_(root) {}

    /// Its descriptor is negative, and errno says why, if it cannot be opened.
    File open(const LayerEntry& entry) {
        const std::string name = base_name(entry.path);
        struct stat status{};
        if (!enter(dir_name(entry.path)) || fstatat(parent(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
            return {-1, {}};
        }
        std::string path = root_.name() + entry.path;
        if (!S_ISREG(status.st_mode) || static_cast<std::uint64_t>(status.st_size) != entry.size) {
            fail("{} is not the file that its layer's record describes", path);
        }
        return {openat(parent(), name.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), std::move(path)};
    }

private:
    int parent() const { return (ancestors_.empty() ? root_ : ancestors_.back()).descriptor(); }

    bool enter(const std::string& directory) {
        while (!ancestors_.empty() && !is_within(directory, ancestors_.back().name())) ancestors_.pop_back();
        std::string path = ancestors_.empty() ? "" : ancestors_.back().name();
        for (const std::string& name : words(std::string_view(directory).substr(path.size()), "/")) {
            const int descriptor = openat(parent(), name.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
            if (descriptor < 0) return false;
            ancestors_.emplace_back(descriptor, path.append("/").append(name));
        }
        return true;
    }

    const File& root_;
    std::vector<File> ancestors_;
};

/// With overlayfs's `metacopy`, a file whose owner or mode changed has its size here and its bytes in a lower layer.
bool is_only_metadata(const File& file) {
    return fgetxattr(file.descriptor(), "trusted.overlay.metacopy", nullptr, 0) >= 0 ||
           fgetxattr(file.descriptor(), "user.overlay.metacopy", nullptr, 0) >= 0;
}

void read_unpacked_body(LayerFiles& files, LayerEntry& entry, const KeepRules& keep) {
    const File file = files.open(entry);
    if (file.descriptor() < 0) {
        // Such as Red Hat's /etc/shadow, which has no permissions even for its owner.
        const bool is_sealed = errno == EACCES && entry.access.mode == 0 && !keep.is_kept_name(entry.path);
        if (!is_sealed) fail_system("read the layer's file", entry.path);
        return;
    }
    entry.body = read_body_of(file, entry, keep);
    if (!entry.body && is_only_metadata(file)) fail("the bytes of {} lie in another layer", entry.path);
}

}  // namespace

UnpackedLayer read_unpacked_layer(const std::string& directory, const std::string& record, const KeepRules& keep,
                                  Budget& budget) {
    UnpackedLayer layer;
    std::vector<LayerEntry>& entries = layer.facts.entries;
    HollowTar hollow(record);
    TarReader tar([&] { return hollow.next_chunk(); });
    while (std::optional<LayerEntry> entry = tar.next_entry()) {
        entries.push_back(std::move(*entry));
        check_entry_count(entries.size());
    }
    while (!hollow.next_chunk().empty()) {  // a tar reader stops before the last byte
    }
    layer.size = hollow.size();

    // Neighbours mostly share a directory, so each thread takes a run of them.
    constexpr std::size_t run_length = 64;
    const File root = File::open(directory);
    parallel_for((entries.size() + run_length - 1) / run_length, usable_cores(), [&](std::size_t run) {
        LayerFiles files(root);
        for (std::size_t i = run * run_length; i < std::min(entries.size(), (run + 1) * run_length); ++i) {
            if (entries[i].size > 0) read_unpacked_body(files, entries[i], keep);
            budget.spend(entries[i]);
        }
    });
    return layer;
}

}  // namespace imgcheck
