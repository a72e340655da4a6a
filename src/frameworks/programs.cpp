#include "frameworks/programs.hpp"

#include <ranges>

#include "frameworks/site.hpp"

namespace imgcheck {
namespace {

struct PythonChoice {
    Python python;
    Environment environment;
    /// The entrypoint or PATH selects it.
    bool is_selected = false;
};

std::vector<PythonChoice> python_environments(const Scene& scene) {
    std::vector<PythonChoice> choices;
    const auto add = [&](const std::string& executable, const Environment& environment, bool is_selected) {
        std::optional<Python> python = describe_python(scene.tree, executable, environment);
        const auto is_same = [&](const PythonChoice& known) {
            return known.python.prefix == python->prefix && known.python.version == python->version;
        };
        if (python && std::ranges::none_of(choices, is_same)) {
            choices.push_back({std::move(*python), environment, is_selected});
        }
    };
    for (const auto& [arguments, environment] : std::views::reverse(scene.start.invocations)) {
        if (base_name(arguments.front()).starts_with("python")) add(arguments.front(), environment, true);
    }
    for (const char* name : {"python", "python3"}) {
        if (choices.empty()) {
            add(scene.tree.which(name, scene.start.environment.entries("PATH")), scene.start.environment, true);
        }
    }
    for (const std::string& executable : scene.inventory.catalog.interpreters) {
        add(executable, scene.start.environment, false);
    }
    return choices;
}

std::vector<Program> programs_in(const Scene& scene, const PythonChoice& choice) {
    std::vector<Program> programs;
    const Site site{scene.tree, scene.inventory, choice.python, choice.environment, programs};
#define IMGCHECK_FIND_FRAMEWORK(name) append(programs, find_##name(site));
    IMGCHECK_FRAMEWORKS(IMGCHECK_FIND_FRAMEWORK)
    for (Program& program : programs) program.is_primary = choice.is_selected;
    return programs;
}

bool is_gpu_framework(const Program& program) {
    return program.condition.empty() &&
           (program.cpu_build ? program.cpu_build->displaced_gpu_build : program.skipped.empty());
}

std::vector<Program> find_python_programs(const Scene& scene) {
    std::vector<Program> programs;
    for (const PythonChoice& choice : python_environments(scene)) {
        for (Program& program : programs_in(scene, choice)) {
            // A virtual environment may share the system's packages.
            const auto is_same = [&](const Program& known) { return known.directory == program.directory; };
            if (std::ranges::none_of(programs, is_same)) programs.push_back(std::move(program));
        }
    }
    if (std::ranges::none_of(programs, [](const Program& one) { return one.is_primary && is_gpu_framework(one); })) {
        for (Program& program : programs) program.is_primary = true;
    }
    return programs;
}

Program declared_program(const Scene& scene, const DeclaredWorkload& declared) {
    const std::string found = scene.tree.which(declared.program, scene.start.environment.entries("PATH"));
    Program program = native_program(scene, found.empty() ? declared.program : found, scene.start.environment);
    if (!declared.name.empty()) program.title = declared.name;
    program.is_primary = true;
    program.workload.assumed_symbols = python_symbols();
    for (const std::string& library : declared.opens) program.open({library}, Weight::gpu);
    return program;
}

}  // namespace

std::vector<Program> find_programs(const Scene& scene, const std::vector<DeclaredWorkload>& declared) {
    std::vector<Program> programs = find_python_programs(scene);
    append(programs, find_julia(scene));
    append(programs, find_native_programs(scene, std::ranges::any_of(programs, is_gpu_framework)));
    for (const DeclaredWorkload& workload : declared) {
        Program program = declared_program(scene, workload);
        std::erase_if(programs, [&](const Program& known) {
            return !known.python && known.workload.executable == program.workload.executable;
        });
        programs.push_back(std::move(program));
    }
    for (Program& program : programs) program.workload.working_directory = scene.image.working_directory;
    std::ranges::stable_sort(programs, std::greater(), &Program::is_primary);
    return programs;
}

}  // namespace imgcheck
