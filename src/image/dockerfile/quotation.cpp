#include "dockerfile/quotation.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "dockerfile/harmless.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view elision = "…";

/// What the next word of an instruction is taken for.
enum class Expected : std::uint8_t { keyword, command, operand, file, verb, package, script, pair, image };

Expected after_keyword(std::string_view keyword) {
    if (is_one_of(keyword, {"ONBUILD", "HEALTHCHECK"})) return Expected::keyword;
    if (is_one_of(keyword, {"RUN", "CMD", "ENTRYPOINT", "SHELL"})) return Expected::command;
    if (is_one_of(keyword, {"ENV", "ARG", "LABEL"})) return Expected::pair;
    if (is_one_of(keyword, {"COPY", "ADD", "WORKDIR", "VOLUME", "USER", "EXPOSE", "STOPSIGNAL"})) return Expected::file;
    return keyword == "FROM" ? Expected::image : Expected::operand;
}

Expected after_command(const std::string& name) {
    static const Strings wrappers = words("! { do elif else env exec if nice sudo then time until while xargs");
    static const Strings on_files = words(
        ". cat cd chmod chown cp dpkg find install ldconfig ln ls mkdir mv rm rmdir source strip tar touch "
        "unzip update-alternatives virtualenv");
    static const Strings installers =
        words("apk apt apt-get conda dnf mamba microdnf micromamba pip pip3* pipx pixi poetry python* uv yum zypper");
    if (contains(wrappers, name)) return Expected::command;
    if (contains(on_files, name)) return Expected::file;
    if (matches_any(installers, name)) return Expected::verb;
    if (is_one_of(name, {"sh", "bash", "dash", "zsh"})) return Expected::script;
    return name == "export" ? Expected::pair : Expected::operand;
}

/// Whether a package manager's flag is followed by a package, a channel or a file, and not by some other value.
bool precedes_package(std::string_view flag) {
    static const Strings flags = words(
        "-[yqUrcnev] -qq -[yq][yq] -yqq --no-* --yes --quiet --upgrade --pre --user --system --force-reinstall "
        "--allow-* --break-system-packages --*=*");
    return matches_any(flags, flag);
}

/// Decides which bytes of an instruction may be shown.
class Censor {
public:
    Censor(std::string_view text, const Strings& secrets) : text_(text), secrets_(secrets), shown_(text.size()) {
        while (at_ < text_.size()) read_token();
    }

    /// The range [begin, end), with one mark for each stretch that is left out.
    std::string render(std::size_t begin, std::size_t end) const {
        std::string out;
        for (std::size_t at = begin; at < end; ++at) {
            const std::string_view so_far = std::string_view(out).substr(0, out.find_last_not_of(" \t") + 1);
            if (shown_[at]) {
                out += text_[at];
            } else if (so_far.ends_with(elision)) {
                out.resize(so_far.size());
            } else {
                out += elision;
            }
        }
        return out;
    }

private:
    bool sees_one_of(std::string_view set) const { return at_ < text_.size() && has(set, text_.substr(at_, 1)); }

    std::string_view separators() const {
        if (is_list_) return " \t\r\n,]";
        return is_shell_ ? " \t\r\n;&|()<>" : " \t\r\n";
    }

    void read_token() {
        const std::string_view rest = text_.substr(at_);
        if (rest.starts_with('\n') && has_document_) {
            at_ = text_.size();
        } else if (rest.starts_with("\\\n")) {
            at_ += 2;
        } else if (rest.starts_with('#') && !is_list_) {
            at_ += before(rest, "\n").size();
        } else if (rest.starts_with("<<") && !is_list_) {
            read_here_document();
        } else if (rest.starts_with("[\"") && is_first_word_) {
            is_list_ = shown_[at_++] = true;
        } else if (sees_one_of(separators())) {
            if (is_shell_ && !is_list_) note_operator(rest.front());
            shown_[at_++] = true;
        } else {
            const std::size_t begin = at_;
            show(begin, read_word());
        }
    }

    void note_operator(char c) {
        if (c == '<' || c == '>') is_redirected_ = true;
        const bool is_in_redirection = c == '&' && (is_redirected_ || text_.substr(at_).starts_with("&>"));
        if (has("\n;&|()", {&c, 1}) && !is_in_redirection) {
            expected_ = c == ')' ? Expected::operand : Expected::command;
            previous_ = {};
        }
    }

    /// The body is data, unless it is all that a RUN step has and names no interpreter. A here-string is data too.
    void read_here_document() {
        const bool is_string = text_.substr(at_).starts_with("<<<");
        while (sees_one_of("<- \t")) shown_[at_++] = true;
        const std::size_t begin = at_;
        const std::string_view name = read_word();
        if (is_string) return;
        std::fill_n(shown_.begin() + static_cast<std::ptrdiff_t>(begin), name.size(), is_harmless_name(name));
        const std::string_view rest = text_.substr(at_);
        const bool is_script = is_shell_ && is_first_word_ && rest.starts_with('\n') && !trim(rest).starts_with("#!");
        has_document_ = !is_script;
        is_first_word_ = false;
    }

    /// Quotes and substitutions belong to their word. One that is not closed takes all the rest.
    std::string_view read_word() {
        const std::size_t begin = at_;
        for (std::string closers; at_ < text_.size() && !(closers.empty() && sees_one_of(separators()));) {
            const char c = text_[at_++];
            if (closers.ends_with(c)) {
                closers.pop_back();
            } else if (closers.ends_with('\'')) {
                continue;
            } else if (c == '\\') {
                at_ = std::min(at_ + 1, text_.size());
            } else if ((c == '$' && sees_one_of("({")) || (c == '=' && closers.empty() && sees_one_of("("))) {
                closers += text_[at_++] == '(' ? ')' : '}';
            } else if (c == '"' || c == '`' || (c == '\'' && !closers.ends_with('"'))) {
                closers += c;
            } else if (c == '(' && closers.ends_with(')')) {
                closers += ')';
            }
        }
        return text_.substr(begin, at_ - begin);
    }

    void show(std::size_t begin, std::string_view word) {
        const bool is_quoted = is_list_ && word.size() > 2 && word.starts_with('"') && word.ends_with('"');
        const std::string_view inner = is_quoted ? word.substr(1, word.size() - 2) : word;
        const bool is_announced = previous_.starts_with('-') && !has(previous_, "=") && is_secret_name(previous_);
        std::size_t length = harmless_part(inner);
        if (is_quoted && length > 0) length += length == inner.size() ? 2 : 1;
        const auto is_inside = [&](const std::string& secret) { return has(word.substr(0, length), secret); };
        if (is_announced || std::ranges::any_of(secrets_, is_inside)) length = 0;
        std::fill_n(shown_.begin() + static_cast<std::ptrdiff_t>(begin), length, true);
        previous_ = inner;
    }

    std::size_t harmless_part(std::string_view word) {
        const auto whole_if = [&](bool is_harmless) {
            return is_harmless ? word.size() : harmless_part_of_operand(word);
        };
        if (is_first_word_ && word.starts_with("--")) return harmless_part_of_flag(word, false);
        if (expected_ == Expected::keyword && take_keyword(word)) return word.size();
        is_first_word_ = false;
        if (std::exchange(is_redirected_, false)) return whole_if(is_harmless_name(word));
        if (expected_ == Expected::pair) return harmless_part_of_pair(word);
        if (word.starts_with('-')) return take_flag(word);
        switch (expected_) {
        case Expected::command:
            if (has(word, "=")) return harmless_part_of_pair(word);
            expected_ = after_command(base_name(word));
            return whole_if(is_harmless_name(word) || is_one_of(word, {"[", "[[", "{", "!"}));
        case Expected::verb:
            if (is_one_of(word, {"install", "add", "remove", "uninstall", "purge"})) expected_ = Expected::package;
            if (is_one_of(word, {"venv", "virtualenv"})) expected_ = Expected::file;
            return whole_if(is_one_of(previous_, {"-m", "-n", "--name", "--python", "--extra", "--group"}) &&
                            is_harmless_name(word));
        case Expected::package:
            return whole_if(is_harmless_package(word) && (!previous_.starts_with('-') || precedes_package(previous_)));
        case Expected::file: return whole_if(is_harmless_name(word));
        case Expected::image: return whole_if(is_harmless_package(word));
        default: return whole_if(word == "pipefail" || (word.size() == 1 && sees_one_of("<>")));
        }
    }

    /// Some tools record a bare command as the history of a layer.
    bool take_keyword(std::string_view word) {
        const std::string keyword = uppercase(word);
        expected_ = after_keyword(keyword);
        is_first_word_ = expected_ != Expected::operand || keyword == "MAINTAINER";
        if (!is_first_word_) expected_ = Expected::command;
        is_shell_ = expected_ == Expected::command;
        return is_first_word_;
    }

    std::size_t take_flag(std::string_view word) {
        const bool may_cluster = expected_ != Expected::operand && expected_ != Expected::command;
        if (expected_ == Expected::command) expected_ = Expected::operand;
        if (expected_ == Expected::script && !word.starts_with("--") && word.ends_with('c')) {
            expected_ = Expected::command;
        }
        return harmless_part_of_flag(word, may_cluster);
    }

    std::size_t harmless_part_of_pair(std::string_view word) const {
        const std::string_view name = before(word, "=");
        const bool is_name = consists_of(name, ".-") && is_harmless_name(name);
        const bool follows_keyword = is_one_of(uppercase(previous_), {"ENV", "ARG", "EXPORT"});
        if (name == word) return follows_keyword && is_name ? word.size() : harmless_part_of_value(previous_, word);
        // Base64 ends with the same sign.
        if (!is_name || (trim(after(word, "="), "=").empty() && uppercase(name) != name)) return 0;
        return name.size() + 1 + harmless_part_of_value(name, after(word, "="));
    }

    std::string_view text_;
    const Strings& secrets_;
    std::vector<bool> shown_;
    std::size_t at_ = 0;
    Expected expected_ = Expected::keyword;
    std::string_view previous_;
    /// Only the keyword and its flags have been read.
    bool is_first_word_ = false;
    bool is_shell_ = false;
    /// The exec form.
    bool is_list_ = false;
    bool is_redirected_ = false;
    bool has_document_ = false;
};

}  // namespace

std::string quote_instruction(std::string_view text, const Strings& secrets) {
    return join(words(Censor(text, secrets).render(0, text.size())), " ");
}

Strings quote_lines(const Dockerfile& file, const Instruction& instruction) {
    // A word or a quote may span lines, so they are judged joined, as the builder joins them.
    struct Line {
        std::size_t begin;
        std::size_t end;
        std::string ending;
    };
    std::string joined;
    std::vector<Line> all;
    bool is_in_document = false;
    for (std::string_view line : lines(file.text_of(instruction))) {
        if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
        if (!is_in_document && (trim(line).empty() || trim(line).starts_with('#'))) {
            all.push_back({0, 0, trim(line).empty() ? "" : "# " + std::string(elision)});
            continue;
        }
        const std::string_view body = line.substr(0, line.find_last_not_of(" \t") + 1);
        const bool continues = !is_in_document && body.ends_with(file.escape);
        if (continues) line = body.substr(0, body.size() - 1);
        all.push_back({joined.size(), joined.size() + line.size(), std::string(continues ? 1 : 0, file.escape)});
        joined.append(line).append(continues ? "" : "\n");
        is_in_document = !continues;
    }
    const Strings no_secrets;
    const Censor censor(joined, no_secrets);
    Strings quoted;
    for (const Line& line : all) quoted.push_back(censor.render(line.begin, line.end) + line.ending);
    return quoted;
}

std::string quote_file(const Dockerfile& file) {
    Strings quoted;
    for (const std::string_view line : lines(file.source)) {
        quoted.push_back(trim(line).empty() ? "" : "# " + std::string(elision));
    }
    for (const Instruction& instruction : file.instructions) {
        std::ranges::copy(quote_lines(file, instruction), quoted.begin() + instruction.first_line - 1);
    }
    return join(quoted, "\n") + "\n";
}

}  // namespace imgcheck
