// What running code does that may bring modules. The application's own doings make unknowns, from the moment at which
// they run. A library's are taken to concern its own files, unless it runs an installer.
#include <utility>

#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_replaced = 256;
constexpr std::size_t most_unknowns = 200;
constexpr const char* put_it_in_the_image = "put the module into the image, or see with `imgcheck validate --start`";

bool is_effect(Op op) {
    return op == Op::hook || op == Op::process || op == Op::write || op == Op::add_path || op == Op::change_directory;
}

}  // namespace

std::string ImportRun::title_of(const Module& module) {
    if (module.name == "-c") return "the command";
    return module.name.empty() ? base_name(module.found.path) : fmt::format("`{}`", module.name);
}

void ImportRun::note(Unknown unknown) {
    const auto is_same = [&](const Unknown& known) {
        return known.what == unknown.what && known.paths == unknown.paths && known.modules == unknown.modules;
    };
    if (std::ranges::any_of(graph_.unknowns, is_same)) return;
    if (graph_.unknowns.size() >= most_unknowns && !unknown.hides_application) {
        if (unknown.effect == Unknown::Effect::none || contains(graph_.unknowns.back().modules, "*")) return;
        unknown.modules = {"*"};
    }
    may_have_more_modules_ = may_have_more_modules_ || contains(unknown.modules, "*") || !unknown.paths.empty() ||
                             !unknown.variables.empty();
    unknown.moment.tick = is_starting_up_ ? 0 : ++clock_;
    if (unknown.settled_by.empty()) unknown.settled_by = put_it_in_the_image;
    graph_.unknowns.push_back(std::move(unknown));
}

void ImportRun::note_computed_path(const std::string& by) {
    note({.what = fmt::format("which directories {} adds to sys.path", by),
          .effect = Unknown::Effect::adds,
          .variables = {module_search_path},
          .is_within_process = true,
          .is_routine = true,
          .unless = by + " adds its directory to sys.path",
          .settled_by = "name the directory in PYTHONPATH"});
}

/// As a module is read, whether or not these steps run.
void ImportRun::note_hooks(Module& module, const Steps& steps, bool is_later) {
    for (const Step& step : steps) {
        if (step.op == Op::global) module.globals.push_back(step.text);
        for (const Step& hint : step.op == Op::hints ? std::span(step.body) : std::span<const Step>()) {
            module.hints.push_back(&hint);
            if (step.text.empty()) module.sure_hints.push_back(&hint);
        }
        if (step.op == Op::open) module.is_open = true;
        if (step.op == Op::remakes_modules) module.remakes_modules = !finder_.is_standard(module.found.path);
        if (step.op == Op::listed) module.listing = step.text;
        if (step.op == Op::exports && step.text == "?") module.has_all_exports = false;
        if (step.op == Op::set_attribute && step.text.ends_with('*')) {
            wild_assignments_.emplace_back(&module, step.text);
        }
        if (step.op == Op::set_attribute) set_attributes_.insert(step.text);
        if (step.op == Op::spelled) module.spelled = step.text;
        if (step.op == Op::hook || (step.op == Op::add_path && is_later)) {
            Hooks& hooks = hooks_[std::string(before(module.name, "."))];
            (step.op == Op::add_path || step.text == hooks::path ? hooks.changes_path : hooks.has_finder) = true;
            // The finder of an editable install leads to the project's folder. setuptools' own is read as data.
            if (is_starting_up_ && has(module.name, "editable") && !module.name.starts_with("__editable__")) {
                note_computed_path(title_of(module));
            }
        }
        if (step.op == Op::supply) {
            add_unique(supplied_, (step.text.starts_with('.') ? module.name : "").append(step.text));
        }
        const bool replaces = step.op == Op::supply ? module.is_application || !is_later : step.op == Op::intercept;
        if (replaces && replaced_.size() < most_replaced && !step.text.starts_with('.') &&
            before(step.text, ".") != before(module.name, ".")) {
            replaced_.emplace(step.text);
        }
        note_hooks(module, step.body, is_later || is_function(step.op));
    }
}

void ImportRun::note_all_effects(Module& module) {
    if (!module.is_application || is_past_certain_ || std::exchange(module.are_effects_noted, true)) return;
    if (!module.is_read) read_outline(module);
    const std::function<void(const Steps&)> note_in = [&](const Steps& steps) {
        for (const Step& step : steps) {
            if (is_effect(step.op) && step.op != Op::change_directory) effect_step(module, step);
            note_in(step.body);
        }
    };
    note_in(module.steps);
    std::set<Module*> callees;
    for (const auto& [name, binding] : module.names) callees.insert({binding.module, binding.home});
    if (++depth_ < deepest_block) {
        for (Module* other : std::vector(started_)) {
            if (callees.contains(other)) note_all_effects(*other);
        }
    }
    --depth_;
}

void ImportRun::effect_step(Module& module, const Step& step) {
    if (step.op == Op::add_path) return add_path(module, step.text);
    if (is_past_certain_) return;
    if (step.op == Op::process) return process_step(module, step.text);
    const std::string title = title_of(module);
    if (step.op == Op::hook && step.text == hooks::path) {
        hooks_[std::string(before(module.name, "."))].has_changed_path = true;
        if (module.is_application && !path_computer_) path_computer_ = &module;
        if (module.is_application || is_starting_up_) note_computed_path(title);
    }
    if (!module.is_application) return;
    if (step.op == Op::hook && step.text == hooks::finder) {
        note({.what = fmt::format("which modules {} supplies by hand", title),
              .effect = Unknown::Effect::adds,
              .modules = {"*"},
              .is_within_process = true,
              .is_routine = true,
              .unless = title + " supplies it by hand"});
    } else if (step.op == Op::write) {
        const std::string path = path_seen_from(module, step.text);
        Strings paths = path.empty() ? Strings{working_directory_, dir_name(module.found.path)} : Strings{path};
        // In the root directory only a module can be meant.
        std::ranges::replace(paths, std::string("/"), std::string("/*.py"));
        std::erase_if(paths, [](const std::string& one) { return !one.starts_with('/'); });
        note({.what = fmt::format("what {} writes", title),
              .effect = Unknown::Effect::adds,
              .paths = std::move(paths),
              .is_routine = true,
              .unless = title + " writes it"});
    } else if (step.op == Op::change_directory) {
        working_directory_ = path_seen_from(module, step.text);
        if (has_relative_entry_) add_path(module, "0 .");
    }
}

void ImportRun::process_step(const Module& module, std::string_view text) {
    const std::string_view kind = take_word(text);
    const std::string title = title_of(module);
    if (kind == processes::other && !module.is_application) return;
    if (kind == processes::pip && !text.empty() && is_installed(words(text))) return;
    Unknown unknown{.what = fmt::format("what {} installs", title),
                    .effect = Unknown::Effect::changes,
                    .paths = kind == processes::system ? Strings{"/"} : python_.install_path,
                    .modules = {"*"},
                    .is_routine = !module.is_application,
                    .unless = title + " installs what it needs"};
    if (kind == processes::pip) unknown.paths.push_back(join_path(python_.prefix, "bin"));
    if (kind == processes::other) {
        unknown.what = fmt::format("what the processes do that {} starts", title);
        unknown.effect = Unknown::Effect::adds;
        unknown.paths = {working_directory_, dir_name(module.found.path)};
        std::erase_if(unknown.paths, [](const std::string& one) { return one.size() < 2; });
        unknown.is_routine = true;
        unknown.unless = fmt::format("a process that {} starts supplies it", title);
    }
    note(std::move(unknown));
}

/// Whether pip would find nothing to do for these packages.
bool ImportRun::is_installed(Strings names) const {
    for (std::size_t at = 0; at < names.size(); ++at) {
        const Distribution* wheel = finder_.packages().find(python_.search_path, project_name(names[at]));
        if (!wheel) return false;
        for (const Requirement& needed : wheel->requirements) {
            if (needed.marker.empty()) add_unique(names, needed.name);
        }
    }
    return true;
}

/// Empty if it is not known.
std::string ImportRun::path_seen_from(const Module& module, std::string_view text) const {
    if (text.starts_with(own_file)) return fold_path(module.found.path + std::string(text.substr(own_file.size())));
    const bool is_known = text.starts_with('/') || (!text.empty() && !working_directory_.empty());
    return is_known ? fold_path(join_path(working_directory_, text)) : "";
}

void ImportRun::add_path(const Module& module, std::string_view text) {
    const bool in_front = take_word(text) == "0";
    const std::string path = path_seen_from(module, text);
    has_relative_entry_ = has_relative_entry_ || (module.is_application && text == ".");
    if (path.empty() && module.is_application) {
        if (!path_computer_) path_computer_ = &module;
        note_computed_path(title_of(module));
    } else if (module.is_application || tree_.is_directory(path)) {
        finder_.add_directory(path, in_front);
    }
}

}  // namespace imgcheck
