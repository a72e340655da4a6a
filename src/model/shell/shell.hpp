#pragma once

#include <span>

#include "shell/context.hpp"

// A shell that runs nothing. It follows a script over an image's files and variables, and where a condition depends on
// something else, such as a program's output or the host, it follows both branches and merges what they leave.
// What is then uncertain is marked in the texts themselves (marks.hpp), so doubt reaches only what depends on it.
namespace imgcheck {

struct ShellSettings {
    /// $0.
    std::string name = "sh";
    Strings arguments;
    /// Empty for text from the image's configuration.
    std::string script;
    /// It is known to lack bash's commands.
    bool is_dash = false;
    /// What it prints is wanted.
    bool is_captured = false;
    bool has_pipefail = true;
    /// bash, by that name, does so only if it is told to or is interactive.
    bool expands_aliases = true;
};

class Shell {
public:
    Shell(ShellContext& context, Process process, ShellSettings settings);

    void run(const ShellCommand& command);
    void run_text(const std::string& text);
    /// As `.` does. Without `arguments`, the script shares the shell's.
    void source(const std::string& path, const Strings& arguments = {});
    /// The same for a script that is at hand.
    void source(const ShellCommand& script, const Strings& arguments);
    /// Takes options as `set` does, and returns the words after them.
    Strings set_options(const Strings& arguments);
    void assign(const std::string& name, std::string value, bool exports = false);
    /// Says that something may have set any variable.
    void mark_all_unclear();
    /// The running command fails. The script is followed past it, so that one scan shows what lies behind too.
    void fail_command(const ScriptFault& fault);
    /// Whether something acts on the failure of the running command.
    bool heeds_status() const { return is_tested_ || state_.options.contains("errexit"); }
    /// Ends the shell, and leaves `state` as it is at its exit.
    CallOutcome finish();
    /// After `finish`: whether every way through the script ended in a failure.
    bool gave_up() const { return gave_up_; }

    ShellState& state() { return state_; }
    bool is_dash() const { return settings_.is_dash; }

private:
    struct Branches {
        ShellState yes;
        ShellState no;
    };
    /// The ways that have left the current loop, function or shell early.
    struct LoopExits {
        ShellState broken;
        ShellState continued;
    };
    /// A piece of a word's value.
    struct Piece {
        std::string text;
        bool is_quoted = false;
        bool is_split = false;
        bool starts_field = false;
    };
    using Pieces = std::vector<Piece>;

    // control.cpp
    void run_compound(const ShellCommand& command);
    Branches test(const ShellCommand& condition);
    Branches split_on_status();
    void run_sequence(const ShellCommand& sequence);
    void run_guarded(const ShellCommand& last, const Trace& guards);
    void run_list(const ShellCommand& list);
    void run_pipeline(const ShellCommand& pipeline);
    void run_choice(const ShellCommand& choice);
    void run_cases(const ShellCommand& cases);
    CallOutcome in_subshell(const ShellCommand& command, bool is_captured, std::optional<std::string> input);

    // loops.cpp
    void run_loop(const ShellCommand& loop);
    void run_for_each(const ShellCommand& loop);
    void run_round(const ShellCommand& body);
    void leave_loop(const Strings& command);

    // shell.cpp
    ShellState copy_state();
    ShellState take_state();
    void merge_into(ShellState& ways, ShellState more);
    void adopt(const CallOutcome& outcome);
    void print(const std::string& text);
    void check_status();
    void exit(bool is_failure);
    void run_until_return(const ShellCommand& body);
    /// As `fail_command`, for a fault that ends the shell whatever its options.
    void die(const ScriptFault& fault);
    void run_line(const ShellCommand& command);

    // commands.cpp
    void run_simple(const ShellCommand& command);
    void dispatch(Strings command, const ShellCommand& syntax, bool sees_functions);
    void call_function(const Strings& command);
    void call_alias(const Strings& command);
    void run_program(Strings command, bool replaces_shell);
    /// Returns the file that it writes to, if that is known.
    std::string redirect(const Redirection& redirection);
    void apply(const ShellAssignment& assignment);
    void store(const std::string& name, Strings items);
    /// The variable that a name stands for.
    std::string referent(const std::string& name) const;

    // builtins.cpp and builtins_variables.cpp
    bool run_builtin(const Strings& command, const ShellCommand& syntax);
    bool run_flow_builtin(const Strings& command, const ShellCommand& syntax);
    bool run_variable_builtin(const Strings& command, const ShellCommand& syntax);
    void run_exec(Strings arguments);
    void run_source(const Strings& arguments);
    void set_trap(const Strings& command);
    void set_aliases(const Strings& command);
    void change_directory(const Strings& command);
    void describe_command(const std::string& name);
    void declare(const Strings& command, const std::vector<ShellAssignment>& declarations);
    void declare_reference(const ShellAssignment& declaration);
    void unset(const Strings& arguments);
    void shift(const Strings& arguments);
    void get_option(const Strings& arguments);

    // expansion.cpp
    Strings expand_fields(const std::vector<Word>& words);
    std::string expand_text(const Word& word, bool is_assignment = false);
    std::string expand_pattern(const Word& word);
    Pieces expand(const Word& word, bool is_assignment = false);
    void add_fields(const Pieces& pieces, Strings& fields);
    void add_matches(const std::string& pattern, Strings& fields);
    std::string substitute(const WordPart& part);

    // parameters.cpp
    void expand_parameter(const WordPart& part, Pieces& pieces);
    /// Under `set -u`.
    void check_is_set(const std::string& name, Strings& values);
    /// None if it is unset.
    Strings values_of(const std::string& name, const std::string& index);
    Strings special_values(const std::string& name);
    /// True if the operand took the value's place in `pieces`.
    bool expand_default(const WordPart& part, const std::string& name, Strings& values, Pieces& pieces);
    void transform(const WordPart& part, bool is_list, Strings& values);

    // conditions.cpp and arithmetic.cpp
    Answer test_words(std::span<const std::string> words);
    Answer test_expression(std::span<const Word> words);
    Answer test_operands(std::span<const std::string> words);
    Answer test_pattern(const std::string& pattern, const std::string& text) const;
    Answer test_file(const std::string& flag, const std::string& name);
    std::optional<std::int64_t> calculate(const std::string& expression);
    Answer test_arithmetic(const Word& word);

    ShellContext& context_;
    ShellSettings settings_;
    ShellState state_;
    ShellState ended_;
    ShellState failed_;
    std::vector<ShellState> returns_;
    std::vector<LoopExits> loops_;
    std::optional<std::string> input_;
    /// The output of the last `<(…)`.
    std::string piped_text_;
    /// The events without which the last `$(…)` would have failed.
    std::set<int> vital_to_substitution_;
    /// Within a condition, where a failure does not end the shell.
    bool is_tested_ = false;
    bool is_subshell_ = false;
    /// More commands of this shell follow the running one.
    bool has_sequel_ = false;
    /// Within a command substitution.
    bool feeds_word_ = false;
    bool is_evaluating_ = false;
    /// The commands of this sequence are the lines of a script, which the shell reads one by one.
    const ShellCommand* whole_script_ = nullptr;
    bool gave_up_ = false;
    /// Under `set -e`, a program was taken to succeed.
    bool assumed_success_ = false;
};

}  // namespace imgcheck
