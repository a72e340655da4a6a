#include <set>

#include "binary/elf_stream.hpp"
#include "indexes/package_reader.hpp"
#include "layer/limits.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Modes are only in the directory at the end of the archive, which libarchive leaves unread in a stream.
std::set<std::string> executables_in(std::string_view directory) {
    constexpr std::string_view magic = "PK\1\2";
    constexpr std::size_t header_size = 46;
    std::set<std::string> paths;
    for (std::size_t at = directory.find(magic); at != std::string_view::npos && at + header_size < directory.size();
         at = directory.find(magic, at + 1)) {
        if ((load<std::uint16_t>(directory, at + 40) & 0111U) == 0) continue;
        paths.insert(
            fold_path("/" + std::string(directory.substr(at + header_size, load<std::uint16_t>(directory, at + 28)))));
    }
    return paths;
}

bool may_be_read_later(const LayerEntry& entry) {
    static const Strings names = words(
        "*.txt *.in *.toml *.cfg *.lock *.sh *.yml *.yaml PKG-INFO .python-version "
        ".gitmodules index.json link.json");
    const bool is_near_top = std::ranges::count(entry.path, '/') <= 3;
    return is_near_top
               ? matches_any(names, base_name(entry.path)) || entry.path.ends_with(".py")
               : matches_any({"*requirements*.txt", "*.egg-info/*", "*/pyproject.toml", "*/setup.py", "*/setup.cfg"},
                             entry.path);
}

class WheelPass {
public:
    WheelPass(ArchiveStream& zip, const KeepRules& keep, PackageHints& hints) : zip_(zip), keep_(keep), hints_(hints) {}

    /// Filled if `keeps_texts` is set.
    std::map<std::string, std::string> texts;
    bool keeps_texts = false;

    LayerFacts read() {
        Budget budget;
        while (const std::optional<ArchiveStream::Member> member = zip_.next()) {
            if (member->name.empty() || member->name.ends_with('/') || member->kind == EntryKind::directory) continue;
            if (member->name.size() > limits::path_length ||
                std::ranges::count(member->name, '/') > std::ptrdiff_t{limits::path_depth}) {
                fail("a path in it is past the limit of {} bytes or {} levels", limits::path_length,
                     limits::path_depth);
            }
            LayerEntry entry{.path = fold_path("/" + member->name),
                             .kind = member->kind,
                             .access = {member->is_executable ? 0755U : 0644U}};
            if (member->kind != EntryKind::file) {
                entry.link_target =
                    member->kind == EntryKind::symlink ? member->link_target : fold_path("/" + member->link_target);
            } else if (member->size || hints_.sizes.contains(position())) {
                entry.size = member->size ? *member->size : hints_.sizes.at(position());
                entry.body = read_body(zip_, entry);
            } else {
                read_unsized(entry);
            }
            budget.spend(entry);
            stated_ += entry.size;
            if (stated_ > limits::free_expansion + limits::expansion_ratio * zip_.size()) {
                fail("it is past the limit on expansion");
            }
            facts_.entries.push_back(std::move(entry));
        }
        const std::set<std::string> executables = executables_in(zip_.drain());
        for (LayerEntry& entry : facts_.entries) {
            if (executables.contains(entry.path)) entry.access.mode = 0755;
        }
        return std::move(facts_);
    }

private:
    std::size_t position() const { return facts_.entries.size(); }

    std::string_view next_block(Reader& body) {
        const std::size_t count = body.read(block_);
        inflated_ += count;
        if (inflated_ > limits::free_expansion + limits::expansion_ratio * zip_.size()) {
            fail("it is past the limit on expansion");
        }
        return {block_.data(), count};
    }

    /// A small file is held until its size is known. A large one waits for the next pass.
    void read_unsized(LayerEntry& entry) {
        std::string bytes;
        for (std::string_view block = next_block(zip_); !block.empty(); block = next_block(zip_)) {
            entry.size += block.size();
            if (bytes.size() <= large_text) bytes += block;
        }
        if (bytes.size() == entry.size) {
            MemoryReader held(std::move(bytes));
            entry.body = read_body(held, entry);
        } else if (has_elf_magic(bytes)) {
            hints_.sizes[position()] = entry.size;
            hints_.wants_pass = true;
        }
    }

    std::shared_ptr<const FileBody> read_body(Reader& body, const LayerEntry& entry) {
        std::string bytes(std::min<std::uint64_t>(entry.size, ElfStream::start_size), '\0');
        bytes.resize(body.fill(bytes));
        if (has_elf_magic(bytes)) return std::make_shared<FileBody>(FileBody{.elf = read_elf(body, entry, bytes)});
        const std::size_t start = bytes.size();
        const std::uint64_t wanted = keep_.wanted_size(entry.path, bytes, entry.size);
        const bool is_held = keeps_texts && held_ + entry.size <= large_text && may_be_read_later(entry);
        bytes.resize(is_held ? entry.size : wanted);
        if (bytes.size() > start) body.fill(std::span(bytes).subspan(start));
        if (is_held) held_ += (texts[entry.path] = bytes).size();
        bytes.resize(wanted);
        return bytes.empty() ? nullptr : keep_.body_of(entry.path, bytes, entry.size);
    }

    ElfFacts read_elf(Reader& body, const LayerEntry& entry, std::string_view start) {
        std::vector<ByteRange>& extra = hints_.ranges[position()];
        ElfStream stream(entry.size, start, keep_.wants_library_names(entry.path), extra);
        for (std::string_view block = next_block(body); !block.empty(); block = next_block(body)) stream.feed(block);
        ParsedElf parsed = stream.finish();
        if (parsed.wanted) {
            extra.push_back(surroundings_of(*parsed.wanted));
            hints_.wants_pass = true;
        }
        return std::move(parsed.facts);
    }

    ArchiveStream& zip_;
    const KeepRules& keep_;
    PackageHints& hints_;
    LayerFacts facts_;
    std::string block_ = std::string(256 << 10, '\0');
    std::uint64_t inflated_ = 0;
    std::uint64_t stated_ = 0;
    std::uint64_t held_ = 0;
};

}  // namespace

LayerFacts read_wheel(ArchiveStream& zip, const KeepRules& keep, PackageHints& hints) {
    return WheelPass(zip, keep, hints).read();
}

SourceFiles read_sources(ArchiveStream& archive, const KeepRules& keep, PackageHints& hints) {
    WheelPass pass(archive, keep, hints);
    pass.keeps_texts = true;
    LayerFacts facts = pass.read();
    return {std::move(facts), std::move(pass.texts)};
}

}  // namespace imgcheck
