#include "analysis/faults.hpp"

#include "cuda/driver.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Of alternative names, the soname: neither a full version nor an unversioned link.
std::string soname_among(const Strings& names, const std::string& first) {
    std::string best = first;
    for (const std::string& name : names) {
        if (!has(name, "/") && has(name, ".so.") && name.size() < best.size()) best = name;
    }
    return best;
}

/// A guess is settled if importing the package always imports that file.
bool is_guess(const Container& container, const Program& program, const Load& load) {
    if (!load.is_guessed) return false;
    const ImportGraph& graph = container.inventory.imports.of_module(*program.python, program.module);
    return std::ranges::none_of(graph.modules, [&](const ImportedModule& module) {
        return module.is_certain && contains(load.names, module.path);
    });
}

Fault fault_of(const Container& container, const Run& run, const Problem& problem) {
    const Load& load = run.resolution.load_of(problem.attempt);
    const bool is_opened = problem.attempt > 0 && contains(load.names, problem.name);
    Fault fault{.run = &run,
                .library = is_opened ? soname_among(load.names, problem.name) : problem.name,
                .weight = load.weight,
                .feature = load.feature,
                .requester = problem.requester,
                .by_dlopen = is_opened,
                .problem = &problem,
                .attempt = problem.attempt,
                .is_guessed = is_guess(container, run.program, load)};
    const auto conditions = run.program.load_conditions.find(load.names.front());
    if (conditions != run.program.load_conditions.end()) fault.conditions = conditions->second;
    if (!load.only_if.empty()) fault.conditions.push_back({Condition::Kind::if_described, load.only_if});
    return fault;
}

/// A guessed file that lacks something other than CUDA or its framework is likely a plugin for what is not installed.
bool is_plugin_for_another(const Fault& fault) {
    const Description* base = fault.run->program.base;
    return fault.is_guessed && std::ranges::any_of(fault.run->resolution.problems, [&](const Problem& problem) {
               return problem.attempt == fault.attempt && problem.kind == Problem::Kind::not_found &&
                      !is_cuda_library(problem.name) &&
                      !(base && matches_any(base->extensions.build_libraries, problem.name));
           });
}

/// Where other files of the package load, it may do without this one.
void doubt_if_dispensable(Fault& fault) {
    const auto is_sound_guess = [](const Attempt& attempt) { return attempt.load.is_guessed && attempt.succeeded; };
    const bool is_dispensable = fault.is_guessed && fault.cause != Cause::foreign_extension &&
                                std::ranges::any_of(fault.run->resolution.attempts, is_sound_guess);
    if (is_dispensable && fault.conditions.empty() && fault.run->program.conditions.empty()) {
        fault.conditions = {{Condition::Kind::if_file_is_opened, base_name(fault.load().names.front())}};
    }
}

std::vector<Fault> cross_major_links(const Run& run) {
    std::vector<Fault> faults;
    for (const LoadedObject& object : run.resolution.objects) {
        const Load& load = run.resolution.load_of(object.attempt);
        const std::string name = base_name(object.name);
        if (!crosses_majors(name, object.elf->soname) || load.weight == Weight::optional) continue;
        faults.push_back({Cause::cross_major_link, &run, name, load.weight, load.feature, object.parent,
                          object.by_dlopen, nullptr, &object});
        faults.back().attempt = object.attempt;
    }
    return faults;
}

/// An optional load matters if the user asks for its feature, or if all that it lacks is in the image.
bool is_wanted(const Container& container, const Fault& fault, const std::vector<Fault>& all) {
    if (fault.weight != Weight::optional || fault.cause == Cause::unreached ||
        container.requires_feature(fault.feature)) {
        return true;
    }
    return !fault.feature.empty() && std::ranges::none_of(all, [&](const Fault& other) {
        const bool is_lacking =
            other.cause == Cause::absent || other.cause == Cause::wrong_major || other.cause == Cause::no_driver;
        return is_lacking && other.problem && other.problem->attempt == fault.problem->attempt;
    });
}

std::optional<Excuse> classify(const Container& container, Fault& fault) {
    if (fault.run->program.reach == Reach::none) {
        fault.cause = Cause::unreached;
        return std::nullopt;
    }
    if (is_plugin_for_another(fault)) return Excuse::guessed;
    if (fault.problem->kind == Problem::Kind::not_found) return classify_missing(container, fault);
    if (fault.problem->kind != Problem::Kind::bad_file) return classify_unbound(container, fault);
    fault.cause = is_driver_library(fault.library) ? Cause::broken_driver : Cause::unloadable;
    return std::nullopt;
}

/// Gives each problem a cause or an excuse.
std::vector<Fault> classify_all(const Container& container, const Run& run, std::vector<SetAside>& set_aside) {
    std::vector<Fault> found = run.program.reach == Reach::none ? std::vector<Fault>() : cross_major_links(run);
    const bool has_false_names = !found.empty();
    for (const Problem& problem : run.resolution.problems) {
        const bool is_mismatch =
            problem.kind == Problem::Kind::missing_version || problem.kind == Problem::Kind::undefined_symbol;
        Fault fault = fault_of(container, run, problem);
        if (const std::optional<Excuse> excuse =
                has_false_names && is_mismatch ? Excuse::same_cause : classify(container, fault)) {
            set_aside.push_back({&run, &problem, *excuse});
        } else {
            doubt_if_dispensable(fault);
            found.push_back(std::move(fault));
        }
    }
    if (std::optional<Fault> cudnn = check_cudnn_release(container, run)) found.push_back(std::move(*cudnn));
    return found;
}

}  // namespace

bool is_in_extension(const Fault& fault) {
    const Description* base = fault.run->program.base;
    if (!base || fault.requester < 0 ||
        (!fault.load().is_guessed && !fault.load().survives_unbound && !fault.run->program.is_extension())) {
        return false;
    }
    const LoadedObject& user = fault.requester_object();
    const auto is_of_base = [&](const std::string& name) { return matches_any(base->extensions.libraries, name); };
    const bool is_own = fault.run->program.is_extension() && is_within(user.real_path, fault.run->program.directory);
    return is_own || (std::ranges::any_of(user.elf->needed, is_of_base) &&
                      before(path_in_site(user.real_path), "/") != base->module);
}

std::vector<const Distribution*> rival_wheels(const Container& container, const std::string& real_path) {
    std::vector<const Distribution*> owners = container.inventory.packages.owners(real_path);
    std::erase_if(owners, [](const Distribution* owner) { return owner->manager != Manager::pip; });
    const bool are_rivals =
        std::ranges::any_of(owners, [&](const Distribution* owner) { return owner->name != owners.front()->name; });
    return are_rivals ? owners : std::vector<const Distribution*>();
}

Triage find_faults(const Container& container, const Run& run) {
    Triage triage;
    const auto is_unread = [](const LoadedObject& object) { return !object.elf->unread.empty(); };
    if (std::ranges::any_of(run.resolution.objects, is_unread)) {
        for (const Problem& problem : run.resolution.problems) {
            triage.set_aside.push_back({&run, &problem, Excuse::unread_file});
        }
        return triage;
    }
    std::vector<Fault> found = classify_all(container, run, triage.set_aside);
    // A library's front comes before its parts, so that a finding names libcudnn and not libcudnn_adv.
    std::ranges::stable_sort(
        found, {}, [](const Fault& fault) { return std::pair(fault.weight, has(library_stem(fault.library), "_")); });
    std::vector<Fault>& faults = triage.faults;
    for (const Fault& fault : found) {
        const auto is_same = [&](const Fault& known) { return known.library == fault.library; };
        const bool is_repeated = fault.cause != Cause::unreached && std::ranges::any_of(faults, is_same);
        if (!is_repeated && is_wanted(container, fault, found)) {
            faults.push_back(fault);
        } else if (fault.problem) {
            triage.set_aside.push_back({&run, fault.problem, is_repeated ? Excuse::same_cause : Excuse::optional});
        }
    }
    // What else is missing from a program built for another CUDA has that same cause.
    if (std::ranges::any_of(
            faults, [](const Fault& one) { return one.cause == Cause::wrong_major && one.weight <= Weight::gpu; })) {
        for (Fault& fault : faults) {
            if (fault.cause == Cause::absent && component_of(fault.library)) fault.cause = Cause::wrong_major;
        }
    }
    return triage;
}

}  // namespace imgcheck
