#include "shell/installers.hpp"

#include "shell/marks.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {

bool has_verb(const Strings& command, std::initializer_list<std::string_view> verbs) {
    return std::any_of(command.begin() + 1, command.end(), [&](const std::string& word) {
        return std::ranges::any_of(verbs, [&](std::string_view verb) { return may_spell(without_guess(word), verb); });
    });
}

Installer installer_of(const Strings& command) {
    Strings plain = command;
    plain.front() = without_guess(command.front());
    const std::string name = tool_words(plain).front();
    if (is_one_of(name, {"conda", "mamba", "micromamba"})) {
        return has_verb(command, {"install", "create", "update", "upgrade"}) ? Installer::conda : Installer::none;
    }
    if (matches_any({"apt", "apt-get", "aptitude", "*dnf", "yum", "zypper", "apk", "dpkg", "rpm"}, name)) {
        const bool installs = has_verb(command, {"install", "reinstall", "add", "upgrade", "dist-upgrade", "--install",
                                                 "-i", "-U", "-ivh", "-Uvh"});
        return installs ? Installer::system : Installer::none;
    }
    if (name == "update-alternatives") return Installer::system;
    if (is_one_of(name, {"ensurepip", "venv", "virtualenv", "setup.py", "pip-sync"})) return Installer::python;
    if (is_one_of(name, {"uv", "poetry", "pdm", "pipenv", "pixi", "rye"}) &&
        has_verb(command, {"sync", "add", "update", "venv"})) {
        return Installer::python;
    }
    // Many tools besides pip install into the environment.
    const bool is_plain_tool = makes_files(name) || is_one_of(name, {"echo", "printf", "grep", "logger"});
    return !is_plain_tool && has_verb(command, {"install"}) ? Installer::python : Installer::none;
}

bool makes_files(std::string_view name) {
    static const Strings names =
        words("tar unzip gunzip gzip xz zstd git curl wget make cmake ninja gcc g++ cc c++ clang nvcc");
    return contains(names, name);
}

}  // namespace imgcheck
