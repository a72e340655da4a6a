// A line continues if it ends with the escape character, whatever quotes are open. Lines join with nothing added, so a
// word can span them, and comment lines and blank lines inside are dropped.
#include "dockerfile/parser.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view blanks = " \t\v\f\r";
constexpr std::size_t longest_line = 65535;

struct WordSpan {
    std::size_t begin;
    std::size_t end;
};

/// Words that keep their quotes. An unclosed quote runs to the end.
std::vector<WordSpan> word_spans(std::string_view text, char escape) {
    std::vector<WordSpan> spans;
    for (std::size_t at = text.find_first_not_of(blanks); at < text.size(); at = text.find_first_not_of(blanks, at)) {
        const std::size_t begin = at;
        for (char quote = 0; at < text.size() && (quote != 0 || !has(blanks, text.substr(at, 1))); ++at) {
            if (text[at] == escape && quote != '\'' && at + 1 < text.size()) {
                ++at;
            } else if ((text[at] == '"' || text[at] == '\'') && (quote == 0 || quote == text[at])) {
                quote = quote == 0 ? text[at] : '\0';
            }
        }
        spans.push_back({begin, at});
    }
    return spans;
}

/// As a shell reads the name of a here-document, in which `$` is only a character.
std::string without_quotes(std::string_view word) {
    std::string out;
    char quote = 0;
    for (std::size_t at = 0; at < word.size(); ++at) {
        const char c = word[at];
        if (c == '\\' && at + 1 < word.size() &&
            (quote == 0 || (quote == '"' && has("\"$\\", word.substr(at + 1, 1))))) {
            out += word[++at];
        } else if ((c == '"' || c == '\'') && (quote == 0 || quote == c)) {
            quote = quote == 0 ? c : '\0';
        } else {
            out += c;
        }
    }
    return out;
}

class LineParser {
public:
    explicit LineParser(Dockerfile& file)
        : file_(file), at_(file.source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0) {}

    void parse() {
        read_directives();
        while (!at_end()) {
            const std::size_t begin = at_;
            const std::string_view line = next_line();
            if (!is_comment_or_blank(line)) read_instruction(begin, line);
        }
        if (file_.instructions.empty()) fail("it has no instructions");
    }

private:
    static bool is_comment_or_blank(std::string_view line) {
        return trim(line, blanks).empty() || trim(line, blanks).starts_with('#');
    }
    bool at_end() const { return at_ >= file_.source.size(); }

    std::string_view next_line() {
        std::string_view line = before(std::string_view(file_.source).substr(at_), "\n");
        at_ = std::min(at_ + line.size() + 1, file_.source.size());
        ++line_number_;
        if (line.size() > longest_line) fail("line {} is longer than {} bytes", line_number_, longest_line);
        while (line.ends_with('\r')) line.remove_suffix(1);
        return line;
    }

    void read_directives() {
        for (Strings seen; !at_end(); next_line()) {
            const std::string_view line = trim(before(std::string_view(file_.source).substr(at_), "\n"));
            const std::string name = lowercase(trim(before(after(line, "#"), "=")));
            const std::string_view value = trim(after(line, "="));
            if (!line.starts_with('#') || value.empty() || !is_one_of(name, {"syntax", "escape", "check"})) return;
            if (contains(seen, name)) fail("line {}: only one `{}` directive can be used", line_number_ + 1, name);
            seen.push_back(name);
            if (name == "escape" && value != "\\" && value != "`") {
                fail("line {}: the escape must be \\ or `", line_number_ + 1);
            }
            if (name == "escape") file_.escape = value.front();
        }
    }

    /// Says whether the line is continued.
    bool append_line(Instruction& instruction, std::string_view line) const {
        const std::string_view body = line.substr(0, line.find_last_not_of(" \t") + 1);
        const bool continues = body.ends_with(file_.escape) && !body.ends_with(std::string(2, file_.escape));
        if (continues) line = body.substr(0, body.size() - 1);
        instruction.arguments += line;
        const auto start = static_cast<std::size_t>(line.data() - file_.source.data());
        for (std::size_t i = 0; i < line.size(); ++i) instruction.offsets.push_back(start + i);
        return continues;
    }

    static std::string take_word(Instruction& instruction, std::size_t length) {
        std::string word = instruction.arguments.substr(0, length);
        const std::size_t next =
            std::min(instruction.arguments.find_first_not_of(blanks, length), instruction.arguments.size());
        instruction.arguments.erase(0, next);
        instruction.offsets.erase(instruction.offsets.begin(),
                                  instruction.offsets.begin() + static_cast<std::ptrdiff_t>(next));
        return word;
    }

    void read_instruction(std::size_t begin, std::string_view line) {
        Instruction instruction{.begin = begin, .first_line = line_number_};
        bool continues = append_line(instruction, line);
        while (continues && !at_end()) {
            line = next_line();
            if (!is_comment_or_blank(line)) continues = append_line(instruction, line);
        }
        instruction.is_open_ended = continues;
        instruction.arguments.resize(instruction.arguments.find_last_not_of(blanks) + 1);
        instruction.offsets.resize(instruction.arguments.size());
        take_word(instruction, 0);
        instruction.keyword = uppercase(take_word(
            instruction, std::min(instruction.arguments.find_first_of(blanks), instruction.arguments.size())));
        while (instruction.arguments.starts_with("--")) {
            std::string flag = take_word(instruction, word_spans(instruction.arguments, file_.escape).front().end);
            if (flag == "--") break;
            instruction.flags.push_back(std::move(flag));
        }
        read_heredocs(instruction);
        instruction.end = at_;
        instruction.last_line = line_number_;
        if (instruction.keyword.empty()) return;
        instruction.exec_form();
        if (instruction.keyword == "ENV" || instruction.keyword == "LABEL") file_.assignments(instruction);
        file_.instructions.push_back(std::move(instruction));
    }

    void read_heredocs(Instruction& instruction) {
        const std::string keyword =
            instruction.keyword == "ONBUILD" ? uppercase(before(instruction.arguments, " ")) : instruction.keyword;
        if (!is_one_of(keyword, {"RUN", "COPY", "ADD"}) || instruction.exec_form()) return;
        const std::string_view text = instruction.arguments;
        const std::vector<WordSpan> spans = word_spans(text, '\\');
        const auto word = [&](std::size_t i) {
            return i < spans.size() ? text.substr(spans[i].begin, spans[i].end - spans[i].begin) : "";
        };
        bool is_arithmetic = false;
        for (std::size_t i = 0; i < spans.size(); ++i) {
            if (has(word(i), "((") || has(word(i), "))")) {
                is_arithmetic = !has(after(word(i), "(("), "))") && has(word(i), "((");
            }
            std::string_view name = word(i).substr(std::min(word(i).find_first_not_of("0123456789"), word(i).size()));
            if (!name.starts_with("<<") || is_arithmetic || has(name, "))")) continue;
            const bool strips_tabs = name.starts_with("<<-");
            name.remove_prefix(strips_tabs ? 3 : 2);
            if (name.empty()) name = word(++i);
            if (!name.empty() && !has(name, "<")) read_heredoc(instruction, without_quotes(name), strips_tabs);
        }
    }

    void read_heredoc(Instruction& instruction, const std::string& terminator, bool strips_tabs) {
        std::string& body = instruction.heredocs.emplace_back();
        while (!at_end()) {
            const std::string_view line = next_line();
            if (line.substr(strips_tabs ? std::min(line.find_first_not_of('\t'), line.size()) : 0) == terminator) {
                return;
            }
            body.append(line).append("\n");
        }
        fail("line {}: the here-document `{}` does not end", instruction.first_line, terminator);
    }

    Dockerfile& file_;
    std::size_t at_;
    int line_number_ = 0;
};

}  // namespace

std::optional<Strings> Instruction::exec_form() const {
    const std::optional<Json> list = arguments.starts_with('[') ? Json::try_parse(arguments) : std::nullopt;
    if (!list) return std::nullopt;
    if (!std::ranges::all_of(list->items(), &Json::is_string)) {
        fail("line {}: a JSON array here may hold only strings", first_line);
    }
    return list->texts();
}

Dockerfile Dockerfile::parse(std::string source) {
    Dockerfile file{std::move(source)};
    if (file.source.starts_with("\xff\xfe") || file.source.starts_with("\xfe\xff")) {
        fail("it is UTF-16; save it as UTF-8");
    }
    if (has(trim(file.source), "\r") && !has(file.source, "\n")) fail("its lines end in CR alone; use LF or CRLF");
    LineParser(file).parse();
    return file;
}

std::vector<Assignment> Dockerfile::assignments(const Instruction& instruction) const {
    const std::string& text = instruction.arguments;
    const std::vector<WordSpan> spans = word_spans(text, escape);
    std::vector<Assignment> pairs;
    for (const auto [begin, end] : spans) {
        const std::size_t equals = text.find('=', begin);
        if (equals < end) {
            pairs.push_back({text.substr(begin, equals - begin), text.substr(equals + 1, end - equals - 1), begin,
                             equals + 1, end});
        } else if (instruction.keyword == "ARG") {
            pairs.push_back({text.substr(begin, end - begin), "", begin, end, end, false});
        } else if (pairs.empty() && spans.size() > 1) {  // the old form, `ENV NAME VALUE`
            return {{text.substr(begin, end - begin), text.substr(spans[1].begin), begin, spans[1].begin, text.size()}};
        } else {
            fail("line {}: {} needs the form NAME=value", instruction.first_line, instruction.keyword);
        }
    }
    return pairs;
}

}  // namespace imgcheck
