#include "builder/planner.hpp"

#include <filesystem>

#include "builder/candidates.hpp"
#include "builder/generator.hpp"

#include "packages/python_version.hpp"
#include "repair/repair.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

/// The version that the project asks for, or nothing if Debian's will do.
std::string python_of_project(const Recipe& recipe, const std::string& context) {
    const std::string folder = join_path(context, dir_name("./" + recipe.requirements));
    const std::string pin = folder + "/.python-version";
    std::error_code absent;
    const Version pinned =
        std::filesystem::is_regular_file(pin, absent) ? Version::parse(trim(read_file(pin))).first(2) : Version();
    if (pinned.size() == 2) return pinned.text();
    if (!recipe.has_lock() && !recipe.has_project()) return {};
    const Json file = parse_toml(recipe.requirements_text, recipe.requirements);
    const std::string range = file["requires-python"].text() + file["project"]["requires-python"].text();
    for (const int minor : {11, 12, 13, 10, 14, 9, 15}) {
        if (specifier_accepts(range, fmt::format("3.{}.99", minor))) {
            return minor == 11 ? "" : fmt::format("3.{}", minor);
        }
    }
    fail("{} asks for Python {}; name one with --python", recipe.requirements, range);
}

/// A command that imports each package with compiled code, since the application may import any of them.
std::string command_that_imports_all(const FileTree& tree) {
    std::string code;
    for (const std::string& start : tree.glob("/opt/venv/lib/python3*/site-packages/*/__init__.py")) {
        bool is_compiled = false;
        tree.walk(dir_name(start),
                  [&](const std::string&, const Node& node) { return !(is_compiled = is_compiled || node.elf()); });
        const std::string name = base_name(dir_name(start));
        if (is_compiled && is_variable_name(name)) code += fmt::format("import {}\n", name);
    }
    return Json(Strings{"python", "-c", code}).compact();
}

class Planner {
public:
    Planner(const Recipe& recipe, PlanOptions options) : recipe_(recipe), options_(std::move(options)) {
        ScanOptions& scan = options_.scan;
        scan.dockerfile = {.path = "the Dockerfile"};
        if (!recipe.platform.empty()) scan.source.platform = recipe.platform;
        scan.policy.add({.gpus = recipe.gpus,
                         .driver = recipe.driver,
                         .runtime = recipe.runtime,
                         .required_features = recipe.profiling ? Strings{"profiling"} : Strings()});
    }

    /// Why the base cannot be read, or nothing.
    std::string obstacle_to(const Choice& choice) {
        options_.scan.dockerfile.text = generate_dockerfile(recipe_, choice);
        const std::string base = build_to_preview(options_.scan).base_image();
        try {
            load_image(parse_target(base), options_.scan.source);
            return {};
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            return error.what();
        }
    }

    std::string first_that_works(std::vector<Choice> choices) {
        Strings objections;
        for (Choice& choice : choices) {
            const std::string asked =
                choice.release.packages.empty() ? recipe_.requirements : join(choice.release.packages, " ");
            options_.log("previewing " + asked);
            try {
                return complete(choice);
            } catch (const Interrupted&) {
                throw;
            } catch (const Error& error) {
                const std::string_view cause = error.what();
                objections.push_back(
                    fmt::format("with {}: {}", asked,
                                cause.starts_with("the Dockerfile: line ") ? after(after(cause, ": "), ": ") : cause));
            }
        }
        throw Error(join(objections, "; "));
    }

private:
    /// The choice with what the repair adds, which the generator writes in its own way.
    static Choice with_plan(Choice choice, const PackagePlan& plan) {
        for (const WheelEdit& edit : plan.wheels) choice.added_wheels.push_back(edit.wanted.text());
        choice.system_packages = plan.system_packages;
        return choice;
    }

    Image assemble(const Choice& choice) {
        options_.scan.dockerfile.text = generate_dockerfile(recipe_, choice);
        return preview_build(options_.scan, options_.preview).image;
    }

    void add_needs(Choice& choice) {
        const std::string command = command_that_imports_all(assemble(choice).tree);
        RepairRequest request{.scan = options_.scan, .preview = options_.preview, .log = options_.log};
        request.scan.entrypoint = command;
        // The next choice is another build already.
        request.scan.policy.add({.ignores = {{"driver-too-old", ""}, {"gpu-unsupported", ""}, {"cpu-build", ""}}});
        request.dockerfile_for = [&](const PackagePlan& plan) {
            return generate_dockerfile(recipe_, with_plan(choice, plan));
        };
        const Repair repair = repair_packages(request);
        choice = with_plan(choice, repair.plan);
        choice.release.needs_ldconfig = choice.release.needs_ldconfig || repair.changes_library_path;
        choice.compiles = std::ranges::any_of(repair.remaining, [](const Finding& one) {
            return one.rule == "missing-compile-tool" && contains(one.items, "a C compiler");
        });
    }

    std::string complete(Choice& choice) {
        add_needs(choice);
        const Image built = assemble(choice);
        // A source build only adds. Any other unknown step leaves nothing to judge by.
        for (const Unknown& unknown : built.unknowns) {
            if (unknown.effect == Unknown::Effect::changes) fail("imgcheck cannot tell {}", unknown.what);
        }
        const ImageReport report = report_on_assembled(built, options_.scan);
        for (const ReportedFinding& finding : report.findings) {
            if (finding.severity == Severity::error) throw Error(finding.message);
        }
        Strings titles;
        for (const ReportedProgram& program : report.programs) {
            if (program.is_primary) {
                add_unique(titles, program.title + (program.cuda.empty() ? "" : " for CUDA " + program.cuda));
            }
        }
        for (const std::string& name : recipe_.frameworks) {
            if (std::ranges::count(report.programs, framework_named(name), &ReportedProgram::framework) > 0) continue;
            fail("it does not install {}", name);
        }
        choice.reasons = {printable(
            fmt::format("Previewed for {}{}.", report.platform, titles.empty() ? "" : " with " + listing(titles)))};
        if (report.needs) choice.reasons.push_back(fmt::format("It needs driver {} or later.", report.needs->driver));
        for (const std::string& reason : reasons_of(built.unknowns)) {
            choice.reasons.push_back(printable(fmt::format("Not previewed: {}.", reason)));
            options_.log(choice.reasons.back());
        }
        for (const ReportedFinding& finding : report.findings) {
            if (finding.severity == Severity::warning) {
                options_.log(fmt::format("warning[{}]: {}", finding.rule, finding.message));
            }
        }
        return generate_dockerfile(recipe_, choice);
    }

    static Strings reasons_of(const Unknowns& unknowns) {
        Strings reasons;
        for (const Unknown& unknown : unknowns) {
            if (!unknown.what.empty()) add_unique(reasons, unknown.what);
        }
        return reasons;
    }

    const Recipe& recipe_;
    PlanOptions options_;
};

/// The table's releases are for pip or conda, with Debian's Python on x86-64.
bool suits_table(const Recipe& recipe) {
    return recipe.frameworks.size() == 1 && recipe.python.empty() && !recipe.has_lock() && !recipe.has_project() &&
           is_one_of(recipe.platform, {"", "amd64", "linux/amd64"});
}

bool needs_table(const Recipe& recipe) {
    return recipe.uses_conda() || std::ranges::any_of(recipe.frameworks, [](const std::string& name) {
               return is_one_of(framework_named(name), {"julia", "native"});
           });
}

}  // namespace

std::string plan_dockerfile(Recipe recipe, PlanOptions options) {
    recipe.check();
    if (needs_table(recipe) && !suits_table(recipe)) {
        fail("conda, Julia and native code take one framework, and no `python`, `platform` or lock file");
    }
    if ((recipe.has_lock() || recipe.has_project() || recipe.frameworks.empty()) && recipe.requirements_text.empty()) {
        fail("{} is absent or empty", recipe.requirements);
    }
    std::optional<Choice> known;
    std::string table_objection;
    const bool is_plain = recipe.requirements_text.empty() && recipe.release.empty();
    try {
        if (suits_table(recipe)) known = choose_release(recipe);
    } catch (const Error& error) {
        if (is_plain || needs_table(recipe) || options.is_offline) throw;
        table_objection = error.what();
    }
    if (known &&
        (recipe.requirements_text.empty() || needs_table(recipe) || options.is_offline || options.trusts_table)) {
        return generate_dockerfile(recipe, *known);
    }
    if (options.is_offline) {
        fail("only one framework on x86-64, with no `python` and no project, can be chosen offline");
    }
    const Recipe as_given = recipe;
    if (recipe.python.empty() && recipe.base.empty()) {
        recipe.python = python_of_project(recipe, options.preview.context);
    }
    const std::vector<Choice> choices = candidates_for(recipe);
    const auto log = options.log;
    Planner planner(recipe, std::move(options));
    const std::string obstacle = planner.obstacle_to(choices.front());
    if (obstacle.empty()) return planner.first_that_works(choices);
    if (!known) {
        fail("{}{}the wheels cannot be judged without the base image: {}", table_objection,
             table_objection.empty() ? "" : "; ", obstacle);
    }
    log("the requirements were not previewed, since the base image cannot be read: " + obstacle);
    return generate_dockerfile(as_given, *known);
}

}  // namespace imgcheck
