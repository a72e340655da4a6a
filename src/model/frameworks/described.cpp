// Turns a description's entries into a program's loads, tools and verdict on its build.
#include "frameworks/placeholders.hpp"

namespace imgcheck {
namespace {

class DescribedProgram {
public:
    DescribedProgram(const SitePackages& site, Program& program) : site_(site), program_(program) {}

    /// The files that fit any of the patterns. One that is not absolute is looked for along `sys.path`.
    Strings files(const Strings& patterns) const {
        Strings found;
        for (const std::string& pattern : expanded(patterns)) {
            append(found,
                   pattern.starts_with('/') ? site_.tree.glob(pattern) : site_.python.find_all(site_.tree, pattern));
        }
        std::erase_if(found, [&](const std::string& path) {
            const std::string name = base_name(path);
            return !site_.tree.exists(path) || (matches("*.cpython-*.so", name) && !site_.python.imports(name));
        });
        return found;
    }

    void apply(const Description& description) {
        for (const std::string& path : files(description.cuda_from)) {
            if (!program_.cuda) program_.cuda = cuda_needed_by(site_.tree.find(path).elf());
        }
        for (const DescribedCpuBuild& entry : description.cpu_builds) {
            if (entry.builds.holds(program_) && is_cpu_build(entry)) return mark_as_cpu_build(entry);
        }
        append(program_.core_libraries, description.kernels);
        for (const DescribedLoad& load : description.loads) {
            if (load.builds.holds(program_)) add_load(load);
        }
        for (const DescribedTool& tool : description.tools) {
            // The first entry for a tool that fits the build counts.
            const bool is_known = std::ranges::count(program_.missing_tools, tool.missing.what, &MissingTool::what) > 0;
            if (!is_known && tool.builds.holds(program_) && !is_present(tool)) add_missing(tool.missing);
            if (tool.missing.what == "ptxas" && tool.builds.holds(program_)) add_assemblers(tool);
        }
    }

private:
    Strings expanded(const Strings& patterns) const {
        Strings all;
        for (const std::string& pattern : patterns) append(all, expand_placeholders(pattern, site_, program_));
        return all;
    }

    std::string text(const std::string& pattern) const { return join(expanded({pattern}), ", "); }

    /// The variable in these patterns without which they would name other files, or nothing.
    std::string choosing_variable(const Strings& patterns) const {
        for (const std::string& pattern : patterns) {
            const std::string name(before(before(after(pattern, "{$"), "}"), ":"));
            if (site_.environment.get(name).empty()) continue;
            Environment without = site_.environment;
            without.unset(name);
            const SitePackages usual{site_.tree, site_.inventory, site_.python, without, site_.command, site_.programs};
            if (DescribedProgram(usual, program_).files(patterns) != files(patterns)) return name;
        }
        return {};
    }

    bool is_cpu_build(const DescribedCpuBuild& entry) const {
        if (!entry.unless_file.empty()) return files(entry.unless_file).empty();
        const Strings libraries = files(entry.unless_cuda_in);
        return !libraries.empty() && std::ranges::none_of(libraries, [&](const std::string& path) {
            const ElfFacts* elf = site_.tree.find(path).elf();
            return !elf || !elf->device_code.empty() || std::ranges::any_of(elf->needed, is_cuda_library);
        });
    }

    void mark_as_cpu_build(const DescribedCpuBuild& entry) {
        CpuBuild& build = program_.cpu_build.emplace(entry.build);
        build.reason = text(build.reason);
        build.chosen_by = choosing_variable(entry.unless_file);
        build.displaced_gpu_build = !entry.displaced.empty() && site_.package(entry.displaced);
        for (const Change& change : std::exchange(build.cure, {})) {
            const Strings names = expanded({change.name});
            if (names.empty()) return build.cure.clear();
            append(build.cure, changes_for(change.kind, names));
        }
    }

    Strings alternatives(const DescribedLoad& load) const {
        const Strings patterns = expanded(load.names);
        Strings names;
        for (const std::string& pattern : patterns) {
            append(names, has(pattern, "/") ? files({pattern}) : Strings{pattern});
        }
        // A file that is absent is still asked for, so that its loss is reported.
        if (names.empty() && !patterns.empty()) names = {join_path(dir_name(program_.directory), patterns.front())};
        return names;
    }

    void add_load(const DescribedLoad& load) {
        const Strings callers = has(load.from, "/") ? files({load.from}) : Strings{load.from};
        if (callers.empty()) return;
        const auto open = [&](const Strings& names) {
            if (names.empty()) return;
            Load& opened = program_.open(names, load.weight, callers.front(), load.feature);
            opened.only_if = load.only_if;
            opened.chosen_by = choosing_variable(load.names);
        };
        if (!load.is_named_in_file) return open(alternatives(load));
        const ElfFacts* caller = site_.tree.find(callers.front()).elf();
        for (const std::string& name : caller ? caller->named_libraries : Strings()) {
            if (matches_any(load.names, name)) open({name});
        }
    }

    bool is_present(const DescribedTool& tool) const {
        const auto is_on_path = [&](const std::string& command) {
            return !site_.tree.which(before(command, " "), site_.environment.entries("PATH")).empty();
        };
        return !files(tool.files).empty() || std::ranges::any_of(expanded(tool.programs), is_on_path);
    }

    void add_assemblers(const DescribedTool& tool) {
        for (const std::string& command : expanded(tool.programs)) {
            const std::string path = site_.tree.which(command, site_.environment.entries("PATH"));
            if (!path.empty()) program_.assemblers.push_back(path);
        }
        append(program_.assemblers, files(tool.files));
    }

    void add_missing(MissingTool tool) {
        for (std::string* field : {&tool.searched, &tool.suppliers.apt, &tool.suppliers.pip, &tool.suppliers.conda}) {
            *field = text(*field);
        }
        if (tool.searched.empty()) tool.searched = "the places that its description names";
        program_.missing_tools.push_back(std::move(tool));
    }

    const SitePackages& site_;
    Program& program_;
};

}  // namespace

void apply_entries(const SitePackages& site, Program& program) {
    DescribedProgram(site, program).apply(*program.description);
}

std::vector<Program> find_described(const SitePackages& site, const Description& description) {
    const std::string_view setting = description.disabled_by;
    if (!setting.empty() && site.environment.get(before(setting, "=")) == after(setting, "=")) return {};
    Program unknown;
    const Strings signs = DescribedProgram(site, unknown).files(description.installed);
    const Program* base = description.extends.empty() ? nullptr : site.gpu_program(description.extends);
    if (signs.empty() || (!description.extends.empty() && !base)) return {};

    const Distribution* package = site.distribution(description);
    Program program = site.new_program(description, package ? package->version : "", site.top_folder(signs.front()));
    if (base) extend(program, *base);
    if (!description.cuda_from_distribution.empty()) {
        program.cuda = Version::parse(site.version_of(description.cuda_from_distribution)).first(1);
    }
    return {program};
}

}  // namespace imgcheck
