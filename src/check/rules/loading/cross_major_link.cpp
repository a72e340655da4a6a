#include "analysis/copies.hpp"
#include "rules/advice.hpp"
#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view cross_major_link_explanation = R"(
`ln -s libcublas.so.12 libcublas.so.11` silences "cannot open shared object file" and nothing else. Majors differ in
their binary interface. A program that links the library fails the loader's version check, and one that opens it at
run time calls functions with the wrong arguments.

Remove the link. Then install the major that the program was built for, or a build of the program for the major that
is installed.
)";

Violations check_cross_major_link(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::cross_major_link)) {
        Violation& violation = violations.emplace_back(
            violation_for(container, faults, "gets another major's library for " + code_listing(libraries_of(faults))));
        std::vector<std::pair<std::string, std::string>> real_copies;
        Strings links;
        for (const Fault& fault : faults) {
            violation.notes.push_back(fmt::format("{} is really {}", fault.winner->path, fault.winner->elf->soname));
            links.push_back(fault.winner->path);
            const Strings copies = fitting_copies(container, fault.run->program, fault.library);
            if (!copies.empty()) real_copies.emplace_back(fault.library, copies.front());
        }
        const Node* link = container.tree.entry(faults.front().winner->path);
        violation.layer = link ? link->layer : -1;
        if (const std::string layer = container.image.describe_layer(violation.layer); !layer.empty()) {
            violation.notes.push_back("made in " + layer);
        }
        violation.help = "remove the links, then use a build for the installed CUDA";
        if (real_copies.size() == faults.size()) violation.remedies = ways_to_reach(container, real_copies);
        advise_install(container, faults, violation, changes_for(Change::Kind::delete_file, links));
    }
    return violations;
}

}  // namespace

Rule cross_major_link_rule() {
    return {"cross-major-link",
            "a library of one major is linked or copied under another major's name",
            cross_major_link_explanation,
            {"version `libcu*' not found", "version libcu* not defined in file"},
            check_cross_major_link};
}

}  // namespace imgcheck
