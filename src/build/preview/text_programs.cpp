// sed, grep, cut and their kin, on text that is known. Steps use them to compute names, and to edit requirements.
#include "preview/posix_regex.hpp"
#include "preview/programs.hpp"
#include "preview/sed_script.hpp"
#include "shell/marks.hpp"

namespace imgcheck {
namespace {

/// Each keeps a carriage return that ends it.
Strings raw_lines(std::string_view text) {
    Strings all = text.empty() ? Strings() : split(text, "\n");
    if (text.ends_with('\n')) all.pop_back();
    return all;
}

std::string ended_lines(const Strings& all) { return all.empty() ? "" : join(all, "\n") + "\n"; }

/// Whether a list such as `1,3-` holds a position.
bool lists_position(const std::string& list, std::uint64_t position) {
    return std::ranges::any_of(words(list, ","), [&](const std::string& range) {
        const std::uint64_t first = parse_number(before(range, "-")).value_or(1);
        const std::uint64_t last = has(range, "-") ? parse_number(after(range, "-")).value_or(UINT64_MAX) : first;
        return first <= position && position <= last;
    });
}

/// The characters of one of tr's sets.
std::string spelled_set(std::string set) {
    for (const auto& [name, characters] : {std::pair("[:upper:]", "A-Z"),
                                           {"[:lower:]", "a-z"},
                                           {"[:digit:]", "0-9"},
                                           {"[:space:]", "\t-\r "},
                                           {"\\n", "\n"},
                                           {"\\r", "\r"},
                                           {"\\t", "\t"}}) {
        set = replace_all(set, name, characters);
    }
    if (has(set, "\\") || matches_any({"*[[][:=]*", "*[[]?[*]*"}, set)) give_up("what `tr` does");
    std::string all;
    for (std::size_t at = 0; at < set.size(); ++at) {
        all += set[at];
        if (at + 2 >= set.size() || set[at + 1] != '-') continue;
        at += 2;
        while (all.back() < set[at]) all += static_cast<char>(all.back() + 1);
    }
    return all;
}

class TextProgram {
public:
    TextProgram(BuildStep& step, const StepCall& call) : step_(step), call_(call) {}

    /// Nothing for any other program.
    std::optional<std::string> output() {
        const std::string& name = call_.name;
        if (name == "cat") return input(options("", "").operands);
        if (name == "sed") return sed();
        if (name == "dos2unix") return edit(options("", "-q").operands, R"(s/\r$//)");
        if (name == "grep" || name == "egrep") return grep();
        if (name == "cut") return cut();
        if (name == "tr") return translate();
        if (name == "head" || name == "tail") return some_lines();
        if (name == "awk") return print_field();
        if (name == "xargs" && call_.arguments.empty()) return join(plain_words(input({})), " ") + "\n";
        if (name == "xargs") return run_with_words();
        return std::nullopt;
    }

private:
    [[noreturn]] void give_up_on_call() const { give_up("what `{}` does", call_.name); }

    CommandWords options(const std::string& valued, const std::string& plain) const {
        CommandWords line(call_.arguments, valued);
        if (!line.other_than(valued + " " + plain).empty()) give_up_on_call();
        return line;
    }

    std::string text_of(const std::string& file) const {
        if (file == "-" && !call_.input) give_up_on_call();
        if (file != "-" && !step_.files.tree.is_file(call_.path(file))) give_up_on_call();
        return file == "-" ? *call_.input : step_.read(call_.path(file));
    }

    std::string input(const Strings& files) const {
        std::string text;
        for (const std::string& file : files.empty() ? Strings{"-"} : files) {
            text += text_of(file);
            if (text.size() > large_text) give_up_on_call();
        }
        return text;
    }

    /// Changes all of the files, or none.
    std::string edit(const Strings& files, const std::string& script, bool is_extended = false, bool is_quiet = false) {
        if (files.empty()) give_up_on_call();
        std::map<std::string, std::string> edited;
        for (const std::string& file : files) {
            const std::string old = text_of(file);
            if (std::string text = run_sed_script(script, old, is_extended, is_quiet); text != old) {
                edited[call_.path(file)] = std::move(text);
            }
        }
        for (const auto& [path, text] : edited) step_.files.write(path, text);
        return "";
    }

    std::string sed() {
        const CommandWords line = options("-e --expression", "-i --in-place -n --quiet -E -r --regexp-extended");
        // The rest of `-iE` would be the suffix of a copy.
        const auto has_suffix = [](const std::string& word) { return matches_any({"-i?*", "-[nEr]i?*"}, word); };
        if (line.operands.empty() && !line.has("-e --expression")) give_up_on_call();
        if (std::ranges::any_of(call_.arguments, has_suffix)) give_up_on_call();
        const bool is_named = line.has("-e --expression");
        const std::string script = is_named ? join(line.all("-e --expression"), "\n") : line.operands.front();
        const Strings files = words_after(line.operands, is_named ? 0 : 1);
        const bool is_extended = line.has("-E -r --regexp-extended");
        if (line.has("-i --in-place")) return edit(files, script, is_extended, line.has("-n --quiet"));
        return run_sed_script(script, input(files), is_extended, line.has("-n --quiet"));
    }

    std::string grep() {
        const CommandWords line = options("-e", "-E -i -v -q -o -h -s -x");
        const Strings files = words_after(line.operands, line.has("-e") ? 0 : 1);
        if ((line.operands.empty() && !line.has("-e")) || (files.size() > 1 && !line.has("-h"))) give_up_on_call();
        const bool is_extended = line.has("-E") || call_.name == "egrep";
        const PosixRegex pattern(line.has("-e") ? join(line.all("-e"), is_extended ? "|" : "\\|") : line.operands[0],
                                 is_extended, line.has("-i"));
        const bool is_inverse = line.has("-v");
        const bool takes_whole = line.has("-x");
        const bool prints_parts = line.has("-o");
        Strings found;
        step_.result.status = 1;
        for (const std::string& text : raw_lines(input(files))) {
            std::vector<std::string_view> match = pattern.find(text);
            if ((!match.empty() && (!takes_whole || match[0] == text)) == is_inverse) continue;
            step_.result.status = 0;
            if (!prints_parts) found.push_back(text);
            while (prints_parts && !match.empty()) {
                if (!match[0].empty()) found.emplace_back(match[0]);
                const std::size_t next =
                    static_cast<std::size_t>(match[0].data() - text.data()) + std::max<std::size_t>(match[0].size(), 1);
                match = next < text.size() ? pattern.find(text, next) : std::vector<std::string_view>();
            }
        }
        return line.has("-q") ? "" : ended_lines(found);
    }

    std::string cut() const {
        const CommandWords line = options("-d -f -c -b", "");
        const std::string separator = line.has("-f") ? line.last("-d", "\t") : "";
        const std::string list = line.last("-f -c -b");
        Strings all = raw_lines(input(line.operands));
        for (std::string& text : all) {
            if (!has(text, separator)) continue;
            const Strings fields = separator.empty() ? Strings() : split(text, separator);
            Strings kept;
            for (std::size_t at = 0; at < (separator.empty() ? text.size() : fields.size()); ++at) {
                if (lists_position(list, at + 1)) kept.push_back(separator.empty() ? text.substr(at, 1) : fields[at]);
            }
            text = join(kept, separator);
        }
        return ended_lines(all);
    }

    std::string translate() const {
        const CommandWords line = options("", "-d");
        if (line.operands.size() != (line.has("-d") ? 1U : 2U)) give_up_on_call();
        const std::string from = spelled_set(line.operands.front());
        const std::string to = line.has("-d") ? "" : spelled_set(line.operands.back());
        std::string text;
        for (const char c : input({})) {
            const std::size_t at = from.rfind(c);
            if (at == std::string::npos) text += c;
            if (at != std::string::npos && !to.empty()) text += to[std::min(at, to.size() - 1)];
        }
        return text;
    }

    std::string some_lines() const {
        Strings arguments = call_.arguments;
        if (!arguments.empty() && matches("-[0-9]*", arguments.front())) arguments.front().insert(1, "n");
        const CommandWords line(arguments, "-n");
        const std::optional<std::uint64_t> wanted = parse_number(line.last("-n", "10"));
        if (!wanted || !line.other_than("-n").empty() || line.operands.size() > 1) give_up_on_call();
        Strings all = raw_lines(input(line.operands));
        const std::size_t count = std::min<std::size_t>(*wanted, all.size());
        if (call_.name == "tail") all = words_after(all, all.size() - count);
        all.resize(count);
        return ended_lines(all);
    }

    /// Only `{print $N}`.
    std::string print_field() const {
        const CommandWords line = options("-F", "");
        const std::string program = line.operands.empty() ? "" : replace_all(line.operands.front(), " ", "");
        const std::string separator = line.last("-F", " ");
        if (!matches("{print$[1-9]}", program) || separator.size() != 1) give_up_on_call();
        Strings all = raw_lines(input(words_after(line.operands, 1)));
        for (std::string& text : all) {
            Strings fields = separator == " " ? words(text, " \t") : split(text, separator);
            fields.resize(static_cast<std::size_t>(program[program.size() - 2] - '0'));
            text = fields.back();
        }
        return ended_lines(all);
    }

    Strings plain_words(const std::string& text, std::string_view separators = " \t\n") const {
        if (text.find_first_of("\"'\\") != std::string::npos) give_up_on_call();
        return words(text, separators);
    }

    std::string run_with_words() {
        const auto options_among = [&](std::size_t count) {
            const auto start = call_.arguments.begin();
            return CommandWords({start, start + static_cast<std::ptrdiff_t>(count)}, "-n -P -I -a");
        };
        std::size_t count = 0;
        while (count < call_.arguments.size() && options_among(count + 1).operands.empty()) ++count;
        const CommandWords line = options_among(count);
        const Strings command = words_after(call_.arguments, count);
        if (command.empty() || !line.other_than("-n -P -I -a -0 -r --no-run-if-empty -t").empty()) give_up_on_call();
        const bool is_read = call_.input || line.has("-a");
        const std::string separators =
            line.has("-0") ? std::string(1, '\0') : std::string(line.has("-I") ? "\n" : " \t\n");
        const Strings more =
            is_read ? plain_words(input(line.all("-a")), separators) : Strings{std::string(unknown_text)};

        const std::uint64_t at_once = line.has("-I") ? 1 : parse_number(line.last("-n")).value_or(more.size());
        for (std::uint64_t done = 0; const std::string& word : more) {
            if (done++ % std::max<std::uint64_t>(at_once, 1) == 0) step_.result.commands.push_back(command);
            Strings& last = step_.result.commands.back();
            if (!line.has("-I")) last.push_back(word);
            for (std::string& part : last) {
                if (line.has("-I")) part = replace_all(part, line.last("-I"), word);
            }
        }
        return "";
    }

    BuildStep& step_;
    const StepCall& call_;
};

}  // namespace

bool run_text_program(BuildStep& step, const StepCall& call) {
    try {
        step.result.output = TextProgram(step, call).output();
    } catch (const Unknowable&) {
        step.result = {};  // it counts as a program without a model
    }
    return step.result.output.has_value();
}

}  // namespace imgcheck
