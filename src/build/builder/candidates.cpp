#include "builder/candidates.hpp"

#include "builder/requirements.hpp"
#include "indexes/python_project.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

Requirements own_requirements(const Recipe& recipe) {
    if (recipe.has_project()) return PythonProject(recipe.requirements_text, recipe.requirements).dependencies({});
    return recipe.has_lock() ? Requirements() : requirements_in(recipe.requirements_text);
}

std::string name_in(const std::string& requirement) { return Requirement::parse(requirement).name; }

/// Of the known builds of a framework for this CUDA major. Null if none does.
const Release* newest_that_fits(const std::string& framework, int cuda, const Host& host) {
    return find_first(known_releases(), [&](const Release& release) {
        return release.framework == framework && release.installer == "pip" && release.cuda.major() == cuda &&
               std::ranges::all_of(host.gpus_or_unknown(), [&](const Gpu& gpu) {
                   const Version driver = release.driver_for(gpu.capability);
                   return driver && !host.has_driver_below(driver);
               });
    });
}

class Candidates {
public:
    explicit Candidates(const Recipe& recipe)
        : recipe_(recipe),
          host_(Host::parse(recipe.gpus, recipe.driver, recipe.runtime)),
          own_(own_requirements(recipe)) {
        for (const std::string& name : recipe.frameworks) add_unique(frameworks_, framework_named(name));
    }

    std::vector<Choice> list() {
        const bool is_closed = recipe_.has_lock() || has(recipe_.requirements_text, "--hash");
        if (is_closed || frameworks_.empty()) add({}, {});
        if (is_closed) return std::move(choices_);
        const bool was_named = !frameworks_.empty();
        std::vector<int> majors;
        for (const Release& release : known_releases()) {
            if (release.installer != "pip") continue;
            if (!was_named && is_required(release)) add_unique(frameworks_, release.framework);
            if (recipe_.cuda.empty() || Version::parse(recipe_.cuda).major() == release.cuda.major()) {
                add_unique(majors, release.cuda.major());
            }
        }
        std::ranges::sort(majors, std::greater());
        for (const int major : frameworks_.empty() ? std::vector<int>() : majors) add_for_cuda(major, was_named);
        // The table knows no build that fits, and the wheels may still.
        if (choices_.empty() && frameworks_.size() == 1 && (!recipe_.release.empty() || !own_.empty())) {
            const auto is_its = [&](const Release& one) {
                return one.framework == frameworks_.front() && one.installer == "pip";
            };
            if (const Release* any = find_first(known_releases(), is_its)) add({loose_package(*any)}, {});
        }
        if (choices_.empty()) {
            fail("no known builds of {} share a CUDA major and fit these hosts", join(frameworks_, " and "));
        }
        return std::move(choices_);
    }

private:
    bool is_required(const Release& release) const {
        return std::ranges::any_of(
            own_, [&](const Requirement& one) { return one.name == name_in(release.packages.front()); });
    }

    /// With the release that was asked for, or none.
    std::string loose_package(const Release& release) const {
        const std::string pin = recipe_.release + (std::ranges::count(recipe_.release, '.') < 2 ? ".*" : "");
        return std::string(before(release.packages.front(), "==")) + (recipe_.release.empty() ? "" : "==" + pin);
    }

    /// All pinned, and then only the first: each framework pins NVIDIA's wheels in its own way.
    void add_for_cuda(int major, bool adds_loose) {
        for (const std::size_t pinned : {frameworks_.size(), std::size_t{1}}) {
            Strings packages;
            for (std::size_t i = 0; i < frameworks_.size(); ++i) {
                const Release* release = newest_that_fits(frameworks_[i], major, host_);
                if (!release) return;
                const bool is_free =
                    recipe_.release.empty() && conflicting_requirement(own_, release->packages).empty() &&
                    conflicting_requirement(requirements_in(recipe_.constraints_text), release->packages).empty();
                if (i < pinned && is_free) {
                    append(packages, release->packages);
                } else if (adds_loose) {
                    packages.push_back(loose_package(*release));
                }
                for (const std::string& companion : adds_loose ? release->companions : Strings()) {
                    if (!companion.starts_with("nvidia-")) add_unique(packages, name_in(companion));
                }
            }
            add(packages, Version{major});
        }
    }

    void add(const Strings& packages, const Version& cuda) {
        if (find_first(choices_, [&](const Choice& known) { return known.release.packages == packages; })) return;
        Release release{.framework = contains(frameworks_, "torch") ? "torch" : "",
                        .title = "A package",
                        .cuda = cuda,
                        .installer = "pip",
                        .packages = packages};
        choices_.push_back({std::move(release), host_});
    }

    const Recipe& recipe_;
    Host host_;
    Requirements own_;
    Strings frameworks_;
    std::vector<Choice> choices_;
};

}  // namespace

std::vector<Choice> candidates_for(const Recipe& recipe) { return Candidates(recipe).list(); }

}  // namespace imgcheck
