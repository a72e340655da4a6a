#include "builder/requirement_files.hpp"

#include <filesystem>
#include <set>

#include "packages/requirement.hpp"
#include "preview/command_words.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

/// The lines that pip will read. An environment.yml has them as items of a list.
Strings lines_for_pip(const std::string& path, std::string_view text) {
    Strings all = requirement_lines(text);
    if (!matches("*.y*ml", path)) return all;
    Strings options;
    for (const std::string& line : all) {
        const std::string_view item = trim(after(line, "-"), " \t\"'");
        if (line.starts_with("- ") && item.starts_with('-')) options.emplace_back(item);
    }
    return options;
}

class RequirementFiles {
public:
    RequirementFiles(Recipe& recipe, const std::string& context) : recipe_(recipe), context_(context) {}

    void read_all() {
        const std::string path = normal(recipe_.requirements);
        if (!recipe_.has_lock() && !recipe_.has_project()) return read(path, false);
        recipe_.requirements_text = text_of(path);
        if (base_name(path) == "uv.lock") text_of(normal(join_path(dir_name("./" + path), "pyproject.toml")));
    }

private:
    static std::string normal(const std::string& path) { return std::filesystem::path(path).lexically_normal(); }

    std::string on_disk(const std::string& path) const {
        std::string file = context_ == "." ? path : join_path(context_, path);
        if (before(path, "/") == ".." || !is_within(canonical_path(file), canonical_path(context_))) {
            fail("{} is outside the build context", path);
        }
        return file;
    }

    std::string text_of(const std::string& path) const {
        const std::string file = on_disk(path);
        // A pipe would block, and no build can mount one.
        if (path_exists(file) && !std::filesystem::is_regular_file(file)) fail("{} is not a regular file", file);
        return read_text_file(file);
    }

    /// Nothing for what the build finds without a mount: a URL, or a file of the user's own base.
    std::string path_named(const std::string& from, const std::string& written) const {
        if (has(written, "://") && !written.starts_with("file://")) return {};
        const std::string name(written.starts_with("file://") ? after(written, "://") : written);
        if (name.starts_with('/') && !recipe_.base.empty()) return {};
        if (has(name, "${")) fail("{} names a file by a variable, so the Dockerfile cannot mount it", from);
        if (name.starts_with('/')) fail("{} names {}, which is outside the build context", from, name);
        std::string path = normal(join_path(dir_name("./" + from), name));
        if (!consists_of(path, "/.-+")) {
            fail("{} names {}; a path may hold only letters, digits and `/.-+`", from, name);
        }
        return path;
    }

    void include(const std::string& from, const std::string& written, bool is_constraints) {
        const std::string path = path_named(from, written);
        if (path.empty()) return;
        if (!path_exists(on_disk(path))) fail("{} includes {}, which does not exist", from, path);
        if (contains(open_files_, path) && !recipe_.uses_uv()) {
            fail("{} includes itself by way of {}, which pip refuses", path, from);
        }
        if (path != open_files_.front()) add_unique(recipe_.included_paths, path);
        read(path, is_constraints);
    }

    void follow_line(const std::string& from, const std::string& line) {
        const CommandWords options(words(replace_all(replace_all(line, "\"", ""), "'", "")),
                                   "-r --requirement -c --constraint -f --find-links -e --editable -i");
        for (const std::string& name : options.all("-r --requirement")) include(from, name, false);
        for (const std::string& name : options.all("-c --constraint")) include(from, name, true);
        for (const std::string& name : options.all("-f --find-links")) {
            // pip passes over a folder that is absent.
            const std::string path = name.starts_with('/') || has(name, "${") ? "" : path_named(from, name);
            if (!path.empty() && path_exists(on_disk(path))) add_unique(recipe_.included_paths, path);
        }
        // pip looks for these in its working directory, where only a base of the user's own can have them.
        const std::string wanted = options.last("-e --editable", line);
        if (wanted.starts_with('.') && recipe_.base.empty()) {
            fail("{} installs {}, which the install step does not have; give code as `source`, and wheels as `wheels`",
                 from, before(wanted, " "));
        }
    }

    void read(const std::string& path, bool is_constraints) {
        if (!seen_.emplace(path, is_constraints).second) return;
        const std::string text = text_of(path);
        std::string& all = is_constraints ? recipe_.constraints_text : recipe_.requirements_text;
        all += (all.empty() ? "" : "\n\n") + text;
        open_files_.push_back(path);
        for (const std::string& line : lines_for_pip(path, text)) {
            if (line.starts_with('-') || line.starts_with('.')) follow_line(path, line);
        }
        open_files_.pop_back();
    }

    Recipe& recipe_;
    const std::string& context_;
    /// The chain of files that leads to the one being read.
    Strings open_files_;
    std::set<std::pair<std::string, bool>> seen_;
};

}  // namespace

void read_requirement_files(Recipe& recipe, const std::string& context) {
    RequirementFiles(recipe, context).read_all();
}

}  // namespace imgcheck
