#include "packages/installer_text.hpp"

#include <map>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Without its user and password. Some services put a token in the path, which then has a long part with no breaks.
std::string storable_url(std::string_view url) {
    if (!has(url, "://")) return std::string(url);
    const std::string_view rest = after(url, "://").substr(after(url, "://").rfind('@') + 1);
    const auto is_token = [](const std::string& part) { return part.size() >= 16; };
    if (has(rest, "?") || std::ranges::any_of(words(after(rest, "/"), "/."), is_token) || has(rest, "/t/")) {
        return std::string(withheld_url);
    }
    return fmt::format("{}://{}", before(url, "://"), rest);
}

void add_stanza(std::map<std::string, std::string> fields, Strings& sources) {
    if (!contains(words(fields["types"]), "deb") || fields["enabled"] == "no") return;
    for (const std::string& url : words(fields["uris"])) {
        for (const std::string& suite : words(fields["suites"])) {
            sources.push_back(fmt::format("deb {} {} {}", url, suite, fields["components"]));
        }
    }
}

std::string reduce_pip_settings(std::string_view text) {
    std::string out;
    bool is_kept = false;
    for (const std::string_view line : lines(text)) {
        if (trim(line).empty() || trim(line).find_first_of("#;") == 0) continue;
        std::string_view value = line;
        if (line.starts_with('[')) out.append(before(line, "]")).append("]\n");
        if (line.find_first_of(" \t") != 0) {
            const std::string key = replace_all(trim(line.substr(0, line.find_first_of("=:"))), "_", "-");
            is_kept = is_one_of(key, {"index-url", "extra-index-url", "find-links", "no-index", "trusted-host", "pre",
                                      "constraint", "user", "target", "prefix", "break-system-packages"});
            value = line.substr(std::min(line.find_first_of("=:"), line.size() - 1) + 1);
            if (is_kept) out += key + " =\n";
        }
        for (const std::string& word : is_kept ? words(value) : Strings()) out += " " + storable_url(word) + "\n";
    }
    return out;
}

/// Its channels, one on each line.
std::string reduce_conda_settings(std::string_view text) {
    std::string out;
    bool is_in_channels = false;
    for (const std::string_view whole : lines(text)) {
        const std::string_view line = trim(before(whole, "#"));
        if (!line.empty() && !line.starts_with('-')) is_in_channels = line.starts_with("channels:");
        const std::string_view listed = line.starts_with('-') ? line.substr(1) : after(line, ":");
        for (const std::string& channel : words(is_in_channels ? listed : "", " [],\"'")) {
            out += storable_url(channel) + "\n";
        }
    }
    return out;
}

/// As lines of `name module function`.
std::string reduce_entry_points(std::string_view text) {
    std::string out;
    std::string_view section;
    for (const std::string_view line : lines(text)) {
        if (line.starts_with('[')) section = trim(line, "[] ");
        if (!is_one_of(section, {"console_scripts", "gui_scripts"}) || !has(line, "=")) continue;
        out += fmt::format("{} {} {}\n", trim(before(line, "=")), trim(before(after(line, "="), ":")),
                           trim(before(after(line, ":"), "[")));
    }
    return out;
}

}  // namespace

Strings apt_sources_in(std::string_view text) {
    Strings sources;
    std::map<std::string, std::string> fields;
    for (const std::string_view whole : lines(text)) {
        const std::string_view line = trim(before(whole, "#"));
        if (trim(whole).empty()) add_stanza(std::exchange(fields, {}), sources);
        if (line.starts_with("deb ") || line.starts_with("deb\t")) {
            const std::string_view rest = trim(line.substr(4));
            sources.push_back("deb " + join(words(rest.starts_with('[') ? after(rest, "]") : rest), " "));
        } else if (has(line, ":")) {
            fields[lowercase(before(line, ":"))] = trim(after(line, ":"));
        }
    }
    add_stanza(fields, sources);
    return sources;
}

std::string reduce_apt_sources(std::string_view text) {
    std::string out;
    for (const std::string& source : apt_sources_in(text)) {
        Strings fields = words(source);
        if (fields.size() < 3) continue;
        fields[1] = storable_url(fields[1]);
        out += join(fields, " ") + "\n";
    }
    return out;
}

TextKinds installer_text_kinds() {
    return {{{"*.sources"}, small_text, reduce_apt_sources},
            {{"pip.conf"}, small_text, reduce_pip_settings},
            {{".condarc", "condarc", ".mambarc"}, small_text, reduce_conda_settings},
            {{"entry_points.txt"}, small_text, reduce_entry_points}};
}

}  // namespace imgcheck
