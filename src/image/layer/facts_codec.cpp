#include "layer/facts_codec.hpp"

#include <zstd.h>

#include <algorithm>

#include "layer/limits.hpp"
#include "support/bytes.hpp"

namespace imgcheck {
namespace {

template <typename Value>
concept Plain = std::has_unique_object_representations_v<Value> && !std::is_same_v<Value, bool>;

// Each record's fields are listed once, for both directions.
template <typename Codec>
void fields(Codec& codec, DeviceCode& code) {
    codec(code.is_ptx, code.arch, code.suffix, code.ptx_version);
}

template <typename Codec>
void fields(Codec& codec, SymbolVersion& version) {
    codec(version.index, version.weak, version.name, version.file);
}

template <typename Codec>
void fields(Codec& codec, ElfFacts& elf) {
    codec(elf.is_64_bit, elf.big_endian, elf.machine, elf.type, elf.header_defect, elf.defect, elf.unread,
          elf.has_dynamic_section, elf.is_pie, elf.binds_now, elf.no_default_libraries, elf.no_dlopen,
          elf.needs_executable_stack, elf.interpreter, elf.soname, elf.needed, elf.rpath, elf.runpath, elf.versions,
          elf.imports, elf.import_names, elf.exports, elf.device_code, elf.named_libraries, elf.named_modules,
          elf.looked_up_libraries, elf.toolkit, elf.compat_branches);
}

template <typename Codec>
void fields(Codec& codec, LayerEntry& entry) {
    codec(entry.path, entry.kind, entry.access, entry.size, entry.link_target, entry.body);
}

class Packer {
public:
    template <typename... Values>
    void operator()(const Values&... values) {
        (put(values), ...);
    }
    std::string bytes;

private:
    void put(bool value) { bytes += static_cast<char>(value); }
    void put(const std::string& text) { put_list(text); }
    void put(std::string_view text) { put_list(text); }
    void put(const std::shared_ptr<const FileBody>& body) {
        put(body != nullptr);
        if (body) (*this)(body->elf, body->text, body->source_outline());
    }
    template <typename Value>
    void put(const std::vector<Value>& list) {
        put_list(list);
    }
    template <typename Value>
    void put(const std::optional<Value>& value) {
        put(value.has_value());
        if (value) put(*value);
    }
    template <typename Value>
    void put(const Value& value) {
        if constexpr (Plain<Value>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else {
            fields(*this, const_cast<Value&>(value));
        }
    }
    template <typename List>
    void put_list(const List& list) {
        put(static_cast<std::uint32_t>(list.size()));
        if constexpr (Plain<typename List::value_type>) {
            bytes.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
        } else {
            for (const auto& item : list) put(item);
        }
    }
};

class Unpacker {
public:
    explicit Unpacker(std::string_view bytes) : rest_(bytes) {}
    template <typename... Values>
    void operator()(Values&... values) {
        (get(values), ...);
    }

private:
    std::string_view take(std::uint64_t size) {
        const std::string_view part = slice(rest_, 0, size);
        rest_.remove_prefix(size);
        return part;
    }
    bool flag() { return take(1)[0] != 0; }

    void get(bool& value) { value = flag(); }
    void get(std::string& text) { get_list(text); }
    void get(std::shared_ptr<const FileBody>& body) {
        if (!flag()) return;
        auto read = std::make_shared<FileBody>();
        (*this)(read->elf, read->text, read->outline);
        body = std::move(read);
    }
    template <typename Value>
    void get(std::vector<Value>& list) {
        get_list(list);
    }
    template <typename Value>
    void get(std::optional<Value>& value) {
        if (flag()) get(value.emplace());
    }
    template <typename Value>
    void get(Value& value) {
        if constexpr (Plain<Value>) {
            value = load<Value>(take(sizeof value));
        } else {
            fields(*this, value);
        }
    }
    template <typename List>
    void get_list(List& list) {
        const std::uint64_t count = load<std::uint32_t>(take(4));
        if constexpr (Plain<typename List::value_type>) {
            const std::string_view bytes = take(count * sizeof list[0]);
            list.resize(count);
            bytes.copy(reinterpret_cast<char*>(list.data()), bytes.size());
        } else {
            for (std::uint64_t i = 0; i < count; ++i) get(list.emplace_back());
        }
    }

    std::string_view rest_;
};

bool is_sound(const LayerEntry& entry) {
    if (!entry.path.starts_with('/') || entry.kind > EntryKind::special) return false;
    if (!entry.body || !entry.body->elf) return true;
    const ElfFacts& elf = *entry.body->elf;
    return std::ranges::all_of(elf.imports,
                               [&](const Import& one) { return one.name_offset < elf.import_names.size(); });
}

std::string header_for(std::string_view digest) {
    return fmt::format("imgcheck layer facts {} {}\n", facts_format_version, digest);
}

}  // namespace

std::string pack_facts(const LayerFacts& facts) {
    Packer packer;
    packer(facts.entries);
    return std::move(packer.bytes);
}

LayerFacts unpack_facts(std::string_view bytes) {
    LayerFacts facts;
    Unpacker unpacker(bytes);
    unpacker(facts.entries);
    if (!std::ranges::all_of(facts.entries, is_sound)) throw Malformed("an entry contradicts itself");
    return facts;
}

std::string encode_facts(const LayerFacts& facts, std::string_view digest) {
    const std::string packed = pack_facts(facts);
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(packed.size()), '\0');
    const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), packed.data(), packed.size());
    if (ZSTD_isError(size)) fail("cannot compress a cache entry: {}", ZSTD_getErrorName(size));
    return header_for(digest).append(frame, 0, size);
}

LayerFacts decode_facts(std::string_view bytes, std::string_view digest) {
    const std::string header = header_for(digest);
    if (!bytes.starts_with(header)) throw Malformed("the entry is of another version or layer");
    bytes.remove_prefix(header.size());
    const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
    if (size > limits::facts_size || size / 4096 > bytes.size()) throw Malformed("the entry is damaged");
    std::string packed(size, '\0');
    if (ZSTD_decompress(packed.data(), size, bytes.data(), bytes.size()) != size) {
        throw Malformed("the entry is damaged");
    }
    return unpack_facts(packed);
}

}  // namespace imgcheck
