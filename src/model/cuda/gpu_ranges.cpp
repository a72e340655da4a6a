#include "cuda/gpu_ranges.hpp"

#include <map>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Each entry holds from its capability up to the next one's.
using FirstReleases = std::vector<std::pair<int, Version>>;

// From cuDNN 9 on, builds for CUDA 12 and later run on any newer GPU through their PTX.
const FirstReleases first_cudnn{{80, {8}}, {90, {8, 6}}, {100, {9}}};
// cuBLAS 11.11 is that of CUDA 11.8.
const FirstReleases first_cublas{{80, {11}}, {90, {11, 11}}, {100, {12, 8}}, {110, {13}}, {120, {12, 8}}};
const FirstReleases first_tensorrt{{80, {7, 1}},    {86, {7, 2}},   {89, {8, 5}},   {100, {10, 8}},
                                   {103, {10, 14}}, {120, {10, 8}}, {121, {10, 14}}};
// 0.4.26 to 0.4.30 write PTX for sm_90a on any later GPU, which ptxas refuses. This is the first that is known to work.
const FirstReleases first_jax{{100, {0, 4, 38}}};

int oldest_gpu_of(RangedPart::Kind kind, const Version& release) {
    if (kind == RangedPart::Kind::jax) return 0;
    if (kind == RangedPart::Kind::cudnn) {
        if (release >= Version{9, 11}) return 75;
        return release >= Version{9} ? 50 : 0;
    }
    if (kind != RangedPart::Kind::tensorrt) return lowest_capability(release.major());
    if (release >= Version{10, 5}) return 75;
    if (release >= Version{10}) return 70;
    return release >= Version{8, 6} ? 60 : 0;
}

Fit fit_of_release(RangedPart::Kind kind, const Version& release, int capability) {
    if (capability < oldest_gpu_of(kind, release)) return Fit::gpu_too_old;
    return release < first_release_for(kind, capability) ? Fit::gpu_too_new : Fit::fits;
}

}  // namespace

std::string_view RangedPart::name() const {
    switch (kind) {
    case Kind::cudnn: return "cuDNN";
    case Kind::cublas: return "cuBLAS";
    case Kind::ptxas: return "ptxas";
    case Kind::nvrtc: return "NVRTC";
    case Kind::jax: return "JAX";
    case Kind::tensorrt: break;
    }
    return "TensorRT";
}

std::string RangedPart::title() const { return fmt::format("{} {}", name(), release.first(3).text()); }

std::optional<RangedPart::Kind> ranged_kind_of(std::string_view stem) {
    if (stem == "cudnn") return RangedPart::Kind::cudnn;
    if (stem == "cublas") return RangedPart::Kind::cublas;
    return stem == "nvinfer" ? std::optional(RangedPart::Kind::tensorrt) : std::nullopt;
}

Version first_release_for(RangedPart::Kind kind, int capability) {
    using enum RangedPart::Kind;
    if (kind == ptxas || kind == nvrtc) return first_cuda_for(capability);
    static const std::map<RangedPart::Kind, FirstReleases> tables{
        {cudnn, first_cudnn}, {cublas, first_cublas}, {jax, first_jax}, {tensorrt, first_tensorrt}};
    Version first;
    for (const auto& [from, release] : tables.at(kind)) {
        if (from <= capability) first = release;
    }
    return first;
}

bool is_known_to_refuse(const RangedPart& part, int capability) {
    if (part.kind != RangedPart::Kind::tensorrt) return false;
    if (capability < oldest_gpu_of(part.kind, part.release)) return true;
    // 8.4 was seen to refuse sm_89 and 10.7 sm_120, and each is older than the CUDA that brought that generation. The
    // row for sm_80 is unconfirmed, and for the later Blackwells only the start of official support is known.
    return capability != 80 && part.release < first_release_for(part.kind, std::min(capability, 100));
}

Fit fit_of(const RangedPart& part, int cuda_major, int capability) {
    if (part.kind == RangedPart::Kind::cudnn && cuda_major == 11 && capability >= 100) return Fit::gpu_too_new;
    const Fit fit = fit_of_release(part.kind, part.release, capability);
    // A bare major says something only if all its releases agree.
    const bool is_sure =
        part.release.size() > 1 || fit == fit_of_release(part.kind, Version{part.release.major(), 99}, capability);
    if (!is_sure) return Fit::unknown;
    const bool is_listed = capability <= gpu_generations().back().capability && capability != 107;
    return fit == Fit::fits && !is_listed && part.kind == RangedPart::Kind::tensorrt ? Fit::unknown : fit;
}

}  // namespace imgcheck
