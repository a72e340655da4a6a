#include "layer/file_bodies.hpp"

#include <mutex>

#include "binary/body_scanner.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class UnreadSource {
public:
    UnreadSource(const TextKind& kind, std::function<std::string()> read) : kind_(kind), read_(std::move(read)) {}

    std::string_view outline() {
        const std::lock_guard lock(mutex_);
        if (read_) {
            const std::string bytes = read_();
            if (!bytes.empty()) outline_ = kind_.reduce(bytes);
            read_ = nullptr;
        }
        return outline_;
    }

private:
    const TextKind& kind_;
    std::mutex mutex_;
    /// Null once it has succeeded.
    std::function<std::string()> read_;
    std::string outline_;
};

}  // namespace

bool may_matter(const LayerEntry& entry, const KeepRules& keep) {
    const std::string name = base_name(entry.path);
    return entry.size > 0 && (has(name, ".so") || !has(name, ".") || keep.is_kept_name(entry.path) ||
                              (entry.access.is_executable() && !name.ends_with(".h")));
}

std::string read_start(const RandomAccess& file, std::uint64_t size) {
    std::string bytes(size, '\0');
    bytes.resize(file.read_at(0, bytes));
    return bytes;
}

std::shared_ptr<const FileBody> read_body_of(const RandomAccess& file, const LayerEntry& entry, const KeepRules& keep) {
    const std::string start = read_start(file, 256);
    if (has_elf_magic(start)) {
        return std::make_shared<FileBody>(FileBody{.elf = read_elf_file(file, keep.wants_library_names(entry.path))});
    }
    const std::uint64_t wanted = keep.wanted_size(entry.path, start, entry.size);
    return wanted == 0 ? nullptr : keep.body_of(entry.path, read_start(file, wanted), entry.size);
}

std::shared_ptr<const FileBody> body_on_demand(const LayerEntry& entry, const KeepRules& keep,
                                               std::function<std::string()> read) {
    const TextKind* kind = entry.size > 0 ? keep.source_kind(entry.path) : nullptr;
    if (!kind || entry.size > kind->largest) return nullptr;
    auto source = std::make_shared<UnreadSource>(*kind, std::move(read));
    return std::make_shared<FileBody>(FileBody{.read_outline = [source] { return source->outline(); }});
}

}  // namespace imgcheck
