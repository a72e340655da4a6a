#include "loader/binder.hpp"

#include "support/lists.hpp"

namespace imgcheck {

std::vector<Import> Binder::unbound(const ElfFacts& object, const Scope& scope) {
    const auto [entry, is_new] = known_.try_emplace(&object);
    Known& known = entry->second;
    if (is_new || !std::ranges::all_of(known.providers, [&](const ElfFacts* one) { return contains(scope, one); })) {
        known = {{}, object.imports};
    }
    // Only whether a symbol is defined matters, not by whom, so those that have served are asked first.
    std::erase_if(known.rest, [&](const Import& import) {
        const Symbol symbol = object.symbol_of(import);
        const auto defines = [&](const ElfFacts* library) { return library->defines(symbol); };
        if (std::ranges::any_of(known.providers, defines)) return true;
        const ElfFacts* const* provider = find_first(scope, defines);
        if (provider) known.providers.push_back(*provider);
        return provider != nullptr;
    });
    return known.rest;
}

std::string first_lost_need(const ElfFacts& user, std::string_view name, const ElfFacts& old_library,
                            const ElfFacts& new_library) {
    for (const SymbolVersion& version : user.versions) {
        if (version.file == name && !version.weak && old_library.defines_version(version.name) &&
            new_library.defines_versions() && !new_library.defines_version(version.name)) {
            return version.name;
        }
    }
    for (const Import& import : user.imports) {
        const Symbol symbol = user.symbol_of(import);
        if (old_library.defines(symbol) && !new_library.defines(symbol)) return std::string(symbol.name);
    }
    return {};
}

}  // namespace imgcheck
