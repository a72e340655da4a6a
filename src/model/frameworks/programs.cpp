#include "frameworks/programs.hpp"

#include <ranges>
#include <set>

#include "frameworks/application.hpp"
#include "frameworks/gpu_packages.hpp"

namespace imgcheck {
namespace {

struct PythonChoice {
    Python python;
    Environment environment;
    /// The entrypoint or PATH selects it.
    bool is_selected = false;
    /// The last command that it runs, or null.
    const PythonCommand* command = nullptr;
};

bool is_same_python(const Python& a, const Python& b) { return a.prefix == b.prefix && a.version == b.version; }

std::vector<PythonChoice> python_environments(const StartedImage& started) {
    std::vector<PythonChoice> choices;
    std::set<std::pair<std::string, Version>> seen;
    const auto add = [&](PythonChoice choice) {
        if (seen.emplace(choice.python.prefix, choice.python.version).second) choices.push_back(std::move(choice));
    };
    const Environment& environment = started.start.environment;
    const auto add_executable = [&](const std::string& executable, bool is_selected) {
        if (auto python = describe_python(started.tree, executable, environment)) {
            add({std::move(*python), environment, is_selected});
        }
    };
    for (const PythonCommand& command : std::views::reverse(started.python_commands)) {
        add({command.python, command.invocation.environment, true, &command});
    }
    for (const char* name : {"python", "python3"}) {
        if (choices.empty()) add_executable(started.tree.which(name, environment.entries("PATH")), true);
    }
    for (const std::string& executable : started.inventory.catalog.interpreters) add_executable(executable, false);
    return choices;
}

std::vector<Program> programs_of(const SitePackages& site, const Description& description) {
    if (!description.installed.empty()) return find_described(site, description);
#define IMGCHECK_RUN_MODEL(model) \
    if (description.name == #model) return find_##model(site, description);
    IMGCHECK_MODELS(IMGCHECK_RUN_MODEL)
    return {};
}

Reach reach_of_described(const SitePackages& site, const Program& program, bool is_open_ended) {
    const bool is_imported =
        site.command && site.command->invocation.is_certain && site.command->certain_module_in(program.directory);
    if (is_imported) return Reach::certain;
    return is_open_ended || program.role != Role::extension ? Reach::intended : Reach::possible;
}

std::vector<Program> programs_in(const StartedImage& started, const PythonChoice& choice) {
    std::vector<Program> programs;
    const SitePackages site{started.tree,       started.inventory, choice.python,
                            choice.environment, choice.command,    programs};
    const bool is_open_ended = !site.knows_application() || started.start.is_open_ended;
    for (const Description& description : started.descriptions.all()) {
        for (Program& program : programs_of(site, description)) {
            if (program.uses_gpu()) apply_entries(site, program);
            program.reach = reach_of_described(site, program, is_open_ended);
            // Other packages pull extensions in, so their features count only if the command imports them.
            for (Load& load : program.workload.loads) {
                if (program.is_extension() && program.reach != Reach::certain && !load.feature.empty()) {
                    load.weight = Weight::optional;
                }
            }
            programs.push_back(std::move(program));
        }
    }
    append(programs, find_gpu_packages(site, is_open_ended));
    for (const PythonCommand& command : started.python_commands) {
        if (is_same_python(command.python, choice.python)) append(programs, application_programs(site, command));
    }
    if (Program rest = choice.is_selected ? other_modules(site) : Program(); !rest.workload.loads.empty()) {
        programs.push_back(std::move(rest));
    }
    for (Program& program : programs) program.is_in_selected_python = choice.is_selected;
    return programs;
}

bool is_gpu_framework(const Program& program) {
    return program.conditions.empty() &&
           (program.cpu_build ? program.cpu_build->displaced_gpu_build : program.uses_gpu());
}

std::vector<Program> find_python_programs(const StartedImage& started) {
    std::vector<Program> programs;
    std::set<std::pair<std::string, std::string>> seen;
    for (const PythonChoice& choice : python_environments(started)) {
        for (Program& program : programs_in(started, choice)) {
            // A virtual environment may share the system's packages.
            if (program.role == Role::application || seen.emplace(program.framework, program.directory).second) {
                programs.push_back(std::move(program));
            }
        }
    }
    // If the selected Python has no GPU framework, the image is there for the others.
    const bool has_framework = std::ranges::any_of(
        programs, [](const Program& one) { return one.is_in_selected_python && is_gpu_framework(one); });
    for (Program& program : programs) {
        if (has_framework && !program.is_in_selected_python) program.reach = std::min(program.reach, Reach::possible);
    }
    return programs;
}

Program declared_program(const StartedImage& started, const DeclaredWorkload& declared) {
    const std::string found = started.tree.which(declared.program, started.start.environment.entries("PATH"));
    Program program = native_program(started, found.empty() ? declared.program : found, started.start.environment);
    if (!declared.name.empty()) program.title = declared.name;
    program.reach = Reach::certain;
    program.workload.assumed_symbols = python_symbols();
    for (const std::string& library : declared.opens) program.open({library}, Weight::gpu);
    return program;
}

}  // namespace

std::vector<Program> find_programs(const StartedImage& started, const std::vector<DeclaredWorkload>& declared) {
    std::vector<Program> programs = find_python_programs(started);
    append(programs, find_julia(started));
    append(programs, find_native_programs(started, std::ranges::any_of(programs, is_gpu_framework)));
    for (const DeclaredWorkload& workload : declared) {
        Program program = declared_program(started, workload);
        std::erase_if(programs, [&](const Program& known) {
            return !known.python && known.workload.executable == program.workload.executable;
        });
        programs.push_back(std::move(program));
    }
    for (Program& program : programs) {
        std::string& directory = program.workload.working_directory;
        if (directory == "/") directory = started.image.working_directory;
    }
    std::ranges::stable_partition(programs, &Program::is_primary);
    return programs;
}

}  // namespace imgcheck
