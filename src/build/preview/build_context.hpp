#pragma once

#include "preview/stage_files.hpp"

namespace imgcheck {

/// The directory that COPY reads, less what .dockerignore leaves out. No link is followed out of it.
class BuildContext {
public:
    /// `blank` is an empty filesystem. `replaced` has texts to read in place of files, by their paths on this machine.
    BuildContext(const std::string& directory, const std::string& dockerfile, StageFiles blank,
                 std::map<std::string, std::string> replaced);

    /// A tree that holds at least what this pattern names.
    const FileTree& with(const std::string& pattern);

private:
    bool is_ignored(const std::string& path) const;
    void read(const std::string& path, std::vector<LayerEntry>& entries);

    std::string directory_;
    /// Patterns split at their slashes, and whether each is an exception.
    std::vector<std::pair<Strings, bool>> rules_;
    Strings read_paths_;
    StageFiles files_;
    std::map<std::string, std::string> replaced_;
};

/// Whether a pattern of a Dockerfile, in which `**` crosses directories, names the path or a directory above it.
bool names_path(std::span<const std::string> pattern, std::span<const std::string> path);

}  // namespace imgcheck
