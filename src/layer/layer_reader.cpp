#include "layer/layer_reader.hpp"

#include "binary/elf_stream.hpp"
#include "layer/limits.hpp"
#include "layer/tar_reader.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

class HashingReader : public Reader {
public:
    HashingReader(Reader& source, const ByteCounter& count) : source_(source), count_(count) {}

    std::size_t read(std::span<char> buffer) override {
        const std::size_t count = source_.read(buffer);
        hash_.update({buffer.data(), count});
        size_ += count;
        if (count_) count_(count);
        return count;
    }

    std::string digest() const { return hash_.digest(); }
    std::uint64_t size() const { return size_; }

private:
    Reader& source_;
    const ByteCounter& count_;
    Sha256 hash_;
    std::uint64_t size_ = 0;
};

class EntryParser {
public:
    EntryParser(TarReader& tar, const PassOptions& options, LayerPass& pass)
        : tar_(tar), keep_(*options.keep), also_keep_(options.also_keep), pass_(pass) {}

    void read_all(Budget& budget) {
        while (std::optional<LayerEntry> entry = tar_.next_entry()) {
            if (entry->size > 0) entry->body = read_body(*entry);
            budget.spend(*entry);
            pass_.facts.entries.push_back(std::move(*entry));
        }
    }

private:
    std::shared_ptr<const FileBody> read_body(const LayerEntry& entry) {
        start_.resize(std::min<std::uint64_t>(entry.size, ElfStream::start_size));
        start_.resize(tar_.fill(start_));
        if (has_elf_magic(start_)) return std::make_shared<FileBody>(FileBody{.elf = read_elf(entry)});

        const std::uint64_t wanted = keep_.wanted_size(entry.path, start_, entry.size);
        if (wanted == 0) return nullptr;
        std::string bytes = start_;
        bytes.resize(wanted);
        if (wanted > start_.size()) tar_.fill(std::span(bytes).subspan(start_.size()));
        return keep_.body_of(entry.path, bytes, entry.size);
    }

    ElfFacts read_elf(const LayerEntry& entry) {
        const std::size_t position = pass_.facts.entries.size();
        std::vector<ByteRange> extra =
            also_keep_.contains(position) ? also_keep_.at(position) : std::vector<ByteRange>();
        ElfStream stream(entry.size, start_, keep_.wants_library_names(entry.path), extra);
        for (std::string_view block = tar_.next_block(); !block.empty(); block = tar_.next_block()) stream.feed(block);
        ParsedElf parsed = stream.finish();
        if (parsed.wanted) {
            extra.push_back(surroundings_of(*parsed.wanted));
            pass_.wanted[position] = std::move(extra);
        }
        return std::move(parsed.facts);
    }

    TarReader& tar_;
    const KeepRules& keep_;
    const ExtraRanges& also_keep_;
    LayerPass& pass_;
    std::string start_;
};

}  // namespace

LayerPass read_layer(Reader& stored, const PassOptions& options) {
    LayerPass pass;
    HashingReader hashed(stored, options.count);
    Decompressed layer(hashed, options.has_spare_core);
    pass.compression = layer.compression();
    const bool hashes_content = options.wants_diff_id && pass.compression != Compression::none;
    Sha256 content_hash;
    const auto next_chunk = [&] {
        const std::string_view chunk = layer.content().next();
        if (hashes_content) content_hash.update(chunk);
        return chunk;
    };
    try {
        TarReader tar(next_chunk);
        Budget own_budget;
        EntryParser(tar, options, pass).read_all(options.budget ? *options.budget : own_budget);
        while (!next_chunk().empty()) {  // a tar reader stops before the last byte
        }
    } catch (const Error& error) {
        pass.failure = error.what();
    }
    layer.drain_stored();
    pass.digest = hashed.digest();
    pass.size = hashed.size();
    if (pass.compression == Compression::none) pass.diff_id = pass.digest;
    if (hashes_content) pass.diff_id = content_hash.digest();
    return pass;
}

}  // namespace imgcheck
