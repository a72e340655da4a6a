#include "binary/function_names.hpp"

#include <algorithm>
#include <set>

#include "support/lists.hpp"

namespace imgcheck {
namespace {

struct NamedInterface {
    std::string_view stem;
    std::string_view pattern;
    /// A variable that the library itself reads. A file that has it linked in holds this too, and may hide its symbols.
    std::string_view own_variable;
};

// The first that fits counts.
constexpr auto named_interfaces = std::to_array<NamedInterface>({
    {"cudnn", "cudnn[A-Z]*", "CUBLASLT_LOG_LEVEL"},
    {"cublasLt", "cublasLt[A-Z]*", "CUBLASLT_LOG_LEVEL"},
    {"cublas", "cublas[A-Z]*", "CUBLAS_LOGINFO_DBG"},
    {"nccl", "nccl[A-Z]*", "NCCL_DEBUG_FILE"},
    {"nvidia-encode", "NvEncodeAPI[A-Z]*", ""},
});

constexpr std::size_t longest_function_name = 62;
constexpr std::size_t most_function_names = 1 << 14;
constexpr std::size_t name_block = 64;

const NamedInterface* interface_of(std::string_view name) {
    return find_first(named_interfaces, [&](const NamedInterface& one) { return matches(one.pattern, name); });
}

/// Whether a string starts here with "cu", "nc" or "nv", in either case. It has no branch, so that compilers vectorise
/// a loop over it.
unsigned char starts_like_name(const char* at) {
    const auto first = static_cast<unsigned char>(at[1] | 0x20);
    const auto second = static_cast<unsigned char>(at[2] | 0x20);
    const auto is = [](unsigned char a, unsigned char b) { return static_cast<unsigned char>(a == b); };
    return is(at[0], 0) & ((is(first, 'c') & is(second, 'u')) | (is(first, 'n') & (is(second, 'c') | is(second, 'v'))));
}

bool block_may_hold_name(const char* block) {
    unsigned char hits = 0;
    for (std::size_t at = 0; at < name_block; ++at) hits |= starts_like_name(block + at);
    return hits != 0;
}

}  // namespace

void FunctionNames::search(std::uint64_t offset, std::string_view text) {
    for (std::size_t block = 0; block + 2 < text.size(); block += name_block) {
        const std::size_t end = std::min(block + name_block, text.size() - 2);
        if (end == block + name_block && !block_may_hold_name(text.data() + block)) continue;
        for (std::size_t at = block; at < end; ++at) {
            if (starts_like_name(text.data() + at) != 0) note(offset + at + 1, text.substr(at + 1));
        }
    }
}

void FunctionNames::note(std::uint64_t offset, std::string_view rest) {
    const std::size_t size = rest.substr(0, longest_function_name).find('\0');
    if (size == std::string_view::npos || by_offset_.size() >= most_function_names) return;
    const std::string_view name = rest.substr(0, size);
    const bool is_function = interface_of(name) && is_variable_name(name) && !name.ends_with("_t");
    if (is_function || std::ranges::count(named_interfaces, name, &NamedInterface::own_variable) > 0) {
        by_offset_[offset] = name;
    }
}

Strings FunctionNames::libraries(const ElfFacts& facts,
                                 const std::function<bool(std::uint64_t offset)>& is_among_strings) const {
    std::set<std::string_view> names;
    for (const auto& [offset, name] : by_offset_) {
        if (is_among_strings(offset)) names.insert(name);
    }
    Strings stems;
    for (const NamedInterface& interface : named_interfaces) {
        const auto is_its = [&](std::string_view name) { return interface_of(name) == &interface; };
        const auto is_defined = [&](std::string_view name) { return is_its(name) && facts.defines(Symbol(name)); };
        const auto is_imported = [&](const Import& import) { return is_its(facts.symbol_of(import).name); };
        // One name alone may be a key or an attribute. NVENC has only one function that must be looked up.
        const int fewest = interface.own_variable.empty() ? 1 : 2;
        if (std::ranges::count_if(names, is_its) >= fewest && !names.contains(interface.own_variable) &&
            std::ranges::none_of(names, is_defined) && std::ranges::none_of(facts.imports, is_imported)) {
            stems.emplace_back(interface.stem);
        }
    }
    return stems;
}

}  // namespace imgcheck
