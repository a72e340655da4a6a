#include "repair/trial.hpp"

#include "packages/python_version.hpp"

#include "support/path.hpp"

namespace imgcheck {
namespace {

PreviewedBuild previewed_with(const EditedFiles& files, ScanOptions scan, PreviewOptions preview) {
    scan.dockerfile.text = files.dockerfile;
    preview.replaced_files = files.requirements;
    return preview_build(scan, std::move(preview));
}

bool has_word(std::string_view text, std::string_view word) {
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        // In an outline, a letter for the kind of step comes straight before the first word.
        const bool starts = at < 2 || !is_name_char(text[at - 1]) || text[at - 2] == '\n';
        if (starts && (end == text.size() || !is_name_char(text[end]))) return true;
    }
    return false;
}

/// A module that may have any name gives no finding, so its package must spell the name somewhere.
bool spells_name(const FileTree& tree, const PythonCommand& command, const std::string& whole) {
    const ImportedModule* top = command.module_named(before(whole, "."));
    if (!top) top = command.module_named(whole.substr(0, whole.rfind('.')));
    if (!top) return false;
    const std::string name = whole.substr(whole.rfind('.') + 1);
    const auto spells = [&](const std::string& path, const Node& node) {
        return before(base_name(path), ".") == name || (node.body && has_word(node.body->source_outline(), name));
    };
    const Lookup file = tree.find(top->path);
    bool is_found = file && spells(top->path, *file.node);
    if (!base_name(top->path).starts_with("__init__.")) return is_found;
    tree.walk(dir_name(top->path),
              [&](const std::string& path, const Node& node) { return !(is_found = is_found || spells(path, node)); });
    return is_found;
}

std::string unmet_need(const Trial& after, const Finding& finding) {
    const Container& container = after.scan.container();
    const auto in_any_command = [&](const auto& test) { return std::ranges::any_of(container.python_commands, test); };
    if (finding.rule == "missing-name") {
        for (const std::string& name : finding.items) {
            if (!in_any_command([&](const PythonCommand& one) { return spells_name(container.tree, one, name); })) {
                return name;
            }
        }
    } else if (const std::string& module = finding.evidence.module; !module.empty()) {
        const auto is_it = [&](const ImportedModule& one) { return (one.name + ".").starts_with(module + "."); };
        if (!in_any_command(
                [&](const PythonCommand& one) { return find_first(one.imports->modules, is_it) != nullptr; })) {
            return module;
        }
    }
    // The path is mended afterwards, and a library that stays off it is a finding of its own.
    for (const std::string& library : finding.libraries) {
        if (!after.scan.inventory.catalog.libraries.contains(library)) return library;
    }
    return {};
}

}  // namespace

Trial::Trial(PackagePlan tried, EditedFiles edited, const RepairRequest& request)
    : plan(std::move(tried)),
      files(std::move(edited)),
      built(previewed_with(files, request.scan, request.preview)),
      scan(built.image, request.scan, request.deployed),
      fix(scan) {}

const Distribution* Trial::wheel(const std::string& python, const std::string& project) const {
    const std::optional<Python> known = describe_python(scan.image.tree, python, scan.image.environment);
    const Distribution* found = known ? scan.inventory.packages.find(known->search_path, project) : nullptr;
    return found && found->manager == Manager::pip ? found : nullptr;
}

std::string doubt_of_cure(const Trial& before, const Trial& after, const Finding& finding, bool keeps_need) {
    for (const Unknown& unknown : after.built.image.unknowns) {
        const auto is_same = [&](const Unknown& old) { return old.what == unknown.what; };
        if (unknown.effect != Unknown::Effect::none && !find_first(before.built.image.unknowns, is_same)) {
            return "a preview cannot tell " + unknown.what;
        }
    }
    for (const InstallCall& call : after.files.obstacles.empty() ? before.built.installs : InstallCalls()) {
        for (const Requirement& pin : call.request.requirements) {
            const Distribution* old = is_exact_specifier(pin.specifier) ? before.wheel(call.python, pin.name) : nullptr;
            const Distribution* now =
                old && specifier_accepts(pin.specifier, old->version) ? after.wheel(call.python, pin.name) : nullptr;
            if (now && !specifier_accepts(pin.specifier, now->version)) {
                return fmt::format("it would undo your pin `{}`", pin.text());
            }
        }
    }
    for (const Run& run : before.scan.container().runs) {
        const Program& program = run.program;
        const auto is_it = [&](const Run& one) {
            return one.program.module == program.module && one.program.uses_gpu();
        };
        if (program.is_primary() && program.role == Role::framework && program.uses_gpu() &&
            !find_first(after.scan.container().runs, is_it)) {
            return program.title + " would no longer be seen to use the GPU";
        }
    }
    const Finding* left = find_same(after.findings(), finding);
    if (left && left->libraries == finding.libraries && left->items == finding.items) return "the finding stays";
    const std::string need = keeps_need && !left ? unmet_need(after, finding) : "";
    return need.empty() ? "" : fmt::format("`{}` is still not seen", need);
}

}  // namespace imgcheck
