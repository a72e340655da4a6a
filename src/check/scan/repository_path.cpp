#include "scan/repository_path.hpp"

#include <filesystem>

#include "support/environment.hpp"
#include "support/file.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The nearest checkout at or above `directory` that holds `file`, or nothing.
std::string checkout_holding(const std::string& file, std::string directory) {
    while (!is_within(file, directory) || !path_exists(join_path(directory, ".git"))) {
        if (dir_name(directory) == directory) return {};
        directory = dir_name(directory);
    }
    return directory;
}

std::string root_for(const std::string& file) {
    const std::string here = canonical_path(".");
    // From the working directory first: a file in a submodule is located in the project that includes it.
    for (const std::string& start : {here, dir_name(file)}) {
        if (std::string root = checkout_holding(file, start); !root.empty()) return root;
    }
    // Without git in the job's image, the sources arrive as an archive.
    const Environment environment = Environment::of_this_process();
    for (const char* name : {"CI_PROJECT_DIR", "GITHUB_WORKSPACE"}) {
        const std::string& root = environment.get(name);
        if (!root.empty() && is_within(file, canonical_path(root))) return canonical_path(root);
    }
    return is_within(file, here) ? here : "";
}

}  // namespace

std::string repository_path(const std::string& path) {
    const std::string file = canonical_path(path);
    const std::string root = root_for(file);
    return root.empty() ? path : std::filesystem::path(file).lexically_relative(root).string();
}

}  // namespace imgcheck
