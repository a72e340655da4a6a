#pragma once

#include "analysis/container.hpp"

namespace imgcheck {

/// How one program fares on one GPU.
struct GpuVerdict {
    Support support = Support::yes;
    /// What has no code for it, or what is not known: a library, a release, or the program.
    std::string cause;
    /// The part that is the cause, if one is.
    const RangedPart* part = nullptr;
    Fit fit = Fit::fits;
};

/// The worst of a program's verdicts on one GPU, with the causes of all that are as bad.
struct JointVerdict {
    Support support = Support::yes;
    Strings causes;
};

/// What one program needs of its host.
struct ProgramNeeds {
    const Run* run = nullptr;
    /// The newest CUDA in the process. It may be only a major, or unknown.
    Version cuda;
    /// The files show only that it is no older than `cuda`.
    bool is_cuda_unread = false;
    /// The release of the NVRTC that it loads, if that is known.
    Version nvrtc;
    /// The union over its core libraries. Empty for a program that compiles all its kernels at run time.
    std::vector<DeviceCode> code;
    /// The largest of them, and how many there are.
    std::string core_library;
    std::size_t core_library_count = 0;
    std::vector<RangedPart> parts;
    /// One that knows the GPU is enough.
    std::vector<RangedPart> assemblers;

    /// By its device code and its CUDA alone.
    Coverage coverage(int capability) const;
    /// Each thing that keeps it from the GPU or leaves that in doubt, the worst first.
    std::vector<GpuVerdict> objections_to(int capability) const;
    JointVerdict verdict_on(int capability) const;
    /// The lowest driver for its CUDA, and for its PTX on a GPU of this capability if that is not 0.
    Version driver(int capability = 0) const;
    /// Whether it may need a newer driver than the host's, for all that could be read.
    bool is_driver_in_doubt(const Host& host) const;
    /// "sm_80, sm_90 and compute_90".
    std::string code_listing() const;
};

/// Whether the image is of use without this one of `all`: an extension, or an accelerator beside another framework.
bool is_dispensable(const ProgramNeeds& needs, const std::vector<ProgramNeeds>& all);

/// For each program that uses the GPU.
std::vector<ProgramNeeds> find_needs(const Container& container);

}  // namespace imgcheck
