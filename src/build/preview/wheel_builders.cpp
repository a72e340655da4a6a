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
    bool makes_wheel = true;
    bool makes_source = true;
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
    } else if (call.name.starts_with("python") && (contains(operands, "bdist_wheel") || contains(operands, "sdist"))) {
        project = dir_name(call.path(operands.front()));
    } else if (is_one_of(call.name, {"uv", "poetry"}) && !operands.empty() && operands.front() == "build") {
        project = join(words_after(operands, 1), "");
    } else {
        return std::nullopt;
    }
    project = call.path(project);
    const bool names_wheel =
        line.has("-w --wheel") || line.last("-f --format") == "wheel" || contains(operands, "bdist_wheel");
    const bool names_source =
        line.has("-s --sdist") || line.last("-f --format") == "sdist" || contains(operands, "sdist");
    return WheelOrder{project, folder.empty() ? join_path(project, "dist") : call.path(folder),
                      names_wheel || !names_source, names_source || !names_wheel};
}

void save_file(BuildStep& step, PackageFile file, const std::string& folder) {
    file.location = join_path(folder, file.file_name);
    file.is_in_image = true;
    step.files.put_unread(file.location, {.package = file}, file.size);
}

void save_built(BuildStep& step, PackageFile file, const std::string& folder, std::string_view ending) {
    std::tie(file.name, file.version) = identity_of(*file.facts);
    const std::string stem = replace_all(file.name, "-", "_");
    file.file_name = fmt::format("{}-{}{}", stem, file.version, ending);
    // Its real name may have another version and other tags.
    step.note("", Unknown::Effect::adds, {join_path(folder, replace_all(stem, "_", "?") + "-*")}).spared_libraries = {
        "*"};
    save_file(step, std::move(file), folder);
}

constexpr std::string_view pure_wheel_ending = "-py3-none-any.whl";

}  // namespace

void save_wheels(BuildStep& step, const PackageFiles& wheels, const std::string& folder) {
    for (const PackageFile& wheel : wheels) {
        if (!wheel.facts) {
            step.note(
                fmt::format("what comes of building {} from source", wheel.name.empty() ? wheel.file_name : wheel.name),
                Unknown::Effect::adds, {folder});
        } else {
            wheel.is_wheel() ? save_file(step, wheel, folder) : save_built(step, wheel, folder, pure_wheel_ending);
        }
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
    const PackageFile built{.facts = std::make_shared<LayerFacts>(wheel_of_project(project, step.files.keep()))};
    if (order->makes_wheel) save_built(step, built, order->folder, pure_wheel_ending);
    if (order->makes_source) save_built(step, built, order->folder, ".tar.gz");
    return true;
}

}  // namespace imgcheck
