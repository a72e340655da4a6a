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

Findings check_foreign_extension(const Evidence& evidence) {
    const Context& context = evidence.context;
    Findings findings;
    for (const std::vector<Fault>& faults : evidence.grouped(Cause::foreign_extension)) {
        const Program& program = faults.front().run->program;
        const Strings roots = program.python ? program.python->search_path : Strings();
        const Package* torch = context.inventory.packages.find(roots, "torch");
        const Lookup file =
            context.tree.find(faults.front().run->resolution.object(faults.front().requester).real_path);
        const Package* owner = context.inventory.packages.owner(file);
        Finding& finding = findings.emplace_back(finding_for(
            context, faults, "was built against another torch than " + (torch ? torch->version : "the installed one")));
        finding.notes.push_back(shortened(faults.front().shortfall, 200));
        finding.layer = file.node->layer;
        finding.subject += " " + program.title;
        if (const Version wanted = owner ? owner->lowest_accepted("torch") : Version())
            finding.notes.push_back("its metadata asks for torch " + wanted.text());
        if (torch && torch->layer > finding.layer) {
            finding.notes.push_back("torch was replaced afterwards, in " + context.image.describe_layer(torch->layer));
            finding.layer = torch->layer;
        }
        finding.help = "install the release that was made for this torch, or build it against this torch";
        if (!torch || !owner) continue;
        // pip picks the release whose own requirement admits the pinned torch.
        finding.command = pip_command(context, program, "uninstall -y " + shell_quote(owner->name)) + " && " +
                          pip_command(context, program,
                                      fmt::format("install {} {}", shell_quote(owner->name),
                                                  shell_quote("torch==" + torch->version)));
    }
    return findings;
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
