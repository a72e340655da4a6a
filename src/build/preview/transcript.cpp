#include "preview/transcript.hpp"

#include "preview/command_words.hpp"
#include "preview/steps.hpp"
#include "shell/marks.hpp"
#include "shell/shell.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class Listener : public ShellContext {
public:
    Listener(const FileTree& nothing, std::size_t position, std::vector<Transcript::Call>& calls)
        : ShellContext(nothing), position_(position), calls_(calls) {
        volumes = {"/"};  // any file may exist
    }

    void follow(const std::string& script, Process process) { Shell(*this, std::move(process), {}).run_text(script); }

    CallOutcome run_program(ProgramCall call) override {
        unwrap(call);
        const Strings& line = call.arguments;
        if (is_shell_name(base_name(line.front())) && line.size() > 2 && matches("-*c", line[line.size() - 2])) {
            follow(line.back(), call.process);
        } else {
            calls_.push_back({position_, line, call.process.environment()});
        }
        return outcome_with(std::nullopt, unknown_text);
    }

    bool emulate(Shell&, const Strings&) override { return false; }

private:
    std::size_t position_;
    std::vector<Transcript::Call>& calls_;
};

}  // namespace

Transcript::Transcript(const Build& build) {
    const Evaluation evaluation(build, [](const std::string&) { return unknown_value; });
    for (const Binding& binding : evaluation.bindings()) set_at[binding.assignment.name] = binding.instruction;
    for (const auto& [name, value] : evaluation.environment()) {
        Strings entries = is_path_list(name) ? split(value, ":") : Strings{value};
        const bool has_lost =
            std::erase_if(entries, [](const std::string& one) { return has(one, unknown_value); }) > 0;
        if (!has_lost || !join(entries, "").empty()) environment.set(name, join(entries, ":"));
    }
    const FileTree nothing;
    for (const std::size_t position : build.instructions()) {
        const Instruction& instruction = build.file().instructions[position];
        if (instruction.keyword != "RUN") continue;
        try {
            Listener(nothing, position, calls).follow(script_of(instruction), process_at(evaluation, position, {}));
        } catch (const PastLimit&) {
            continue;  // the calls up to there still count
        }
    }
}

}  // namespace imgcheck
