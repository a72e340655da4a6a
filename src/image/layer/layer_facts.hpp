#pragma once

#include <functional>
#include <memory>

#include "binary/elf_facts.hpp"

namespace imgcheck {

enum class EntryKind : std::uint8_t { file, directory, symlink, hard_link, special };

/// What is remembered of a file's content. Hard links share one.
struct FileBody {
    std::optional<ElfFacts> elf;
    /// See keep_rules.hpp.
    std::string text;
    /// The same for source code, which may be of a kind of text as well.
    std::string outline;
    /// Set in place of `outline` for a file in a directory, which is read only if someone asks.
    std::function<std::string_view()> read_outline;

    /// Empty if the file is no source, or could not be read.
    std::string_view source_outline() const { return read_outline ? read_outline() : outline; }
};

/// Who may do what with a file.
struct Access {
    /// The permission bits, with setuid and sticky.
    std::uint32_t mode = 0755;
    std::uint32_t user = 0;
    std::uint32_t group = 0;

    bool is_executable() const { return (mode & 0111) != 0; }
};

struct LayerEntry {
    /// Absolute, with `.` and `..` folded. Whiteouts keep their `.wh.` names.
    std::string path;
    EntryKind kind = EntryKind::file;
    Access access;
    std::uint64_t size = 0;
    std::string link_target;
    std::shared_ptr<const FileBody> body;
};

/// All that a scan needs from one layer. It depends on that layer alone, so it can be cached and shared.
struct LayerFacts {
    std::vector<LayerEntry> entries;
};

using SharedFacts = std::shared_ptr<const LayerFacts>;

}  // namespace imgcheck
