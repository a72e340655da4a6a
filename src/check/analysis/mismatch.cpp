// Why a library that was found does not serve: it lacks a symbol or a version, or its release is too old.
#include "analysis/copies.hpp"
#include "analysis/faults.hpp"
#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using CopyTest = std::function<bool(const Lookup& file)>;

Strings better_copies(const Container& container, const Fault& fault, const LoadedObject& winner,
                      const CopyTest& serves) {
    Strings copies =
        fitting_copies(container, fault.run->program, has(winner.name, "/") ? winner.elf->soname : winner.name);
    std::erase_if(copies, [&](const std::string& path) { return !serves(container.tree.find(path)); });
    return copies;
}

void blame(const Container& container, Fault& fault, const LoadedObject& winner, const CopyTest& serves) {
    fault.winner = &winner;
    fault.library = winner.elf->soname.empty() ? base_name(winner.name) : winner.elf->soname;
    fault.copies = better_copies(container, fault, winner, serves);
    fault.packages = rival_wheels(container, winner.real_path);
    fault.cause = fault.copies.empty() ? Cause::outdated : Cause::wrong_copy;
    if (!fault.packages.empty()) fault.cause = Cause::wheel_conflict;
}

/// The loaded library that should have defined a symbol, or null.
const LoadedObject* expected_provider(const Container& container, const Fault& fault, const Import& import,
                                      const CopyTest& serves) {
    const Resolution& resolution = fault.run->resolution;
    const LoadedObject& user = fault.requester_object();
    const SymbolVersion* version = user.elf->version_at(import.version);
    const Component* component = component_of_symbol(user.elf->symbol_of(import).name);
    const LoadedObject* by_prefix = nullptr;
    for (std::size_t i = 0; i < user.needed.size(); ++i) {
        if (user.needed[i] < 0) continue;
        const LoadedObject& library = resolution.object(user.needed[i]);
        if ((version && version->file == user.elf->needed[i]) ||
            !better_copies(container, fault, library, serves).empty()) {
            return &library;
        }
        if (component && component_of(library.name) == component && !by_prefix) by_prefix = &library;
    }
    return by_prefix;
}

std::optional<Excuse> classify_symbols(const Container& container, Fault& fault) {
    const LoadedObject& user = fault.requester_object();
    const std::vector<Import>& symbols = fault.problem->symbols;
    const auto name_of = [&](const Import& import) { return user.elf->symbol_of(import).name; };
    const Description* base = fault.run->program.base;
    const Import* of_base = find_first(
        symbols, [&](const Import& import) { return base && matches_any(base->extensions.symbols, name_of(import)); });
    const Import* of_cuda =
        find_first(symbols, [&](const Import& import) { return component_of_symbol(name_of(import)); });
    if (of_base && is_in_extension(fault)) {
        fault.cause = Cause::foreign_extension;
        fault.library = base_name(user.path);
        fault.shortfall = fmt::format("it needs the symbol `{}`", name_of(*of_base));
        return std::nullopt;
    }
    if (!of_cuda && fault.is_guessed) return Excuse::guessed;
    if (!of_cuda && fault.problem->is_deferred) return Excuse::never_called;
    const Import& import = of_cuda ? *of_cuda : symbols.front();
    const CopyTest serves = [&](const Lookup& file) { return file.elf()->defines(user.elf->symbol_of(import)); };
    const LoadedObject* provider = expected_provider(container, fault, import, serves);
    if (!provider) {
        fault.cause = Cause::unbound;
        fault.library = base_name(user.path);
        fault.shortfall = name_of(import);
        return fault.is_guessed ? std::optional(Excuse::guessed) : std::nullopt;
    }
    blame(container, fault, *provider, serves);
    fault.shortfall = fmt::format("it lacks the symbol `{}`, which {} needs", name_of(import), base_name(user.name));
    // The driver's own rules say what is wrong with a copy in the image.
    return is_driver_library(fault.library) ? std::optional(Excuse::host_driver) : std::nullopt;
}

}  // namespace

std::optional<Excuse> classify_unbound(const Container& container, Fault& fault) {
    if (fault.problem->kind == Problem::Kind::undefined_symbol) return classify_symbols(container, fault);
    const Resolution& resolution = fault.run->resolution;
    const std::string& version = fault.problem->detail;
    blame(container, fault, resolution.object(fault.problem->provider),
          [&](const Lookup& file) { return file.elf()->defines_version(version); });
    fault.shortfall =
        fmt::format("it lacks the version `{}`, which {} needs", version, base_name(fault.requester_object().name));
    if (fault.library == "libc.so.6" || fault.library == "libm.so.6") {
        fault.copies.clear();  // glibc cannot be swapped by a variable
        fault.cause = Cause::outdated;
    }
    return std::nullopt;
}

std::optional<Fault> check_cudnn_release(const Container& container, const Run& run) {
    const Version& needed = run.program.cudnn;
    const LoadedObject* front = run.resolution.loaded("libcudnn.so*");
    if (!needed || !front) return std::nullopt;
    // From 9 the front library reports the version of the graph library behind it.
    const LoadedObject* graph = run.resolution.loaded("libcudnn_graph.so*");
    const auto release_at = [&](const std::string& path) {
        return container.inventory.release_of(container.system.tree.find(path)).first(3);
    };
    const Version found = release_at(graph ? graph->real_path : front->real_path);
    if (found.size() < 2 || found.major() != needed.major() || found.first(2) >= needed) return std::nullopt;

    const LoadedObject& winner = graph && release_at(front->real_path) != found ? *graph : *front;
    Fault fault{.run = &run, .requester = winner.parent, .by_dlopen = winner.by_dlopen, .attempt = winner.attempt};
    blame(container, fault, winner, [&](const Lookup& file) { return release_at(file.real_path) >= needed; });
    fault.shortfall =
        fmt::format("it is cuDNN {}, older than the {} that the program was built with", found.text(), needed.text());
    return fault;
}

}  // namespace imgcheck
