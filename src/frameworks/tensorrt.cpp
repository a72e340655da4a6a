// Importing tensorrt_libs opens each library of that wheel by path, ignoring failures. The bindings then need them by
// soname. Debian's and NGC's packages have only the bindings, and rely on the system's libraries.
#include "frameworks/site.hpp"

namespace imgcheck {

std::vector<Program> find_tensorrt(const Site& site) {
    std::string module = site.find("tensorrt_bindings/tensorrt.so");
    if (module.empty()) module = site.find("tensorrt/tensorrt.so");
    if (module.empty()) return {};
    const std::string release = site.version_of(site.package("tensorrt") ? "tensorrt" : "tensorrt*-bindings");
    Program program = site.new_program("tensorrt", "TensorRT " + release, dir_name(module));
    if (!site.find("tensorrt/__init__.py").empty()) program.module = "tensorrt";
    if (const Package* bindings = site.package("tensorrt-cu*")) {
        program.cuda = Version::parse(after(bindings->name, "-cu"));
    }
    // It runs through them several times, so that the order does not matter.
    for (int round = 0; round < 2; ++round) {
        for (const std::string& library : site.python.find_all(site.tree, "tensorrt_libs/libnv*.so*")) {
            if (!has(library, "builder_resource")) program.open({library}, Weight::optional);
        }
    }
    program.open({module}, Weight::start);
    program.open({cuda_driver}, Weight::gpu);
    return {program};
}

}  // namespace imgcheck
