#include "preview/build_context.hpp"

#include <filesystem>

#include "dockerfile/parser.hpp"
#include "layer/directory_reader.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/text_file.hpp"

namespace imgcheck {

bool names_path(std::span<const std::string> pattern, std::span<const std::string> path) {
    if (pattern.empty() || path.empty()) return pattern.empty();
    if (pattern.front() == "**") return names_path(pattern.subspan(1), path) || names_path(pattern, path.subspan(1));
    return matches(pattern.front(), path.front()) && names_path(pattern.subspan(1), path.subspan(1));
}

BuildContext::BuildContext(const std::string& directory, const std::string& dockerfile, StageFiles blank,
                           std::map<std::string, std::string> replaced)
    : directory_(canonical_path(directory)), files_(std::move(blank)), replaced_(std::move(replaced)) {
    if (!is_directory(directory)) fail("the build context {} is not a directory", directory);
    const Strings places{dockerfile + ".dockerignore", directory + "/.containerignore", directory + "/.dockerignore"};
    const std::string* place = find_first(places, path_exists);
    for (const std::string& line : words(place ? read_text_file(*place) : "", "\r\n")) {
        const bool is_exception = trim(line).starts_with('!');
        const Strings pattern = words(fold_path("/" + std::string(trim(trim(line).substr(is_exception ? 1 : 0)))), "/");
        if (!line.starts_with('#') && !pattern.empty()) rules_.emplace_back(pattern, is_exception);
    }
}

bool BuildContext::is_ignored(const std::string& path) const {
    const Strings parts = words(path, "/");
    bool ignored = false;
    for (const auto& [pattern, is_exception] : rules_) {
        if (ignored == is_exception && names_path(pattern, parts)) ignored = !is_exception;
    }
    return ignored;
}

void BuildContext::read(const std::string& path, std::vector<LayerEntry>& entries) {
    namespace fs = std::filesystem;
    const std::string host_path = directory_ + path;
    std::error_code error;
    const fs::file_status status = fs::symlink_status(host_path, error);
    LayerEntry entry{.path = path, .access = {static_cast<std::uint32_t>(status.permissions()) & 07777U}};
    const bool is_left_out = is_ignored(path);
    if (fs::is_directory(status)) {
        entry.kind = EntryKind::directory;
        if (!is_left_out) entries.push_back(entry);
        const auto may_return = [&](const auto& rule) {
            return rule.second && (rule.first.front() == "**" || matches(rule.first.front(), words(path, "/").front()));
        };
        if (is_left_out && std::ranges::none_of(rules_, may_return)) return;
        for (const auto& item : fs::directory_iterator(host_path, error)) {
            read(join_path(path, item.path().filename().string()), entries);
        }
        if (error) fail("cannot read {}: {}", host_path, error.message());
    } else if (fs::is_symlink(status) && !is_left_out) {
        entries.push_back({path, EntryKind::symlink, entry.access, 0, fs::read_symlink(host_path, error)});
    } else if (fs::is_regular_file(status) && !is_left_out) {
        const File file = File::open(host_path);
        entry.size = file.size();
        FileOrigin origin{host_path};
        if (const auto text = replaced_.find(host_path); text != replaced_.end()) {
            origin.text = text->second.substr(text->second.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
        }
        entry.body = files_.with_origin(read_body_of(file, entry, files_.keep()), std::move(origin));
        entries.push_back(std::move(entry));
    }
}

const FileTree& BuildContext::with(const std::string& pattern) {
    std::string start = fold_path("/" + pattern);
    while (start.find_first_of("*?[") != std::string::npos) start = dir_name(start);
    // A link may lead anywhere in the context.
    if (canonical_path(directory_ + start) != fold_path(directory_ + start)) start = "/";
    if (std::ranges::none_of(read_paths_, [&](const std::string& done) { return is_within(start, done); })) {
        std::vector<LayerEntry> entries;
        read(start, entries);
        files_.add(std::move(entries));
        read_paths_.push_back(start);
    }
    return files_.tree;
}

}  // namespace imgcheck
