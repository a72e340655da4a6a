#include <span>
#include <utility>

#include "python/import_run.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

Exceptions exceptions_of(const Step& step) {
    return static_cast<Exceptions>(parse_number(step.text).value_or(exceptions::all));
}

bool is_import(Op op) {
    return op == Op::import || op == Op::import_from || op == Op::import_by_call || op == Op::cimport;
}

bool may_leave(const Steps& steps) { return holds_step(steps, Op::leave) || holds_step(steps, Op::exit); }

/// Whether these steps cannot end but in an exception or a failing exit.
bool always_fails(const Steps& steps) {
    if (steps.empty() || may_leave(steps)) return false;
    return std::ranges::any_of(steps, [](const Step& step) {
        if (step.op != Op::choice) return step.op == Op::raise;
        return !step.body.empty() && step.body.back().text == always_true &&
               std::ranges::all_of(step.body, [](const Step& branch) { return always_fails(branch.body); });
    });
}

bool retries(const Steps& handler, const Steps& body) {
    const auto first = std::ranges::find_if(body, is_import, &Step::op);
    return first != body.end() && std::ranges::any_of(handler, [&](const Step& step) {
               return step.op == first->op && step.text == first->text;
           });
}

}  // namespace

void ImportRun::run_steps(Frame& frame, const Steps& steps) {
    if (depth_ >= deepest_run || steps_run_ > most_steps) {
        frame.outcome.may_exit = true;
        return give_up("some imports were not followed: they are too many, or nested too deeply",
                       "`imgcheck validate` imports what the command needs");
    }
    ++depth_;
    for (const Step& step : steps) {
        if (is_stopped(frame)) break;
        run_step(frame, step);
    }
    --depth_;
}

void ImportRun::run_step(Frame& frame, const Step& step) {
    ++steps_run_;
    switch (step.op) {
    case Op::import:
    case Op::import_from:
    case Op::import_by_call:
    case Op::cimport: import_step(frame, step); break;
    case Op::call:
    case Op::awaited_call: call_step(frame, step); break;
    case Op::watched_call: watched_step(frame, step); break;
    case Op::bind:
    case Op::bind_fact:
    case Op::forget:
    case Op::exports:
    case Op::probe:
    case Op::function:
    case Op::coroutine: bind_step(frame, step); break;
    case Op::add_path:
    case Op::hook:
    case Op::process:
    case Op::write:
    case Op::change_directory: effect_step(frame.module, step); break;
    case Op::use:
    case Op::annotation: use_step(frame, step); break;
    case Op::raise:
        frame.outcome.raised |= exceptions_of(step);
        raise_step(frame, step);
        break;
    case Op::opaque: frame.outcome.raised |= exceptions::unknown; break;
    case Op::exit:
        if (frame.is_conditional && !exiting_ && !is_past_certain_) exiting_ = &frame.module;
        frame.outcome.may_exit = frame.is_conditional = true;
        break;
    case Op::leave:
        // The calls after a function's first `return` are not in its outline.
        if (frame.is_conditional) note_all_effects(frame.module);
        frame.may_return = frame.is_conditional = true;
        break;
    case Op::maybe: run_maybe(frame, step.body); break;
    case Op::choice: run_choice(frame, step); break;
    case Op::attempt: run_attempt(frame, step); break;
    default: break;
    }
    if (frame.may_return || frame.outcome.may_exit) frame.runs = false;
}

void ImportRun::run_maybe(Frame& frame, const Steps& steps) {
    const bool ran = std::exchange(frame.runs, false);
    const bool was_conditional = std::exchange(frame.is_conditional, true);
    run_steps(frame, steps);
    frame.is_conditional = was_conditional || frame.may_return;
    frame.runs = ran && !frame.may_return && !frame.outcome.may_exit;
}

/// As `run_maybe`, but what the steps bind on their way to an exception is of no consequence.
void ImportRun::run_aside(Frame& frame, const Steps& steps) {
    if (!always_fails(steps)) return run_maybe(frame, steps);
    Names names;
    Frame doomed{.module = frame.module,
                 .unit = frame.unit,
                 .locals = &names,
                 .runs = false,
                 .is_conditional = true,
                 .branch = frame.branch,
                 .is_in_handler = frame.is_in_handler};
    run_steps(doomed, steps);
    frame.outcome.raised |= doomed.outcome.raised;
    frame.outcome.may_exit |= doomed.outcome.may_exit;
}

/// The flags and functions that a `try` sets may not have been reached.
void ImportRun::doubt_bindings(Frame& frame, const Steps& steps) {
    for (const Step& step : steps) {
        if (step.op == Op::bind || step.op == Op::bind_fact || step.op == Op::function || step.op == Op::probe) {
            bind(frame, before(step.text, " "), {.is_doubtful = true});
        }
        if (!is_function(step.op)) doubt_bindings(frame, step.body);
    }
}

void ImportRun::run_choice(Frame& frame, const Step& choice) {
    std::vector<const Step*> passable;
    std::vector<const Step*> failing;
    bool is_exhaustive = false;
    for (const Step& branch : choice.body) {
        const Truth truth = branch.op != Op::branch || is_exhaustive ? Truth::no : decide(frame, branch.text);
        if (truth == Truth::no) continue;
        (always_fails(branch.body) ? failing : passable).push_back(&branch);
        is_exhaustive = truth == Truth::yes;
    }
    const auto take = [&](const Step* branch, void (ImportRun::*run)(Frame&, const Steps&)) {
        // An `else` is taken for the reason that the `if` is not.
        const std::string_view outer =
            std::exchange(frame.branch, (branch->text == always_true ? choice.body.front() : *branch).text);
        (this->*run)(frame, branch->body);
        frame.branch = outer;
    };
    if (is_exhaustive && passable.empty() && failing.size() == 1) return take(failing.front(), &ImportRun::run_steps);
    for (const Step* branch : failing) take(branch, &ImportRun::run_aside);
    // If every other way fails, then a program that gets anywhere takes this one.
    if (is_exhaustive && passable.size() == 1) return take(passable.front(), &ImportRun::run_steps);
    for (const Step* branch : passable) take(branch, &ImportRun::run_maybe);
    if (!is_exhaustive || passable.empty()) return;
    for (const Step& step : passable.back()->body) {
        const auto has_it = [&](const Step* branch) {
            steps_run_ += branch->body.size();
            return find_first(branch->body,
                              [&](const Step& one) { return one.op == step.op && one.text == step.text; }) != nullptr;
        };
        if (frame.runs && is_import(step.op) && steps_run_ < most_steps && !is_stopped(frame) &&
            std::ranges::all_of(passable, has_it)) {
            run_step(frame, step);
        }
    }
}

// An import stays fatal as long as nothing so far could have sent the program into a handler that carries on.
void ImportRun::run_guarded(Frame& frame, const Steps& body, Exceptions swallowed) {
    const bool catches_absence = (swallowed & exceptions::absent) != 0;
    catching_absence_ += static_cast<int>(catches_absence);
    const std::size_t first_postponed = postponed_.size();
    for (const Step& step : body) {
        if (is_stopped(frame)) break;
        const std::size_t first_edge = frame.unit.edges.size();
        const bool may_have_left = swallowed != 0 && (frame.outcome.raised & (swallowed | exceptions::unknown)) != 0;
        run_step(frame, step);
        for (Edge& edge : std::span(frame.unit.edges).subspan(first_edge)) {
            edge.passes &= may_have_left ? 0 : ~swallowed;
        }
        const bool is_caught = (swallowed & exceptions::load) != 0 ||
                               (swallowed != 0 && (frame.outcome.raised & (swallowed | exceptions::unknown)) != 0);
        const bool is_handled = swallowed != exceptions::absent || (frame.outcome.raised & exceptions::absent) != 0;
        if (is_caught) soften_edges(frame, first_edge, is_handled, 0);
        // Another exception may have led past the import of the missing module.
        if (is_caught && !catches_absence) frame.outcome.lacks_module = false;
    }
    catching_absence_ -= static_cast<int>(catches_absence);
    for (std::size_t at = first_postponed; swallowed != 0 && at < postponed_.size(); ++at) {
        postponed_[at].follows_exit = false;
    }
}

void ImportRun::run_attempt(Frame& frame, const Step& attempt) {
    if (attempt.body.empty()) return;
    const auto parts = std::span(attempt.body).subspan(1);
    Exceptions swallowed = 0;
    int lenient_handlers = 0;
    for (const Step& part : parts) {
        const bool is_lenient = part.op == Op::handler && !always_fails(part.body);
        if (is_lenient) swallowed |= exceptions_of(part);
        if (part.op == Op::finally && may_leave(part.body)) swallowed |= exceptions::all;
        lenient_handlers += static_cast<int>(is_lenient);
    }
    const Outcome outer = std::exchange(frame.outcome, {.may_exit = frame.outcome.may_exit});
    run_guarded(frame, attempt.body.front().body, swallowed);
    const Outcome body = frame.outcome;
    const bool is_absence_caught = body.lacks_module && (swallowed & exceptions::absent) != 0;
    const auto may_reach = [&](Exceptions caught) {
        return caught != 0 && (body.raised & (caught | exceptions::unknown)) != 0;
    };
    if (may_reach(swallowed)) doubt_bindings(frame, attempt.body.front().body);
    frame.outcome.raised = outer.raised | (body.raised & ~swallowed);
    frame.outcome.lacks_module = outer.lacks_module || (body.lacks_module && !is_absence_caught);
    for (const Step& part : parts) {
        // A handler that tries the same import again has first done something about it.
        if (part.op == Op::handler && is_absence_caught && retries(part.body, attempt.body.front().body)) {
            add_unique(supplied_, absences_.back().module.name);
        }
        if (part.op == Op::handler && may_reach(exceptions_of(part))) {
            const bool is_taken = is_absence_caught && lenient_handlers == 1 &&
                                  (exceptions_of(part) & exceptions::absent) != 0 && !always_fails(part.body);
            const bool was_in_handler = std::exchange(frame.is_in_handler, true);
            if (is_taken) fallbacks_.push_back(absences_.back().module.name);
            is_taken ? run_steps(frame, part.body) : run_aside(frame, part.body);
            if (is_taken) fallbacks_.pop_back();
            frame.is_in_handler = was_in_handler;
        } else if (part.op == Op::otherwise && !is_absence_caught) {
            may_reach(swallowed) ? run_maybe(frame, part.body) : run_steps(frame, part.body);
        } else if (part.op == Op::finally) {
            run_steps(frame, part.body);
        }
    }
}

}  // namespace imgcheck
