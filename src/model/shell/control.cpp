// Lists, pipelines and branches.
#include <utility>

#include "shell/shell.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

std::string_view first_word(const ShellCommand& command) {
    const bool has_one = command.kind == ShellCommand::Kind::simple && !command.words.empty();
    return has_one ? bare_text(command.words[0]) : std::string_view();
}

bool is_block(const ShellCommand& command) {
    using enum ShellCommand::Kind;
    return (command.kind == group || command.kind == sequence) && !command.parts.empty();
}

bool leaves(const ShellCommand& command) {
    if (is_one_of(first_word(command), {"exit", "return", "break", "continue"})) return true;
    return is_block(command) && leaves(command.parts.back());
}

}  // namespace

void Shell::run_compound(const ShellCommand& command) {
    using enum ShellCommand::Kind;
    switch (command.kind) {
    case list: return run_list(command);
    case choice: return run_choice(command);
    case loop:
    case for_count: return run_loop(command);
    case for_each: return run_for_each(command);
    case cases: return run_cases(command);
    case pipeline: run_pipeline(command); break;
    case subshell: adopt(in_subshell(command.parts.front(), settings_.is_captured, input_)); break;
    case arithmetic: state_.status = ExitStatus::of(test_arithmetic(command.words.front())); break;
    case condition:
        state_.status = ExitStatus::of(settings_.is_dash ? Answer::no : test_expression(command.words));
        break;
    case negation: {
        Branches branches = test(command);
        state_ = std::move(branches.yes);
        return merge_into(state_, std::move(branches.no));
    }
    case background: {
        const Trace job = in_subshell(command.parts.front(), false, std::nullopt).status.causes;
        state_.jobs.add(job);
        state_.trace.add({job.reached, {}});
        state_.status = {};
        return;
    }
    case function:
        context_.spend(print_shell(command).size() / 4);
        state_.functions[command.name] = std::make_shared<ShellCommand>(command.parts.front());
        state_.status = {};
        return;
    case unreadable:
        if (!is_evaluating_) {
            context_.skip(settings_.script, "its syntax is wrong, too deeply nested or not sh's or bash's");
        }
        return mark_all_unclear();
    default: return run_sequence(command);
    }
    check_status();
}

void Shell::run_sequence(const ShellCommand& sequence) {
    const bool had_sequel = has_sequel_;
    for (const ShellCommand& part : sequence.parts) {
        has_sequel_ = had_sequel || &part != &sequence.parts.back();
        &sequence == whole_script_ ? run_line(part) : run(part);
    }
}

Shell::Branches Shell::split_on_status() {
    if (!state_.is_live) return {};
    ExitStatus status = state_.status;
    // The way of failure is not followed, so what a failure would lead to is unknown.
    if (status.code == 0) status.causes.vital.clear();
    Branches branches;
    if (!status.code) branches.yes = copy_state();
    (status.code == 0 ? branches.yes : branches.no) = take_state();
    branches.yes.status = {0, false, status.causes};
    branches.yes.trace.add(status.causes);
    // A failure that the script goes on from is one that it allows for.
    branches.no.status = {status.code.value_or(1)};
    branches.no.trace.excuse(status.causes);
    branches.no.handled = status.causes;
    return branches;
}

Shell::Branches Shell::test(const ShellCommand& condition) {
    const ShellDepth depth(context_);
    const bool was_tested = std::exchange(is_tested_, true);
    Branches result;
    if (condition.kind == ShellCommand::Kind::negation) {
        result = test(condition.parts.front());
        std::swap(result.yes, result.no);
        result.yes.status = {0};
        result.no.status = {1};
    } else if (is_block(condition) && condition.redirections.empty()) {
        for (std::size_t i = 0; i + 1 < condition.parts.size(); ++i) run(condition.parts[i]);
        result = test(condition.parts.back());
    } else if (condition.kind == ShellCommand::Kind::list) {
        result.yes = take_state();
        for (const ShellCommand& part : condition.parts) {
            state_ = std::exchange(part.joiner == "||" ? result.no : result.yes, {});
            Branches next = test(part);
            merge_into(result.yes, std::move(next.yes));
            merge_into(result.no, std::move(next.no));
        }
    } else {
        run(condition);
        result = split_on_status();
    }
    is_tested_ = was_tested;
    return result;
}

/// The end of `a && b && c`. Had one of `guards` failed, it would not have run.
void Shell::run_guarded(const ShellCommand& last, const Trace& guards) {
    if (!state_.is_live) return;
    // In a last line of `setup && exec app`, a failure of setup becomes the script's status.
    if (!has_sequel_ && first_word(last) == "exec") state_.trace.add(guards);
    std::set<int> probes = guards.vital;
    std::erase_if(probes, [&](int event) { return state_.trace.vital.contains(event); });
    run(last);
    for (const int event : probes) state_.trace.vital.erase(event);
}

void Shell::run_list(const ShellCommand& list) {
    std::size_t last_alternative = 0;
    for (std::size_t i = 0; i < list.parts.size(); ++i) {
        if (list.parts[i].joiner == "||") last_alternative = i;
    }
    Branches ways{take_state()};
    Trace earlier;
    for (std::size_t i = 0; i < list.parts.size(); ++i) {
        const ShellCommand& part = list.parts[i];
        state_ = std::exchange(part.joiner == "||" ? ways.no : ways.yes, {});
        if (i + 1 == list.parts.size()) {
            run_guarded(part, earlier);
            break;
        }
        const bool was_tested = std::exchange(is_tested_, true);
        run(part);
        is_tested_ = was_tested;
        // In `mkdir out && python x.py`, nobody asks whether mkdir failed.
        const bool is_asked = i < last_alternative || is_tested_ || leaves(list.parts.back());
        const bool is_assumed = !is_asked && state_.is_live && (state_.status.is_expected || state_.status.code == 0);
        if (is_assumed) earlier.add(std::exchange(state_.status, {}).causes);
        Branches next = split_on_status();
        merge_into(ways.yes, std::move(next.yes));
        merge_into(ways.no, std::move(next.no));
    }
    state_.status.causes.add(earlier);
    merge_into(state_, std::move(ways.yes));
    merge_into(state_, std::move(ways.no));
    state_.handled = {};
}

CallOutcome Shell::in_subshell(const ShellCommand& command, bool is_captured, std::optional<std::string> input) {
    ShellSettings settings = settings_;
    settings.is_captured = is_captured;
    Shell child(context_, {}, std::move(settings));
    child.state_ = copy_state();
    child.state_.trace = {};
    child.state_.status.causes = {};
    child.state_.output.clear();
    child.input_ = std::move(input);
    child.is_tested_ = is_tested_;
    child.feeds_word_ = feeds_word_;
    child.is_subshell_ = true;
    child.run(command);
    return child.finish();
}

void Shell::run_pipeline(const ShellCommand& pipeline) {
    CallOutcome last;
    last.output = input_.value_or(std::string(unknown_text));
    Trace earlier;
    for (const ShellCommand& stage : pipeline.parts) {
        earlier.add(last.status.causes);
        last = in_subshell(stage, true, std::move(last.output));
    }
    if (!state_.options.contains("pipefail")) earlier.vital.clear();
    last.status.causes.add(earlier);
    adopt(last);
}

void Shell::run_choice(const ShellCommand& choice) {
    ShellState after;
    std::size_t at = 0;
    for (; at + 1 < choice.parts.size() && state_.is_live; at += 2) {
        Branches branches = test(choice.parts[at]);
        state_ = std::move(branches.yes);
        run(choice.parts[at + 1]);
        merge_into(after, take_state());
        state_ = std::move(branches.no);
    }
    if (at < choice.parts.size()) {
        run(choice.parts[at]);
    } else {
        state_.status = {};
    }
    merge_into(after, take_state());
    state_ = std::move(after);
    state_.handled = {};
}

void Shell::run_cases(const ShellCommand& cases) {
    const std::string subject = expand_text(cases.words.front());
    state_.status = {};
    ShellState unmatched = take_state();
    ShellState falling;
    ShellState after;
    for (const ShellCommand& arm : cases.parts) {
        state_ = std::exchange(unmatched, {});
        Answer fits = Answer::no;
        for (const Word& pattern : arm.words) {
            context_.spend(1 + subject.size() / 64);
            if (state_.is_live) fits = std::max(fits, test_pattern(expand_pattern(pattern), subject));
        }
        if (fits != Answer::yes) unmatched = fits == Answer::no ? take_state() : copy_state();
        merge_into(state_, std::exchange(falling, {}));
        run(arm.parts.front());
        ShellState& onward = arm.name == ";&" ? falling : unmatched;
        merge_into(arm.name == ";;" ? after : onward, take_state());
    }
    merge_into(after, std::move(falling));
    merge_into(after, std::move(unmatched));
    state_ = std::move(after);
}

}  // namespace imgcheck
