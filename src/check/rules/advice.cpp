#include "rules/advice.hpp"

#include "packages/suppliers.hpp"
#include "support/error.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

std::string quoted_words(Strings arguments) {
    for (std::string& word : arguments) word = shell_quote(word);
    return join(arguments, " ");
}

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

/// The conda environment that holds the program, or nothing.
std::string conda_prefix_of(const Container& container, const Program& program) {
    if (program.python) return program.python->is_conda ? program.python->prefix : "";
    const Package* owner = container.inventory.packages.owner(container.tree.find(program.workload.executable));
    return owner && owner->manager == Manager::conda ? owner->root : "";
}

/// The CUDA release to complete: the program's own, or the installed one of its major.
Version release_to_complete(const Container& container, const Program& program) {
    if (program.cuda.size() > 1 && program.cuda.major() < 12) return program.cuda;
    Version major = program.cuda;
    for (const Installation& installation : container.inventory.installations()) {
        const bool fits = !program.cuda || installation.version.major() == program.cuda.major();
        if (fits && installation.version.size() > 1) return installation.version;
        if (!major) major = installation.version;
    }
    return major;
}

class Installers {
public:
    Installers(const Container& container, const Program& program) : container_(container), program_(program) {}

    bool has_apt() const { return container_.tree.exists("/var/lib/dpkg/status"); }

    std::string command_for(const Action& action) const {
        using enum Action::Kind;
        std::string names = quoted_words(action.arguments);
        switch (action.kind) {
        case install_wheels: return pip("install " + names);
        case upgrade_wheels: return pip("install --upgrade " + names);
        case reinstall_wheels: return pip("install --force-reinstall " + names);
        case restore_wheels: return pip("install --force-reinstall --no-deps " + names);
        case uninstall_wheels: return pip((uses_uv() ? "uninstall " : "uninstall -y ") + names);
        case install_with_conda: return conda(names);
        case install_gpu_build_with_conda: return "CONDA_OVERRIDE_CUDA=12.9 " + conda(names);
        case install_with_system:
            return has_apt() ? fmt::format(
                                   "apt-get update && apt-get install -y --no-install-recommends {} && rm -rf "
                                   "/var/lib/apt/lists/*",
                                   names)
                             : dnf("install -y " + names);
        case remove_with_system: return has_apt() ? "apt-get remove -y " + names : dnf("remove -y " + names);
        case delete_files: return "rm -f " + names;
        case run: break;
        }
        return names;
    }

private:
    bool uses_uv() const { return program_.python && program_.python->is_uv; }
    std::string on_path(std::string_view name) const {
        return container_.tree.which(name, container_.environment.entries("PATH"));
    }

    std::string pip(const std::string& arguments) const {
        if (!program_.python) return "pip " + arguments;
        const std::string& python = program_.python->executable;
        if (uses_uv()) return fmt::format("uv pip {} --python {}", arguments, shell_quote(python));
        if (dir_name(on_path("pip")) == dir_name(python)) return "pip " + arguments;
        return fmt::format("{} -m pip {}", shell_quote(python), arguments);
    }

    std::string conda(const std::string& names) const {
        return fmt::format("{} install -y -p {} -c conda-forge {}", on_path("conda").empty() ? "micromamba" : "conda",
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

}  // namespace

std::string command_for(const Container& container, const Program& program, const Actions& actions) {
    Strings steps;
    for (const Action& action : actions) steps.push_back(Installers(container, program).command_for(action));
    return contains(steps, "") ? "" : join(steps, " && ");
}

Actions advise_install(const Container& container, const Program& program, const std::vector<Suppliers>& suppliers,
                       Violation& violation) {
    std::vector<Suppliers> all = suppliers;
    std::ranges::transform(all, all.begin(), with_dnf_names);
    const bool uses_dnf = !Installers(container, program).has_apt() && container.tree.exists("/var/lib/rpm");
    const Strings system = packages_from(all, uses_dnf ? &Suppliers::dnf : &Suppliers::apt);
    const Strings pip = packages_from(all, &Suppliers::pip);
    const Strings conda = packages_from(all, &Suppliers::conda);
    Strings choices;
    for (const auto& [manager, packages] :
         {std::pair(uses_dnf ? "dnf" : "apt", system), {"pip", pip}, {"conda", conda}}) {
        if (!packages.empty()) choices.push_back(fmt::format("{}: {}", manager, quoted_words(packages)));
    }
    if (choices.empty()) return {};
    violation.help +=
        fmt::format("{}install what is missing ({})", violation.help.empty() ? "" : ", or ", join(choices, "; "));

    const bool has_toolkit = std::ranges::any_of(container.inventory.installations(),
                                                 [](const Installation& one) { return one.source == "system"; });
    const bool is_condas =
        program.python ? draws_on(container, program, "conda") : !conda_prefix_of(container, program).empty();
    if (!conda.empty() && is_condas) return {{Action::Kind::install_with_conda, conda}};
    if (program.python && !pip.empty() && (draws_on(container, program, "pip") || !has_toolkit)) {
        return {{Action::Kind::install_wheels, pip}};
    }
    return system.empty() ? Actions() : Actions{{Action::Kind::install_with_system, system}};
}

Actions advise_install(const Container& container, const std::vector<Fault>& faults, Violation& violation) {
    const Program& program = faults.front().run->program;
    std::vector<Suppliers> suppliers;
    for (const Fault& fault : faults) {
        if (component_of(fault.library)) {
            suppliers.push_back(suppliers_of(fault.library, release_to_complete(container, program)));
        } else if (const SystemPackages found = packages_with(base_name(fault.library)); !found.apt.empty()) {
            suppliers.push_back({.apt = found.apt, .conda = found.conda, .dnf = found.dnf});
        }
    }
    return advise_install(container, program, suppliers, violation);
}

}  // namespace imgcheck
