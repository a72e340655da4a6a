#include "analysis/copies.hpp"
#include "rules/advice.hpp"
#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view unloadable_library_explanation = R"(
The loader passes over files built for another machine. It does not pass over an empty or truncated file, a linker
script, a Git LFS pointer or a directory with the library's name: there it fails, even if a good copy comes later.

Replace or delete the file. From glibc 2.41, a library that asks for an executable stack cannot be opened at run time
either; few really need one.
)";

Violations check_unloadable_library(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::unloadable)) {
        const Fault& first = faults.front();
        const bool is_foreign = !first.shortfall.empty();
        const std::string& path = is_foreign ? first.library : first.problem->path;
        Violation& violation =
            violations.emplace_back(violation_for(container, faults,
                                                  fmt::format("cannot load `{}` ({})", base_name(first.library),
                                                              is_foreign ? first.shortfall : first.problem->detail),
                                                  true));
        violation.notes.push_back(fmt::format("the loader stops at {}{}", path, container.origin_of(path)));
        violation.layer = container.tree.layer_of(path);
        violation.help = "replace the file, or delete it if a good copy comes later";
        if (is_foreign) {
            violation.help =
                fmt::format("install or build it for {}, in a stage of that platform", container.image.architecture);
            continue;
        }
        if (first.problem->detail == executable_stack_refusal) {
            violation.help =
                "use a later release of the package, or clear the flag with patchelf 0.18: glibc 2.41 and later refuse "
                "it";
            violation.remedies = {
                Remedy::running("patchelf --clear-execstack " + shell_quote(container.tree.real_path(path)))};
            continue;
        }
        for (const std::string& copy : fitting_copies(container, first.run->program, violation.library)) {
            append(violation.remedies, ways_to_reach(container, {{violation.library, copy}}));
        }
    }
    return violations;
}

}  // namespace

Rule unloadable_library_rule() {
    return {"unloadable-library",
            "the loader stops at a file that it cannot use",
            unloadable_library_explanation,
            {"file too short", "invalid ELF header", "cannot enable executable stack",
             "cannot dynamically load position-independent executable"},
            check_unloadable_library};
}

}  // namespace imgcheck
