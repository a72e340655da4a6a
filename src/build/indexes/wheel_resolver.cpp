// Walks the dependencies, and takes for each project what is installed, what uv chose, or else the newest release. If
// that meets every requirement, it is the answer that pip gives too.
#include "indexes/wheel_resolver.hpp"

#include <set>

#include "packages/package_text.hpp"
#include "packages/python_version.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"

namespace imgcheck {
namespace {

std::string_view metadata_in(const LayerFacts& wheel) {
    const LayerEntry* metadata = find_first(wheel.entries, [](const LayerEntry& entry) {
        return entry.body && entry.path.ends_with(".dist-info/METADATA") && std::ranges::count(entry.path, '/') == 2;
    });
    return metadata ? std::string_view(metadata->body->text) : "";
}

Requirements requirements_in_wheel(const PackageFile& file) {
    if (metadata_in(*file.facts).empty()) fail("{} has no METADATA", file.file_name);
    return requirements_listed(metadata_in(*file.facts));
}

void merge_requirement(Requirement& into, const Requirement& more) {
    Strings clauses = words(into.specifier, ",");
    for (const std::string& clause : words(more.specifier, ",")) add_unique(clauses, clause);
    into.name = more.name;
    into.specifier = join(clauses, ",");
    if (into.location.empty()) into.location = more.location;
    if (into.index.empty()) into.index = more.index;
    if (into.hashes.empty()) into.hashes = more.hashes;
}

class WheelWalk {
public:
    WheelWalk(const WheelRequest& request, PackageStore& store) : request_(request), store_(store) { forget(); }

    PackageFiles resolve() {
        constexpr int most_rounds = 4;
        for (int round = 1;; ++round) {
            const std::size_t told = of_sources_.size();
            try {
                while (!walk()) projects_.clear();
                return in_order();
            } catch (const Conflict&) {
                if (round == most_rounds || (defers_to_uv_ && of_sources_.size() == told) || !ask_uv_again()) throw;
            }
        }
    }

private:
    /// The requirements cannot all be met by the releases that were tried.
    class Conflict : public Unknowable {
    public:
        using Unknowable::Unknowable;
    };

    struct Project {
        PackageFile file;
        bool is_installed = false;
        Requirements requirements;
        std::optional<Strings> extras;
        std::set<std::string> dependencies;
        /// The first that needed it, as in `Demand`.
        std::string parent;
    };

    struct Demand {
        Requirement wanted;
        /// Empty for the user's own.
        std::string parent;
    };

    /// uv reads no source package, so it is told what those need. Its answer may then replace what is installed.
    bool ask_uv_again() {
        WheelRequest whole = request_;
        append(whole.requirements, of_sources_);
        from_uv_ = versions_from_uv(whole, store_, true);
        defers_to_uv_ = true;
        projects_.clear();
        ruled_out_.clear();
        forget();
        return !from_uv_->empty();
    }

    /// Leaves only the constraints, and the releases that were ruled out.
    void forget() {
        known_.clear();
        for (const Requirement& one : request_.constraints) {
            if (request_.platform.holds(one.marker)) merge_requirement(known_[one.name], one);
        }
        for (const Requirement& one : ruled_out_) merge_requirement(known_[one.name], one);
    }

    /// False if a choice turned out wrong. What ruled it out is then known from the start of the next walk.
    bool walk() {
        std::vector<Demand> level;
        for (const Requirement& one : request_.requirements) {
            if (request_.platform.holds(one.marker)) level.push_back({one});
        }
        while (!level.empty()) {
            if (!std::ranges::all_of(level, [&](const Demand& demand) { return accept(demand); })) return false;
            if (!choose_new(level)) return false;
            std::vector<Demand> next;
            for (const Demand& demand : level) add_dependencies(demand.wanted, next);
            level = std::move(next);
        }
        return true;
    }

    bool accept(const Demand& demand) {
        const Requirement& wanted = demand.wanted;
        Requirement& known = known_[wanted.name];
        const std::string earlier = known.specifier;
        merge_requirement(known, wanted);
        const auto chosen = projects_.find(wanted.name);
        if (chosen == projects_.end() || chosen->second.file.version.empty() ||
            specifier_accepts(wanted.specifier, chosen->second.file.version)) {
            return true;
        }
        if (earlier != known.specifier && !is_exact_specifier(earlier) && known.location.empty()) return false;
        step_back(demand.parent, fmt::format("{} needs {}, and another requirement asks for {}", demand.parent,
                                             wanted.text(), chosen->second.file.version));
        return false;
    }

    /// With nothing left to choose, the installer fails too.
    [[noreturn]] void refuse(const std::string& conflict) const {
        if (!has_guessed_) throw Error(conflict);
        throw Conflict(conflict + "; finding other releases takes a resolver, and uv is not installed or found none");
    }

    bool is_satisfied(const Requirement& wanted, bool is_users) const {
        const auto installed = request_.installed.find(wanted.name);
        if (installed == request_.installed.end() || !wanted.location.empty() || (is_users && request_.upgrades)) {
            return false;
        }
        const std::string& version = installed->second.version;
        const bool is_replaced = defers_to_uv_ && from_uv_->contains(wanted.name) &&
                                 !specifier_accepts("==" + from_uv_->at(wanted.name), version);
        return !is_replaced && specifier_accepts(wanted.specifier, version);
    }

    /// False if a release that was chosen freely needs what cannot be had. The next walk leaves that release out.
    bool choose_new(const std::vector<Demand>& level) {
        Requirements fetched;
        for (const Demand& demand : level) {
            const Requirement& wanted = known_.at(demand.wanted.name);
            if (!projects_.try_emplace(wanted.name).second) continue;
            if (is_satisfied(wanted, demand.parent.empty())) {
                const InstalledWheel& installed = request_.installed.at(wanted.name);
                projects_[wanted.name] = {{wanted.name, installed.version}, true, installed.requirements};
                // The installer takes another release if this one's needs are in the way.
                has_guessed_ =
                    has_guessed_ || (!installed.requirements.empty() && !is_exact_specifier(wanted.specifier));
            } else {
                projects_[wanted.name].parent = demand.parent;
                fetched.push_back(narrowed(wanted));
            }
        }
        Strings failures(fetched.size());
        parallel_for(fetched.size(), parallel_downloads, [&](std::size_t i) {
            Project& project = projects_.at(fetched[i].name);
            try {
                project.file = choose_file(fetched[i], request_, store_);
            } catch (const NoSuchRelease& error) {
                failures[i] = error.what();
            }
            if (project.file.facts) project.requirements = requirements_in_wheel(project.file);
        });
        const std::string* failure = find_first(failures, [](const std::string& one) { return !one.empty(); });
        if (!failure) return true;
        const std::string& name = fetched[static_cast<std::size_t>(failure - failures.data())].name;
        if (!needed_by_guesses_.contains(name)) throw NoSuchRelease(first_setback_.empty() ? *failure : first_setback_);
        step_back(projects_.at(name).parent, *failure);
        return false;
    }

    /// Rules out the nearest release on the way to a failure that was chosen freely. Each step back costs a download,
    /// so only a few are taken.
    void step_back(std::string parent, const std::string& failure) {
        constexpr std::size_t most_steps = 3;
        const auto is_fixed = [&](const std::string& name) {
            return projects_.at(name).is_installed || is_exact_specifier(known_.at(name).specifier) ||
                   !known_.at(name).location.empty();
        };
        while (!parent.empty() && is_fixed(std::string(before(parent, " ")))) {
            parent = projects_.at(std::string(before(parent, " "))).parent;
        }
        if (parent.empty() || ruled_out_.size() == most_steps) refuse(failure);
        if (first_setback_.empty()) first_setback_ = fmt::format("{} cannot be installed: {}", parent, failure);
        ruled_out_.push_back(
            {.name = std::string(before(parent, " ")), .specifier = "!=" + std::string(after(parent, " "))});
        forget();
    }

    /// With a version of its own, if there is one to be had.
    Requirement narrowed(Requirement wanted) {
        if (!wanted.location.empty()) return wanted;
        for (const std::string& clause : words(wanted.specifier, ",")) {
            if (!is_exact_specifier(clause)) continue;
            const std::string version(trim(clause, "="));
            // `==2.5.1` and `==2.5.1+cu121` agree.
            if (specifier_accepts(wanted.specifier, version) || has(wanted.specifier, "+")) {
                if (!has(wanted.specifier, "+")) wanted.specifier = clause;
                return wanted;
            }
            refuse(fmt::format("the requirements ask for {}, which no release meets", wanted.text()));
        }
        if (!from_uv_) from_uv_ = versions_from_uv(request_, store_);
        const auto chosen = from_uv_->find(wanted.name);
        if (chosen != from_uv_->end() && specifier_accepts(wanted.specifier, chosen->second)) {
            wanted.specifier = "==" + chosen->second;
        }
        has_guessed_ = true;
        return wanted;
    }

    void add_dependencies(const Requirement& wanted, std::vector<Demand>& next) {
        Project& project = projects_.at(wanted.name);
        const std::optional<Strings> earlier = project.extras;
        project.extras = earlier.value_or(Strings());
        for (const std::string& extra : wanted.extras) add_unique(*project.extras, extra);
        if (!request_.follows_dependencies || project.extras == earlier) return;
        const Requirement& known = known_.at(wanted.name);
        const bool is_guess = needed_by_guesses_.contains(wanted.name) ||
                              (known.location.empty() && !is_exact_specifier(known.specifier));
        for (Requirement dependency : project.requirements) {
            const auto applies = [&](const std::string& extra) {
                return request_.platform.holds(dependency.marker, {extra});
            };
            if (!applies("") && std::ranges::none_of(*project.extras, applies)) continue;
            if (dependency.name != wanted.name) project.dependencies.insert(dependency.name);
            if (is_guess) needed_by_guesses_.insert(dependency.name);
            if (!project.is_installed && !project.file.is_for_uv()) note_need_of_source(dependency);
            next.push_back({std::move(dependency), wanted.name + " " + project.file.version});
        }
    }

    void note_need_of_source(Requirement needed) {
        needed.marker.clear();
        const auto is_same = [&](const Requirement& one) { return one.text() == needed.text(); };
        if (std::ranges::none_of(of_sources_, is_same)) of_sources_.push_back(std::move(needed));
    }

    /// It decides which of two wheels with the same file wins. pip takes leaves first, and those backwards by name.
    PackageFiles in_order() {
        PackageFiles files;
        while (!projects_.empty()) {
            Strings leaves;
            for (const auto& [name, project] : projects_) {
                const auto is_left = [&](const std::string& other) { return projects_.contains(other); };
                if (std::ranges::none_of(project.dependencies, is_left)) leaves.insert(leaves.begin(), name);
            }
            if (leaves.empty()) leaves.push_back(projects_.rbegin()->first);
            for (const std::string& name : leaves) {
                if (!projects_.at(name).is_installed) files.push_back(std::move(projects_.at(name).file));
                projects_.erase(name);
            }
        }
        return files;
    }

    const WheelRequest& request_;
    PackageStore& store_;
    /// All that has been asked of each project.
    std::map<std::string, Requirement> known_;
    std::map<std::string, Project> projects_;
    std::optional<std::map<std::string, std::string>> from_uv_;
    /// If one of these cannot be had, the installer tries another release of what needs it.
    std::set<std::string> needed_by_guesses_;
    Requirements ruled_out_;
    Requirements of_sources_;
    std::string first_setback_;
    bool has_guessed_ = false;
    bool defers_to_uv_ = false;
};

}  // namespace

std::pair<std::string, std::string> identity_of(const LayerFacts& wheel) {
    Strings fields = words(before(metadata_in(wheel), "\n"));
    fields.resize(3);
    return {project_name(fields[1]), fields[2]};
}

PackageFiles resolve_wheels(const WheelRequest& request, PackageStore& store) {
    return WheelWalk(request, store).resolve();
}

}  // namespace imgcheck
