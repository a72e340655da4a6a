#include "python/python.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

Version version_of_interpreter(const FileTree& tree, const Python& python, std::string_view settings) {
    for (const std::string& text : {std::string(after(base_name(tree.real_path(python.executable)), "python")),
                                    assigned_value(settings, "version"), assigned_value(settings, "version_info")}) {
        if (const Version version = Version::parse(text); version.size() >= 2) return version.first(2);
    }
    const Strings libraries = tree.glob(python.prefix + "/lib*/python3.*");
    return libraries.empty() ? Version() : Version::parse(after(base_name(libraries.back()), "python"));
}

Strings site_directories(const std::string& prefix, const Version& version, bool is_debian, bool is_virtual = true) {
    Strings directories;
    const auto add = [&](const std::string& base, std::string_view leaf) {
        for (const char* library : {"lib64", "lib"}) {
            for (const char* flavour : {"", "t"}) {
                directories.push_back(fmt::format("{}/{}/python{}{}/{}", base, library, version.text(), flavour, leaf));
            }
        }
    };
    // Distributions patch their own Python to look under /usr/local too.
    if (prefix == "/usr") {
        add("/usr/local", "dist-packages");
        directories.emplace_back("/usr/lib/python3/dist-packages");
        add("/usr", "dist-packages");
        if (!is_debian) add("/usr/local", "site-packages");
    }
    if (prefix != "/usr" || !is_debian || is_virtual) add(prefix, "site-packages");
    return directories;
}

Strings standard_directories(const FileTree& tree, const std::string& prefix, const Python& python) {
    Strings landmarks = tree.glob(fmt::format("{}/lib*/python{}*/os.py*", prefix, python.version.text()));
    if (tree.real_path(python.executable).ends_with('t')) {
        std::ranges::stable_partition(landmarks, [](const std::string& path) { return dir_name(path).ends_with('t'); });
    }
    for (const std::string& landmark : landmarks) {
        const std::string directory = tree.real_path(dir_name(landmark));
        if (!directory.empty()) return {directory, directory + "/lib-dynload"};
    }
    return {};
}

void add_site_directory(const FileTree& tree, const std::string& directory, Strings& search_path) {
    if (!tree.is_directory(directory)) return;
    add_unique(search_path, tree.real_path(directory));
    for (const std::string& file : tree.glob(directory + "/[!.]*.pth")) {
        for (const std::string_view line : lines(tree.text(file))) {
            if (line.starts_with("import ")) continue;
            const std::string added = join_path(directory, trim(line));
            if (tree.is_directory(added)) add_unique(search_path, tree.real_path(added));
        }
    }
}

}  // namespace

std::string assigned_value(std::string_view text, std::string_view name) {
    for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
        std::string_view rest = before(text.substr(at + name.size()), "\n");
        if ((at > 0 && is_name_char(text[at - 1])) || rest.empty() || is_name_char(rest.front())) continue;
        if (rest.starts_with(':') && has(rest, "=")) rest = after(rest, "=");
        rest = trim(rest.starts_with('\'') || rest.starts_with('"') ? rest.substr(1) : rest, " \t=:,");
        if (rest.starts_with('\'') || rest.starts_with('"')) {
            return std::string(before(rest.substr(1), rest.substr(0, 1)));
        }
        return std::string(trim(rest.substr(0, rest.find_first_of(",)}"))));
    }
    return {};
}

std::optional<Python> describe_python(const FileTree& tree, const std::string& executable,
                                      const Environment& environment) {
    const Lookup file = tree.find(executable);
    if (!file.elf()) return std::nullopt;
    Python python{.executable = executable, .base_prefix = dir_name(dir_name(file.real_path))};
    // A virtual environment is known by a file beside the link, so the link is not followed to find it.
    const std::string own_prefix = tree.real_path(dir_name(dir_name(executable)));
    const bool is_virtual = tree.exists(own_prefix + "/pyvenv.cfg");
    const std::string_view settings = tree.text(own_prefix + "/pyvenv.cfg");
    const std::string home = tree.real_path(assigned_value(settings, "home"));
    if (!home.empty() && python.base_prefix == own_prefix) python.base_prefix = dir_name(home);
    python.prefix = is_virtual ? own_prefix : python.base_prefix;
    python.version = version_of_interpreter(tree, python, settings);
    python.is_conda = tree.exists(python.prefix + "/conda-meta");
    python.is_uv = !assigned_value(settings, "uv").empty();

    for (const std::string& entry : environment.entries("PYTHONPATH")) {
        if (entry.starts_with('/') && tree.is_directory(entry)) add_unique(python.search_path, tree.real_path(entry));
    }
    // A Python that was built from source for /usr leaves a README where Debian's has no folder.
    const bool is_debian =
        (tree.exists("/usr/lib/python3/dist-packages") || tree.exists("/etc/debian_version")) &&
        !tree.exists(fmt::format("/usr/lib/python{}/site-packages/README.txt", python.version.text()));
    const std::string moved_home(before(environment.get("PYTHONHOME"), ":"));
    const std::string& installation = moved_home.empty() ? python.base_prefix : moved_home;
    Strings directories = is_virtual ? site_directories(python.prefix, python.version, is_debian) : Strings();
    if (!is_virtual || is_one_of(lowercase(assigned_value(settings, "include-system-site-packages")), {"true", ""})) {
        const std::string& base = environment.get("PYTHONUSERBASE");
        if (is_one_of(environment.get("PYTHONNOUSERSITE"), {"", "0"})) {
            const Strings own =
                site_directories(base.empty() ? environment.get("HOME") + "/.local" : base, python.version, is_debian);
            for (const std::string& directory : own) add_site_directory(tree, directory, python.user_site_path);
            append(directories, own);
        }
        append(directories, site_directories(installation, python.version, is_debian, is_virtual));
    }
    for (const std::string& directory : directories) add_site_directory(tree, directory, python.site_path);
    for (const std::string& directory : directories) {
        add_unique(python.install_path, tree.is_directory(directory) ? tree.real_path(directory) : directory);
    }
    for (const std::string& directory : python.site_path) add_unique(python.search_path, directory);
    python.standard_library = standard_directories(tree, installation, python);
    if (!python.standard_library.empty()) python.is_free_threaded = python.standard_library.front().ends_with('t');
    return python;
}

Strings Python::find_all(const FileTree& tree, std::string_view pattern) const {
    Strings found;
    for (const std::string& directory : search_path) append(found, tree.glob(join_path(directory, pattern)));
    return found;
}

std::string Python::find(const FileTree& tree, std::string_view pattern) const {
    const Strings found = find_all(tree, pattern);
    return found.empty() ? "" : found.front();
}

bool Python::imports(std::string_view file_name) const {
    const std::string_view tag = after(file_name, ".");
    if (is_free_threaded && tag.starts_with("cpython-") && matches("cpython-3[0-9][0-9]t*", tag) != *is_free_threaded) {
        return false;
    }
    return tag == "so" || tag == "abi3.so" || (!version && tag.starts_with("cpython-")) ||
           matches(fmt::format("cpython-{}{}[-tmd]*.so", version.major(), version.minor()), tag);
}

Strings Python::modules(const FileTree& tree, const std::string& pattern) const {
    Strings paths = tree.glob(pattern + ".*so");
    std::erase_if(paths, [&](const std::string& path) { return !imports(base_name(path)); });
    return paths;
}

}  // namespace imgcheck
