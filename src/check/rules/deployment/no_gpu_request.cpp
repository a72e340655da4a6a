#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view no_gpu_request_explanation = R"(
A container gets a GPU and its driver only if it asks: in Kubernetes with `nvidia.com/gpu` among its limits or with a
claim, and in compose with `gpus`, `runtime: nvidia` or a reserved device. Most frameworks then run on the CPU without a
word.

Add the request, or write `nvidia.com/gpu: 0` if none is wanted. An init container is not reported, nor is one whose
image also runs in a container that has a GPU. This check needs `--deployment`.
)";

Violations check_no_gpu_request(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    const Run* user = find_first(container.runs, [](const Run& run) {
        return run.program.uses_gpu() && run.program.is_primary() && run.program.conditions.empty();
    });
    if (container.settings.circumstances.gpu_request != GpuRequest::absent || !user || container.host.has_no_gpu) {
        return {};
    }
    return {
        {.impact = Impact::hazard,
         .message = fmt::format("the container asks for no GPU, so {} gets none on most hosts", user->program.title),
         .help = "add `nvidia.com/gpu: 1` to its limits, or in compose `gpus: all`"}};
}

}  // namespace

Rule no_gpu_request_rule() {
    return {"no-gpu-request",
            "a container with a GPU program asks for no GPU",
            no_gpu_request_explanation,
            {},
            check_no_gpu_request};
}

}  // namespace imgcheck
