#include "cuda/components.hpp"

#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr int first_major = 10;
constexpr int last_major = 13;

// The first match counts, so cuBLASLt stands before cuBLAS and TensorRT's parts before the whole.
constexpr auto components = std::to_array<Component>({
    {"cudart", "the CUDA runtime", "cuda-cudart", "cuda_runtime", {"10.2", "11.0", "12", "13"}, "cuda"},
    {"cublasLt", "cuBLASLt", "libcublas", "cublas", {"10", "11", "12", "13"}, "cublasLt"},
    {"cublas", "cuBLAS", "libcublas", "cublas", {"10", "11", "12", "13"}, "cublas"},
    {"nvblas", "NVBLAS", "libcublas", "cublas", {"10", "11", "12", "13"}, ""},
    {"cufft*", "cuFFT", "libcufft", "cufft", {"10", "10", "11", "12"}, "cufft"},
    {"curand", "cuRAND", "libcurand", "curand", {"10", "10", "10", "10"}, "curand"},
    {"cusolver*", "cuSOLVER", "libcusolver", "cusolver", {"10", "11", "11", "12"}, "cusolver"},
    {"cusparseLt", "cuSPARSELt", "libcusparselt0", "cusparselt", {}, "cusparseLt"},
    {"cusparse", "cuSPARSE", "libcusparse", "cusparse", {"10", "11", "12", "12"}, "cusparse"},
    {"nvrtc", "NVRTC", "cuda-nvrtc", "cuda_nvrtc", {"10.2", "11.2", "12", "13"}, "nvrtc"},
    {"nvrtc-builtins", "NVRTC", "cuda-nvrtc", "cuda_nvrtc", {"M.m", "M.m", "M.m", "M.m"}, ""},
    {"nvJitLink", "nvJitLink", "libnvjitlink", "nvjitlink", {"", "", "12", "13"}, "__nvJitLink"},
    {"cupti", "CUPTI", "cuda-cupti", "cuda_cupti", {"10.2", "M.m", "12", "13"}, "cupti"},
    {"nvperf_*", "CUPTI", "cuda-cupti", "cuda_cupti", {"", "", "-", "-"}, ""},
    {"nvToolsExt", "NVTX", "cuda-nvtx", "nvtx", {"1", "1", "1", ""}, "nvtx"},
    {"nvvm", "NVVM", "cuda-nvvm", "cuda_nvcc", {"3", "4", "4", "4"}, "nvvm"},
    {"nvjpeg", "nvJPEG", "libnvjpeg", "nvjpeg", {"10", "11", "12", "13"}, "nvjpeg"},
    {"npp*", "NPP", "libnpp", "npp", {"10", "11", "12", "13"}, "npp"},
    {"cufile", "cuFile", "libcufile", "cufile", {"", "0", "0", "0"}, "cuFile"},
    {"cudnn*", "cuDNN", "libcudnn", "cudnn", {}, "cudnn"},
    {"nccl", "NCCL", "libnccl2", "nccl", {}, "nccl"},
    {"nvshmem_host", "NVSHMEM", "libnvshmem3", "nvshmem", {}, "nvshmem"},
    {"cutensor*", "cuTENSOR", "libcutensor", "cutensor", {}, "cutensor"},
    {"nvinfer_plugin", "TensorRT", "libnvinfer-plugin", "tensorrt", {}, ""},
    {"nvinfer_vc_plugin", "TensorRT", "libnvinfer-vc-plugin", "tensorrt_lean", {}, ""},
    {"nvinfer_lean", "TensorRT", "libnvinfer-lean", "tensorrt_lean", {}, ""},
    {"nvinfer_dispatch", "TensorRT", "libnvinfer-dispatch", "tensorrt_dispatch", {}, ""},
    {"nvinfer*", "TensorRT", "libnvinfer", "tensorrt", {}, ""},
    {"nvonnxparser", "TensorRT", "libnvonnxparsers", "tensorrt", {}, ""},
    {"tensorrt_*rtx", "TensorRT-RTX", "", "tensorrt_rtx", {}, ""},
});

/// The last minor of each major, for advice when nothing says which is wanted.
Version usual_release(int major) {
    static const std::vector<Version> releases{{10, 2}, {11, 8}, {12, 9}, {13, 0}};
    const Version* release = find_first(releases, [&](const Version& one) { return one.major() == major; });
    return release ? *release : Version{major, 0};
}

Suppliers separate_suppliers(const Component& component, const std::string& major, int cuda) {
    const std::string wheel = fmt::format("nvidia-{}-cu{}", component.wheel, cuda);
    if (component.wheel == "cudnn") {
        return {major == "8" || major == "7" ? "libcudnn" + major : fmt::format("libcudnn{}-cuda-{}", major, cuda),
                fmt::format("{}=={}.*", wheel, major), "cudnn=" + major};
    }
    if (component.wheel.starts_with("tensorrt")) {
        return {component.package.empty() ? "" : std::string(component.package) + major,
                fmt::format("{}-cu{}-libs=={}.*", replace_all(component.wheel, "_", "-"), cuda, major), ""};
    }
    if (component.wheel == "cutensor") {
        return {std::string(component.package) + major, fmt::format("cutensor-cu{}", cuda), "cutensor"};
    }
    if (component.wheel == "nccl") return {"libnccl2", wheel, "nccl"};
    return {fmt::format("{}-cuda-{}", component.package, cuda), wheel,
            component.wheel == "nvshmem" ? "libnvshmem3" : "cusparselt"};
}

}  // namespace

std::string library_stem(std::string_view name) {
    std::string stem(before(base_name(name), ".so"));
    if (!stem.starts_with("lib")) return {};
    if (matches("*[-.][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]", stem)) {
        stem.resize(stem.size() - 9);
    }
    return stem.substr(std::min<std::size_t>(3, stem.size()));
}

std::string library_suffix(std::string_view name) { return std::string(after(base_name(name), ".so.")); }

const Component* component_of(std::string_view library) {
    const std::string stem = library_stem(library);
    // Every file is asked about, and two letters rule out nearly all of them more cheaply than a pattern does.
    return find_first(components, [&](const Component& one) {
        return stem.starts_with(one.stem.substr(0, 2)) && matches(one.stem, stem);
    });
}

const Component* component_of_symbol(std::string_view symbol) {
    return find_first(components, [&](const Component& one) {
        return !one.symbol_prefix.empty() && symbol.starts_with(one.symbol_prefix);
    });
}

const Component* component_of_wheel(std::string_view name) {
    const std::string folder = replace_all(before(name, "-cu1"), "-", "_");
    return find_first(components, [&](const Component& one) { return one.wheel == folder || one.stem == folder; });
}

bool is_cuda_library(std::string_view library) { return component_of(library) || is_driver_library(library); }

std::string soname_in(std::string_view stem, const Version& cuda) {
    const std::string start = fmt::format("lib{}.so", stem);
    const Component* component = component_of(start);
    const int major = std::clamp(cuda.major(), first_major, last_major);
    std::string suffix(component ? component->suffixes.at(static_cast<std::size_t>(major - first_major)) : "");
    const bool is_early_nvrtc = stem == "nvrtc" && cuda < Version{11, 2};
    if (suffix == "M.m" || is_early_nvrtc || (suffix == "10.2" && cuda < Version{10, 2})) {
        suffix = fmt::format("{}.{}", cuda.major(), cuda.minor());
    }
    if (stem == "cusolver" && cuda.size() > 1 && cuda.first(2) == Version{11, 0}) suffix = "10";
    if (cuda.major() > last_major && suffix == std::to_string(last_major)) suffix = std::to_string(cuda.major());
    return suffix.empty() ? start : start + "." + suffix;
}

std::vector<int> cuda_majors_of(std::string_view library) {
    const Component* component = component_of(library);
    const Version suffix = Version::parse(library_suffix(library));
    std::vector<int> majors;
    if (!component || !suffix) return majors;
    for (int major = first_major; const std::string_view listed : component->suffixes) {
        const Version own = listed == "M.m" ? Version{major} : Version::parse(listed);
        if (own && own.major() == suffix.major()) majors.push_back(major);
        ++major;
    }
    if (component->wheel == "cusolver" && suffix.major() == 10) majors.push_back(11);
    const bool follows_toolkit = component->suffixes.back() == "13" || component->suffixes.back() == "M.m";
    if (majors.empty() && follows_toolkit && suffix.major() < 100) majors.push_back(suffix.major());
    return majors;
}

bool crosses_majors(std::string_view wanted, std::string_view actual) {
    const Version asked = Version::parse(library_suffix(wanted));
    const Version found = Version::parse(library_suffix(actual));
    if (!component_of(wanted) || library_stem(wanted) != library_stem(actual) || !asked || !found ||
        asked.major() == found.major()) {
        return false;
    }
    const std::vector<int> majors = cuda_majors_of(actual);
    return std::ranges::none_of(cuda_majors_of(wanted), [&](int major) { return contains(majors, major); });
}

Suppliers suppliers_of(std::string_view library, Version cuda) {
    const Component* component = component_of(library);
    if (!component) return {};
    const std::vector<int> majors = cuda_majors_of(library);
    const Version suffix = Version::parse(library_suffix(library));
    if (!majors.empty() && !contains(majors, cuda.major())) cuda = Version{majors.back()};
    if (!cuda) cuda = Version{12};
    const bool names_minor = cuda.major() >= first_major && cuda.major() <= last_major &&
                             component->suffixes.at(static_cast<std::size_t>(cuda.major() - first_major)) == "M.m";
    if (names_minor && suffix.size() > 1) cuda = suffix;
    if (!component->is_in_toolkit()) {
        return separate_suppliers(*component, suffix ? std::to_string(suffix.major()) : "9", cuda.major());
    }

    const Version release = cuda.size() > 1 ? cuda.first(2) : usual_release(cuda.major());
    Suppliers suppliers{.apt = fmt::format("{}-{}-{}", component->package, release.major(), release.minor()),
                        .pip = "nvidia-" + replace_all(component->wheel, "_", "-")};
    if (release.major() >= 13 && component->stem == "nvvm") suppliers.pip = "nvidia-nvvm";
    if (release.major() < 13) suppliers.pip += fmt::format("-cu{}", release.major());
    if (component->package.starts_with("cuda-") && cuda.size() > 1) {
        suppliers.pip += fmt::format("=={}.*", release.text());
    }
    if (release < Version{11, 7}) suppliers.pip.clear();
    suppliers.conda = release.major() < 12
                          ? "cudatoolkit=" + release.text()
                          : fmt::format("{} cuda-version={}", component->package, cuda.first(2).text());
    return suppliers;
}

}  // namespace imgcheck
