#include "layer/keep_rules.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/sha256.hpp"

namespace imgcheck {

/// Of the sources that decide what a pass keeps. The build makes it.
extern const char* const reducer_source_hash;

KeepRules::KeepRules(TextKinds texts, Strings naming_files)
    : texts_(std::move(texts)), naming_files_(std::move(naming_files)) {}

const KeepRules& KeepRules::nothing() {
    static const KeepRules rules;
    return rules;
}

const TextKind* KeepRules::kind_by_name(std::string_view path, bool is_source, const TextKind* after) const {
    // Every file of an image comes through here, so a pattern is tried only if its last letter fits.
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const auto fits = [&](const std::string& pattern) {
        const char last = pattern.back();
        return (last == '*' || last == '?' || last == ']' || name.ends_with(last)) && matches(pattern, name);
    };
    return find_first(texts_, [&](const TextKind& kind) {
        return kind.is_source == is_source && (!after || &kind > after) && std::ranges::any_of(kind.names, fits);
    });
}

const TextKind* KeepRules::kind_of(std::string_view path, std::string_view start, bool is_source) const {
    // A source is one whatever its `#!` line says, whereas a script is a script whatever its name.
    if (const TextKind* named = is_source ? source_kind(path) : nullptr) return named;
    const TextKind* kind = find_first(texts_, [&](const TextKind& one) {
        return one.is_source == is_source && !one.start.empty() && start.starts_with(one.start);
    });
    return kind || is_source ? kind : kind_by_name(path, false);
}

std::uint64_t KeepRules::wanted_size(std::string_view path, std::string_view start, std::uint64_t size) const {
    const TextKind* source = kind_of(path, start, true);
    if (source && size <= source->largest) return size;
    const TextKind* kind = kind_of(path, start, false);
    if (kind && size <= kind->largest) return size;
    return kind && start.starts_with("#!") ? before(start, "\n").size() : 0;
}

std::shared_ptr<const FileBody> KeepRules::body_of(std::string_view path, std::string_view bytes,
                                                   std::uint64_t size) const {
    FileBody body;
    body.text = text_of(path, bytes, size);
    if (const TextKind* kind = kind_of(path, bytes, true); kind && size <= kind->largest) {
        body.outline = kind->reduce(bytes);
    }
    return body.text.empty() && body.outline.empty() ? nullptr : std::make_shared<FileBody>(std::move(body));
}

std::string KeepRules::text_of(std::string_view path, std::string_view bytes, std::uint64_t size) const {
    for (const TextKind* kind = kind_of(path, bytes, false); kind; kind = kind_by_name(path, false, kind)) {
        if (size > kind->largest && !bytes.starts_with("#!")) continue;
        std::string text = kind->reduce(size <= kind->largest ? bytes : before(bytes, "\n"));
        if (!text.empty()) return text;
    }
    return {};
}

bool KeepRules::wants_library_names(std::string_view path) const { return matches_any(naming_files_, base_name(path)); }

std::string KeepRules::signature() const {
    std::string all = reducer_source_hash + join(naming_files_, "\n");
    for (const TextKind& kind : texts_) {
        all += fmt::format("\n{} {} {} {}", join(kind.names, "/"), kind.largest, kind.start, kind.settings);
    }
    return short_digest(all).substr(0, 12);
}

std::string verbatim(std::string_view bytes) { return std::string(bytes); }

std::string matching_lines(std::string_view bytes, const Strings& patterns) {
    std::string out;
    for (const std::string_view line : lines(bytes)) {
        const std::string_view text = trim(line.starts_with("#define") ? line : before(line, "#"));
        if (matches_any(patterns, text) && !has(text, "://")) out.append(text).append("\n");
    }
    return out;
}

}  // namespace imgcheck
