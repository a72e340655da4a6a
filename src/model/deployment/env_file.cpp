#include "deployment/env_file.hpp"

#include <algorithm>

#include "deployment/interpolation.hpp"
#include "support/error.hpp"
#include "support/text_file.hpp"

namespace imgcheck {
namespace {

[[noreturn]] void refuse_line(const Place& place, std::string_view reason) {
    fail("{}: line {}: {}", place.file, place.line, reason);
}

void check_name(const EnvLine& line) {
    if (line.name.empty() || line.name.find_first_of(" \t") != std::string::npos) {
        refuse_line(line.place, "this is not NAME=VALUE");
    }
}

/// Takes a quoted value, which may span lines, off the start of `rest`.
std::string take_quoted(std::string_view& rest, const Place& place) {
    const char quote = rest.front();
    std::string value;
    for (std::size_t at = 1; at < rest.size(); ++at) {
        if (rest[at] == quote) {
            rest.remove_prefix(at + 1);
            return value;
        }
        const char next = rest[at] == '\\' && at + 1 < rest.size() ? rest[at + 1] : '\0';
        const std::size_t escape = quote == '"' ? std::string_view("\\nrt$").find(next) : std::string_view::npos;
        if (next == quote || escape != std::string_view::npos) {
            value += next == quote ? quote : "\\\n\r\t$"[escape];
            if (next == '$') value += '$';
            ++at;
        } else {
            value += rest[at];
        }
    }
    refuse_line(place, "a quote is not closed");
}

}  // namespace

std::vector<EnvLine> read_docker_env_file(const std::string& path) {
    const std::string text = read_text_file(path);
    std::vector<EnvLine> all;
    for (std::uint64_t number = 0; std::string_view line : lines(text)) {
        ++number;
        line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
        if (line.empty() || line.starts_with('#')) continue;
        EnvLine& added = all.emplace_back(EnvLine{.name = std::string(before(line, "=")), .place = {path, number}});
        if (has(line, "=")) added.value = after(line, "=");
        check_name(added);
    }
    return all;
}

std::vector<EnvLine> read_compose_env_file(const std::string& path, const Environment& values) {
    const std::string text = replace_all(read_text_file(path), "\r\n", "\n");
    Environment known = values;
    std::vector<EnvLine> all;
    Place place{path, 1};
    for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n"), ++place.line) {
        std::string_view line = trim(before(rest, "\n"));
        if (line.empty() || line.starts_with('#')) continue;
        if (line.starts_with("export ")) line = trim(after(line, " "));
        const std::size_t separator = line.find_first_of("=:");
        EnvLine& added =
            all.emplace_back(EnvLine{.name = std::string(trim(line.substr(0, separator))), .place = place});
        check_name(added);
        if (separator == std::string_view::npos) continue;
        const std::string_view raw = trim(line.substr(separator + 1));
        if (raw.starts_with('"') || raw.starts_with('\'')) {
            const std::string_view start = rest.substr(static_cast<std::size_t>(raw.data() - rest.data()));
            rest = start;
            const std::string quoted = take_quoted(rest, place);
            added.value = raw.starts_with('"') ? interpolate(quoted, known, place) : quoted;
            place.line +=
                static_cast<std::uint64_t>(std::ranges::count(start.substr(0, start.size() - rest.size()), '\n'));
        } else {
            added.value = interpolate(trim(before(raw, " #")), known, place);
        }
        if (!values.is_set(added.name)) known.set(added.name, *added.value);
    }
    return all;
}

}  // namespace imgcheck
