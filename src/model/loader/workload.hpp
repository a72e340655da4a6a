#pragma once

#include "support/environment.hpp"

namespace imgcheck {

/// What is lost if a load fails, worst first.
enum class Weight : std::uint8_t {
    start,     // the program fails, and nothing after this is loaded
    gpu,       // it cannot use the GPU
    feature,   // one named feature fails
    optional,  // nothing, unless the user asks for its feature
};

/// One call of dlopen, or several that are tried in turn.
struct Load {
    /// Alternatives, each a library name or a path.
    Strings names;
    /// The path or soname of the object that calls dlopen, whose RPATH counts. Empty for the executable.
    std::string requester;
    Weight weight = Weight::gpu;
    std::string feature;
    bool global = false;
    bool lazy = false;
    /// If the load fails over a library whose name matches one of `recover_from`, these are loaded and it is retried.
    std::vector<Load> recovery;
    Strings recover_from;
    /// A library that the search does not find may have been loaded by path before: see `Preloader`.
    bool may_be_preloaded = false;
    /// An undefined symbol is reported, but the process goes on, since code that was not followed may have defined it.
    bool survives_unbound = false;
    /// Nothing shows that the program makes this call.
    bool is_guessed = false;
    /// The Python modules that lead to it.
    Strings imported_through;
    /// Completes "it fails if …", where the program may never make the call.
    std::string only_if;
    /// The variable whose value picked these names over the usual ones.
    std::string chosen_by;
};

/// What the interpreter that imports an extension module supplies to it.
inline Strings python_symbols() { return {"Py*", "_Py*"}; }

/// One process, as data.
struct Workload {
    std::string executable;
    Environment environment;
    std::string working_directory = "/";
    std::vector<Load> loads;
    /// Symbols that are taken as defined, such as the interpreter's own.
    Strings assumed_symbols;
    bool checks_symbols = true;
};

}  // namespace imgcheck
