#pragma once

#include <cstdint>

// Bounds on untrusted input, each well above any real image and low enough to be reached in seconds.
// docs/reference/images.md lists them for users.
namespace imgcheck::limits {

constexpr std::size_t layers = 2048;
constexpr std::size_t entries = 3'000'000;
/// Those that only occur in other entries' paths.
constexpr std::size_t implied_directories = 1'000'000;
constexpr std::size_t path_length = 4096;
constexpr std::size_t path_depth = 256;
/// The kernel's own limit.
constexpr int link_depth = 40;
/// Of one manifest, index or configuration.
constexpr std::size_t metadata_size = std::size_t{16} << 20;
/// Of what is remembered about one image: names, symbols and text.
constexpr std::size_t facts_size = std::size_t{1} << 30;
/// Of its paths and link targets alone, each of which is held again in the merged tree.
constexpr std::size_t names_size = std::size_t{384} << 20;
/// Of one package or repository that a preview downloads.
constexpr std::uint64_t package_size = std::uint64_t{8} << 30;

/// Of the files of a squashfs that may be read. With the usual 128 KB to a block, that is 2 TB.
constexpr std::uint64_t squashfs_blocks = std::uint64_t{16} << 20;

/// The history that a decompressor holds. It is the limit of the zstd decoder in Docker and Podman.
constexpr std::uint64_t compression_window = std::uint64_t{512} << 20;
/// A layer may inflate to `free_expansion` bytes, plus `expansion_ratio` times its stored size.
constexpr std::uint64_t free_expansion = std::uint64_t{8} << 30;
constexpr std::uint64_t expansion_ratio = 100;

}  // namespace imgcheck::limits
