#include "repair/requirement_text.hpp"

#include "dockerfile/parser.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {

Requirement narrowed_by(Requirement own, const Requirement& wanted) {
    Strings clauses = words(own.specifier, ",");
    for (const std::string& clause : words(wanted.specifier, ",")) {
        std::erase_if(clauses,
                      [&](const std::string& old) { return old.front() == clause.front() && old.front() != '!'; });
    }
    append(clauses, words(wanted.specifier, ","));
    if (own.name != wanted.name) own.extras.clear();
    for (const std::string& extra : wanted.extras) add_unique(own.extras, extra);
    own.name = wanted.name;
    own.specifier = join(clauses, ",");
    return own;
}

std::optional<std::string> with_narrowed_line(std::string_view file, const std::string& name, const Requirement& wanted,
                                              const WheelPlatform& platform) {
    std::string edited;
    std::size_t copied = 0;
    for (std::string_view line : lines(file)) {
        if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
        line = trim(before(before(before(line, "#"), " -"), "\\"));
        const std::string_view spelt = line.substr(0, line.find_first_of("[(<>=!~;@ \t"));
        if (spelt.empty() || project_name(spelt) != name) continue;
        const Requirement own = Requirement::parse(line);
        if (!own.location.empty() || !platform.holds(own.marker)) continue;
        const std::string_view old = trim(before(line, ";"));
        const auto start = static_cast<std::size_t>(old.data() - file.data());
        const std::string text = narrowed_by(own, wanted).text();
        edited.append(file.substr(copied, start - copied));
        edited += name == wanted.name ? std::string(spelt) + text.substr(name.size()) : text;
        copied = start + old.size();
    }
    return copied == 0 ? std::nullopt : std::optional(edited.append(file.substr(copied)));
}

std::string with_added_line(std::string_view file, const std::string& line) {
    const char* newline = has(file, "\r\n") ? "\r\n" : "\n";
    // A last line that is continued would swallow the next.
    const int ends = (file.empty() || file.ends_with('\n') ? 0 : 1) + (trim(file).ends_with('\\') ? 1 : 0);
    std::string edited(file);
    for (int i = 0; i < ends; ++i) edited += newline;
    return edited + line + newline;
}

}  // namespace imgcheck
