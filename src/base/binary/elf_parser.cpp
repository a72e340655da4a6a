// The loader finds everything through the program headers, so this parser does too: section headers may be stripped.
// The dynamic section gives addresses, which the PT_LOAD segments translate to file offsets. Nothing states the number
// of symbols, so it is worked out from the hash table and the relocations.
#include "binary/elf_parser.hpp"

#include <algorithm>
#include <map>

#include "binary/elf_layout.hpp"
#include "support/bytes.hpp"
#include "support/json.hpp"

namespace imgcheck {
namespace {

/// Bounds what a small file can make imgcheck allocate by naming one long string many times.
constexpr std::size_t most_name_bytes = std::size_t{64} << 20;
constexpr std::uint64_t longest_notes = 4096;

class DynamicParser {
public:
    DynamicParser(ByteSource& source, ElfFacts& facts) : source_(source), facts_(facts) {}

    void parse(const ElfLayout& layout) {
        for (const Elf64_Phdr& segment : layout.segments()) read_segment(segment);
        if (loads_.empty()) throw Malformed("object file has no loadable segments");
        if (!facts_.has_dynamic_section) return;
        read_names();
        if (facts_.soname == "libcuda.so.1") read_compat_note(layout);
        // CUDA has no 32-bit programs, so their symbols are never bound.
        if (!facts_.is_64_bit || !tag(DT_SYMTAB)) return;
        read_defined_versions();
        read_needed_versions();
        read_symbols();
    }

private:
    std::uint64_t tag(std::int64_t name) const {
        const auto found = tags_.find(name);
        return found == tags_.end() ? 0 : found->second;
    }

    std::string_view at(std::uint64_t address, std::uint64_t size) {
        if (size == 0) return {};
        for (const Elf64_Phdr& segment : loads_) {
            if (ByteRange{segment.p_vaddr, segment.p_filesz}.holds(address)) {
                return source_.read(address - segment.p_vaddr + segment.p_offset, size);
            }
        }
        throw Malformed("a dynamic table lies outside the file's segments");
    }

    template <typename Value>
    Value value_at(std::uint64_t address) {
        return load<Value>(at(address, sizeof(Value)));
    }

    std::string_view copied_name(std::uint64_t offset) {
        const std::string_view text = c_string(strings_, offset);
        name_bytes_ += text.size() + sizeof(SymbolVersion);
        if (name_bytes_ > most_name_bytes) throw Malformed("the names are implausibly long");
        return text;
    }

    void read_segment(const Elf64_Phdr& segment) {
        if (segment.p_type == PT_GNU_STACK) facts_.needs_executable_stack = (segment.p_flags & PF_X) != 0;
        if (segment.p_filesz == 0) return;
        if (segment.p_type == PT_LOAD) {
            if (segment.p_offset > source_.size() || segment.p_filesz > source_.size() - segment.p_offset) {
                throw Malformed("the file is truncated");
            }
            loads_.push_back(segment);
        } else if (segment.p_type == PT_INTERP && facts_.interpreter.empty()) {
            facts_.interpreter = c_string(source_.read(segment.p_offset, segment.p_filesz), 0);
        } else if (segment.p_type == PT_DYNAMIC && !facts_.has_dynamic_section) {
            facts_.has_dynamic_section = true;
            read_tags(source_.read(segment.p_offset, segment.p_filesz));
        }
    }

    void read_tags(std::string_view table) {
        const std::size_t width = facts_.is_64_bit ? 8 : 4;
        const auto word = [&](std::size_t offset) -> std::uint64_t {
            return facts_.is_64_bit ? load<std::uint64_t>(table, offset) : load<std::uint32_t>(table, offset);
        };
        for (std::size_t offset = 0; offset + 2 * width <= table.size(); offset += 2 * width) {
            const auto name = static_cast<std::int64_t>(word(offset));
            if (name == DT_NULL) break;
            if (name == DT_NEEDED) needed_.push_back(word(offset + width));
            tags_[name] = word(offset + width);
        }
    }

    void read_names() {
        const std::uint64_t flags = tag(DT_FLAGS_1);
        facts_.is_pie = (flags & DF_1_PIE) != 0;
        facts_.no_default_libraries = (flags & DF_1_NODEFLIB) != 0;
        facts_.no_dlopen = (flags & DF_1_NOOPEN) != 0;
        facts_.binds_now = tags_.contains(DT_BIND_NOW) || (tag(DT_FLAGS) & DF_BIND_NOW) || (flags & DF_1_NOW);
        strings_ = at(tag(DT_STRTAB), tag(DT_STRSZ));
        for (const std::uint64_t offset : needed_) facts_.needed.emplace_back(copied_name(offset));
        if (tags_.contains(DT_SONAME)) facts_.soname = copied_name(tag(DT_SONAME));
        if (tags_.contains(DT_RPATH)) facts_.rpath = copied_name(tag(DT_RPATH));
        if (tags_.contains(DT_RUNPATH)) facts_.runpath = copied_name(tag(DT_RUNPATH));
    }

    /// `.note.cuda.fwd_compatibility` holds JSON such as {"CUDA version":"13.2","driver":[535,570]}.
    void read_compat_note(const ElfLayout& layout) {
        for (const Elf64_Phdr& segment : layout.segments()) {
            const bool is_in_file =
                segment.p_offset <= source_.size() && segment.p_filesz <= source_.size() - segment.p_offset;
            if (segment.p_type != PT_NOTE || !is_in_file || segment.p_filesz > longest_notes) continue;
            const std::string_view text = after(source_.read(segment.p_offset, segment.p_filesz), "NVIDIA Corporation");
            const std::string_view object = text.substr(std::min(text.find('{'), text.size()));
            const Json note = Json::try_parse(before(object, {"\0", 1})).value_or(Json());
            for (const Json& branch : note["driver"].items()) {
                facts_.compat_branches.push_back(static_cast<std::uint16_t>(branch.number()));
            }
        }
    }

    void read_defined_versions() {
        for (std::uint64_t address = tag(DT_VERDEF); address != 0;) {
            const auto entry = value_at<Elf64_Verdef>(address);
            const auto name = value_at<Elf64_Verdaux>(address + entry.vd_aux).vda_name;
            facts_.versions.push_back({.index = entry.vd_ndx, .name = std::string(copied_name(name))});
            address = entry.vd_next ? address + entry.vd_next : 0;
        }
    }

    void read_needed_versions() {
        for (std::uint64_t address = tag(DT_VERNEED); address != 0;) {
            const auto file = value_at<Elf64_Verneed>(address);
            for (std::uint64_t next = address + file.vn_aux; next != 0;) {
                const auto entry = value_at<Elf64_Vernaux>(next);
                facts_.versions.push_back({.index = static_cast<std::uint16_t>(entry.vna_other & 0x7fff),
                                           .weak = (entry.vna_flags & VER_FLG_WEAK) != 0,
                                           .name = std::string(copied_name(entry.vna_name)),
                                           .file = std::string(copied_name(file.vn_file))});
                next = entry.vna_next ? next + entry.vna_next : 0;
            }
            address = file.vn_next ? address + file.vn_next : 0;
        }
    }

    std::uint64_t hashed_symbol_count() {
        const std::uint64_t table = tag(DT_GNU_HASH);
        if (table == 0) return tag(DT_HASH) ? value_at<std::uint32_t>(tag(DT_HASH) + 4) : 0;
        const std::uint64_t bucket_count = value_at<std::uint32_t>(table);
        const std::uint64_t first_hashed = value_at<std::uint32_t>(table + 4);
        const std::uint64_t buckets_address = table + 16 + std::uint64_t{value_at<std::uint32_t>(table + 8)} * 8;
        const std::string_view buckets = at(buckets_address, bucket_count * 4);
        std::uint64_t last = 0;
        for (std::size_t i = 0; i < bucket_count; ++i) {
            last = std::max<std::uint64_t>(last, load<std::uint32_t>(buckets, i * 4));
        }
        if (last < first_hashed) return first_hashed;
        const std::uint64_t chains = buckets_address + buckets.size();
        while ((value_at<std::uint32_t>(chains + (last - first_hashed) * 4) & 1) == 0) ++last;
        return last + 1;
    }

    std::vector<std::uint32_t> relocated_symbols(std::int64_t table_tag, std::int64_t size_tag) {
        const std::string_view table = at(tag(table_tag), tag(size_tag));
        std::vector<std::uint32_t> symbols;
        for (std::size_t offset = 0; offset + sizeof(Elf64_Rela) <= table.size(); offset += sizeof(Elf64_Rela)) {
            symbols.push_back(ELF64_R_SYM(load<Elf64_Rela>(table, offset).r_info));
        }
        std::ranges::sort(symbols);
        return symbols;
    }

    /// Symbols are in hash order, so their names lie all over a table that can be far larger than the processor's
    /// cache.
    void prefetch_name(std::string_view symbols, std::size_t index) const {
        if ((index + 1) * sizeof(Elf64_Sym) > symbols.size()) return;
        const std::size_t name = load<Elf64_Sym>(symbols, index * sizeof(Elf64_Sym)).st_name;
        for (std::size_t at = name; at < std::min(name + 256, strings_.size()); at += 64) {
            __builtin_prefetch(&strings_[at]);
        }
    }

    void read_symbols() {
        std::uint64_t count = hashed_symbol_count();
        const std::vector<std::uint32_t> called = relocated_symbols(DT_JMPREL, DT_PLTRELSZ);
        if (count <= 1) {  // a file that exports nothing has a hash table that says nothing
            for (const auto& symbols : {called, relocated_symbols(DT_RELA, DT_RELASZ)}) {
                if (!symbols.empty()) count = std::max<std::uint64_t>(count, symbols.back() + std::uint64_t{1});
            }
        }
        const std::string_view symbols = at(tag(DT_SYMTAB), count * sizeof(Elf64_Sym));
        const std::string_view versions = at(tag(DT_VERSYM), tag(DT_VERSYM) ? count * 2 : 0);
        std::uint64_t hashed_bytes = 0;
        for (std::size_t i = 1; i < count; ++i) {
            prefetch_name(symbols, i + 8);
            const auto symbol = load<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
            const std::uint16_t version = versions.empty() ? VER_NDX_GLOBAL : load<std::uint16_t>(versions, i * 2);
            const int binding = ELF64_ST_BIND(symbol.st_info);
            if (symbol.st_shndx != SHN_UNDEF && binding != STB_LOCAL) {
                const std::string_view name = c_string(strings_, symbol.st_name);
                hashed_bytes += name.size();
                if (hashed_bytes > 4 * ByteSource::largest_read) throw Malformed("the names are implausibly long");
                facts_.exports.push_back(export_key(name, version));
            } else if (symbol.st_shndx == SHN_UNDEF && binding == STB_GLOBAL && symbol.st_name != 0) {
                facts_.imports.push_back({.name_offset = static_cast<std::uint32_t>(facts_.import_names.size()),
                                          .version = static_cast<std::uint16_t>(version & 0x7fff),
                                          .lazy = std::ranges::binary_search(called, i)});
                facts_.import_names.append(copied_name(symbol.st_name)).push_back('\0');
            }
        }
        std::ranges::sort(facts_.exports);
        facts_.exports.shrink_to_fit();
        facts_.import_names.shrink_to_fit();
    }

    ByteSource& source_;
    ElfFacts& facts_;
    std::vector<Elf64_Phdr> loads_;
    std::map<std::int64_t, std::uint64_t> tags_;
    std::vector<std::uint64_t> needed_;
    std::string_view strings_;
    std::size_t name_bytes_ = 0;
};

// In the loader's own words and order.
std::string defect_in_header(const Elf64_Ehdr& header) {
    const auto& ident = header.e_ident;
    if (ident[EI_DATA] != ELFDATA2LSB) return "ELF file data encoding not little-endian";
    if (ident[EI_VERSION] != EV_CURRENT) return "ELF file version ident does not match current one";
    if (ident[EI_OSABI] != ELFOSABI_SYSV && ident[EI_OSABI] != ELFOSABI_GNU) return "ELF file OS ABI invalid";
    if (ident[EI_ABIVERSION] != 0 && ident[EI_OSABI] != ELFOSABI_GNU) return "ELF file ABI version invalid";
    if (std::any_of(ident + EI_PAD, ident + EI_NIDENT, std::identity())) return "nonzero padding in e_ident";
    return {};
}

}  // namespace

ParsedElf parse_elf(ByteSource& source) {
    ParsedElf parsed;
    ElfFacts& facts = parsed.facts;
    try {
        const ElfLayout layout(source);
        const Elf64_Ehdr& header = layout.header();
        facts.is_64_bit = layout.is_64_bit();
        facts.big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
        facts.machine = facts.big_endian ? __builtin_bswap16(header.e_machine) : header.e_machine;
        facts.type = header.e_type;
        facts.header_defect = defect_in_header(header);
        if (!facts.big_endian && (facts.type == ET_DYN || facts.type == ET_EXEC)) {
            DynamicParser(source, facts).parse(layout);
        }
    } catch (const Malformed& damage) {
        facts.defect = damage.what();
    } catch (const NotKept& missing) {
        facts.unread = "its tables lie in an unusual place, and the source cannot be read twice";
        parsed.wanted = missing.range;
    }
    return parsed;
}

}  // namespace imgcheck
