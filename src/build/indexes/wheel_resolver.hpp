#pragma once

#include "indexes/package_store.hpp"
#include "packages/requirement.hpp"
#include "packages/wheel_platform.hpp"

namespace imgcheck {

/// The indexes have no file that meets the requirement on this platform.
class NoSuchRelease : public Error {
public:
    using Error::Error;
};

struct InstalledWheel {
    std::string version;
    Requirements requirements;
};

/// What one call of an installer asks for.
struct WheelRequest {
    WheelPlatform platform;
    Requirements requirements;
    Requirements constraints;
    /// In the order of uv's preference, the default one last.
    Strings indexes;
    /// The URLs of pages with links, and the files of directories.
    Strings link_pages;
    PackageFiles local_files;
    std::map<std::string, InstalledWheel> installed;
    /// Patterns for the projects that are built from source even if they have a wheel.
    Strings no_binary;
    /// If it is not empty, only files count whose time of upload sorts before it.
    std::string uploaded_before;
    bool follows_dependencies = true;
    /// What is asked for by name is not taken from `installed`.
    bool upgrades = false;
    bool allows_prereleases = false;
    /// As uv does, only the first index that has a project counts. pip takes the best of all.
    bool stops_at_first_index = false;
    /// As uv does, it takes no notice of an upper bound in Requires-Python.
    bool ignores_python_cap = false;
};

/// The files that the installer would fetch, in pip's order of installing. Each has its facts, unless it is a source
/// that could not be had. Fails where the installer would, and gives up where it would have to search and uv is not
/// there to ask.
PackageFiles resolve_wheels(const WheelRequest& request, PackageStore& store);

/// The file that the installer would take for one requirement, with its facts.
PackageFile choose_file(const Requirement& wanted, const WheelRequest& request, PackageStore& store);
/// The same without reading it.
PackageFile find_file(const Requirement& wanted, const WheelRequest& request, Fetcher& fetcher);
/// The best wheel of each release that the installer could take, oldest first.
PackageFiles releases_of(const Requirement& wanted, const WheelRequest& request, Fetcher& fetcher);
/// The best wheel among those of one release, or else its source archive, or null.
const PackageFile* best_of_release(const PackageFiles& files, const WheelPlatform& platform);

/// The name and the version in a wheel's METADATA.
std::pair<std::string, std::string> identity_of(const LayerFacts& wheel);

/// The version that uv's resolver gives each project. Empty if uv is not installed or finds no answer.
std::map<std::string, std::string> versions_from_uv(const WheelRequest& request, PackageStore& store,
                                                    bool prefers_installed = false);

/// Tells the requests apart that can give different files for one requirement. It holds no credentials.
std::string sources_of(const WheelRequest& request);

}  // namespace imgcheck
