#include "rules/analyzer.hpp"

#include <set>

#include "analysis/caller_view.hpp"
#include "analysis/unknowns.hpp"
#include "rules/caller_effects.hpp"
#include "rules/grade.hpp"
#include "rules/judge.hpp"
#include "rules/skipped_checks.hpp"
#include "rules/weigh.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

/// The invariant: each problem of the loader is in a violation or was set aside for a reason. Any other would be a
/// defect of imgcheck, and is shown as a skipped check so that it cannot pass in silence.
std::vector<SetAside> unexplained_problems(const Diagnosis& diagnosis, const Violations& violations) {
    std::set<const Problem*> settled;
    for (const Violation& violation : violations) settled.insert(violation.problems.begin(), violation.problems.end());
    for (const SetAside& item : diagnosis.set_aside) settled.insert(item.problem);
    std::vector<SetAside> unexplained;
    for (const Run& run : diagnosis.container.runs) {
        for (const Problem& problem : run.resolution.problems) {
            if (!settled.contains(&problem)) unexplained.push_back({&run, &problem, Excuse::unexplained});
        }
    }
    return unexplained;
}

void account_for_gpu_request(const Container& container, Violation& violation) {
    const GpuRequest request = container.settings.circumstances.gpu_request;
    const bool is_of_gpu = !violation.host_fault.empty() || is_driver_library(violation.library) ||
                           matches_any({"NVIDIA_*", "CUDA_VISIBLE_DEVICES", "CUDA_VERSION"}, violation.variable);
    if (request == GpuRequest::absent && is_of_gpu) {
        add_condition(violation, {Condition::Kind::if_described, "the container is given a GPU"});
    }
    const bool asks_by_variable = !is_one_of(container.environment.get("NVIDIA_VISIBLE_DEVICES"), {"", "void"});
    if (request == GpuRequest::declined && is_of_gpu && asks_by_variable) {
        add_condition(violation, {Condition::Kind::unless_described, "NVIDIA's runtime is the host's default"});
    }
}

void note_mounts(const Container& container, Violation& violation) {
    for (const Mount& mount : container.settings.circumstances.read_mounts) {
        const auto is_beneath = [&](const std::string& path) { return is_within(path, mount.target); };
        if (std::ranges::none_of(violation.evidence.absent, is_beneath)) continue;
        violation.notes.push_back(fmt::format("the {}mount at {} hides what the image has there",
                                              mount.is_empty ? "empty " : "", mount.target));
    }
}

void note_setter(const Start& start, Violation& violation) {
    if (start.set_by.contains(violation.variable)) {
        violation.notes.push_back(
            fmt::format("{} is set by {}", violation.variable, start.set_by.at(violation.variable)));
    }
}

void compare_starts(const Container& other, Violations there, Violations& violations) {
    const Start& start = other.start;
    const std::string setter = start.set_by.contains(library_path)
                                   ? fmt::format(", where {} sets the path", start.set_by.at(library_path))
                                   : "";
    std::set<std::string> keys_here;
    std::set<std::string> keys_there;
    for (const Violation& violation : there) keys_there.insert(violation.key());
    for (Violation& violation : violations) {
        keys_here.insert(violation.key());
        if (severity_of(violation) == Severity::note || violation.affected.empty() ||
            keys_there.contains(violation.key())) {
            continue;
        }
        const auto runs_there = [&](const Run& run) { return run.program.id() == violation.affected.front().id; };
        if (std::ranges::none_of(other.runs, runs_there)) continue;
        violation.notes.push_back(fmt::format("it works when the container is started {}{}", start.manner, setter));
        // A directory tree does not say which start is the real one.
        if (!other.image.has_config) add_condition(violation, {Condition::Kind::unless_started, start.manner});
    }
    for (Violation& violation : there) {
        if (severity_of(violation) == Severity::note || keys_here.contains(violation.key())) continue;
        violation.conditions.push_back({Condition::Kind::when_started, start.manner});
        note_setter(start, violation);
        violations.push_back(std::move(violation));
    }
}

/// Every way of starting an image, under the runtimes that give it the same files and variables.
struct Panel {
    Panel(ImageVariant seen, Environment given, const Host& host)
        : variant(std::move(seen)), environment(std::move(given)) {
        for (Start& start : starts_of(variant, environment)) judges.emplace_back(variant, std::move(start), host);
        unknowns = unknowns_of(judges.front().first_diagnosis().container);
    }

    const ImageVariant variant;
    const Environment environment;
    /// The image's own start comes first.
    std::deque<Judge> judges;
    Unknowns unknowns;
};

class Panels {
public:
    explicit Panels(const ImageVariant& variant) : variant_(variant) {}

    /// For a host that has one runtime.
    Panel& on(const Host& host) {
        const bool is_of_caller = needs_caller_view(variant_.image, host);
        if (is_of_caller && !of_caller_) of_caller_.emplace(as_run_by_caller(variant_, host.model()));
        const ImageVariant& seen = is_of_caller ? *of_caller_ : variant_;
        Environment environment = starting_environment(seen, host);
        Panel* known = find_first(
            all_, [&](const Panel& one) { return one.variant.view == seen.view && one.environment == environment; });
        return known ? *known : all_.emplace_back(seen, std::move(environment), host);
    }

private:
    const ImageVariant& variant_;
    std::optional<ImageVariant> of_caller_;
    std::deque<Panel> all_;
};

Violations judge_starts(Panel& panel, const Host& host) {
    std::deque<Judge>& judges = panel.judges;
    Violations violations = judges.front().violations_on(host);
    const Container& container = judges.front().container_on(host);
    for (Violation& violation : violations) {
        account_for_gpu_request(container, violation);
        account_for_caller(container, violation);
        note_mounts(container, violation);
        note_setter(container.start, violation);
    }
    for (auto other = std::next(judges.begin()); other != judges.end(); ++other) {
        compare_starts(other->first_diagnosis().container, other->violations_on(host), violations);
    }
    weigh(container, panel.unknowns, violations);
    return violations;
}

void limit_to_runtime(Violation& violation, Runtime runtime) {
    if (severity_of(violation) == Severity::note) return;
    if (!model_of(runtime).release.empty()) return limit_to_release(violation, runtime);
    const bool is_cdi = runtime == Runtime::cdi;
    violation.message.insert(0, is_cdi ? "under CDI, " : "under the legacy hook, ");
    violation.notes.push_back(
        fmt::format("Docker tries CDI first from 29.2, and uses NVIDIA's legacy hook before that; `--runtime {}` "
                    "judges only the one under which this does not arise",
                    is_cdi ? "legacy" : "cdi"));
    if (severity_of(violation) == Severity::error && violation.host_fault.empty()) {
        violation.host_fault = fmt::format("{} ({})", violation.rule, runtime_name(runtime));
    }
}

/// What fails under any runtime that the host may have. What does not fail under both says so.
Violations judge_runtimes(Panels& panels, const Host& host) {
    const std::vector<Host> hosts = host.under_each_runtime();
    Violations first = judge_starts(panels.on(hosts.front()), hosts.front());
    if (hosts.size() == 1) return first;
    Violations second = judge_starts(panels.on(hosts.back()), hosts.back());
    std::map<std::string, std::size_t> paired;
    std::map<std::string, std::vector<const Violation*>> seconds;
    for (const Violation& violation : second) seconds[violation.key()].push_back(&violation);
    for (Violation& violation : first) {
        const std::vector<const Violation*>& alike = seconds[violation.key()];
        const std::size_t place = paired[violation.key()]++;
        const Violation* other = place < alike.size() ? alike[place] : nullptr;
        if (!other || severity_of(*other) < severity_of(violation)) {
            limit_to_runtime(violation, hosts.front().runtime);
        } else if (severity_of(*other) > severity_of(violation)) {
            violation = *other;
            limit_to_runtime(violation, hosts.back().runtime);
        }
    }
    for (Violation& violation : second) {
        if (std::size_t& left = paired[violation.key()]; left > 0) {
            --left;
        } else {
            limit_to_runtime(first.emplace_back(std::move(violation)), hosts.back().runtime);
        }
    }
    return first;
}

/// What reads the same in several pools is one violation.
Violations judge_pools(Panels& panels, const std::vector<NamedHost>& pools) {
    Violations all;
    for (const NamedHost& pool : pools) {
        for (Violation& violation : judge_runtimes(panels, pool.host)) {
            Violation* known = find_first(all, [&](const Violation& one) {
                return one.message == violation.message && one.conditions == violation.conditions &&
                       one.key() == violation.key();
            });
            (known ? *known : all.emplace_back(std::move(violation))).pools.push_back(pool.name);
        }
    }
    return all;
}

}  // namespace

Analysis analyze(const ImageVariant& variant) {
    const Settings& settings = variant.settings;
    const Host first_host =
        (settings.pools.empty() ? settings.host : settings.pools.front().host).under_each_runtime().front();
    Panels panels(variant);
    std::deque<Judge>& judges = panels.on(first_host).judges;
    Diagnosis& diagnosis = judges.front().first_diagnosis();
    Unknowns unknowns = panels.on(first_host).unknowns;
    Violations violations =
        settings.pools.empty() ? judge_runtimes(panels, settings.host) : judge_pools(panels, settings.pools);
    append(diagnosis.set_aside, unexplained_problems(diagnosis, judges.front().violations_on(first_host)));

    append(unknowns, skipped_checks(diagnosis));
    Analysis analysis{.unknowns = std::move(unknowns)};
    for (Violation& violation : violations) {
        analysis.findings.push_back(grade(std::move(violation), settings.overrides));
    }
    // Python's errors come in the order in which it would meet them, so the first is the one in the traceback.
    std::ranges::stable_sort(analysis.findings, {}, [](const Finding& one) {
        const bool is_timed = one.severity == Severity::error && one.evidence.moment.tick != 0;
        return std::tuple(!is_timed, is_timed ? one.evidence.moment : Moment());
    });
    std::ranges::stable_sort(analysis.findings, std::greater(), &Finding::severity);
    analysis.set_aside = std::move(diagnosis.set_aside);
    analysis.needs = std::move(diagnosis.needs);
    analysis.container = judges.front().take_first_container();
    return analysis;
}

}  // namespace imgcheck
