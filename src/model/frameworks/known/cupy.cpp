// CuPy compiles its kernels with NVRTC at first use. From 13 each math library is needed only by a module that is
// imported on demand; from 14 libraries are found through cuda-pathfinder, which knows NVIDIA's wheels.
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

void check_cupy_headers(const SitePackages& site, Program& cupy) {
    // CuPy bundles the headers that NVRTC before 12.2 needs.
    const auto is_new = [&](const Installation& one) {
        return one.version >= Version{12, 2} && one.version.major() == cupy.cuda.major();
    };
    const Installation* installed = find_first(site.inventory.installations(), is_new);
    if (!installed) return;
    Strings roots = site.cuda_homes();
    append(roots, site.tree.glob(site.python.prefix + "/targets/*"));
    append(roots, site.python.find_all(site.tree, "nvidia/cu*"));
    roots.push_back(dir_name(dir_name(site.tree.which("nvcc", site.environment.entries("PATH")))));
    const std::string header = "include/vector_types.h";
    if (site.has_in_any(roots, header)) return;
    const Suppliers runtime = suppliers_of(soname_in("cudart", installed->version), installed->version);
    cupy.missing_tools.push_back({"the CUDA runtime's headers",
                                  "CUDA_PATH, /usr/local/cuda, conda and NVIDIA's wheels",
                                  {replace_all(runtime.apt, "cudart", "cudart-dev"), runtime.pip, "cuda-cudart-dev"},
                                  header,
                                  "CUDA_PATH"});
}

}  // namespace

std::vector<Program> find_cupy(const SitePackages& site, const Description& description) {
    const std::string core = site.find("cupy/_core");
    const std::string module = core.empty() ? "" : site.module_file(core, "core");
    if (module.empty() || site.package("cupy-rocm*")) return {};
    const std::string directory = dir_name(core);
    const std::string libraries = directory + "_backends/cuda/libs";
    const Distribution* package = site.distribution(description);
    const Version version = Version::parse(package ? package->version : "");
    Program cupy = site.new_program(description, version.text(), directory);
    cupy.cuda = Version::parse(assigned_value(site.tree.text(directory + "/.data/_wheel.json"), "cuda")).first(1);
    if (!cupy.cuda) cupy.cuda = cuda_needed_by(site.tree.find(site.module_file(libraries, "cublas")).elf());
    if (!cupy.cuda) {
        cupy.skipped = "its files do not say which CUDA it was built with";
        return {cupy};
    }
    const bool uses_pathfinder = version >= Version{14};
    const auto names = [&](const char* stem) {
        const std::string soname = soname_in(stem, cupy.cuda == Version{11} ? Version{11, 8} : cupy.cuda);
        return uses_pathfinder ? site.pathfinder_names(soname, cupy.cuda.major()) : Strings{soname};
    };

    cupy.open({module}, Weight::start);
    cupy.open({cuda_driver}, Weight::gpu);
    cupy.open(names("nvrtc"), Weight::gpu);
    for (const char* stem : {"nvJitLink", "cublasLt", "cublas", "cusparse", "cusolver", "curand", "cufft"}) {
        const bool is_dependency = is_one_of(stem, {"nvJitLink", "cublasLt"});
        if (uses_pathfinder) {
            cupy.open(names(stem), is_dependency ? Weight::optional : Weight::feature, "",
                      is_dependency ? "" : feature::math);
        }
        const std::string path =
            site.module_file(std::string_view(stem) == "cufft" ? directory + "/cuda" : libraries, stem);
        if (!path.empty()) {
            cupy.open({path}, version && version < Version{13} ? Weight::start : Weight::feature, "", feature::math);
        }
    }
    if (const std::string nccl = site.module_file(libraries, "nccl"); !nccl.empty()) {
        cupy.open({nccl}, Weight::optional);
    }
    check_cupy_headers(site, cupy);
    return {cupy};
}

}  // namespace imgcheck
