#pragma once

#include <map>
#include <mutex>

#include "layer/layer_facts.hpp"

namespace imgcheck {

/// The facts of layers seen before, by verified digest: one file each, written by rename, so that any number of
/// processes can share them without locks. No failure of the cache fails a scan.
class LayerCache {
public:
    static constexpr std::uint64_t default_size_limit = std::uint64_t{1} << 30;

    struct Usage {
        std::size_t entries = 0;
        std::uint64_t bytes = 0;
    };

    /// With an empty `directory`, layers are shared only among the images of this run. `signature` is that of
    /// the `KeepRules` with which they are read.
    explicit LayerCache(std::string directory = {}, std::uint64_t size_limit = default_size_limit,
                        std::string signature = {});
    /// $XDG_CACHE_HOME/imgcheck or ~/.cache/imgcheck, or nothing if neither variable is set.
    static std::string default_directory();

    const std::string& directory() const { return directory_; }
    std::uint64_t size_limit() const { return size_limit_; }

    /// Null if the layer is unknown, or its entry is damaged or of another version.
    SharedFacts find(const std::string& digest);
    void store(const std::string& digest, const SharedFacts& facts);
    /// Whether the layer has an entry, which then counts as used. It is not read.
    bool touch(const std::string& digest) const;
    /// A few words that lead to entries, such as the key of a layer that an engine names otherwise.
    std::optional<std::string> find_note(const std::string& subject) const;
    void store_note(const std::string& subject, const std::string& text);
    /// Keeps in memory what cannot be stored on disk. That pays when several images are scanned.
    void share_in_memory() { shares_in_memory_ = true; }

    Usage usage() const;
    /// Removes the least recently used entries until the rest fit in `size`, and says what went.
    Usage prune(std::uint64_t size) const;

private:
    std::string entry_path(const std::string& digest) const;
    std::string note_path(const std::string& subject) const;
    bool write_entry(const std::string& path, std::string_view bytes);
    /// Lists the directory, and says what is left and what went.
    std::pair<Usage, Usage> evict(std::uint64_t above, std::uint64_t down_to) const;

    std::string directory_;
    std::uint64_t size_limit_;
    std::string signature_;
    bool shares_in_memory_ = false;
    std::mutex mutex_;
    /// How much may be written before the directory is listed again.
    std::uint64_t room_ = 0;
    std::map<std::string, SharedFacts> in_memory_;
};

}  // namespace imgcheck
