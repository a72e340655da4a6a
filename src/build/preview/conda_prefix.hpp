#pragma once

#include "indexes/conda_resolver.hpp"
#include "preview/programs.hpp"

namespace imgcheck {

/// One conda environment, and what is put into it.
class CondaPrefix {
public:
    CondaPrefix(BuildStep& step, const StepCall& call, std::string path);

    /// "linux-64".
    std::string platform() const;
    /// Solves, and installs the outcome.
    void install(const Strings& specifications, const Strings& channels, bool follows_dependencies);
    /// `directory` holds the lock file.
    void install(CondaLock lock, const std::string& directory);
    /// As the `pip` section of an environment.yml does.
    void install_with_pip(const Strings& requirements, const std::string& directory);
    void remove(const std::string& name);

private:
    void unpack_all(PackageFiles files);
    /// After a change of Python, conda links its other packages anew. What pip installed stays behind.
    void relink_from(const std::string& old_site);
    void unpack(const PackageFile& file);
    std::string site() const;
    StepCall pip_call(const std::string& directory) const;

    BuildStep& step_;
    const StepCall& call_;
    std::string path_;
};

}  // namespace imgcheck
