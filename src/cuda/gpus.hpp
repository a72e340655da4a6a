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

    /// "H100 (sm_90)".
    std::string title() const;
};

/// Reads "H100", "RTX 4090", "sm_90" or "9.0". Fails with the nearest name.
Gpu parse_gpu(std::string_view text);

/// The capabilities of desktop and data-centre GPUs, each with a well-known example.
const std::vector<Gpu>& gpu_generations();

struct Coverage {
    bool runs = false;
    /// If only PTX fits, the lowest PTX version that does, which the driver must be able to compile.
    int ptx_version = 0;
};

Coverage coverage_of(const std::vector<DeviceCode>& code, int capability);

/// The lowest capability that a CUDA major still supports.
int lowest_capability(int cuda_major);
/// The first toolkit that knows this capability.
Version first_cuda_for(int capability);
/// The first driver branch that no longer supports it, or 0.
int driver_that_drops(int capability);

}  // namespace imgcheck
