#pragma once

#include "explain/topics.hpp"

// Finds the known errors in a log or a pasted message.
namespace imgcheck {

/// What can be said about one cause: a rule's text, or a topic's.
struct Page {
    std::string_view name;
    std::string_view summary;
    std::string_view explanation;
    Strings symptoms;
    /// Null for a rule.
    const Topic* topic = nullptr;
};

/// The rules, and then the topics.
const std::vector<Page>& all_pages();
const Page* find_page(std::string_view name);

/// An error that was recognised.
struct Sighting {
    /// Where it first occurs, counting from 1.
    std::size_t line = 1;
    /// Only the words that were recognised, since the rest of a line may hold a secret.
    std::string words;
    /// What it says cannot be found, if anything.
    std::string library;
    std::string module;
    std::string symbol;
    /// Of a Python module.
    std::string attribute;
    /// Its possible causes, the likeliest first.
    std::vector<const Page*> pages;

    std::string subject() const { return library + module + symbol; }
};

/// In the order of the log. An error that is repeated counts once.
std::vector<Sighting> find_errors(std::string_view log);
/// The same for text that a person pasted, which may have been wrapped or may be only a part of a message.
std::vector<Sighting> find_pasted_errors(std::string_view text);

}  // namespace imgcheck
