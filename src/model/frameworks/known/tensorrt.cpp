// TensorRT comes in editions, each a module NAME. Importing NAME_libs opens each library of that wheel by path,
// ignoring failures, and NAME_bindings then needs them by soname. Debian's and NGC's packages have only the bindings,
// and rely on the system's libraries.
#include "frameworks/site_packages.hpp"

namespace imgcheck {
namespace {

std::optional<Program> tensorrt_edition(const SitePackages& site, const Description& description,
                                        const std::string& name, std::string_view title) {
    std::string module = site.find(fmt::format("{0}_bindings/{0}.so", name));
    if (module.empty()) module = site.find(fmt::format("{0}/{0}.so", name));
    if (module.empty()) return std::nullopt;
    const std::string package = project_name(name);
    const Distribution* for_major = site.package(package + "-cu*");
    std::string release = site.version_of(package);
    if (release.empty()) release = for_major ? for_major->version : site.version_of(package + "-bindings");

    Program program = site.new_program(description, release, dir_name(module));
    program.title = trim(fmt::format("{} {}", title, release));
    program.module = site.find(name + "/__init__.py").empty() ? base_name(program.directory) : name;
    if (for_major) program.cuda = Version::parse(after(for_major->name, "-cu"));
    if (name == "tensorrt_rtx") {
        program.lowest_capability = 75;
    } else if (const Version version = Version::parse(release)) {
        program.parts.push_back({RangedPart::Kind::tensorrt, version, module});
    }
    // It runs through them several times, so that the order does not matter.
    for (int round = 0; round < 2; ++round) {
        for (const std::string& library : site.python.find_all(site.tree, name + "_libs/lib*.so*")) {
            if (!has(library, "builder_resource")) program.open({library}, Weight::optional);
        }
    }
    program.open({module}, Weight::start);
    program.open({cuda_driver}, Weight::gpu);
    return program;
}

}  // namespace

std::vector<Program> find_tensorrt(const SitePackages& site, const Description& description) {
    std::vector<Program> programs;
    for (const auto& [name, title] : {std::pair{"tensorrt", "TensorRT"},
                                      {"tensorrt_rtx", "TensorRT-RTX"},
                                      {"tensorrt_lean", "TensorRT Lean"},
                                      {"tensorrt_dispatch", "TensorRT Dispatch"}}) {
        std::optional<Program> program = tensorrt_edition(site, description, name, title);
        if (!program) continue;
        // NVIDIA's instructions install the smaller runtimes' bindings too, and few programs import them.
        if (!programs.empty()) program->conditions.push_back({Condition::Kind::if_imported, name});
        programs.push_back(std::move(*program));
    }
    return programs;
}

}  // namespace imgcheck
