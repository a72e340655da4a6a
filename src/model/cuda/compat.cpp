#include "cuda/compat.hpp"

#include "cuda/components.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {

CompatDriver::CompatDriver(const Lookup& file) : version(Version::parse(library_suffix(file.real_path))) {
    if (version.major() <= 1) version = {};
    if (const ElfFacts* elf = file.elf()) branches = elf->compat_branches;
}

bool CompatDriver::excludes(const Version& driver) const {
    return driver && !branches.empty() && !contains(branches, driver.major());
}

std::string CompatDriver::branch_listing() const {
    Strings names;
    for (const int branch : branches) names.push_back(std::to_string(branch));
    return listing(names, 12);
}

std::optional<CompatDriver> offered_compat_driver(const FileTree& tree) {
    const Strings files = tree.glob("/usr/local/cuda/compat/libcuda.so.*.*");
    return files.size() == 1 ? std::optional(CompatDriver(tree.find(files.front()))) : std::nullopt;
}

bool is_turned_on_by_runtime(const FileTree& tree, const std::string& directory) {
    return std::ranges::any_of(tree.glob("/etc/ld.so.conf.d/00-compat-*.conf"), [&](const std::string& file) {
        return tree.real_path(trim(tree.text(file))) == tree.real_path(directory);
    });
}

}  // namespace imgcheck
