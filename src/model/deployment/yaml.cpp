// Built on LibYAML's events, so that nesting and aliases are bounded as they arrive. An anchor is known only once its
// value is complete, which rules out cycles.
#include "deployment/yaml.hpp"

#include <yaml.h>

#include <map>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {

struct Yaml::Node {
    enum class Kind : std::uint8_t { text, list, map };

    Kind kind;
    std::string text;
    std::vector<Yaml> items;
    Members members;
};

class Yaml::Reader {
public:
    Reader(std::string_view text, const std::string& file)
        : text_(text), file_(std::make_shared<const std::string>(file)) {
        if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
        yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
    }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader() {
        yaml_event_delete(&event_);
        yaml_parser_delete(&parser_);
    }

    std::vector<Yaml> documents() {
        std::vector<Yaml> all;
        while (next() != YAML_STREAM_END_EVENT) {
            if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
            anchors_.clear();
            next();
            if (Yaml document = value(0); !document.is_null()) all.push_back(std::move(document));
        }
        return all;
    }

private:
    static constexpr int deepest = 100;
    /// What aliases may add to a file, in about bytes.
    static constexpr std::size_t most_repeated = 32 << 20;
    static constexpr std::size_t size_of_a_value = 64;

    struct Anchored {
        Yaml value;
        std::size_t size = 0;
        int height = 0;
    };

    static std::string text_of(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

    [[noreturn]] void refuse(std::size_t line, std::string_view reason) const {
        const std::vector<std::string_view> all = lines(text_);
        const bool is_template = line >= 1 && line <= all.size() && has(all[line - 1], "{{");
        fail("{}: line {}: {}{}", *file_, line, reason,
             is_template ? "; a Helm chart must go through `helm template` first" : "");
    }

    yaml_event_type_t next() {
        yaml_event_delete(&event_);
        if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
        if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
        const auto line_of_byte = [&] { return std::ranges::count(text_.substr(0, parser_.problem_offset), '\n'); };
        refuse(1 + (parser_.error == YAML_READER_ERROR ? static_cast<std::size_t>(line_of_byte())
                                                       : parser_.problem_mark.line),
               fmt::format("this is not YAML: {}", parser_.problem));
    }

    Yaml alias(int depth) {
        const auto found = anchors_.find(text_of(event_.data.alias.anchor));
        if (found == anchors_.end()) refuse(event_.start_mark.line + 1, "this alias has no anchor before it");
        size_ += found->second.size;
        repeated_ += found->second.size;
        reached_ = std::max(reached_, depth + found->second.height);
        if (repeated_ > most_repeated || reached_ > deepest) {
            refuse(event_.start_mark.line + 1, "its aliases expand to too much");
        }
        return found->second.value;
    }

    /// The value that starts with the current event.
    Yaml value(int depth) {
        if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
        Yaml result;
        result.file_ = file_;
        result.line_ = event_.start_mark.line + 1;
        if (depth > deepest) refuse(result.line_, "it is nested too deeply");
        const std::size_t size_before = std::exchange(size_, size_ + size_of_a_value);
        const int reached_before = std::exchange(reached_, depth);
        std::string anchor;
        const auto take_properties = [&](const auto& data) {
            anchor = text_of(data.anchor);
            result.tag_ = text_of(data.tag);
            size_ += result.tag_.size();
        };
        if (event_.type == YAML_SCALAR_EVENT) {
            take_properties(event_.data.scalar);
            result.node_ = scalar();
        } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
            take_properties(event_.data.sequence_start);
            Node list{Node::Kind::list};
            while (next() != YAML_SEQUENCE_END_EVENT) list.items.push_back(value(depth + 1));
            result.node_ = std::make_shared<Node>(std::move(list));
        } else {
            take_properties(event_.data.mapping_start);
            result.node_ = std::make_shared<Node>(Node{.kind = Node::Kind::map, .members = members(depth + 1)});
        }
        if (!anchor.empty()) anchors_[anchor] = {result, size_ - size_before, reached_ - depth};
        reached_ = std::max(reached_, reached_before);
        return result;
    }

    std::shared_ptr<const Node> scalar() {
        std::string text(reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length);
        size_ += text.size();
        if (event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && is_one_of(text, {"", "~", "null", "Null", "NULL"})) {
            return nullptr;
        }
        return std::make_shared<Node>(Node{Node::Kind::text, std::move(text)});
    }

    /// Of two keys that are alike the later wins, as charts rely on. Any key wins over a merged one.
    Members members(int depth) {
        Members all;
        std::map<std::string, std::size_t> positions;
        std::vector<Yaml> merged;
        while (next() != YAML_MAPPING_END_EVENT) {
            const std::size_t line = event_.start_mark.line + 1;
            const Yaml key = value(depth);
            if (key.is_list() || key.is_map()) refuse(line, "a key must be text");
            next();
            Yaml member = value(depth);
            member.line_ = line;
            member.key_ = key.text();
            if (key.text() == "<<") {
                append(merged, member.is_list() ? member.items() : std::vector{member});
            } else if (const auto [known, is_new] = positions.emplace(key.text(), all.size()); is_new) {
                all.emplace_back(key.text(), std::move(member));
            } else {
                all[known->second].second = std::move(member);
            }
        }
        for (const Yaml& source : merged) {
            for (const auto& member : source.members()) {
                if (positions.emplace(member.first, all.size()).second) all.push_back(member);
            }
        }
        return all;
    }

    std::string_view text_;
    std::shared_ptr<const std::string> file_;
    yaml_parser_t parser_{};
    yaml_event_t event_{};
    std::map<std::string, Anchored> anchors_;
    /// As if every alias were written out: the size so far, the part of it that is repeated, and the greatest depth.
    std::size_t size_ = 0;
    std::size_t repeated_ = 0;
    int reached_ = 0;
};

std::vector<Yaml> Yaml::parse(std::string_view text, const std::string& file) { return Reader(text, file).documents(); }

bool Yaml::is_text() const { return node_ && node_->kind == Node::Kind::text; }

bool Yaml::is_list() const { return node_ && node_->kind == Node::Kind::list; }

bool Yaml::is_map() const { return node_ && node_->kind == Node::Kind::map; }

const std::string& Yaml::text() const {
    static const std::string none;
    expect(is_text(), "text");
    return node_ ? node_->text : none;
}

const std::vector<Yaml>& Yaml::items() const {
    static const std::vector<Yaml> none;
    expect(is_list(), "a list");
    return node_ ? node_->items : none;
}

Strings Yaml::texts() const {
    Strings all;
    for (const Yaml& item : items()) all.push_back(item.text());
    return all;
}

const Yaml::Members& Yaml::members() const {
    static const Members none;
    expect(is_map(), "a mapping");
    return node_ ? node_->members : none;
}

const Yaml& Yaml::operator[](std::string_view key) const {
    static const Yaml absent;
    const auto* member = find_first(members(), [&](const auto& one) { return one.first == key; });
    return member ? member->second : absent;
}

void Yaml::expect(bool is_right, std::string_view what) const {
    if (!is_right && node_) refuse(fmt::format("{} must be {}", key_.empty() ? "this" : "`" + key_ + "`", what));
}

void Yaml::refuse(std::string_view reason) const { fail("{}: line {}: {}", place().file, line_, reason); }

bool is_true(std::string_view text) { return contains(Strings{"true", "yes", "on", "y"}, lowercase(text)); }

}  // namespace imgcheck
