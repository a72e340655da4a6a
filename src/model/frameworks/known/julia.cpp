// CUDA.jl takes its toolkit from artifacts in the depot, unless a preference asks for the local one. The artifact is
// chosen when the package is precompiled: with no driver and no version preference, as in an image build, none is.
#include "frameworks/programs.hpp"
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

/// The lines under [CUDA_Runtime_jll] in the first preferences file that has any.
std::string runtime_preferences(const StartedImage& started, const std::string& depot) {
    Strings projects{started.start.environment.get("JULIA_PROJECT"), started.image.working_directory,
                     depot + "/environments/*"};
    append(projects, started.start.environment.entries("JULIA_LOAD_PATH"));
    append(projects, {"/usr/local/share/julia/environments/*", "/*", "/*/*"});
    for (const std::string& project : projects) {
        for (const std::string& file :
             project.starts_with('/') ? started.tree.glob(project + "/*P[r][eo][fj]*.toml") : Strings()) {
            const std::string_view section = before(after(started.tree.text(file), "CUDA_Runtime_jll]"), "[");
            if (!trim(section).empty()) return std::string(section);
        }
    }
    return {};
}

void add_artifact_loads(const Strings& runtimes, Program& julia, const FileTree& tree) {
    const std::string directory = dir_name(runtimes.back());
    // JLL packages open their libraries by path, so only what those need in turn is searched for.
    for (const std::string& path : tree.glob(directory + "/lib*.so")) {
        if (component_of(path)) julia.open({path}, Weight::gpu);
    }
    julia.own_toolkit = julia.directory + "/artifacts";
    julia.conditions.push_back({Condition::Kind::if_described, "CUDA.jl opens its libraries in this order"});
}

const Change fetch_runtime{Change::Kind::run, "julia -e 'using CUDA; CUDA.precompile_runtime()'"};

/// Where CUDA_Runtime_Discovery looks. A variable that names a directory shuts out the usual places.
Strings local_toolkit_roots(const StartedImage& started) {
    const Environment& environment = started.start.environment;
    Strings roots;
    for (const char* variable : {"CUDA_PATH", "CUDA_HOME", "CUDA_ROOT"}) {
        if (started.tree.exists(environment.get(variable))) roots.push_back(environment.get(variable));
    }
    if (!roots.empty()) return roots;
    const std::string assembler = started.tree.which("ptxas", environment.entries("PATH"));
    if (!assembler.empty()) roots.push_back(dir_name(dir_name(assembler)));
    for (const char* pattern : {"/usr/share/cuda", "/usr/lib/nvidia-cuda-toolkit", "/opt/cuda", "/usr/local/cuda",
                                "/opt/cuda-*", "/usr/local/cuda-*"}) {
        append(roots, started.tree.glob(pattern));
    }
    return roots;
}

/// It takes the first of a library's names that loads, the unversioned one before any other.
Strings local_names(const FileTree& tree, const Strings& roots, const std::string& stem) {
    Strings names;
    for (const bool is_versioned : {false, true}) {
        for (const std::string& root : roots) {
            for (const char* folder : {"lib", "lib64", "targets/*-linux/lib", "extras/CUPTI/lib64"}) {
                append(names, tree.glob(fmt::format("{}/{}/lib{}.so{}", root, folder, stem, is_versioned ? ".*" : "")));
            }
        }
        if (!is_versioned) names.push_back(fmt::format("lib{}.so", stem));
    }
    for (const Version& cuda : {Version{13}, Version{12}, Version{11, 8}}) add_unique(names, soname_in(stem, cuda));
    return names;
}

/// The discovery gives up on the whole toolkit if one part is missing. Its releases differ in the lesser parts.
void add_local_toolkit(const StartedImage& started, Program& julia) {
    const Strings roots = local_toolkit_roots(started);
    for (const std::string stem : {"cudart", "cufft", "cublas", "cusparse", "cusolver", "curand", "cupti"}) {
        julia.open(local_names(started.tree, roots, stem), Weight::gpu);
    }
    for (const std::string stem : {"cusolverMg", "nvperf_host", "nvperf_target"}) {
        const Load& load = julia.open(local_names(started.tree, roots, stem), Weight::gpu);
        julia.load_conditions[load.names.front()] = {
            {Condition::Kind::if_described, "its release of CUDA_Runtime_Discovery demands that"}};
    }
    for (const std::string path : {"bin/ptxas", "bin/nvdisasm", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc"}) {
        const auto holds_it = [&](const std::string& root) { return started.tree.exists(join_path(root, path)); };
        const std::string name = base_name(path);
        if (std::ranges::any_of(roots, holds_it) ||
            !started.tree.which(name, julia.workload.environment.entries("PATH")).empty()) {
            continue;
        }
        julia.missing_tools.push_back(
            {name, "CUDA_PATH, CUDA_HOME, CUDA_ROOT, PATH and the usual places", {}, path, "CUDA_HOME"});
    }
}

}  // namespace

std::vector<Program> find_julia(const StartedImage& started) {
    std::vector<Program> programs;
    const Environment& environment = started.start.environment;
    std::string executable = started.tree.which("julia", environment.entries("PATH"));
    for (const std::string& depot : started.inventory.catalog.julia_depots) {
        Program julia{.title = "CUDA.jl in " + depot,
                      .framework = "julia",
                      .description = &started.descriptions.named("julia"),
                      .directory = depot,
                      .workload = {executable, environment}};
        const bool is_in_use =
            contains(environment.entries("JULIA_DEPOT_PATH"), depot) || depot == environment.get("HOME") + "/.julia";
        julia.reach = is_in_use ? Reach::intended : Reach::possible;
        const std::string preferences = runtime_preferences(started, depot);
        julia.cuda = Version::parse(assigned_value(preferences, "version"));
        Strings runtimes = started.tree.glob(depot + "/artifacts/*/lib/libcudart.so");
        std::erase_if(runtimes, [&](const std::string& path) {
            const Version release = Version::parse(library_suffix(started.tree.real_path(path)));
            return julia.cuda && release.size() > 1 && release.first(julia.cuda.size()) != julia.cuda;
        });
        const bool is_local = assigned_value(preferences, "local") == "true";
        if (!started.tree.find(executable).elf()) {
            julia.skipped = "no `julia` program is on PATH";
        } else if (is_local) {
            add_local_toolkit(started, julia);
        } else if (!runtimes.empty()) {
            if (!julia.cuda) {
                julia.cuda = Version::parse(library_suffix(started.tree.real_path(runtimes.back()))).first(2);
            }
            add_artifact_loads(runtimes, julia, started.tree);
        } else if (!julia.cuda && !started.tree.glob(depot + "/compiled/*/CUDA_Runtime_jll").empty()) {
            julia.cpu_build = {
                "was precompiled with no driver and no version preference, so it has no CUDA runtime",
                "choose the runtime before precompiling",
                {{Change::Kind::run, R"(julia -e 'using CUDA; CUDA.set_runtime_version!(v"12.8")')"}, fetch_runtime},
                true};
        } else if (julia.cuda) {
            julia.cpu_build = {
                fmt::format("has no runtime for CUDA {}, which its preferences choose", julia.cuda.text()),
                "fetch the runtime while the image is built",
                {fetch_runtime},
                true};
            julia.conditions.push_back({Condition::Kind::if_described, "it cannot download that at first use"});
        } else {
            julia.skipped = "its CUDA runtime is not in the image, and will be downloaded at first use";
        }
        if (julia.uses_gpu()) julia.open({cuda_driver}, Weight::gpu);
        programs.push_back(std::move(julia));
    }
    return programs;
}

}  // namespace imgcheck
