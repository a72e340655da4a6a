#include "frameworks/kept_text.hpp"

#include "cuda/inventory.hpp"
#include "frameworks/descriptions.hpp"
#include "loader/system.hpp"
#include "packages/installer_text.hpp"
#include "packages/package_text.hpp"
#include "python/python_text.hpp"
#include "start/start_text.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Several descriptions may read one file, so each name gets the lines that any of them asks for.
TextKinds described_text_kinds(const std::vector<Description>& descriptions) {
    std::map<std::string, Strings> lines_by_name;
    for (const Description& description : descriptions) {
        for (const std::string& name : description.text_files) append(lines_by_name[name], description.text_lines);
    }
    TextKinds kinds;
    for (const auto& [name, patterns] : lines_by_name) {
        const auto reduce = [wanted = patterns](std::string_view bytes) { return matching_lines(bytes, wanted); };
        kinds.push_back({{name}, small_text, reduce, join(patterns, "\n")});
    }
    return kinds;
}

}  // namespace

KeepRules keep_rules_for(const std::vector<Description>& descriptions, const Strings& variables) {
    // cuDNN's parts name their cuBLAS, and an extension module names the NumPy that it was compiled against.
    // ptxas names its own release, and dash its options.
    Strings naming_files{"libcudnn*", "*.cpython-*.so", "*.abi3.so", "_*.so", "ptxas*", "dash"};
    Strings functions;
    Strings spelled = variables;
    for (const Description& description : descriptions) {
        append(naming_files, description.naming_files);
        append(functions, description.functions);
        for (const LauncherSyntax& launcher : description.launchers) append(spelled, launcher.application_variables);
    }
    TextKinds kinds = cuda_text_kinds();
    append(kinds, described_text_kinds(descriptions));
    append(kinds, package_text_kinds());
    append(kinds, installer_text_kinds());
    // This comes first, since the loader keeps something of any `.conf` file.
    kinds.push_back(supervisor_text_kind(spelled));
    append(kinds, loader_text_kinds());
    append(kinds, python_text_kinds(functions));
    append(kinds, start_text_kinds(spelled));
    return {std::move(kinds), std::move(naming_files)};
}

const KeepRules& standard_keep_rules() { return Descriptions::built_in().keep_rules(); }

}  // namespace imgcheck
