#include "loader/system.hpp"

#include <elf.h>

#include <set>

#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/version.hpp"

namespace imgcheck {
namespace {

void read_configuration(const FileTree& tree, const std::string& file, Strings& seen, Strings& directories) {
    if (contains(seen, tree.real_path(file)) || seen.size() > 1000) return;
    seen.push_back(tree.real_path(file));
    for (const std::string_view line : lines(tree.text(file))) {
        if (line.starts_with('/')) directories.emplace_back(trim(before(line, "=")));
        if (!line.starts_with("include")) continue;
        for (const std::string& pattern : words(after(line, "include"))) {
            for (const std::string& included : tree.glob(join_path(dir_name(file), pattern))) {
                read_configuration(tree, included, seen, directories);
            }
        }
    }
}

struct IndexedFile {
    std::string name;
    bool is_link = false;
};

/// For each name that ldconfig would enter for this directory, the file behind it.
std::map<std::string, IndexedFile> index_directory(const FileTree& tree, const std::string& directory,
                                                   std::uint16_t machine) {
    std::map<std::string, IndexedFile> best;
    for (const auto& [name, node] : tree.find(directory).node->children) {
        if (!(name.starts_with("lib") || name.starts_with("ld-")) || !has(name, ".so")) continue;
        const ElfFacts* elf = node->is_symlink() ? tree.find(join_path(directory, name)).elf() : node->elf();
        if (!elf || elf->machine != machine || elf->type != ET_DYN || !elf->defect.empty()) continue;
        const std::string& soname = elf->soname.empty() ? name : elf->soname;
        // Only a soname link or a `.so` link counts as one. Any other is filed under its target's soname.
        const bool is_link =
            node->is_symlink() && (name == soname || (name.ends_with(".so") && soname.starts_with(name)));
        if (has(soname, "/")) continue;
        const auto [known, is_new] = best.try_emplace(is_link ? name : soname, IndexedFile{name, is_link});
        IndexedFile& old = known->second;
        if (!is_new && (old.is_link == is_link ? natural_less(old.name, name) : old.is_link)) old = {name, is_link};
    }
    return best;
}

std::string path_lines(std::string_view bytes) { return matching_lines(bytes, {"/*", "include[ \t]*", "lib*.so*"}); }

}  // namespace

TextKinds loader_text_kinds() {
    return {{{"ld.so.cache"}, large_text, verbatim},
            {{"*.conf", "ld.so.preload", "ld-musl-*.path"}, small_text, path_lines}};
}

std::uint16_t machine_of_architecture(std::string_view architecture) {
    if (architecture == "arm64") return EM_AARCH64;
    return architecture == "ppc64le" ? EM_PPC64 : EM_X86_64;
}

std::string_view processor_of(const ElfFacts& elf) {
    for (const char* architecture : {"amd64", "arm64", "ppc64le"}) {
        if (machine_of_architecture(architecture) == elf.machine) return architecture;
    }
    return "another processor";
}

Strings default_directories(const FileTree& tree, std::uint16_t machine) {
    static const std::map<std::uint16_t, std::string> triplets{{EM_X86_64, "x86_64-linux-gnu"},
                                                               {EM_AARCH64, "aarch64-linux-gnu"},
                                                               {EM_PPC64, "powerpc64le-linux-gnu"},
                                                               {EM_386, "i386-linux-gnu"}};
    const std::string triplet = triplets.contains(machine) ? triplets.at(machine) : "";
    Strings multiarch{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib", "/usr/lib"};
    const auto has_libc = [&](const std::string& directory) { return tree.exists(directory + "/libc.so.6"); };
    if (has_libc(multiarch[0]) || has_libc(multiarch[1])) return multiarch;
    if (has_libc("/lib64") || has_libc("/usr/lib64")) return {"/lib64", "/usr/lib64"};
    return has_libc("/usr/lib") || has_libc("/lib") ? Strings{"/lib", "/usr/lib"} : multiarch;
}

Strings configured_directories(const FileTree& tree) {
    Strings seen;
    Strings directories;
    read_configuration(tree, "/etc/ld.so.conf", seen, directories);
    return directories;
}

System System::as_shipped(FileTree tree) {
    LdCache cache = LdCache::parse(tree.text("/etc/ld.so.cache"));
    return {std::move(tree), std::move(cache)};
}

void System::run_ldconfig(std::uint16_t machine, const Strings& first_directories) {
    Strings directories = first_directories;
    append(directories, configured_directories(tree));
    append(directories, default_directories(tree, machine));
    Strings levels = hardware_levels(machine);
    levels.emplace_back();
    cache = {};
    std::set<std::string> seen;
    for (const std::string& base : directories) {
        for (const std::string& level : levels) {
            const std::string directory = level.empty() ? base : join_path(base, "glibc-hwcaps/" + level);
            if (!tree.is_directory(directory) || !seen.insert(tree.real_path(directory)).second) continue;
            for (const auto& [name, file] : index_directory(tree, directory, machine)) {
                const std::string path = join_path(directory, name);
                const Node* old = tree.entry(path);
                if ((!old || old->is_symlink()) &&
                    tree.find(path).node != tree.find(join_path(directory, file.name)).node) {
                    tree.put(path, {.kind = EntryKind::symlink, .layer = -1, .link_target = file.name});
                }
                cache.add(name, {path, machine, level});
            }
        }
    }
}

}  // namespace imgcheck
