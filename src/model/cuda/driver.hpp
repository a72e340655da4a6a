#pragma once

#include <span>

#include "support/version.hpp"
#include "tree/file_tree.hpp"

namespace imgcheck {

constexpr const char* cuda_driver = "libcuda.so.1";

/// A library that the container runtime adds from the host.
struct DriverLibrary {
    std::string_view soname;
    /// The word of NVIDIA_DRIVER_CAPABILITIES that asks for it.
    std::string_view capability;
    std::string_view symbol_pattern;
};

std::span<const DriverLibrary> driver_libraries();
const DriverLibrary* driver_library(std::string_view name);
bool is_driver_library(std::string_view name);

enum class DriverKind : std::uint8_t { host, stub, compat, baked, empty };

/// What a file with a driver library's name is.
DriverKind driver_kind(const Lookup& file);

/// The oldest driver that runs any program of this CUDA major.
Version driver_floor(int cuda_major);
/// The driver released with this toolkit, which is the oldest that can compile its PTX.
Version paired_driver(const Version& cuda);
/// The newest toolkit that this driver was released with.
Version cuda_of_driver(const Version& driver);
/// The branch of each toolkit's driver, oldest first.
std::vector<int> driver_branches();
/// The toolkit that introduced a PTX version, given as 84 for 8.4.
Version cuda_of_ptx(int ptx_version);

}  // namespace imgcheck
