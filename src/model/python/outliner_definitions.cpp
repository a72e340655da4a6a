#include <utility>

#include "python/outliner.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_calls_in_function = 32;
constexpr std::size_t longest_signature = 2000;

}  // namespace

void Outliner::class_body(const SourceLine& header) {
    is_wrapped_ = false;
    if (const Tokens tokens = tokens_of(before(header.text, "(")); tokens.size() > 1) bind(tokens[1]);
    if (try_depth_ > 0) emit(Op::opaque);
    const Scope outer = std::exchange(scope_, scope_ == Scope::function ? Scope::deferred : Scope::class_body);
    block(header.indent);
    scope_ = outer;
}

void Outliner::definition(const SourceLine& header) {
    const bool is_callable =
        !std::exchange(is_wrapped_, false) && scope_ == Scope::module && header.text.size() < longest_signature;
    const std::string_view name = trim(before(before(after(header.text, "def"), "("), "["));
    if (!is_callable || !is_variable_name(name)) {
        bind(name);
        is_in_finder_ = name == "find_spec" && scope_ == Scope::class_body;
        const Scope outer = std::exchange(scope_, Scope::deferred);
        const Mark mark = open(Op::deferred);
        block(header.indent);
        close(mark);
        scope_ = outer;
        is_in_finder_ = false;
        return;
    }
    const Tokens parameters = tokens_of(after(header.text, "("));
    locals_.assign(parameters.begin(), parameters.end());
    const int outer_try_depth = std::exchange(try_depth_, 0);
    scope_ = Scope::function;
    is_generator_ = false;
    calls_left_ = most_calls_in_function;
    const Mark mark = open(header.first_word == "def" ? Op::function : Op::coroutine, name);
    block(header.indent);
    const bool only_returns = content_ == mark.content + 1 && scope_ == Scope::function_tail;
    if (only_returns) content_ = mark.content;
    if (is_generator_) out_[mark.size] = static_cast<char>(Op::deferred);
    close(mark);
    scope_ = Scope::module;
    try_depth_ = outer_try_depth;
    locals_.clear();
    if (is_generator_ || content_ == mark.content) bind(name);
}

}  // namespace imgcheck
