#include "python/outliner.hpp"

#include "python/start_steps.hpp"

#include <array>
#include <utility>

#include "python/condition.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t longest_preamble = 16 << 10;

Exceptions caught_by(Tokens header) {
    Exceptions caught = header.size() == 1 ? exceptions::all : 0;
    for (const std::string_view token : header.subspan(1)) {
        const std::string_view name = last_part(token);
        if (name == "as") break;
        if (has("(),*", name) || name == "KeyboardInterrupt") continue;
        if (name == "ModuleNotFoundError") {
            caught |= exceptions::absent;
        } else if (name == "ImportError") {
            caught |= exceptions::absent | exceptions::load;
        } else {
            // Any other name may be a base class, or a variable that holds one.
            if (name == "AttributeError") caught |= exceptions::attribute;
            if (name == "ValueError") caught |= exceptions::value;
            caught |= name.ends_with("Error") || name.ends_with("Warning") ? exceptions::other : exceptions::all;
        }
    }
    return caught;
}

/// A context manager can swallow exceptions, as contextlib.suppress and many a `try_import()` do.
bool lets_exceptions_through(Tokens item) {
    if (item.empty()) return false;
    const std::string name = lowercase(last_part(item[0]));
    return name.ends_with("lock") || name.starts_with("redirect_std") || name.ends_with("_grad") ||
           name.ends_with("_mode") ||
           is_one_of(name, {"open", "catch_warnings", "nullcontext", "closing", "chdir", "temporarydirectory",
                            "namedtemporaryfile", "errstate"});
}

}  // namespace

std::string outline_of_source(std::string_view source, const WatchList& watched) {
    return Outliner(source, watched).write();
}

Outliner::Outliner(std::string_view source, const WatchList& watched)
    : source_(source), watched_(watched), lines_(source, watched.marked) {}

std::string Outliner::write() {
    block(-1);
    if (is_lazy_.value_or(false)) spelled_names();
    close_names();
    std::string outline = start_steps(source_, may_replace_process_) + "\n";
    for (const std::string_view name : globals_) {
        outline.append(1, static_cast<char>(Op::global)).append(name).append("\n");
    }
    outline += out_;
    outline.shrink_to_fit();
    return outline;
}

Tokens Outliner::tokens_of(std::string_view text) {
    tokenize_python(text, tokens_);
    return tokens_;
}

void Outliner::emit(Op op, std::string_view text) {
    out_.append(1, static_cast<char>(op)).append(text).append("\n");
    const bool is_frame = op == Op::end || (op >= static_cast<Op>('A') && op <= static_cast<Op>('Z'));
    // What a function raises does not matter by itself: any call is taken to raise something.
    if (!is_frame && op != Op::opaque && (op != Op::raise || scope_ < Scope::function)) ++content_;
}

void Outliner::emit_at(Op op, std::string_view text, std::string_view place) {
    const auto offset = static_cast<std::size_t>(place.data() - source_.data());
    const std::string_view between =
        source_.substr(std::min(offset, counted_), std::max(offset, counted_) - std::min(offset, counted_));
    std::size_t breaks = 0;
    for (std::size_t at = between.find('\n'); at != std::string_view::npos; at = between.find('\n', at + 1)) ++breaks;
    line_ = offset < std::exchange(counted_, offset) ? line_ - breaks : line_ + breaks;
    emit(op, text);
    out_.back() = '\t';
    out_.append(std::to_string(line_)).append("\n");
}

Outliner::Mark Outliner::open(Op op, std::string_view text) {
    const Mark mark{out_.size(), content_};
    emit(op, text);
    return mark;
}

void Outliner::close(const Mark& mark) {
    if (content_ == mark.content) {
        out_.resize(mark.size);
    } else {
        emit(Op::end);
    }
}

void Outliner::block(int indent) {
    if (++depth_ > deepest_block) {
        is_open_ = true;
        skip_block(indent);
    }
    while (lines_.peek().indent > indent) {
        if (!is_followed()) {
            flat_block(indent);
            break;
        }
        const SourceLine line = lines_.take();
        if (line.is_header) {
            compound(line);
        } else {
            statement(line);
        }
    }
    --depth_;
}

void Outliner::flat_block(int indent) {
    const Mark mark = open(Op::maybe);
    const bool was_in_getattr = is_in_getattr_;
    int getattr_indent = -1;
    while (lines_.peek().indent > indent) {
        const SourceLine line = lines_.take();
        if (line.indent <= getattr_indent) getattr_indent = -1;
        if (line.text.starts_with("def __getattr__(")) getattr_indent = line.indent;
        is_in_getattr_ = was_in_getattr || getattr_indent >= 0;
        if (scope_ == Scope::function_tail && has(line.text, "yield")) is_generator_ = true;
        attribute_assignment(line);
        const auto is_named = [&](std::string_view name) { return has(line.text, name); };
        if (is_in_finder_ && line.first_word == "if") intercepted_names(line);
        if (line.first_word == "if" && line.text.ends_with("TYPE_CHECKING") && !has(line.text, "not ")) {
            skip_block(line.indent);
        } else if (!lasting_statement(line) && (line.is_marked || std::ranges::any_of(process_names_, is_named))) {
            calls(tokens_of(line.text), true);
        }
    }
    is_in_getattr_ = was_in_getattr;
    close(mark);
}

void Outliner::intercepted_names(const SourceLine& line) {
    for (const std::string_view token : tokens_of(line.text)) {
        const auto name = string_value(token);
        if (name && !name->empty() && is_name_token(*name)) emit(Op::intercept, trim(*name, "."));
    }
}

void Outliner::skip_block(int indent) {
    while (lines_.peek().indent > indent) {
        if (has(lines_.take().text, "yield")) is_generator_ = true;
    }
}

void Outliner::nested(Op op, std::string_view text, int indent) {
    emit(op, text);
    block(indent);
    emit(Op::end);
}

bool Outliner::continues(const SourceLine& header, std::initializer_list<std::string_view> keywords) const {
    const SourceLine& next = lines_.peek();
    return next.is_header && next.indent == header.indent && is_one_of(next.first_word, keywords);
}

void Outliner::header_effects(const SourceLine& header) {
    const Tokens tokens = tokens_of(header.text);
    if (is_one_of(header.first_word, {"if", "with", "while"})) uses(tokens.subspan(1));
    calls(tokens, !is_followed());
    if (try_depth_ > 0) emit(Op::opaque);
    if (header.first_word == "case") bind_names(tokens);
    bool is_target = false;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (is_target || (at + 1 < tokens.size() && tokens[at + 1] == ":=")) bind(tokens[at]);
        is_target = (is_target && tokens[at] != "in") || tokens[at] == "for" || tokens[at] == "as";
    }
}

void Outliner::compound(const SourceLine& header) {
    const std::string_view word = header.first_word;
    if (word == "def" || (word == "async" && trim(after(header.text, "async")).starts_with("def"))) {
        return definition(header);
    }
    if (word == "class") return class_body(header);
    if (word == "if") return choice(header);
    if (word == "try") return attempt(header);
    if (word == "with") return context(header);
    const bool is_cython = word == "cdef" || word == "cpdef" || word == "ctypedef";
    if (header.text.starts_with("cdef class ") && depth_ == 1) emit(Op::extension_type);
    if (!is_cython) header_effects(header);
    if (word == "for" && scope_ == Scope::module) literal_loop(header);
    const Scope outer = std::exchange(scope_, is_cython ? Scope::deferred : scope_);
    const Mark mark = open(is_cython ? Op::deferred : Op::maybe);
    block(header.indent);
    close(mark);
    if (is_cython) scope_ = outer;
}

void Outliner::choice(const SourceLine& header) {
    header_effects(header);
    const Mark mark = open(Op::choice);
    bool is_settled = false;
    for (SourceLine line = header;; line = lines_.take()) {
        const Tokens test = tokens_of(line.text).subspan(1);
        for (std::size_t at = 1; line.first_word == "elif" && at < test.size(); ++at) {
            if (test[at] == ":=") is_open_ = true;
        }
        const std::string condition = line.first_word == "else" ? std::string(always_true) : condition_of(test);
        if (test.size() == 1 && last_part(test[0]) == "TYPE_CHECKING" && scope_ == Scope::module) {
            hints(line.indent);
        } else if (is_settled || condition == never_true) {
            skip_block(line.indent);
        } else {
            // A function that only checks a version is worth following.
            if (has(condition, {&version_mark, 1}) && lines_.peek().first_word == "raise") ++content_;
            nested(Op::branch, condition, line.indent);
        }
        is_settled = is_settled || condition == always_true;
        if (!continues(header, {"elif", "else"})) break;
    }
    close(mark);
}

void Outliner::hints(int indent) {
    if (!is_lazy_) {
        is_lazy_ = has(source_, "def __getattr__(name") || has(source_, "\ndef __getattr__") ||
                   has(source_, "\n__getattr__") || has(source_, "sys.modules[__name__]");
    }
    if (!*is_lazy_) return skip_block(indent);
    scope_ = Scope::deferred;
    const int own_indent = lines_.peek().indent;
    std::array<std::vector<std::string_view>, 2> imports;
    while (lines_.peek().indent > indent) {
        if (const SourceLine line = lines_.take(); line.first_word == "from") {
            imports.at(line.indent == own_indent ? 0 : 1).push_back(line.text);
        }
    }
    for (const auto& some : imports) {
        const Mark mark = open(Op::hints, &some == imports.data() ? "" : undecidable);
        for (const std::string_view text : some) import_statement(tokens_of(text));
        close(mark);
    }
    scope_ = Scope::module;
}

void Outliner::spelled_names() {
    // One that catches a failed import and answers all the same has no sure names.
    const std::string_view handler = after(before(after(source_, "\ndef __getattr__"), "\ndef "), "except ");
    if (!handler.empty() && !has(before(handler, "return "), "raise")) return;
    std::string hashes;
    for (SourceLines lines(source_, watched_.marked); lines.peek().indent >= 0;) {
        const SourceLine line = lines.take();
        if (line.indent > 0 || line.is_header || line.first_word.empty() || line.first_word == "__all__") continue;
        for (const std::string_view token : tokens_of(line.text)) {
            if (const auto name = string_value(token); name && is_variable_name(*name)) hashes += short_hash(*name);
        }
    }
    if (!hashes.empty()) emit(Op::spelled, hashes);
}

void Outliner::attempt(const SourceLine& header) {
    // `try: FLAG` and `except NameError: FLAG = False` is how a package asks whether its own build is importing it.
    const SourceLine first = lines_.peek();
    const bool asks_for_name =
        scope_ == Scope::module && first.first_word.ends_with("__") && trim(first.text) == first.first_word &&
        first.text.data() - source_.data() ==
            static_cast<std::ptrdiff_t>(source_.substr(0, longest_preamble).find(first.first_word)) &&
        !has(first.first_word, "IPYTHON");
    const Mark mark = open(Op::attempt);
    ++try_depth_;
    nested(Op::guarded, {}, header.indent);
    --try_depth_;
    while (continues(header, {"except", "else", "finally"})) {
        const SourceLine line = lines_.take();
        if (asks_for_name && content_ == mark.content && line.text == "except NameError") {
            close(mark);
            return block(line.indent);
        }
        if (line.first_word == "except") {
            nested(Op::handler, std::to_string(caught_by(tokens_of(line.text))), line.indent);
        } else {
            nested(line.first_word == "else" ? Op::otherwise : Op::finally, {}, line.indent);
        }
    }
    close(mark);
    if (try_depth_ > 0 && content_ == mark.content) emit(Op::opaque);
}

void Outliner::context(const SourceLine& header) {
    header_effects(header);
    if (std::ranges::all_of(split_tokens(Tokens(tokens_).subspan(1), ","), lets_exceptions_through)) {
        return block(header.indent);
    }
    const Mark mark = open(Op::attempt);
    emit(Op::guarded);
    emit(Op::opaque);
    block(header.indent);
    emit(Op::end);
    emit(Op::handler, std::to_string(exceptions::all));
    emit(Op::end);
    close(mark);
}

}  // namespace imgcheck
