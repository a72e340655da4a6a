#include "cuda/host.hpp"

#include <elf.h>

#include "cuda/driver.hpp"
#include "cuda/jetson.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Stands for the host's file, of which only the name and the look of its symbols are known.
Node host_file(const DriverLibrary& library, std::uint16_t machine) {
    // Made once and kept, since resolutions point into them.
    static std::map<std::pair<std::string, std::uint16_t>, std::shared_ptr<const FileBody>> bodies;
    auto& body = bodies[{std::string(library.soname), machine}];
    if (!body) {
        body = std::make_shared<FileBody>(
            FileBody{.elf = ElfFacts{.machine = machine,
                                     .type = ET_DYN,
                                     .has_dynamic_section = true,
                                     .soname = std::string(library.soname),
                                     .export_patterns = {std::string(library.symbol_pattern)}}});
    }
    return {.kind = EntryKind::file, .layer = -1, .size = sizeof(Elf64_Ehdr), .body = body};
}

void claim_running_driver(FileTree& tree, std::uint16_t machine) {
    Strings directories = default_directories(tree, machine);
    append(directories, {"/usr/local/nvidia/lib", gke_driver_directory, "/usr/lib/wsl/lib"});
    for (const DriverLibrary& library : driver_libraries()) {
        for (const std::string& directory : directories) {
            const Lookup file = tree.find(join_path(directory, library.soname));
            if (file && driver_kind(file) == DriverKind::baked) tree.put(file.real_path, host_file(library, machine));
        }
    }
}

/// An image may hold an empty file where one is mounted. A library of its own is left to stand for the host's.
void mount_jetson_libraries(FileTree& tree, const Catalog& catalog, const std::string& directory) {
    for (const std::string& name : jetson_libraries_needed(catalog)) {
        Strings places = tree.glob("/usr/lib/aarch64-linux-gnu/*/" + name);
        places.push_back(join_path(directory, name));
        if (std::ranges::any_of(places, [&](const std::string& path) { return tree.find(path).elf() != nullptr; })) {
            continue;
        }
        for (const std::string& path : places) tree.put(path, host_file({name, "", "*"}, EM_AARCH64));
    }
}

/// The legacy hook names the driver's directory on ldconfig's command line, which puts it first. CDI's hook gives it a
/// file in ld.so.conf.d, unless the image lists it there already: then it stays behind whatever sorts earlier.
void rebuild_cache(System& system, const Host& host, const std::string& directory, std::uint16_t machine) {
    if (host.reads_nvidia_variables()) return system.run_ldconfig(machine, {directory});
    if (!contains(configured_directories(system.tree), directory)) {
        const auto body = std::make_shared<FileBody>(FileBody{.text = directory + "\n"});
        system.tree.put("/etc/ld.so.conf.d/00-nvcr-0.conf",
                        {.kind = EntryKind::file, .layer = -1, .size = body->text.size(), .body = body});
    }
    system.run_ldconfig(machine);
}

}  // namespace

Host Host::parse(const Strings& gpus, const std::string& driver, const std::string& runtime) {
    Host host{.driver = Version::parse(driver),
              .runtime = runtime.empty() ? Runtime::docker : parse_runtime(runtime),
              .is_runtime_named = !runtime.empty()};
    if (!driver.empty() && (host.driver.text() != driver || host.driver.major() < 100)) {
        fail("`{}` is not a driver version such as 535 or 535.104.05", driver);
    }
    for (const std::string& name : gpus) {
        if (name == "none") host.has_no_gpu = true;
        if (name != "none") host.gpus.push_back(parse_gpu(name));
    }
    if (host.has_no_gpu && (!host.gpus.empty() || host.driver)) {
        fail("`--gpu none` cannot be combined with a GPU or a driver");
    }
    return host;
}

bool Host::has_driver_below(const Version& needed) const {
    return driver && (driver.size() == 1 ? driver.major() < needed.major() : driver < needed);
}

std::vector<int> Host::cuda_majors() const {
    std::vector<int> majors;
    for (int major = 10; major <= cuda_of_driver(Version{driver_branches().back()}).major(); ++major) {
        const auto is_known = [&](const Gpu& gpu) {
            return gpu.capability >= lowest_capability(major) && first_cuda_for(gpu.capability).major() <= major;
        };
        if (!has_driver_below(driver_floor(major)) && std::ranges::all_of(gpus, is_known)) majors.push_back(major);
    }
    return majors;
}

bool Host::rules_out(int cuda_major) const {
    const auto is_dropped = [&](const Gpu& gpu) { return gpu.capability < lowest_capability(cuda_major); };
    return cuda_major != 0 && (has_driver_below(driver_floor(cuda_major)) || std::ranges::any_of(gpus, is_dropped));
}

std::vector<Host> Host::under_each_runtime() const {
    const std::vector<Runtime>& variants = model().variants;
    if (variants.empty()) return {*this};
    std::vector<Host> hosts(has_no_gpu ? 1 : 2, *this);
    hosts.back().runtime = variants.back();
    hosts.front().runtime = variants.front();
    return hosts;
}

const Strings& all_capabilities() {
    static const Strings capabilities{"compute", "utility", "video", "graphics", "display", "ngx", "compat32"};
    return capabilities;
}

bool is_legacy_image(const Environment& environment) {
    return !environment.get("CUDA_VERSION").empty() && environment.get("NVIDIA_REQUIRE_CUDA").empty();
}

Strings asked_capabilities(const Environment& environment) {
    const Strings asked = words(environment.get("NVIDIA_DRIVER_CAPABILITIES"), ", ");
    if (contains(asked, "all") || (is_legacy_image(environment) && !environment.is_set("NVIDIA_DRIVER_CAPABILITIES"))) {
        return all_capabilities();
    }
    return asked.empty() ? Strings{"compute", "utility"} : asked;
}

Strings granted_capabilities(const Environment& environment) {
    Strings granted = asked_capabilities(environment);
    if (contains(granted, "video")) add_unique(granted, "compute");
    if (contains(granted, "display")) add_unique(granted, "graphics");
    return granted;
}

System start_container(FileTree tree, const Catalog& catalog, const Environment& environment, const Host& host,
                       std::uint16_t machine, bool is_running) {
    System system = System::as_shipped(std::move(tree));
    if (host.has_no_gpu) return system;
    if (is_running) claim_running_driver(system.tree, machine);
    const Strings capabilities = host.reads_nvidia_variables() ? granted_capabilities(environment) : all_capabilities();
    std::string directory = default_directories(system.tree, machine).front();
    if (!directory.starts_with("/usr")) directory.insert(0, "/usr");
    if (!host.model().driver_directory.empty()) directory = host.model().driver_directory;
    for (const DriverLibrary& library : driver_libraries()) {
        if (!contains(capabilities, library.capability) || contains(host.model().omitted_libraries, library.soname)) {
            continue;
        }
        system.tree.put(join_path(directory, library.soname), host_file(library, machine));
        if (library.soname != cuda_driver) continue;
        system.tree.put(directory + "/libcuda.so",
                        {.kind = EntryKind::symlink, .layer = -1, .link_target = cuda_driver});
    }
    if (machine == EM_AARCH64) mount_jetson_libraries(system.tree, catalog, directory);
    if (host.rebuilds_cache()) rebuild_cache(system, host, directory, machine);
    return system;
}

}  // namespace imgcheck
