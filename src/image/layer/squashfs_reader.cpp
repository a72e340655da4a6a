#include "layer/squashfs_reader.hpp"

#include <list>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "layer/budget.hpp"
#include "layer/limits.hpp"
#include "layer/squashfs.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

using SharedBlock = std::shared_ptr<const std::string>;

/// A filesystem with the blocks that were last inflated. Any thread may ask for one.
class CachedSquashfs : public Squashfs {
public:
    using Squashfs::Squashfs;

    SharedBlock block(StoredBlock stored) {
        constexpr std::size_t capacity = 8 << 20;
        std::unique_lock lock(mutex_);
        const auto known = std::ranges::find_if(recent_, [&](const auto& one) {
            return one.first.position == stored.position && one.first.header == stored.header;
        });
        // Holes are not kept, so that each counts against the limit on expansion.
        if (known != recent_.end() && stored.header != 0) {
            recent_.splice(recent_.begin(), recent_, known);
            return known->second;
        }
        lock.unlock();
        auto bytes = std::make_shared<const std::string>(inflate(stored));
        lock.lock();
        recent_.emplace_front(stored, bytes);
        if (recent_.size() > std::min<std::size_t>(capacity / block_size(), 64)) recent_.pop_back();
        return bytes;
    }

private:
    std::mutex mutex_;
    std::list<std::pair<StoredBlock, SharedBlock>> recent_;
};

/// For one thread.
class SquashedFile final : public RandomAccess {
public:
    SquashedFile(CachedSquashfs& system, const StoredFile& stored) : system_(system), stored_(stored) {}

    std::uint64_t size() const override { return stored_.size; }
    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const override {
        std::size_t count = 0;
        while (count < buffer.size() && offset < size() && count < size() - offset) {
            const std::uint64_t at = offset + count;
            const std::string_view part = part_at(at / system_.block_size());
            count += part.copy(&buffer[count], buffer.size() - count, at % system_.block_size());
        }
        return count;
    }

private:
    std::string_view part_at(std::uint64_t index) const {
        const bool is_fragment = index >= stored_.blocks.size();
        if (!block_ || index != index_) block_ = system_.block(is_fragment ? stored_.fragment : stored_.blocks[index]);
        index_ = index;
        const std::size_t start = is_fragment ? stored_.offset_in_fragment : 0;
        const std::size_t length = std::min<std::uint64_t>(system_.block_size(), size() - index * system_.block_size());
        if (start + length > block_->size()) fail("its filesystem is damaged: a block is shorter than its file needs");
        return std::string_view(*block_).substr(start, length);
    }

    CachedSquashfs& system_;
    const StoredFile& stored_;
    mutable SharedBlock block_;
    mutable std::uint64_t index_ = 0;
};

class SquashfsWalk {
public:
    SquashfsWalk(File file, ByteRange range, const Strings& whole_files, const KeepRules& keep)
        : system_(std::make_shared<CachedSquashfs>(std::move(file), range)), whole_files_(whole_files), keep_(keep) {}

    DirectoryFacts read() {
        add_directory("", system_->root(), 0);
        // In the order of their blocks, the small files that share one follow each other. The large ones come first, so
        // that no thread is left alone with one at the end.
        const auto order = [](const Wanted& one) {
            return std::pair(-std::ssize(one.stored.blocks), one.stored.fragment.position);
        };
        std::ranges::stable_sort(wanted_, {}, order);
        parallel_for(wanted_.size(), usable_cores(), [&](std::size_t i) {
            LayerEntry& entry = result_.facts.entries[wanted_[i].position];
            entry.body = read_body_of(SquashedFile(*system_, wanted_[i].stored), entry, keep_);
            budget_.spend(entry);
        });
        return std::move(result_);
    }

private:
    struct Wanted {
        std::size_t position = 0;
        StoredFile stored;
    };

    void add_directory(const std::string& directory, std::uint64_t inode, std::size_t depth) {
        if (!directories_.insert(inode).second) fail("its filesystem is damaged: a directory has several names");
        for (const auto& [name, child] : system_->list(inode)) {
            const std::string path = directory + "/" += name;
            if (path.size() > limits::path_length || depth >= limits::path_depth) {
                fail("the path {} is past the limit of {} bytes or {} levels", shortened(path, 60), limits::path_length,
                     limits::path_depth);
            }
            Squashfs::Inode found = system_->describe(child);
            found.entry.path = path;
            const bool is_directory = found.entry.kind == EntryKind::directory;
            add_entry(std::move(found), child);
            if (is_directory && !is_one_of(path, {"/proc", "/sys", "/dev"})) add_directory(path, child, depth + 1);
        }
    }

    void add_entry(Squashfs::Inode found, std::uint64_t inode) {
        LayerEntry& entry = found.entry;
        std::vector<LayerEntry>& entries = result_.facts.entries;
        check_entry_count(entries.size() + 1);
        if (entry.size > 0 && entry.size <= small_text && contains(whole_files_, entry.path)) {
            result_.whole_files[entry.path] = read_start(SquashedFile(*system_, system_->locate(inode)), entry.size);
        }
        if (may_matter(entry, keep_)) {
            const auto first = found.has_several_names ? first_names_.find(inode) : first_names_.end();
            if (first == first_names_.end()) {
                if (found.has_several_names) first_names_[inode] = entries.size();
                wanted_.push_back({entries.size(), system_->locate(inode)});
                return entries.push_back(std::move(entry));
            }
            entry = {.path = entry.path, .kind = EntryKind::hard_link, .link_target = entries[first->second].path};
        } else if (entry.size > 0 && keep_.source_kind(entry.path)) {
            entry.body = body_on_demand(entry, keep_, [system = system_, stored = system_->locate(inode)] {
                return read_start(SquashedFile(*system, stored), stored.size);
            });
        }
        budget_.spend(entry);
        entries.push_back(std::move(entry));
    }

    std::shared_ptr<CachedSquashfs> system_;
    const Strings& whole_files_;
    const KeepRules& keep_;
    Budget budget_;
    std::unordered_set<std::uint64_t> directories_;
    /// From an inode to the position of its entry.
    std::unordered_map<std::uint64_t, std::size_t> first_names_;
    std::vector<Wanted> wanted_;
    DirectoryFacts result_;
};

}  // namespace

DirectoryFacts read_squashfs(File file, ByteRange range, const Strings& whole_files, const KeepRules& keep) {
    return SquashfsWalk(std::move(file), range, whole_files, keep).read();
}

}  // namespace imgcheck
