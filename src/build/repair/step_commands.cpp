#include "repair/step_commands.hpp"

#include <functional>
#include <numeric>

#include "support/shell.hpp"

namespace imgcheck {
namespace {

/// `offsets` has the place in the file of each byte of `script`.
void add_written_commands(std::string_view script, const std::vector<std::size_t>& offsets,
                          std::vector<WrittenCommand>& commands) {
    commands.emplace_back();
    for (const auto& [token, begin] : placed_shell_tokens(script)) {
        if (is_shell_operator(token)) commands.emplace_back();

        if (is_shell_operator(token) || token == ">" || token.empty() || script.substr(begin, token.size()) != token) {
            continue;
        }
        const Strings plain = split_command(token).value_or(Strings());
        commands.back().push_back({join(plain, " "), token.find_first_of("$`*?") == std::string::npos,
                                   offsets.at(begin), offsets.at(begin + token.size() - 1) + 1});
    }
}

}  // namespace

std::vector<WrittenCommand> commands_written_in(const Dockerfile& file, const Instruction& run) {
    std::vector<WrittenCommand> commands;
    if (run.keyword != "RUN" || run.exec_form() || run.offsets.empty()) return commands;
    add_written_commands(run.arguments, run.offsets, commands);
    std::size_t at = run.offsets.back();
    for (const std::string& body : run.heredocs) {
        at = file.source.find(body, at);
        if (at >= run.end) break;
        std::vector<std::size_t> offsets(body.size());
        std::iota(offsets.begin(), offsets.end(), at);
        add_written_commands(body, offsets, commands);
        at += body.size();
    }
    std::erase_if(commands, std::mem_fn(&WrittenCommand::empty));
    return commands;
}

}  // namespace imgcheck
