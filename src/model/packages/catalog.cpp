#include "packages/catalog.hpp"

#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

bool is_interpreter_name(std::string_view name) {
    return name == "python" || name == "python3" ||
           (name.starts_with("python3.") && parse_number(trim(after(name, "."), "t")).has_value());
}

bool is_scratch(const std::string& path, const Node& directory) {
    const std::string name = base_name(path);
    // Poetry and others keep real environments under ~/.cache, so caches are told by their own layout.
    if (is_one_of(name, {"CMakeFiles", "__pycache__", ".git"}) || path == "/var/cache") return true;
    if (name == "pkgs") {
        return directory.children.contains("urls.txt") || directory.children.contains("cache") ||
               std::ranges::any_of(directory.children,
                                   [](const auto& child) { return child.second->children.contains("info"); });
    }
    if (!has(name, "-") && !has(name, ".") && !has(path, "cache")) return false;
    static const Strings patterns{
        "*/archive-v[0-9]",    "*/sdists-v[0-9]",      "*/wheels-v[0-9]",       "*/builds-v[0-9]",
        "*/built-wheels-v*",   "*/.cache/pip",         "*/.cache/bazel",        "*/cache/rattler",
        "*/.cache/rattler",    "*/pypoetry/cache",     "*/pypoetry/artifacts",  "/tmp/pip-*",
        "*/build/lib.linux-*", "*/build/temp.linux-*", "*/build/bdist.linux-*", "*/conda-bld"};
    return matches_any(patterns, path);
}

}  // namespace

bool is_tool_path(std::string_view path) {
    static const Strings patterns{"*/nsight*/*", "*/compute-sanitizer/*", "*/libnvvp/*", "*/extras/debugger/*",
                                  "*/extras/demo_suite/*"};
    return matches_any(patterns, lowercase(path));
}

Catalog::Catalog(const FileTree& tree) {
    tree.walk("/", [&](const std::string& path, const Node& node) {
        const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
        if (node.is_directory()) {
            if (name.ends_with(".dist-info") || name.ends_with(".egg-info") || name == "conda-meta") {
                package_records.push_back(path);
            }
            if (name == "packages" && (node.children.contains("CUDA") || node.children.contains("CUDACore"))) {
                julia_depots.push_back(dir_name(path));
            }
            if (!is_scratch(path, node)) return true;
            tree.walk(path, [&](const std::string& inner, const Node& file) {
                if (file.elf()) scratch_libraries.emplace(base_name(inner), inner);
                return true;
            });
            return false;
        }
        if (has(name, ".so")) libraries.emplace(name, path);
        if (node.elf()) elf_files.emplace_back(path, node.elf());
        if (is_interpreter_name(name) && dir_name(path).ends_with("/bin") && !is_tool_path(path)) {
            interpreters.push_back(path);
        }
        if (is_one_of(name, {"ptxas", "nvcc", "libdevice.10.bc"})) compiler_files.push_back(path);
        return true;
    });
}

std::span<const ElfFile> Catalog::elf_files_in(const std::string& directory) const {
    // The walk finishes `a/` before it comes to `a-1`, so a slash sorts before everything else.
    const auto rank = [](char c) { return c == '/' ? 0 : static_cast<unsigned char>(c); };
    const auto first = std::ranges::partition_point(elf_files, [&](const ElfFile& file) {
        return std::ranges::lexicographical_compare(file.first, directory, {}, rank, rank);
    });
    return {first, std::find_if(first, elf_files.end(),
                                [&](const ElfFile& file) { return !is_within(file.first, directory); })};
}

Strings Catalog::libraries_like(std::string_view pattern) const {
    const std::string_view start = pattern.substr(0, pattern.find_first_of("*?["));
    Strings paths;
    for (auto at = libraries.lower_bound(start); at != libraries.end() && at->first.starts_with(start); ++at) {
        if (matches(pattern, at->first)) paths.push_back(at->second);
    }
    return paths;
}

}  // namespace imgcheck
