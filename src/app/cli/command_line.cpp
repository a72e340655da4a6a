#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/command.hpp"
#include "dockerfile/harmless.hpp"
#include "engine/helper.hpp"
#include "frameworks/descriptions.hpp"
#include "report/results.hpp"
#include "source/helper_reading.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/interrupt.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"
#include "support/version.hpp"

namespace imgcheck {

const char* const program_summary =
    "imgcheck says which libraries each GPU program in a container image will load, and whether that works.";

const char* const target_help = R"(An image is named as skopeo names it:
  docker://REF  docker-daemon:REF  containers-storage:REF  docker-archive:FILE  oci:DIR[:TAG]  oci-archive:FILE
or rootfs:DIR, container:NAME for a running container, or - for an archive on standard input. A bare path is
recognised by its content; any other bare word is looked up in a local engine, then in its registry.

Exit status: 0 nothing at or above --fail-on; 1 findings; 2 imgcheck could not do the job.)";

namespace {

constexpr int interrupted_status = 130;

void add_option(CLI::App& app, const Option& option, Arguments& arguments) {
    const auto store = [&arguments, option, key = option.key()](const Strings& values) {
        // Letting the last one win would silently drop a check that was asked for.
        if (values.size() > 1 && !option.repeats) {
            Strings shown;
            for (const std::string& value : values) shown.push_back(is_harmless_package(value) ? value : "…");
            fail("--{} takes one value, and was given {}", key, listing(shown));
        }
        arguments.values[key] = values;
        return true;
    };
    if (option.value.empty()) {
        app.add_flag_callback(option.names, [store] { store({""}); }, option.help);
        return;
    }
    CLI::Option* added = app.add_option(option.names, CLI::callback_t(store), option.help)
                             ->type_name(option.value)
                             ->required(option.is_required);
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (option.is_positional()) added->type_name("");
    if (option.is_positional() && option.repeats) added->expected(1, -1)->allow_extra_args();
    if (has(option.value, "|")) added->check(CLI::IsMember(split(option.value, "|")).description(""));
}

void refuse_extras(const CLI::App& app, const Strings& known, std::string_view what) {
    for (const std::string& extra : app.remaining()) {
        if (extra == "--") continue;
        fail("{} `{}`{}", extra.starts_with("--") ? "unknown option" : what, before(without_credentials(extra), "="),
             suggestion(before(extra, "="), known));
    }
}

int parse_and_run(int argc, char** argv) {
    if (argc > 1 && argv[1] == helper_flag) {
        serve_as_helper(Strings(argv + 2, argv + argc),
                        [](const std::string& folder) { return Descriptions::with_folder(folder).keep_rules(); });
        return exit_status::clean;
    }
    CLI::App app(program_summary, "imgcheck");
    app.set_version_flag("--version", "imgcheck " + imgcheck_version());
    app.get_formatter()->column_width(32);
    app.allow_extras()->require_subcommand(0, 1);
    const std::vector<CommandSpec> commands = all_commands();
    Arguments arguments;
    Strings names;
    std::string first_examples;
    for (const CommandSpec& command : commands) {
        CLI::App* sub = app.add_subcommand(command.name, command.summary);
        for (const Option& option : command.options) add_option(*sub, option, arguments);
        sub->footer("Examples:\n  " + join(command.examples, "\n  "));
        if (names.size() < 4) first_examples += "  " + command.examples.front() + "\n";
        names.push_back(command.name);
    }
    app.footer(fmt::format("Examples:\n{}\n{}", first_examples, target_help));
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    }
    refuse_extras(app, names, "unknown command");
    for (const CommandSpec& command : commands) {
        if (!app.got_subcommand(command.name)) continue;
        Strings flags;
        for (const Option& option : command.options) flags.push_back("--" + option.key());
        refuse_extras(*app.get_subcommand(command.name), flags, "unexpected argument");
        return command.run(arguments);
    }
    std::cerr << app.help();
    return exit_status::failure;
}

}  // namespace

std::vector<CommandSpec> all_commands() {
#define IMGCHECK_LIST_COMMAND(name) name##_command(),
    return {IMGCHECK_COMMANDS(IMGCHECK_LIST_COMMAND)};
}

int run_command_line(int argc, char** argv) {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    // A progress bar may still be on the line.
    const auto complain = [](std::string_view message) {
        std::cerr << (isatty(STDERR_FILENO) ? "\r\x1b[K" : "") << "imgcheck: " << printable(message) << '\n';
    };
    try {
        return parse_and_run(argc, argv);
    } catch (const Interrupted& interruption) {
        complain(interruption.what());
        return interrupted_status;
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return exit_status::failure;
}

}  // namespace imgcheck
