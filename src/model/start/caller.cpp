#include "start/caller.hpp"

#include <utility>

#include "start/launcher.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

std::string with_standard_directories(const std::string& search_path) {
    Strings entries = split(search_path, ":");
    for (const std::string& directory : split(default_search_path, ":")) add_unique(entries, directory);
    return join(entries, ":");
}

Start Launcher::source_scripts(const Strings& paths) {
    Shell shell(*this, process_, {});
    try {
        for (const std::string& path : paths) {
            // This one appends to the variable if it is set. Following both ways would lose what is known of its value.
            if (base_name(path) == "99-base.sh" && !is_known(shell.state().get("LD_LIBRARY_PATH"))) continue;
            if (tree.is_file(path)) shell.source(path);
            if (!base_name(path).starts_with("10-docker")) continue;
            shell.assign("PATH", with_standard_directories(shell.state().get("PATH")), true);
        }
        shell.finish();
    } catch (const PastLimit& limit) {
        renew_work();
        note({.what = "what " + script_title(current_script) + " does: " + limit.what()});
        shell.mark_all_unclear();
    }
    Start start{.environment = shell.state().environment(), .unknowns = unknowns};
    note_variables(shell.state(), start);
    return start;
}

void follow_environment_scripts(Image& image, std::string_view driver_directory, const Strings& variables,
                                const Launchers& launchers) {
    if (!image.scripts || image.is_running()) return;
    ApptainerScripts& scripts = *image.scripts;
    Environment given = image.environment;
    given.set("HOME", caller::home);
    given.set("PATH", with_standard_directories(given.get("PATH")));
    const Image unconfigured{.architecture = image.architecture, .working_directory = caller::directory};
    Start start = Launcher(unconfigured, image.tree, given, variables, launchers)
                      .source_scripts(std::exchange(scripts.pending, {}));
    for (Unknown& unknown : start.unknowns) unknown.moment = {};
    append(image.unknowns, start.unknowns);

    Environment& left = start.environment;
    if (left.get("HOME") != caller::home) scripts.home = left.get("HOME");
    for (const char* name : {"HOME", "PWD", "PS1"}) {
        image.environment.is_set(name) ? left.set(name, image.environment.get(name)) : left.unset(name);
    }
    Strings entries = left.entries("LD_LIBRARY_PATH");
    scripts.drop_driver_directory = !contains(entries, driver_directory) && !start.is_unclear("LD_LIBRARY_PATH");
    if (!entries.empty() && entries.back() == driver_directory) {
        entries.pop_back();
        entries.empty() ? left.unset("LD_LIBRARY_PATH") : left.set("LD_LIBRARY_PATH", join(entries, ":"));
    }
    image.environment = std::move(left);
}

}  // namespace imgcheck
