#include "builder/builder.hpp"

#include <deque>

#include "builder/generator.hpp"
#include "engine/cleanup.hpp"
#include "repair/repair.hpp"
#include "report/results.hpp"
#include "scan/chosen_fix.hpp"
#include "scan/describe.hpp"
#include "source/platform.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr int most_repairs = 3;

class Builder {
public:
    explicit Builder(const BuildRequest& request)
        : request_(request),
          engine_(Engine::choose(request.engine, {"docker", "podman", "buildah"})),
          options_(request.scan) {
        options_.dockerfile.text = request.source;
    }

    BuildResult run() {
        for (int repairs = 0;; ++repairs) {
            const Target target = build();
            Image image = load_image(target, options_.source);
            image.target.text = request_.tags.front();
            const Scan scan(std::move(image), options_);
            BuildResult result{.report = {{report_on(scan, options_)}}, .source = options_.dockerfile.text};
            if (exit_status_of(result.report, request_.fail_on, request_.is_strict) == exit_status::clean) {
                result.is_tagged = validate(target, result.report.validation);
                for (const std::string& tag : result.is_tagged ? request_.tags : Strings()) {
                    engine_.require({"tag", target.location, tag});
                }
                return result;
            }
            if (!request_.fixes || repairs == most_repairs || !repair(scan)) return result;
        }
    }

private:
    /// The name goes at the end. The layers stay, as the cache of the next build.
    std::string temporary_name() {
        std::string name = unique_name("localhost/imgcheck-build:");
        removals_.emplace_back(engine_,
                               engine_.name() == "buildah" ? Strings{"rmi", name} : Strings{"rmi", "--no-prune", name});
        return name;
    }

    /// buildx keeps an image to itself unless it is told to load it. The older builders refuse that flag.
    bool takes_load_flag(const Environment& environment) const {
        if (engine_.name() != "docker") return false;
        const std::string help =
            run_process({.arguments = {"docker", "build", "--help"}, .environment = environment}).output;
        return has(help, "--load") || !has(help, "--tag");
    }

    /// A builder that is chosen by name may run in a container of its own, which sees none of the engine's images.
    bool has_named_builder() const {
        const auto names_builder = [](const std::string& argument) { return before(argument, "=") == "--builder"; };
        const Environment environment = Environment::of_this_process();
        return (!environment.get("BUILDX_BUILDER").empty() ||
                std::ranges::any_of(request_.engine_arguments, names_builder)) &&
               takes_load_flag(environment);
    }

    void run_build(Strings arguments, bool needs_buildkit) const {
        Environment environment = Environment::of_this_process();
        if (needs_buildkit && !environment.is_set("DOCKER_BUILDKIT")) environment.set("DOCKER_BUILDKIT", "1");
        if (engine_.name() == "buildah") arguments.insert(arguments.begin(), "--layers");
        if (takes_load_flag(environment)) arguments.insert(arguments.begin(), "--load");
        arguments.insert(arguments.begin(), {engine_.name(), "build", "--force-rm"});
        const ProcessResult result =
            run_process({.arguments = std::move(arguments), .environment = environment, .shows_output = true});
        if (!result.succeeded()) {
            fail("`{} build` failed ({}), for the reason above; nothing was tagged or changed", engine_.name(),
                 result.failure());
        }
    }

    /// The flags that supply this very executable as an image, for the step that checks the image from inside.
    Strings own_image_flags() {
        const std::string context = folder_.path() + "/own";
        make_directories(context);
        write_program(context + "/imgcheck", own_executable());
        if (has_named_builder()) {
            return {"--build-arg", fmt::format("{}=imgcheck-executable", imgcheck_image_argument), "--build-context",
                    "imgcheck-executable=" + context};
        }
        write_file(context + "/Dockerfile", "FROM scratch\nCOPY imgcheck /imgcheck\n");
        const std::string name = temporary_name();
        run_build({"--quiet", "-t", name, context}, false);
        return {"--build-arg", fmt::format("{}={}", imgcheck_image_argument, name)};
    }

    Target build() {
        const DockerfileChoice& choice = options_.dockerfile;
        const std::string file = folder_.path() + "/Dockerfile";
        write_file(file, choice.text);
        if (const auto ignored = try_read_file(choice.path + ".dockerignore")) {
            write_file(file + ".dockerignore", *ignored);
        }
        const std::string name = temporary_name();
        Strings arguments{"-f", file, "-t", name};
        for (const auto& [key, value] : choice.arguments) {
            append(arguments, {"--build-arg", fmt::format("{}={}", key, value)});
        }
        if (has(choice.text, fmt::format("ARG {}", imgcheck_image_argument)) &&
            !choice.arguments.contains(imgcheck_image_argument)) {
            if (own_image_flags_.empty()) own_image_flags_ = own_image_flags();
            append(arguments, own_image_flags_);
        }
        if (!choice.target.empty()) append(arguments, {"--target", choice.target});
        if (!options_.source.platform.empty()) append(arguments, {"--platform", options_.source.platform});
        append(arguments, request_.engine_arguments);
        append(arguments, {"--", request_.context});
        run_build(arguments, has(choice.text, "--mount=") || has(choice.text, "<<") || contains(arguments, "--secret"));
        return {Transport::engine, name, "", engine_.name(), engine_.transport() + name};
    }

    /// Only the Dockerfile is edited, since the build reads the context as it is.
    bool repair_by_preview() {
        const Repair repair = repair_packages({options_, *request_.packages, request_.log, true});
        for (const std::string& note : repair.notes) request_.log("note: " + note);
        for (const Finding& finding : repair.fixed) {
            request_.log(fmt::format("fixing {}: {}", finding.rule, finding.message));
        }
        return std::exchange(options_.dockerfile.text, repair.files.dockerfile) != repair.files.dockerfile;
    }

    bool repair(const Scan& scan) {
        if (request_.packages && repair_by_preview()) return true;
        const ChosenFix found(scan);
        const Strings commands = request_.allows_unsafe ? found.unsimulated_commands() : Strings();
        const Build build = open_build(options_.dockerfile, &scan.image);
        DockerfileFix fix =
            fix_dockerfile(build, scan.image, base_of(build, scan.image), found.changes, found.plan.fixed, commands);
        for (const std::string& note : fix.notes) request_.log("note: " + note);
        if (fix.source == options_.dockerfile.text) return false;
        for (const Finding& finding : found.plan.fixed) {
            request_.log(fmt::format("fixing {}: {}", finding.rule, finding.message));
        }
        options_.dockerfile.text = std::move(fix.source);
        return true;
    }

    bool validate(const Target& target, std::optional<Validation>& validation) const {
        if (!request_.validate) return true;
        std::string obstacle;
        if (engine_.name() == "buildah" && Engine::available({"podman"}).empty()) {
            obstacle = "starting a Buildah image takes Podman";
        }
        if (!options_.source.platform.empty() && !is_native_platform(options_.source.platform)) {
            obstacle = "the image is for another platform";
        }
        if (!obstacle.empty() && request_.requires_gpu) fail("cannot validate, since {}; nothing was tagged", obstacle);
        if (!obstacle.empty()) {
            request_.log("validation is skipped: " + obstacle);
            return true;
        }
        validation = request_.validate(target);
        validation->target = request_.tags.front();
        return request_.fail_on == "never" || !validation->has_failed();
    }

    const BuildRequest& request_;
    const InterruptGuard guard_;
    const Engine engine_;
    ScanOptions options_;
    const TemporaryDirectory folder_;
    std::deque<EngineCleanup> removals_;
    Strings own_image_flags_;
};

}  // namespace

BuildResult build_image(const BuildRequest& request) { return Builder(request).run(); }

}  // namespace imgcheck
