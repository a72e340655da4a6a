#include "explain/log.hpp"

#include <set>

#include "cuda/components.hpp"
#include "cuda/driver.hpp"
#include "rules/rule.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;
/// How much text one `*` of a symptom may stand for.
constexpr std::size_t widest_gap = 80;
constexpr std::size_t shortest_fragment = 8;

struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// A symptom in lower case, cut at each `*`.
struct Pattern {
    const Page* page;
    Strings pieces;
    /// The more text a symptom fixes, the more specific it is.
    std::size_t weight;

    std::optional<Span> find_in(std::string_view text) const;
};

// It matches from the last piece backwards, so that `lib*.so` starts at the library's name and not at /usr/lib.
std::optional<Span> Pattern::find_in(std::string_view text) const {
    const bool is_open = pieces.back().empty();
    const std::size_t last = pieces.size() - (is_open ? 2 : 1);
    for (std::size_t at = text.find(pieces[last]); at != nowhere; at = text.find(pieces[last], at + 1)) {
        Span span{at, at + pieces[last].size()};
        // `error 34` is not in `error 340`, nor `-lcuda` in `-lcudart`.
        if (!is_open && span.end < text.size() && is_name_char(text[span.end - 1]) && is_name_char(text[span.end])) {
            continue;
        }
        for (std::size_t i = last; i-- > 0 && span.begin != nowhere;) {
            const std::size_t from = span.begin - std::min(span.begin, widest_gap + pieces[i].size());
            const std::size_t found = text.substr(from, span.begin - from).rfind(pieces[i]);
            span.begin = found == nowhere ? nowhere : from + found;
        }
        if (span.begin != nowhere) return span;
    }
    return std::nullopt;
}

const std::vector<Pattern>& all_patterns() {
    static const std::vector<Pattern> patterns = [] {
        std::vector<Pattern> all;
        for (const Page& page : all_pages()) {
            for (const std::string& symptom : page.symptoms) {
                all.push_back({&page, split(lowercase(symptom), "*"), replace_all(symptom, "*", "").size()});
            }
        }
        std::ranges::stable_sort(all, std::greater(), &Pattern::weight);
        return all;
    }();
    return patterns;
}

bool is_file_name_char(char c) { return is_name_char(c) || c == '.' || c == '-' || c == '+'; }

/// Widens a span to whole names.
Span widened(std::string_view line, Span span) {
    while (span.begin > 0 && is_file_name_char(line[span.begin]) && is_file_name_char(line[span.begin - 1])) {
        --span.begin;
    }
    while (span.end < line.size() && is_file_name_char(line[span.end - 1]) && is_file_name_char(line[span.end])) {
        ++span.end;
    }
    return span;
}

/// The names in a span, and the one that follows it.
Strings names_at(std::string_view line, Span span) {
    constexpr std::string_view separators = " :;,'\"`(){}[]/";
    const std::size_t next = line.find_first_not_of(separators, span.end);
    const std::size_t end = next == nowhere ? nowhere : line.find_first_of(separators, next);
    return words(line.substr(span.begin, end - span.begin), separators);
}

void name_subject(Sighting& sighting, std::string_view line, Span span) {
    const Strings names = names_at(line, span);
    const std::string said = lowercase(line.substr(span.begin, span.end - span.begin));
    if (has(said, "undefined symbol")) {
        const auto word = std::ranges::find(names, "symbol");
        if (word != names.end() && word + 1 != names.end()) sighting.symbol = word[1];
    } else if (said.ends_with("no module named")) {
        if (names.back() != "named") sighting.module = names.back();
    } else if (said.ends_with("cannot import name") || said.ends_with("has no attribute")) {
        if (!is_one_of(names.back(), {"name", "attribute"})) sighting.attribute = trim(names.back(), ".");
    } else if (const auto* name = find_first(names, [](auto& one) { return matches("lib*.so*", one); })) {
        sighting.library = trim(*name, ".");
    }
}

/// The loader has one message for every library that it cannot find, so the library's name decides the order.
void weigh_library(Sighting& sighting) {
    if (sighting.library.empty() || component_of(sighting.library)) return;
    const bool is_drivers = is_driver_library(sighting.library);
    const auto is_for_absent_file = [](const Page* page) {
        return is_one_of(page->name, {"wrong-major", "missing-library", "library-off-path"});
    };
    if (std::ranges::none_of(sighting.pages, is_for_absent_file)) return;
    std::erase_if(sighting.pages, [&](const Page* page) {
        return is_drivers ? is_for_absent_file(page) : page->name == "wrong-major";
    });
    for (const char* name : is_drivers ? std::array{"driver-unavailable", "no-gpu-given"}
                                       : std::array{"missing-library", "library-off-path"}) {
        add_unique(sighting.pages, find_page(name));
    }
}

std::optional<Sighting> recognise(std::string_view line) {
    const std::string text = lowercase(line);
    Sighting sighting;
    for (const Pattern& pattern : all_patterns()) {
        const std::optional<Span> found = pattern.find_in(text);
        if (!found) continue;
        const Span span = widened(line, *found);
        if (sighting.pages.empty()) sighting.words = shortened(line.substr(span.begin, span.end - span.begin), 200);
        if (sighting.subject().empty()) name_subject(sighting, line, span);
        add_unique(sighting.pages, pattern.page);
    }
    if (sighting.pages.empty()) return std::nullopt;
    weigh_library(sighting);
    // That rule is about what the command may not read.
    if (sighting.pages.front()->name == "unwritable-directory") {
        std::erase(sighting.pages, find_page("permission-denied"));
    }
    for (const Page* page : std::vector(sighting.pages)) {
        for (const std::string& rule : page->topic ? page->topic->rules : Strings()) {
            add_unique(sighting.pages, find_page(rule));
        }
    }
    return sighting;
}

std::string in_single_spaces(std::string_view text) { return join(words(text), " "); }

}  // namespace

const std::vector<Page>& all_pages() {
    static const std::vector<Page> pages = [] {
        std::vector<Page> all;
        for (const Rule& rule : all_rules()) all.push_back({rule.name, rule.summary, rule.explanation, rule.symptoms});
        for (const Topic& topic : all_topics()) {
            all.push_back({topic.name, topic.summary, topic.explanation, topic.symptoms, &topic});
        }
        return all;
    }();
    return pages;
}

const Page* find_page(std::string_view name) {
    return find_first(all_pages(), [&](const Page& page) { return page.name == name; });
}

std::vector<Sighting> find_errors(std::string_view log) {
    std::vector<Sighting> sightings;
    std::set<std::string> seen;
    std::size_t number = 0;
    for (const std::string_view line : lines(log)) {
        ++number;
        std::optional<Sighting> sighting = recognise(in_single_spaces(line));
        if (!sighting) continue;
        if (!seen.insert(std::string(sighting->pages.front()->name) + " " + sighting->subject()).second) continue;
        sighting->line = number;
        sightings.push_back(std::move(*sighting));
    }
    return sightings;
}

std::vector<Sighting> find_pasted_errors(std::string_view text) {
    if (std::vector<Sighting> found = find_errors(text); !found.empty()) return found;
    const std::string message = in_single_spaces(text);
    if (std::vector<Sighting> found = find_errors(message); !found.empty()) return found;
    if (message.size() < shortest_fragment) return {};
    Sighting fragment{.words = message};
    for (const Page& page : all_pages()) {
        if (has(lowercase(join(page.symptoms, "\n")), lowercase(message))) fragment.pages.push_back(&page);
    }
    return fragment.pages.empty() ? std::vector<Sighting>() : std::vector{fragment};
}

}  // namespace imgcheck
