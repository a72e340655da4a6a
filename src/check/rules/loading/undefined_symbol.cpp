#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view undefined_symbol_explanation = R"(
A file refers to a symbol that nothing in the process defines, and no copy of any library that it needs would supply
it. It was linked against other libraries than the image has.

Rebuild it in this image. For a Python package this is a warning, since the package may load the missing library in
a way of its own.
)";

Violations check_undefined_symbol(const Diagnosis& diagnosis) {
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::unbound)) {
        const Fault& first = faults.front();
        Violation& violation = violations.emplace_back(
            violation_for(diagnosis.container, faults, fmt::format("has an undefined symbol in `{}`", first.library)));
        if (first.run->program.python) violation.conditions.push_back({Condition::Kind::unless_package_defines});
        violation.notes.push_back(fmt::format("nothing in the process defines `{}`", shortened(first.shortfall, 200)));
        violation.layer = diagnosis.container.tree.layer_of(first.requester_object().real_path);
        violation.help = "rebuild it against the libraries of this image";
    }
    return violations;
}

}  // namespace

Rule undefined_symbol_rule() {
    return {"undefined-symbol",
            "no loaded library defines a symbol",
            undefined_symbol_explanation,
            {"undefined symbol: *", "symbol lookup error", "Error relocating *: symbol not found"},
            check_undefined_symbol};
}

}  // namespace imgcheck
