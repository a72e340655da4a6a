#include "python/module_finder.hpp"

#include <utility>

#include "python/python_text.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

using ModuleKind = FoundModule::Kind;

bool is_always_built_in(std::string_view name) {
    return is_one_of(name, {"sys", "builtins", "marshal", "posix", "errno", "pwd", "time", "itertools", "gc", "atexit",
                            "faulthandler", "__main__"});
}

/// These are imported before the application's directories join sys.path, so it cannot shadow them.
bool is_imported_at_start(std::string_view name) {
    return is_one_of(name, {"os", "io", "abc", "codecs", "encodings", "site", "stat", "posixpath", "genericpath"});
}

/// Of several files for one module, CPython takes the highest. One with the interpreter's own tag beats all these.
int rank_of_suffix(std::string_view suffix) {
    const std::initializer_list<std::string_view> order{"pyc", "py", "so", "abi3.so"};
    return static_cast<int>(std::ranges::find(order, suffix) - order.begin()) + 1;
}

/// Not Python 2, and not one whose library is zipped, absent or moved by PYTHONHOME.
bool has_usual_layout(const FileTree& tree, const Python& python) {
    return python.version.major() == 3 && !python.standard_library.empty() &&
           is_within(python.standard_library.front(), tree.real_path(python.base_prefix)) &&
           tree.glob(python.base_prefix + "/lib/python3*.zip").empty();
}

/// Hashes of the names of all modules beneath a directory.
void collect_module_names(const Node& directory, bool is_site, std::vector<std::size_t>& hashes) {
    for (const auto& [name, child] : directory.children) {
        const bool is_module = child->is_file() ? name.ends_with(".py") || name.ends_with(".so") : !has(name, ".");
        if (is_module && !is_site) hashes.push_back(std::hash<std::string_view>()(before(name, ".")));
        if (child->is_directory()) collect_module_names(*child, name.ends_with("-packages"), hashes);
    }
}

}  // namespace

std::string absolute_module_name(std::string_view importer, bool is_package, std::string_view name) {
    if (!name.starts_with('.')) return std::string(name);
    std::string_view package = importer;
    for (bool skips = is_package; name.starts_with('.'); name.remove_prefix(1)) {
        if (std::exchange(skips, false)) continue;
        if (!has(package, ".")) return {};
        package = package.substr(0, package.rfind('.'));
    }
    return name.empty() ? std::string(package) : fmt::format("{}.{}", package, name);
}

std::string_view outline_at(const FileTree& tree, const std::string& path) {
    const Node* node = tree.find(path).node;
    return node && node->body ? node->body->source_outline() : std::string_view();
}

ModuleFinder::ModuleFinder(const FileTree& tree, const Python& python, const Strings& first, const Strings& sites)
    : tree_(tree), python_(python), has_blind_spot_(!has_usual_layout(tree, python)) {
    for (const std::string& directory : first) add_directory(directory, false);
    append(path_, python.standard_library);
    for (const std::string& directory : sites) read_site(directory);
    if (const ElfFacts* interpreter = tree.find(python.executable).elf()) {
        binaries_.push_back(interpreter);
        for (const std::string& name : interpreter->needed) {
            if (!name.starts_with("libpython")) continue;
            for (const char* directory : {"lib", "lib64", "lib/*-linux-gnu"}) {
                for (const std::string& path :
                     tree.glob(fmt::format("{}/{}/{}", python.base_prefix, directory, name))) {
                    if (const ElfFacts* library = tree.find(path).elf()) binaries_.push_back(library);
                }
            }
        }
    }
}

void ModuleFinder::read_site(const std::string& directory) {
    add_unique(path_, directory);
    for (const std::string& file : tree_.glob(directory + "/*.pth")) {
        for (const std::string_view line : lines(tree_.text(file))) {
            if (line == unfollowed_path_line) {
                has_blind_spot_ = true;
            } else if (line.starts_with("import ")) {
                add_unique(startup_modules_, std::string(after(line, " ")));
            } else {
                note_gap(join_path(directory, trim(line)));
            }
        }
    }
    for (const std::string& file : tree_.glob(directory + "/__editable__*_finder.py")) {
        for (const std::string_view line : lines(tree_.text(file))) {
            mapped_.emplace(before(line, " "), after(line, " "));
            note_gap(dir_name(after(line, " ")));
        }
    }
}

void ModuleFinder::note_gap(const std::string& directory) {
    const Node* node = tree_.find(directory).node;
    if (node && !node->is_directory()) {
        has_blind_spot_ = true;
    } else if (mount_point_.empty() && (!node || node->children.empty())) {
        mount_point_ = fold_path(directory);
    }
}

void ModuleFinder::add_directory(const std::string& directory, bool in_front) {
    const Lookup found = tree_.find(directory);
    note_gap(directory);
    if (!found || !found.node->is_directory()) return;
    if (in_front) {
        std::erase(path_, found.real_path);
        path_.insert(path_.begin(), found.real_path);
    } else {
        add_unique(path_, found.real_path);
    }
}

FoundModule ModuleFinder::find_file(const std::string& directory, const Node& node, std::string_view name) const {
    FoundModule found;
    int best = 0;
    const std::string stem = std::string(name) + ".";
    for (auto at = node.children.lower_bound(stem); at != node.children.end() && at->first.starts_with(stem); ++at) {
        const std::string_view suffix = std::string_view(at->first).substr(stem.size());
        const bool is_extension = suffix.ends_with("so") && python_.imports(at->first);
        const int rank = is_extension || suffix == "py" || suffix == "pyc" ? rank_of_suffix(suffix) : 0;
        if (rank == 0 && (matches("cpython-*.so", suffix) || matches("pypy*.so", suffix) || suffix.ends_with("pyd"))) {
            found.other_build = join_path(directory, at->first);
        }
        if (rank <= best || !(at->second->is_file() || tree_.is_file(join_path(directory, at->first)))) continue;
        best = rank;
        found.kind = suffix == "py" ? ModuleKind::source : ModuleKind::bytecode;
        if (is_extension) found.kind = ModuleKind::extension;
        found.path = join_path(directory, at->first);
    }
    return found;
}

FoundModule ModuleFinder::find_in(const Strings& directories, std::string_view name) const {
    FoundModule portions;
    for (const std::string& directory : directories) {
        const Node* node = tree_.find(directory).node;
        if (!node) continue;
        const std::string inner_path = node->children.contains(name) ? join_path(directory, name) : "";
        const Node* inner = tree_.find(inner_path).node;
        if (inner && inner->is_directory()) {
            FoundModule package = find_file(inner_path, *inner, "__init__");
            package.locations = {inner_path};
            if (package) return package;
            portions.locations.push_back(inner_path);
        }
        FoundModule file = find_file(directory, *node, name);
        if (file) return file;
        if (portions.other_build.empty()) portions.other_build = file.other_build;
    }
    if (!portions.locations.empty()) portions.kind = ModuleKind::namespace_package;
    return portions;
}

FoundModule ModuleFinder::find_mapped(std::string_view name) const {
    const auto mapped = mapped_.find(name);
    return mapped == mapped_.end() ? FoundModule() : find_in({dir_name(mapped->second)}, base_name(mapped->second));
}

FoundModule ModuleFinder::find_top(std::string_view name) const {
    if (is_always_built_in(name) || exports_module(name)) return {.kind = ModuleKind::built_in};
    FoundModule found = find_in(is_imported_at_start(name) ? python_.standard_library : path_, name);
    if (found) return found;
    if (FoundModule mapped = find_mapped(name)) return mapped;
    const auto below = mapped_.lower_bound(std::string(name) + ".");
    if (below != mapped_.end() && before(below->first, ".") == name) found.kind = ModuleKind::namespace_package;
    return found;
}

Strings ModuleFinder::portions_of(std::string_view package) const {
    Strings portions;
    for (const std::string& directory : path_) portions.push_back(join_path(directory, replace_all(package, ".", "/")));
    return portions;
}

bool ModuleFinder::exports_module(std::string_view name) const {
    const std::string function = fmt::format("PyInit_{}", name);
    const Symbol symbol(function);
    return std::ranges::any_of(binaries_, [&](const ElfFacts* elf) { return elf->defines(symbol); });
}

bool ModuleFinder::may_be_built_in(std::string_view name) const {
    // Builds differ in which of the standard library's C modules they link in, and in which of those they export.
    return name.starts_with('_') ||
           is_one_of(name, {"array", "binascii", "cmath", "fcntl", "grp", "math", "mmap", "pyexpat", "readline",
                            "resource", "select", "syslog", "termios", "unicodedata", "zipimport", "zlib"}) ||
           (python_.version < Version{3, 13} && is_one_of(name, {"audioop", "nis", "ossaudiodev", "parser", "spwd"}));
}

bool ModuleFinder::exists_elsewhere(std::string_view name) {
    if (all_names_.empty()) collect_module_names(*tree_.find("/").node, false, all_names_);
    const std::hash<std::string_view> hash;
    // setuptools supplies distutils from its own `_distutils`.
    return contains(all_names_, hash(name)) || contains(all_names_, hash(fmt::format("_{}", name)));
}

bool ModuleFinder::is_standard(const std::string& path) const {
    return !python_.standard_library.empty() && is_within(path, python_.standard_library.front()) &&
           !has(path, "-packages/");
}

}  // namespace imgcheck
