#include "packages/packages.hpp"

#include <array>

#include "packages/package_text.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string normal_name(std::string_view name) { return replace_all(replace_all(lowercase(name), "_", "-"), ".", "-"); }

std::string settled_path(const FileTree& tree, const std::string& path) {
    const std::string directory = tree.real_path(dir_name(path));
    return directory.empty() ? fold_path(path) : join_path(directory, base_name(path));
}

}  // namespace

std::string_view manager_name(Manager manager) {
    constexpr std::array names{"pip", "conda", "dpkg", "rpm", "apk"};
    return names.at(static_cast<std::size_t>(manager));
}

Version Package::lowest_accepted(std::string_view pattern) const {
    for (const std::string& requirement : requirements) {
        const std::string_view text = before(requirement, ";");
        const std::size_t end = std::min(text.find_first_of(" <>=!~(["), text.size());
        if (!matches(pattern, normal_name(text.substr(0, end)))) continue;
        for (const std::string& bound : words(has(text, "]") ? after(text, "]") : text.substr(end), " ,()")) {
            const Version lowest = Version::parse(trim(bound, ">=~"));
            if (lowest) return lowest;
        }
    }
    return {};
}

Packages::Packages(const FileTree& tree, const Strings& records) {
    for (const std::string& record : records) {
        if (base_name(record) == "conda-meta") {
            for (const std::string& file : tree.glob(record + "/*.json")) {
                read(tree, tree.text(file),
                     {.manager = Manager::conda, .root = dir_name(record), .layer = tree.layer_of(file)});
            }
            continue;
        }
        const std::string metadata = record + (record.ends_with(".dist-info") ? "/METADATA" : "/PKG-INFO");
        std::string lines(tree.text(metadata));
        // Images that are trimmed for size may keep only the directory.
        const std::string name = base_name(record).substr(0, base_name(record).rfind('.'));
        if (lines.empty()) {
            lines = fmt::format("{}{} {}\n", package_lines::package, before(name, "-"), before(after(name, "-"), "-"));
        }
        read(tree, lines.append(tree.text(record + "/RECORD")),
             {.root = dir_name(record), .layer = tree.layer_of(tree.exists(metadata) ? metadata : record)});
    }

    const std::size_t first_deb = all_.size();
    read(tree, tree.text("/var/lib/dpkg/status"), {.manager = Manager::dpkg, .root = "/"});
    for (const std::string& file : tree.glob("/var/lib/dpkg/status.d/*")) {
        read(tree, tree.text(file), {.manager = Manager::dpkg, .root = "/"});
    }
    for (std::size_t i = first_deb; i < all_.size(); ++i) {
        for (const char* suffix : {"", ":amd64", ":arm64"}) {
            add_lines(tree, tree.text(fmt::format("/var/lib/dpkg/info/{}{}.list", all_[i].name, suffix)), all_[i]);
        }
    }
    for (const char* database :
         {"/var/lib/rpm/rpmdb.sqlite", "/usr/lib/sysimage/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"}) {
        read(tree, tree.text(database), {.manager = Manager::rpm, .root = "/"});
        if (tree.exists(database)) break;
    }
    read(tree, tree.text("/lib/apk/db/installed"), {.manager = Manager::apk, .root = "/"});

    for (const Package& package : all_) {
        for (const OwnedFile& file : package.files) owners_.emplace(file.path, std::pair(&package, file.size));
    }
}

void Packages::add_lines(const FileTree& tree, std::string_view text, Package& package) {
    for (const std::string_view line : lines(text)) {
        const std::string_view value = after(line, " ");
        if (line.starts_with(package_lines::requirement)) package.requirements.emplace_back(value);
        if (line.starts_with(package_lines::file)) {
            package.files.push_back({settled_path(tree, join_path(package.root, after(value, " "))),
                                     parse_number(before(value, " ")).value_or(0)});
        }
    }
}

void Packages::read(const FileTree& tree, std::string_view text, const Package& blank) {
    const std::string separator = "\n" + std::string(package_lines::package);
    if (!text.starts_with(package_lines::package)) return;
    for (text = after(text, " "); !text.empty(); text = after(text, separator)) {
        Strings fields = split(before(text, "\n"), " ");
        fields.resize(3);
        Package& package = all_.emplace_back(blank);
        package.name = blank.manager == Manager::pip ? normal_name(fields[0]) : fields[0];
        package.version = fields[1];
        package.build = fields[2];
        add_lines(tree, after(before(text, separator), "\n"), package);
    }
}

std::vector<const Package*> Packages::owners(const std::string& real_path) const {
    std::vector<const Package*> found;
    for (auto [at, end] = owners_.equal_range(real_path); at != end; ++at) add_unique(found, at->second.first);
    std::ranges::stable_sort(found, {}, &Package::layer);
    return found;
}

const Package* Packages::owner(const Lookup& file) const {
    // Some wheels were signed after their sizes were recorded, so a size only breaks ties.
    const auto [first, last] = owners_.equal_range(file.real_path);
    const auto best = std::ranges::max_element(first, last, {}, [&](const auto& entry) {
        return std::pair(entry.second.second == file.node->size, entry.second.first->layer);
    });
    return best == last ? nullptr : best->second.first;
}

const Package* Packages::find(const Strings& roots, std::string_view pattern) const {
    for (const std::string& root : roots) {
        const Package* best = nullptr;
        for (const Package& package : all_) {
            if (package.root == root && matches(pattern, package.name) && (!best || package.layer > best->layer)) {
                best = &package;
            }
        }
        if (best) return best;
    }
    return nullptr;
}

}  // namespace imgcheck
