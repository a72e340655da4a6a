#include <utility>

#include "shell/shell.hpp"

namespace imgcheck {
namespace {

/// After this many rounds that may have been the last, whatever a loop changes is a guess already.
constexpr int uncertain_rounds = 2;

}  // namespace

void Shell::run_round(const ShellCommand& body) {
    run(body);
    merge_into(state_, std::exchange(loops_.back().continued, {}));
}

void Shell::run_loop(const ShellCommand& loop) {
    const bool counts = loop.kind == ShellCommand::Kind::for_count;
    const auto ask = [&] {
        if (!counts) return test(loop.parts.front());
        state_.status = ExitStatus::of(loop.words[1].empty() ? Answer::yes : test_arithmetic(loop.words[1]));
        return split_on_status();
    };
    if (counts) test_arithmetic(loop.words[0]);
    loops_.emplace_back();
    for (int round = 0, doubtful = 0; state_.is_live; ++round) {
        const ShellState earlier = copy_state();
        Branches branches = ask();
        if (loop.name == "until") std::swap(branches.yes, branches.no);
        branches.no.status = {};
        merge_into(loops_.back().broken, std::move(branches.no));
        state_ = std::move(branches.yes);
        run_round(loop.parts.back());
        if (!state_.is_live) break;
        if (counts) test_arithmetic(loop.words[2]);
        const bool stands_still = state_.variables == earlier.variables && state_.arguments == earlier.arguments;
        // Past the limit, what still changes becomes a guess, and with it the condition.
        if (round >= shell_limits::loop_rounds) merge_into(state_, earlier);
        if (loops_.back().broken.is_live || round >= shell_limits::loop_rounds) ++doubtful;
        if (!stands_still && doubtful <= uncertain_rounds) continue;
        // A loop with no way out is where the script stays.
        if (!loops_.back().broken.is_live) exit(false);
        break;
    }
    state_ = std::move(loops_.back().broken);
    loops_.pop_back();
}

void Shell::run_for_each(const ShellCommand& loop) {
    const Strings values = expand_fields(loop.words);
    state_.status = {};
    loops_.emplace_back();
    for (const std::string& value : values) {
        // A guess may stand for no word at all.
        ShellState without = is_guess(value) ? copy_state() : ShellState();
        if (!state_.is_live) break;
        assign(loop.name, value);
        run_round(loop.parts.front());
        merge_into(state_, std::move(without));
    }
    merge_into(state_, std::move(loops_.back().broken));
    loops_.pop_back();
}

void Shell::leave_loop(const Strings& command) {
    if (loops_.empty()) return;
    const std::size_t levels = command.size() > 1 ? parse_number(command[1]).value_or(1) : 1;
    LoopExits& loop = loops_[loops_.size() - std::clamp<std::size_t>(levels, 1, loops_.size())];
    merge_into(command.front() == "break" ? loop.broken : loop.continued, take_state());
}

}  // namespace imgcheck
