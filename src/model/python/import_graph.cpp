#include "python/import_graph.hpp"

#include <unordered_set>
#include <utility>

#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

WatchedCall call_described_by(std::string_view text) {
    WatchedCall call{.function = std::string(take_word(text))};
    const std::string_view traits = take_word(text);
    call.is_exact = contains(traits, call_traits::exact);
    call.is_global = contains(traits, call_traits::global);
    call.literals = words(text, " ");
    return call;
}

}  // namespace

Strings ImportGraph::route(int module) const {
    Strings names;
    for (int at = module; at >= 0; at = modules.at(static_cast<std::size_t>(at)).importer) {
        const std::string& name = modules.at(static_cast<std::size_t>(at)).name;
        if (names.empty() || names.back() != name) names.push_back(name);
    }
    std::ranges::reverse(names);
    return names;
}

void ImportRun::sweep(Frame& frame, const Steps& steps, bool is_later) {
    for (const Step& step : steps) {
        if (is_later && step.op == Op::watched_call) watched_step(frame, step);
        if (is_later && (step.op == Op::import || step.op == Op::import_from || step.op == Op::import_by_call)) {
            postponed_.push_back({&frame.module, &step});
        }
        if (step.op == Op::hints || (step.op == Op::branch && decide(frame, step.text) == Truth::no)) continue;
        sweep(frame, step.body, is_later || is_function(step.op));
    }
}

/// Those of the entries, and those that a console script stands for.
std::set<std::string_view> ImportRun::own_packages() const {
    std::set<std::string_view> packages;
    for (const Edge& entry : root_.unit.edges) {
        const Module& module = *entry.to->owner;
        packages.insert(before(module.name, "."));
        if (!module.name.empty() || !dir_name(module.found.path).ends_with("/bin")) continue;
        for (const Edge& edge : entry.to->edges) packages.insert(before(edge.to->owner->name, "."));
    }
    return packages;
}

// The functions of a library that is itself only possible are left alone: through them, everything imports everything.
void ImportRun::run_possible() {
    is_past_certain_ = true;
    catching_absence_ = 1;
    const std::set<std::string_view> own = own_packages();
    const auto is_swept = [&](const Module& module) {
        return module.is_application || own.contains(before(module.name, ".")) || module.unit.is_attempted;
    };
    std::size_t announced = 0;
    for (std::size_t swept = 0; swept < started_.size() || !postponed_.empty() || !postponed_submodules_.empty();) {
        for (; ahead_ && announced < started_.size(); ++announced) {
            if (is_swept(*started_[announced])) ahead_->follow(started_[announced]->name, true);
        }
        for (const auto& [importer, submodule] : std::exchange(postponed_submodules_, {})) {
            Frame frame{.module = *importer, .unit = importer->unit, .runs = false};
            start(frame, *submodule);
        }
        Names locals;
        if (postponed_.empty()) {
            if (swept == started_.size()) continue;
            Module& module = *started_[swept++];
            Frame frame{.module = module, .unit = module.unit, .locals = &locals, .runs = false};
            if (is_swept(module)) sweep(frame, module.steps, false);
            continue;
        }
        const Postponed next = postponed_.front();
        postponed_.pop_front();
        const std::string target = absolute_name(*next.module, before(before(next.step->text, " "), "="));
        if (stays_in_own_packages_ && !own.contains(before(target, "."))) continue;
        if (!done_.emplace(next.step, next.importer).second) continue;
        Unit& unit = (next.importer ? next.importer : next.module)->unit;
        const std::size_t first_edge = unit.edges.size();
        Frame frame{.module = *next.module, .unit = unit, .locals = &locals};
        import_step(frame, *next.step);
        for (Edge& edge : std::span(unit.edges).subspan(first_edge)) {
            edge.follows_exit = next.follows_exit && edge.is_fatal;
        }
        soften_edges(frame, first_edge);
    }
}

/// For each unit that the entries lead to, the module before it on a shortest route. Routes in `reached` are kept.
void ImportRun::reach(Reached& reached, const std::function<bool(const Unit& from, const Edge& edge)>& follows) const {
    std::deque<std::pair<const Unit*, const Module*>> queue{{&root_.unit, nullptr}, {&start_up_, nullptr}};
    std::unordered_set<const Unit*> seen;
    for (; !queue.empty(); queue.pop_front()) {
        const auto [unit, module] = queue.front();
        for (const Edge& edge : unit->edges) {
            if (!follows(*unit, edge) || !seen.insert(edge.to).second) continue;
            reached.emplace(edge.to, module);
            // A function speaks for the module that defines it, and a namespace package for nobody.
            const Module* owner = edge.to->owner;
            const bool is_named =
                reached.contains(&owner->unit) && (!owner->found.path.empty() || owner->is_application);
            queue.emplace_back(edge.to, is_named ? owner : module);
        }
    }
}

/// Lists a module once for each importer.
void ImportRun::list_missing(Absence& absence, bool follows_exit, MissingIndex& missing_at) {
    MissingModule& module = absence.module;
    const auto [at, is_new] = missing_at.emplace(std::pair(module.name, module.importer), graph_.missing.size());
    if (!is_new && (graph_.missing[at->second].is_fatal || !module.is_fatal)) return;
    module.is_certain = module.is_certain && module.is_fatal && !follows_exit;
    if (module.is_fatal) module.evidence = evidence_for(absence);
    (is_new ? graph_.missing.emplace_back() : graph_.missing[at->second]) = module;
    if (!follows_exit) return;
    graph_.unknowns.push_back({.what = fmt::format("whether {} exits before it imports more", title_of(*exiting_)),
                               .effect = Unknown::Effect::adds,
                               .modules = {module.name},
                               .moment = module.evidence.moment,
                               .is_within_process = true,
                               .is_routine = true,
                               .unless = title_of(*exiting_) + " exits before that",
                               .settled_by = "install the module, or see with `imgcheck validate --start`"});
}

void ImportRun::list_absences(const Reached& all, const Reached& certain,
                              const std::unordered_map<const Module*, int>& indexes) {
    Reached but_for_exit;
    if (exiting_) {
        reach(but_for_exit,
              [](const Unit& from, const Edge& edge) { return from.owner && (edge.is_fatal || edge.follows_exit); });
    }
    MissingIndex missing_at;
    for (Absence& absence : absences_) {
        if (!all.contains(&absence.unit)) continue;
        const Module* importer = all.at(&absence.unit);
        absence.module.importer = indexes.contains(importer) ? indexes.at(importer) : -1;
        const bool follows_exit = but_for_exit.contains(&absence.unit) && !certain.contains(&absence.unit);
        absence.module.is_fatal = certain.contains(&absence.unit) || follows_exit;
        list_missing(absence, follows_exit, missing_at);
    }
}

ImportGraph ImportRun::finish() {
    if (!finder_.archive().empty()) {
        graph_.unknowns.push_back({.what = fmt::format("what the archive {} holds", finder_.archive()),
                                   .effect = Unknown::Effect::adds,
                                   .modules = {"*"},
                                   .is_within_process = true,
                                   .unless = finder_.archive() + " holds it",
                                   .settled_by = "`imgcheck validate` imports what the command needs"});
    }
    run_possible();
    ahead_.reset();
    Reached certain;
    reach(certain, [](const Unit& from, const Edge& edge) { return from.owner && edge.is_fatal; });
    Reached unhandled;
    reach(unhandled, [](const Unit& from, const Edge& edge) { return from.owner && edge.is_unhandled; });
    Reached asked_for = certain;
    reach(asked_for, [](const Unit& from, const Edge& edge) {
        return from.owner && (edge.is_fatal || from.owner->is_application);
    });
    Reached all = asked_for;
    reach(all, [](const Unit&, const Edge&) { return true; });

    std::vector<Module*> listed = started_;
    std::erase_if(listed, [&](const Module* one) {
        return !all.contains(&one->unit) || (one->found.path.empty() && !one->is_application);
    });
    const auto possible =
        std::ranges::stable_partition(listed, [&](const Module* one) { return certain.contains(&one->unit); });
    const auto position_of = [&](const Unit& unit) {
        const auto later = std::partition_point(listed.begin(), possible.begin(),
                                                [&](const Module* one) { return one->unit.order < unit.order; });
        return static_cast<std::size_t>(later - listed.begin());
    };
    std::unordered_map<const Module*, int> indexes;
    for (const Module* module : listed) indexes.emplace(module, static_cast<int>(indexes.size()));
    const auto index_of = [&](const Module* module) { return indexes.contains(module) ? indexes.at(module) : -1; };

    for (const Module* module : listed) {
        graph_.modules.push_back({.name = module->name.empty() ? base_name(module->found.path) : module->name,
                                  .path = module->found.path,
                                  .is_extension = module->found.kind == FoundModule::Kind::extension,
                                  .is_certain = certain.contains(&module->unit),
                                  .importer = index_of(all.at(&module->unit)),
                                  .is_attempted = module->unit.is_attempted,
                                  .is_asked_for = asked_for.contains(&module->unit),
                                  .is_application = module->is_application,
                                  .position = position_of(module->unit),
                                  .tick = module->unit.order});
    }
    list_faults(all, indexes);
    list_absences(all, certain, indexes);
    std::ranges::sort(calls_, {}, [&](const Step* step) { return call_units_.at(step).order; });
    for (const Step* step : calls_) {
        const Unit& unit = call_units_.at(step);
        if (!all.contains(&unit) || !indexes.contains(unit.owner)) continue;
        WatchedCall& call = graph_.calls.emplace_back(call_described_by(step->text));
        call.module = index_of(unit.owner);
        call.position = position_of(unit);
        call.is_certain = certain.contains(&unit);
        call.is_unhandled = unhandled.contains(&unit);
        call.is_attempted = unit.is_attempted;
        call.may_run_at_start = early_calls_.contains(step);
    }
    // For a large application, freeing them takes a third as long as the run.
    if (modules_.size() > 1000) discard_in_background(std::make_shared<decltype(modules_)>(std::move(modules_)));
    return std::move(graph_);
}

ImportGraph follow_modules(const FileTree& tree, const Distributions& packages, const Python& python,
                           const Strings& modules) {
    Strings first = python.search_path;
    std::erase_if(first, [&](const std::string& directory) { return contains(python.site_path, directory); });
    ImportRun run(tree, python, ModuleFinder(tree, packages, python, "", first, python.site_path), "/");
    run.stay_in_own_packages();
    run.start_up();
    for (const std::string& name : modules) run.import_entry(name, true);
    return run.finish();
}

}  // namespace imgcheck
