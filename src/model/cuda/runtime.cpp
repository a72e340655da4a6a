#include "cuda/runtime.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// As its apptainer.conf and nvliblist.conf are shipped.
RuntimeModel apptainer_model(RuntimeModel model) {
    model.driver_directory = apptainer_driver_directory;
    model.omitted_libraries = {"libnvidia-ngx.so.1"};
    model.borrowed_libraries = {"libEGL.so*",       "libGL.so*",     "libGLX.so*",    "libGLdispatch.so*",
                                "libGLESv1_CM.so*", "libGLESv2.so*", "libOpenGL.so*", "libOpenCL.so*"};
    model.runs_as_caller = true;
    model.shared_directories = {"/tmp", "/var/tmp"};
    return model;
}

/// In the order of `Runtime`.
const std::vector<RuntimeModel>& runtime_models() {
    static const std::vector<RuntimeModel> models{
        {.name = "docker", .variants = {Runtime::cdi, Runtime::legacy}, .runs_hooks = true},
        {.name = "cdi", .runs_hooks = true},
        {.name = "legacy", .reads_nvidia_variables = true, .runs_hooks = true},
        {.name = "gke", .driver_directory = gke_driver_directory},
        {.name = "wsl2", .reads_nvidia_variables = true, .runs_hooks = true},
        apptainer_model({.name = "apptainer", .variants = {Runtime::apptainer_1_4, Runtime::apptainer_1_5}}),
        apptainer_model({.name = "apptainer-1.4", .release = "Apptainer is older than 1.5"}),
        apptainer_model(
            {.name = "apptainer-1.5", .release = "Apptainer is 1.5 or later", .lists_system_directories = true})};
    return models;
}

}  // namespace

const RuntimeModel& model_of(Runtime runtime) { return runtime_models().at(static_cast<std::size_t>(runtime)); }

Runtime parse_runtime(std::string_view text) {
    Strings names;
    for (const RuntimeModel& model : runtime_models()) {
        if (model.name == text) return static_cast<Runtime>(names.size());
        names.emplace_back(model.name);
    }
    fail("unknown runtime `{}`: use {}", text, listing(names, names.size(), "or"));
}

std::string_view runtime_name(Runtime runtime) { return model_of(runtime).name; }

}  // namespace imgcheck
