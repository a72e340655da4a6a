#include "support/path.hpp"

namespace imgcheck {

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string dir_name(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return ".";
    return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string join_path(std::string_view directory, std::string_view path) {
    if (path.starts_with('/')) return std::string(path);
    std::string result(directory);
    if (!path.empty() && !result.ends_with('/')) result += '/';
    return result.append(path);
}

std::string fold_path(std::string_view path) {
    Strings kept;
    for (std::string& part : words(path, "/")) {
        if (part == "..") {
            if (!kept.empty()) kept.pop_back();
        } else if (part != ".") {
            kept.push_back(std::move(part));
        }
    }
    return "/" + join(kept, "/");
}

bool is_within(std::string_view path, std::string_view directory) {
    if (directory.empty() || !path.starts_with(directory)) return false;
    return path.size() == directory.size() || directory.ends_with('/') || path[directory.size()] == '/';
}

}  // namespace imgcheck
