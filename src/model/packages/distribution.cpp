#include "packages/distribution.hpp"

#include <array>
#include <utility>

#include "packages/package_text.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string settled_path(const FileTree& tree, const std::string& path) {
    const std::string directory = tree.real_path(dir_name(path));
    return directory.empty() ? fold_path(path) : join_path(directory, base_name(path));
}

}  // namespace

std::string_view manager_name(Manager manager) {
    constexpr std::array names{"pip", "conda", "dpkg", "rpm", "apk"};
    return names.at(static_cast<std::size_t>(manager));
}

Version Distribution::lowest_accepted(std::string_view pattern) const {
    for (const Requirement& requirement : requirements) {
        if (!matches(pattern, requirement.name)) continue;
        for (const std::string& bound : words(requirement.specifier, ",")) {
            const Version lowest = Version::parse(trim(bound, ">=~"));
            if (lowest) return lowest;
        }
    }
    return {};
}

std::span<const std::string_view> Distribution::files_from(std::string_view start) const {
    const auto first = std::ranges::lower_bound(files, start);
    return {first,
            std::partition_point(first, files.end(), [&](std::string_view one) { return one.starts_with(start); })};
}

std::string site_directory_of(std::string_view path) {
    const std::string_view inner = path_in_site(path);
    return inner.empty() ? "" : std::string(path.substr(0, path.size() - inner.size() - 1));
}

std::string_view path_in_site(std::string_view path) {
    std::string_view inner;
    for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
        const std::size_t at = path.rfind(folder);
        if (at != std::string_view::npos) path = inner = path.substr(at + folder.size());
    }
    return inner;
}

Distributions::Distributions(const FileTree& tree, const Strings& records) {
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
        const std::size_t known = all_.size();
        read(tree, lines,
             {.root = dir_name(record), .layer = tree.layer_of(tree.exists(metadata) ? metadata : record)});
        if (all_.size() > known) add_record(tree, tree.text(record + "/RECORD"), all_.back());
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

    for (const Distribution& package : all_) {
        for (const OwnedFile& file : package.binaries) owners_.emplace(file.path, std::pair(&package, file.size));
    }
}

void Distributions::add_lines(const FileTree& tree, std::string_view text, Distribution& package) {
    for (const std::string_view line : lines(text)) {
        const std::string_view value = after(line, " ");
        if (line.starts_with(package_lines::file)) {
            package.binaries.push_back({settled_path(tree, join_path(package.root, after(value, " "))),
                                        parse_number(before(value, " ")).value_or(0)});
        }
    }
}

void Distributions::add_record(const FileTree& tree, std::string_view text, Distribution& wheel) {
    add_lines(tree, text, wheel);
    for (const std::string_view line : lines(text)) {
        wheel.files.push_back(line.starts_with(package_lines::file) ? after(after(line, " "), " ") : after(line, " "));
    }
    if (!std::ranges::is_sorted(wheel.files)) std::ranges::sort(wheel.files);
    std::string_view last;
    for (const std::string_view file : wheel.files) {
        const std::string_view top = before(file, "/");
        if (top != std::exchange(last, top) && top != "..") {
            add_unique(by_top_name_[join_path(wheel.root, top)], &wheel);
        }
    }
}

void Distributions::read(const FileTree& tree, std::string_view text, const Distribution& blank) {
    const std::string separator = "\n" + std::string(package_lines::package);
    if (!text.starts_with(package_lines::package)) return;
    for (text = after(text, " "); !text.empty(); text = after(text, separator)) {
        Strings fields = split(before(text, "\n"), " ");
        fields.resize(3);
        Distribution& package = all_.emplace_back(blank);
        package.name = blank.manager == Manager::pip ? project_name(fields[0]) : fields[0];
        package.version = fields[1];
        package.build = fields[2];
        const std::string_view rest = after(before(text, separator), "\n");
        package.requirements = requirements_listed(rest);
        add_lines(tree, rest, package);
    }
}

std::vector<const Distribution*> Distributions::owners(const std::string& real_path) const {
    std::vector<const Distribution*> found;
    for (auto [at, end] = owners_.equal_range(real_path); at != end; ++at) add_unique(found, at->second.first);
    std::ranges::stable_sort(found, {}, &Distribution::layer);
    return found;
}

const Distribution* Distributions::owner(const Lookup& file) const {
    // Some wheels were signed after their sizes were recorded, so a size only breaks ties.
    const auto [first, last] = owners_.equal_range(file.real_path);
    const auto best = std::ranges::max_element(first, last, {}, [&](const auto& entry) {
        return std::pair(entry.second.second == file.node->size, entry.second.first->layer);
    });
    return best == last ? nullptr : best->second.first;
}

std::vector<const Distribution*> Distributions::wheels_around(std::string_view path) const {
    for (; path.size() > 1 && has(path, "/"); path = path.substr(0, path.rfind('/'))) {
        if (const auto found = by_top_name_.find(path); found != by_top_name_.end()) return found->second;
    }
    return {};
}

const Distribution* Distributions::wheel_listing(std::string_view path) const {
    const Distribution* newest = nullptr;
    for (const Distribution* wheel : wheels_around(path)) {
        const bool lists_it = std::ranges::binary_search(wheel->files, trim(path.substr(wheel->root.size()), "/"));
        if (lists_it && (!newest || wheel->layer > newest->layer)) newest = wheel;
    }
    return newest;
}

const Distribution* Distributions::find(const Strings& roots, std::string_view pattern) const {
    for (const std::string& root : roots) {
        const Distribution* best = nullptr;
        for (const Distribution& package : all_) {
            if (package.root == root && matches(pattern, package.name) && (!best || package.layer > best->layer)) {
                best = &package;
            }
        }
        if (best) return best;
    }
    return nullptr;
}

}  // namespace imgcheck
