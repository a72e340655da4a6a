// Why a library was not found.
#include "analysis/copies.hpp"
#include "analysis/faults.hpp"
#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// An installed wheel that lists a file of this name which is gone.
const Distribution* robbed_wheel(const Container& container, const Program& program, const std::string& name) {
    if (!program.python) return nullptr;
    return find_first(container.inventory.packages.all(), [&](const Distribution& package) {
        const auto is_gone = [&](const OwnedFile& file) {
            return file.path.ends_with("/" + name) && !container.tree.exists(file.path);
        };
        return package.manager == Manager::pip && contains(program.python->search_path, package.root) &&
               std::ranges::any_of(package.binaries, is_gone);
    });
}

bool was_deleted(const Container& container, const std::string& name) {
    return std::ranges::any_of(container.tree.removals(), [&](const Removal& removal) {
        return !removal.replaced && removal.path.ends_with("/" + name);
    });
}

}  // namespace

std::optional<Excuse> classify_missing(const Container& container, Fault& fault) {
    const Program& program = fault.run->program;
    const std::string name = base_name(fault.library);
    const LoadedObject* requester = fault.requester < 0 ? nullptr : &fault.requester_object();
    if (is_driver_library(name)) {
        fault.cause = Cause::no_driver;
        return container.host.has_no_gpu && fault.weight != Weight::start ? std::optional(Excuse::no_gpu)
                                                                          : std::nullopt;
    }

    // The loader says that such a file does not exist.
    if (const ElfFacts* elf = has(fault.library, "/") ? container.tree.find(fault.library).elf() : nullptr;
        elf && elf->machine != container.machine) {
        fault.cause = Cause::unloadable;
        fault.shortfall = fmt::format("it is built for {}, and the image is for {}", processor_of(*elf),
                                      container.image.architecture);
        return std::nullopt;
    }
    if (const Distribution* wheel = robbed_wheel(container, program, name)) {
        fault.cause = Cause::wheel_conflict;
        fault.packages = {wheel};
        return std::nullopt;
    }
    if (!has(fault.library, "/")) fault.copies = fitting_copies(container, program, name);
    const auto is_foreign = [&](const std::string& path) { return is_foreign_copy(program, path); };
    if (!fault.copies.empty() && (fault.weight <= Weight::gpu || !std::ranges::all_of(fault.copies, is_foreign))) {
        fault.cause = Cause::off_path;
        return std::nullopt;
    }
    const std::vector<int> majors = cuda_majors_of(name);
    const bool is_for_other_build = (program.base && matches_any(program.base->extensions.build_libraries, name)) ||
                                    (!majors.empty() && !contains(majors, program.cuda.major()));
    if (is_for_other_build && is_in_extension(fault) && fault.load().chosen_by.empty()) {
        fault.cause = Cause::foreign_extension;
        fault.shortfall = fmt::format("it needs `{}`, which this {} for CUDA {} does not bring", name,
                                      program.base->module, program.cuda.text());
        return std::nullopt;
    }
    // The file that asks for it may itself be another major's, written over the right one.
    if (requester && component_of(requester->real_path)) fault.packages = rival_wheels(container, requester->real_path);
    if (requester && !fault.packages.empty() && component_of(name)) {
        fault.cause = Cause::wheel_conflict;
        fault.winner = requester;
        fault.shortfall = "it needs `" + name + "`";
        fault.library = requester->name;
    } else {
        fault.cause =
            other_majors(container, name).empty() || was_deleted(container, name) ? Cause::absent : Cause::wrong_major;
    }
    return std::nullopt;
}

}  // namespace imgcheck
