// `import torch` opens libtorch_global_deps.so globally, then torch._C. The CUDA libraries are DT_NEEDED, so a missing
// one fails the import. If the first open fails over one of them, torch loads NVIDIA's wheels by path and tries again;
// from 2.6 it also loads some of them after a success.
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

Strings torch_preload_stems(const Version& version) {
    if (version < Version{2, 6}) {
        return {"cublas", "cudnn",     "nvrtc",    "cudart",   "cupti", "cufft",
                "curand", "nvJitLink", "cusparse", "cusolver", "nccl",  "nvToolsExt"};
    }
    return {"cublasLt", "cublas", "cudnn",        "nvrtc",     "nvrtc-builtins", "cudart",
            "cupti",    "cufft",  "curand",       "nvJitLink", "cusparse",       "cusparseLt",
            "cusolver", "nccl",   "nvshmem_host", "cufile",    "nvToolsExt"};
}

std::string torch_wheel_library(const SitePackages& site, const Program& torch, const std::string& stem) {
    return site.wheel_library(fmt::format("lib{}.so.*[0-9]", stem), torch.cuda.major());
}

void add_torch_recovery(const SitePackages& site, const Program& torch, const Version& version, Load& load) {
    if (version < Version{2, 0}) return;
    for (const std::string& stem : torch_preload_stems(version)) {
        load.recover_from.push_back(fmt::format("lib{}.*", stem));
        const std::string path = torch_wheel_library(site, torch, stem);
        // Releases differ in which of these they list, so their absence is not held against the image.
        const bool may_be_absent =
            is_one_of(stem, {"curand", "nvJitLink", "cusparseLt", "nvshmem_host", "cufile", "nvToolsExt"});
        if (!path.empty() || !may_be_absent) {
            load.recovery.push_back({.names = {path.empty() ? "/" + stem : path}, .weight = Weight::start});
        }
    }
}

void add_torch_preloads(const SitePackages& site, Program& torch, const Version& version) {
    if (version < Version{2, 6} || torch_wheel_library(site, torch, "cudart").empty()) return;
    for (const std::string& stem :
         version < Version{2, 10} ? Strings{"nvrtc", "nvrtc-builtins", "nvJitLink"} : torch_preload_stems(version)) {
        const std::string path = torch_wheel_library(site, torch, stem);
        if (!path.empty() && (stem != "nvrtc-builtins" || version >= Version{2, 9})) {
            torch.open({path}, Weight::optional);
        }
    }
}

Version torch_cudnn(const SitePackages& site) {
    const Distribution* conda = site.inventory.packages.find({site.python.prefix}, "pytorch");
    if (conda) return std::max(conda->lowest_accepted("*cudnn"), Version::parse(after(conda->build, "cudnn"))).first(2);
    const Distribution* wheel = site.package("torch");
    return wheel ? wheel->lowest_accepted("nvidia-cudnn*").first(2) : Version();
}

CpuBuild torch_cpu_build(const SitePackages& site) {
    const bool is_conda = site.inventory.packages.find({site.python.prefix}, "pytorch") != nullptr;
    const bool was_replaced = std::ranges::any_of(site.tree.removals(), [&](const Removal& removal) {
        return base_name(removal.path) == "libtorch_cuda.so" && is_within(removal.path, site.python.prefix);
    });
    const char* of_pip = site.is_arm()
                             ? "on arm64, PyPI's torch has CUDA only from 2.11: install that, or use a CUDA index"
                             : "install torch from PyPI or a CUDA index, and remove any `/whl/cpu` index URL";
    return {
        .reason = was_replaced ? "is a CPU build that replaced a CUDA build" : "is a CPU build",
        .help =
            is_conda
                ? "conda picks the CPU build when it sees no driver: set CONDA_OVERRIDE_CUDA and ask for pytorch-gpu"
                : of_pip,
        .cure = {is_conda ? Change{Change::Kind::install_gpu_build_with_conda, "pytorch-gpu"}
                          : Change{Change::Kind::reinstall_wheel, "torch"}},
        .displaced_gpu_build = was_replaced};
}

}  // namespace

std::vector<Program> find_torch(const SitePackages& site, const Description& description) {
    const std::string version_file = site.find("torch/version.py");
    if (version_file.empty()) return {};
    const std::string directory = dir_name(version_file);
    const std::string_view facts = site.tree.text(version_file);
    const std::string release = assigned_value(facts, "__version__");
    const Version version = Version::parse(release);
    Program torch = site.new_program(description, release, directory);
    torch.cuda = Version::parse(assigned_value(facts, "cuda"));
    if (Version::parse(assigned_value(facts, "hip"))) return {};
    const std::string extension = site.module_file(directory, "_C");
    if (assigned_value(facts, "cuda") == "None") {
        torch.cpu_build = torch_cpu_build(site);
    } else if (!torch.cuda || extension.empty()) {
        torch.skipped = torch.cuda ? "it has no torch._C for this Python"
                                   : "torch/version.py does not say which CUDA it was built with";
    }
    if (!torch.uses_gpu()) return {torch};

    if (site.environment.get("PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK") != "1") torch.cudnn = torch_cudnn(site);

    // With NVRTC 11 it asks for the newest architecture that NVRTC knows.
    torch.names_gpu_to_nvrtc = torch.cuda.major() >= 12;

    Load& dependencies = torch.open({directory + "/lib/libtorch_global_deps.so"}, Weight::start);
    dependencies.global = true;
    add_torch_recovery(site, torch, version, dependencies);
    add_torch_preloads(site, torch, version);
    torch.open({extension}, Weight::start);
    torch.open({cuda_driver}, Weight::gpu);
    for (const auto& [name, purpose] :
         {std::pair("libtorch_cuda_linalg.so", feature::math), std::pair("libcaffe2_nvrtc.so", feature::jit)}) {
        const std::string path = fmt::format("{}/lib/{}", directory, name);
        if (site.tree.exists(path)) torch.open({path}, Weight::feature, "", purpose).lazy = true;
    }
    return {torch};
}

}  // namespace imgcheck
