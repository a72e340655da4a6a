#pragma once

#include "binary/elf_facts.hpp"
#include "support/version.hpp"

namespace imgcheck {

struct Gpu {
    std::string name;
    /// 90 for compute capability 9.0.
    int capability = 0;
    /// As NVIDIA_REQUIRE_CUDA spells it. Empty if only the capability was given.
    std::string brand;
    /// It comes only with an Arm processor.
    bool needs_arm = false;

    bool is_jetson() const;
    /// "H100 (sm_90)".
    std::string title() const;
};

/// Reads "H100", "NVIDIA-A100-SXM4-80GB", "sm_90" or "9.0".
std::optional<Gpu> find_gpu(std::string_view text);
/// The same, but it fails with the nearest name.
Gpu parse_gpu(std::string_view text);

/// The capabilities of desktop and data-centre GPUs, each with a well-known example.
const std::vector<Gpu>& gpu_generations();

struct Coverage {
    bool runs = false;
    /// If only PTX fits, the lowest PTX version that does, which the driver must be able to compile.
    int ptx_version = 0;
};

/// `cuda` is the release that the code was built with: from 13.2 on, Orin runs the cubins of desktop GPUs.
Coverage coverage_of(const std::vector<DeviceCode>& code, int capability, const Version& cuda = {});

/// What can be said of a program or an image on one GPU, worst first.
enum class Support : std::uint8_t {
    no,
    partial,  // some of it has no code, or a library's release is not made for the GPU
    unknown,  // nothing that was read says
    yes,
};

/// The lowest capability that a CUDA major still supports.
int lowest_capability(int cuda_major);
/// The first toolkit that knows this capability.
Version first_cuda_for(int capability);
/// The first driver that knows it. Unknown for a GPU that every driver in use knows.
Version first_driver_for(int capability);
/// The first driver branch that no longer supports it, or 0.
int driver_that_drops(int capability);

}  // namespace imgcheck
