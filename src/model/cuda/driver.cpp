#include "cuda/driver.hpp"

#include <array>

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr auto injected_libraries = std::to_array<DriverLibrary>({
    {cuda_driver, "compute", "cu[A-Z]*"},
    {"libnvidia-ptxjitcompiler.so.1", "compute", "*[Jj]it*"},
    {"libnvidia-nvvm.so.4", "compute", "nvvm*"},
    {"libnvidia-opencl.so.1", "compute", "cl*"},
    {"libcudadebugger.so.1", "compute", "cudbg*"},
    {"libnvidia-ml.so.1", "utility", "nvml*"},
    {"libnvidia-cfg.so.1", "utility", "nvCfg*"},
    {"libnvcuvid.so.1", "video", "cuvid*"},
    {"libnvidia-encode.so.1", "video", "NvEnc*"},
    {"libnvidia-opticalflow.so.1", "video", "NvOF*"},
    {"libnvoptix.so.1", "graphics", "optix*"},
    {"libnvidia-fbc.so.1", "graphics", "NvFBC*"},
    {"libEGL_nvidia.so.0", "graphics", "__egl*"},
    {"libGLX_nvidia.so.0", "graphics", "__glx*"},
    {"libnvidia-ngx.so.1", "ngx", "NVSDK_NGX*"},
});

struct Release {
    const char* cuda;
    const char* driver;
    int ptx;
};

constexpr auto releases = std::to_array<Release>({
    {"10.0", "410.48", 63},    {"10.1", "418.39", 64},    {"10.2", "440.33", 65},    {"11.0", "450.51.05", 70},
    {"11.1", "455.23", 71},    {"11.2", "460.27.03", 72}, {"11.3", "465.19.01", 73}, {"11.4", "470.42.01", 74},
    {"11.5", "495.29.05", 75}, {"11.6", "510.39.01", 76}, {"11.7", "515.43.04", 77}, {"11.8", "520.61.05", 78},
    {"12.0", "525.60.13", 80}, {"12.1", "530.30.02", 81}, {"12.2", "535.54.03", 82}, {"12.3", "545.23.06", 83},
    {"12.4", "550.54.14", 84}, {"12.5", "555.42.02", 85}, {"12.6", "560.28.03", 85}, {"12.8", "570.26", 87},
    {"12.9", "575.51.03", 88}, {"13.0", "580.65.06", 90}, {"13.1", "590.44.01", 91}, {"13.2", "595.45.04", 92},
    {"13.3", "610", 93},       {"13.4", "615", 94},       {"13.5", "620", 95},
});

/// Real driver libraries are megabytes; the stubs are tens of kilobytes.
constexpr std::uint64_t largest_stub = 512 << 10;

}  // namespace

std::span<const DriverLibrary> driver_libraries() { return injected_libraries; }

const DriverLibrary* driver_library(std::string_view name) {
    const std::string file = base_name(name);
    return find_first(injected_libraries,
                      [&](const DriverLibrary& one) { return before(one.soname, ".so") == before(file, ".so"); });
}

bool is_driver_library(std::string_view name) { return driver_library(name) != nullptr; }

DriverKind driver_kind(const Lookup& file) {
    if (file.elf() && file.elf()->is_from_host()) return DriverKind::host;
    if (file.node->size == 0) return DriverKind::empty;
    if (has(file.real_path, "/stubs/")) return DriverKind::stub;
    if (has(file.real_path, "compat")) return DriverKind::compat;
    const bool has_driver_version = Version::parse(after(base_name(file.real_path), ".so.")).major() >= 300;
    return file.node->size <= largest_stub && !has_driver_version ? DriverKind::stub : DriverKind::baked;
}

Version driver_floor(int cuda_major) {
    if (cuda_major == 11) return Version::parse("450.80.02");
    return paired_driver(Version{cuda_major, 0});
}

Version paired_driver(const Version& cuda) {
    const Release* found = &releases.front();
    for (const Release& release : releases) {
        if (Version::parse(release.cuda) <= cuda) found = &release;
    }
    return Version::parse(found->driver);
}

Version cuda_of_driver(const Version& driver) {
    Version cuda{9, 2};
    for (const Release& release : releases) {
        if (Version::parse(release.driver).major() <= driver.major()) cuda = Version::parse(release.cuda);
    }
    return cuda;
}

std::vector<int> driver_branches() {
    std::vector<int> branches;
    branches.reserve(releases.size());
    for (const Release& release : releases) branches.push_back(Version::parse(release.driver).major());
    return branches;
}

Version cuda_of_ptx(int ptx_version) {
    const Release* release = find_first(releases, [&](const Release& one) { return one.ptx >= ptx_version; });
    return Version::parse(release ? release->cuda : releases.back().cuda);
}

}  // namespace imgcheck
