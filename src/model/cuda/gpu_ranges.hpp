#pragma once

#include "cuda/gpus.hpp"

// The GPUs that each release of NVIDIA's libraries and tools is made for. Their fat binaries do not show that, since
// they hold code in other forms too.
namespace imgcheck {

/// Something of NVIDIA's that a program relies on, and that knows only some GPUs.
struct RangedPart {
    enum class Kind : std::uint8_t { cudnn, cublas, ptxas, nvrtc, jax, tensorrt };

    Kind kind;
    /// Perhaps only the major.
    Version release;
    std::string path;

    /// "cuDNN".
    std::string_view name() const;
    /// "cuDNN 8.6.0".
    std::string title() const;
};

enum class Fit : std::uint8_t { fits, gpu_too_old, gpu_too_new, unknown };

/// The kind of part that a library is the front of, if it is one.
std::optional<RangedPart::Kind> ranged_kind_of(std::string_view stem);
/// `cuda_major` is that of the process, or 0.
Fit fit_of(const RangedPart& part, int cuda_major, int capability);
/// Whether a part that does not fit is sure to fail. Others may get by on PTX, or never be called.
bool is_known_to_refuse(const RangedPart& part, int capability);
/// The first release that is made for the GPU.
Version first_release_for(RangedPart::Kind kind, int capability);

}  // namespace imgcheck
