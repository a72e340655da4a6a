#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view hidden_gpus_explanation = R"(
CUDA reads the variable as a list of indices or UUIDs, and stops at the first entry that is neither. So an empty
value, `-1`, `all` and `none` each hide every device, and so does a repeated index. It is often set to get through a
build step and then left in the image. Only NVIDIA_VISIBLE_DEVICES takes `all`.

Remove the ENV line, and set the variable on the one RUN step that needs it. With `--gpu none` hidden devices are
accepted.
)";

bool hides_every_device(const std::string& value) {
    Strings seen;
    for (const std::string& text : split(value, ",")) {
        const std::string entry(trim(text));
        if (entry.empty() || !(is_digit(entry.front()) || entry.starts_with("GPU-") || entry.starts_with("MIG-"))) {
            break;
        }
        if (contains(seen, entry)) return true;
        seen.push_back(entry);
    }
    return seen.empty();
}

Violations check_hidden_gpus(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    const std::string name = "CUDA_VISIBLE_DEVICES";
    const std::string& value = container.start.environment.get(name);
    if (!container.start.environment.is_set(name) || !hides_every_device(value) || container.host.has_no_gpu ||
        !container.has_cuda()) {
        return {};
    }
    const bool has_user = std::ranges::any_of(
        container.runs, [](const Run& run) { return run.program.uses_gpu() && run.program.is_primary(); });
    return {
        {.reach = has_user ? Reach::intended : Reach::possible,
         .message = fmt::format("{} is {}, which hides every GPU", name, value.empty() ? "empty" : "`" + value + "`"),
         .help = "remove the variable; pass `--gpu none` if the image is meant to run without a GPU",
         .variable = name,
         .remedies = {{{Change::Kind::unset, name}}}}};
}

}  // namespace

Rule hidden_gpus_rule() {
    return {"hidden-gpus",
            "CUDA_VISIBLE_DEVICES hides every GPU",
            hidden_gpus_explanation,
            {"no CUDA-capable device is detected", "CUDA_ERROR_NO_DEVICE", "No CUDA GPUs are available", "error 100"},
            check_hidden_gpus};
}

}  // namespace imgcheck
