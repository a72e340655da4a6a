#include "cuda/followers.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view driver_unavailable_explanation = R"(
The runtime adds the driver, so its absence from an image is normal. It is still out of reach in five cases.
Under the legacy hook, NVIDIA_DRIVER_CAPABILITIES replaces the default `compute,utility` and does not add to it. GKE only mounts the driver
in /usr/local/nvidia/lib64, which LD_LIBRARY_PATH must then name. Apptainer appends its /.singularity.d/libs to that
variable, so a script that replaces the variable loses the driver. The driver is built for glibc, and musl cannot
load it. And with `--gpu none` there is no driver at all.

If a container that imgcheck passes fails like this, it was started without `--gpus all`, `--nv`, a CDI device or a
GPU resource. Change how it is started: a stub or a driver in the image makes things worse.
)";

void explain_missing_driver(const Container& container, const Host& host, const DriverLibrary& library,
                            Violation& violation) {
    Strings capabilities = asked_capabilities(container.environment);
    if (host.has_no_gpu) {
        violation.notes.emplace_back("it is linked directly, and a host with no GPU has no driver");
        violation.help = "use a build that opens the driver at run time, or a CPU build for such hosts";
    } else if (host.runtime == Runtime::gke) {
        violation.notes.push_back(
            fmt::format("GKE mounts the driver in {} and does not rebuild ld.so.cache", gke_driver_directory));
        violation.help = fmt::format("add {} to LD_LIBRARY_PATH", gke_driver_directory);
        violation.variable = library_path;
        violation.host_fault = "driver off the path";
        violation.remedies = {{{Change::Kind::append, library_path, "/usr/local/nvidia/lib"},
                               {Change::Kind::append, library_path, gke_driver_directory}}};
    } else if (contains(host.model().omitted_libraries, library.soname)) {
        violation.notes.emplace_back("the runtime's list of the driver's libraries lacks it");
        violation.help =
            "ask the site to add it, or bind the host's copy into " + std::string(host.model().driver_directory);
    } else if (host.model().runs_as_caller &&
               container.system.tree.exists(join_path(host.model().driver_directory, violation.library))) {
        violation.notes.push_back(fmt::format("Apptainer binds the driver in {}, which only LD_LIBRARY_PATH leads to",
                                              host.model().driver_directory));
        violation.help = "extend the variable and do not replace it: `export LD_LIBRARY_PATH=DIR:$LD_LIBRARY_PATH`";
        violation.variable = library_path;
        violation.host_fault = "driver off the path";
    } else if (host.reads_nvidia_variables() &&
               !contains(granted_capabilities(container.environment), library.capability)) {
        violation.variable = "NVIDIA_DRIVER_CAPABILITIES";
        violation.notes.push_back(
            fmt::format("the runtime adds it for the capability `{}`, and the image asks only for {}",
                        library.capability, code_listing(capabilities)));
        std::erase_if(capabilities, [](const std::string& word) { return !contains(all_capabilities(), word); });
        for (const std::string_view word :
             {std::string_view("compute"), std::string_view("utility"), library.capability}) {
            add_unique(capabilities, std::string(word));
        }
        violation.help = "list every capability that is needed";
        violation.remedies = {{{Change::Kind::set, violation.variable, join(capabilities, ",")}}};
    } else {
        violation.notes.push_back(fmt::format("the runtime supplies it only as {}", library.soname));
        violation.help = "rebuild the program against the driver's stub, so that it asks for that name";
    }
}

Violation lack_of_video(const Container& container, const Host& host) {
    Violation violation{.message =
                            "the container will not get the driver's video libraries, so decoding and encoding "
                            "video on the GPU will fail",
                        .library = "libnvidia-encode.so.1"};
    explain_missing_driver(container, host, *driver_library(violation.library), violation);
    return violation;
}

Violations check_driver_unavailable(const Diagnosis& diagnosis) {
    Violations violations;
    for (const Run& run : diagnosis.container.runs) {
        if (!run.resolution.is_musl || !run.program.uses_gpu() || diagnosis.container.host.has_no_gpu) {
            continue;
        }
        Violation& violation = violations.emplace_back(
            violation_for(run.program, run.program.title + " is built for musl, which cannot load NVIDIA's driver"));
        violation.library = cuda_driver;
        for (const Fault& fault : diagnosis.faults) {
            if (fault.run == &run && fault.cause == Cause::no_driver) violation.problems.push_back(fault.problem);
        }
        violation.help =
            "use a base image with glibc: the driver needs it, and musl ignores the ld.so.cache that the runtime "
            "updates";
    }
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::no_driver)) {
        const Run& run = *faults.front().run;
        if (run.resolution.is_musl && run.program.uses_gpu() && !diagnosis.container.host.has_no_gpu) continue;
        Violation& violation = violations.emplace_back(violation_for(
            diagnosis.container, faults, "will not get the driver's " + code_listing(libraries_of(faults))));
        violation.subject.clear();
        explain_missing_driver(diagnosis.container, diagnosis.container.host, *driver_library(faults.front().library),
                               violation);
    }
    const Container& container = diagnosis.container;
    const auto is_of_video = [](const Violation& one) {
        return matches_any({"libnvidia-encode*", "libnvcuvid*"}, one.library);
    };
    // The application may run FFmpeg in a way that no scan sees.
    if (container.requires_feature(feature::video) && diagnosis.host().reads_nvidia_variables() &&
        !contains(granted_capabilities(container.environment), "video") &&
        std::ranges::none_of(violations, is_of_video)) {
        violations.push_back(lack_of_video(container, diagnosis.host()));
    }
    return violations;
}

}  // namespace

Rule driver_unavailable_rule() {
    return {"driver-unavailable",
            "a program needs a driver library that the runtime will not supply",
            driver_unavailable_explanation,
            {"libcuda.so.1: cannot open shared object file", "libnvidia-ml.so.1: cannot open shared object file",
             "Cannot load libnvcuvid.so.1", "Cannot load libnvidia-encode.so.1", "No platform detected",
             "Found no NVIDIA driver on your system", "CUDA Version: N/A"},
            check_driver_unavailable};
}

}  // namespace imgcheck
