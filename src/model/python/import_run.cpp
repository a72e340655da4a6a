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

constexpr std::size_t most_replaced = 256;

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
        frame.outcome.trouble |= troubles::load;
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
            inner.outcome.trouble = troubles::load;
        }
        run_steps(inner, module.steps);
        unit.outcome = inner.outcome;
        // The standard library's conditional imports of absent modules are those for other systems.
        if (finder_.is_standard(module.found.path) && !unit.outcome.lacks_module) {
            unit.outcome.trouble &= ~troubles::absent;
        }
        if (module.is_replaceable) unit.outcome = {.trouble = unit.outcome.trouble};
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
    frame.outcome.trouble |= unit.outcome.trouble & troubles::all;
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
            add_unique(graph_.skipped, fmt::format("the imports of {} were not followed: {}", path, reason));
            module.is_unread = true;
        }
    }
    note_hooks(module, module.steps, false);
    if (module.is_unread) note_hooks(module, {{.op = Op::hook}}, false);
}

void ImportRun::note_hooks(Module& module, const Steps& steps, bool is_later) {
    for (const Step& step : steps) {
        if (step.op == Op::global) module.globals.push_back(step.text);
        for (const Step& hint : step.op == Op::hints ? std::span(step.body) : std::span<const Step>()) {
            module.hints.push_back(&hint);
        }
        if (step.op == Op::hook || step.op == Op::outside_effect) inventive_packages_.emplace(before(module.name, "."));
        if (step.op == Op::supply) supplied_.emplace(step.text);
        const bool replaces = step.op == Op::supply ? module.is_application || !is_later : step.op == Op::intercept;
        if (replaces && replaced_.size() < most_replaced && before(step.text, ".") != before(module.name, ".")) {
            replaced_.emplace(step.text);
        }
        if (step.op == Op::hook || step.op == Op::supply || (step.op == Op::add_path && is_later) ||
            (step.op == Op::outside_effect && module.is_application)) {
            has_hooks_ = true;

            // What start-up code adds to sys.path is likely to be another environment.
            const bool is_start_up =
                module.name.ends_with("customize") || contains(finder_.startup_modules(), module.name);
            application_has_hooks_ |= module.is_application || (is_start_up && step.text == path_hook);
        }
        note_hooks(module, step.body, is_later || is_function(step.op));
    }
}

void ImportRun::add_path(const Module& module, std::string_view text) {
    const bool in_front = take_word(text) == "0";
    const std::string path = text.starts_with(own_file) ? module.found.path + std::string(text.substr(own_file.size()))
                                                        : join_path(working_directory_, text);
    if (module.is_application || tree_.is_directory(fold_path(path))) finder_.add_directory(fold_path(path), in_front);
}

bool ImportRun::is_surely_absent(const Module& importer, const std::string& name, const Module* parent) {
    if (finder_.has_blind_spot() || application_has_hooks_ || supplied_.contains(name)) return false;
    if (parent) {
        // A compiled module can add submodules to its package, so only an application's packages are known in full.
        return parent->found.kind == FoundKind::source && parent->is_application;
    }
    // A package may import a name that it has put into sys.modules, or a module that it has just installed.
    if (inventive_packages_.contains(before(importer.name, "."))) return false;
    if (finder_.may_be_built_in(name)) return false;
    return !has_hooks_ || is_past_certain_ || !finder_.exists_elsewhere(name);
}

void ImportRun::lack(Frame& frame, const std::string& name, const Module* parent) {
    // A module that is no package has put its submodule into sys.modules, as `os` does with `os.path`.
    if (parent && parent->found.locations.empty()) return;
    // Cython's compiler answers some imports itself, as it does `import cython`.
    if (frame.module.found.kind == FoundKind::extension) return;
    frame.outcome.trouble |= troubles::absent;
    const std::string other_build =
        (parent ? finder_.find_in(parent->found.locations, last_part(name)) : finder_.find_top(name)).other_build;
    const bool is_absent =
        other_build.empty() ? is_surely_absent(frame.module, name, parent) : !supplied_.contains(name);
    const std::string mount_point = is_absent && !parent && other_build.empty() ? finder_.mount_point() : "";
    const bool is_sure = is_absent && mount_point.empty();
    // Without a sign that it is missing, assume that the package or the interpreter has it.
    if (!is_sure && other_build.empty() && (parent || finder_.may_be_built_in(name) || supplied_.contains(name))) {
        return;
    }
    Absence& absence = absences_.emplace_back(
        Absence{{.name = name, .is_certain = is_sure, .other_build = other_build, .mount_point = mount_point}});
    absence.unit = {.owner = &frame.module, .outcome = {.lacks_module = is_sure}};
    enter(frame, absence.unit);
}

}  // namespace imgcheck
