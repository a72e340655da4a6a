#include "python/import_run.hpp"

#include "python/python_text.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

using FoundKind = FoundModule::Kind;

bool has_spare_core() {
    static const bool has_one = usable_cores() > 1;
    return has_one;
}

}  // namespace

ImportRun::ImportRun(const FileTree& tree, const Python& python, ModuleFinder finder, std::string working_directory)
    : tree_(tree), python_(python), finder_(std::move(finder)), working_directory_(std::move(working_directory)) {
    root_.unit.owner = &root_;
    root_.is_application = true;
}

ImportRun::Module& ImportRun::add_module(std::string name, FoundModule found) {
    Module& module = modules_.emplace_back(Module{.name = std::move(name), .found = std::move(found)});
    module.unit.owner = &module;
    module.is_application = !module.found.path.empty() && !finder_.is_library(module.found.path);
    return module;
}

ImportRun::Module* ImportRun::locate(const std::string& name, const Module* parent) {
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    FoundModule found = parent ? finder_.find_in(parent->found.locations, last_part(name)) : finder_.find_top(name);
    if (!found && parent) found = finder_.find_mapped(name);
    if (!found && parent && !parent->found.locations.empty() && holds_step(parent->steps, Op::hook)) {
        found = finder_.find_in(finder_.portions_of(parent->name), last_part(name));
    }
    if (!found) return nullptr;
    Module& module = add_module(name, std::move(found));
    by_name_[name] = &module;
    return &module;
}

ImportRun::Module* ImportRun::import_dotted(Frame& frame, const std::string& name) {
    if (name.empty() || name.size() > longest_module_name) {
        frame.outcome.raised |= exceptions::load;
        return nullptr;
    }
    Module* module = nullptr;
    for (std::size_t end = 0; end != std::string::npos;) {
        end = name.find('.', end + 1);
        const Module* parent = module;
        module = locate(name.substr(0, end), parent);
        if (!module) lack(frame, name.substr(0, end), parent);
        if (module) start(frame, *module);
        if (!module || is_stopped(frame)) return nullptr;
    }
    return module;
}

// A package that is a loader for its own extension module steps out of sys.modules and imports its name again.
void ImportRun::import_own_extension(Frame& frame, const std::string& name) {
    Strings places = frame.module.found.locations;
    if (places.empty()) return;
    for (const std::string& tag : {python_.version.text(), std::to_string(python_.version.major())}) {
        places.push_back(fmt::format("{}/python-{}", places.front(), tag));
    }
    FoundModule found = finder_.find_in(places, name);
    if (found.kind != FoundKind::extension) return;
    Module*& module = by_name_[name + "." + name];
    if (!module) module = &add_module(name, std::move(found));
    start(frame, *module);
}

void ImportRun::start(Frame& frame, Module& module) {
    Unit& unit = module.unit;
    if (!unit.is_started) {
        if (!module.is_read) {
            module.is_replaceable = std::ranges::any_of(
                replaced_, [&](const std::string& name) { return (module.name + ".").starts_with(name + "."); });
            read_outline(module);
        }
        if (module.was_stopped) std::erase(started_, &module);
        unit = {.owner = &module,
                .is_started = true,
                .is_running = true,
                .is_attempted = !is_past_certain_,
                .order = ++clock_};
        started_.push_back(&module);
        Frame inner{.module = module, .unit = unit};
        if (module.found.kind == FoundKind::extension || module.found.kind == FoundKind::bytecode) {
            inner.outcome.raised = exceptions::load;
        }
        run_steps(inner, module.steps);
        unit.outcome = inner.outcome;
        // The standard library's conditional imports of absent modules are those for other systems.
        if (finder_.is_standard(module.found.path) && !unit.outcome.lacks_module) {
            unit.outcome.raised &= ~exceptions::absent;
        }
        if (module.is_replaceable) unit.outcome = {.raised = unit.outcome.raised};
        unit.is_running = false;
        // A module that failed is not in sys.modules, and runs again when it is next imported.
        module.was_stopped = is_stopped(inner);
    } else if (module.was_stopped && catching_absence_ == 0 && !unit.is_running) {
        unit.is_started = false;
        module.names.clear();
        return start(frame, module);
    }
    const std::size_t first_edge = frame.unit.edges.size();
    enter(frame, unit);
    if (module.is_replaceable) soften_edges(frame, first_edge);
}

void ImportRun::enter(Frame& frame, Unit& unit) {
    if (unit.is_running) return;  // a circular import gets the unfinished module, and cannot fail
    frame.unit.edges.push_back({&unit, frame.runs});
    frame.outcome.raised |= unit.outcome.raised & exceptions::all;
    frame.outcome.lacks_module |= frame.runs && unit.outcome.lacks_module;
    frame.outcome.may_exit |= unit.outcome.may_exit;
    if (frame.outcome.may_exit) frame.runs = false;
}

Steps ImportRun::sibling_steps(const std::string& path, std::string_view suffix) const {
    return parse_outline(outline_at(tree_, join_path(dir_name(path), before(base_name(path), ".")).append(suffix)));
}

void ImportRun::read_outline(Module& module) {
    module.is_read = true;
    const std::string& path = module.found.path;
    if (module.found.kind == FoundKind::extension) {
        // What Cython compiled is often shipped beside the result.
        module.steps = sibling_steps(path, ".pxd");
        append(module.steps, sibling_steps(path, ".pyx"));
    } else if (!path.empty()) {
        const Node& file = *tree_.find(path).node;
        if (!ahead_ && !stays_in_own_packages_ && file.body && file.body->read_outline && has_spare_core()) {
            ahead_.emplace(tree_, finder_);
        }
        const std::string_view outline = file.body ? file.body->source_outline() : "";
        if (ahead_) ahead_->follow(module.name, false);
        module.steps = parse_outline(outline);
        if (outline.empty() && file.size > 0 && !is_past_certain_) {
            std::string reason = "it could not be read as Python source";
            if (file.size > largest_python_source) reason = "it is larger than " + human_size(largest_python_source);
            if (module.found.kind == FoundKind::bytecode) reason = "it is compiled, and has no source";
            module.is_unread = true;
            note({.what = fmt::format("the imports of {} were not followed: {}", path, reason),
                  .effect = module.is_application ? Unknown::Effect::adds : Unknown::Effect::none,
                  .modules = module.is_application ? Strings{"*"} : Strings(),
                  .hides_application = module.is_application,
                  .unless = title_of(module) + ", which could not be read, supplies it",
                  .settled_by = "`imgcheck validate` imports what the command needs"});
        }
    }
    note_hooks(module, module.steps, false);
    if (module.listing.starts_with(listings::stub)) {
        module.stub = sibling_steps(path, ".pyi");
        for (const Step& step : module.stub) {
            if (step.op == Op::import_from) module.sure_hints.push_back(&step);
        }
    }
    if (module.is_unread) note_hooks(module, {{.op = Op::hook, .text = hooks::finder}}, false);
}

}  // namespace imgcheck
