#include "layer/layer_reader.hpp"

#include "binary/elf_stream.hpp"
#include "layer/limits.hpp"
#include "layer/tar_reader.hpp"
#include "layer/text_batches.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

class EntryParser {
public:
    EntryParser(TarReader& tar, const PassOptions& options, LayerPass& pass)
        : tar_(tar), keep_(*options.keep), also_keep_(options.also_keep), pass_(pass) {}

    void read_all(Budget& budget, const SpareCore& has_spare_core) {
        TextBatches texts(pass_.facts, keep_, budget, has_spare_core);
        while (std::optional<LayerEntry> entry = tar_.next_entry()) {
            start_.resize(std::min<std::uint64_t>(entry->size, ElfStream::start_size));
            if (!start_.empty()) start_.resize(tar_.fill(start_));
            if (has_elf_magic(start_)) {
                entry->body = std::make_shared<FileBody>(FileBody{.elf = read_elf(*entry)});
            } else if (std::string bytes = read_wanted_text(*entry); !bytes.empty()) {
                texts.add(std::move(*entry), std::move(bytes));
                continue;
            }
            budget.spend(*entry);
            pass_.facts.entries.push_back(std::move(*entry));
        }
        texts.finish();
    }

private:
    std::string read_wanted_text(const LayerEntry& entry) {
        const std::uint64_t wanted = entry.size == 0 ? 0 : keep_.wanted_size(entry.path, start_, entry.size);
        if (wanted == 0) return {};
        std::string bytes = start_;
        bytes.resize(wanted);
        if (wanted > start_.size()) tar_.fill(std::span(bytes).subspan(start_.size()));
        return bytes;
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
    Sha256 stored_hash;
    std::uint64_t stored_size = 0;
    Decompressed layer(stored, options.has_spare_core, [&](std::string_view chunk) {
        stored_hash.update(chunk);
        stored_size += chunk.size();
        if (options.count) options.count(chunk.size());
    });
    pass.compression = layer.compression();
    layer.content().lengthen_lead();
    // With nothing to inflate, hashing is the slowest stage.
    if (pass.compression == Compression::none) layer.content().observe_apart();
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
        EntryParser(tar, options, pass).read_all(options.budget ? *options.budget : own_budget, [&] {
            return layer.content().is_far_ahead();
        });
        while (!next_chunk().empty()) {  // a tar reader stops before the last byte
        }
    } catch (const Error& error) {
        pass.failure = error.what();
    }
    layer.drain_stored();
    pass.digest = stored_hash.digest();
    pass.size = stored_size;
    if (pass.compression == Compression::none) pass.diff_id = pass.digest;
    if (hashes_content) pass.diff_id = content_hash.digest();
    return pass;
}

}  // namespace imgcheck
