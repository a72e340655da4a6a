#include "frameworks/known/xla.hpp"
#include "rules/advice.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view missing_compile_tool_explanation = R"(
Triton, XLA, CuPy, Numba, MLX and FlashInfer compile kernels at first use. Imports succeed without their tools, so an import
test misses this, and it typically follows a move from a `devel` image to a `runtime` or slim one.

Add the one small package and not the whole `devel` image, or point the framework at the files if they lie
elsewhere. Whether a program compiles cannot be seen from its files, so this is a warning unless `--require jit` is
given, or the package runs the tool as it is imported, as DeepSpeed does.
)";

Remedies ways_to_point_at(const Container& container, const MissingTool& tool) {
    Strings roots;
    for (const std::string& file : container.inventory.catalog.compiler_files) {
        if (!tool.path_in_root.empty() && file.ends_with("/" + tool.path_in_root)) {
            roots.push_back(file.substr(0, file.size() - tool.path_in_root.size() - 1));
        }
    }
    for (const Installation& installation : container.inventory.installations()) {
        if (!tool.path_in_root.empty() && container.tree.exists(join_path(installation.root, tool.path_in_root))) {
            add_unique(roots, installation.root);
        }
    }
    Remedies ways;
    for (const std::string& root : roots) {
        ways.push_back({{Change::Kind::set, tool.variable,
                         tool.value_prefix.empty() ? root : with_xla_data_directory(container.environment, root)}});
        if (tool.what == "ptxas") ways.push_back({{Change::Kind::append, "PATH", root + "/bin"}});
    }
    return ways;
}

Violations check_missing_compile_tool(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const Run& run : container.runs) {
        const Program& program = run.program;
        if (program.missing_tools.empty() || container.host.has_no_gpu) continue;
        Strings names;
        std::vector<Suppliers> suppliers;
        Violation violation = violation_for(program, "");
        for (const MissingTool& tool : program.missing_tools) {
            names.push_back(tool.what);
            suppliers.push_back(tool.suppliers);
            violation.notes.push_back(fmt::format("looked for {} in {}", tool.what, tool.searched));
            append(violation.remedies, ways_to_point_at(container, tool));
        }
        const bool stops_import = std::ranges::any_of(program.missing_tools, &MissingTool::is_needed_to_import);
        violation.message = fmt::format("{} cannot find {}, so {}", program.title, listing(names),
                                        stops_import ? fmt::format("`import {}` will fail on a GPU", program.module)
                                                     : "compiling a kernel at run time will fail");
        violation.items = names;
        // A tool may come to any of the places in which frameworks look.
        violation.evidence.absent = program.workload.environment.entries("PATH");
        append(violation.evidence.absent,
               {"/usr/local/cuda", "/usr/include", program.workload.environment.get("CUDA_HOME")});
        for (const std::string& site : program.python ? program.python->install_path : Strings()) {
            violation.evidence.absent.push_back(site + "/nvidia");
        }
        // To require it is to say that the program compiles.
        if (container.requires_feature(feature::jit)) violation.conditions.clear();
        if (!container.requires_feature(feature::jit) && !stops_import) violation.impact = Impact::feature;
        violation.subject = program.directory;
        violation.variable = program.missing_tools.front().variable;
        advise_install(container, program, suppliers, violation);
        if (violation.help.empty()) violation.help = "install " + listing(names);
        violations.push_back(std::move(violation));
    }
    return violations;
}

}  // namespace

Rule missing_compile_tool_rule() {
    return {
        "missing-compile-tool",
        "compiling at run time lacks a compiler, headers, ptxas or libdevice",
        missing_compile_tool_explanation,
        {"Failed to find C compiler", "Python.h: No such file or directory", "libdevice not found at",
         "Can't find libdevice directory", "Couldn't find a suitable version of ptxas", "Couldn't invoke ptxas",
         "cannot open source file \"vector_types.h\"", "Can not find locations of CUDA headers", "Could not find nvcc"},
        check_missing_compile_tool};
}

}  // namespace imgcheck
