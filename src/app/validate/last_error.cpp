#include "validate/last_error.hpp"

#include <utility>

#include "shell/kept_words.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view traceback_start = "Traceback (most recent call last):";

bool is_relay(std::string_view line) {
    static const Strings relays = split(
        "*worker failed to boot*|*haltserver*|*childfailederror*|*calledprocesserror*|*see root cause above*|"
        "*exited with code*|*shutting down*|*conda.cli.main_run*|*application startup failed*|*resource_tracker*|"
        "*entered fatal state*|*destroy_process_group*",
        "|");
    return matches_any(relays, lowercase(line));
}

bool is_chatter(std::string_view line) {
    const Strings start = words(line.substr(0, 60), " []():|-");
    const auto is_level = [](const std::string& word) { return is_one_of(word, {"INFO", "DEBUG", "WARN", "WARNING"}); };
    return std::ranges::none_of(line, is_name_char) || std::ranges::any_of(start, is_level) || has(line, "Warning: ") ||
           has(line, "warnings.warn(");
}

std::string without_colours(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        const std::string_view piece = before(text, "\x1b[");
        plain += piece;
        const std::size_t end = text.find_first_not_of("0123456789;?", piece.size() + 2);
        text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
    }
    return plain;
}

struct Traceback {
    LastError error;
    /// The index of the line that names its exception.
    std::size_t end = 0;
};

/// A logger may put a prefix before each line, which is taken to be as long as that of the first.
std::optional<Traceback> traceback_at(const Strings& all, std::size_t first) {
    const std::size_t marked = all[first].find(traceback_start);
    Traceback found;
    for (std::size_t at = first + 1; at < all.size(); ++at) {
        const bool has_prefix =
            all[at].size() >= marked && all[at].starts_with(all[first].substr(0, std::min<std::size_t>(marked, 4)));
        const std::string_view line = std::string_view(all[at]).substr(has_prefix ? marked : 0);
        if (line.starts_with("  File \"")) {
            found.error.files.emplace_back(before(after(line, "\""), "\""));
            found.error.code += "\n";
        } else if (line.starts_with(' ')) {
            found.error.code.append(trim(line, " ^~"));
        } else if (consists_of(before(line, ":"), ".") && !line.empty()) {
            const std::string_view name = before(line, ":");
            found.error.exception = name.substr(name.rfind('.') + 1);
            found.error.quote = line;
            found.end = at;
            return found;
        }
    }
    return std::nullopt;
}

bool reports_failure(const std::string& line) {
    return matches_any({"*error*", "*fatal*", "*failed*", "*not found*", "*denied*", "*cannot*", "*no such*"},
                       lowercase(line));
}

}  // namespace

LastError LastError::in(std::string_view output) {
    const Strings all = words(without_colours(output), "\r\n");
    std::optional<Traceback> last;
    std::size_t end = all.size();
    for (std::size_t at = 0; at < all.size(); ++at) {
        std::optional<Traceback> found = has(all[at], traceback_start) ? traceback_at(all, at) : std::nullopt;
        if (!found) continue;
        const bool is_chained = at > 0 && matches_any({"*above exception*"}, all[at - 1]);
        if (last && is_chained) found->error.causes = last->error.causes + last->error.quote + "\n";
        const std::size_t first = std::exchange(at, found->end);
        if (is_relay(found->error.quote)) {
            end = std::min(end, first);
        } else {
            last = std::move(found);
            end = all.size();
        }
    }
    Strings later(all.begin() + static_cast<std::ptrdiff_t>(last ? last->end + 1 : 0),
                  all.begin() + static_cast<std::ptrdiff_t>(end));
    std::erase_if(later, [](const std::string& line) { return is_relay(line) || is_chatter(line); });
    // A traceback that much else has followed was only logged.
    constexpr std::size_t longest_message = 25;
    constexpr std::size_t most_quoted = 3;
    if (last && later.size() <= longest_message) {
        later.resize(std::min(later.size(), most_quoted));
        for (const std::string& line : later) last->error.quote.append(" ").append(trim(line));
        const Strings code = words(last->error.code, "\n");
        last->error.code = join({code.end() - std::min<std::ptrdiff_t>(std::ssize(code), 2), code.end()}, "\n");
        return last->error;
    }
    if (later.empty()) return {all.empty() ? "" : all.back()};
    later.erase(later.begin(), later.end() - std::min<std::ptrdiff_t>(std::ssize(later), most_quoted + 1));
    const auto first = std::min(std::ranges::find_if(later, reports_failure), later.end() - 1);
    return {join(words(join({first, later.end()}, " ")), " ")};
}

std::string without_secrets(std::string text, const Environment& environment, const Strings& command) {
    constexpr std::size_t shortest_secret = 4;
    constexpr std::size_t shortest_key = 16;
    Strings secrets;
    const auto consider = [&](std::string_view name, std::string_view value) {
        const bool is_key =
            value.size() >= shortest_key && !value.starts_with('/') && !has(value, " ") && shown_command(value) == "…";
        if (may_name_secret(name) || is_key) append(secrets, words(value, "\r\n"));
        if (has(value, "://") && has(value, "@")) secrets.emplace_back(after(before(after(value, "://"), "@"), ":"));
    };
    for (const auto& [name, value] : environment.variables()) consider(name, value);
    // The command may be one string for a shell, and the program may print a setting from a file.
    for (const std::string& source : {join(command, " "), text}) {
        std::string previous;
        for (const std::string& word : words(source, " \t\r\n\"',{}()")) {
            const bool is_introduced =
                introduces_secret(previous) && (previous.starts_with('-') || lowercase(previous) == "bearer");
            if (is_introduced && !word.starts_with('-') && !word.starts_with('$')) secrets.push_back(word);
            const std::string_view name = has(word, "=") ? before(word, "=") : "";
            if (!name.empty() || has(word, "://")) {
                consider(consists_of(name, "-") ? name : "", has(word, "://") ? word : after(word, "="));
            }
            previous = word;
        }
    }
    std::ranges::sort(secrets, std::greater(), &std::string::size);
    for (const std::string& secret : secrets) {
        if (secret.size() >= shortest_secret) text = replace_all(text, secret, "***");
    }
    return text;
}

}  // namespace imgcheck
