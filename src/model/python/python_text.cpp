#include "python/python_text.hpp"

#include "python/outliner.hpp"
#include "support/error.hpp"

namespace imgcheck {
namespace {

std::string python_path_lines(std::string_view bytes) {
    std::string out;
    for (const std::string_view line : lines(bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes)) {
        if (has(line, std::string_view("\0", 1))) return {};  // model weights share the extension
        if (line.starts_with("import ") || line.starts_with("import\t")) {
            // Of a line of code, only the first module is kept, and any directory that it adds.
            const std::string_view added = trim(before(after(line, "addsitedir("), ")"), "\"' ");
            if (added.starts_with('/') && consists_of(added, "/.-")) out.append(added).append("\n");
            if (has(line, "addsitedir") || has(line, "sys.path")) out.append(unfollowed_path_line).append("\n");
            const Strings items = words(line, " \t;,");
            if (items.size() > 1 && consists_of(items[1], ".")) out += fmt::format("import {}\n", items[1]);
        } else if (!line.empty() && !line.starts_with('#')) {
            out.append(line).append("\n");
        }
    }
    return out;
}

std::string environment_settings(std::string_view bytes) {
    return matching_lines(bytes, {"home *", "version*=*", "include-system-site-packages*", "uv *"});
}

/// setuptools writes `MAPPING = {'name': '/directory'}` into the finder of an editable install.
std::string editable_mapping(std::string_view bytes) {
    std::vector<std::string_view> tokens;
    tokenize_python(before(after(after(bytes, "\nMAPPING"), "{"), "}"), tokens);
    std::string out;
    for (const Tokens pair : split_tokens(tokens, ",")) {
        if (pair.size() != 3) continue;
        out += fmt::format("{} {}\n", string_value(pair[0]).value_or(""), string_value(pair[2]).value_or(""));
    }
    return out;
}

/// pip writes a shell header when the interpreter's path is long, which Python reads as a string.
bool is_python_script(std::string_view bytes) {
    return has(before(bytes, "\n"), "python") || after(bytes, "\n").starts_with("'''exec' ");
}

}  // namespace

TextKinds python_text_kinds(const Strings& watched_functions) {
    const auto watched = std::make_shared<const WatchList>(watched_functions);
    const auto outline = [watched](std::string_view bytes) { return outline_of_source(bytes, *watched); };
    const auto script = [outline](std::string_view bytes) { return is_python_script(bytes) ? outline(bytes) : ""; };
    const std::string settings = join(watched->functions, " ");
    return {{{"*.pth"}, 16 << 10, python_path_lines},
            {{"pyvenv.cfg"}, small_text, environment_settings},
            {{"__editable__*_finder.py"}, small_text, editable_mapping},
            {.names = {"*.py", "*.pyx", "*.pxd", "__init__.pyi"},
             .largest = largest_python_source,
             .reduce = outline,
             .settings = settings,
             .is_source = true},
            {.reduce = script, .settings = settings, .start = "#!", .is_source = true}};
}

}  // namespace imgcheck
