#include "frameworks/description.hpp"

#include "cuda/followers.hpp"
#include "frameworks/placeholders.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

constexpr int description_format_version = 1;

template <typename Choice>
Choice choice_in(const SettingsTable& table, std::string_view key, const Strings& names, Choice usual) {
    if (!table.has_key(key)) return usual;
    const auto found = std::ranges::find(names, table.text(key));
    if (found == names.end()) table.refuse(fmt::format("`{}` must be {}", key, listing(names, 10, "or")));
    return static_cast<Choice>(found - names.begin());
}

Version release_in(const SettingsTable& table, std::string_view key) {
    Version version = Version::parse(table.text(key));
    if (version.text() != table.text(key)) table.refuse(fmt::format("`{}` must be a version such as \"1.2\"", key));
    return version;
}

/// Texts that may hold placeholders.
Strings patterns_in(const SettingsTable& table, std::string_view key) {
    Strings patterns = table.texts(key);
    for (const std::string& pattern : patterns) {
        if (pattern.empty()) table.refuse(fmt::format("`{}` has an empty entry", key));
        if (const std::string unknown = unknown_placeholder(pattern); !unknown.empty()) {
            table.refuse(fmt::format("`{}` has the unknown placeholder {}", key, unknown));
        }
    }
    return patterns;
}

std::string pattern_in(const SettingsTable& table, std::string_view key) {
    patterns_in(table, key);
    return table.text(key);
}

std::vector<SettingsTable> entries_in(const SettingsTable& top, std::string_view key, Strings keys) {
    append(keys, {"since", "before", "cuda"});
    return top.tables(key, keys);
}

BuildRange builds_in(const SettingsTable& table) {
    return {release_in(table, "since"), release_in(table, "before"), release_in(table, "cuda")};
}

DescribedLoad described_load(const SettingsTable& table) {
    DescribedLoad load{builds_in(table),
                       patterns_in(table, table.has_key("each_named") ? "each_named" : "names"),
                       pattern_in(table, "from"),
                       table.has_key("each_named"),
                       choice_in(table, "needed_for", {"import", "gpu", "feature", "nothing"}, Weight::gpu),
                       table.text("feature"),
                       table.text("only_if")};
    if (load.names.empty()) table.refuse("`names` is missing");
    if (load.is_named_in_file && load.from.empty()) table.refuse("`each_named` needs `from`");
    if ((load.weight == Weight::feature || !load.feature.empty()) && !contains(feature::all(), load.feature)) {
        table.refuse("`feature` must be " + listing(feature::all(), 10, "or"));
    }
    return load;
}

DescribedTool described_tool(const SettingsTable& table) {
    DescribedTool tool{builds_in(table),
                       patterns_in(table, "files"),
                       patterns_in(table, "programs"),
                       {.what = table.required_text("what"),
                        .searched = pattern_in(table, "searched"),
                        .suppliers = {pattern_in(table, "apt"), pattern_in(table, "pip"), pattern_in(table, "conda")},
                        .path_in_root = table.text("path_in_toolkit"),
                        .variable = table.text("toolkit_variable"),
                        .is_needed_to_import = table.flag("needed_to_import")}};
    if (tool.files.empty() && tool.programs.empty()) table.refuse("it needs `files` or `programs`");
    if (tool.missing.path_in_root.empty() != tool.missing.variable.empty()) {
        table.refuse("`path_in_toolkit` and `toolkit_variable` go together");
    }
    return tool;
}

DescribedCpuBuild described_cpu_build(const SettingsTable& table) {
    DescribedCpuBuild entry{builds_in(table),
                            patterns_in(table, "unless_file"),
                            patterns_in(table, "unless_cuda_in"),
                            table.text("displaced"),
                            {pattern_in(table, "reason"), table.required_text("help")}};
    if (entry.build.reason.empty()) entry.build.reason = "is a CPU build";
    if (entry.unless_file.empty() == entry.unless_cuda_in.empty()) {
        table.refuse("it needs either `unless_file` or `unless_cuda_in`");
    }
    for (const auto& [key, kind] : {std::pair("uninstall", Change::Kind::uninstall_wheel),
                                    {"reinstall", Change::Kind::reinstall_wheel},
                                    {"upgrade", Change::Kind::upgrade_wheel}}) {
        if (table.has_key(key)) append(entry.build.cure, changes_for(kind, patterns_in(table, key)));
    }
    return entry;
}

void read_caches(const SettingsTable& top, Description& description) {
    for (const SettingsTable& table : entries_in(top, "cache",
                                                 words("what module program unless_options unless_variables only_if "
                                                       "places tries_each variable needs_user_name"))) {
        const DescribedCache& cache = description.caches.emplace_back(
            DescribedCache{builds_in(table), table.required_text("what"), table.text("module"), table.text("program"),
                           table.texts("unless_options"), table.texts("unless_variables"), table.text("only_if"),
                           table.texts("places"), table.flag("tries_each"), table.required_text("variable"),
                           table.flag("needs_user_name")});
        if (cache.module.empty() == cache.program.empty()) table.refuse("it needs either `module` or `program`");
        if (cache.places.empty()) table.refuse("`places` is missing");
        if (!is_variable_name(cache.variable)) table.refuse("`variable` must be a variable's name");
    }
}

void read_parts(const SettingsTable& top, Description& description) {
    for (const SettingsTable& table :
         entries_in(top, "load", {"names", "each_named", "from", "needed_for", "feature", "only_if"})) {
        const DescribedLoad& load = description.loads.emplace_back(described_load(table));
        if (load.is_named_in_file) description.naming_files.push_back(load.from.substr(load.from.rfind('/') + 1));
    }
    for (const SettingsTable& table : entries_in(top, "tool",
                                                 {"what", "files", "programs", "searched", "apt", "pip", "conda",
                                                  "path_in_toolkit", "toolkit_variable", "needed_to_import"})) {
        description.tools.push_back(described_tool(table));
    }
    for (const SettingsTable& table : entries_in(
             top, "cpu_build",
             {"unless_file", "unless_cuda_in", "displaced", "reason", "help", "uninstall", "reinstall", "upgrade"})) {
        description.cpu_builds.push_back(described_cpu_build(table));
    }
    const SettingsTable extensions = top.table(
        "extensions", {"libraries", "build_libraries", "symbols", "tag", "numbered_alike", "tolerant", "compiling"});
    description.extensions = {extensions.texts("libraries"),      extensions.texts("build_libraries"),
                              extensions.texts("symbols"),        extensions.text("tag"),
                              extensions.texts("numbered_alike"), extensions.texts("tolerant"),
                              extensions.texts("compiling")};

    const SettingsTable imports =
        top.table("imports", {"computed_names", "checks_versions_in", "checked_requirements"});
    description.imports = {imports.texts("computed_names"), imports.text("checks_versions_in"),
                           imports.texts("checked_requirements")};
    for (std::string& name : description.imports.checked_requirements) name = project_name(name);

    const SettingsTable reads =
        top.table("reads", {"variables", "functions", "library_names_in", "text_files", "text_lines"});
    description.indexes = top.texts("indexes");
    description.variables = reads.texts("variables");
    description.functions = reads.texts("functions");
    append(description.naming_files, reads.texts("library_names_in"));
    description.text_files = patterns_in(reads, "text_files");
    description.text_lines = reads.texts("text_lines");

    description.launchers = LauncherSyntax::read_all(top);
    for (const LauncherSyntax& launcher : description.launchers) append(description.functions, launcher.functions);
}

}  // namespace

bool BuildRange::holds(const Program& program) const {
    return program.release >= since && (!before || program.release < before) &&
           (!cuda || program.cuda.first(cuda.size()) == cuda);
}

bool Program::is_newer_than_description() const {
    return description && description->checked && release.first(2) > description->checked.first(2);
}

bool Description::covers_own_files() const {
    return installed.empty() ||
           std::ranges::any_of(loads, [](const DescribedLoad& load) { return has(join(load.names, " "), "/"); });
}

Description Description::parse(std::string_view toml, const std::string& file) {
    static const Strings keys = words(
        "version name title module role checked distributions indexes installed claims disabled_by only_if extends "
        "borrows_from does_without cuda_from cuda_from_distribution kernels falls_back_to_cpu accelerates_others load "
        "tool cpu_build extensions "
        "imports reads launcher cache");
    const auto top = SettingsTable::parse(toml, file, keys);
    top.check_version(description_format_version);
    Description description{.name = top.required_text("name"),
                            .title = top.required_text("title"),
                            .module = top.text("module"),
                            .role = choice_in(top, "role", {"framework", "extension", "helper"}, Role::framework),
                            .checked = release_in(top, "checked"),
                            .does_without = top.texts("does_without"),
                            .distributions = top.texts("distributions"),
                            .installed = patterns_in(top, "installed"),
                            .claims = top.texts("claims"),
                            .disabled_by = top.text("disabled_by"),
                            .only_if = top.text("only_if"),
                            .extends = top.text("extends"),
                            .borrows_from = top.text("borrows_from"),
                            .cuda_from = patterns_in(top, "cuda_from"),
                            .cuda_from_distribution = top.text("cuda_from_distribution"),
                            .kernels = top.texts("kernels"),
                            .falls_back_to_cpu = top.flag("falls_back_to_cpu"),
                            .accelerates_others = top.flag("accelerates_others")};
    if (!description.installed.empty() && description.module.empty()) top.refuse("`module` is missing");
    read_parts(top, description);
    read_caches(top, description);
    return description;
}

}  // namespace imgcheck
