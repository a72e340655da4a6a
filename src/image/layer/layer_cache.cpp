#include "layer/layer_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "layer/facts_codec.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

struct CacheFile {
    std::filesystem::file_time_type used;
    std::uint64_t size;
    std::string path;

    std::size_t layers() const { return path.ends_with(".facts") ? 1 : 0; }
};

/// Oldest first. Files that imgcheck did not write are never listed, so never removed.
std::vector<CacheFile> cache_files(const std::string& directory) {
    std::vector<CacheFile> files;
    std::error_code error;
    if (directory.empty()) return files;
    const Strings patterns{"*.v[0-9]*.facts", "*.v[0-9]*.note"};
    for (const auto& item : std::filesystem::directory_iterator(join_path(directory, "layers"), error)) {
        if (!matches_any(patterns, item.path().filename().string())) continue;
        CacheFile file{item.last_write_time(error), item.file_size(error), item.path()};
        if (!error) files.push_back(std::move(file));
    }
    std::ranges::sort(files, {}, &CacheFile::used);
    return files;
}

}  // namespace

LayerCache::LayerCache(std::string directory, std::uint64_t size_limit, std::string signature)
    : directory_(std::move(directory)), size_limit_(size_limit), signature_(std::move(signature)) {}

std::string LayerCache::default_directory() {
    const Environment environment = Environment::of_this_process();
    if (environment.get("XDG_CACHE_HOME").starts_with('/')) {
        return join_path(environment.get("XDG_CACHE_HOME"), "imgcheck");
    }
    return environment.get("HOME").empty() ? "" : join_path(environment.get("HOME"), ".cache/imgcheck");
}

// The version is in the name too, so that two releases that share a cache do not keep rebuilding each other's entries.
std::string LayerCache::entry_path(const std::string& digest) const {
    return fmt::format("{}/layers/{}.v{}-{}.facts", directory_, after(digest, ":"), facts_format_version, signature_);
}

std::string LayerCache::note_path(const std::string& subject) const {
    return fmt::format("{}/layers/{}.v1.note", directory_, after(sha256_digest(subject), ":"));
}

// A note is a checksum, a line break and its text.
std::optional<std::string> LayerCache::find_note(const std::string& subject) const {
    if (directory_.empty()) return std::nullopt;
    const std::string path = note_path(subject);
    const std::string bytes = try_read_file(path).value_or("");
    std::string text(after(bytes, "\n"));
    if (before(bytes, "\n") != short_digest(subject + text)) return std::nullopt;
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return text;
}

void LayerCache::store_note(const std::string& subject, const std::string& text) {
    if (!directory_.empty()) write_entry(note_path(subject), short_digest(subject + text) + "\n" + text);
}

SharedFacts LayerCache::find(const std::string& digest) {
    if (const std::lock_guard lock(mutex_); in_memory_.contains(digest)) return in_memory_.at(digest);
    if (directory_.empty() || !is_sha256_digest(digest)) return nullptr;
    try {
        const std::string path = entry_path(digest);
        auto facts = std::make_shared<const LayerFacts>(decode_facts(read_file(path), digest));
        utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
        return facts;
    } catch (const Error&) {
        return nullptr;
    }
}

bool LayerCache::touch(const std::string& digest) const {
    return !directory_.empty() && utimensat(AT_FDCWD, entry_path(digest).c_str(), nullptr, 0) == 0;
}

bool LayerCache::write_entry(const std::string& path, std::string_view bytes) {
    try {
        make_directories(dir_name(path));
        write_file(path, bytes);
    } catch (const Error&) {
        return false;
    }
    const std::lock_guard lock(mutex_);
    if (bytes.size() <= room_) {
        room_ -= bytes.size();
        return true;
    }
    // Freeing a margin, and writing no more than that unchecked, keeps listings rare while other processes write too.
    const std::uint64_t margin = size_limit_ / 16;
    const Usage left = evict(size_limit_, size_limit_ - margin).first;
    room_ = std::min(margin, size_limit_ - std::min(left.bytes, size_limit_));
    return path_exists(path);
}

void LayerCache::store(const std::string& digest, const SharedFacts& facts) {
    if (!is_sha256_digest(digest)) return;
    const bool is_on_disk = !directory_.empty() && write_entry(entry_path(digest), encode_facts(*facts, digest));
    if (const std::lock_guard lock(mutex_); shares_in_memory_ && !is_on_disk) in_memory_[digest] = facts;
}

std::pair<LayerCache::Usage, LayerCache::Usage> LayerCache::evict(std::uint64_t above, std::uint64_t down_to) const {
    const std::vector<CacheFile> files = cache_files(directory_);
    Usage left;
    Usage removed;
    for (const CacheFile& file : files) left = {left.entries + file.layers(), left.bytes + file.size};
    if (above > 0 && left.bytes <= above) return {left, removed};
    for (const CacheFile& file : files) {
        if (down_to > 0 && left.bytes <= down_to) break;
        if (std::error_code error; std::filesystem::remove(file.path, error)) {
            removed = {removed.entries + file.layers(), removed.bytes + file.size};
            left = {left.entries - file.layers(), left.bytes - file.size};
        }
    }
    return {left, removed};
}

LayerCache::Usage LayerCache::usage() const { return evict(UINT64_MAX, UINT64_MAX).first; }

LayerCache::Usage LayerCache::prune(std::uint64_t size) const { return evict(size, size).second; }

}  // namespace imgcheck
