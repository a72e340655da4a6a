#include "repair/searches.hpp"

#include "indexes/debian_index.hpp"
#include "packages/python_version.hpp"
#include "repair/plan_writer.hpp"
#include "repair/release_search.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

/// With the release that is installed, a search reads twelve.
constexpr int most_releases = 11;

std::string without_local_part(std::string_view version) { return std::string(before(version, "+")); }

bool is_older(std::string_view one, std::string_view other) {
    return PythonVersion::parse(without_local_part(one)) < PythonVersion::parse(without_local_part(other));
}

const Requirement* plain_requirement(const Distribution& wheel, const std::string& project,
                                     const WheelPlatform& platform) {
    return find_first(wheel.requirements,
                      [&](const Requirement& one) { return one.name == project && platform.holds(one.marker); });
}

bool has_upper_bound(const Requirement* requirement) {
    return requirement &&
           (has(requirement->specifier, "<") || has(requirement->specifier, "==") || has(requirement->specifier, "~="));
}

/// A module of the application may have been left out of the image, and no package of that name can stand for it.
bool is_in_context(const std::string& context, const std::string& module) {
    return std::ranges::any_of(
        Strings{module + ".py", module + "/__init__.py", "src/" + module + ".py", "src/" + module + "/__init__.py"},
        [&](const std::string& path) { return path_exists(join_path(context, path)); });
}

}  // namespace

WheelEdit Search::edit_with(const std::string& specifier) const {
    return {{.name = change_.name, .specifier = specifier}, remedy_.python, change_.value};
}

SharedTrial Search::try_release(const std::string& specifier) {
    PackagePlan plan = from_.plan;
    plan.add(edit_with(specifier));
    // Another release of the package that asks may well not ask at all.
    const bool keeps_need =
        finding_.libraries.empty() && (finding_.package.empty() || finding_.package == change_.name);
    SharedTrial trial = trials_.attempt_cure(from_, finding_, plan, change_.name + specifier, keeps_need);
    // The fault may take another form in this release, such as another name or CUDA.
    const auto is_like_it = [&](const Finding& one) {
        const auto is_this_search = [&](const Remedy& remedy) {
            return remedy.changes.front().kind == change_.kind && remedy.changes.front().name == change_.name;
        };
        return one.rule == finding_.rule && one.package == finding_.package && one.severity >= finding_.severity &&
               std::ranges::any_of(one.remedies, is_this_search) &&
               (one.key() == finding_.key() || !find_same(from_.findings(), one));
    };
    if (const Finding* left = trial ? find_first(trial->findings(), is_like_it) : nullptr) {
        trials_.objection = fmt::format("with {}{}, {}", change_.name, specifier, left->message);
        return nullptr;
    }
    return trial;
}

PackageFiles Search::allowed_releases(const Trial& trial, const InstallCall& call) {
    const InstallCalls& calls = trials_.original->built.installs;
    Strings bounds;
    for (const Requirements* list : {&call.request.requirements, &call.request.constraints}) {
        for (const Requirement& one : *list) {
            if (one.name == change_.name && !is_exact_specifier(one.specifier)) bounds.push_back(one.specifier);
        }
    }
    for (const Distribution& wheel : trial.scan.inventory.packages.all()) {
        const bool stays = wheel.name == change_.value ||
                           (exact_pin_of(calls, wheel.name, call) && !exact_pin_of(calls, change_.name, call));
        const Requirement* wanted = stays && trial.wheel(remedy_.python, wheel.name) == &wheel
                                        ? plain_requirement(wheel, change_.name, call.request.platform)
                                        : nullptr;
        if (wanted && call.source == InstallCall::Source::command) bounds.push_back(wanted->specifier);
    }
    std::erase(bounds, "");
    return releases_of({.name = change_.name, .specifier = join(bounds, ",")}, call.request, trials_.fetcher);
}

std::string Search::day_of_dependent(const InstallCall& call) {
    const Distribution* wheel = change_.value.empty() ? nullptr : from_.wheel(remedy_.python, change_.value);
    const PackageFiles files =
        wheel ? releases_of({.name = wheel->name, .specifier = "==" + wheel->version}, call.request, trials_.fetcher)
              : PackageFiles();
    return files.empty() ? "" : files.front().uploaded.substr(0, 10);
}

/// An installer would have to step back through every release of these to find the one that fits.
SharedTrial Search::with_partners(const SharedTrial& capped, const Trial& uncapped) {
    const Distribution* old = uncapped.wheel(remedy_.python, change_.name);
    const InstallCall* call = call_for(uncapped.built.installs, edit_with(""));
    PackagePlan plan = capped->plan;
    Strings titles;
    // A cap above the release that it leads to would leave the installer to search.
    if (const Distribution* own = capped->wheel(remedy_.python, change_.name)) {
        const WheelEdit tight = edit_with("<=" + without_local_part(own->version));
        const auto is_same = [&](const WheelEdit& one) { return one.wanted.text() == tight.wanted.text(); };
        if (!find_first(plan.wheels, is_same)) titles.push_back(tight.wanted.text());
        plan.add(tight);
    }
    for (const Distribution& wheel : uncapped.scan.inventory.packages.all()) {
        const Distribution* now = wheel.name == change_.name || !old || wheel.root != old->root
                                      ? nullptr
                                      : capped->wheel(remedy_.python, wheel.name);
        if (!now || !call || !is_older(now->version, wheel.version)) continue;
        const WheelPlatform& platform = call->request.platform;
        const Requirement* on_capped = plain_requirement(wheel, old->name, platform);
        const bool is_users = std::ranges::count(call->request.requirements, wheel.name, &Requirement::name) > 0;
        if (has_upper_bound(on_capped) || (on_capped && is_users) ||
            (plain_requirement(*old, wheel.name, platform) && wheel.version == old->version)) {
            const WheelEdit edit{
                {.name = wheel.name, .specifier = "<=" + without_local_part(now->version)}, remedy_.python, old->name};
            titles.push_back(edit.wanted.text());
            plan.add(edit);
        }
    }
    const SharedTrial together =
        titles.empty() ? nullptr : trials_.attempt_cure(from_, finding_, plan, join(titles, " "), false);
    return together ? together : capped;
}

SharedTrial Search::for_release() {
    SharedTrial uncapped;
    if (!from_.wheel(remedy_.python, change_.name)) {
        if (is_in_context(trials_.request.preview.context, finding_.evidence.module)) {
            trials_.objection = fmt::format("the context has its own `{}`", finding_.evidence.module);
            return nullptr;
        }
        if (const SharedTrial plain = try_release("")) return accept_(plain);
    }
    if (!from_.wheel(remedy_.python, change_.name) || !call_for(from_.built.installs, edit_with(""))) {
        PackagePlan plan = from_.plan;
        plan.add(edit_with(""));
        uncapped = trials_.attempt(plan, "to find the releases of " + change_.name);
        if (!uncapped) return nullptr;
    }
    const Trial& start = uncapped ? *uncapped : from_;
    const Distribution* installed = start.wheel(remedy_.python, change_.name);
    const InstallCall* call = call_for(trials_.original->built.installs, edit_with(""));
    if (!call) call = call_for(start.built.installs, edit_with(""));
    if (!installed || !call) return nullptr;
    PackageFiles releases = allowed_releases(start, *call);
    int tries = most_releases;
    const bool is_capped =
        find_first(from_.plan.wheels, [&](const WheelEdit& one) { return one.wanted.name == change_.name; }) != nullptr;
    if (!releases.empty() && !is_capped && is_older(installed->version, releases.back().version)) {
        --tries;
        const SharedTrial newest = try_release(">=" + without_local_part(releases.back().version));
        if (SharedTrial accepted = newest ? accept_(newest) : nullptr) return accepted;
    }
    std::erase_if(releases, [&](const PackageFile& file) { return !is_older(file.version, installed->version); });
    const std::string day = day_of_dependent(*call);
    std::optional<std::size_t> hint;
    for (std::size_t i = 0; i < releases.size(); ++i) {
        if (!releases[i].uploaded.empty() && releases[i].uploaded.substr(0, 10) <= day) hint = i;
    }
    if (exact_pin_of(trials_.original->built.installs, change_.value, *call)) pinned_day = day;
    // The first that works is kept too: the newest may lie so near the break that it fails in another way.
    SharedTrial first;
    SharedTrial best;
    newest_that_works(releases.size(), hint, tries, [&](std::size_t i) {
        const SharedTrial trial = try_release("<=" + without_local_part(releases[i].version));
        if (trial) best = trial;
        if (!first) first = trial;
        return trial != nullptr;
    });
    if (!best && !releases.empty()) {
        trials_.objection =
            fmt::format("no release of {} that was tried cures it; {}", change_.name, trials_.objection);
    }
    SharedTrial accepted = best ? accept_(with_partners(best, start)) : nullptr;
    return accepted || first == best ? accepted : accept_(with_partners(first, start));
}

SharedTrial Search::for_index() {
    const InstallCalls& calls = trials_.original->built.installs;
    const InstallCall* call = call_for(calls, edit_with(""));
    if (!call || call->request.indexes.empty() || call->source != InstallCall::Source::command) return nullptr;
    const std::string own = build_index_of(*call);
    // A cap is the smaller change, and whoever has an index of their own does not expect a public one.
    if (own.empty() &&
        (!exact_pin_of(calls, change_.name, *call) || !call->request.indexes.back().starts_with("https://pypi.org/"))) {
        return nullptr;
    }
    for (const std::string& known : words(change_.value)) {
        const std::string tag = base_name(known);
        const Version cuda = Version::parse(tag.substr(std::min<std::size_t>(2, tag.size()), 2));
        if (tag == base_name(own) || (cuda && from_.scan.settings.host.rules_out(cuda.major()))) continue;
        PackagePlan plan = from_.plan;
        const std::string& index = plan.indexes[change_.name] = own.empty() ? known : dir_name(own) + "/" + tag;
        const SharedTrial trial = trials_.attempt_cure(
            from_, finding_, plan, fmt::format("{} from {}", change_.name, without_credentials(index)), false);
        if (!trials_.network_failure.empty()) break;
        const auto is_like_it = [&](const Finding& one) {
            return one.rule == finding_.rule && one.package == finding_.package;
        };
        if (SharedTrial accepted = trial && !find_first(trial->findings(), is_like_it) ? accept_(trial) : nullptr) {
            return accepted;
        }
    }
    return nullptr;
}

SharedTrial Search::for_system_packages() {
    Strings libraries;
    for (const Change& change : remedy_.changes) libraries.push_back(change.name);
    trials_.request.log("looking for " + listing(libraries) + " in apt's sources");
    const Strings packages =
        packages_holding(libraries, from_.built.apt_sources, from_.built.image.architecture, trials_.fetcher);
    if (packages.empty()) {
        if (trials_.objection.empty()) {
            trials_.objection =
                fmt::format("no package in the image's sources for apt holds {}", listing(libraries, 6, "or"));
        }
        return nullptr;
    }
    PackagePlan plan = from_.plan;
    for (const std::string& package : packages) add_unique(plan.system_packages, package);
    const SharedTrial trial = trials_.attempt_cure(from_, finding_, plan, join(packages, " "));
    return trial ? accept_(trial) : nullptr;
}

}  // namespace imgcheck
