#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view wrong_copy_explanation = R"(
Two copies share a soname, and the loader takes the first. Framework wheels use RPATH, which beats LD_LIBRARY_PATH,
but NVIDIA's libraries use RUNPATH, which loses to it. So with /usr/local/cuda/lib64 on the path, a wheel's cuSPARSE
gets the system's older nvJitLink. In the same way a system cuDNN in ld.so.cache beats a newer one in a conda
prefix.

Take the toolkit off LD_LIBRARY_PATH, or put the right directory first. Do not clear the whole variable: GKE needs
its /usr/local/nvidia entries.
)";

Violations check_wrong_copy(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::wrong_copy)) {
        const Fault& first = faults.front();
        const std::string& better = first.copies.front();
        Violation& violation = violations.emplace_back(
            violation_for(container, faults, "gets the wrong copy of " + code_listing(libraries_of(faults)), true));
        violation.notes.push_back(winner_note(container, first.run->resolution, *first.winner));
        violation.notes.push_back(first.shortfall);
        violation.notes.push_back(fmt::format("{} should have won{}", better, container.origin_of(better)));
        if (first.winner->route.via == Via::environment) violation.variable = library_path;
        violation.layer = container.tree.layer_of(first.winner->real_path);
        violation.remedies = ways_to_drop(container, *first.winner);
        std::vector<std::pair<std::string, std::string>> files;
        for (const Fault& fault : faults) files.emplace_back(fault.library, fault.copies.front());
        append(violation.remedies, ways_to_reach(container, files));
        const Distribution* owner = container.inventory.packages.owner(container.tree.find(first.winner->real_path));
        violation.help = fmt::format("remove or upgrade {}", owner ? owner->title() : first.winner->real_path);
    }
    return violations;
}

}  // namespace

Rule wrong_copy_rule() {
    return {"wrong-copy",
            "an older copy of a library wins over the one that the program needs",
            wrong_copy_explanation,
            {"undefined symbol: __nvJitLink*", "undefined symbol: cublasLt*", "undefined symbol: ncclCommRegister",
             "Loaded runtime CuDNN library: * but source was compiled with", "cuDNN version incompatibility",
             "Unable to load cuSPARSE", "version `GLIBCXX_*' not found", "version `CXXABI_*' not found"},
            check_wrong_copy};
}

}  // namespace imgcheck
