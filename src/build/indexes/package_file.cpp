#include "indexes/package_file.hpp"

#include "packages/wheel_platform.hpp"
#include "support/path.hpp"

namespace imgcheck {

PackageFile PackageFile::at(const std::string& location) {
    PackageFile file{.location = std::string(before(location, "#"))};
    file.file_name = base_name(before(file.location, "?"));
    for (const auto& [code, sign] : {std::pair("%2B", "+"), {"%2b", "+"}, {"%21", "!"}}) {
        file.file_name = replace_all(file.file_name, code, sign);
    }
    const std::string_view hash = before(after(after(location, "#"), "sha256="), "&");
    if (!hash.empty()) file.digest = "sha256:" + lowercase(hash);
    const std::string_view stem = before(before(before(file.file_name, ".tar"), ".zip"), ".tgz");
    const std::size_t dash = file.is_wheel() ? stem.find('-') : stem.rfind('-');
    if (dash == std::string_view::npos || (!file.is_wheel() && stem == file.file_name)) return file;
    file.name = project_name(stem.substr(0, dash));
    file.version = before(stem.substr(dash + 1), "-");
    return file;
}

}  // namespace imgcheck
