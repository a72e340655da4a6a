#pragma once

#include "cuda/inventory.hpp"
#include "loader/resolver.hpp"

namespace imgcheck {

/// The names of features that only some users need, for `--require`.
namespace feature {
constexpr const char* profiling = "profiling";
constexpr const char* jit = "jit";
constexpr const char* tensorrt = "tensorrt";
constexpr const char* multi_gpu = "multi-gpu";
constexpr const char* multi_node = "multi-node";
constexpr const char* math = "math";
constexpr const char* convolution = "convolution";
constexpr const char* training = "training";
constexpr const char* video = "video";

const Strings& all();
/// Completes "so … will fail".
std::string describe(std::string_view name);
}  // namespace feature

/// What NVIDIA's libraries open by themselves: the driver, cuDNN's parts, NVRTC's built-ins and NCCL's network plugin.
/// The arguments must outlive the result.
Follower cuda_follower(const FileTree& tree, const Inventory& inventory, const Environment& environment);

}  // namespace imgcheck
