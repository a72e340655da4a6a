#include "validate/gpu_request.hpp"

#include "support/file.hpp"

namespace imgcheck {
namespace {

bool asks_for_gpus(const Strings& arguments) {
    static const Strings patterns{"--gpus*", "--device=*nvidia*", "--runtime=*nvidia*"};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const bool has_value_apart = !has(arguments[i], "=") && i + 1 < arguments.size();
        if (matches_any(patterns, has_value_apart ? arguments[i] + "=" + arguments[i + 1] : arguments[i])) return true;
    }
    return false;
}

/// The engine is asked, since it may run on another machine.
bool is_jetson(const Engine& docker) {
    return has(docker.run({"info", "--format", "{{.KernelVersion}}"}).output, "tegra");
}

}  // namespace

Strings gpu_request(const Engine& engine, const Strings& engine_arguments, bool requires_gpu) {
    // Asking for a GPU that is not there fails the start.
    const bool has_gpu =
        std::ranges::any_of(Strings{"/dev/nvidiactl", "/dev/dxg", "/etc/nv_tegra_release"}, path_exists);
    if (asks_for_gpus(engine_arguments) || (!requires_gpu && !has_gpu)) return {};
    if (engine.name() != "docker") return {"--device", "nvidia.com/gpu=all", "--security-opt", "label=disable"};
    return is_jetson(engine) ? Strings{"--runtime=nvidia", "--env", "NVIDIA_VISIBLE_DEVICES=all"}
                             : Strings{"--gpus", "all"};
}

}  // namespace imgcheck
