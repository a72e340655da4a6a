// The CUDA provider is opened when a session is created, and if that fails Python falls back to the CPU. The provider
// has no path to NVIDIA's wheels: the program must call preload_dlls() (from 1.21) or import torch first.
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
                    {{Action::Kind::uninstall_wheels, {"onnxruntime", "onnxruntime-gpu"}},
                     {Action::Kind::install_wheels, {wanted}}},
                    gpu != nullptr};
}

bool calls_preload_dlls(const SitePackages& site, const Program& program) {
    return site.command && std::ranges::any_of(site.command->imports->calls, [&](const WatchedCall& call) {
               const std::string& caller = site.command->imports->at(call.module).path;
               return call.function == "preload_dlls" && !is_within(caller, program.directory);
           });
}

void add_preload_dlls(const SitePackages& site, Program& program, const ElfFacts& provider) {
    const Strings names = provider.mentioned_libraries();
    for (const char* stem : {"cublasLt", "cublas", "nvrtc", "curand", "cufft", "cudart", "cudnn"}) {
        const std::string* name = find_first(names, [&](const std::string& one) { return library_stem(one) == stem; });
        const std::string path = name ? site.wheel_library(*name, program.cuda.major()) : "";
        if (!path.empty()) program.open({path}, Weight::optional);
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
    for (const std::string& name : facts ? facts->named_libraries : Strings()) {
        if (library_stem(name) == "cudnn") program.open({name, "libcudnn.so"}, Weight::gpu, provider);
    }
    const std::string tensorrt = capi + "/libonnxruntime_providers_tensorrt.so";
    if (site.tree.exists(tensorrt)) program.open({tensorrt}, Weight::optional, "", feature::tensorrt);
    return {program};
}

}  // namespace imgcheck
