#include "cuda/inventory.hpp"

#include <set>

#include "cuda/components.hpp"
#include "python/python.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The start of `path` up to the name that follows `marker`, or nothing.
std::string through_name_after(const std::string& path, std::string_view marker) {
    const std::size_t at = path.rfind(marker);
    return at == std::string::npos ? "" : path.substr(0, path.find('/', at + marker.size()));
}

int number_after(std::string_view text, std::string_view marker) {
    const std::size_t at = text.rfind(marker);
    const int major = at == std::string_view::npos ? 0 : Version::parse(text.substr(at + marker.size())).major();
    return major >= 9 && major < 30 ? major : 0;
}

std::string version_lines(std::string_view bytes) {
    return matching_lines(bytes, {"#define CUDNN_[MP]*", "CUDA Version *"});
}

std::string toolkit_version(std::string_view bytes) {
    const std::string version = Json::try_parse(bytes).value_or(Json())["cuda"]["version"].text();
    return version.empty() ? "" : "CUDA Version " + version;
}

}  // namespace

TextKinds cuda_text_kinds() {
    return {{{"cudnn_version*.h", "version.txt"}, small_text, version_lines},
            {{"version.json"}, small_text, toolkit_version}};
}

int Installation::layer() const {
    return std::ranges::max_element(bytes_by_layer, {}, [](const auto& entry) { return entry.second; })->first;
}

Inventory::Inventory(const FileTree& tree)
    : catalog(tree), packages(tree, catalog.package_records), imports(tree, packages), tree_(tree) {
    std::map<std::pair<std::string, int>, Installation> by_place;
    std::set<const ElfFacts*> counted;
    for (const auto& [path, elf] : catalog.elf_files) {
        if (!component_of(path) || has(path, "/stubs/") || is_tool_path(path)) continue;
        const Lookup file = tree.find(path);
        const Installation place = locate(file);
        // Wheels of two majors share one directory.
        const int major = place.source == "pip" ? cuda_major_of(file) : 0;
        Installation& installation = by_place.try_emplace({place.root, major}, place).first->second;
        installation.files.push_back(path);
        installation.bytes_by_layer[file.node->layer] += file.node->size;
        if (counted.insert(elf).second) installation.size += file.node->size;
    }
    for (auto& [place, installation] : by_place) {
        find_version(installation);
        installations_.push_back(std::move(installation));
    }
}

Installation Inventory::locate(const Lookup& file) const {
    const std::string& path = file.real_path;
    if (const std::string_view inner = path_in_site(path); !inner.empty()) {
        const std::string package = join_path(site_directory_of(path), before(inner, "/"));
        const bool is_nvidias = is_one_of(base_name(package), {"nvidia", "cusparselt"});
        return {.root = is_nvidias ? dir_name(package) + "/nvidia" : package, .source = is_nvidias ? "pip" : "bundled"};
    }
    if (const std::string artifact = through_name_after(path, "/artifacts/"); base_name(artifact).size() == 40) {
        return {.root = artifact, .source = "julia"};
    }
    for (std::string directory = dir_name(path); directory != "/"; directory = dir_name(directory)) {
        if (tree_.exists(directory + "/conda-meta")) return {.root = directory, .source = "conda"};
        if (matches_any({"cuda", "cuda-[0-9]*"}, base_name(directory)) || tree_.exists(directory + "/targets")) {
            return {.root = directory, .source = "system"};
        }
    }
    const bool is_system =
        matches_any({"/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu", "/usr/local/lib", "/lib*"}, dir_name(path));
    return {.root = dir_name(path), .source = is_system ? "system" : "bundled"};
}

void Inventory::find_version(Installation& installation) const {
    Version major;
    Version of_runtime;
    bool has_toolkit = false;
    for (const std::string& path : installation.files) {
        const Lookup file = tree_.find(path);
        const Component& component = *component_of(path);
        const Version release = release_of(file);
        has_toolkit = has_toolkit || component.is_in_toolkit();
        add_unique(installation.add_ons,
                   std::string(trim(fmt::format("{} {}", component.title, release.first(3).text()))));
        if (const int own = major ? 0 : cuda_major_of(file); own != 0) major = Version{own};
        const bool follows_toolkit = component.stem == "cudart" || (component.stem == "nvrtc" && !of_runtime);
        if (follows_toolkit && release.size() > 1) of_runtime = release.first(2);
    }
    if (has_toolkit) installation.add_ons.clear();
    const std::string stated = fmt::format("{}{}", tree_.text(installation.root + "/version.json"),
                                           tree_.text(installation.root + "/version.txt"));
    const Distribution* pin = packages.find({installation.root}, "cuda-version");
    for (const Version& version :
         {Version::parse(after(stated, "CUDA Version ")), of_runtime, Version::parse(pin ? pin->version : ""),
          Version::parse(after(base_name(installation.root), "cuda-")), major}) {
        if (!installation.version) installation.version = version.first(2);
    }
}

Version Inventory::release_of(const Lookup& file) const {
    const Component* component = component_of(file.real_path);
    if (!file || !component) return {};
    const Distribution* owner = packages.owner(file);
    if (owner && owner->manager == Manager::pip && owner->name.starts_with("nvidia-")) {
        return Version::parse(owner->version);
    }
    Version in_name = Version::parse(library_suffix(file.real_path));
    if (in_name.size() >= 3) return in_name;
    if (owner && owner->manager != Manager::pip && has(owner->name, component->wheel)) {
        return Version::parse(owner->version);
    }
    const std::string_view header = tree_.text(dir_name(file.real_path) + "/../include/cudnn_version.h");
    if (component->wheel != "cudnn" || header.empty()) return {};
    return Version::parse(fmt::format("{}.{}.{}", assigned_value(header, "CUDNN_MAJOR"),
                                      assigned_value(header, "CUDNN_MINOR"),
                                      assigned_value(header, "CUDNN_PATCHLEVEL")));
}

Version Inventory::release_of_tool(const Lookup& file) const {
    if (const ElfFacts* elf = file.elf(); elf && elf->toolkit != 0) {
        return Version{elf->toolkit / 10, elf->toolkit % 10};
    }
    return release_around(file);
}

Version Inventory::release_around(const Lookup& file) const {
    const Installation* toolkit = find_first(installations_, [&](const Installation& one) {
        return one.source == "system" && file &&
               (dir_name(file.real_path) == one.root + "/bin" || contains(one.files, file.real_path));
    });
    return toolkit ? toolkit->version : Version();
}

int Inventory::cuda_major_of(const Lookup& file) const {
    const ElfFacts* elf = file.elf();
    if (!elf) return 0;
    if (const std::vector<int> own = cuda_majors_of(elf->soname); own.size() == 1) return own.front();
    if (const Distribution* owner = packages.owner(file)) {
        for (const int major : {number_after(owner->name, "-cu"), number_after(owner->name, "-cuda-"),
                                number_after(owner->version, "cuda")}) {
            if (major != 0) return major;
        }
    }
    for (const char* marker : {"/nvidia/cu", "/cuda-"}) {
        if (const int major = number_after(file.real_path, marker);
            major != 0 && component_of(elf->soname) && component_of(elf->soname)->is_in_toolkit()) {
            return major;
        }
    }
    // cuDNN's front library names nothing; the part beside it does.
    const Strings parts =
        library_stem(elf->soname) == "cudnn"
            ? tree_.glob(fmt::format("{}/libcudnn_*.so.{}", dir_name(file.real_path), library_suffix(elf->soname)))
            : Strings();
    Strings names = elf->mentioned_libraries();
    for (const std::string& part : parts) {
        if (const ElfFacts* facts = tree_.find(part).elf()) append(names, facts->mentioned_libraries());
    }
    std::set<int> majors;
    for (const std::string& name : names) {
        if (const std::vector<int> possible = cuda_majors_of(name); possible.size() == 1) {
            majors.insert(possible.front());
        }
    }
    return majors.size() == 1 ? *majors.begin() : 0;
}

}  // namespace imgcheck
