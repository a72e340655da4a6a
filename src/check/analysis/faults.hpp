#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// Why a load goes wrong. Each problem has exactly one cause, so that no two rules report it.
enum class Cause : std::uint8_t {
    absent,             // nowhere in the image
    wrong_major,        // only under another soname
    off_path,           // a fitting copy exists
    unloadable,         // the loader stops at a file that it cannot use
    cross_major_link,   // another major's file under this name
    wrong_copy,         // the copy that wins is too old, and a better one exists
    outdated,           // the only copy is too old
    foreign_extension,  // built against another release of its framework
    wheel_conflict,     // one wheel overwrote or deleted another's file
    unbound,            // a symbol or version that nothing explains
    no_driver,          // the runtime will not supply this driver library
    broken_driver,      // a file with the driver's name cannot be loaded
    unreached,          // in an extension module that nothing imports
};

/// Why a problem of the loader is no fault.
enum class Excuse : std::uint8_t {
    same_cause,    // another fault of the program explains it
    optional,      // the program carries on without it, and nothing asks for its feature
    guessed,       // nothing shows that the package opens the file
    never_called,  // the symbol is bound at a first call that may never come
    host_driver,   // the host's driver may well define the symbol
    no_gpu,        // the host is not meant to have a driver
    unread_file,   // a file whose needs are unknown could make any fault a false one
    unexplained,   // no rule took it, which is a defect of imgcheck
};

struct SetAside {
    const Run* run = nullptr;
    const Problem* problem = nullptr;
    Excuse reason = Excuse::unexplained;
};

struct Fault {
    Cause cause = Cause::absent;
    const Run* run = nullptr;
    /// The soname concerned.
    std::string library;
    Weight weight = Weight::gpu;
    std::string feature;
    /// The object that needs it, or -1.
    int requester = -1;
    bool by_dlopen = false;
    /// Null for a cuDNN that loads but is too old.
    const Problem* problem = nullptr;
    /// The file that was loaded, where one was.
    const LoadedObject* winner = nullptr;
    /// Files that would do, best first.
    Strings copies;
    /// What the winner lacks: "it lacks the symbol `x`".
    std::string shortfall;
    /// The packages concerned in a wheel conflict.
    std::vector<const Distribution*> packages;

    /// The load that it happens in.
    int attempt = 0;
    /// Besides the program's own.
    Conditions conditions;
    /// Nothing shows that the program makes the load, not even the imports of its package.
    bool is_guessed = false;

    const Load& load() const { return run->resolution.load_of(attempt); }
    const LoadedObject& requester_object() const { return run->resolution.object(requester); }
};

/// Each problem of a run is in exactly one of the two lists.
struct Triage {
    /// The weightiest first.
    std::vector<Fault> faults;
    std::vector<SetAside> set_aside;
};

Triage find_faults(const Container& container, const Run& run);

/// The classifications behind `find_faults`. They give the fault its cause, or say why it is none.
std::optional<Excuse> classify_missing(const Container& container, Fault& fault);
std::optional<Excuse> classify_unbound(const Container& container, Fault& fault);
/// Whether the file that has the fault was compiled against the program's base framework, and is no part of it.
bool is_in_extension(const Fault& fault);
std::optional<Fault> check_cudnn_release(const Container& container, const Run& run);
/// The pip packages that list this file, if several do.
std::vector<const Distribution*> rival_wheels(const Container& container, const std::string& real_path);

}  // namespace imgcheck
