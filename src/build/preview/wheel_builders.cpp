// The tools that make a wheel of a project, for a later step to install.
#include "indexes/project_wheel.hpp"
#include "indexes/wheel_resolver.hpp"
#include "preview/programs.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

struct WheelOrder {
    std::string project;
    std::string folder;
};

std::optional<WheelOrder> wheel_order_of(const StepCall& call) {
    const CommandWords line(call.arguments,
                            "-m -o --outdir --out-dir --output -d --dist-dir -C --config-setting -f --format -p "
                            "--python --installer --py-limited-api --plat-name");
    const std::string folder = line.last("-o --outdir --out-dir --output -d --dist-dir");
    const Strings& operands = line.operands;
    std::string project;
    if (call.name.starts_with("python") && line.last("-m") == "build") {
        project = join(operands, "");
    } else if (call.name.starts_with("python") && contains(operands, "bdist_wheel")) {
        project = dir_name(call.path(operands.front()));
    } else if (is_one_of(call.name, {"uv", "poetry"}) && !operands.empty() && operands.front() == "build") {
        project = join(words_after(operands, 1), "");
    } else {
        return std::nullopt;
    }
    project = call.path(project);
    return WheelOrder{project, folder.empty() ? join_path(project, "dist") : call.path(folder)};
}

}  // namespace

void save_wheels(BuildStep& step, const PackageFiles& wheels, const std::string& folder) {
    for (PackageFile wheel : wheels) {
        if (!wheel.facts) {
            step.note(
                fmt::format("what comes of building {} from source", wheel.name.empty() ? wheel.file_name : wheel.name),
                Unknown::Effect::adds, {folder});
            continue;
        }
        if (!wheel.is_wheel()) {
            std::tie(wheel.name, wheel.version) = identity_of(*wheel.facts);
            const std::string stem = replace_all(wheel.name, "-", "_");
            wheel.file_name = fmt::format("{}-{}-py3-none-any.whl", stem, wheel.version);
            // Its real name may have another version and other tags, and a source archive may lie beside it.
            step.note("", Unknown::Effect::adds, {join_path(folder, stem + "-*")}).spared_libraries = {"*"};
        }
        wheel.location = join_path(folder, wheel.file_name);
        step.files.tree.put(wheel.location, {.kind = EntryKind::file,
                                             .access = {0644},
                                             .size = wheel.size,
                                             .body = step.files.with_origin(nullptr, {.package = wheel})});
    }
}

bool run_wheel_builder(BuildStep& step, const StepCall& call) {
    const std::optional<WheelOrder> order = wheel_order_of(call);
    if (!order) return false;
    const ProjectFiles project = step.project_at(order->project);
    if ((!project.text_of("pyproject.toml") && !project.text_of("setup.py")) ||
        CommandWords(call.arguments, "").has("--package --all-packages")) {
        step.note(fmt::format("what comes of building {} from source", order->project), Unknown::Effect::adds,
                  {order->folder});
        return true;
    }
    save_wheels(step, {{.facts = std::make_shared<LayerFacts>(wheel_of_project(project, step.files.keep()))}},
                order->folder);
    return true;
}

}  // namespace imgcheck
