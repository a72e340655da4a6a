#include "support/shell.hpp"

#include <algorithm>

#include "support/lists.hpp"

namespace imgcheck {
namespace {

class ShellLexer {
public:
    explicit ShellLexer(std::string_view source) : source_(source) {}

    Strings tokens() {
        while (at_ < source_.size()) {
            const std::size_t start = at_;
            read_token();
            starts.resize(tokens_.size(), start);
        }
        return std::move(tokens_);
    }

    std::vector<std::size_t> starts;

private:
    bool sees(std::string_view text) const { return at_ < source_.size() && source_.substr(at_).starts_with(text); }
    bool sees_one_of(std::string_view set) const { return at_ < source_.size() && has(set, source_.substr(at_, 1)); }

    void read_token() {
        if (sees("\\\n")) {
            at_ += 2;
        } else if (sees_one_of(" \t\r")) {
            ++at_;
        } else if (sees("#")) {
            at_ = std::min(source_.find('\n', at_), source_.size());
        } else if (sees("\n")) {
            ++at_;
            const bool continues = tokens_.empty() || is_one_of(tokens_.back(), {";", "&&", "||", "|"});
            if (!continues) tokens_.emplace_back(";");
            skip_here_documents();
        } else if (sees_one_of(";&|()") && !sees("&>")) {
            const std::size_t length = sees("&&") || sees("||") || sees(";;") ? 2 : 1;
            tokens_.emplace_back(source_.substr(at_, length));
            at_ += length;
        } else if (sees_one_of("<>&") || (is_digit(source_[at_]) && source_.substr(at_ + 1).starts_with('>'))) {
            skip_redirection();
        } else {
            tokens_.push_back(read_word());
        }
    }

    // Only the fact that output goes to a file is kept, as the token ">".
    void skip_redirection() {
        const bool here_document = sees("<<") && !sees("<<<");
        const bool writes = !sees("<");
        for (++at_; sees_one_of("<>&-|");) ++at_;
        while (sees_one_of(" \t")) ++at_;
        const std::string target = read_word();
        if (here_document) terminators_.emplace_back(trim(target, "'\"\\"));
        if (writes && !target.starts_with("/dev/") && target.size() > 1) tokens_.emplace_back(">");
    }

    void skip_here_documents() {
        for (const std::string& terminator : terminators_) {
            for (bool ended = false; !ended && at_ < source_.size();) {
                const std::string_view line = before(source_.substr(at_), "\n");
                ended = trim(line) == terminator;
                at_ += line.size() + 1;
            }
        }
        terminators_.clear();
    }

    std::string read_word() {
        const std::size_t start = std::min(at_, source_.size());
        std::string closers;
        while (at_ < source_.size() && !(closers.empty() && sees_one_of(" \t\r\n;&|()<>"))) advance_in_word(closers);
        return replace_all(source_.substr(start, at_ - start), "\\\n", "");
    }

    // `closers` is the stack of quotes and brackets that are still open.
    void advance_in_word(std::string& closers) {
        const char open = closers.empty() ? '\0' : closers.back();
        const char c = source_[at_++];
        if (!closers.empty() && c == open) {
            closers.pop_back();
        } else if (open == '\'') {
            return;
        } else if (c == '\\') {
            ++at_;
        } else if ((c == '$' && sees_one_of("({")) || (c == '=' && open != '"' && sees("("))) {
            closers += source_[at_++] == '(' ? ')' : '}';
        } else if (c == '"' || c == '`' || (c == '\'' && open != '"')) {
            closers += c;
        } else if (c == '(' && open == ')') {
            closers += ')';
        }
    }

    std::string_view source_;
    std::size_t at_ = 0;
    Strings tokens_;
    Strings terminators_;
};

}  // namespace

std::optional<Strings> split_command(std::string_view text) {
    Strings all;
    bool is_in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        const bool is_space = quote == 0 && has(" \t\r\n", {&c, 1});
        if (!is_space && !is_in_word) all.emplace_back();
        is_in_word = !is_space;
        if (is_space) continue;
        if (c == '\\' && quote != '\'' && at + 1 < text.size()) {
            all.back() += text[++at];
        } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else {
            all.back() += c;
        }
    }
    if (quote != 0) return std::nullopt;
    return all;
}

Strings shell_tokens(std::string_view source) { return ShellLexer(source).tokens(); }

std::vector<std::pair<std::string, std::size_t>> placed_shell_tokens(std::string_view source) {
    ShellLexer lexer(source);
    std::vector<std::pair<std::string, std::size_t>> placed;
    for (std::string& token : lexer.tokens()) placed.emplace_back(std::move(token), lexer.starts[placed.size()]);
    return placed;
}

bool is_shell_operator(std::string_view token) { return is_one_of(token, {";", ";;", "&", "&&", "|", "||", "(", ")"}); }

std::string shell_quote(std::string_view word) {
    if (is_plain_word(word)) return std::string(word);
    return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string quoted_words(Strings arguments) {
    for (std::string& word : arguments) word = shell_quote(word);
    return join(arguments, " ");
}

}  // namespace imgcheck
