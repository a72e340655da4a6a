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

bool has_usual_layout(const FileTree& tree, const Python& python) {
    return python.version.major() == 3 && !python.standard_library.empty() &&
           is_within(python.standard_library.front(), tree.real_path(python.base_prefix)) &&
           tree.glob(python.base_prefix + "/lib/python3*.zip").empty();
}

/// Whether a source lies in it, or for a namespace package one level further down.
bool holds_source(const Node& directory, int levels) {
    return std::ranges::any_of(directory.children, [&](const auto& child) {
        return child.first.ends_with(".py") || (levels > 1 && holds_source(*child.second, levels - 1));
    });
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

ModuleFinder::ModuleFinder(const FileTree& tree, const Distributions& packages, const Python& python,
                           const std::string& script_directory, const Strings& first, const Strings& sites)
    : tree_(tree), packages_(packages), python_(python), knows_standard_library_(has_usual_layout(tree, python)) {
    if (!script_directory.empty()) add_directory(script_directory, false);
    if (!entries_.empty() && !contains(first, script_directory)) script_directory_ = entries_.front();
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
    add_unique(entries_, directory);
    // setuptools' .pth file installs a finder that supplies it.
    if (tree_.exists(directory + "/distutils-precedence.pth")) has_distutils_ = true;
    for (const std::string& file : tree_.glob(directory + "/[!.]*.pth")) {
        for (const std::string_view line : lines(tree_.text(file))) {
            if (line == unfollowed_path_line) {
                has_computed_entries_ = true;
            } else if (line.starts_with("import ")) {
                add_unique(startup_modules_, std::string(after(line, " ")));
            } else {
                note_entry(join_path(directory, trim(line)));
            }
        }
    }
    for (const std::string& file : tree_.glob(directory + "/__editable__*_finder.py")) {
        for (const std::string_view line : lines(tree_.text(file))) {
            mapped_.emplace(before(line, " "), after(line, " "));
            note_entry(dir_name(after(line, " ")));
        }
    }
}

void ModuleFinder::note_entry(const std::string& directory) {
    const Lookup found = tree_.find(directory);
    const std::string path = found ? found.real_path : fold_path(directory);
    add_unique(entries_, path);
    // Nothing is mounted into an environment, and conda's own .pth file names folders that it never has.
    const bool is_own = python_.prefix != "/" && is_within(path, join_path(python_.prefix, "lib"));
    if (found && !found.node->is_directory()) {
        archive_ = path;
    } else if (mount_point_.empty() && !is_own && (!found || found.node->children.empty())) {
        mount_point_ = path;
    }
}

void ModuleFinder::add_directory(const std::string& directory, bool in_front) {
    const Lookup found = tree_.find(directory);
    note_entry(directory);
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
    static const Strings private_names = words(
        "_abc _ast _asyncio _bisect _blake2 _bz2 _codecs* _collections _contextvars _crypt _csv _ctypes _curses* "
        "_datetime _dbm _decimal _elementtree _frozen_importlib* _functools _gdbm _hashlib _heapq _hmac _imp _interp* "
        "_io _json _locale _lsprof _lzma _md5 _multibytecodec _multiprocessing _opcode _operator _peg_parser _pickle "
        "_posix* _queue _random _sha* _signal _socket _sqlite3 _sre _ssl _stat _statistics _string _struct "
        "_suggestions _symtable _sysconfig* _test* _thread _tkinter _tokenize _tracemalloc _types _typing _uuid "
        "_warnings _weakref _xx* _zoneinfo _zstd __*");
    return matches_any(private_names, name) || (name == "distutils" && has_distutils_) ||
           is_one_of(name, {"array", "binascii", "cmath", "fcntl", "grp", "math", "mmap", "pyexpat", "readline",
                            "resource", "select", "syslog", "termios", "unicodedata", "zipimport", "zlib"}) ||
           (python_.version < Version{3, 13} && is_one_of(name, {"audioop", "nis", "ossaudiodev", "parser", "spwd"}));
}

std::pair<const Distribution*, std::string> ModuleFinder::find_recorded(const Strings& directories,
                                                                        std::string_view name) const {
    for (const std::string& directory : directories) {
        const std::string stem = join_path(directory, name);
        for (const std::string& path : {stem + ".py", stem + "/__init__.py"}) {
            if (const Distribution* wheel = packages_.wheel_listing(path)) return {wheel, path};
        }
        for (const Distribution* wheel : packages_.wheels_around(stem)) {
            for (const std::string_view file :
                 wheel->files_from(std::string(trim(stem.substr(wheel->root.size()), "/")) + ".")) {
                if (python_.imports(base_name(file))) return {wheel, join_path(wheel->root, file)};
            }
        }
    }
    return {};
}

Strings ModuleFinder::holders_of(const std::string& folder, std::string_view name) {
    const auto [entry, is_new] = names_.try_emplace(folder);
    Names& names = entry->second;
    std::vector<const Node*> nodes;
    if (const Node* top = is_new ? tree_.find(folder).node : nullptr) {
        nodes.push_back(top);
        names.directories.push_back(folder);
    }
    for (std::size_t at = 0; at < nodes.size(); ++at) {
        for (const auto& [file, node] : nodes[at]->children) {
            const bool is_folder = node->is_directory() && file != "__pycache__";
            if (is_folder ? holds_source(*node, 2) : file.ends_with(".py") || file.ends_with(".so")) {
                names.modules.emplace_back(before(file, "."), at);
            }
            if (!is_folder) continue;
            nodes.push_back(node.get());
            names.directories.push_back(join_path(names.directories[at], file));
        }
    }
    const std::size_t dot = name.rfind('.');
    const std::string parents = dot == std::string_view::npos ? "" : "/" + replace_all(name.substr(0, dot), ".", "/");
    Strings holders;
    for (const auto& [module, at] : names.modules) {
        if (module != name.substr(dot + 1) || !names.directories[at].ends_with(parents)) continue;
        holders.push_back(names.directories[at].substr(0, names.directories[at].size() - parents.size()));
    }
    return holders;
}

bool ModuleFinder::is_standard(const std::string& path) const {
    return !python_.standard_library.empty() && is_within(path, python_.standard_library.front()) &&
           path_in_site(path).empty();
}

bool ModuleFinder::is_library(const std::string& path) const {
    return !path_in_site(path).empty() || is_standard(path) || packages_.wheel_listing(path);
}

}  // namespace imgcheck
