// apt-get, with the packages of the image's own sources.
#include <elf.h>

#include "indexes/debian_index.hpp"
#include "loader/system.hpp"
#include "packages/installer_text.hpp"
#include "packages/package_text.hpp"
#include "packages/suppliers.hpp"
#include "preview/programs.hpp"
#include "shell/marks.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr const char* dpkg_status = "/var/lib/dpkg/status";
constexpr const char* apt_lists = "/var/lib/apt/lists";

bool has_empty_lists(const FileTree& tree) {
    return tree.is_directory(apt_lists) && tree.glob(join_path(apt_lists, "*_Packages*")).empty();
}

/// A cache that is mounted there may hold those of an earlier build.
bool lacks_lists(const BuildStep& step) {
    const auto holds_them = [](const std::string& cache) { return is_within(apt_lists, cache); };
    return has_empty_lists(step.files.tree) && !step.may_have_more() && std::ranges::none_of(step.caches, holds_them);
}

std::map<std::string, std::string> installed_debs(const FileTree& tree) {
    std::map<std::string, std::string> versions;
    for (const std::string_view line : lines(tree.text(dpkg_status))) {
        if (const Strings fields = words(line); fields.size() > 2) versions[fields[1]] = fields[2];
    }
    return versions;
}

void write_status(BuildStep& step, const std::map<std::string, std::string>& versions) {
    std::string text;
    for (const auto& [name, version] : versions) {
        text += fmt::format("{}{} {} \n", package_lines::package, name, version);
    }
    step.files.write_kept(dpkg_status, text);
}

/// Its libraries and programs, which are all that dpkg's list is kept for.
void remove_deb(BuildStep& step, const std::string& name) {
    for (const std::string& suffix : {std::string(), ":" + step.architecture}) {
        Strings paths{fmt::format("/var/lib/dpkg/info/{}{}.list", name, suffix)};
        for (const std::string_view line : lines(step.files.tree.text(paths.front()))) {
            const std::string path(after(after(line, " "), " "));
            if (!step.files.tree.is_directory(path)) paths.push_back(path);
        }
        step.files.remove(paths);
    }
}

void unpack_deb(BuildStep& step, const PackageFile& file) {
    remove_deb(step, file.name);
    std::string list;
    for (const LayerEntry& entry : file.facts->entries) list += entry.path + "\n";
    step.files.add(file.facts->entries);
    const std::string path = fmt::format("/var/lib/dpkg/info/{}.list", file.name);
    step.files.write_kept(path, step.files.keep().reduce(path, list));
    step.size += file.size;
}

/// Stand-ins that have the right names and define anything.
void add_known_libraries(BuildStep& step, const std::string& package) {
    const std::uint16_t machine = machine_of_architecture(step.architecture);
    for (const std::string& name : libraries_in_package(package)) {
        const std::string path = join_path(default_directories(step.files.tree, machine).front(), name);
        if (step.files.tree.exists(path)) continue;
        const ElfFacts elf{
            .machine = machine, .type = ET_DYN, .has_dynamic_section = true, .soname = name, .export_patterns = {"*"}};
        step.files.tree.put(path, {.kind = EntryKind::file,
                                   .size = sizeof(Elf64_Ehdr),
                                   .body = std::make_shared<FileBody>(FileBody{.elf = elf})});
    }
}

/// Packages make /usr/local/cuda in a script that computes the path.
void link_default_toolkit(BuildStep& step) {
    const Strings toolkits = step.files.tree.glob("/usr/local/cuda-*.*");
    if (!toolkits.empty() && !step.files.tree.entry("/usr/local/cuda")) {
        step.files.link("/usr/local/cuda", toolkits.back());
    }
}

/// One that cannot be had stays unknown, since the build may have a key or a network that this machine lacks.
void install_deb_file(BuildStep& step, const std::string& path, bool takes_dependencies) {
    const std::string name(before(base_name(path), "_"));
    std::string unknown = takes_dependencies ? "what " + name + " depends on" : "";
    try {
        PackageFile file = step.package_at(path);
        step.store.fetcher.allow_plain(file.location);
        step.store.load(file);
        file.name = before(before(file.file_name, "_"), ".deb");
        unpack_deb(step, file);
        std::map<std::string, std::string> installed = installed_debs(step.files.tree);
        installed[file.name] = has(file.file_name, "_") ? before(after(file.file_name, "_"), "_") : "0";
        write_status(step, installed);
        run_ldconfig(step);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error&) {
        unknown = fmt::format("what {} holds", is_known(path) ? base_name(path) : "a .deb");
    }
    if (unknown.empty()) return;
    step.note(unknown, Unknown::Effect::adds, {"/usr", "/etc", "/opt"}).spared_libraries =
        has(name, "*") || !is_known(path) ? Strings() : libraries_spared_by({name});
}

void install_debs(BuildStep& step, const StepCall& call, const CommandWords& line) {
    Strings names;
    for (const std::string& word : words_after(line.operands, 1)) {
        if (word.ends_with(".deb") && is_known(word)) {
            install_deb_file(step, call.path(word), true);
        } else if (is_known(word)) {
            names.push_back(word);
        } else {
            step.note("a package whose name the step computes", Unknown::Effect::adds, {"/usr", "/etc", "/opt"});
        }
    }
    if (names.empty()) return;
    DebianRequest request{apt_sources(step.files), step.architecture, names, installed_debs(step.files.tree)};
    std::string settings = lowercase(join(line.all("-o --option"), " "));
    for (const std::string& file : step.files.tree.glob("/etc/apt/apt.conf.d/*")) {
        settings += lowercase(step.files.read(file).value_or(""));
    }
    request.takes_recommended = !line.has("--no-install-recommends") && !has(settings, "install-recommends");
    const bool lacks_source =
        std::erase_if(request.sources, [](const std::string& one) { return !one.starts_with("deb http"); }) > 0;
    const DebianAnswer answer =
        request.sources.empty() ? DebianAnswer{{}, request.packages} : resolve_debs(request, step.store);
    if (!answer.missing.empty()) {
        const bool is_spelled = std::ranges::all_of(
            answer.missing, [](const std::string& one) { return consists_of(one, ".+-") && !one.ends_with('-'); });
        if (is_spelled && !request.sources.empty() && !lacks_source && !step.may_have_more()) {
            fail("apt's sources have no package {}", listing(answer.missing, 4, "or"));
        }
        step.note(fmt::format("all that comes with {}: no source of apt that is known has it", listing(answer.missing)),
                  Unknown::Effect::adds, {"/usr", "/etc", "/opt"})
            .spared_libraries = libraries_spared_by(answer.missing);
        for (const std::string& name : answer.missing) add_known_libraries(step, std::string(before(name, "=")));
    }
    if (!answer.files.empty() && lacks_lists(step)) {
        fail("apt has no lists of packages: run `apt-get update` first");
    }
    for (const PackageFile& file : answer.files) {
        unpack_deb(step, file);
        request.installed[file.name] = file.version;
    }
    write_status(step, request.installed);
    link_default_toolkit(step);
    run_ldconfig(step);
}

void remove_debs(BuildStep& step, const Strings& patterns) {
    std::map<std::string, std::string> installed = installed_debs(step.files.tree);
    std::erase_if(installed, [&](const auto& package) {
        if (matches_any(patterns, package.first)) remove_deb(step, package.first);
        return matches_any(patterns, package.first);
    });
    write_status(step, installed);
    step.note("which other packages apt removes with these", Unknown::Effect::none);
}

}  // namespace

void add_apt_lists(BuildStep& step) {
    if (has_empty_lists(step.files.tree)) step.files.write(join_path(apt_lists, "all_Packages"), "");
}

bool run_package_manager(BuildStep& step, const StepCall& call) {
    if (const CommandWords line(call.arguments, ""); call.name == "dpkg" && line.has("-i --install")) {
        for (const std::string& file : line.operands) install_deb_file(step, call.path(file), false);
        return true;
    }
    const bool is_apt = call.name == "apt" || call.name == "apt-get";
    if (!is_apt && !is_one_of(call.name, {"dnf", "microdnf", "yum", "tdnf", "zypper", "apk"})) return false;
    Strings whole{call.name};
    append(whole, call.arguments);
    const CommandWords line = system_manager_words(whole);
    const std::string verb = line.operands.empty() ? "" : line.operands.front();
    if (is_apt && is_one_of(verb, {"update", "install"}) && call.user.is_known && call.user.user != 0 &&
        !line.has("-o --option -c --config-file -s --simulate --print-uris") &&
        !call.environment.is_set("APT_CONFIG")) {
        fail("`{} {}` needs root, and the step runs as {}", call.name, verb, call.user.name);
    }
    if (is_apt && (verb == "update" || line.has("-U --update"))) add_apt_lists(step);
    if (is_one_of(verb, {"clean", "autoclean", "makecache", "list", "distclean"}) || (is_apt && verb == "update")) {
        return true;
    }
    if (is_one_of(verb, {"upgrade", "dist-upgrade", "full-upgrade", "update", "autoremove"}) &&
        line.operands.size() == 1) {
        step.note(fmt::format("what `{} {}` changes", call.name, verb), Unknown::Effect::none);
    } else if (is_apt && verb == "install" && line.operands.size() > 1) {
        install_debs(step, call, line);
    } else if (is_apt && is_one_of(verb, {"remove", "purge", "autoremove"})) {
        remove_debs(step, words_after(line.operands, 1));
    } else {
        const bool adds = verb == "install" || verb == "add";
        const auto is_file = [](const std::string& word) { return word.ends_with(".rpm"); };
        const bool names_all = line.operands.size() > 1 && std::ranges::none_of(line.operands, is_file);
        step.note(fmt::format("what `{}` {}", call.name, adds ? "installs" : "does"),
                  adds ? Unknown::Effect::adds : Unknown::Effect::changes, {"/usr", "/etc", "/opt", "/var"})
            .spared_libraries = names_all ? libraries_spared_by(line.operands) : Strings();
    }
    return true;
}

}  // namespace imgcheck
