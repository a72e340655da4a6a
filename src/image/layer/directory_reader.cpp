#include "layer/directory_reader.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <map>

#include "layer/budget.hpp"
#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using DirectoryHandle = std::unique_ptr<DIR, int (*)(DIR*)>;
using Inode = std::pair<std::uint64_t, std::uint64_t>;

int open_inside(const File& root, const std::string& path, int flags) {
    return openat(root.descriptor(), ("." + path).c_str(), flags | O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

/// Whether a mount has few enough entries to be read unasked. The kernel's own filesystems never do.
bool is_small_mount(const File& root, const std::string& mount) {
    constexpr std::size_t most_entries = 100'000;
    std::size_t entries = 0;
    for (Strings pending{mount}; !pending.empty();) {
        const std::string directory = std::move(pending.back());
        pending.pop_back();
        const DirectoryHandle handle(fdopendir(open_inside(root, directory, O_DIRECTORY)), closedir);
        struct statfs system{};
        if (!handle || fstatfs(dirfd(handle.get()), &system) != 0) continue;
        if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC) return false;
        while (const dirent* item = readdir(handle.get())) {
            if (is_one_of(item->d_name, {".", ".."})) continue;
            if (++entries > most_entries) return false;
            if (item->d_type == DT_DIR || item->d_type == DT_UNKNOWN) pending.push_back(directory + "/" + item->d_name);
        }
    }
    return true;
}

std::string read_or_nothing(const File& root, const std::string& path, std::uint64_t size) {
    const File file(open_inside(root, path, 0), path);
    try {
        return file.descriptor() < 0 ? "" : read_start(file, size);
    } catch (const Error&) {
        return {};
    }
}

/// The entries of one directory.
struct Listing {
    std::vector<LayerEntry> entries;
    /// For each entry with several names, its position and identity.
    std::vector<std::pair<std::size_t, Inode>> linked;
    Strings subdirectories;
    Strings unreadable;
};

class DirectoryWalk {
public:
    DirectoryWalk(const std::string& root, const WalkOptions& options, const KeepRules& keep)
        : root_(std::make_shared<File>(open(root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), root)),
          options_(options),
          keep_(keep) {
        if (root_->descriptor() < 0) fail_system("open", root);
    }

    DirectoryFacts read() {
        for (Strings level{""}; !level.empty();) level = list_level(level);
        std::vector<LayerEntry>& entries = result_.facts.entries;
        std::vector<std::uint8_t> failed(entries.size());
        parallel_for(entries.size(), usable_cores(), [&](std::size_t i) { failed[i] = !read_body(entries[i]); });
        for (std::size_t i = 0; i < entries.size(); ++i) {
            const LayerEntry& entry = entries[i];
            if (failed[i]) result_.unreadable.push_back(entry.path);
            if (entry.size > 0 && entry.size <= small_text && contains(options_.whole_files, entry.path)) {
                result_.whole_files[entry.path] = read_or_nothing(*root_, entry.path, entry.size);
            }
        }
        return std::move(result_);
    }

private:
    Strings list_level(const Strings& directories) {
        std::vector<Listing> listings(directories.size());
        parallel_for(directories.size(), usable_cores(), [&](std::size_t i) { listings[i] = list(directories[i]); });
        Strings next;
        for (Listing& listing : listings) {
            append(result_.unreadable, listing.unreadable);
            for (const auto& [position, inode] : listing.linked) {
                LayerEntry& entry = listing.entries[position];
                if (const auto [first, is_new] = first_names_.emplace(inode, entry.path); !is_new) {
                    entry = {.path = entry.path, .kind = EntryKind::hard_link, .link_target = first->second};
                }
            }
            std::ranges::move(listing.entries, std::back_inserter(result_.facts.entries));
            append(next, listing.subdirectories);
        }
        check_entry_count(result_.facts.entries.size());
        return next;
    }

    Listing list(const std::string& directory) const {
        const DirectoryHandle handle(fdopendir(open_inside(*root_, directory + "/", O_DIRECTORY)), closedir);
        if (!handle) return {.unreadable = {directory}};
        Strings names;
        while (const dirent* item = readdir(handle.get())) {
            if (!is_one_of(item->d_name, {".", ".."})) names.emplace_back(item->d_name);
        }
        std::ranges::sort(names);
        Listing listing;
        for (const std::string& name : names) describe(dirfd(handle.get()), name, directory + "/" += name, listing);
        return listing;
    }

    void describe(int directory, const std::string& name, const std::string& path, Listing& listing) const {
        struct statx status{};
        const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
        if (contains(options_.left_out, path)) return;
        if (statx(directory, name.c_str(), flags, STATX_BASIC_STATS, &status) != 0) return;
        LayerEntry entry{.path = path,
                         .kind = EntryKind::special,
                         .access = {status.stx_mode & 07777U, status.stx_uid, status.stx_gid}};
        if (S_ISDIR(status.stx_mode)) {
            entry.kind = EntryKind::directory;
            consider_entering(path, (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0, listing);
        } else if (S_ISLNK(status.stx_mode)) {
            entry.kind = EntryKind::symlink;
            std::string target(limits::path_length, '\0');
            const ssize_t length = readlinkat(directory, name.c_str(), target.data(), target.size());
            entry.link_target = target.substr(0, static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
        } else if (S_ISREG(status.stx_mode)) {
            entry.kind = EntryKind::file;
            entry.size = status.stx_size;
            const Inode inode{std::uint64_t{status.stx_dev_major} << 32 | status.stx_dev_minor, status.stx_ino};
            if (status.stx_nlink > 1 && may_matter(entry, keep_)) {
                listing.linked.emplace_back(listing.entries.size(), inode);
            }
        }
        listing.entries.push_back(std::move(entry));
    }

    bool is_wanted_mount(const std::string& path) const {
        const auto lies_in_it = [&](const std::string& wanted) { return is_within(wanted, path); };
        return options_.mounts == Mounts::all || std::ranges::any_of(options_.wanted_paths, lies_in_it) ||
               is_one_of(path, {"/usr", "/opt", "/etc", "/usr/local", "/usr/local/nvidia"});
    }

    void consider_entering(const std::string& path, bool is_mount, Listing& listing) const {
        if ((options_.is_root && is_one_of(path, {"/proc", "/sys", "/dev"})) ||
            std::ranges::count(path, '/') > std::ptrdiff_t{limits::path_depth}) {
            return;
        }
        if (!is_mount || is_wanted_mount(path)) {
            listing.subdirectories.push_back(path);
        } else if (options_.mounts == Mounts::small) {
            (is_small_mount(*root_, path) ? listing.subdirectories : listing.unreadable).push_back(path);
        }
    }

    bool read_body(LayerEntry& entry) const {
        if (options_.reads_every_file ? entry.size == 0 : !may_matter(entry, keep_)) {
            entry.body = body_on_demand(entry, keep_, [root = root_, path = entry.path, size = entry.size] {
                return read_or_nothing(*root, path, size);
            });
            return true;
        }
        const File file(open_inside(*root_, entry.path, 0), entry.path);
        if (file.descriptor() < 0) return !has(entry.path, ".so");
        try {
            entry.body = read_body_of(file, entry, keep_);
            return true;
        } catch (const Error&) {
            return false;
        }
    }

    std::shared_ptr<const File> root_;
    const WalkOptions& options_;
    const KeepRules& keep_;
    std::map<Inode, std::string> first_names_;
    DirectoryFacts result_;
};

}  // namespace

Strings searched_paths(const Environment& environment) {
    Strings paths = environment.entries("PATH");
    append(paths, environment.entries("LD_LIBRARY_PATH"));
    return paths;
}

DirectoryFacts read_directory(const std::string& root, const WalkOptions& options, const KeepRules& keep) {
    return DirectoryWalk(root, options, keep).read();
}

}  // namespace imgcheck
