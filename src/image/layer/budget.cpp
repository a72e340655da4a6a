#include "layer/budget.hpp"

#include "layer/limits.hpp"
#include "support/error.hpp"
#include "support/memory.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

std::size_t memory_of(const LayerEntry& entry) {
    std::size_t size = sizeof entry + entry.path.size() + entry.link_target.size();
    if (!entry.body) return size;
    size += sizeof(FileBody) + entry.body->text.size() + entry.body->outline.size();
    if (const auto& elf = entry.body->elf) {
        size += elf->import_names.size() + 8 * (elf->imports.size() + elf->exports.size());
        for (const SymbolVersion& version : elf->versions) {
            size += sizeof version + version.name.size() + version.file.size();
        }
        for (const std::string& name : elf->needed) size += sizeof(std::string) + name.size();
    }
    return size;
}

}  // namespace

void check_entry_count(std::size_t entries) {
    if (entries > limits::entries) fail("the image is past the limit of {} entries", limits::entries);
}

void Budget::spend(const LayerFacts& layer) {
    for (const LayerEntry& entry : layer.entries) spend(entry);
}

void Budget::spend(const LayerEntry& entry) {
    const std::size_t entries = ++entries_;
    check_entry_count(entries);
    // Each entry will need as much again, as a node of the merged tree.
    if (entries % 4096 == 0) require_memory(entries * 2 * sizeof entry);
    name_bytes_ += entry.path.size() + entry.link_target.size();
    if (name_bytes_ > limits::names_size) {
        fail("the image's paths are past the limit of {} in all", human_size(limits::names_size));
    }
    bytes_ += memory_of(entry);
    if (bytes_ > limits::facts_size) {
        fail("the image's names and symbols are past the limit of {}", human_size(limits::facts_size));
    }
}

}  // namespace imgcheck
