#include "engine/process.hpp"
#include "indexes/wheel_resolver.hpp"
#include "packages/python_version.hpp"
#include "support/file.hpp"
#include "support/lists.hpp"
#include "support/parallel.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

std::string platform_for_uv(const WheelPlatform& platform) {
    if (!platform.glibc) return platform.machine + "-unknown-linux-musl";
    int minor = std::min(platform.glibc.minor(), 40);
    if (minor < 31) minor = minor < 28 ? 17 : 28;
    return fmt::format("{}-manylinux_2_{}", platform.machine, minor);
}

std::string lines_for_uv(const Requirements& requirements, const WheelPlatform& platform) {
    std::string text;
    for (const Requirement& one : requirements) {
        if (!platform.holds(one.marker) || (!one.location.empty() && !PackageFile::at(one.location).is_wheel())) {
            continue;
        }
        const std::string location = has(one.location, "://") ? one.location : "file://" + canonical_path(one.location);
        text += one.location.empty() ? one.text() + "\n" : fmt::format("{} @ {}\n", one.text(), location);
    }
    return text;
}

/// URLs go in variables, which other users cannot read.
Environment environment_for_uv(const WheelRequest& request, const std::string& scratch) {
    Environment environment = Environment::of_this_process();
    for (const char* name : {"UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_FIND_LINKS",
                             "UV_CONSTRAINT", "UV_OVERRIDE", "UV_PYTHON", "UV_TORCH_BACKEND", "UV_EXCLUDE_NEWER"}) {
        environment.unset(name);
    }
    if (!request.indexes.empty()) environment.set("UV_DEFAULT_INDEX", request.indexes.back());
    if (request.indexes.size() > 1) {
        environment.set("UV_INDEX", join({request.indexes.begin(), request.indexes.end() - 1}, " "));
    }
    Strings links = request.link_pages;
    for (const PackageFile& file : request.local_files) {
        if (!file.is_remote() && !file.is_in_image) add_unique(links, canonical_path(dir_name(file.location)));
    }
    if (!links.empty()) environment.set("UV_FIND_LINKS", join(links, ","));
    if (!scratch.empty()) environment.set("TMPDIR", scratch);
    return environment;
}

/// Source archives are left out, since uv would run their code to learn what they need.
Requirements with_wheels(const WheelRequest& request, Fetcher& fetcher) {
    std::vector<std::uint8_t> is_source(request.requirements.size());
    parallel_for(is_source.size(), parallel_downloads, [&](std::size_t i) {
        const Requirement& one = request.requirements[i];
        is_source[i] = request.platform.holds(one.marker) &&
                       (!request.installed.contains(one.name) || !one.location.empty()) &&
                       !find_file(one, request, fetcher).is_for_uv();
    });
    Requirements kept;
    for (std::size_t i = 0; i < is_source.size(); ++i) {
        if (!is_source[i]) kept.push_back(request.requirements[i]);
    }
    return kept;
}

/// Asks again without each dependency that uv finds to have no wheel. The walk reads those sources itself.
ProcessResult run_without_sources(Command command, const std::string& overrides_file) {
    constexpr int most_sources = 10;
    append(command.arguments, {"--override", overrides_file});
    std::string overrides;
    for (int left_out = 0;; ++left_out) {
        write_file(overrides_file, overrides);
        ProcessResult result = run_process(command);
        const std::string_view source = before(after(result.errors, "Wheels are required for `"), "`");
        if (result.succeeded() || source.empty() || left_out == most_sources) return result;
        overrides += fmt::format("{} ; python_version < '3'\n", source);
    }
}

std::string installed_pins(const WheelRequest& request) {
    std::string text;
    for (const auto& [name, wheel] : request.installed) {
        if (consists_of(name + wheel.version, ".+!-") && PythonVersion::parse(wheel.version)) {
            text += fmt::format("{}=={}\n", name, wheel.version);
        }
    }
    return text;
}

PackageFiles ask_uv(const WheelRequest& request, PackageStore& store, const std::string& preferred) {
    // --no-build keeps it from running any package's code.
    Command command{words("uv pip compile - --no-build --no-cache --no-config --no-python-downloads --no-header "
                          "--no-annotate --quiet"),
                    environment_for_uv(request, is_directory(store.cache_directory()) ? store.cache_directory() : ""),
                    lines_for_uv(with_wheels(request, store.fetcher), request.platform), std::chrono::minutes(5)};
    append(command.arguments,
           {"--python-version", request.platform.full_python(), "--python-platform", platform_for_uv(request.platform),
            "--index-strategy", request.stops_at_first_index ? "first-index" : "unsafe-best-match"});
    if (request.indexes.empty()) command.arguments.emplace_back("--no-index");
    if (!request.uploaded_before.empty()) {
        command.arguments.push_back("--exclude-newer=" + replace_all(request.uploaded_before, "24:00:00", "23:59:59") +
                                    "Z");
    }
    if (request.allows_prereleases) command.arguments.emplace_back("--prerelease=allow");
    if (!request.follows_dependencies) command.arguments.emplace_back("--no-deps");
    const TemporaryDirectory folder;
    if (!request.constraints.empty()) {
        append(command.arguments, {"--constraint", folder.path() + "/constraints.txt"});
        write_file(command.arguments.back(), lines_for_uv(request.constraints, request.platform));
    }
    // uv keeps the pins of an earlier output where it can.
    append(command.arguments, {"--output-file", folder.path() + "/pins.txt"});
    write_file(command.arguments.back(), preferred);
    const std::string output = command.arguments.back();
    const ProcessResult result = run_without_sources(std::move(command), folder.path() + "/overrides.txt");
    PackageFiles pins;
    for (const std::string& line : words(result.succeeded() ? read_file(output) : "", "\n")) {
        if (has(line, "==") && !has(line, "@")) {
            pins.push_back({project_name(before(line, "==")), std::string(before(after(line, "=="), " "))});
        }
    }
    return pins;
}

}  // namespace

std::map<std::string, std::string> versions_from_uv(const WheelRequest& request, PackageStore& store,
                                                    bool prefers_installed) {
    if (find_program("uv").empty()) return {};
    std::string question = fmt::format("uv {} {}\n{}\n{}", sources_of(request), request.follows_dependencies,
                                       lines_for_uv(request.requirements, request.platform),
                                       lines_for_uv(request.constraints, request.platform));
    for (const PackageFile& file : request.local_files) question += file.file_name + "\n";
    const std::string preferred = prefers_installed ? installed_pins(request) : "";
    question += preferred;
    std::optional<PackageFiles> pins = store.recall(question);
    if (!pins) {
        pins = ask_uv(request, store, preferred);
        if (!pins->empty()) store.remember(question, *pins, false);
    }
    std::map<std::string, std::string> versions;
    for (const PackageFile& pin : *pins) versions[pin.name] = pin.version;
    return versions;
}

}  // namespace imgcheck
