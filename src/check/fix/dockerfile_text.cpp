// Faults that a Dockerfile shows without an image. The base image's variables are unknown here, so each edit must be
// right whatever they are.
#include <utility>

#include "dockerfile/evaluation.hpp"
#include "dockerfile/value_change.hpp"
#include "dockerfile/variable_editor.hpp"
#include "fix/dockerfile_fix.hpp"
#include "fix/idle_exports.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

struct PathFault {
    /// Whether it shows on a base image that sets the library path, or on one that does not.
    bool has_inherited;
    void (*mend)(Strings& entries);
    /// What the note says once it is mended, and what the user is to do if it cannot be.
    const char* fault;
    const char* remedy;
};

bool is_nvidia_base(const Build& build) {
    return matches_any({"*nvidia/cuda*", "nvcr.io/nvidia/*"}, build.base_image());
}

/// A base in which every variable has some unknown value, except perhaps the library path.
VariableLookup unknown_base(bool has_library_path) {
    return [has_library_path](const std::string& name) -> std::optional<std::string> {
        if (name == library_path && !has_library_path) return std::nullopt;
        return unknown_value + name;
    };
}

void keep_driver_entries(Strings& entries) {
    if (contains(entries, std::string(unknown_value) + library_path) || contains(entries, gke_driver_directory)) return;
    for (const char* directory : {"/usr/local/nvidia/lib", gke_driver_directory}) add_unique(entries, directory);
}

std::vector<PathFault> path_faults(const Build& build) {
    const PathFault stubs{
        true, [](Strings& entries) { std::erase_if(entries, is_stubs_directory); },
        "had the link-time stubs, which hide the host's driver; build steps still see them, and the image does not",
        "take the link-time stubs, which hide the host's driver, out of LD_LIBRARY_PATH"};
    PathFault empty{true, [](Strings& entries) { std::erase(entries, ""); },
                    "could have an empty entry, which means the working directory",
                    "take the empty entry, which means the working directory, out of LD_LIBRARY_PATH"};
    const PathFault driver{true, keep_driver_entries,
                           "overwrote the base image's /usr/local/nvidia entries, where GKE mounts the driver",
                           "add /usr/local/nvidia/lib64, where GKE mounts the driver, to LD_LIBRARY_PATH"};
    std::vector<PathFault> faults{stubs, empty};
    empty.has_inherited = false;
    faults.push_back(is_nvidia_base(build) ? driver : empty);
    return faults;
}

void mend_path(Build& build, const PathFault& fault, DockerfileFix& fix) {
    const VariableLookup base = unknown_base(fault.has_inherited);
    const Variables values = Evaluation(build, base).environment();
    if (!values.contains(library_path)) return;
    Strings entries = split(values.at(library_path), ":");
    fault.mend(entries);
    if (join(entries, ":") == values.at(library_path)) return;
    const VariableEdit edit =
        set_variable(build, {library_path, join(entries, ":"), base, build.target().end - 1, false})
            .value_or(VariableEdit{build, false, "no ENV line can do so and keep what the value refers to"});
    build = edit.build;
    fix.is_partial = fix.is_partial || !edit.objection.empty();
    add_unique(fix.notes, edit.objection.empty()
                              ? fmt::format("{} {}", library_path, fault.fault)
                              : fmt::format("{}; this was not done, because {}", fault.remedy, edit.objection));
}

}  // namespace

DockerfileFix mend_dockerfile_text(Build build) {
    DockerfileFix fix;
    std::vector<std::size_t> mended;
    for (const char* architecture : {"amd64", "arm64"}) {
        build = build.for_architecture(architecture);
        if (std::exchange(mended, build.lineage()) == build.lineage()) continue;
        Strings notes;
        fix.is_partial = mend_idle_exports(build, notes) || fix.is_partial;
        for (const std::string& note : notes) add_unique(fix.notes, note);
        for (const PathFault& fault : path_faults(build)) mend_path(build, fault, fix);
    }
    fix.source = build.file().source;
    return fix;
}

}  // namespace imgcheck
