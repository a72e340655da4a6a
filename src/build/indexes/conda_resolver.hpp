#pragma once

#include "indexes/package_store.hpp"
#include "packages/distribution.hpp"

namespace imgcheck {

/// What one call of conda asks for.
struct CondaRequest {
    /// "linux-64".
    std::string platform;
    Strings channels;
    Strings specifications;
    std::vector<const Distribution*> installed;
    Version glibc;
    /// CONDA_OVERRIDE_CUDA. A build has no driver, so without it conda sees no CUDA.
    std::string cuda;
    bool follows_dependencies = true;
};

/// The packages that would be added or replaced, with their facts. Asks micromamba, which installs nothing, and gives
/// up if that is not there. Fails if the specifications cannot be met.
PackageFiles resolve_conda(const CondaRequest& request, PackageStore& store);

/// The package at a URL, which may end in `#` and its MD5 or SHA-256 hash.
PackageFile conda_file_at(const std::string& url);

/// What a lock file holds for one platform and environment.
struct CondaLock {
    PackageFiles packages;
    /// Wheels and source archives.
    PackageFiles python_files;
    /// Relative to the lock file.
    Strings projects;
};

/// Nothing if the text is neither an explicit list nor a lock file of conda-lock or pixi.
std::optional<CondaLock> read_conda_lock(const std::string& text, const std::string& file, const std::string& platform,
                                         const std::string& environment = "default");

}  // namespace imgcheck
