// `.nv_fatbin` is a run of containers, each a 16-byte header and a chain of entries: one cubin or PTX text for one
// architecture. An entry's header gives its target and size, so only the smallest cubins are looked into. In a stream
// the section table comes too late to locate them, so containers are recognised by their magic and checked against it
// afterwards.
#include "binary/body_scanner.hpp"

#include <zstd.h>

#include <algorithm>
#include <utility>

#include "binary/elf_parser.hpp"
#include "support/bytes.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::uint64_t container_magic = 0x0010'0001'ba55'ed50;  // with version 1 and header size 16
constexpr std::size_t container_header_size = 16;
constexpr std::size_t container_alignment = 8;
constexpr std::size_t longest_library_name = 64;
constexpr std::size_t most_records = 1 << 18;

struct EntryHeader {
    std::uint16_t kind;
    std::uint16_t format;
    std::uint32_t header_size;
    std::uint64_t payload_size;
    std::uint64_t unused_compression;
    std::uint16_t minor;
    std::uint16_t major;
    std::uint32_t arch;
    std::uint64_t unused_name;
    std::uint64_t flags;
};
constexpr std::uint16_t ptx_kind = 1;
constexpr std::uint16_t cubin_kind = 2;
constexpr std::uint64_t exact_arch_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::string_view compiler_banner = "Cuda compilation tools, release ";

/// One without a function takes 0.5 to 2 KB.
constexpr std::size_t largest_empty_cubin = 2560;

/// A cubin has a section `.text.NAME` for each function. LZ4 leaves a word as it is where it first occurs.
bool is_empty_cubin(std::string_view payload, bool is_zstd) {
    std::array<char, largest_empty_cubin> buffer;  // NOLINT(*-member-init)
    if (is_zstd) {
        const std::size_t frame = ZSTD_findFrameCompressedSize(payload.data(), payload.size());
        if (ZSTD_isError(frame) != 0 || ZSTD_getFrameContentSize(payload.data(), frame) > buffer.size()) return false;
        const std::size_t size = ZSTD_decompress(buffer.data(), buffer.size(), payload.data(), frame);
        payload = {buffer.data(), ZSTD_isError(size) != 0 ? 0 : size};
    }
    return has(payload, ".shstrtab") && !has(payload, "text.");
}

/// Its strings are worth reading even from a file whose body is otherwise left alone.
bool has_to_do_with_cuda(const ElfFacts& facts) {
    const auto is_nvidias = [](const std::string& name) {
        return matches_any({"libcu[bdfs]*", "libcurand*", "libnv*", "libnccl*"}, name);
    };
    return !is_nvidias(facts.soname) && (!facts.device_code.empty() || std::ranges::any_of(facts.needed, is_nvidias));
}

constexpr std::size_t search_block = 128;

/// It has no early exit, so that compilers vectorise it.
bool may_hold_container(const char* block) {
    std::uint32_t hits = 0;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < search_block; at += sizeof hits) {
        std::uint32_t word = 0;
        std::memcpy(&word, block + at, sizeof word);
        hits |= word == static_cast<std::uint32_t>(container_magic) ? ~0U : 0;
    }
    return hits != 0;
}

/// The offset of the first container, or of the first bytes that are too few to tell.
std::size_t find_container(std::string_view bytes) {
    std::size_t at = 0;
    while (at + search_block + container_header_size <= bytes.size() && !may_hold_container(bytes.data() + at)) {
        at += search_block;
    }
    for (; at + container_header_size <= bytes.size(); at += container_alignment) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data() + at, sizeof word);
        if (word == container_magic) break;
    }
    return at;
}

bool lies_in(const std::optional<std::vector<ByteRange>>& sections, std::uint64_t offset) {
    return !sections || std::ranges::any_of(*sections, [&](const ByteRange& range) { return range.holds(offset); });
}

auto fat_binary_sections(const ElfLayout& layout) { return layout.sections({".nv_fatbin", "__nv_relfatbin"}); }

auto string_sections(const ElfLayout& layout) { return layout.sections({".rodata"}); }

void scan_ranges(const RandomAccess& file, const std::vector<ByteRange>& ranges, BodyScanner& scanner) {
    std::string buffer;
    for (const ByteRange& range : ranges) {
        scanner.start_at(range.offset);
        // Containers follow each other, so after one a small read finds the next. Reads grow only across other data.
        constexpr std::uint64_t smallest = 256;
        for (std::uint64_t chunk = smallest; scanner.position() < range.end();) {
            const std::uint64_t offset = scanner.position();
            buffer.resize(std::min(chunk, range.end() - offset));
            buffer.resize(file.read_at(offset, buffer));
            if (buffer.empty()) break;
            scanner.feed(offset, buffer);
            chunk =
                scanner.position() > offset + buffer.size() ? smallest : std::min<std::uint64_t>(chunk * 4, 1 << 18);
        }
        scanner.end_range();
    }
}

}  // namespace

void BodyScanner::start_at(std::uint64_t offset) {
    position_ = offset;
    container_end_ = 0;
    sample_.reset();
    pending_.clear();
    // A section's first string follows no other.
    name_overlap_.assign(offset == 0 ? 0 : 1, '\0');
}

void BodyScanner::end_range() {
    if (!in_fat_binary()) search_names(position_, pending_);
}

void BodyScanner::feed(std::uint64_t offset, std::string_view bytes) {
    if (!pending_.empty()) {
        const std::string joined = pending_.append(bytes.substr(0, 2 * sizeof(EntryHeader)));
        consume(position_, joined);
        if (bytes.size() <= 2 * sizeof(EntryHeader)) return;
    }
    consume(offset, bytes);
}

void BodyScanner::consume(std::uint64_t offset, std::string_view bytes) {
    pending_.clear();
    while (position_ < offset + bytes.size()) {
        const std::string_view rest = bytes.substr(position_ - offset);
        if (sample_) {
            read_sample(rest);
            continue;
        }
        if (rest.size() < (in_fat_binary() ? sizeof(EntryHeader) : container_header_size)) {
            pending_ = rest;
            return;
        }
        if (in_fat_binary()) {
            read_entry(rest);
        } else if (const std::size_t gap = find_container(rest); gap > 0) {
            search_names(position_, rest.substr(0, gap));
            position_ += gap;
        } else {
            container_start_ = position_;
            position_ += container_header_size;
            container_end_ = position_ + load<std::uint64_t>(rest, 8);
            name_overlap_.clear();
        }
    }
}

void BodyScanner::read_entry(std::string_view header) {
    const auto entry = load<EntryHeader>(header);
    const std::uint64_t room = container_end_ - position_;
    if (entry.header_size < sizeof entry || entry.header_size > room || entry.payload_size > room - entry.header_size) {
        container_end_ = 0;  // the magic was a coincidence, such as a constant in code
        return;
    }
    position_ += entry.header_size + entry.payload_size;
    if ((entry.kind != ptx_kind && entry.kind != cubin_kind) || containers_.size() >= most_records) return;
    DeviceCode code{.is_ptx = entry.kind == ptx_kind, .arch = static_cast<std::uint16_t>(entry.arch)};
    if (entry.flags & exact_arch_flag) code.suffix = 'a';
    if (entry.flags & family_flag) code.suffix = 'f';
    if (code.is_ptx) code.ptx_version = static_cast<std::uint16_t>(entry.major * 10 + entry.minor);
    FatBinary& container = containers_[container_start_];
    if (container.targets.size() < 256) add_unique(container.targets, code);
    if (code.is_ptx || entry.major != 1) return;
    // The minor is the cubin's ABI. CUDA 12.8 brought ABI 8 for sm_100 and later, and CUDA 13 uses it for every GPU.
    const bool is_zstd = (entry.flags & zstd_flag) != 0;
    if (entry.minor >= 8 && entry.arch < 100) note_toolkit(130);
    if (entry.minor == 7 && is_zstd) note_toolkit(120);
    const bool names_toolkit = entry.minor == 7 && !is_zstd && container.toolkit == 0;
    const bool is_small = entry.payload_size <= largest_empty_cubin;
    if (entry.payload_size < sizeof entry || (!names_toolkit && !is_small)) return;
    sample_ = {code, is_zstd, names_toolkit, is_small ? entry.payload_size : sizeof entry, position_};
    position_ -= entry.payload_size;
}

void BodyScanner::read_sample(std::string_view rest) {
    if (!sample_) return;
    const std::string_view more = rest.substr(0, sample_->size - sample_->bytes.size());
    const std::string_view bytes = sample_->bytes.append(more);
    position_ += more.size();
    if (bytes.size() < sample_->size) return;
    std::vector<DeviceCode>& empty_cubins = containers_[container_start_].empty_cubins;
    if (position_ == sample_->cubin_end && empty_cubins.size() < 256 && is_empty_cubin(bytes, sample_->is_zstd)) {
        empty_cubins.push_back(sample_->target);
    }
    // In ABI 7, e_version is the toolkit. It follows e_machine, and LZ4 leaves both as they are: nothing earlier
    // repeats them.
    constexpr std::string_view cuda_machine{"\0\xbe\0", 3};
    const std::string_view version = after(bytes.substr(0, sizeof(EntryHeader)), cuda_machine);
    const std::uint16_t toolkit = version.empty() ? 0 : static_cast<unsigned char>(version.front());
    const bool is_stated = sample_->names_toolkit && toolkit >= 80 && toolkit < 130;
    position_ = sample_->cubin_end;
    sample_.reset();
    if (is_stated) note_toolkit(toolkit);
}

void BodyScanner::note_toolkit(std::uint16_t toolkit) {
    std::uint16_t& known = containers_[container_start_].toolkit;
    known = std::max(known, toolkit);
}

std::map<std::uint64_t, std::vector<DeviceCode>> BodyScanner::fat_binaries(
    const std::optional<std::vector<ByteRange>>& sections) const {
    std::map<std::uint64_t, std::vector<DeviceCode>> all;
    std::map<std::uint64_t, std::vector<DeviceCode>> with_kernels;
    for (const auto& [offset, container] : containers_) {
        if (!lies_in(sections, offset)) continue;
        std::vector<DeviceCode> targets = all[offset] = container.targets;
        std::erase_if(targets,
                      [&empty = container.empty_cubins](const DeviceCode& one) { return contains(empty, one); });
        // PTX comes from the same source as the cubins beside it.
        const bool is_empty = !container.empty_cubins.empty() && std::ranges::all_of(targets, &DeviceCode::is_ptx);
        if (!is_empty) with_kernels[offset] = std::move(targets);
    }
    return with_kernels.empty() ? all : with_kernels;
}

/// `at` is the dot in "release 12.8, V12.8.93".
void BodyScanner::note_compiler(std::string_view text, std::size_t at) {
    if (at < 2 || !text.substr(0, at - 2).ends_with(compiler_banner)) return;
    const std::optional<std::uint64_t> major = parse_number(text.substr(at - 2, 2));
    const std::optional<std::uint64_t> minor = parse_number(text.substr(at + 1, 1));
    if (major && minor) compiler_release_ = static_cast<std::uint16_t>(*major * 10 + *minor);
}

// Other data may lie right before such a string, so its start is told by its text.
void BodyScanner::note_numpy_marks(std::uint64_t start, std::string_view text, std::size_t at) {
    const std::string_view rest = text.substr(at);
    if (rest.size() < 6 || (rest[1] != 'c' && rest[1] != '_' && rest[1] != '2')) return;
    for (const std::string_view mark : numpy_marks::all) {
        const std::size_t dot = mark.find('.');
        if (rest.starts_with(mark.substr(dot)) && text.substr(0, at).ends_with(mark.substr(0, dot)) &&
            names_by_offset_.size() < most_records) {
            names_by_offset_[start + at] = mark;
        }
    }
}

void BodyScanner::search_names(std::uint64_t offset, std::string_view bytes) {
    const auto search = [this](std::uint64_t start, std::string_view text) {
        function_names_.search(start, text);
        if (!find_names_) return;
        constexpr std::uint64_t largest_dash = 256 << 10;
        const std::string_view early = text.substr(0, largest_dash - std::min(start, largest_dash));
        if (const std::size_t at = early.find(pipefail_mark); at != std::string_view::npos) {
            names_by_offset_[start + at] = pipefail_mark;
        }
        for (std::size_t at = text.find('.'); at != std::string_view::npos; at = text.find('.', at + 1)) {
            note_numpy_marks(start, text, at);
            note_compiler(text, at);
            if (!text.substr(at).starts_with(".so.")) continue;
            const std::size_t window = at - std::min(at, longest_library_name / 2);
            const std::string_view around = text.substr(window, longest_library_name);
            const std::size_t first = around.rfind('\0', at - window) + 1;
            const std::size_t end = around.find('\0', at - window);
            if (end == std::string_view::npos || names_by_offset_.size() >= most_records) continue;
            const std::string_view name = around.substr(first, end - first);
            if (matches("lib*.so.*[0-9]", name) && !has(name, " ")) names_by_offset_[start + window + first] = name;
        }
    };
    const std::size_t carried = name_overlap_.size();
    search(offset - carried, name_overlap_.append(bytes.substr(0, longest_library_name)));
    search(offset, bytes);
    if (bytes.size() > longest_library_name) name_overlap_ = bytes.substr(bytes.size() - longest_library_name);
    name_overlap_.erase(0, name_overlap_.size() - std::min(name_overlap_.size(), longest_library_name));
}

void BodyScanner::finish(const ElfLayout& layout, ElfFacts& facts) const {
    facts.toolkit = compiler_release_;
    if (containers_.empty() && names_by_offset_.empty() && function_names_.empty()) return;
    const auto sections = fat_binary_sections(layout);
    for (const auto& [offset, targets] : fat_binaries(sections)) append(facts.device_code, targets);
    for (const auto& [offset, container] : containers_) {
        if (compiler_release_ == 0 && lies_in(sections, offset)) {
            facts.toolkit = std::max(facts.toolkit, container.toolkit);
        }
    }
    std::ranges::sort(facts.device_code);
    facts.device_code.erase(std::ranges::unique(facts.device_code).begin(), facts.device_code.end());
    const auto strings = string_sections(layout);
    for (const auto& [offset, name] : names_by_offset_) {
        Strings& names = name.starts_with("lib") ? facts.named_libraries : facts.named_modules;
        if (lies_in(strings, offset) && names.size() < 256) add_unique(names, name);
    }
    if (!find_names_ && !has_to_do_with_cuda(facts)) return;
    facts.looked_up_libraries =
        function_names_.libraries(facts, [&](std::uint64_t offset) { return lies_in(strings, offset); });
}

ElfFacts read_elf_file(const RandomAccess& file, bool find_names) {
    FileSource source(file);
    ElfFacts facts = parse_elf(source).facts;
    if (!facts.has_dynamic_section || !facts.defect.empty()) return facts;
    const ElfLayout layout(source);
    BodyScanner scanner(find_names);
    scan_ranges(file, fat_binary_sections(layout).value_or(std::vector<ByteRange>{{0, source.size()}}), scanner);
    if (!find_names) scanner.finish(layout, facts);
    if (find_names || has_to_do_with_cuda(facts)) {
        scan_ranges(file, string_sections(layout).value_or(std::vector<ByteRange>()), scanner);
        scanner.finish(layout, facts);
    }
    return facts;
}

std::map<std::uint64_t, std::vector<DeviceCode>> read_fat_binaries(const File& file) {
    FileSource source(file);
    BodyScanner scanner(false);
    // Those in `__nv_relfatbin` are yet to be linked.
    const auto linked = ElfLayout(source).sections({".nv_fatbin"});
    scan_ranges(file, linked.value_or(std::vector<ByteRange>{{0, source.size()}}), scanner);
    return scanner.fat_binaries(linked);
}

}  // namespace imgcheck
