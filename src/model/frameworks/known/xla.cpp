#include "frameworks/known/xla.hpp"

namespace imgcheck {

std::string xla_data_directory(const Environment& environment) {
    std::string directory;
    for (const std::string& flag : words(environment.get("XLA_FLAGS"))) {
        if (flag.starts_with(xla_data_flag)) directory = trim(after(flag, "="), "\"'");
    }
    return directory;
}

std::string with_xla_data_directory(const Environment& environment, const std::string& directory) {
    Strings flags = words(environment.get("XLA_FLAGS"));
    std::erase_if(flags, [](const std::string& flag) { return flag.starts_with(xla_data_flag); });
    flags.push_back(std::string(xla_data_flag) + directory);
    return join(flags, " ");
}

void check_xla_tools(const SitePackages& site, Program& program, Strings own_roots) {
    Strings roots = std::move(own_roots);
    append(roots, {xla_data_directory(site.environment), "/usr/local/cuda", "/opt/cuda", site.find("nvidia/cuda_nvcc"),
                   site.find(fmt::format("nvidia/cu{}", program.cuda.major()))});
    const int major = program.cuda.major();
    const Version release = program.cuda.size() > 1 ? program.cuda : Version{major, major == 11 ? 8 : 0};
    const std::string apt = fmt::format("cuda-nvcc-{}-{}", release.major(), release.minor());
    const auto miss = [&](const char* what, const char* path, const char* newer_wheel, const char* conda) {
        program.missing_tools.push_back(
            {.what = what,
             .searched = "the XLA_FLAGS data directory, /usr/local/cuda and NVIDIA's wheels",
             .suppliers = {apt, major >= 13 ? newer_wheel : fmt::format("nvidia-cuda-nvcc-cu{}", major), conda},
             .path_in_root = path,
             .variable = "XLA_FLAGS",
             .value_prefix = std::string(xla_data_flag)});
    };
    if (!site.has_in_any(roots, "nvvm/libdevice/libdevice.10.bc")) {
        miss("libdevice", "nvvm/libdevice/libdevice.10.bc", "nvidia-nvvm", "cuda-nvvm-tools");
    }
    Strings places = site.environment.entries("PATH");
    if (const std::string data = xla_data_directory(site.environment); !data.empty()) {
        places.insert(places.begin(), data + "/bin");
    }
    for (const std::string& root : roots) places.push_back(root + "/bin");
    // Releases differ in the order of these places, and the later ones pass over a ptxas that is too old.
    for (const std::string& place : places) {
        if (site.tree.is_file(place + "/ptxas")) add_unique(program.assemblers, place + "/ptxas");
    }
    if (!site.has_in_any(roots, "bin/ptxas") && site.tree.which("ptxas", site.environment.entries("PATH")).empty()) {
        miss("ptxas", "bin/ptxas", "nvidia-cuda-nvcc", "cuda-nvcc-tools");
    }
}

}  // namespace imgcheck
