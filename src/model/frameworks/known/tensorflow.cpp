// Before it lists GPUs, TensorFlow opens each CUDA library from libtensorflow_framework, whose RUNPATH therefore
// counts. If one fails it logs a warning and carries on with the CPU. The sonames are in cuda_config.h.
#include "frameworks/known/xla.hpp"

namespace imgcheck {
namespace {

class TensorFlowBuild {
public:
    TensorFlowBuild(const SitePackages& site, const std::string& directory)
        : info_(site.tree.text(directory + "/python/platform/build_info.py")),
          config_(site.tree.text(directory + "/include/third_party/gpus/cuda/cuda_config.h")) {}

    std::string info(std::string_view name) const { return assigned_value(info_, name); }
    std::string config(std::string_view name) const { return assigned_value(config_, name); }
    Version cuda() const {
        const std::string stated = info("cuda_version");
        return Version::parse(stated.empty() ? config("TF_CUDA_VERSION") : stated).first(2);
    }

    std::string soname(const std::string& stem) const {
        const std::string key = uppercase(stem == "cublasLt" ? "cublas" : stem);
        std::string suffix = config(fmt::format("TF_{}_VERSION", key));
        if (suffix.empty() && stem == "cudnn") suffix = Version::parse(info("cudnn_version")).first(1).text();
        return suffix.empty() ? soname_in(stem, cuda()) : fmt::format("lib{}.so.{}", stem, suffix);
    }

private:
    std::string_view info_;
    std::string_view config_;
};

Version tensorflow_cudnn(std::string_view header, const Distribution* package, const Version& version, int major) {
    Version floor = Version::parse(assigned_value(header, "CUDNN_MAJOR") + "." + assigned_value(header, "CUDNN_MINOR"));
    if (!floor && package) floor = package->lowest_accepted("nvidia-cudnn*").first(2);
    if (!floor && version >= Version{2, 5} && version < Version{2, 14}) {
        floor = version < Version{2, 12} ? Version{8, 1} : Version{8, 6};
    }
    return floor.major() == major ? floor : Version();
}

}  // namespace

std::vector<Program> find_tensorflow(const SitePackages& site, const Description& description) {
    const std::string info_file = site.find("tensorflow/python/platform/build_info.py");
    if (info_file.empty()) return {};
    const std::string directory(before(info_file, "/python/platform/"));
    const Distribution* package = site.distribution(description);
    const Version version = Version::parse(package ? package->version : "");
    const TensorFlowBuild build(site, directory);
    Program program = site.new_program(description, version.text(), directory);
    program.cuda = build.cuda();
    if (build.info("is_cuda_build") == "False") {
        const bool is_displaced = site.package("tensorflow-cpu") && site.package("tensorflow");
        program.cpu_build = {is_displaced ? "is tensorflow-cpu, which wrote over the GPU build" : "is a CPU build",
                             "remove tensorflow-cpu, and install tensorflow[and-cuda]",
                             {{Change::Kind::uninstall_wheel, "tensorflow-cpu"},
                              {Change::Kind::uninstall_wheel, "tensorflow"},
                              {Change::Kind::install_wheel, "tensorflow[and-cuda]"}},
                             is_displaced};
        if (site.is_arm()) {
            program.cpu_build = {"is a CPU build",
                                 "PyPI's wheels for arm64 have no CUDA, whatever the extra: start from NVIDIA's "
                                 "TensorFlow image, or build it from source"};
        }
        return {program};
    }
    const Strings frameworks = site.tree.glob(directory + "/libtensorflow_framework.so.[0-9]");
    if (!program.cuda || frameworks.empty()) {
        program.skipped =
            program.cuda ? "it has no libtensorflow_framework" : "its files do not say which CUDA it was built with";
        return {program};
    }
    const std::string& caller = frameworks.front();
    const std::string kernels = directory + "/libtensorflow_cc.so." + library_suffix(caller);
    program.cudnn =
        tensorflow_cudnn(site.tree.text(directory + "/include/third_party/gpus/cudnn/include/cudnn_version.h"), package,
                         version, Version::parse(library_suffix(build.soname("cudnn"))).major());

    for (const std::string& path :
         {site.module_file(directory, "python/_pywrap_tensorflow_internal"), caller, kernels}) {
        if (site.tree.exists(path)) program.open({path}, Weight::start);
    }
    program.open({cuda_driver}, Weight::gpu, caller);
    for (const std::string stem :
         {"cudart", "cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "cudnn"}) {
        const bool is_dropped = (stem == "curand" && (!version || version >= Version{2, 14})) ||
                                (stem == "cublasLt" && program.cuda < Version{11});
        if (!is_dropped) program.open({build.soname(stem)}, Weight::gpu, caller);
    }
    // The two libraries have different RUNPATHs, and either may make these calls.
    const std::string profiler = site.tree.exists(kernels) ? kernels : caller;
    for (const std::string& name : {build.soname("cupti"), std::string("libnccl.so.2")}) {
        program.open({name}, Weight::optional, caller);
    }
    program.open({build.soname("cupti"), "libcupti.so"}, Weight::feature, profiler, feature::profiling);
    if (version >= Version{2, 16}) program.open({"libnccl.so.2"}, Weight::optional, profiler, feature::multi_gpu);
    if (build.info("is_tensorrt_build") == "True") {
        program.open({version < Version{2, 12} ? "libnvinfer.so.7" : "libnvinfer.so.8"}, Weight::optional, caller,
                     feature::tensorrt);
    }
    check_xla_tools(site, program,
                    {build.config("TF_CUDA_TOOLKIT_PATH"),
                     site.python.is_conda && version >= Version{2, 19} ? site.python.prefix : ""});
    return {program};
}

}  // namespace imgcheck
