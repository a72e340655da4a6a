#include "preview/step_syntax.hpp"

#include <ranges>

#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// `PROGRAM < FILE` becomes `cat FILE | PROGRAM`, for the programs that filter text.
void pipe_input(ShellCommand& command) {
    const auto input = std::ranges::find(command.redirections, "<", &Redirection::operation);
    if (input == command.redirections.end() || command.kind != ShellCommand::Kind::simple || command.words.empty() ||
        is_one_of(literal_of(command.words.front()).value_or(""), {"read", "mapfile", "readarray", "exec"})) {
        return;
    }
    const ShellCommand cat{.words = {word_of("cat"), input->target}};
    command.redirections.erase(input);
    command = {.kind = ShellCommand::Kind::pipeline, .parts = {cat, command}};
}

/// The shell notes that a file is written, and not with what. `COMMAND > FILE` becomes `COMMAND | tee -q FILE`,
/// with an option that only the model has, and that keeps it from printing.
void pipe_redirections(ShellCommand& command) {
    const auto look_into = [](std::vector<Word>& all) {
        for (WordPart& part : all | std::views::join) std::ranges::for_each(part.commands, pipe_redirections);
    };
    std::ranges::for_each(command.parts, pipe_redirections);
    look_into(command.words);
    for (ShellAssignment& assignment : command.assignments) look_into(assignment.values);
    for (ShellAssignment& assignment : command.declarations) look_into(assignment.values);
    const auto output = std::ranges::find_if(command.redirections, [](const Redirection& one) {
        return is_one_of(one.operation, {">", ">>", "1>", "1>>"}) &&
               !literal_of(one.target).value_or("").starts_with("/dev/");
    });
    if (output == command.redirections.end()) return pipe_input(command);
    const ShellCommand tee{
        .words = {word_of("tee"), word_of(output->operation.ends_with(">>") ? "-qa" : "-q"), output->target}};
    command.redirections.erase(output);
    pipe_input(command);
    command = {.kind = ShellCommand::Kind::pipeline, .parts = {command, tee}};
}

}  // namespace

ShellCommand parse_step(std::string_view script) {
    ShellCommand parsed = parse_shell(script);
    pipe_redirections(parsed);
    return parsed;
}

}  // namespace imgcheck
