#pragma once

#include "layer/layer_facts.hpp"
#include "support/error.hpp"

namespace imgcheck {

/// The real tool may well manage, but imgcheck cannot tell with what result.
class Unknowable : public Error {
public:
    using Error::Error;
};

template <typename... Args>
[[noreturn]] void give_up(fmt::format_string<Args...> reason, Args&&... args) {
    throw Unknowable(fmt::format(reason, std::forward<Args>(args)...));
}

/// A wheel, a source archive, a .deb or a conda package.
struct PackageFile {
    std::string name;
    std::string version;
    std::string file_name;
    /// A URL, or a path on this machine.
    std::string location;
    /// The index that named it, with any credentials.
    std::string index;
    /// "sha256:…" or "md5:…", or empty if nothing states it.
    std::string digest;
    std::uint64_t size = 0;
    std::string requires_python;
    bool is_yanked = false;
    bool is_condas = false;
    /// Set once it has been read. Its paths are those in the archive, or for a source those in its wheel.
    SharedFacts facts;
    /// As ISO 8601 has it, if the index says.
    std::string uploaded;
    /// A step left it in the image, so its location is no path of this machine.
    bool is_in_image = false;

    /// Takes the name and the version from the end of a wheel's or source archive's URL or path.
    static PackageFile at(const std::string& location);

    bool is_wheel() const { return file_name.ends_with(".whl"); }
    /// Whether uv can read what it needs without running any code.
    bool is_for_uv() const { return is_wheel() && !is_in_image; }
    bool is_remote() const { return has(location, "://"); }
};

using PackageFiles = std::vector<PackageFile>;

}  // namespace imgcheck
