#include "rules/deployment/unknowns.hpp"

#include "rules/grade.hpp"
#include "rules/wording.hpp"
#include "shell/context.hpp"

namespace imgcheck {
namespace {

/// A script in the command that comes from a mount, and so may do anything before the program runs.
std::string mounted_script(const ImageVariant& variant) {
    Strings command = variant.image.entrypoint;
    append(command, variant.image.command);
    const Strings all = words(join(command, " "), " \t\n;&|()\"'");
    for (const std::string& word : all) {
        const std::string path = fold_path(join_path(variant.image.working_directory, word));
        const bool is_run = word.ends_with(".sh") || (&word == all.data() && has(word, "/") && !word.ends_with(".py"));
        const auto covers = [&](const std::string& mount) { return is_within(path, mount); };
        if (is_run && std::ranges::any_of(variant.settings.circumstances.mounts, covers)) return path;
    }
    return {};
}

/// Where the loader looked, and the files that asked or answered.
void add_paths_of(const Container& container, const Resolution& resolution, const Problem& problem, Strings& paths) {
    append(paths, {problem.name, problem.path});
    for (const LoadedObject* object : resolution.chain(problem.requester)) paths.push_back(object->path);
    if (problem.provider >= 0) paths.push_back(resolution.object(problem.provider).path);
    for (const Route& route : problem.tried) {
        Strings directories = route.directories;
        if (route.via == Via::cache) {
            append(directories, configured_directories(container.tree));
            paths.emplace_back("/etc/ld.so.cache");
        }
        for (const std::string& directory : directories) paths.push_back(join_path(directory, problem.name));
    }
}

void add_paths_of(const Container& container, const Run& run, const Violation& violation, Strings& paths) {
    const Program& program = run.program;
    append(paths, {program.directory, program.workload.executable});
    for (const LoadedObject& object : run.resolution.objects) {
        if (base_name(object.name) == violation.library && !object.elf->is_from_host()) paths.push_back(object.path);
    }
    for (const Problem& problem : run.resolution.problems) {
        if (contains(violation.problems, &problem)) add_paths_of(container, run.resolution, problem, paths);
    }
    // Another copy may come first.
    const bool is_of_search = !violation.problems.empty() || !violation.candidates.empty();
    for (const std::string& entry : is_of_search ? program.workload.environment.entries(library_path) : Strings()) {
        paths.push_back(join_path(entry, violation.library));
        if (container.tree.is_file(paths.back())) break;
    }
    if (program.role != Role::application || !program.python) return;
    for (const PythonCommand& command : container.python_commands) {
        for (const ImportedModule& module : command.imports->modules) {
            if (module.is_application && module.is_certain) paths.push_back(module.path);
        }
    }
}

void account_for_mounts(const Container& container, Violation& violation) {
    if (container.settings.circumstances.mounts.empty()) return;
    Strings paths{violation.subject};
    if (violation.subject == container.image.user && !violation.subject.empty()) paths.emplace_back("/etc/passwd");
    for (const Run& run : container.runs) {
        if (contains(violation.affected, AffectedProgram{run.program.id()})) {
            add_paths_of(container, run, violation, paths);
        }
    }
    for (const std::string& path : paths) {
        if (const std::string mount = container.mount_over(path); !mount.empty()) {
            return cast_doubt(violation, {Condition::Kind::unless_described,
                                          fmt::format("what is mounted at {} changes that", mount)});
        }
    }
}

void account_for_gpu_request(const Container& container, Violation& violation) {
    const GpuRequest request = container.settings.circumstances.gpu_request;
    const bool is_of_gpu = !violation.host_fault.empty() || is_driver_library(violation.library) ||
                           matches_any({"NVIDIA_*", "CUDA_VISIBLE_DEVICES", "CUDA_VERSION"}, violation.variable);
    if (request == GpuRequest::absent && is_of_gpu) {
        cast_doubt(violation, {Condition::Kind::if_described, "the container is given a GPU"});
    }
    const bool asks_by_variable = !is_one_of(container.environment.get("NVIDIA_VISIBLE_DEVICES"), {"", "void"});
    if (request == GpuRequest::declined && is_of_gpu && asks_by_variable) {
        cast_doubt(violation, {Condition::Kind::unless_described, "NVIDIA's runtime is the host's default"});
    }
}

}  // namespace

std::vector<Start> starts_of(const ImageVariant& variant) {
    const Circumstances& circumstances = variant.settings.circumstances;
    Environment environment = variant.environment;
    for (const auto& [name, variable] : circumstances.unknown_variables) environment.set(name, variable.value);
    std::vector<Start> starts =
        find_starts(variant.image, variant.tree, environment, variant.settings.descriptions->variables());
    if (circumstances.is_start_given) starts.resize(1);
    // No script is to blame for these.
    Start& own = starts.front();
    for (const auto& [name, variable] : circumstances.unknown_variables) {
        own.unclear_variables.erase(name);
        if (name.starts_with("LD_") && own.unclear_script == script_title("")) own.unclear_script.clear();
    }
    if (const std::string script = mounted_script(variant); !script.empty()) {
        own.installing_script = own.unclear_script = script;
    }
    return starts;
}

void doubt_if_unknown(const Container& container, const std::string& variable, Violation& violation) {
    const std::string source = container.settings.circumstances.unknown_source_of(variable);
    if (variable.empty() || source.empty()) return;
    cast_doubt(violation,
               {Condition::Kind::unless_described, fmt::format("{} gives {} a value that mends it", source, variable)});
}

void account_for_unknowns(const Container& container, Violation& violation) {
    if (severity_of(violation) != Severity::error) return;
    account_for_mounts(container, violation);
    doubt_if_unknown(container, violation.variable, violation);
    for (const Edits& edits : violation.candidates) {
        for (const Edit& edit : edits) {
            if (edit.kind != Edit::Kind::link) doubt_if_unknown(container, edit.name, violation);
        }
    }
    const Circumstances& circumstances = container.settings.circumstances;
    // A path that is not known may lead into a mount.
    if (!violation.problems.empty() && !circumstances.mounts.empty() &&
        circumstances.unknown_variables.contains(library_path)) {
        doubt_if_unknown(container, library_path, violation);
    }
    account_for_gpu_request(container, violation);
}

}  // namespace imgcheck
