// llama.cpp and ollama link no CUDA. They try each `libggml-cuda` plugin and use one that loads, else the CPU. ollama
// ships one for each CUDA major, and puts a plugin's directory on the library path of the process that opens it.
#include "frameworks/programs.hpp"
#include "frameworks/site_packages.hpp"

namespace imgcheck {

bool add_ggml_backends(const StartedImage& started, Program& program) {
    const Lookup executable = started.tree.find(program.workload.executable);
    const bool is_ollama = base_name(executable.real_path) == "ollama";
    const auto is_ggml = [](const std::string& name) {
        return matches_any({"libggml*", "libllama*", "libwhisper*"}, name);
    };
    if (!is_ollama && std::ranges::none_of(executable.elf()->needed, is_ggml)) return false;

    Strings plugins = started.inventory.catalog.libraries_like("libggml-cuda*.so");
    const std::string prefix = dir_name(dir_name(executable.real_path));
    std::erase_if(plugins, [&](const std::string& path) {
        return !path_in_site(path).empty() || has(path, "/ollama/") != is_ollama ||
               (!is_ollama && !is_within(path, prefix));
    });
    if (plugins.empty()) return false;
    if (is_ollama) {
        Strings directories{dir_name(dir_name(plugins.front()))};
        for (const std::string& plugin : plugins) directories.push_back(dir_name(plugin));
        append(directories, program.workload.environment.entries("LD_LIBRARY_PATH"));
        program.workload.environment.set("LD_LIBRARY_PATH", join(directories, ":"));
    }
    program.description = &started.descriptions.named("ggml");
    program.framework = program.description->name;
    append(program.core_libraries, program.description->kernels);
    program.workload.assumed_symbols = {"ggml_*"};
    program.open(plugins, Weight::gpu);
    return true;
}

}  // namespace imgcheck
