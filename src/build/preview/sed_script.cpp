#include "preview/sed_script.hpp"

#include <memory>

#include "indexes/package_file.hpp"
#include "layer/keep_rules.hpp"
#include "preview/posix_regex.hpp"

namespace imgcheck {
namespace {

[[noreturn]] void give_up_on_sed() { give_up("what `sed` does"); }

struct SedAddress {
    std::unique_ptr<PosixRegex> pattern;
    /// Counted from 1.
    std::uint64_t number = 0;
    bool is_last = false;

    explicit operator bool() const { return pattern || number > 0 || is_last; }
    bool fits(const std::string& line, std::uint64_t at, bool ends_text) const {
        return pattern ? !pattern->find(line).empty() : at == number || (is_last && ends_text);
    }
};

struct SedCommand {
    SedAddress first;
    SedAddress last;
    bool is_negated = false;
    char verb = 0;
    std::unique_ptr<PosixRegex> pattern;
    /// The replacement, or the line to add.
    std::string text;
    std::string flags;
    bool is_in_range = false;

    bool applies_to(const std::string& line, std::uint64_t at, bool ends_text) {
        const bool was_in_range = is_in_range;
        const bool fits = was_in_range || !first || first.fits(line, at, ends_text);
        const bool ends_range = last.number > 0 ? at >= last.number : was_in_range && last.fits(line, at, ends_text);
        is_in_range = fits && last && !ends_range;
        return fits != is_negated;
    }

    std::string replacement(const std::vector<std::string_view>& groups) const {
        std::string made;
        for (std::size_t at = 0; at < text.size(); ++at) {
            const bool is_escaped = text[at] == '\\' && at + 1 < text.size();
            const char c = text[is_escaped ? ++at : at];
            if (is_escaped ? is_digit(c) : c == '&') {
                made += groups[is_escaped ? static_cast<std::size_t>(c - '0') : 0];
            } else {
                made += c;
            }
        }
        return made;
    }

    bool substitute(std::string& line) const {
        std::string made;
        std::optional<std::size_t> done;
        for (std::size_t start = 0; start <= line.size() && (!done || has(flags, "g"));) {
            const std::vector<std::string_view> groups = pattern->find(line, start);
            if (groups.empty()) break;
            const auto at = static_cast<std::size_t>(groups[0].data() - line.data());
            start = at + std::max<std::size_t>(groups[0].size(), 1);
            if (groups[0].empty() && done == at) continue;
            made += line.substr(done.value_or(0), at - done.value_or(0)) + replacement(groups);
            done = at + groups[0].size();
            if (made.size() > large_text) give_up_on_sed();
        }
        line = made + line.substr(done.value_or(0));
        return done.has_value();
    }
};

class SedParser {
public:
    SedParser(std::string_view script, bool is_extended) : rest_(script), is_extended_(is_extended) {}

    std::vector<SedCommand> commands() {
        std::vector<SedCommand> all;
        for (take_any("; \t\n"); !rest_.empty(); take_any("; \t\n")) all.push_back(command());
        return all;
    }

private:
    std::string take_any(std::string_view characters) {
        std::string taken(rest_.substr(0, rest_.find_first_not_of(characters)));
        rest_.remove_prefix(taken.size());
        return taken;
    }

    char take_one() {
        if (rest_.empty()) give_up_on_sed();
        const char c = rest_.front();
        rest_.remove_prefix(1);
        return c;
    }

    /// With the escapes that are sed's own read, and the others left.
    std::string take_until(char end, bool is_pattern) {
        std::string text;
        for (char c = take_one(); c != end; c = take_one()) {
            if (c != '\\') {
                text += c;
                continue;
            }
            c = take_one();
            if (has(is_pattern ? "cdoxafv" : "cdoxafvULEul", {&c, 1})) give_up_on_sed();
            const std::size_t control = std::string_view("ntr").find(c);
            if (control == std::string_view::npos && (c != end || !is_pattern)) text += '\\';
            text += control == std::string_view::npos ? c : "\n\t\r"[control];
        }
        return text;
    }

    std::unique_ptr<PosixRegex> compile(const std::string& pattern, bool ignores_case) const {
        // The empty one stands for the one that was used last.
        if (pattern.empty()) give_up_on_sed();
        return std::make_unique<PosixRegex>(pattern, is_extended_, ignores_case);
    }

    SedAddress address() {
        SedAddress read;
        if (rest_.starts_with('/')) {
            const std::string pattern = take_until(take_one(), true);
            read.pattern = compile(pattern, !take_any("I").empty());
        } else if (const std::string digits = take_any("0123456789"); !digits.empty()) {
            read.number = parse_number(digits).value_or(0);
            if (read.number == 0) give_up_on_sed();
        } else {
            read.is_last = !take_any("$").empty();
        }
        return read;
    }

    SedCommand command() {
        SedCommand read{.first = address()};
        if (!take_any(",").empty()) read.last = address();
        read.is_negated = has(take_any(" !"), "!");
        read.verb = take_one();
        if (read.verb == 's') {
            const char end = take_one();
            const std::string pattern = take_until(end, true);
            read.text = take_until(end, false);
            read.flags = take_any("gpiI");
            read.pattern = compile(pattern, has(lowercase(read.flags), "i"));
        } else if (has("aic", {&read.verb, 1}) && !read.last) {
            take_any(" ");
            take_any("\\");
            read.text = before(rest_, "\n");
            rest_.remove_prefix(read.text.size());
            if (read.text.empty() || has(read.text, "\\")) give_up_on_sed();
        } else if (read.verb != 'd' && read.verb != 'p') {
            give_up_on_sed();
        }
        take_any(" ");
        if (!rest_.empty() && rest_.find_first_of(";\n") != 0) give_up_on_sed();
        return read;
    }

    std::string_view rest_;
    bool is_extended_;
};

}  // namespace

std::string run_sed_script(std::string_view script, std::string_view text, bool is_extended, bool is_quiet) {
    std::vector<SedCommand> commands = SedParser(script, is_extended).commands();
    std::string output;
    for (std::uint64_t at = 1; !text.empty(); ++at) {
        std::string line(before(text, "\n"));
        const bool is_ended = line.size() < text.size();
        text.remove_prefix(line.size() + (is_ended ? 1 : 0));
        std::string appended;
        bool prints = !is_quiet;
        for (SedCommand& command : commands) {
            if (!command.applies_to(line, at, text.empty())) continue;
            const bool is_replaced = command.verb == 's' && command.substitute(line);
            if (command.verb == 'p' || (is_replaced && has(command.flags, "p"))) output += line + "\n";
            if (command.verb == 'i' || command.verb == 'c') output += command.text + "\n";
            if (command.verb == 'a') appended += command.text + "\n";
            if (command.verb == 'd' || command.verb == 'c') {
                prints = false;
                break;
            }
        }
        if (prints) output += line + (is_ended || !appended.empty() ? "\n" : "");
        output += appended;
        if (output.size() > large_text) give_up_on_sed();
    }
    return output;
}

}  // namespace imgcheck
