// `find` that deletes, with the tests that go by names and types.
#include "preview/programs.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class FindCall {
public:
    explicit FindCall(Strings expression) : words_(std::move(expression)) {}

    Strings doomed;

    void visit(const Node& node, const std::string& shown, const std::string& path, std::uint64_t depth) {
        node_ = &node;
        shown_ = shown;
        path_ = path;
        at_ = 0;
        is_pruned_ = false;
        either(depth >= limit("-mindepth", 0));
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
        if (!is_one_of(word, {"-prune", "-delete", "-exec", "-execdir", "-a", "-and", "-depth", "-print", "-xdev"})) {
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
        if (command.empty() || base_name(command.front()) != "rm") give_up("what `find` runs");
        if (live) delete_entry(CommandWords(words_after(command, 1), "").has("-r -R --recursive"));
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

}  // namespace

bool run_find(BuildStep& step, const StepCall& call) {
    if (call.name != "find") return false;
    const auto first =
        std::ranges::find_if(call.arguments, [](const std::string& word) { return word.find_first_of("-(!") == 0; });
    const Strings starts = first == call.arguments.begin() ? Strings{"."} : Strings(call.arguments.begin(), first);
    FindCall find({first, call.arguments.end()});
    try {
        for (const std::string& start : starts) {
            const Node* node = start.ends_with('/') ? step.files.tree.find(call.path(start)).node
                                                    : step.files.tree.entry(call.path(start));
            if (node) find.visit(*node, start, call.path(start), 0);
        }
        step.files.remove(find.doomed);
    } catch (const Unknowable& error) {
        // What only deletes or changes modes supplies nothing. A copy or a link may land anywhere.
        const bool may_add = std::ranges::any_of(call.arguments, [](const std::string& word) {
            return is_one_of(word, {"cp", "ln", "mv", "install", "sh", "bash", "patchelf", "sed"});
        });
        step.note(error.what(), may_add ? Unknown::Effect::changes : Unknown::Effect::none);
    }
    return true;
}

}  // namespace imgcheck
