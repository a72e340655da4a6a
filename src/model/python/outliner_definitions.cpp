#include <utility>

#include "python/outliner.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/version.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_calls_in_function = 32;
constexpr std::size_t longest_signature = 2000;

/// What a function such as `is_torch_available` asks.
struct Probe {
    std::string module;
    bool names_module = false;
    Version lowest;
    bool compares_versions = false;
    Strings others;

    /// False if the statement makes the answer depend on something else.
    bool add(Tokens tokens) {
        const bool decides = is_one_of(tokens[0], {"if", "elif", "return"});
        if (tokens[0] == "global") return false;
        if (tokens[0] == "import" || tokens[0] == "from") {
            return tokens.size() > 1 && tokens[1].starts_with("importlib");
        }
        for (std::size_t at = 1; at < tokens.size(); ++at) {
            const bool negates = tokens[at] == "not" && tokens[at - 1] != "is";
            if (tokens[0] == "return" && (negates || is_one_of(tokens[at], {"<", "<=", "==", "!=", "in"}))) {
                return false;
            }
            if (tokens[at] != "(" || !is_name_token(tokens[at - 1]) ||
                is_one_of(tokens[at - 1], {"if", "elif", "return", "and", "or", "not"})) {
                continue;
            }
            const std::string_view function = last_part(tokens[at - 1]);
            const std::string_view argument = at + 1 < tokens.size() ? string_value(tokens[at + 1]).value_or("") : "";
            if (function == "find_spec" || function.ends_with("package_available")) {
                if (!is_variable_name(argument) || (std::exchange(names_module, true) && module != argument)) {
                    return false;
                }
                module = argument;
            } else if (is_probe_name(tokens[at - 1])) {
                add_unique(others, std::string(function));
            } else if (function == "parse" || function == "Version") {
                lowest = std::max(lowest, Version::parse(argument));
                compares_versions = true;
            } else if (decides && function != "bool") {
                return false;
            }
        }
        return true;
    }
};

}  // namespace

std::string Outliner::probe_in(std::string_view name, int indent) {
    Probe probe{std::string(before(name.substr(3), "_available"))};
    for (SourceLines body = lines_; body.peek().indent > indent;) {
        const Tokens tokens = tokens_of(body.take().text);
        if (!tokens.empty() && !probe.add(tokens)) return {};
    }
    // A flag that a `try` sets also says whether the import works.
    if (probe.module.empty() || contains(tried_, probe.module) || (probe.compares_versions && !probe.lowest)) return {};
    return fmt::format("{} {} {} {}", name, probe.module, probe.lowest ? probe.lowest.text() : "0",
                       join(probe.others, " "));
}

void Outliner::class_body(const SourceLine& header) {
    is_wrapped_ = false;
    const Tokens tokens = tokens_of(header.text);
    if (tokens.size() > 2 && tokens[2] == "(") uses(tokens.subspan(2));
    if (tokens.size() > 1) bind(tokens[1]);
    if (tokens.size() > 1 && scope_ == Scope::class_body) module_names_.erase(tokens[1]);
    const int outer_depth = std::exchange(plain_depth_, depth_ == plain_depth_ ? depth_ + 1 : plain_depth_);
    if (try_depth_ > 0) emit(Op::opaque);
    const Scope outer = std::exchange(scope_, scope_ == Scope::function ? Scope::deferred : Scope::class_body);
    block(header.indent);
    scope_ = outer;
    plain_depth_ = outer_depth;
}

void Outliner::definition(const SourceLine& header) {
    const bool is_callable =
        !std::exchange(is_wrapped_, false) && scope_ == Scope::module && header.text.size() < longest_signature;
    const std::string_view name = trim(before(before(after(header.text, "def"), "("), "["));
    signature_uses(header);
    if (scope_ == Scope::class_body) module_names_.erase(name);
    const bool was_in_getattr = is_in_getattr_;
    if (name == "__getattr__" && scope_ == Scope::module) has_getattr_ = true;
    if (scope_ == Scope::module && is_probe_name(name) && is_variable_name(name) && has(header.text, "()")) {
        if (const std::string probe = probe_in(name, header.indent); !probe.empty()) {
            emit(Op::probe, probe);
            return skip_block(header.indent);
        }
    }
    if (name == "__getattr__" && scope_ != Scope::class_body) is_in_getattr_ = true;
    if (!is_callable || !is_variable_name(name)) {
        bind(name);
        is_in_finder_ = name == "find_spec" && scope_ == Scope::class_body;
        const Scope outer = std::exchange(scope_, Scope::deferred);
        const Mark mark = open(Op::deferred);
        block(header.indent);
        close(mark);
        scope_ = outer;
        is_in_finder_ = false;
        is_in_getattr_ = was_in_getattr;
        return;
    }
    const Tokens parameters = tokens_of(after(header.text, "("));
    locals_.assign(parameters.begin(), parameters.end());
    const int outer_try_depth = std::exchange(try_depth_, 0);
    scope_ = Scope::function;
    is_generator_ = false;
    calls_left_ = uses_left_ = most_calls_in_function;
    VersionVariables outer_versions = versions_;
    for (const std::string_view parameter : locals_) versions_.erase(parameter);
    const Mark mark = open(header.first_word == "def" ? Op::function : Op::coroutine, name);
    block(header.indent);
    const bool only_returns = content_ == mark.content + 1 && scope_ == Scope::function_tail;
    if (only_returns) content_ = mark.content;
    if (is_generator_) out_[mark.size] = static_cast<char>(Op::deferred);
    close(mark);
    scope_ = Scope::module;
    try_depth_ = outer_try_depth;
    locals_.clear();
    versions_ = std::move(outer_versions);
    is_in_getattr_ = false;
    if (is_generator_ || content_ == mark.content) bind(name);
}

}  // namespace imgcheck
