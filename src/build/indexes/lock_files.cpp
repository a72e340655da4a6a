#include "indexes/lock_files.hpp"

#include <map>
#include <set>

#include "indexes/project_metadata.hpp"
#include "indexes/wheel_resolver.hpp"
#include "packages/python_version.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

void check_python(const Json& lock, const WheelPlatform& platform) {
    const std::string& wanted = lock["requires-python"].text();
    if (specifier_accepts(wanted, platform.full_python())) return;
    fail("it is for Python {}, and the image has {}", wanted, platform.python.text());
}

/// `folder` holds the wheels whose path is only a name.
PackageFile locked_file(const Json& package, const Json::Array& wheels, const std::string& folder, bool has_source,
                        const WheelPlatform& platform) {
    PackageFiles files;
    for (const Json& wheel : wheels) {
        const std::string path = wheel["path"].text().empty() ? folder : join_path(folder, wheel["path"].text());
        PackageFile& file = files.emplace_back(PackageFile::at(wheel.has_member("url") ? wheel["url"].text() : path));
        if (wheel["hash"].text().starts_with("sha256:")) file.digest = wheel["hash"].text();
        if (wheel["hashes"].has_member("sha256")) file.digest = "sha256:" + wheel["hashes"]["sha256"].text();
        file.size = parse_number(wheel["size"].text()).value_or(0);
    }
    const PackageFile* best = best_of_release(files, platform);
    if (best && best->is_wheel()) return *best;
    if (!best && !has_source) {
        fail("{} {} has no wheel for {}", package["name"].text(), package["version"].text(), platform.text());
    }
    const Json& archive = package["sdist"];
    PackageFile source = best ? *best : PackageFile::at(archive["url"].text());
    if (archive["hash"].text().starts_with("sha256:")) source.digest = archive["hash"].text();
    if (archive["hashes"].has_member("sha256")) source.digest = "sha256:" + archive["hashes"]["sha256"].text();
    if (const std::string& git = package["source"]["git"].text(); !git.empty()) {
        const std::string folder_in_git(before(before(after(git, "subdirectory="), "&"), "#"));
        source.location = fmt::format("git+{}@{}#subdirectory={}", before(before(git, "?"), "#"), after(git, "#"),
                                      replace_all(folder_in_git, "%2F", "/"));
    } else if (const Json& vcs = package["vcs"]; vcs["type"].text() == "git") {
        source.location = fmt::format("git+{}@{}#subdirectory={}", vcs["url"].text(), vcs["commit-id"].text(),
                                      vcs["subdirectory"].text());
    }
    source.name = package["name"].text();
    source.version = package["version"].text();
    return source;
}

class UvLockWalk {
public:
    UvLockWalk(const Json& lock, const WheelPlatform& platform, const LockSelection& selection)
        : lock_(lock), platform_(platform), selection_(selection) {
        for (const Json& package : lock["package"].items()) packages_.emplace(package["name"].text(), &package);
    }

    Locked read() {
        std::vector<const Json*> roots;
        const Strings members = lock_["manifest"]["members"].texts();
        for (const auto& [name, package] : packages_) {
            const bool is_root = directory_of(*package) == ".";
            if (selection_.members.empty()
                    ? is_root
                    : (is_root || contains(members, name)) && matches_any(selection_.members, name)) {
                roots.push_back(package);
            }
        }
        if (roots.empty() && !selection_.members.empty()) fail("it has no member {}", selection_.members.front());
        // A workspace without a project of its own installs all its members.
        for (const std::string& name : roots.empty() ? members : Strings()) {
            roots.push_back(&package_for(Json::Object{{"name", name}}));
        }
        for (const Json* root : roots) note_conflict_items(*root);
        for (const Json* root : roots) {
            if (selection_.has_dependencies) visit(*root, chosen_extras(*root));
            add_groups((*root)["dev-dependencies"]);
        }
        add_groups(lock_["manifest"]["dependency-groups"]);
        return std::move(locked_);
    }

private:
    static std::string directory_of(const Json& package) {
        const Json& source = package["source"];
        return source["editable"].text() + source["virtual"].text() + source["directory"].text();
    }

    bool is_chosen_group(const std::string& group) const {
        return matches_any(selection_.groups, group) && !contains(selection_.excluded_groups, group);
    }

    Strings chosen_extras(const Json& root) const {
        Strings extras;
        for (const auto& [extra, unused] : root["optional-dependencies"].members()) {
            if (matches_any(selection_.extras, extra)) extras.push_back(extra);
        }
        return extras;
    }

    /// Where extras or groups conflict, markers name them as `extra-LENGTH-PROJECT-EXTRA`.
    void note_conflict_items(const Json& root) {
        const std::string& name = root["name"].text();
        for (const std::string& extra : chosen_extras(root)) {
            conflict_items_.push_back(fmt::format("extra-{}-{}-{}", name.size(), name, extra));
        }
        for (const auto& [group, unused] : root["dev-dependencies"].members()) {
            if (is_chosen_group(group)) {
                conflict_items_.push_back(fmt::format("group-{}-{}-{}", name.size(), name, group));
            }
        }
    }

    void add_groups(const Json& groups) {
        for (const auto& [group, dependencies] : groups.members()) {
            if (is_chosen_group(group)) follow(dependencies);
        }
    }

    const Json& package_for(const Json& dependency) const {
        for (auto [at, end] = packages_.equal_range(dependency["name"].text()); at != end; ++at) {
            const auto agrees = [&, package = at->second](const char* key) {
                return !dependency.has_member(key) || dependency[key].compact() == (*package)[key].compact();
            };
            if (agrees("version") && agrees("source")) return *at->second;
        }
        fail("it names {}, and has no such package", dependency["name"].text());
    }

    void follow(const Json& dependencies) {
        for (const Json& dependency : dependencies.items()) {
            if (!platform_.holds(dependency["marker"].text(), conflict_items_)) continue;
            visit(package_for(dependency), dependency["extra"].texts());
        }
    }

    void visit(const Json& package, const Strings& extras) {
        if (seen_.emplace(&package, "").second) {
            follow(package["dependencies"]);
            add(package);
        }
        for (const std::string& extra : extras) {
            if (seen_.emplace(&package, extra).second) follow(package["optional-dependencies"][extra]);
        }
    }

    void add(const Json& package) {
        const Json& source = package["source"];
        if (source.has_member("virtual")) return;
        if (!directory_of(package).empty()) {
            locked_.projects.push_back({package["name"].text(), directory_of(package), source.has_member("editable")});
            return;
        }
        const std::string& registry = source["registry"].text();
        locked_.files.push_back(locked_file(package, package["wheels"].items(), registry + source["path"].text(),
                                            package.has_member("sdist") || source.has_member("git"), platform_));
        if (has(registry, "://")) locked_.files.back().index = registry;
    }

    const Json& lock_;
    const WheelPlatform& platform_;
    const LockSelection& selection_;
    std::multimap<std::string, const Json*> packages_;
    Strings conflict_items_;
    std::set<std::pair<const Json*, std::string>> seen_;
    Locked locked_;
};

/// A lock may hold several releases, for other Pythons, extras or sources. Later ones are newer.
const Json* poetry_package_for(const Json& lock, const Requirement& wanted, const WheelPlatform& platform) {
    const Json* found = nullptr;
    std::pair<bool, bool> best;
    for (const Json& package : lock["package"].items()) {
        if (project_name(package["name"].text()) != wanted.name ||
            !specifier_accepts(wanted.specifier, package["version"].text())) {
            continue;
        }
        const Json& stated = package["markers"];
        const std::string& marker = (stated.is_object() ? stated["main"] : stated).text();
        const std::pair rank(lowercase(package["source"]["reference"].text()) == lowercase(wanted.index),
                             has(marker, "extra") || platform.holds(marker));
        if (!found || rank >= best) std::tie(found, best) = std::pair(&package, rank);
    }
    return found;
}

Requirement poetry_pin(const Json& package) {
    const Json& source = package["source"];
    const std::string& type = source["type"].text();
    Requirement pin{.name = project_name(package["name"].text())};
    if (type == "git") {
        pin.location = fmt::format("git+{}@{}#subdirectory={}", source["url"].text(),
                                   source["resolved_reference"].text(), source["subdirectory"].text());
    } else if (type.empty() || type == "legacy") {
        pin.specifier = "==" + package["version"].text();
        pin.index = source["url"].text();
        for (const Json& file : package["files"].items()) pin.hashes.push_back(file["hash"].text());
    } else {
        pin.location = source["url"].text();
    }
    return pin;
}

/// Nothing if a release was taken that a later requirement rules out. That requirement is then among `bounds`.
std::optional<Requirements> walk_poetry_lock(const Json& lock, Requirements wanted, const WheelPlatform& platform,
                                             std::map<std::string, std::string>& bounds) {
    std::map<std::string, const Json*> chosen;
    Requirements pinned;
    std::set<std::pair<const Json*, std::string>> seen;
    for (std::size_t next = 0; next < wanted.size(); ++next) {
        const Requirement one = wanted[next];
        if (!platform.holds(one.marker)) continue;
        Requirement bounded = one;
        bounded.specifier = trim(one.specifier + bounds[one.name], ",");
        const Json*& package = chosen[one.name];
        if (!package) package = poetry_package_for(lock, bounded, platform);
        if (!package) continue;
        if (!specifier_accepts(one.specifier, (*package)["version"].text()) &&
            poetry_package_for(lock, bounded, platform)) {
            bounds[one.name] += "," + one.specifier;
            return std::nullopt;
        }
        if (seen.emplace(package, "").second) {
            pinned.push_back(poetry_pin(*package));
            append(wanted, poetry_requirements((*package)["dependencies"]));
        }
        for (const auto& [extra, listed] : (*package)["extras"].members()) {
            if (!contains(one.extras, project_name(extra)) || !seen.emplace(package, extra).second) continue;
            for (Requirement more : poetry_requirements((*package)["dependencies"], true)) {
                const auto names_it = [&](const std::string& text) {
                    return project_name(text.substr(0, text.find_first_of(" [(;"))) == more.name;
                };
                if (std::ranges::none_of(listed.texts(), names_it) ||
                    !platform.holds(more.marker, {project_name(extra)})) {
                    continue;
                }
                more.marker.clear();
                wanted.push_back(std::move(more));
            }
        }
    }
    return pinned;
}

}  // namespace

Locked read_uv_lock(const Json& lock, const WheelPlatform& platform, const LockSelection& selection) {
    if (lock["version"].text() != "1") give_up("imgcheck reads version 1 of uv.lock, and this is another");
    check_python(lock, platform);
    return UvLockWalk(lock, platform, selection).read();
}

std::string unlocked_dependency(const Json& lock, const Requirements& stated, const WheelPlatform& platform) {
    const Requirement* lacking = find_first(stated, [&](const Requirement& one) {
        return platform.holds(one.marker) && std::ranges::none_of(lock["package"].items(), [&](const Json& package) {
                   const std::string& version = package["version"].text();
                   return project_name(package["name"].text()) == one.name &&
                          (version.empty() || specifier_accepts(one.specifier, version));
               });
    });
    return lacking ? lacking->text() : "";
}

Requirements read_poetry_lock(const Json& lock, const Requirements& wanted, const WheelPlatform& platform) {
    std::map<std::string, std::string> bounds;
    for (;;) {
        if (std::optional<Requirements> pinned = walk_poetry_lock(lock, wanted, platform, bounds)) return *pinned;
    }
}

Locked read_pylock(const Json& lock, const WheelPlatform& platform, const LockSelection& selection) {
    if (!lock["lock-version"].text().starts_with("1.")) {
        give_up("imgcheck reads version 1 of pylock.toml, and this is another");
    }
    check_python(lock, platform);
    Strings chosen = selection.groups.empty() ? lock["default-groups"].texts() : selection.groups;
    append(chosen, selection.extras);
    Locked locked;
    for (const Json& package : lock["packages"].items()) {
        if (!platform.holds(package["marker"].text(), chosen)) continue;
        if (const Json& directory = package["directory"]; !directory.is_null()) {
            locked.projects.push_back({package["name"].text(), directory["path"].text(), directory["editable"].flag()});
            continue;
        }
        const Json::Array wheels =
            package.has_member("archive") ? Json::Array{package["archive"]} : package["wheels"].items();
        locked.files.push_back(
            locked_file(package, wheels, ".", package.has_member("sdist") || package.has_member("vcs"), platform));
        if (has(package["index"].text(), "://")) locked.files.back().index = package["index"].text();
    }
    return locked;
}

}  // namespace imgcheck
