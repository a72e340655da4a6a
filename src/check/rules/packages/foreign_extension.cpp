#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view foreign_extension_explanation = R"(
torch has no stable C++ interface, so a compiled extension works only with the release, and often the very build,
that it was compiled against. Prebuilt wheels break on NGC's own torch, and any extension breaks when a later step
replaces torch.

Install the release of the extension that was made for this torch, or build it from source with
`--no-build-isolation`. No change of the path helps.
)";

/// What to ask pip for, beside the pinned framework. Nothing if pip would only bring the same files again.
std::string matching_release(const Distribution& extension, const Distribution& framework, const Description& base) {
    const Version installed = Version::parse(framework.version).first(3);
    if (contains(base.extensions.numbered_alike, extension.name) && Version::parse(extension.version) > installed) {
        return extension.name + "==" + installed.text();
    }
    const auto is_pin = [&](const Requirement& one) {
        return one.name == framework.name && matches("[=~]=*", one.specifier);
    };
    const Version lowest = extension.lowest_accepted(framework.name);
    const bool is_excluded =
        std::ranges::any_of(extension.requirements, is_pin) ? lowest != installed : lowest > installed;
    return is_excluded ? extension.name : "";
}

Violation built_for_another(const Container& container, const std::vector<Fault>& faults) {
    const Program& program = faults.front().run->program;
    const Description& base = *program.base;
    const Distribution* framework = container.inventory.packages.find(program.python->search_path, base.module);
    const Lookup file = container.tree.find(faults.front().requester_object().real_path);
    const Distribution* owner = container.inventory.packages.owner(file);
    const bool is_imported = program.role == Role::application;
    const std::string culprit = owner ? owner->title() : base_name(file.real_path);
    Violation violation = violation_for(
        container, faults,
        fmt::format("{}was built against another {} than {}", is_imported ? "imports " + culprit + ", which " : "",
                    base.module, framework ? framework->version : "the installed one"));
    violation.notes.push_back(shortened(faults.front().shortfall, 200));
    violation.layer = file.node->layer;
    violation.subject += " " + (is_imported ? culprit : program.title);
    if (const Version wanted = owner ? owner->lowest_accepted(base.module) : Version()) {
        violation.notes.push_back(fmt::format("its metadata asks for {} {}", base.module, wanted.text()));
    }
    if (framework && framework->layer > violation.layer) {
        violation.notes.push_back(base.module + " was replaced afterwards, in " +
                                  container.image.describe_layer(framework->layer));
        violation.layer = framework->layer;
    }
    violation.help =
        fmt::format("install the release that was made for this {0}, or build it against this {0}", base.module);
    if (!framework || !owner) return violation;
    propose(container, program, {{Change::Kind::find_release, owner->name, framework->name}}, violation);
    propose(container, program, {{Change::Kind::find_release, framework->name, owner->name}}, violation);
    if (const std::string wanted = matching_release(*owner, *framework, base); !wanted.empty()) {
        propose(container, program,
                {{Change::Kind::uninstall_wheel, owner->name},
                 {Change::Kind::install_wheel, wanted},
                 {Change::Kind::install_wheel, framework->name + "==" + framework->version}},
                violation);
    }
    return violation;
}

Violations check_foreign_extension(const Diagnosis& diagnosis) {
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::foreign_extension)) {
        violations.push_back(built_for_another(diagnosis.container, faults));
    }
    return violations;
}

}  // namespace

Rule foreign_extension_rule() {
    return {
        "foreign-extension",
        "an extension was built against another torch",
        foreign_extension_explanation,
        {"undefined symbol: _ZN2at*", "undefined symbol: _ZN3c10*", "undefined symbol: _ZNK3c10*",
         "undefined symbol: _ZN5torch*", "undefined symbol: _ZNK5torch*", "operator torchvision::nms does not exist"},
        check_foreign_extension};
}

}  // namespace imgcheck
