#include "cli/completions.hpp"
#include "cli/output.hpp"
#include "cli/reference_pages.hpp"
#include "support/file.hpp"

namespace imgcheck {
namespace {

int run_generate(const Arguments& arguments) {
    const std::map<std::string, std::string (*)()> makers{
        {"man", manual_page},  {"bash", bash_completion},   {"zsh", zsh_completion}, {"fish", fish_completion},
        {"rules", rules_page}, {"commands", commands_page}, {"errors", errors_page}};
    write_output(makers.at(arguments.text("what"))());
    return exit_status::clean;
}

}  // namespace

CommandSpec generate_command() {
    return {"generate",
            "Print the manual page, shell completions or reference pages",
            {{"what", "man|bash|zsh|fish|rules|errors|commands", "man, bash, zsh, fish, rules, errors or commands",
              false, true}},
            {"imgcheck generate bash"},
            run_generate};
}

}  // namespace imgcheck
