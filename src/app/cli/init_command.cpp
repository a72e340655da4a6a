#include <fcntl.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>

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

/// Opening a named pipe would wait for ever if it has no reader.
void write_to_named_pipe(const std::string& path, std::string_view text) {
    for (int attempt = 0; attempt < 100; ++attempt) {
        File pipe(open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC), path);
        if (pipe.descriptor() >= 0 && fcntl(pipe.descriptor(), F_SETFL, 0) == 0) return pipe.write(text);
        if (errno != ENXIO) fail_system("write", path);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    fail("cannot write {}: it is a pipe that nothing reads", path);
}

/// Only a regular file has content to lose, and only that is read: reading a pipe or a terminal would block.
void write_dockerfile(const std::string& path, const std::string& text, bool may_replace) {
    if (matches_any({"/dev/stderr", "/dev/fd/*", "/proc/*/fd/*"}, path)) return write_file(path, text);
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path, ignored);
    if (is_fifo(status)) return write_to_named_pipe(path, text);
    if (!may_replace && (is_block_file(status) || (is_regular_file(status) && try_read_file(path) != text))) {
        fail("{} exists; --force replaces it, and --output names another file", path);
    }
    write_file(path, text);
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
    if (is_one_of(path, {"-", "/dev/stdout"})) {
        write_output(dockerfile);
        return exit_status::clean;
    }
    write_dockerfile(path, dockerfile, arguments.has("force"));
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
