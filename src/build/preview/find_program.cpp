// `find`, with the tests that go by names and types.
#include "preview/programs.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class FindCall {
public:
    explicit FindCall(Strings expression) : words_(std::move(expression)) {}

    Strings doomed;
    Strings matched;
    std::vector<Strings> commands;

    void visit(const Node& node, const std::string& shown, const std::string& path, std::uint64_t depth) {
        node_ = &node;
        shown_ = shown;
        path_ = path;
        at_ = 0;
        is_pruned_ = false;
        const bool is_deep_enough = depth >= limit("-mindepth", 0);
        if (either(is_deep_enough) && is_deep_enough) matched.push_back(shown);
        if (is_pruned_ || depth >= limit("-maxdepth", UINT64_MAX)) return;
        for (const auto& [name, child] : node.children) {
            visit(*child, join_path(shown, name), join_path(path, name), depth + 1);
        }
    }

private:
    std::uint64_t limit(std::string_view option, std::uint64_t usual) const {
        const auto found = std::ranges::find(words_, option);
        return words_.end() - found > 1 ? parse_number(found[1]).value_or(usual) : usual;
    }

    std::string_view peek() const { return at_ < words_.size() ? std::string_view(words_[at_]) : ""; }
    std::string next() { return at_ < words_.size() ? words_[at_++] : ""; }

    /// What is not `live` is read, and has no effect.
    bool either(bool live) {
        bool holds = all(live);
        while (peek() == "-o" || peek() == "-or") {
            next();
            holds = all(live && !holds) || holds;
        }
        return holds;
    }

    bool all(bool live) {
        bool holds = true;
        while (!is_one_of(peek(), {"", ")", "-o", "-or"})) holds = one(live && holds) && holds;
        return holds;
    }

    bool one(bool live) {
        const std::string word = next();
        if (word == "!" || word == "-not") return !one(live);
        if (word == "(") {
            const bool holds = either(live);
            next();
            return holds;
        }
        if (word == "-name") return matches(next(), base_name(shown_));
        if (word == "-iname") return matches(lowercase(next()), lowercase(base_name(shown_)));
        if (word == "-path" || word == "-wholename") return matches(next(), shown_);
        if (word == "-type") return has(next(), type_letter());
        if (word == "-empty") return node_->is_directory() ? node_->children.empty() : node_->size == 0;
        if (word == "-maxdepth" || word == "-mindepth") return !next().empty();
        if (word == "-prune") is_pruned_ = is_pruned_ || live;
        if (word == "-delete" && live) delete_entry(false);
        if (word == "-exec" || word == "-execdir") run_command(live);
        if (!is_one_of(word, {"-prune", "-delete", "-exec", "-execdir", "-a", "-and", "-depth", "-print", "-print0",
                              "-xdev"})) {
            give_up("what `find` does with {}", word);
        }
        return true;
    }

    std::string_view type_letter() const {
        if (node_->is_symlink()) return "l";
        return node_->is_directory() ? "d" : "f";
    }

    void run_command(bool live) {
        Strings command;
        while (!is_one_of(peek(), {"", ";", "+"})) command.push_back(next());
        next();
        if (command.empty() || !live) return;
        if (base_name(command.front()) == "rm") {
            return delete_entry(CommandWords(words_after(command, 1), "").has("-r -R --recursive"));
        }
        constexpr std::size_t most_commands = 200;
        if (commands.size() == most_commands || contains(words_, "-execdir")) give_up("what `find` runs");
        for (std::string& word : command) word = replace_all(word, "{}", shown_);
        commands.push_back(std::move(command));
    }

    /// Without `is_recursive`, a folder that still holds something stays.
    void delete_entry(bool is_recursive) {
        if (is_recursive || node_->children.empty()) doomed.push_back(path_);
        is_pruned_ = is_pruned_ || is_recursive;
    }

    Strings words_;
    std::size_t at_ = 0;
    const Node* node_ = nullptr;
    std::string shown_;
    std::string path_;
    bool is_pruned_ = false;
};

/// Those of `-exec`, for files beneath `start` that are not known.
std::vector<Strings> commands_on_any_file(const Strings& expression, const std::string& start) {
    std::vector<Strings> commands;
    bool is_inside = false;
    for (const std::string& word : expression) {
        is_inside = is_inside && word != ";" && word != "+";
        if (is_inside) commands.back().push_back(replace_all(word, "{}", join_path(start, unknown_text)));
        if (is_inside || !is_one_of(word, {"-exec", "-execdir", "-ok"})) continue;
        commands.emplace_back();
        is_inside = true;
    }
    std::erase(commands, Strings());
    return commands;
}

}  // namespace

bool run_find(BuildStep& step, const StepCall& call) {
    if (call.name != "find") return false;
    const auto first =
        std::ranges::find_if(call.arguments, [](const std::string& word) { return word.find_first_of("-(!") == 0; });
    const Strings starts = first == call.arguments.begin() ? Strings{"."} : Strings(call.arguments.begin(), first);
    const Strings expression(first, call.arguments.end());
    FindCall find(expression);
    Strings unsure;
    try {
        if (!std::ranges::all_of(call.arguments, is_known)) give_up("what `find` finds");
        for (const std::string& start : starts) {
            const Node* node = start.ends_with('/') ? step.files.tree.find(call.path(start)).node
                                                    : step.files.tree.entry(call.path(start));
            if (node) find.visit(*node, start, call.path(start), 0);
            if (step.may_supply(call.path(start))) unsure.push_back(start);
        }
        step.files.remove(find.doomed);
        step.result.commands = find.commands;
        // The order of several is the filesystem's. Where there is none, a stand-in may lack it.
        const std::string end(1, contains(expression, "-print0") ? '\0' : '\n');
        if (!find.matched.empty() && unsure.empty() && !contains(expression, "-prune")) {
            step.result.output = std::string(find.matched.size() > 1 ? guess_mark : "") + join(find.matched, end) + end;
        }
    } catch (const Unknowable& error) {
        if (contains(expression, "-delete")) step.note(error.what(), Unknown::Effect::none);
        unsure = starts;
    }
    for (const std::string& start : unsure) append(step.result.commands, commands_on_any_file(expression, start));
    return true;
}

}  // namespace imgcheck
