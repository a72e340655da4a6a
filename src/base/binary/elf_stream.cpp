// The symbol and string tables come early in a file, but the dynamic section that locates them comes late. So the
// start of the first segment is kept. patchelf moves tables into new segments at the end, so small segments that hold
// no code are kept too.
#include "binary/elf_stream.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

#include "support/bytes.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::uint64_t always_kept_at_start = std::uint64_t{1} << 20;
/// The start is kept further, step by step, for as long as it still looks like tables.
constexpr std::uint64_t start_step = std::uint64_t{4} << 20;
constexpr std::uint64_t largest_start = std::uint64_t{256} << 20;
constexpr std::uint64_t most_kept_at_end = std::uint64_t{48} << 20;
/// The section names usually lie just before the section headers.
constexpr std::uint64_t room_for_section_names = 64 << 10;

/// Names are nearly all text, and symbols and relocations about half zeros. Code and fat binaries are neither.
bool ends_like_a_table(std::string_view bytes) {
    constexpr std::ptrdiff_t sample_size = 4096;
    const std::string_view sample = bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), sample_size));
    const auto zeros = std::ranges::count(sample, '\0');
    return zeros > sample_size * 2 / 5 || zeros + std::ranges::count_if(sample, is_name_char) > sample_size * 9 / 10;
}

/// A hash table looks like neither. It is at most a quarter of what precedes it, so two samples cannot both hit one.
bool may_hold_more_tables(std::string_view start) {
    return ends_like_a_table(start) || ends_like_a_table(start.substr(0, start.size() / 4 * 3));
}

}  // namespace

void ElfStream::Kept::append(std::string_view more) {
    if (size_ + more.size() > capacity_) {
        capacity_ = std::max<std::size_t>(range.size, size_ + more.size());
        char* grown = static_cast<char*>(std::realloc(data_.get(), capacity_));
        if (!grown) throw std::bad_alloc();
        std::ignore = data_.release();
        data_.reset(grown);
    }
    size_ += more.copy(data_.get() + size_, more.size());
}

ElfStream::ElfStream(std::uint64_t file_size, std::string_view start, bool find_names, std::vector<ByteRange> also_keep)
    : ByteSource(file_size), body_(find_names) {
    std::vector<ByteRange> ranges = std::move(also_keep);
    append(ranges, likely_tables(start));
    is_loadable_ = start.size() >= sizeof(Elf64_Ehdr) && load<Elf64_Ehdr>(start).e_type != ET_REL;
    std::ranges::sort(ranges, {}, &ByteRange::offset);
    for (ByteRange range : ranges) {
        if (range.offset >= file_size) continue;
        range.size = std::min(range.size, file_size - range.offset);
        if (kept_.empty() || range.offset > kept_.back().range.end()) {
            kept_.emplace_back(range);
        } else {
            ByteRange& last = kept_.back().range;
            last.size = std::max(last.end(), range.end()) - last.offset;
        }
    }
    feed(start);
}

std::vector<ByteRange> ElfStream::likely_tables(std::string_view start) {
    // In a patched executable the tables may be in any of the first segments.
    std::vector<ByteRange> ranges{{0, always_kept_at_start}};
    try {
        MemorySource source(start);
        const ElfLayout layout(source);
        const ByteRange sections = layout.section_header_table();
        const std::uint64_t margin = std::min(sections.offset, room_for_section_names);
        ranges.push_back({sections.offset - margin, sections.size + margin + room_for_section_names});

        const std::vector<Elf64_Phdr> segments = layout.segments();
        std::uint64_t room = most_kept_at_end;
        std::uint64_t head = 0;
        for (const Elf64_Phdr& segment : std::views::reverse(segments)) {
            const bool is_load = segment.p_type == PT_LOAD;
            const bool is_table = contains(std::array<Elf64_Word, 3>{PT_DYNAMIC, PT_INTERP, PT_NOTE}, segment.p_type);
            if (is_load && segment.p_offset < start_size) {
                head = std::max(head, segment.p_offset + segment.p_filesz);
            } else if (is_table) {
                ranges.push_back({segment.p_offset, std::min<std::uint64_t>(segment.p_filesz, 16 << 10)});
            } else if (is_load && (segment.p_flags & PF_X) == 0 && segment.p_filesz <= room) {
                ranges.push_back({segment.p_offset, segment.p_filesz});
                room -= segment.p_filesz;
            }
        }
        ranges.push_back({0, std::min(head, 2 * start_step)});
        start_limit_ = std::min({head, largest_start, size()});
    } catch (const Malformed&) {
        // Either damage, which the parser will name, or program headers that were moved to the end.
        const std::uint64_t tail = std::min(size(), most_kept_at_end);
        ranges = {{0, most_kept_at_end}, {size() - tail, tail}};
    }
    return ranges;
}

void ElfStream::feed(std::string_view bytes) {
    if (is_loadable_) body_.feed(offset_, bytes);
    const std::uint64_t end = offset_ + bytes.size();
    if (!kept_.empty() && offset_ > 0) {
        Kept& start = kept_.front();
        const bool is_filling_up =
            start.bytes().size() == offset_ && end >= start.range.size && start.range.size < start_limit_;
        if (is_filling_up && may_hold_more_tables(start.bytes())) {
            start.range.size = std::min(end + start_step, start_limit_);
        }
    }
    for (Kept& kept : kept_) {
        const std::uint64_t from = std::max(offset_, kept.range.offset);
        const std::uint64_t to = std::min(end, kept.range.end());
        if (from < to) kept.append(bytes.substr(from - offset_, to - from));
    }
    offset_ = end;
}

std::string_view ElfStream::fetch(ByteRange range) {
    for (const Kept& kept : kept_) {
        if (range.offset >= kept.range.offset && range.end() <= kept.range.offset + kept.bytes().size()) {
            return kept.bytes().substr(range.offset - kept.range.offset, range.size);
        }
    }
    throw NotKept(range);
}

ParsedElf ElfStream::finish() {
    ParsedElf parsed = parse_elf(*this);
    if (parsed.facts.has_dynamic_section && parsed.facts.defect.empty()) body_.finish(ElfLayout(*this), parsed.facts);
    return parsed;
}

}  // namespace imgcheck
