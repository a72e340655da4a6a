#pragma once

#include <array>

#include "support/text.hpp"
#include "support/version.hpp"

// NVIDIA's libraries: their names in each CUDA release, and the packages that supply them. Soname numbers are not
// toolkit numbers: CUDA 12 has libcufft.so.11 and libcurand.so.10.
namespace imgcheck {

struct Component {
    /// Between `lib` and `.so`. A final `*` takes in the parts of a library.
    std::string_view stem;
    std::string_view title;
    /// The start of its apt and conda package names.
    std::string_view package;
    /// Its directory under site-packages/nvidia.
    std::string_view wheel;
    /// The soname's suffix in CUDA 10.2, 11, 12 and 13. `M.m` stands for the toolkit's own version. All are empty for a
    /// library that is released apart from the toolkit.
    std::array<std::string_view, 4> suffixes;
    /// What its symbols start with.
    std::string_view symbol_prefix;

    bool is_in_toolkit() const { return !suffixes.back().empty() || !suffixes[2].empty(); }
};

/// "cudnn" for libcudnn.so.9, and for a wheel's private libcudnn-74a4c495.so.9.1.0.
std::string library_stem(std::string_view name);
/// What follows `.so.`.
std::string library_suffix(std::string_view name);

/// Null for a library that is not NVIDIA's. The driver's are not components.
const Component* component_of(std::string_view library);
const Component* component_of_symbol(std::string_view symbol);
/// By a wheel's name less `nvidia-`, such as "cuda-runtime-cu12", or by the library's own stem.
const Component* component_of_wheel(std::string_view name);
/// A component or a part of the driver.
bool is_cuda_library(std::string_view library);

/// The soname of a toolkit library in this CUDA release.
std::string soname_in(std::string_view stem, const Version& cuda);
/// The CUDA majors whose toolkit has a library of this name. Empty if the name does not tell.
std::vector<int> cuda_majors_of(std::string_view library);
/// Whether a file with the soname `actual` belongs to another major than the name that it is opened by.
bool crosses_majors(std::string_view wanted, std::string_view actual);

struct Suppliers {
    std::string apt;
    std::string pip;
    std::string conda;
    /// Empty if it follows from the name for apt.
    std::string dnf;
};

/// Install arguments for the packages that hold `library`. `cuda` may be unknown or only a major.
Suppliers suppliers_of(std::string_view library, Version cuda);

}  // namespace imgcheck
