#include "shell/printed_text.hpp"

#include <span>

#include "shell/context.hpp"
#include "shell/marks.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

using PrintedWords = std::span<const std::string>;

/// Nothing if an escape gives a character by its number, or ends the output.
std::optional<std::string> with_escapes_read(std::string_view text, bool reads_quotes = false) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view next = text[at] == '\\' ? text.substr(at + 1, 1) : "";
        if (next.empty()) {
            plain += text[at];
            continue;
        }
        if (has("01234567xuUceEabfv", next) || !is_known(next)) return std::nullopt;
        const std::size_t known = std::string_view(reads_quotes ? "ntr\\\"'?" : "ntr\\").find(next);
        plain += known == std::string_view::npos ? text.substr(at, 2) : std::string_view(&"\n\t\r\\\"'?"[known], 1);
        ++at;
    }
    return plain;
}

std::optional<std::string> formatted(std::string_view format, PrintedWords values) {
    std::string text;
    do {
        const std::size_t unused = values.size();
        for (std::string_view rest = format; !rest.empty(); rest.remove_prefix(1)) {
            if (rest.starts_with("%s") || rest.starts_with("%d")) {
                text += values.empty() ? "" : values.front();
                values = values.subspan(values.empty() ? 0 : 1);
                rest.remove_prefix(1);
            } else if ((rest.front() == '%' && !rest.starts_with("%%")) || text.size() > shell_limits::value_size) {
                return std::nullopt;
            } else {
                text += rest.front();
                if (rest.front() == '%') rest.remove_prefix(1);
            }
        }
        if (values.size() == unused) break;
    } while (!values.empty());
    return text;
}

std::optional<std::string> echoed(PrintedWords rest, bool is_dash) {
    const bool has_option =
        !rest.empty() && (is_dash ? rest.front() == "-n" : is_one_of(rest.front(), {"-n", "-e", "-en", "-ne"}));
    const std::string option = has_option ? rest.front() : "";
    const std::string text = join({rest.begin() + (has_option ? 1 : 0), rest.end()}, " ");
    const std::optional<std::string> shown = is_dash || has(option, "e") ? with_escapes_read(text) : text;
    return shown && !has(option, "n") ? *shown + "\n" : shown;
}

}  // namespace

std::string printed_text(const Strings& command, bool is_dash) {
    PrintedWords rest = std::span(command).subspan(1);
    std::optional<std::string> text;
    if (command.front() == "echo") {
        text = echoed(rest, is_dash);
    } else {
        if (!rest.empty() && rest.front() == "--") rest = rest.subspan(1);
        if (rest.empty()) return {};
        const auto format = is_known(rest.front()) ? with_escapes_read(rest.front(), !is_dash) : std::nullopt;
        if (format) text = formatted(*format, rest.subspan(1));
    }
    return text ? *text : derived_from(join(command, ""));
}

}  // namespace imgcheck
