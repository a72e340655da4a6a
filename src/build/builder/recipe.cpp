#include "builder/recipe.hpp"

#include "builder/requirement_files.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

constexpr int recipe_format_version = 1;

void check_plain(std::string_view key, const std::string& value, std::string_view punctuation) {
    if (!consists_of(value, punctuation) || value.starts_with('-')) {
        fail("`{}` may hold only letters, digits and `{}`", key, punctuation);
    }
}

}  // namespace

Recipe Recipe::parse(std::string_view toml, const std::string& file) {
    const auto table = SettingsTable::parse(
        toml, file,
        {"version", "framework", "release", "cuda", "installer", "gpus", "driver", "runtime", "profiling", "jit",
         "requirements", "source", "command", "base", "index_url", "wheels", "python", "platform"});
    table.check_version(recipe_format_version);
    if (table.texts("framework").empty() && !table.has_key("requirements")) table.refuse("`framework` is missing");
    return {table.texts("framework"),   table.text("release"),   table.text("cuda"),
            table.text("installer"),    table.texts("gpus"),     table.text("driver"),
            table.text("runtime"),      table.flag("profiling"), !table.has_key("jit") || table.flag("jit"),
            table.text("requirements"), table.text("source"),    table.texts("command"),
            table.text("base"),         table.text("index_url"), table.text("wheels"),
            table.text("python"),       table.text("platform")};
}

void Recipe::read_requirements(const std::string& context) {
    check();
    if (!requirements.empty()) read_requirement_files(*this, context);
}

bool Recipe::uses_conda() const {
    return installer == "conda" || (installer.empty() && matches("*.y*ml", requirements));
}

bool Recipe::has_project() const { return base_name(requirements) == "pyproject.toml"; }

bool Recipe::has_lock() const { return matches_any({"uv.lock", "pylock*.toml"}, base_name(requirements)); }

bool Recipe::uses_uv() const {
    return installer == "uv" ||
           (installer.empty() && (has_lock() || (has_project() && has(requirements_text, "tool.uv"))));
}

std::string requirements_in_directory(const std::string& directory) {
    for (const char* name : {"uv.lock", "pylock.toml", "requirements.txt", "pyproject.toml"}) {
        if (path_exists(join_path(directory, name))) return name;
    }
    return {};
}

void Recipe::check() const {
    if (without_credentials(index_url) != index_url || matches("*://*/t/*/*", index_url)) {
        fail(
            "`index_url` holds credentials, which would stay in the Dockerfile; give them to pip in a netrc file with "
            "a build secret");
    }
    check_plain("index_url", index_url, ":/.-+%~[]");
    check_plain("base", base, ":/.-@");
    for (const auto& [key, path] : {std::pair("requirements", requirements), {"source", source}, {"wheels", wheels}}) {
        check_plain(key, path, "/.-+");
        if (path.starts_with('/') || contains(split(path, "/"), "..")) {
            fail("`{}` must be a path inside the build context", key);
        }
    }
    if (matches_any({"setup.py", "setup.cfg", "Pipfile*", "poetry.lock", "pdm.lock", "pixi.*"},
                    base_name(requirements))) {
        fail("imgcheck does not read {}: export a requirements.txt or a pylock.toml from it", requirements);
    }
    if (has_lock() && !uses_uv()) fail("{} needs the uv installer", requirements);
    if (has_lock() && !(release + cuda).empty()) fail("{} decides the release and its CUDA", requirements);
    if (frameworks.size() != 1 && !release.empty()) {
        fail("`release` needs exactly one framework; pin several in the requirements");
    }
    if (!python.empty() && !matches_any({"3.[0-9]", "3.[0-9][0-9]"}, python)) {
        fail("`python` must be a version such as 3.12");
    }
    check_plain("release", release, ".+");
    check_plain("platform", platform, "/");
    for (const std::string& gpu : gpus) check_plain("gpus", gpu, " .-");
    if (!is_one_of(installer, {"", "pip", "uv", "conda"})) fail("`installer` must be pip, uv or conda");
    if (uses_conda() && !wheels.empty()) fail("`wheels` needs the pip installer");
    if (contains(gpus, "none")) fail("a recipe is for a GPU, so `none` cannot be one of its GPUs");
}

}  // namespace imgcheck
