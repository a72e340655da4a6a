#pragma once

#include "indexes/package_store.hpp"

namespace imgcheck {

/// What one `apt-get install` asks for.
struct DebianRequest {
    /// Lines of the form `deb URL SUITE COMPONENT...`.
    Strings sources;
    std::string architecture;
    /// Each as `name` or `name=version`, which may have wildcards.
    Strings packages;
    /// From name to version.
    std::map<std::string, std::string> installed;
    bool takes_recommended = true;
};

struct DebianAnswer {
    /// With their facts.
    PackageFiles files;
    /// What is asked for or needed, and that no source has.
    Strings missing;
};

/// Each dependency gets the newest version that meets it, from the first alternative that has one. Files are checked
/// against the hashes of the archive's lists, whose signature is not checked.
DebianAnswer resolve_debs(const DebianRequest& request, PackageStore& store);

/// The packages that put these libraries where the loader looks, by the Contents files of the sources. A library that
/// none holds is left out.
Strings packages_holding(const Strings& libraries, const Strings& sources, const std::string& architecture,
                         Fetcher& fetcher);

/// As dpkg orders versions.
std::weak_ordering compare_debian_versions(std::string_view a, std::string_view b);

}  // namespace imgcheck
