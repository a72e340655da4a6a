#include "packages/package_text.hpp"

#include "binary/rpm_database.hpp"
#include "packages/installer_text.hpp"
#include "support/error.hpp"
#include "support/json.hpp"

namespace imgcheck {
namespace {

void add_package_line(std::string& out, std::string_view name, std::string_view version, std::string_view build = {}) {
    out += fmt::format("{}{} {} {}\n", package_lines::package, name, version, build);
}

void add_requirement_line(std::string& out, std::string_view requirement) {
    // What follows `@` is a URL, which may hold a token.
    const std::string_view line = before(requirement, "\n");
    const std::string_view marker = has(line, "@") && has(line, " ;") ? line.substr(line.rfind(" ;")) : "";
    out += fmt::format("{}{}{}\n", package_lines::requirement, trim(before(line, "@")), marker);
}

bool is_binary_path(std::string_view path) {
    return path.ends_with(".so") || has(path, ".so.") || has(path, "bin/") || path.ends_with(".bc");
}

void add_file_line(std::string& out, std::string_view path, std::uint64_t size = 0) {
    if (is_binary_path(path) && !has(path, "\n")) out += fmt::format("{}{} {}\n", package_lines::file, size, path);
}

std::string reduce_wheel_record(std::string_view bytes) {
    std::string out;
    for (const std::string_view line : lines(bytes)) {
        const std::size_t size_at = line.rfind(',');
        if (size_at == std::string_view::npos || size_at == 0) continue;
        const std::string_view path = trim(line.substr(0, line.rfind(',', size_at - 1)), "\"");
        if (is_binary_path(path)) {
            add_file_line(out, path, parse_number(line.substr(size_at + 1)).value_or(0));
        } else if (!has(path, "__pycache__/")) {
            out.append(package_lines::other_file).append(path).append("\n");
        }
    }
    return out;
}

/// conda writes `name >=1.2,<2`, `name 1.2.*` or `name 1.2.3 build`.
std::string conda_requirement(std::string_view text) {
    const std::string_view version = before(after(text, " "), " ");
    if (version.empty() || version == "*" || has(version, "|")) return std::string(before(text, " "));
    return fmt::format("{}{}{}", before(text, " "), is_digit(version.front()) ? "==" : "", version);
}

std::string reduce_wheel_metadata(std::string_view bytes) {
    std::string_view name;
    std::string_view version;
    std::string requirements;
    for (const std::string_view line : lines(bytes)) {
        if (line.empty()) break;
        const std::string_view value = trim(after(line, ":"));
        if (line.starts_with("Name:")) name = value;
        if (line.starts_with("Version:")) version = value;
        if (line.starts_with("Requires-Dist:")) add_requirement_line(requirements, value);
    }
    std::string out;
    if (!name.empty()) add_package_line(out, name, version);
    return out + requirements;
}

std::string reduce_conda_record(std::string_view bytes) {
    if (!has(bytes, "\"build\"") || !has(bytes, "\"files\"")) return {};
    const Json record = Json::try_parse(bytes).value_or(Json());
    if (record["name"].text().empty() || record["build"].text().empty()) return {};
    std::string out;
    add_package_line(out, record["name"].text(), record["version"].text(), record["build"].text());
    for (const Json& requirement : record["depends"].items()) {
        add_requirement_line(out, conda_requirement(requirement.text()));
    }
    for (const Json& path : record["files"].items()) add_file_line(out, path.text());
    return out;
}

std::string reduce_dpkg_status(std::string_view bytes) {
    std::string out;
    std::string_view name;
    bool is_installed = true;
    for (const std::string_view line : lines(bytes)) {
        if (line.starts_with("Package: ")) name = after(line, " ");
        if (line.starts_with("Status: ")) is_installed = line.ends_with(" installed");
        if (line.starts_with("Version: ") && is_installed) add_package_line(out, name, after(line, " "));
    }
    return out;
}

std::string reduce_dpkg_list(std::string_view bytes) {
    if (!bytes.starts_with('/')) return reduce_apt_sources(bytes);  // they share the extension
    std::string out;
    for (const std::string_view line : lines(bytes)) {
        if (line.starts_with('/')) add_file_line(out, line);
    }
    return out;
}

std::string reduce_rpm_database(std::string_view bytes) {
    std::string out;
    for (const RpmPackage& package : read_rpm_database(bytes)) {
        add_package_line(out, package.name, package.version);
        for (const std::string& path : package.files) add_file_line(out, path);
    }
    return out;
}

std::string reduce_apk_database(std::string_view bytes) {
    std::string out;
    std::string_view name;
    std::string_view directory;
    for (const std::string_view line : lines(bytes)) {
        const std::string_view value = after(line, ":");
        if (line.starts_with("P:")) name = value;
        if (line.starts_with("V:")) add_package_line(out, name, value);
        if (line.starts_with("F:")) directory = value;
        if (line.starts_with("R:")) add_file_line(out, fmt::format("/{}/{}", directory, value));
    }
    return out;
}

std::string distribution_names(std::string_view bytes) {
    return matching_lines(bytes, {"ID=*", "ID_LIKE=*", "VERSION_ID=*", "VERSION_CODENAME=*", "UBUNTU_CODENAME=*"});
}

}  // namespace

TextKinds package_text_kinds() {
    constexpr std::uint64_t database_size = 256 << 20;
    return {{{"RECORD"}, large_text, reduce_wheel_record},
            {{"METADATA", "PKG-INFO"}, large_text, reduce_wheel_metadata},
            {{"*-*-*.json"}, large_text, reduce_conda_record},
            {{}, large_text, reduce_dpkg_status, "", "Package: "},
            {{"*.list"}, large_text, reduce_dpkg_list},
            {{"rpmdb.sqlite", "Packages"}, database_size, reduce_rpm_database},
            {{"installed"}, large_text, reduce_apk_database},
            {{"os-release"}, small_text, distribution_names}};
}

}  // namespace imgcheck
