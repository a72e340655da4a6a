#include "builder/builder.hpp"
#include "builder/planner.hpp"
#include "cli/output.hpp"
#include "cli/preview_setup.hpp"
#include "cli/scan_setup.hpp"
#include "cli/shared_options.hpp"
#include "dockerfile/quotation.hpp"
#include "dockerfile/splice.hpp"
#include "support/path.hpp"
#include "validate/container.hpp"

namespace imgcheck {
namespace {

BuildRequest request_from(const Arguments& arguments, const ScanSetup& setup) {
    const RenderOptions options = render_options(arguments, setup.options.policy.fail_on, setup.options.policy.strict);
    BuildRequest request{.context = arguments.text("context", "."),
                         .tags = arguments.all("tag"),
                         .engine = arguments.text("engine"),
                         .engine_arguments = arguments.all("engine-arg"),
                         .fixes = arguments.has("fix"),
                         .allows_unsafe = arguments.has("unsafe"),
                         .requires_gpu = arguments.has("require-gpu"),
                         .fail_on = options.fail_on,
                         .is_strict = options.is_strict,
                         .scan = setup.options,
                         .log = log_line};
    const ContainerOptions inside{.requires_gpu = request.requires_gpu,
                                  .arguments = forwarded(arguments, {"require", "ignore"}),
                                  .config = config_path(arguments),
                                  .descriptions = description_files(description_directory(arguments))};
    if (!arguments.has("no-validate")) {
        request.validate = [inside](const Target& target) { return validate_in_container(target, inside); };
    }
    if (arguments.has("packages") && !request.fixes) fail("--packages needs --fix");
    if (arguments.has("packages")) request.packages = preview_from(arguments, request.context);
    for (const std::string& tag : request.tags) Reference::parse(tag);
    for (const std::string flag : {"secret", "network"}) {
        for (const std::string& value : arguments.all(flag)) append(request.engine_arguments, {"--" + flag, value});
    }
    if (!is_directory(request.context)) fail("the build context {} is not a directory", request.context);
    std::string& path = request.scan.dockerfile.path;
    if (path.empty()) path = default_dockerfile(request.context);
    if (path.empty()) fail("{} has no Dockerfile or Containerfile; name one, or a recipe, with -f", request.context);
    request.source = read_file(path);
    if (path.ends_with(".toml")) {
        Recipe recipe = Recipe::parse(request.source, path);
        recipe.read_requirements(request.context);
        request.source = plan_dockerfile(recipe, {.scan = setup.options,
                                                  .preview = preview_from({}, request.context),
                                                  .trusts_table = true,
                                                  .log = log_line});
        if (!arguments.has("gpu") && !arguments.has("driver")) {
            request.scan.policy.add({.gpus = recipe.gpus, .driver = recipe.driver, .runtime = recipe.runtime});
        }
    }
    return request;
}

int run_build(const Arguments& arguments) {
    check_report_options(arguments);
    ScanSetup setup(arguments);
    const BuildRequest request = request_from(arguments, setup);
    const BuildResult result = build_image(request);
    setup.progress.clear();
    const RenderOptions options = render_options(arguments, request.fail_on, request.is_strict);
    const bool is_text = arguments.text("format", "text") == "text";
    const auto show = [&](const std::string& text) {
        if (is_text) write_output(text);
        for (const std::string_view line : is_text ? std::vector<std::string_view>() : lines(text)) log_line(line);
    };
    write_reports(result.report, arguments, options);
    if (result.report.validation) show("\n" + render_text(*result.report.validation, {is_text && options.color}));

    const std::string& path = request.scan.dockerfile.path;
    if (result.source != request.source) {
        const bool is_written = result.is_tagged && !path.ends_with(".toml");
        if (is_written && read_file(path) != request.source) {
            fail("{} changed during the build, so the fix was not written to it", path);
        }
        if (is_written) write_file(path, result.source);
        const std::string diff = unified_diff(base_name(path), quote_file(Dockerfile::parse(request.source)),
                                              quote_file(Dockerfile::parse(result.source)));
        show(fmt::format("\n{}{}\n", diff, is_written ? "wrote " + path : path + " was not changed"));
    }
    log_line(result.is_tagged ? "tagged " + join(request.tags, ", ") : "the image did not pass, so it was not tagged");
    return result.is_tagged ? exit_status::clean : exit_status::findings;
}

}  // namespace

CommandSpec build_command() {
    const Options own{
        {"context", "DIR", "The build context (default: this directory); -f may name a recipe"},
        {"-t,--tag", "TAG", "Applied only if the image passes", true, true},
        {"--fix", "", "Patches the Dockerfile and builds again, up to three times"},
        {"--packages", "", "With --fix, also changes packages in the Dockerfile, as `fix --packages` does"},
        {"--unsafe", "", "With --fix, also writes install commands, which cannot be simulated"},
        {"--engine", "docker|podman|buildah", "What builds it (default: the first that answers)"},
        {"--secret", "SPEC", "A build secret, as the engine takes it", true},
        {"--network", "MODE", "The network of RUN steps"},
        {"--engine-arg", "ARGUMENT", "Passed to the engine's build, as in --engine-arg=--no-cache", true},
        {"--no-validate", "", "Only scans the image, and does not start it"},
        {"--require-gpu", "", "Fails if validation finds no GPU"},
        fail_on_option(),
        strict_option()};
    return {"build",
            "Build an image, check it, and tag it only if it passes",
            combined({own, dockerfile_options(), host_options(), policy_options(), report_options(), source_options()}),
            {"imgcheck build -t my-image:latest --fix", "imgcheck build -f images/jax.toml -t jax:latest"},
            run_build};
}

}  // namespace imgcheck
