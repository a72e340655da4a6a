#include "rules/advice.hpp"

#include <utility>

#include "cuda/driver.hpp"
#include "packages/python_version.hpp"
#include "packages/suppliers.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

/// Nothing unless this manager has them all.
Strings packages_from(const std::vector<Suppliers>& suppliers, std::string Suppliers::* manager) {
    Strings packages;
    for (const Suppliers& one : suppliers) {
        if ((one.*manager).empty()) return {};
        for (const std::string& word : words(one.*manager)) add_unique(packages, word);
    }
    return packages;
}

/// Whether the program's environment has its CUDA libraries from this source.
bool draws_on(const Container& container, const Program& program, std::string_view source) {
    return program.python && std::ranges::any_of(container.inventory.installations(), [&](const Installation& one) {
               return one.source == source && is_within(one.root, program.python->prefix) && one.add_ons.empty();
           });
}

/// Whether installing `wheel`, such as `name==8.*`, would replace a release that another wheel insists on.
bool displaces_needed_wheel(const Container& container, const Program& program, const std::string& wheel) {
    if (!program.python || !has(wheel, "==")) return false;
    const Strings& sites = program.python->search_path;
    const Distribution* installed = container.inventory.packages.find(sites, before(wheel, "=="));
    if (!installed) return false;
    const std::string wanted(after(wheel, "=="));
    if (specifier_accepts("==" + wanted, installed->version)) return false;
    const std::string newest = replace_all(wanted, "*", "999");
    const auto insists = [&](const Requirement& needed) {
        return needed.name == installed->name && specifier_accepts(needed.specifier, installed->version) &&
               !specifier_accepts(needed.specifier, newest);
    };
    return std::ranges::any_of(container.inventory.packages.all(), [&](const Distribution& other) {
        return contains(sites, other.root) && std::ranges::any_of(other.requirements, insists);
    });
}

/// The conda environment that holds the program, or nothing.
std::string conda_prefix_of(const Container& container, const Program& program) {
    if (program.python) return program.python->is_conda ? program.python->prefix : "";
    const Distribution* owner = container.inventory.packages.owner(container.tree.find(program.workload.executable));
    return owner && owner->manager == Manager::conda ? owner->root : "";
}

/// The program's own, or else the major that the names of its other libraries show.
Version cuda_wanted_by(const Run& run) {
    if (run.program.cuda) return run.program.cuda;
    Strings names;
    for (const Problem& problem : run.resolution.problems) names.push_back(problem.name);
    for (const LoadedObject& object : run.resolution.objects) names.push_back(object.name);
    for (const std::string& name : names) {
        if (const std::vector<int> majors = cuda_majors_of(base_name(name)); majors.size() == 1) {
            return Version{majors.front()};
        }
    }
    return {};
}

/// The CUDA release to complete: the program's own, or the installed one of its major.
Version release_to_complete(const Container& container, const Run& run) {
    Version cuda = cuda_wanted_by(run);
    if (cuda.size() > 1 && cuda.major() < 12) return cuda;
    Version major = cuda;
    for (const Installation& installation : container.inventory.installations()) {
        const bool fits = !cuda || installation.version.major() == cuda.major();
        if (fits && installation.version.size() > 1) return installation.version;
        if (!major) major = installation.version;
    }
    return major;
}

bool has_apt(const Container& container) { return container.tree.exists("/var/lib/dpkg/status"); }

std::string command_on_path(const Container& container, std::string_view name) {
    return container.tree.which(name, container.environment.entries("PATH"));
}

bool is_in_standard_library(const Container& container, const Python& python, const std::string& pattern) {
    return !python.standard_library.empty() &&
           !container.tree.glob(join_path(python.standard_library.front(), pattern)).empty();
}

struct WheelInstaller {
    /// "pip", "python -m pip" or "uv pip". Empty if there is none.
    std::string program;
    /// The command that first supplies it, if the image lacks it.
    std::string setup;
    /// They follow the wheels.
    std::string options;
    bool is_uv = false;
};

std::string command_that_supplies_pip(const Container& container, const Python& python) {
    const bool is_debians = python.base_prefix == "/usr" && has_apt(container);
    // Debian disables ensurepip outside virtual environments, and ships it in a package of its own.
    if (is_debians && python.prefix == python.base_prefix) return apt_install_command("python3-pip");
    std::string ensurepip = shell_quote(python.executable) + " -m ensurepip";
    if (is_in_standard_library(container, python, "ensurepip/__main__.py*")) return ensurepip;
    if (!is_debians || !python.version) return {};
    return apt_install_command(fmt::format("python{}-venv", python.version.text())) + " && " + ensurepip;
}

WheelInstaller wheel_installer(const Container& container, const Python& python) {
    const bool is_guarded =
        python.prefix == python.base_prefix && is_in_standard_library(container, python, "EXTERNALLY-MANAGED");
    const std::string options = is_guarded ? " --break-system-packages" : "";
    // Where not even the standard library was found, that pip was not found shows nothing.
    const bool has_pip =
        !python.find(container.tree, "pip/__main__.py*").empty() || (python.standard_library.empty() && !python.is_uv);
    const std::string executable = shell_quote(python.executable);
    const std::string uv = command_on_path(container, "uv").empty()
                               ? container.tree.which("uv", {dir_name(python.executable), "/root/.local/bin", "/"})
                               : "uv";
    if (!uv.empty() && (python.is_uv || !has_pip)) {
        return {shell_quote(uv) + " pip", "", " --python " + executable + options, true};
    }
    if (has_pip) {
        const bool is_on_path = dir_name(command_on_path(container, "pip")) == dir_name(python.executable);
        return {is_on_path ? "pip" : executable + " -m pip", "", options};
    }
    const std::string setup = command_that_supplies_pip(container, python);
    return {setup.empty() ? "" : executable + " -m pip", setup, options};
}

WheelInstaller wheel_installer(const Container& container, const Program& program) {
    if (program.python) return wheel_installer(container, *program.python);
    return {command_on_path(container, "pip").empty() ? "" : "pip"};
}

/// The setup is needed once, so the first command takes it out of `installer`.
std::string wheel_command(WheelInstaller& installer, Change::Kind kind, const std::string& names) {
    using enum Change::Kind;
    if (installer.program.empty()) return {};
    std::string verb = "install";
    if (kind == upgrade_wheel) verb += " --upgrade";
    if (kind == reinstall_wheel) verb += " --force-reinstall";
    if (kind == restore_wheel) verb += " --force-reinstall --no-deps";
    if (kind == uninstall_wheel) verb = installer.is_uv ? "uninstall" : "uninstall -y";
    const std::string setup = std::exchange(installer.setup, "");
    return fmt::format("{}{}{} {} {}{}", setup, setup.empty() ? "" : " && ", installer.program, verb, names,
                       installer.options);
}

class Installers {
public:
    Installers(const Container& container, const Program& program)
        : container_(container), program_(program), wheels_(wheel_installer(container, program)) {}

    std::string command_for(Change::Kind kind, const Strings& arguments) {
        using enum Change::Kind;
        const std::string names = quoted_words(arguments);
        switch (kind) {
        case install_wheel:
        case upgrade_wheel:
        case reinstall_wheel:
        case restore_wheel:
        case uninstall_wheel: return wheel_command(wheels_, kind, names);
        case install_with_conda: return conda(names);
        case install_gpu_build_with_conda: return "CONDA_OVERRIDE_CUDA=12.9 " + conda(names);
        case install_with_system: return has_apt(container_) ? apt_install_command(names) : dnf("install -y " + names);
        case remove_with_system: return has_apt(container_) ? "apt-get remove -y " + names : dnf("remove -y " + names);
        case delete_file: return "rm -f " + names;
        case run: return join(arguments, " && ");
        default: return {};
        }
    }

private:
    std::string conda(const std::string& names) const {
        return fmt::format("{} install -y -p {} -c conda-forge {}",
                           command_on_path(container_, "conda").empty() ? "micromamba" : "conda",
                           shell_quote(conda_prefix_of(container_, program_)), names);
    }

    std::string dnf(const std::string& arguments) const {
        for (const std::string tool : {"dnf", "microdnf", "yum"}) {
            if (container_.tree.exists("/usr/bin/" + tool)) return tool + " " + arguments;
        }
        return {};
    }

    const Container& container_;
    const Program& program_;
    WheelInstaller wheels_;
};

/// Where no other name is known, that of NVIDIA's and Fedora's packages follows from Debian's.
Suppliers with_dnf_names(Suppliers suppliers) {
    if (!suppliers.dnf.empty()) return suppliers;
    suppliers.dnf = suppliers.apt;
    for (const auto& [debian, fedora] :
         {std::pair("libc6-dev", "glibc-dev"), {"-dev", "-devel"}, {"libnccl2", "libnccl"}}) {
        suppliers.dnf = replace_all(suppliers.dnf, debian, fedora);
    }
    return suppliers;
}

/// Nothing if the image has no installer for some change.
std::string command_for(const Container& container, const Program& program, const Changes& changes) {
    Strings steps;
    Installers installers(container, program);
    for (auto change = changes.begin(); change != changes.end();) {
        const Change::Kind kind = change->kind;
        Strings names;
        for (; change != changes.end() && change->kind == kind; ++change) names.push_back(change->name);
        steps.push_back(installers.command_for(kind, names));
    }
    return contains(steps, "") ? "" : join(steps, " && ");
}

/// A wheel for whatever has one, and the system's package for the rest. Nothing if something has neither.
Changes wheels_before_system(const std::vector<Suppliers>& suppliers) {
    Changes changes;
    for (const Suppliers& one : suppliers) {
        if (one.pip.empty() && one.apt.empty()) return {};
        const Change::Kind kind = one.pip.empty() ? Change::Kind::install_with_system : Change::Kind::install_wheel;
        for (const std::string& name : words(one.pip.empty() ? one.apt : one.pip)) add_unique(changes, {kind, name});
    }
    return changes;
}

}  // namespace

std::string apt_install_command(const std::string& names) {
    return fmt::format("apt-get update && apt-get install -y --no-install-recommends {} && rm -rf /var/lib/apt/lists/*",
                       names);
}

void propose(const Container& container, const Program& program, const Changes& changes, Violation& violation) {
    if (changes.empty()) return;
    Remedy& remedy = violation.remedies.emplace_back(changes);
    remedy.python = program.python ? program.python->executable : "";
    remedy.command = command_for(container, program, changes);
}

void propose(const Container& container, const Python& python, const Changes& changes, Violation& violation) {
    propose(container, Program{.python = python}, changes, violation);
}

void propose_other_build(const Container& container, const Program& program, Violation& violation) {
    const std::string& package = program.package.empty() ? violation.package : program.package;
    const Distribution* wheel =
        program.python ? container.inventory.packages.find(program.python->search_path, package) : nullptr;
    if (!wheel) return;
    if (program.description && !program.description->indexes.empty()) {
        propose(container, program, {{Change::Kind::find_index, wheel->name, join(program.description->indexes, " ")}},
                violation);
    }
    propose(container, program, {{Change::Kind::find_release, wheel->name}}, violation);
}

void advise_install(const Container& container, const Program& program, const std::vector<Suppliers>& suppliers,
                    Violation& violation, const Changes& first) {
    std::vector<Suppliers> all = suppliers;
    std::ranges::transform(all, all.begin(), with_dnf_names);
    const bool uses_dnf = !has_apt(container) && container.tree.exists("/var/lib/rpm");
    const Strings system = packages_from(all, uses_dnf ? &Suppliers::dnf : &Suppliers::apt);
    Strings pip = packages_from(all, &Suppliers::pip);
    const auto displaces = [&](const std::string& wheel) { return displaces_needed_wheel(container, program, wheel); };
    if (std::ranges::any_of(pip, displaces)) pip.clear();
    const Strings conda = packages_from(all, &Suppliers::conda);
    Strings choices;
    for (const auto& [manager, packages] :
         {std::pair(uses_dnf ? "dnf" : "apt", system), {"pip", pip}, {"conda", conda}}) {
        if (!packages.empty()) choices.push_back(fmt::format("{}: {}", manager, quoted_words(packages)));
    }
    if (choices.empty()) return;
    violation.help +=
        fmt::format("{}install what is missing ({})", violation.help.empty() ? "" : ", or ", join(choices, "; "));

    const bool has_toolkit = std::ranges::any_of(container.inventory.installations(),
                                                 [](const Installation& one) { return one.source == "system"; });
    const bool is_condas =
        program.python ? draws_on(container, program, "conda") : !conda_prefix_of(container, program).empty();
    const auto add = [&](const Changes& changes) {
        Changes whole = first;
        append(whole, changes);
        if (!changes.empty()) propose(container, program, whole, violation);
    };
    if (!conda.empty() && is_condas) return add(changes_for(Change::Kind::install_with_conda, conda));
    const bool takes_wheels = program.python && !wheel_installer(container, program).program.empty();
    if (takes_wheels && !pip.empty() && (draws_on(container, program, "pip") || !has_toolkit)) {
        return add(changes_for(Change::Kind::install_wheel, pip));
    }
    // A wheel can be pinned beside the application's own, though the plainer command uses the system's packages.
    if (const Changes mixed = program.python ? wheels_before_system(all) : Changes();
        !mixed.empty() && mixed != changes_for(Change::Kind::install_with_system, system)) {
        add(mixed);
        violation.remedies.back().command.clear();
    }
    add(changes_for(Change::Kind::install_with_system, system));
}

void advise_install(const Container& container, const std::vector<Fault>& faults, Violation& violation,
                    const Changes& first) {
    const Program& program = faults.front().run->program;
    // Another finding says that this build must go, so completing it would be in vain.
    const Host& host = container.settings.host;
    const int cuda = cuda_wanted_by(*faults.front().run).major();
    if (component_of(faults.front().library) && host.rules_out(cuda) && !host.cuda_majors().empty() &&
        !container.inventory.catalog.libraries.contains(cuda_driver)) {
        violation.help = fmt::format("use a build of the program for CUDA {}, since the host cannot run CUDA {}",
                                     host.cuda_majors().back(), cuda);
        return propose_other_build(container, program, violation);
    }
    std::vector<Suppliers> suppliers;
    Changes searches;
    for (const Fault& fault : faults) {
        if (!is_cuda_library(fault.library) && !has(fault.library, "/")) {
            add_unique(searches, {Change::Kind::find_system_package, fault.library});
        }
        if (component_of(fault.library)) {
            suppliers.push_back(suppliers_of(fault.library, release_to_complete(container, *fault.run)));
        } else if (const SystemPackages found = packages_with(base_name(fault.library)); !found.apt.empty()) {
            suppliers.push_back({.apt = found.apt, .conda = found.conda, .dnf = found.dnf});
        }
    }
    advise_install(container, program, suppliers, violation, first);
    if (first.empty() && container.tree.exists("/etc/apt")) propose(container, program, searches, violation);
}

}  // namespace imgcheck
