// The CUDA provider is opened when a session is created, and if that fails Python falls back to the CPU. The provider
// has no path to NVIDIA's wheels: the program must call preload_dlls() (from 1.21) or import torch first.
// Later releases open cuDNN and cuFFT on first use, and fail only the operators that need them.
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

std::optional<CpuBuild> onnxruntime_cpu_build(const SitePackages& site, const std::string& module,
                                              const std::string& provider) {
    const Distribution* gpu = site.package("onnxruntime-gpu");
    const Distribution* owner = site.inventory.packages.owner(site.tree.find(module));
    const bool is_overwritten = gpu && owner && owner->manager == Manager::pip && owner->name == "onnxruntime";
    if (!is_overwritten && site.tree.exists(provider)) return std::nullopt;
    const std::string wanted = gpu ? "onnxruntime-gpu==" + gpu->version : "onnxruntime-gpu";
    return CpuBuild{is_overwritten ? "is the CPU wheel, which wrote over onnxruntime-gpu's files" : "is a CPU build",
                    "the CPU and GPU wheels share their files: remove both, then install only onnxruntime-gpu",
                    {{Change::Kind::uninstall_wheel, "onnxruntime"},
                     {Change::Kind::uninstall_wheel, "onnxruntime-gpu"},
                     {Change::Kind::install_wheel, wanted}},
                    gpu != nullptr};
}

bool calls_preload_dlls(const SitePackages& site, const Program& program) {
    return site.command && std::ranges::any_of(site.command->imports->calls, [&](const WatchedCall& call) {
               const std::string& caller = site.command->imports->at(call.module).path;
               return call.function == "preload_dlls" && !is_within(caller, program.directory);
           });
}

/// The name by which the provider links or opens a library, which need not be among its strings.
std::string name_in_provider(const Program& program, const ElfFacts& provider, const std::string& stem) {
    for (const std::string& name : provider.needed) {
        if (library_stem(name) == stem) return name;
    }
    return stem == "cudnn" ? "libcudnn.so.9" : soname_in(stem, program.cuda);
}

void add_preload_dlls(const SitePackages& site, Program& program, const ElfFacts& provider) {
    for (const char* stem : {"cublasLt", "cublas", "nvrtc", "curand", "cufft", "cudart", "cudnn"}) {
        const std::string path = site.wheel_library(name_in_provider(program, provider, stem), program.cuda.major());
        if (!path.empty()) program.open({path}, Weight::optional);
    }
}

void add_first_uses(Program& program, const std::string& path, const ElfFacts& provider) {
    const auto is_linked = [&](const char* pattern) {
        return std::ranges::any_of(provider.needed, [&](const std::string& name) { return matches(pattern, name); });
    };
    if (program.release < Version{1, 23}) return;
    if (!is_linked("libcudnn*")) {
        program.open({name_in_provider(program, provider, "cudnn"), "libcudnn.so"}, Weight::feature, path,
                     feature::convolution);
    }
    if (!is_linked("libcufft*")) {
        program.open({name_in_provider(program, provider, "cufft")}, Weight::optional, path, feature::math);
    }
}

}  // namespace

std::vector<Program> find_onnxruntime(const SitePackages& site, const Description& description) {
    const std::string capi = site.find("onnxruntime/capi");
    const std::string module = capi.empty() ? "" : site.module_file(capi, "onnxruntime_pybind11_state");
    if (module.empty()) return {};
    const Distribution* package = site.distribution(description);
    Program program = site.new_program(description, package ? package->version : "", dir_name(capi));
    const std::string provider = capi + "/libonnxruntime_providers_cuda.so";
    const ElfFacts* facts = site.tree.find(provider).elf();
    program.cuda = cuda_needed_by(facts);
    program.cpu_build = onnxruntime_cpu_build(site, module, provider);
    if (program.cpu_build) return {program};

    const bool can_preload = program.release >= Version{1, 21};
    const bool preloads = can_preload && calls_preload_dlls(site, program);
    if (can_preload && !site.knows_application()) {
        program.rescues.push_back({Condition::Kind::unless_called, "onnxruntime.preload_dlls"});
    }
    program.open({module}, Weight::start);
    program.is_asked_to_preload = preloads;
    if (preloads && facts) add_preload_dlls(site, program, *facts);
    program.open({capi + "/libonnxruntime_providers_shared.so"}, Weight::gpu).global = true;
    program.open({provider}, Weight::gpu);
    program.open({cuda_driver}, Weight::gpu, provider);
    if (facts) add_first_uses(program, provider, *facts);
    const std::string tensorrt = capi + "/libonnxruntime_providers_tensorrt.so";
    if (site.tree.exists(tensorrt)) program.open({tensorrt}, Weight::optional, "", feature::tensorrt);
    return {program};
}

}  // namespace imgcheck
