#pragma once

#include <map>

#include "binary/elf_facts.hpp"

namespace imgcheck {

/// Finds the symbols of an object that nothing in its scope defines. It remembers which libraries served each object,
/// which makes resolving again after a small change nearly free.
class Binder {
public:
    using Scope = std::vector<const ElfFacts*>;

    /// Facts are told apart by address, so they must outlive the binder.
    std::vector<Import> unbound(const ElfFacts& object, const Scope& scope);

private:
    struct Known {
        Scope providers;
        std::vector<Import> rest;
    };

    std::map<const ElfFacts*, Known> known_;
};

/// What `user` takes from `old_library` and would not find in `new_library`: a version or symbol, or nothing.
std::string first_lost_need(const ElfFacts& user, std::string_view name, const ElfFacts& old_library,
                            const ElfFacts& new_library);

}  // namespace imgcheck
