#pragma once

#include <functional>

#include "layer/layer_facts.hpp"

// What a layer pass keeps besides names and ELF tables. The steps that read a kind of file say so here, and the pass
// itself knows none of them.
//
// Files are chosen by base name or by how they start, never by directory: installers hard-link from their caches, and
// the body arrives under the first name. Each is cut down as it is read to what matters. That saves memory, and keeps
// whatever secrets a script or a configuration holds out of the cache.
namespace imgcheck {

constexpr std::uint64_t small_text = 256 << 10;
constexpr std::uint64_t large_text = 32 << 20;

struct TextKind {
    /// Patterns for base names.
    Strings names;
    /// A larger file is not kept.
    std::uint64_t largest = small_text;
    std::function<std::string(std::string_view bytes)> reduce;
    /// What `reduce` depends on besides its code and the file, so that cached layers are read again if that changes.
    std::string settings;
    /// If set, a file that starts with this is of the kind whatever its name.
    std::string start;
    /// The result is the file's outline, not its text. A file can have one of each.
    bool is_source = false;
};

using TextKinds = std::vector<TextKind>;

class KeepRules {
public:
    /// No text, and no library names.
    KeepRules() = default;
    /// The first kind that fits a file, and keeps something of it, counts. `naming_files` are patterns for the ELF
    /// files that open libraries whose names only their strings give: searching every file would cost more than the
    /// rest of a scan.
    KeepRules(TextKinds texts, Strings naming_files);
    static const KeepRules& nothing();

    /// Whether the name alone says that the file has text to keep.
    bool is_kept_name(std::string_view path) const { return kind_by_name(path, false) != nullptr; }
    /// The kind of source that the name alone says it is, or null.
    const TextKind* source_kind(std::string_view path) const { return kind_by_name(path, true); }
    /// How many bytes of this file `body_of` needs: none, or up to all.
    std::uint64_t wanted_size(std::string_view path, std::string_view start, std::uint64_t size) const;
    /// Null if nothing is kept. `size` is that of the whole file.
    std::shared_ptr<const FileBody> body_of(std::string_view path, std::string_view bytes, std::uint64_t size) const;
    /// Its text alone.
    std::string reduce(std::string_view path, std::string_view bytes) const { return text_of(path, bytes, 0); }
    bool wants_library_names(std::string_view path) const;
    /// Differs between rules that keep different things. It is part of the cache's key.
    std::string signature() const;

private:
    std::string text_of(std::string_view path, std::string_view bytes, std::uint64_t size) const;
    const TextKind* kind_by_name(std::string_view path, bool is_source, const TextKind* after = nullptr) const;
    const TextKind* kind_of(std::string_view path, std::string_view start, bool is_source) const;

    TextKinds texts_;
    Strings naming_files_;
};

std::string verbatim(std::string_view bytes);
/// The lines that match a pattern, less any comment. Lines with a URL are left out, since it may hold a token.
std::string matching_lines(std::string_view bytes, const Strings& patterns);

}  // namespace imgcheck
