// The loader maps the executable, the preloads, and then DT_NEEDED breadth-first. A name that matches a loaded object's
// name or soname is not searched for, so the first copy of a soname stays for the life of the process. Versions and
// symbols are checked only after that, and a failure there never resumes the search.
#include "loader/resolver.hpp"

#include "loader/search.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_objects = 20'000;

bool is_part_of_musl(std::string_view name) {
    return name.starts_with("lib") &&
           is_one_of(before(name.substr(3), "."), {"c", "pthread", "rt", "m", "dl", "util", "xnet"});
}

/// A resolution that holds only the executable, or a problem if that cannot be run.
Resolution with_executable(const System& system, const Workload& workload) {
    Resolution resolution{.attempts = {{.load = {.names = {workload.executable}, .weight = Weight::start}}}};
    const Lookup file = system.tree.find(workload.executable);
    const ElfFacts* elf = file.elf();
    if (!elf || !elf->defect.empty()) {
        resolution.problems.push_back({.kind = file ? Problem::Kind::bad_file : Problem::Kind::not_found,
                                       .name = workload.executable,
                                       .path = workload.executable,
                                       .detail = elf ? elf->defect : "it is not an ELF file"});
        return resolution;
    }
    resolution.objects.push_back({workload.executable, workload.executable, file.real_path, elf, {Via::program}});
    resolution.attempts.front().object = 0;
    const auto is_musl = [](std::string_view name) {
        return has(name, "ld-musl-") || name.starts_with("libc.musl-") || name == "libc.so";
    };
    resolution.is_musl =
        elf->interpreter.empty() ? std::ranges::any_of(elf->needed, is_musl) : is_musl(elf->interpreter);
    return resolution;
}

class Resolver {
public:
    Resolver(const System& system, const Workload& workload, Binder& binder, const Preloader& preloader,
             Resolution& resolution)
        : system_(system),
          workload_(workload),
          binder_(binder),
          preloader_(preloader),
          result_(resolution),
          search_(system, workload, resolution) {}

    void run(const Follower& follower) {
        if (!start()) return;
        for (const Load& load : workload_.loads) {
            if (!open_with_recovery(load) && load.weight == Weight::start) return;
        }
        // What libraries open by themselves comes at first use, after all that the program loads.
        for (std::size_t i = 0; follower && i < result_.objects.size(); ++i) {
            if (result_.objects[i].unloaded) continue;
            for (const Load& load :
                 follower(result_.objects[i], result_.load_of(result_.objects[i].weightiest_attempt))) {
                open(load);
            }
        }
    }

private:
    int attempt() const { return static_cast<int>(result_.attempts.size()) - 1; }
    LoadedObject& object(int index) { return result_.objects.at(static_cast<std::size_t>(index)); }

    void report(Problem problem) {
        problem.attempt = attempt();
        result_.problems.push_back(std::move(problem));
    }

    template <typename Test>
    int find_loaded(Test test) const {
        const auto found =
            std::ranges::find_if(result_.objects, [&](const auto& one) { return !one.unloaded && test(one); });
        return found == result_.objects.end() ? -1 : static_cast<int>(found - result_.objects.begin());
    }

    bool start() {
        names_[result_.is_musl ? "" : object(0).elf->soname] = 0;
        std::vector<int> roots{0};
        if (!map_interpreter()) return false;
        const std::string file(result_.is_musl ? "" : system_.tree.text("/etc/ld.so.preload"));
        for (const std::string& name : words(workload_.environment.get("LD_PRELOAD") + " " + file, " :\t\n")) {
            if (const int index = map(name, 0, false); index >= 0) roots.push_back(index);
        }
        result_.problems.clear();  // a preload that fails only warns
        global_scope_ = map_dependencies(roots);
        if (interpreter_ >= 0) add_unique(global_scope_, interpreter_);
        const bool lazy = !result_.is_musl && workload_.environment.get("LD_BIND_NOW").empty();
        return result_.attempts.back().succeeded = link(0, 0, global_scope_, lazy);
    }

    bool map_interpreter() {
        std::string path = object(0).elf->interpreter;
        if (path.empty() && result_.is_musl) path = join(system_.tree.glob("/lib/ld-musl-*.so.1"), "");
        if (path.empty()) return true;
        const Lookup file = system_.tree.find(path);
        if (!file.elf()) {
            report({.requester = 0, .name = path});
            return false;
        }
        interpreter_ = add_object({path, path, file.real_path, file.elf(), {Via::interpreter}, 0});
        return true;
    }

    int add_object(LoadedObject loaded) {
        const int index = static_cast<int>(result_.objects.size());
        loaded.attempt = loaded.weightiest_attempt = attempt();
        names_.try_emplace(loaded.path, index);
        if (!result_.is_musl) names_.try_emplace(loaded.elf->soname, index);
        if (result_.is_musl && !has(loaded.name, "/")) names_.try_emplace(base_name(loaded.path), index);
        result_.objects.push_back(std::move(loaded));
        return index;
    }

    const Load& current_load() const { return result_.attempts.back().load; }

    /// From 2.41, glibc no longer makes the stack executable for a library that is opened after the start.
    bool refuses_executable_stack() const {
        const auto libc = names_.find("libc.so.6");
        const auto asks = [](const LoadedObject& one) { return one.attempt == 0 && one.elf->needs_executable_stack; };
        return attempt() > 0 && libc != names_.end() &&
               result_.object(libc->second).elf->defines_version("GLIBC_2.41") &&
               std::ranges::none_of(result_.objects, asks) &&
               !has(workload_.environment.get("GLIBC_TUNABLES"), "glibc.rtld.execstack=2");
    }

    SearchResult search(const std::string& name, int requester, bool by_dlopen) const {
        SearchResult found = search_.find(name, requester, by_dlopen);
        if (found.path.empty() && preloader_ && current_load().may_be_preloaded && !has(name, "/")) {
            const std::string path = preloader_(result_.chain(requester), name);
            if (!path.empty()) found = search_.find(path, requester, true);
        }
        if (!found.path.empty() && found.defect.empty() && found.file.elf()->needs_executable_stack &&
            refuses_executable_stack()) {
            found.defect = executable_stack_refusal;
        }
        return found;
    }

    int map(const std::string& name, int requester, bool by_dlopen) {
        if (names_.contains(name)) return names_.at(name);
        if (result_.is_musl && is_part_of_musl(name)) return interpreter_;
        SearchResult found = search(name, requester, by_dlopen);
        if (found.path.empty() || !found.defect.empty()) {
            report({.kind = found.path.empty() ? Problem::Kind::not_found : Problem::Kind::bad_file,
                    .requester = requester,
                    .name = name,
                    .path = found.path,
                    .detail = found.defect,
                    .tried = std::move(found.tried)});
            return -1;
        }
        int index = find_loaded([&](const LoadedObject& one) { return one.elf == found.file.elf(); });
        if (index < 0) {
            index = add_object(
                {name, found.path, found.file.real_path, found.file.elf(), found.route, requester, 0, by_dlopen});
        }
        if (!has(name, "$")) names_[name] = index;
        return index;
    }

    /// Returns the objects in breadth-first order, which is their scope for symbols.
    std::vector<int> map_dependencies(std::vector<int> order) {
        Strings missing;
        for (std::size_t turn = 0; turn < order.size() && result_.objects.size() < most_objects; ++turn) {
            const int index = order[turn];
            const Strings& names = object(index).elf->needed;
            for (std::size_t i = 0; i < names.size() && missing.size() < most_objects; ++i) {
                if (object(index).needed.size() == i) {
                    const int mapped = contains(missing, names[i]) ? -1 : map(names[i], index, false);
                    object(index).needed.push_back(mapped);
                }
                const int needed = object(index).needed[i];
                needed < 0 ? add_unique(missing, names[i]) : add_unique(order, needed);
            }
        }
        return order;
    }

    void check_versions(int index) {
        for (const SymbolVersion& version : object(index).elf->versions) {
            if (version.file.empty() || version.weak || !names_.contains(version.file)) continue;
            const int provider = names_.at(version.file);
            const ElfFacts& library = *object(provider).elf;
            if (!library.unread.empty() || !library.defines_versions() || library.defines_version(version.name)) {
                continue;
            }
            report({.kind = Problem::Kind::missing_version,
                    .requester = index,
                    .name = version.file,
                    .path = object(provider).path,
                    .provider = provider,
                    .detail = version.name});
        }
    }

    void check_symbols(int index, const Binder::Scope& scope, bool lazy) {
        const ElfFacts& elf = *object(index).elf;
        std::vector<Import> symbols = binder_.unbound(elf, scope);
        std::erase_if(symbols, [&](const Import& import) {
            const Symbol any_version(elf.symbol_of(import).name);
            const auto defines = [&](const ElfFacts* library) { return library->defines(any_version); };
            return matches_any(workload_.assumed_symbols, any_version.name) ||
                   (result_.is_musl && std::ranges::any_of(scope, defines));
        });
        if (symbols.empty()) return;
        const bool is_deferred =
            lazy && !elf.binds_now && std::ranges::all_of(symbols, [](const Import& one) { return one.lazy != 0; });
        report({.kind = Problem::Kind::undefined_symbol,
                .requester = index,
                .symbols = std::move(symbols),
                .is_deferred = is_deferred});
    }

    /// Checks the objects from `first_object` on, and says whether the load has succeeded.
    bool link(std::size_t first_object, std::size_t first_problem, const std::vector<int>& local_scope, bool lazy) {
        const auto is_sound = [&] {
            return std::all_of(result_.problems.begin() + static_cast<std::ptrdiff_t>(first_problem),
                               result_.problems.end(), [](const Problem& problem) { return problem.is_deferred; });
        };
        const int first = static_cast<int>(first_object);
        const int end = static_cast<int>(result_.objects.size());
        if (!is_sound()) return false;
        for (int index = first; index < end && !result_.is_musl; ++index) check_versions(index);
        if (!is_sound()) return false;
        if (!workload_.checks_symbols) return true;

        Binder::Scope scope;
        for (const int index : local_scope) scope.push_back(object(index).elf);
        for (const int index : global_scope_) add_unique(scope, object(index).elf);
        // A library whose tables could not be read might define anything.
        if (std::ranges::any_of(scope, [](const ElfFacts* library) { return !library->unread.empty(); })) return true;
        for (int index = first; index < end; ++index) check_symbols(index, scope, lazy);
        return is_sound() || current_load().survives_unbound;
    }

    bool open_name(const std::string& name, int requester, const Load& load) {
        const std::size_t first_object = result_.objects.size();
        const std::size_t first_problem = result_.problems.size();
        const int root = map(name, requester, true);
        if (root < 0) return false;
        result_.attempts.back().object = root;
        const std::vector<int> scope = map_dependencies({root});
        if (link(first_object, first_problem, scope, load.lazy)) {
            for (const int index : load.global ? scope : std::vector<int>()) add_unique(global_scope_, index);
            for (const int index : scope) {
                int& weightiest = object(index).weightiest_attempt;
                if (load.weight < result_.load_of(weightiest).weight) weightiest = attempt();
            }
            return true;
        }
        for (std::size_t i = first_object; i < result_.objects.size(); ++i) result_.objects[i].unloaded = true;
        std::erase_if(names_, [&](const auto& entry) { return object(entry.second).unloaded; });
        return false;
    }

    bool open(const Load& load) {
        const ElfFacts* caller = system_.tree.find(load.requester).elf();
        const int requester = load.requester.empty() ? 0 : find_loaded([&](const auto& one) {
            return one.elf == caller || one.elf->soname == load.requester;
        });
        if (requester < 0) return true;  // the code that would make the call never got loaded
        result_.attempts.push_back({load});
        const std::size_t first_problem = result_.problems.size();
        std::vector<Problem> most_telling;
        for (const std::string& name : load.names) {
            if (open_name(name, requester, load)) return result_.attempts.back().succeeded = true;
            // The first name is the one to report, unless another led to a file.
            const bool found_file =
                result_.problems.back().name != name || result_.problems.back().kind != Problem::Kind::not_found;
            const auto own = result_.problems.begin() + static_cast<std::ptrdiff_t>(first_problem);
            const bool was_absent = most_telling.size() == 1 && contains(load.names, most_telling.front().name);
            if (most_telling.empty() || (found_file && was_absent)) most_telling.assign(own, result_.problems.end());
            result_.problems.erase(own, result_.problems.end());
        }
        append(result_.problems, most_telling);
        return false;
    }

    bool open_with_recovery(const Load& load) {
        const std::size_t first_problem = result_.problems.size();
        if (open(load)) return true;
        if (load.recovery.empty() || result_.problems.size() == first_problem) return false;
        const Problem& first = result_.problems[first_problem];
        const std::string culprit = first.name.empty() ? base_name(object(first.requester).path) : first.name;
        if (!matches_any(load.recover_from, culprit)) return false;
        const std::size_t end_of_first_try = result_.problems.size();
        for (const Load& step : load.recovery) {
            // Recovery that fails leaves the first failure as the one to explain.
            if (!open(step) && step.weight == Weight::start) {
                result_.problems.resize(end_of_first_try);
                return false;
            }
        }
        result_.problems.resize(first_problem);
        return open(load);
    }

    const System& system_;
    const Workload& workload_;
    Binder& binder_;
    const Preloader& preloader_;
    Resolution& result_;
    Search search_;
    /// Every name that a loaded object answers to.
    std::map<std::string, int> names_;
    std::vector<int> global_scope_;
    int interpreter_ = -1;
};

}  // namespace

Resolution resolve(const System& system, const Workload& workload, Binder& binder, const Follower& follower,
                   const Preloader& preloader) {
    Resolution resolution = with_executable(system, workload);
    if (!resolution.objects.empty()) Resolver(system, workload, binder, preloader, resolution).run(follower);
    return resolution;
}

Lookup find_library(const System& system, const Workload& workload, const std::string& name) {
    const Resolution resolution = with_executable(system, workload);
    if (resolution.objects.empty()) return {};
    const SearchResult found = Search(system, workload, resolution).find(name, 0, false);
    return found.path.empty() ? Lookup() : found.file;
}

}  // namespace imgcheck
