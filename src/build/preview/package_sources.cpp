// Where the system's package manager gets its packages.
#include "packages/installer_text.hpp"
#include "preview/programs.hpp"

namespace imgcheck {
namespace {

/// For a line of a list, a PPA or a component.
Strings sources_named(const BuildStep& step, const std::string& word) {
    if (word.starts_with("deb")) return apt_sources_in(word);
    if (word.starts_with("ppa:") && !release_codename(step).empty()) {
        return {fmt::format("deb https://ppa.launchpadcontent.net/{}{}/ubuntu {} main", after(word, ":"),
                            has(word, "/") ? "" : "/ppa", release_codename(step))};
    }
    if (!consists_of(word, "-")) give_up("the source that is added");
    Strings sources;
    for (const std::string& source : apt_sources(step.files)) {
        const Strings fields = words(source);
        if (contains(fields, "main")) sources.push_back(fmt::format("deb {} {} {}", fields[1], fields[2], word));
    }
    return sources;
}

}  // namespace

Strings apt_sources(const StageFiles& files) {
    Strings paths = files.tree.glob("/etc/apt/sources.list");
    append(paths, files.tree.glob("/etc/apt/sources.list.d/*.list"));
    append(paths, files.tree.glob("/etc/apt/sources.list.d/*.sources"));
    Strings sources;
    for (const std::string& path : paths) {
        for (const std::string& source :
             apt_sources_in(files.read(path).value_or(std::string(files.tree.text(path))))) {
            add_unique(sources, source);
        }
    }
    return sources;
}

std::string release_codename(const BuildStep& step) {
    const std::string_view line = before(after(step.files.tree.text("/etc/os-release"), "VERSION_CODENAME="), "\n");
    return std::string(trim(line, "\"'"));
}

bool run_source_editor(BuildStep& step, const StepCall& call) {
    const bool is_apts = is_one_of(call.name, {"add-apt-repository", "apt-add-repository"});
    if (!is_apts && call.name != "yum-config-manager" && !contains(call.arguments, "config-manager")) return false;
    const CommandWords line(call.arguments, "");
    try {
        if (!is_apts || !line.other_than("-y --yes -n --no-update -u --update").empty()) {
            give_up("what `{}` does", call.name);
        }
        const std::string path = "/etc/apt/sources.list.d/added.list";
        std::string text = step.files.read(path).value_or("");
        for (const std::string& source : sources_named(step, join(line.operands, " "))) text += source + "\n";
        step.files.write(path, text);
        add_apt_lists(step);
    } catch (const Unknowable& error) {
        step.note(error.what(), Unknown::Effect::changes, {is_apts ? "/etc/apt" : "/etc/yum.repos.d"});
    }
    return true;
}

}  // namespace imgcheck
