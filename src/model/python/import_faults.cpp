// Names that a module cannot have, and modules that surely raise.
//
// A name that is not bound when it is asked for is only suspected. It is judged once all the code has been read, since
// any of that may assign to it. A module is open if it is compiled, is still running, or changes its own namespace in a
// way that is not followed; such a module may have any name. A name that cannot be judged gives no finding.
#include "python/import_run.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr int deepest_star = 12;
constexpr std::size_t most_suspects = 20'000;

/// Whether any way through these steps binds the name.
bool binds(const Steps& steps, std::string_view name) {
    return std::ranges::any_of(steps, [&](const Step& step) {
        std::string_view text = step.text;
        switch (step.op) {
        case Op::import: return (has(text, "=") ? after(text, "=") : before(text, ".")) == name;
        case Op::import_from:
            for (take_word(text); !text.empty();) {
                const std::string_view item = take_word(text);
                if (item.substr(item.find('=') + 1) == name) return true;
            }
            return false;
        case Op::bind:
        case Op::bind_fact:
        case Op::global:
        case Op::probe:
        case Op::function:
        case Op::coroutine: return before(text, " ") == name;
        default: return step.op != Op::deferred && step.op != Op::hints && binds(step.body, name);
        }
    });
}

/// The module that some `import` gives this name, also one in a function. Otherwise the name itself.
std::string imported_as(const Steps& steps, std::string_view alias) {
    for (const Step& step : steps) {
        if (step.op == Op::import && after(step.text, "=") == alias) return std::string(before(step.text, "="));
        if (std::string name = imported_as(step.body, alias); name != alias) return name;
    }
    return std::string(alias);
}

bool holds_finder(const Steps& steps) {
    return std::ranges::any_of(steps, [](const Step& step) {
        return step.op == Op::hook ? step.text != hooks::path : holds_finder(step.body);
    });
}

bool is_listed_in(std::string_view listing, std::string_view name) {
    return has(after(listing, " "), short_hash(name));
}

/// The subject of the first comparison of versions in a condition, "python", or nothing.
std::string_view version_subject(std::string_view condition) {
    while (!condition.empty()) {
        const std::string_view item = take_word(condition);
        if (item.starts_with('v')) return "python";
        if (item.size() > 1 && item[1] == version_mark) return after(after(item, ":"), ":");
    }
    return {};
}

}  // namespace

const Distribution* ImportRun::wheel_meant(const Frame& frame, std::string_view subject) const {
    const Distributions& packages = finder_.packages();
    if (subject.starts_with('=')) return packages.find(python_.search_path, project_name(subject.substr(1)));
    if (subject.starts_with('@')) return packages.wheel_listing(finder_.find_top(subject.substr(1)).path);
    const Binding* binding = has(subject, ".") ? nullptr : look_up(frame, subject);
    // A submodule may have a version of its own, as a vendored package does.
    if (!binding || !binding->module || binding->is_shadowed || has(binding->module->name, ".")) return nullptr;
    return packages.wheel_listing(binding->module->found.path);
}

void ImportRun::suspect(Frame& frame, ImportFault fault, Exceptions raised, Module* source) {
    if (!frame.runs || faults_.size() >= most_suspects || frame.module.found.kind == FoundModule::Kind::extension) {
        return;
    }
    if (source && (source->unit.is_running || source->found.kind != FoundModule::Kind::source || source->is_open)) {
        return;
    }
    fault.tick = ++clock_;
    Fault& added = faults_.emplace_back(
        Fault{std::move(fault), raised, &frame.module, source, {.owner = &frame.module, .order = clock_}});
    enter(frame, added.unit);
}

void ImportRun::use_step(Frame& frame, const Step& step) {
    if (!frame.runs || is_past_certain_ || (step.op == Op::annotation && python_.version >= Version{3, 14})) return;
    const Binding* first = look_up(frame, before(step.text, "."));
    Module* module = first && !first->is_shadowed ? first->module : nullptr;
    for (std::string_view rest = after(step.text, "."); module && !rest.empty(); rest = after(rest, ".")) {
        const std::string_view name = before(rest, ".");
        if (const auto known = module->names.find(name); known != module->names.end()) {
            module = known->second.is_shadowed ? nullptr : known->second.module;
            continue;
        }
        Module* submodule =
            module->found.locations.empty() ? nullptr : locate(fmt::format("{}.{}", module->name, name), module);
        if (submodule && submodule->unit.is_started) {
            module = submodule;
        } else if (const std::optional<Binding> lazy = take_lazy_name(frame, *module, name)) {
            module = lazy->module;
        } else if (submodule && !module->unit.is_running &&
                   (is_listed_in(module->listing, name) || binds(module->stub, name)) && !binds(module->steps, name)) {
            start(frame, *submodule);
            module = submodule;
        } else {
            return suspect(frame, {.kind = ImportFault::Kind::attribute, .name = std::string(name), .line = step.line},
                           exceptions::attribute, module);
        }
    }
}

void ImportRun::raise_step(Frame& frame, const Step& step) {
    const auto raised = static_cast<Exceptions>(parse_number(step.text).value_or(0));
    const bool is_import_error = raised == exceptions::load || raised == exceptions::absent;
    if (!frame.runs) {
        // A handler only passes on a failure that is known of itself, and a plain flag stands for one.
        const bool is_under_flag =
            !frame.locals && frame.branch.starts_with('$') && is_variable_name(frame.branch.substr(1));
        if (is_import_error && !frame.is_in_handler && !is_under_flag) frame.unit.may_refuse = true;
        return;
    }
    const std::string_view subject = version_subject(frame.branch);
    // What ends a program's main code may well come after a loop that never ends.
    if (raised == 0 || is_past_certain_ || (subject.empty() && (frame.locals || frame.module.is_main != Truth::no))) {
        return;
    }
    const Distribution* wheel = subject.empty() || subject == "python" ? nullptr : wheel_meant(frame, subject);
    // Any handler may be one for a base class of another exception.
    suspect(frame,
            {.kind = ImportFault::Kind::raises,
             .name = wheel ? wheel->name : std::string(subject == "python" ? subject : ""),
             .line = step.line},
            is_import_error ? raised : exceptions::all, nullptr);
}

/// Where `setattr(np, name, …)` and its like lead.
void ImportRun::note_opened_modules() {
    for (const auto& [setter, target] : wild_assignments_) {
        if (target == "*" || (target == ".*" && !has(setter->name, "."))) {
            opened_packages_.emplace(before(setter->name, "."));
        }
        if (target == ".*") continue;
        const std::string_view head = before(target, ".");
        const auto binding = setter->names.find(head);
        std::string name = binding != setter->names.end() && binding->second.module ? binding->second.module->name
                                                                                    : imported_as(setter->steps, head);
        name += target.substr(head.size(),
                              target.size() - head.size() - std::min<std::size_t>(2, target.size() - head.size()));
        for (const std::string& candidate :
             {name, fmt::format("{}.{}", before(setter->name, "."), name), absolute_name(*setter, "." + name)}) {
            if (const auto module = by_name_.find(candidate); module != by_name_.end()) module->second->is_open = true;
        }
    }
}

bool ImportRun::is_defined_beneath(const std::string& folder, std::string_view name) {
    const std::string wanted = lowercase(name);
    const Strings marks{fmt::format("\n={}\n", name), fmt::format("\n={} ", name), fmt::format("\nD{}\n", name),
                        fmt::format(" {}\n", name), fmt::format(" {} ", name)};
    // The folders that the name starts with come first, so that a directory's other sources need not be read.
    for (const bool takes_all : {false, true}) {
        bool is_found = false;
        tree_.walk(folder, [&](const std::string& path, const Node& node) {
            if (is_found) return false;
            if (node.is_directory()) {
                return takes_all || dir_name(path) == folder ||
                       wanted.starts_with(replace_all(base_name(path), "_", ""));
            }
            if (!node.body || (!takes_all && std::count(path.begin() + std::ssize(folder), path.end(), '/') < 3)) {
                return false;
            }
            const std::string_view outline = node.body->source_outline();
            is_found = has(outline, name) &&
                       std::ranges::any_of(marks, [&](const std::string& mark) { return has(outline, mark); });
            return false;
        });
        if (is_found) return true;
    }
    return false;
}

bool ImportRun::may_answer_for(Module& module, std::string_view name) {
    if (module.listing.empty()) return binds(module.steps, "__getattr__");
    if (is_listed_in(module.listing, name)) return true;
    if (module.listing.starts_with(listings::stub)) return module.stub.empty() || binds(module.stub, name);
    if (!module.listing.starts_with(listings::package)) return false;
    const auto hints_it = [&](const Step* hint) { return binds({*hint}, name); };
    return module.found.locations.empty() || std::ranges::any_of(module.hints, hints_it) ||
           is_defined_beneath(module.found.locations.front(), name);
}

bool ImportRun::stars_lack_name(Module& module, const Steps& steps, std::string_view name, int depth) {
    return std::ranges::all_of(steps, [&](const Step& step) {
        ++steps_run_;
        if (step.op != Op::import_from || !step.text.ends_with(" *")) {
            return is_function(step.op) || step.op == Op::hints || stars_lack_name(module, step.body, name, depth);
        }
        const auto found = by_name_.find(absolute_name(module, before(step.text, " ")));
        if (found == by_name_.end() || !found->second->is_read) return false;
        Module& source = *found->second;
        const bool lists_all = source.has_exports && source.has_all_exports && !source.is_open &&
                               !source.is_replaceable && !source.was_stopped;
        return lists_all ? !contains(source.exports, name) : lacks_name(source, name, depth + 1);
    });
}

bool ImportRun::lacks_name(Module& module, std::string_view name, int depth) {
    if (module.found.kind != FoundModule::Kind::source || module.is_open || module.is_unread || module.is_replaceable ||
        module.was_stopped) {
        return false;
    }
    if (depth > deepest_star || steps_run_ > 2 * most_steps || name.starts_with("__") || !is_variable_name(name)) {
        return false;
    }
    if (set_attributes_.contains(name) || opened_packages_.contains(before(module.name, ".")) ||
        binds(module.steps, name)) {
        return false;
    }
    // A name that it exports and does not bind comes in some way that was not seen.
    if (module.listing.empty() && contains(module.exports, name)) return false;
    // Without this, Python would not start, so the files are not those of a whole library.
    if (finder_.is_standard(module.found.path) && !tree_.exists(python_.standard_library.front() + "/encodings")) {
        return false;
    }
    const std::string whole = fmt::format("{}.{}", module.name, name);
    if (is_supplied(whole) || is_supplied(module.name)) return false;
    if (!module.found.locations.empty()) {
        if (locate(whole, &module) || finder_.find_recorded(module.found.locations, name).first) return false;
        // A lazy package spells the names that its finder supplies.
        const bool has_finder = module.listing.empty() && holds_finder(module.steps);
        if (has_finder || !finder_.find_in(module.found.locations, name).other_build.empty()) return false;
    }
    // A package may have put the module's namesake in its place.
    if (has(module.name, ".") && depth == 0 && binds(module.steps, last_part(module.name))) return false;
    return stars_lack_name(module, module.steps, name, depth) && !may_answer_for(module, name);
}

std::optional<std::size_t> ImportRun::escape_of(const Unit& unit, const Reached& unguarded,
                                                const Reached& passed) const {
    if (!passed.contains(&unit)) return std::nullopt;
    std::size_t since = unit.order;
    for (const Module* module = passed.at(&unit);
         module && passed.contains(&module->unit) && !unguarded.contains(&module->unit) && module->unit.order < since;
         module = passed.at(&module->unit)) {
        since = module->unit.order;
    }
    // An ImportError before it would lead to the handler.
    const auto is_between = [&](const Unit& other) {
        return other.order >= since && other.order < unit.order && !unguarded.contains(&other);
    };
    const auto refuses = [&](const Unit& other) { return other.may_refuse && is_between(other); };
    const bool may_be_cut_short =
        std::ranges::any_of(absences_,
                            [&](const Absence& one) { return !one.module.is_certain && is_between(one.unit); }) ||
        std::ranges::any_of(
            faults_, [&](const Fault& one) { return (one.raised & exceptions::load) != 0 && is_between(one.unit); }) ||
        std::ranges::any_of(started_, [&](const Module* one) { return refuses(one->unit); }) ||
        std::ranges::any_of(functions_, [&](const auto& one) { return refuses(one.second); });
    return may_be_cut_short ? std::nullopt : std::optional(since);
}

void ImportRun::list_faults(const Reached& all, const std::unordered_map<const Module*, int>& indexes) {
    note_opened_modules();
    for (Fault& one : faults_) {
        if (!one.source) continue;
        // A release has been run, so what it asks of itself is there.
        const Distribution* wheel = finder_.packages().wheel_listing(one.source->found.path);
        const bool is_own = wheel && wheel == finder_.packages().wheel_listing(one.user->found.path);
        if (is_own || !lacks_name(*one.source, one.fault.name)) one.raised = 0;
    }
    std::map<Exceptions, Reached> by_exception;
    const auto passed = [&](Exceptions raised) -> const Reached& {
        const auto [entry, is_new] = by_exception.try_emplace(raised);
        const auto passes = [&](const Unit& from, const Edge& edge) {
            return from.owner && (edge.passes & raised) == raised && (raised == exceptions::all || !edge.converts);
        };
        if (is_new) reach(entry->second, passes);
        return entry->second;
    };
    const auto index_of = [&](const Module* module) { return indexes.contains(module) ? indexes.at(module) : -1; };
    for (Fault& one : faults_) {
        if (one.raised == 0 || !all.contains(&one.unit) || index_of(one.user) < 0) continue;
        ImportFault& fault = graph_.faults.emplace_back(one.fault);
        fault.user = index_of(one.user);
        fault.source = index_of(one.source);
        if (!passed(exceptions::all).contains(&one.unit)) {
            fault.unguarded_since = escape_of(one.unit, passed(exceptions::all), passed(one.raised));
        }
        fault.is_fatal = passed(exceptions::all).contains(&one.unit) || fault.unguarded_since;
    }
    for (const auto& [module, index] : indexes) {
        ImportedModule& listed = graph_.modules.at(static_cast<std::size_t>(index));
        const ElfFacts* elf = listed.is_extension && listed.is_attempted ? tree_.find(listed.path).elf() : nullptr;
        if (!elf || elf->named_modules.empty()) continue;
        listed.unguarded_since = passed(exceptions::all).contains(&module->unit)
                                     ? module->unit.order
                                     : escape_of(module->unit, passed(exceptions::all), passed(exceptions::value));
    }
}

}  // namespace imgcheck
