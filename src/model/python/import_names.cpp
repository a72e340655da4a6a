#include <utility>

#include "packages/python_version.hpp"
#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The name that `a`, `a.b` or `a=alias` binds.
std::string_view bound_name(std::string_view item) { return has(item, "=") ? after(item, "=") : before(item, "."); }

}  // namespace

std::string ImportRun::absolute_name(const Module& module, std::string_view name) {
    return absolute_module_name(module.name, !module.found.locations.empty(), name);
}

void ImportRun::bind(Frame& frame, std::string_view name, Binding binding) {
    Names& names = frame.locals ? *frame.locals : frame.module.names;
    if (contains(frame.module.globals, name)) binding = {};
    if (!frame.runs) binding = {.home = binding.home, .is_doubtful = !names.contains(name) || names[name].is_doubtful};
    names[name] = binding;
}

const ImportRun::Binding* ImportRun::look_up(const Frame& frame, std::string_view name) {
    for (const Names* names : {frame.locals, &frame.module.names}) {
        if (!names) continue;
        if (const auto found = names->find(name); found != names->end()) return &found->second;
    }
    return nullptr;
}

void ImportRun::import_step(Frame& frame, const Step& step) {
    if (!frame.runs) return postpone(frame, step);
    if (step.op == Op::import_from) return import_from(frame, step);
    if (step.op == Op::cimport) return cimport(frame, step.text);
    const std::string name = absolute_name(frame.module, before(step.text, "="));
    if (step.op == Op::import_by_call && name == frame.module.name) return import_own_extension(frame, name);
    Module* module = import_dotted(frame, name);
    if (step.op != Op::import || is_stopped(frame)) return;
    // `import a.b as c` takes the attribute, which the package may have bound to something else.
    const auto parent =
        has(step.text, "=") && has(name, ".") ? by_name_.find(name.substr(0, name.rfind('.'))) : by_name_.end();
    if (parent != by_name_.end()) {
        const auto attribute = parent->second->names.find(last_part(name));
        if (attribute != parent->second->names.end() && attribute->second.module != module) module = nullptr;
    }
    if (module && !has(step.text, "=")) module = locate(std::string(before(name, ".")), nullptr);
    bind(frame, bound_name(step.text), {.module = module});
}

void ImportRun::postpone(Frame& frame, const Step& step) {
    postponed_.push_back({&frame.module, &step, nullptr, exiting_ && !frame.is_conditional && !exits_early_});
    std::string_view text = step.text;
    const std::string_view first = take_word(text);
    const std::string top(before(before(first, "="), "."));
    Module* module = top.empty() ? &frame.module : locate(top, nullptr);
    // It may run before what is followed next.
    if (module && module->is_application && !module->unit.is_started && frame.is_conditional) note_all_effects(*module);
    if (!module) frame.outcome.raised |= exceptions::absent;
    frame.outcome.raised |= exceptions::load;
    if (step.op == Op::import) bind(frame, bound_name(first), {});
    while (step.op == Op::import_from && !text.empty()) {
        const std::string_view item = take_word(text);
        if (item == "*") bind_step(frame, {.op = Op::forget});
        // If a package did not import its submodule after all, `from package import submodule` will.
        const bool is_own_submodule = !has(item, "=") && absolute_name(frame.module, first) == frame.module.name;
        if (!is_own_submodule) bind(frame, bound_name(item), {});
    }
}

void ImportRun::import_from(Frame& frame, const Step& step) {
    std::string_view text = step.text;
    const std::string_view written = take_word(text);
    const std::string name = absolute_name(frame.module, written);
    if (name.empty()) {
        lack_package(frame,
                     written.ends_with('.') ? fmt::format("{}{}", written, before(before(text, " "), "=")) : written);
    }
    Module* source = import_dotted(frame, name);
    while (!text.empty() && !is_stopped(frame)) {
        const std::string_view item = take_word(text);
        if (item != "*") {
            bind(frame, bound_name(item), source ? take_name(frame, *source, before(item, "="), step.line) : Binding());
        } else {
            forget_flags(frame.module);
            shadow_names(frame.module, source);
            if (source) take_all(frame, *source);
        }
    }
}

// An attribute of the package comes before a submodule of the same name.
ImportRun::Binding ImportRun::take_name(Frame& frame, Module& source, std::string_view name, std::uint32_t line) {
    const auto known = source.names.find(name);
    const std::string full = fmt::format("{}.{}", source.name, name);
    const bool is_attribute =
        known != source.names.end() && !(known->second.module && known->second.module->name == full);
    if (is_attribute) {
        Binding binding = known->second;
        if (std::exchange(binding.is_doubtful, false)) {
            frame.outcome.raised |= exceptions::load;
            if (Module* submodule = locate(full, &source)) postponed_submodules_.emplace_back(&frame.module, submodule);
        }
        if (!binding.is_fact) binding.truth = Truth::unknown;  // any module may have assigned to it since
        return binding;
    }
    if (!source.found.locations.empty()) {
        if (Module* submodule = locate(full, &source)) {
            start(frame, *submodule);
            return {.module = submodule};
        }
        // A namespace package has nothing but submodules.
        if (source.found.kind == FoundModule::Kind::namespace_package ||
            finder_.find_recorded(source.found.locations, name).first ||
            !finder_.find_in(source.found.locations, name).other_build.empty()) {
            lack(frame, full, &source);
        }
    }
    frame.outcome.raised |= exceptions::load;
    if (const std::optional<Binding> lazy = take_lazy_name(frame, source, name)) return *lazy;
    postpone_hinted(frame, source, name);
    if (line > 0) suspect(frame, {.name = std::string(name), .line = line}, exceptions::load, &source);
    return {};
}

/// Going by its outline, without running it.
bool ImportRun::defines(const std::string& module, std::string_view name) {
    const auto parent = by_name_.find(module.substr(0, module.rfind('.')));
    Module* found = parent == by_name_.end() ? nullptr : locate(module, parent->second);
    if (found && !found->is_read) read_outline(*found);
    return found && std::ranges::any_of(found->steps, [&](const Step& step) {
               return (step.op == Op::bind || step.op == Op::function) && before(step.text, " ") == name;
           });
}

std::optional<ImportRun::Binding> ImportRun::take_lazy_name(Frame& frame, Module& source, std::string_view name) {
    if (source.unit.is_running || source.sure_hints.empty() || depth_ >= deepest_run ||
        (source.stub.empty() && !has(source.spelled, short_hash(name)))) {
        return std::nullopt;
    }
    // A hint that names it counts before one that takes all of a module.
    for (const bool takes_all : {false, true}) {
        for (const Step* hint : source.sure_hints) {
            std::string_view text = hint->text;
            const std::string home = absolute_name(source, take_word(text));
            if (before(home, ".") != before(source.name, ".") || home == source.name) continue;
            while (!text.empty()) {
                const std::string_view item = take_word(text);
                if (takes_all ? item != "*" || !defines(home, name) : bound_name(item) != name) continue;
                // No interpreter reads the hints, so one may be out of date.
                const Strings folders = finder_.portions_of(home.substr(0, home.rfind('.')));
                if (!finder_.find_in(folders, last_part(home)) &&
                    !finder_.find_recorded(folders, last_part(home)).first) {
                    break;
                }
                const std::size_t first_edge = frame.unit.edges.size();
                ++depth_;
                Module* module = import_dotted(frame, home);
                const Binding binding =
                    module ? take_name(frame, *module, takes_all ? name : before(item, "=")) : Binding();
                --depth_;
                for (Edge& edge : std::span(frame.unit.edges).subspan(first_edge)) edge.converts = true;
                return binding;
            }
        }
    }
    return std::nullopt;
}

void ImportRun::postpone_hinted(const Frame& frame, Module& source, std::string_view name) {
    for (const Step* hint : source.hints) {
        std::string_view text = hint->text;
        take_word(text);
        while (!text.empty()) {
            if (bound_name(take_word(text)) == name) postponed_.push_back({&source, hint, &frame.module});
        }
    }
}

void ImportRun::take_all(Frame& frame, Module& source) {
    for (const std::string_view name : std::vector(source.exports)) bind(frame, name, take_name(frame, source, name));
    if (&source == &frame.module) return;
    // The list may have been computed, so any other name may come along too.
    for (const auto& [name, binding] : source.names) {
        ++steps_run_;
        if (name.starts_with('_') || (source.has_exports && look_up(frame, name))) continue;
        if (source.has_exports) {
            if (!binding.module) bind(frame, name, {.is_doubtful = true});
        } else {
            bind(frame, name, binding.is_fact || binding.truth == Truth::unknown ? binding : Binding());
        }
    }
}

// Cython imports a module whose extension types it uses. Other declarations need no module at run time.
void ImportRun::cimport(Frame& frame, std::string_view text) {
    const std::string base = absolute_name(frame.module, before(take_word(text), "="));
    Strings names{base};
    while (!text.empty()) names.push_back(fmt::format("{}.{}", base, before(take_word(text), "=")));
    for (const std::string& name : names) {
        Module* module = nullptr;
        for (std::size_t end = 0; !name.empty() && end != std::string::npos && (module || end == 0);) {
            end = name.find('.', end + 1);
            module = locate(name.substr(0, end), module);
        }
        if (!module || module == &frame.module || module->found.kind != FoundModule::Kind::extension) continue;
        if (holds_step(sibling_steps(module->found.path, ".pxd"), Op::extension_type)) import_dotted(frame, name);
    }
}

void ImportRun::forget_flags(Module& module) {
    for (auto& [key, binding] : module.names) {
        if (!binding.is_fact) binding.truth = Truth::unknown;
    }
    steps_run_ += module.names.size() / 16;
}

void ImportRun::shadow_names(Module& module, const Module* source) {
    if (source && source->has_exports && source->has_all_exports) return;
    const bool is_known = source && source->found.kind == FoundModule::Kind::source && !source->is_open;
    for (auto& [name, binding] : module.names) {
        if (!binding.module) continue;
        const auto other = is_known ? source->names.find(name) : Names::const_iterator();
        if (!is_known || (other != source->names.end() && other->second.module != binding.module)) {
            binding.is_shadowed = true;
        }
    }
}

void ImportRun::export_folder(Module& module, const Strings& left_out) const {
    const Node* folder = module.found.locations.empty() ? nullptr : tree_.find(module.found.locations.front()).node;
    if (!folder) return;
    for (const auto& [file, node] : folder->children) {
        const std::string_view name = before(file, ".");
        if (after(file, ".") == "py" && !name.starts_with('_') && is_variable_name(name) && !contains(left_out, name)) {
            module.exports.push_back(name);
        }
    }
}

void ImportRun::bind_step(Frame& frame, const Step& step) {
    Module& module = frame.module;
    std::string_view text = step.text;
    const std::string_view name = take_word(text);
    if (step.op == Op::forget) {
        forget_flags(module);
        shadow_names(module, nullptr);
    } else if (step.op == Op::exports) {
        if (name == "?") return;
        if (name == "*") return export_folder(module, words(text));
        if (name != "+") module.exports.clear();
        module.has_exports = true;
        while (frame.runs && !text.empty()) module.exports.push_back(take_word(text));
    } else if (step.op == Op::function || step.op == Op::coroutine || step.op == Op::probe) {
        bind(frame, name, {.function = &step, .home = &module});
    } else {
        bind(frame, name,
             {.home = &module,
              .truth = text.empty() ? Truth::unknown : decide(frame, text),
              .is_fact = step.op == Op::bind_fact});
    }
}

bool ImportRun::is_available(const Binding* probe, int depth) const {
    constexpr int deepest = 3;
    if (!trusts_probes_ || !probe || !probe->function || probe->function->op != Op::probe || depth > deepest) {
        return false;
    }
    std::string_view text = after(probe->function->text, " ");
    const FoundModule found = finder_.find_top(take_word(text));
    const Distribution* wheel = finder_.packages().wheel_listing(found.path);
    if (!wheel || Version::parse(wheel->version) < Version::parse(take_word(text))) return false;
    // The library may have a bound of its own, where it computes the flag.
    const Distribution* asker = finder_.packages().wheel_listing(probe->home->found.path);
    const auto is_unmet = [&](const Requirement& one) {
        return one.name == wheel->name && !specifier_accepts(one.specifier, wheel->version);
    };
    if (!asker || std::ranges::any_of(asker->requirements, is_unmet)) return false;
    const Strings others = words(text);
    return others.size() <= deepest && std::ranges::all_of(others, [&](const std::string& other) {
               const auto binding = probe->home->names.find(other);
               return binding != probe->home->names.end() && is_available(&binding->second, depth + 1);
           });
}

Truth ImportRun::decide(const Frame& frame, std::string_view condition) const {
    const auto flag = [&](std::string_view name) {
        if (name.starts_with(version_mark)) {
            const Distribution* wheel = wheel_meant(frame, after(after(name, ":"), ":"));
            return wheel ? compare_releases(wheel->version, before(name.substr(1), ":"), before(after(name, ":"), ":"))
                         : Truth::unknown;
        }
        if (name.starts_with(module_mark)) return finder_.find_top(name.substr(1)) ? Truth::yes : Truth::unknown;
        if (name.starts_with(probe_mark)) {
            return is_available(look_up(frame, name.substr(1)), 0) ? Truth::yes : Truth::unknown;
        }
        const Binding* binding = look_up(frame, name);
        return binding && (binding->is_fact || !frame.locals) ? binding->truth : Truth::unknown;
    };
    return evaluate_condition(condition, {python_.version, frame.module.is_main, flag});
}

void ImportRun::call_step(Frame& frame, const Step& step) {
    if (exits_early_ && last_part(step.text).starts_with("parse_")) frame.outcome.may_exit = true;
    const Binding* first = look_up(frame, before(step.text, "."));
    Binding target = first ? *first : Binding();
    bool is_whole = !has(step.text, ".");
    for (std::string_view rest = after(step.text, "."); !rest.empty(); rest = after(rest, ".")) {
        if (!target.module) break;
        const auto attribute = target.module->names.find(before(rest, "."));
        const auto submodule = by_name_.find(fmt::format("{}.{}", target.module->name, before(rest, ".")));
        is_whole = after(rest, ".").empty();
        target = attribute != target.module->names.end()
                     ? attribute->second
                     : Binding{.module = submodule == by_name_.end() ? nullptr : submodule->second};
    }
    // The callee may fill the module that calls it, or put another in its place, as Celery's does.
    if (!frame.locals && target.home && target.home->remakes_modules && frame.module.listing.empty()) {
        frame.module.is_open = true;
    }
    if (target.home && (!target.function || !is_whole)) note_all_effects(*target.home);
    if (!target.function || !is_whole || (target.function->op == Op::coroutine && step.op != Op::awaited_call)) return;
    // A parser that is not argparse may answer `--help` before the function's own code runs.
    const bool runs = frame.runs && (!exits_early_ || frame.module.is_main == Truth::no);
    Unit& unit = functions_[{target.function, runs}];
    if (!unit.is_started) {
        unit = {.owner = target.home, .is_started = true, .is_running = true, .order = ++clock_};
        Names locals;
        Frame inner{.module = *target.home,
                    .unit = unit,
                    .locals = &locals,
                    .runs = runs,
                    .is_conditional = !runs && frame.is_conditional};
        run_steps(inner, target.function->body);
        unit.outcome = inner.outcome;
        unit.outcome.raised |= exceptions::other;
        unit.is_running = false;
    }
    enter(frame, unit);
}

void ImportRun::watched_step(Frame& frame, const Step& step) {
    Unit& unit = call_units_[&step];
    if (!unit.is_started) calls_.push_back(&step);
    if (!is_past_certain_) early_calls_.insert(&step);
    const bool is_attempted = frame.runs && !is_past_certain_;
    if (!unit.is_started || (is_attempted && !unit.is_attempted)) {
        unit = {.owner = &frame.module,
                .outcome = {.raised = exceptions::other},
                .is_started = true,
                .is_attempted = is_attempted,
                .order = ++clock_};
    }
    enter(frame, unit);
}

}  // namespace imgcheck
