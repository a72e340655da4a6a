#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view outdated_library_explanation = R"(
The soname matches, but the copy lacks a symbol or a version, or it is a cuDNN of an earlier minor than the
framework was built with. No other copy in the image would do.

Upgrade the library, or use an older build of the program. If the library is glibc, only a newer base image helps.
)";

Violations check_outdated_library(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::outdated)) {
        const Fault& first = faults.front();
        const Program& program = first.run->program;
        Violation& violation = violations.emplace_back(violation_for(
            container, faults, fmt::format("needs a newer {} than the image has", code_listing(libraries_of(faults))),
            true));
        violation.notes.push_back(winner_note(container, first.run->resolution, *first.winner));
        violation.notes.push_back(first.shortfall);
        const Lookup file = container.tree.find(first.winner->real_path);
        if (file) violation.layer = file.node->layer;
        const Distribution* owner = file ? container.inventory.packages.owner(file) : nullptr;
        violation.help = first.library == "libc.so.6" ? "use a newer base image, or an older build of the program"
                                                      : fmt::format("upgrade {}, or use an older build of the program",
                                                                    owner ? owner->name : first.library);
        if (!owner || owner->manager != Manager::pip) continue;
        const Distribution* framework =
            program.python ? container.inventory.packages.find(program.python->search_path, program.module) : nullptr;
        const Version declared = framework ? framework->lowest_accepted(owner->name) : Version();
        const Version wanted = first.problem ? declared : program.cudnn;
        const std::string bound = wanted ? fmt::format(">={},<{}", wanted.text(), wanted.major() + 1) : "";
        propose(container, program, {{Change::Kind::upgrade_wheel, owner->name + bound}}, violation);
    }
    return violations;
}

}  // namespace

Rule outdated_library_rule() {
    return {"outdated-library",
            "the only copy of a library is older than the program needs",
            outdated_library_explanation,
            {"Loaded runtime CuDNN library: *", "Outdated * installation found", "version `GLIBC_*' not found",
             "version `GLIBCXX_*' not found", "version `CXXABI_*' not found", "DNN library initialization failed"},
            check_outdated_library};
}

}  // namespace imgcheck
