#include "indexes/project_metadata.hpp"

#include "indexes/git_source.hpp"
#include "indexes/setup_script.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/version.hpp"

namespace imgcheck {
namespace {

/// A key of the table, unless it has one.
void offer(Json& project, std::string_view key, const Json& value) {
    if (!project.has_member(key) && !value.is_null()) project.at(key) = value;
}

std::string with_marker(const std::string& requirement, std::string_view marker) {
    if (marker.empty()) return requirement;
    if (!has(requirement, ";")) return fmt::format("{} ; {}", requirement, marker);
    return fmt::format("{} ; ({}) and ({})", before(requirement, ";"), after(requirement, ";"), marker);
}

/// By section, the lines under each `[section]`, which for requires.txt is `[extra:marker]`.
Json sections_of(std::string_view text) {
    Json sections;
    std::string name;
    for (const std::string_view line : lines(text)) {
        if (line.starts_with('[')) {
            name = trim(line, "[] ");
        } else if (!trim(line).empty() && trim(line).find_first_of("#;") != 0) {
            if (!sections.has_member(name)) sections.at(name) = Json::Array();
            sections.at(name).push(before(line, " #"));
        }
    }
    return sections;
}

/// The keys of one section of setup.cfg, each with its lines.
Json settings_in(const Json& section) {
    Json table;
    std::string key;
    for (const std::string& line : section.texts()) {
        const bool is_key = line.find_first_of(" \t") != 0;
        if (is_key) table.at(key = replace_all(trim(before(line, "=")), "-", "_")) = Json::Array();
        if (const std::string_view value = trim(is_key ? after(line, "=") : line); !value.empty() && !key.empty()) {
            table.at(key).push(value);
        }
    }
    return table;
}

/// Null if one is not known, or holds more than requirements.
Json requirements_in_files(const Strings& names, const ProjectFiles& files) {
    Strings all;
    for (const std::string& name : names) {
        const std::optional<std::string> text = files.text_of(name);
        if (!text) return {};
        append(all, requirement_lines(*text));
    }
    const bool has_options = std::ranges::any_of(all, [](const std::string& line) { return line.starts_with('-'); });
    return names.empty() || has_options ? Json() : Json(all);
}

void offer_scripts(Json& project, const Strings& entries) {
    for (const std::string& entry : entries) {
        if (has(entry, "=")) {
            offer(project.at("scripts"), trim(before(entry, "=")), trim(before(after(entry, "="), "[")));
        }
    }
}

/// A source archive has what its own build worked out.
void add_built_metadata(Json& project, const ProjectFiles& files) {
    const std::string info = files.text_of("PKG-INFO").value_or("");
    Strings needed;
    for (const std::string_view line : lines(before(info, "\n\n"))) {
        const std::string_view value = trim(after(line, ":"));
        if (line.starts_with("Name:")) project.at("name") = value;
        if (line.starts_with("Version:")) project.at("version") = value;
        if (line.starts_with("Requires-Dist:")) needed.emplace_back(value);
    }
    Strings eggs = files.tree.glob(files.directory + "/*.egg-info/PKG-INFO");
    append(eggs, files.tree.glob(files.directory + "/*/*.egg-info/PKG-INFO"));
    const bool is_reliable = Version::parse(trim(after(info, "Metadata-Version:"))) >= Version{2, 2};
    if (info.empty() || (needed.empty() && eggs.empty() && !is_reliable)) return;
    const bool asks_egg = needed.empty() && !eggs.empty();
    const Json sections =
        sections_of(asks_egg ? files.read(dir_name(eggs.front()) + "/requires.txt").value_or("") : "");
    for (const auto& [section, listed] : sections.members()) {
        const std::string extra =
            before(section, ":").empty() ? "" : fmt::format("extra == '{}'", before(section, ":"));
        for (const std::string& line : listed.texts()) {
            needed.push_back(with_marker(with_marker(line, after(section, ":")), extra));
        }
    }
    project.at("dependencies") = needed;
    project.at("optional-dependencies") = Json::Object();
}

void add_poetry_tables(Json& project, const Json& poetry) {
    const auto texts_of = [](const Requirements& requirements) {
        Strings texts;
        for (const Requirement& one : requirements) {
            texts.push_back(with_marker(one.text() + (one.location.empty() ? "" : " @ " + one.location), one.marker));
        }
        return texts;
    };
    offer(project, "name", poetry["name"]);
    offer(project, "version", poetry["version"]);
    for (const auto& [name, target] : poetry["scripts"].members()) offer(project.at("scripts"), name, target);
    if (!poetry.has_member("dependencies")) return;
    offer(project, "dependencies", texts_of(poetry_requirements(poetry["dependencies"])));
    for (const auto& [extra, names] : poetry["extras"].members()) {
        Requirements chosen = poetry_requirements(poetry["dependencies"], true);
        Strings wanted = names.texts();
        for (std::string& name : wanted) name = project_name(before(name, "["));
        std::erase_if(chosen, [&](const Requirement& one) { return !contains(wanted, one.name); });
        offer(project.at("optional-dependencies"), extra, texts_of(chosen));
    }
}

void add_setup_settings(Json& project, const ProjectFiles& files, SetupLayout& layout) {
    const Json sections = sections_of(files.text_of("setup.cfg").value_or(""));
    const Json metadata = settings_in(sections["metadata"]);
    const Json options = settings_in(sections["options"]);
    for (const char* key : {"name", "version"}) {
        const std::string value = join(metadata[key].texts(), "");
        if (!value.empty() && !has(value, ":")) offer(project, key, value);
    }
    const std::string needed = join(options["install_requires"].texts(), "\n");
    offer(project, "dependencies",
          needed.starts_with("file:") ? requirements_in_files(words(after(needed, ":"), ", "), files)
                                      : options["install_requires"]);
    offer(project, "optional-dependencies", settings_in(sections["options.extras_require"]));
    offer_scripts(project, settings_in(sections["options.entry_points"])["console_scripts"].texts());
    for (const std::string& line : options["package_dir"].texts()) {
        if (line.starts_with('=')) layout.root = trim(after(line, "="));
    }
}

/// Returns whether it has dependencies that its text does not show.
bool add_setup_script(Json& project, const ProjectFiles& files, SetupLayout& layout) {
    const std::optional<std::string> source = files.text_of("setup.py");
    if (!source) return layout.compiles = files.tree.exists(files.directory + "/setup.py");
    const SetupScript script(*source);
    for (const char* key : {"name", "version"}) offer(project, key, script.argument(key));
    Json needed = script.argument("install_requires");
    if (needed.is_string()) needed = requirement_lines(needed.text());
    if (needed.is_null() && script.passes("install_requires")) {
        // Many read the list from a file. Where several are named, the plainest is the project's own.
        Strings names = script.strings_like("*requirements*.txt");
        if (contains(names, "requirements.txt")) names = {"requirements.txt"};
        if (names.size() == 1) needed = requirements_in_files(names, files);
    }
    offer(project, "dependencies", needed);
    offer(project, "optional-dependencies", script.argument("extras_require"));
    if (script.passes("extras_require") && !project.has_member("optional-dependencies")) {
        project.at("dynamic") = Strings{"optional-dependencies"};
    }
    offer_scripts(project, script.argument("entry_points")["console_scripts"].texts());
    if (const Json folders = script.argument("package_dir"); folders.has_member("")) layout.root = folders[""].text();
    layout.compiles = script.passes("ext_modules") ||
                      script.uses({"rust_extensions", "cythonize", "skbuild", "cffi_modules", "subprocess"});
    return script.passes("install_requires") || script.uses({"pbr"});
}

/// `^1.2` and `~1.2` are Poetry's own. Alternatives are taken as any release.
std::string poetry_specifier(std::string_view constraint) {
    std::string text = has(constraint, "|") ? "" : std::string(constraint);
    for (const char* sign : {"= ", "< ", "> ", "^ ", "~ "}) text = replace_all(text, sign, trim(sign));
    Strings clauses;
    for (const std::string& clause : words(text, ", ")) {
        const bool is_range = clause.starts_with('^') || (clause.starts_with('~') && !clause.starts_with("~="));
        if (!is_range) {
            if (clause != "*") clauses.push_back(is_digit(clause.front()) ? "==" + clause : clause);
            continue;
        }
        Strings parts = words(Version::parse(clause.substr(1)).text(), ".");
        std::size_t raised = clause.starts_with('~') && parts.size() > 1 ? 1 : 0;
        while (clause.starts_with('^') && raised + 1 < parts.size() && parts[raised] == "0") ++raised;
        parts.resize(raised + 1);
        parts.back() = std::to_string(parse_number(parts.back()).value_or(0) + 1);
        append(clauses, {">=" + clause.substr(1), "<" + join(parts, ".")});
    }
    return join(clauses, ",");
}

Requirement poetry_requirement(const std::string& name, const Json& entry) {
    Requirement wanted{.name = project_name(name),
                       .extras = entry["extras"].texts(),
                       .specifier = poetry_specifier(entry.is_object() ? entry["version"].text() : entry.text()),
                       .location = entry["url"].text() + entry["path"].text(),
                       .index = entry["source"].text()};
    if (entry.has_member("git")) wanted.location = git_location_of(entry);
    Strings conditions;
    if (entry.has_member("markers")) conditions.push_back("(" + entry["markers"].text() + ")");
    if (entry.has_member("platform")) {
        conditions.push_back(fmt::format("sys_platform == '{}'", entry["platform"].text()));
    }
    for (const std::string& clause : words(poetry_specifier(entry["python"].text()), ",")) {
        const std::size_t number = std::min(clause.find_first_of("0123456789"), clause.size());
        conditions.push_back(fmt::format("python_{}version {} '{}'", std::ranges::count(clause, '.') > 1 ? "full_" : "",
                                         clause.substr(0, number), clause.substr(number)));
    }
    wanted.marker = join(conditions, " and ");
    return wanted;
}

}  // namespace

std::optional<std::string> ProjectFiles::text_of(const std::string& name) const {
    const std::string path = fold_path(join_path(directory, name));
    return tree.is_file(path) ? read(path) : std::nullopt;
}

Requirements poetry_requirements(const Json& table, bool takes_optional) {
    Requirements requirements;
    for (const auto& [name, stated] : table.members()) {
        for (const Json& entry : stated.is_array() ? stated.items() : Json::Array{stated}) {
            if (name != "python" && (takes_optional || !entry["optional"].flag())) {
                requirements.push_back(poetry_requirement(name, entry));
            }
        }
    }
    return requirements;
}

SetupLayout complete_project(Json& project, const Json& tool, const ProjectFiles& files) {
    const bool is_dynamic = contains(project["dynamic"].texts(), "dependencies");
    if (project.has_member("name") && !is_dynamic) {
        offer(project, "dependencies", tool["poetry"].has_member("dependencies") ? Json() : Json::Array());
    }
    add_built_metadata(project, files);
    add_poetry_tables(project, tool["poetry"]);
    const Json& named = tool["setuptools"]["dynamic"]["dependencies"]["file"];
    offer(project, "dependencies",
          requirements_in_files(named.is_string() ? Strings{named.text()} : named.texts(), files));
    offer(project, "dependencies",
          requirements_in_files(tool["hatch"]["metadata"]["hooks"]["requirements_txt"]["files"].texts(), files));
    SetupLayout layout{tool["setuptools"]["package-dir"][""].text()};
    for (const std::string& folder : tool["setuptools"]["packages"]["find"]["where"].texts()) layout.root = folder;
    for (const Json& package : tool["poetry"]["packages"].items()) layout.root = package["from"].text();
    add_setup_settings(project, files, layout);
    const bool hides_some = add_setup_script(project, files, layout);
    if (!hides_some && !is_dynamic && project.has_member("name")) offer(project, "dependencies", Json::Array());
    return layout;
}

}  // namespace imgcheck
