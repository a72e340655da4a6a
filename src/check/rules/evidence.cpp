#include "rules/evidence.hpp"

#include <utility>

#include "rules/wording.hpp"

namespace imgcheck {
namespace {

class EvidenceCollector {
public:
    explicit EvidenceCollector(const Container& container)
        : container_(container), cached_directories_(configured_directories(container.tree)) {
        append(cached_directories_, container.start.ldconfig_directories.value_or(Strings()));
        for (const Run& run : container.runs) {
            runs_.emplace(run.program.workload.executable + run.program.directory, &run);
        }
    }

    void complete(Violation& violation) const {
        Evidence& evidence = violation.evidence;
        std::optional<Moment> earliest;
        for (const AffectedProgram& affected : violation.affected) {
            for (auto [at, end] = runs_.equal_range(affected.id.executable + affected.id.directory); at != end; ++at) {
                if (at->second->program.id() != affected.id) continue;
                const Moment moment = add_run(*at->second, violation);
                earliest = std::min(earliest.value_or(moment), moment);
            }
        }
        if (!violation.variable.empty()) add_unique(evidence.variables, violation.variable);
        for (const Remedy& remedy : violation.remedies) {
            for (const Change& change : remedy.changes) {
                if (change.is_of_variable()) add_unique(evidence.variables, change.name);
            }
        }
        if (earliest) evidence.moment = *earliest;
        // The runtime reads NVIDIA's variables before any script can set them.
        if (matches_any({"NVIDIA_*", "CUDA_VERSION"}, violation.variable)) {
            evidence.moment = {};
        } else if (!earliest && evidence.moment == Moment() && !evidence.variables.empty()) {
            evidence.moment.step = container_.start.main_step;
        }
    }

private:
    /// Returns when the program meets the fault.
    Moment add_run(const Run& run, Violation& violation) const {
        const Program& program = run.program;
        Evidence& evidence = violation.evidence;
        const PythonCommand* command = command_of(program);
        const ImportedModule* importer = command ? command->certain_module_in(program.directory) : nullptr;
        bool has_problem = false;
        for (const Problem& problem : run.resolution.problems) {
            if (!contains(violation.problems, &problem)) continue;
            add_problem(run, problem, evidence);
            const bool is_first = !std::exchange(has_problem, true);
            for (const std::string& name :
                 command ? run.resolution.load_of(problem.attempt).imported_through : Strings()) {
                const ImportedModule* module = command->module_named(name);
                if (module && !module->path.empty()) evidence.read.push_back(module->path);
                if (module && is_first) importer = module;
            }
        }
        add_winner(run, violation);
        // No other build of the program would get another driver.
        if (!has_problem && !is_driver_library(violation.library)) {
            evidence.read.push_back(program.python ? program.directory : program.workload.executable);
        }
        if (command) return {.step = command->invocation.step, .tick = importer ? importer->tick : SIZE_MAX};
        const Invocation* invocation = find_first(container_.start.invocations, [&](const Invocation& one) {
            return !program.python && one.is_certain && one.arguments.front() == program.workload.executable;
        });
        return {.step = invocation ? invocation->step : container_.start.main_step, .tick = SIZE_MAX};
    }

    /// The first Python process that always imports the program, or null.
    const PythonCommand* command_of(const Program& program) const {
        return find_first(container_.python_commands, [&](const PythonCommand& command) {
            if (!program.python || program.python->prefix != command.python.prefix) return false;
            const std::vector<ImportedModule>& modules = command.imports->modules;
            if (program.role != Role::application) return command.certain_module_in(program.directory) != nullptr;
            return !modules.empty() && modules.front().path == program.directory;
        });
    }

    void add_problem(const Run& run, const Problem& problem, Evidence& evidence) const {
        const Resolution& resolution = run.resolution;
        for (const LoadedObject* object : resolution.chain(problem.requester)) {
            if (object->parent >= 0 || !run.program.python) evidence.read.push_back(object->path);
        }
        if (problem.requester < 0) evidence.read.push_back(run.program.workload.executable);
        if (!problem.path.empty()) evidence.read.push_back(problem.path);
        if (problem.provider >= 0) evidence.read.push_back(resolution.object(problem.provider).path);
        if (problem.kind == Problem::Kind::not_found) return add_search(run, problem, evidence);
        // Any library that it needs might define the symbol.
        Strings names = problem.name.empty() ? resolution.object(problem.requester).elf->needed : Strings{problem.name};
        for (const std::string& name : names) {
            const LoadedObject* loaded = resolution.loaded(name);
            if (loaded && loaded->route.via != Via::system && loaded->route.via != Via::cache) {
                evidence.read.push_back(loaded->path);
            }
            add_earlier_places(run.program, name, evidence);
        }
        append(evidence.searches, {library_path, "LD_PRELOAD"});
    }

    void add_search(const Run& run, const Problem& problem, Evidence& evidence) const {
        const Load& load = run.resolution.load_of(problem.attempt);
        Strings directories;
        for (const Route& route : problem.tried) {
            append(directories, route.directories);
            if (route.via == Via::cache) append(directories, cached_directories_);
        }
        for (const std::string& name : contains(load.names, problem.name) ? load.names : Strings{problem.name}) {
            add_unique(evidence.names, base_name(name));
            if (has(name, "/")) evidence.absent.push_back(name);
            for (const std::string& directory : has(name, "/") ? Strings() : directories) {
                evidence.absent.push_back(
                    join_path(join_path(run.program.workload.working_directory, directory), name));
            }
        }
        if (has(problem.name, "/")) return;
        // Packages open NVIDIA's wheels by path.
        if (run.program.python && is_cuda_library(problem.name)) {
            for (const std::string& site : run.program.python->install_path) {
                evidence.absent.push_back(site + "/nvidia");
            }
            evidence.read.push_back(run.program.directory);
        }
        const bool is_in_image = !container_.inventory.catalog.libraries_like(problem.name + "*").empty();
        append(is_in_image ? evidence.variables : evidence.searches, {library_path, "LD_PRELOAD"});
        append(is_in_image ? evidence.absent : evidence.searches,
               {"/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d"});
    }

    /// The copy that is loaded may go, or another come before it.
    void add_winner(const Run& run, Violation& violation) const {
        Evidence& evidence = violation.evidence;
        for (const LoadedObject& object : run.resolution.objects) {
            if (object.elf->is_from_host() ||
                (base_name(object.name) != violation.library && object.elf->soname != violation.library) ||
                violation.library.empty()) {
                continue;
            }
            evidence.read.push_back(object.path);
            if (object.route.via == Via::cache) evidence.absent.emplace_back("/etc/ld.so.cache");
            add_earlier_places(run.program, base_name(object.name), evidence);
        }
    }

    void add_earlier_places(const Program& program, const std::string& name, Evidence& evidence) const {
        add_unique(evidence.names, name);
        for (const std::string& entry : program.workload.environment.entries(library_path)) {
            if (container_.tree.is_file(join_path(entry, name))) break;
            evidence.absent.push_back(join_path(entry, name));
        }
    }

    const Container& container_;
    Strings cached_directories_;
    std::multimap<std::string, const Run*> runs_;
};

}  // namespace

void add_evidence(const Container& container, Violations& violations) {
    std::optional<EvidenceCollector> collector;
    for (Violation& violation : violations) {
        if (violation.impact != Impact::failure || violation.reach < Reach::intended) continue;
        if (!collector) collector.emplace(container);
        collector->complete(violation);
    }
}

}  // namespace imgcheck
