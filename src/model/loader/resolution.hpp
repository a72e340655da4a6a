#pragma once

#include "binary/elf_facts.hpp"
#include "loader/workload.hpp"

namespace imgcheck {

/// How a library was found.
enum class Via : std::uint8_t { program, interpreter, path, rpath, environment, runpath, cache, system };

std::string_view via_name(Via via);

struct Route {
    Via via = Via::path;
    /// The object whose RPATH or RUNPATH it was, or -1.
    int owner = -1;
    /// The directory as the list has it, for a library that was found; all the list's, for a search that failed.
    Strings directories;
};

struct LoadedObject {
    /// As it was asked for.
    std::string name;
    /// As it was found, before following links.
    std::string path;
    std::string real_path;
    /// Owned by the `System` that was resolved.
    const ElfFacts* elf = nullptr;
    Route route;
    /// The object that first asked for it, or -1.
    int parent = -1;
    /// Its position in `Resolution::attempts`.
    int attempt = 0;
    bool by_dlopen = false;
    /// Its load failed, so the loader let go of it.
    bool unloaded = false;
    /// For each of `elf->needed`, the object that serves it, or -1.
    std::vector<int> needed;
    /// Of the attempts that rely on it, the one with most at stake. A preload that may fail often comes before that.
    int weightiest_attempt = 0;
};

constexpr std::string_view executable_stack_refusal = "cannot enable executable stack as shared object requires";

struct Problem {
    enum class Kind : std::uint8_t { not_found, bad_file, missing_version, undefined_symbol };

    Kind kind = Kind::not_found;
    int attempt = 0;
    /// The object with the unmet need, or -1 for the executable's own file.
    int requester = -1;
    /// The library asked for, except for undefined symbols.
    std::string name;
    /// For a bad file, where it is; and for a missing version, the object that lacks it.
    std::string path;
    int provider = -1;
    /// The loader's own words for a bad file, or the version.
    std::string detail;
    std::vector<Import> symbols;
    /// The symbols are bound at first use, so the load itself succeeds.
    bool is_deferred = false;
    std::vector<Route> tried;
};

/// The start of the program, or one `Load`.
struct Attempt {
    Load load;
    bool succeeded = false;
    /// The object that it opened, or -1.
    int object = -1;
};

struct Resolution {
    std::vector<LoadedObject> objects;
    std::vector<Attempt> attempts;
    /// The real loader stops at the first. All of a load's missing libraries are listed here.
    std::vector<Problem> problems;
    bool is_musl = false;

    bool loads() const;
    /// The first object still loaded whose name or soname matches the pattern, or null.
    const LoadedObject* loaded(std::string_view pattern) const;
    /// The objects from the executable down to this one.
    std::vector<const LoadedObject*> chain(int index) const;
    /// "RPATH of libtorch.so", "ld.so.cache".
    std::string describe(const Route& route) const;
    const LoadedObject& object(int index) const { return objects.at(static_cast<std::size_t>(index)); }
    const Load& load_of(int attempt) const { return attempts.at(static_cast<std::size_t>(attempt)).load; }
};

}  // namespace imgcheck
