#pragma once

#include "frameworks/site_packages.hpp"

// What TensorFlow and JAX share. Neither has a CUDA library in DT_NEEDED: XLA joins each name at run time.
namespace imgcheck {

constexpr std::string_view xla_data_flag = "--xla_gpu_cuda_data_dir=";

/// The directory that XLA_FLAGS names, or nothing.
std::string xla_data_directory(const Environment& environment);
/// The value of XLA_FLAGS with that flag set to `directory`, and the others kept.
std::string with_xla_data_directory(const Environment& environment, const std::string& directory);

/// Records ptxas and libdevice as missing unless they are where XLA looks. `own_roots` are the framework's additions.
void check_xla_tools(const SitePackages& site, Program& program, Strings own_roots);

}  // namespace imgcheck
