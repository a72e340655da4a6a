#include "builder/planner.hpp"
#include "cli/output.hpp"
#include "cli/preview_setup.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"

namespace imgcheck {
namespace {

/// The recipe file, if there is one, with the flags on top.
Recipe recipe_from(const Arguments& arguments) {
    const std::string path = arguments.text("recipe");
    Recipe recipe = path.empty() ? Recipe() : Recipe::parse(read_file(path), path);
    const std::map<const char*, std::string Recipe::*> fields{
        {"python", &Recipe::python},   {"platform", &Recipe::platform},   {"release", &Recipe::release},
        {"cuda", &Recipe::cuda},       {"installer", &Recipe::installer}, {"driver", &Recipe::driver},
        {"runtime", &Recipe::runtime}, {"source", &Recipe::source},       {"requirements", &Recipe::requirements},
        {"base", &Recipe::base},       {"wheels", &Recipe::wheels},       {"index-url", &Recipe::index_url}};
    for (const auto& [flag, field] : fields) recipe.*field = arguments.text(flag, recipe.*field);
    if (arguments.has("framework")) recipe.frameworks = arguments.list("framework");
    if (recipe.frameworks.empty() && recipe.requirements.empty()) recipe.requirements = requirements_in_directory(".");
    if (recipe.frameworks.empty() && recipe.requirements.empty()) {
        fail(
            "there is no lock file, requirements.txt or pyproject.toml here; name a recipe, or a framework with "
            "--framework");
    }
    if (arguments.has("gpu")) recipe.gpus = arguments.list("gpu");
    recipe.profiling = recipe.profiling || arguments.has("profiling");
    recipe.jit = recipe.jit && !arguments.has("no-jit");
    recipe.read_requirements(".");
    return recipe;
}

int run_init(const Arguments& arguments) {
    ScanSetup setup(arguments);
    const auto log = [&](const std::string& text) {
        setup.progress.clear();
        log_line(text);
    };
    const std::string dockerfile = plan_dockerfile(
        recipe_from(arguments),
        {.scan = setup.options, .preview = preview_from({}, "."), .is_offline = arguments.has("offline"), .log = log});
    setup.progress.clear();
    const std::string path = arguments.text("output", "Dockerfile");
    if (path == "-") {
        write_output(dockerfile);
        return exit_status::clean;
    }
    if (try_read_file(path).value_or(dockerfile) != dockerfile && !arguments.has("force")) {
        fail("{} exists; --force replaces it, and --output names another file", path);
    }
    write_file(path, dockerfile);
    log_line(fmt::format("wrote {0}; build it with: imgcheck build -f {0} -t TAG", path));
    return exit_status::clean;
}

}  // namespace

CommandSpec init_command() {
    const Options own{
        {"recipe", "FILE", "A TOML recipe; flags override it"},
        {"--framework", "NAME",
         "torch, jax, tensorflow, onnxruntime, cupy, mlx, julia or native (default: what the project needs)", true},
        {"--release", "VERSION", "Of the framework (default: the newest that fits)"},
        {"--cuda", "VERSION", "The CUDA variant, such as 12 (default: the newest that fits)"},
        {"--installer", "pip|uv|conda", "What installs a Python framework"},
        {"--requirements", "FILE", "Your requirements.txt, pyproject.toml, uv.lock, pylock.toml or environment.yml"},
        {"--python", "VERSION", "Such as 3.12 (default: what the project asks for, or else 3.11)"},
        {"--offline", "", "Chooses from the table of known releases, and previews nothing"},
        {"--source", "PATH", "A directory to copy in; for native, the .cu file"},
        {"--profiling", "", "Includes CUPTI"},
        {"--no-jit", "", "Leaves out Triton and the C compiler that torch.compile needs"},
        {"--base", "IMAGE", "A base image of your own"},
        {"--index-url", "URL", "A package index or conda channel of your own"},
        {"--wheels", "DIR", "A folder of wheels to install from"},
        {"-o,--output", "FILE", "Where to write it, or - (default: Dockerfile)"},
        {"--force", "", "Replaces a file that exists"}};
    return {"init",
            "Write a Dockerfile whose framework, CUDA and base fit each other and the host",
            combined({own, host_options(), source_options()}),
            {"imgcheck init --framework jax --gpu H100 --driver 535", "imgcheck init images/pytorch.toml --output -"},
            run_init};
}

}  // namespace imgcheck
