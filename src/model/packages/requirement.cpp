#include "packages/requirement.hpp"

#include "dockerfile/parser.hpp"
#include "packages/package_text.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"

namespace imgcheck {

std::string project_name(std::string_view written) { return join(words(lowercase(written), "-_."), "-"); }

Requirement Requirement::parse(std::string_view text) {
    Requirement wanted{.marker = std::string(trim(after(text, ";")))};
    std::string rest(trim(before(text, ";")));
    if (const std::size_t open = rest.find('['); open < rest.find("://") && has(rest.substr(open), "]")) {
        const std::size_t close = rest.find(']', open);
        for (const std::string& extra : words(rest.substr(open + 1, close - open - 1), ", ")) {
            wanted.extras.push_back(project_name(extra));
        }
        rest.erase(open, close - open + 1);
    }
    const std::string name = rest.substr(0, rest.find_first_of(" \t<>=!~(@"));
    if (name.starts_with('.') || has(name, "/") || name.ends_with(".whl") || name.ends_with(".tar.gz")) {
        wanted.location = rest;
        return wanted;
    }
    wanted.name = project_name(name);
    const std::string_view tail = trim(std::string_view(rest).substr(name.size()));
    if (tail.starts_with('@')) {
        wanted.location = trim(tail.substr(1));
    } else {
        wanted.specifier = join(words(tail, " \t()"), "");
    }
    const auto is_clause = [](const std::string& clause) {
        return matches_any({"[<>]?*", "[=!~]=?*"}, clause) && consists_of(clause, "<>=!~.*+-");
    };
    if (wanted.name.empty() || !consists_of(name, ".-") ||
        !std::ranges::all_of(words(wanted.specifier, ","), is_clause)) {
        fail("`{}` is not a requirement", shortened(without_credentials(trim(text)), 80));
    }
    return wanted;
}

std::string Requirement::text() const {
    return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") + specifier;
}

Requirements requirements_listed(std::string_view metadata) {
    Requirements requirements;
    for (const std::string_view line : lines(metadata)) {
        try {
            if (line.starts_with(package_lines::requirement)) {
                requirements.push_back(Requirement::parse(after(line, " ")));
            }
        } catch (const Error&) {
            continue;  // pip installed it all the same
        }
    }
    return requirements;
}

Strings requirement_lines(std::string_view text) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    Strings whole{""};
    for (const std::string_view line : lines(text)) {
        const bool is_comment = trim(line).starts_with('#');
        const bool is_continued = line.ends_with('\\') && !is_comment;
        whole.back().append(is_comment ? " " : "").append(line.substr(0, line.size() - (is_continued ? 1 : 0)));
        if (!is_continued) whole.emplace_back();
    }
    for (std::string& line : whole) line = std::string(trim(before(before(line, " #"), "\t#")));
    std::erase(whole, "");
    return whole;
}

}  // namespace imgcheck
