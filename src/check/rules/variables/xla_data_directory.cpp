#include "frameworks/known/xla.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view xla_data_directory_explanation = R"(
`--xla_gpu_cuda_data_dir` must name the directory that holds `nvvm/libdevice/libdevice.10.bc`. XLA falls back to its
other places if it does not, so the flag is at best without effect, and the compiler may come from another toolkit
than was meant.

Point it at the toolkit's root, or drop it.
)";

Violations check_xla_data_directory(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    const std::string directory = xla_data_directory(container.start.environment);
    const std::string libdevice = "/nvvm/libdevice/libdevice.10.bc";
    if (directory.empty() ||
        container.tree.exists(join_path(container.image.working_directory, directory) + libdevice)) {
        return {};
    }
    // With no libdevice to fall back on, the lack itself is the finding.
    const auto lacks_libdevice = [](const MissingTool& tool) { return tool.what == "libdevice"; };
    if (std::ranges::any_of(container.runs, [&](const Run& run) {
            return std::ranges::any_of(run.program.missing_tools, lacks_libdevice);
        })) {
        return {};
    }
    Violation violation{
        .impact = Impact::hazard,
        .message = fmt::format("XLA_FLAGS names the CUDA directory {}, which has no nvvm/libdevice, so XLA "
                               "falls back to whichever it finds",
                               directory),
        .help = "name the directory that holds nvvm/libdevice, or drop the flag",
        .variable = "XLA_FLAGS"};
    for (const std::string& file : container.inventory.catalog.compiler_files) {
        if (!file.ends_with(libdevice)) continue;
        violation.remedies.push_back(
            {{Change::Kind::set, "XLA_FLAGS",
              with_xla_data_directory(container.environment, file.substr(0, file.size() - libdevice.size()))}});
    }
    return {violation};
}

}  // namespace

Rule xla_data_directory_rule() {
    return {"xla-data-directory",
            "XLA_FLAGS names a CUDA directory that has no libdevice",
            xla_data_directory_explanation,
            {"Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice", "xla_gpu_cuda_data_dir"},
            check_xla_data_directory};
}

}  // namespace imgcheck
