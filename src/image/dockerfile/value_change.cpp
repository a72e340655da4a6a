#include "dockerfile/value_change.hpp"

#include <algorithm>

#include "dockerfile/evaluation.hpp"
#include "support/environment.hpp"
#include "support/lists.hpp"

namespace imgcheck {

std::string list_separator(std::string_view name) {
    if (name == "NVIDIA_DRIVER_CAPABILITIES") return ",";
    if (name.ends_with("FLAGS")) return " ";
    return is_path_list(name) ? ":" : "";
}

bool is_stubs_directory(std::string_view entry) { return entry.ends_with("/stubs") || entry.ends_with("/stubs/"); }

ValueChange::ValueChange(std::string_view name, Value from, Value to)
    : separator(list_separator(name)), from_(std::move(from)), to_(std::move(to)) {
    if (separator.empty()) return;
    const Strings old = split(from_.value_or(""), separator);
    const Strings wanted = split(to_.value_or(""), separator);
    // What is kept is the longest stretch of the new list that is the old one with entries left out.
    auto best = std::pair(wanted.begin(), wanted.begin());
    for (auto first = wanted.begin(); first != wanted.end(); ++first) {
        auto last = first;
        for (const std::string& entry : old) last += last != wanted.end() && *last == entry ? 1 : 0;
        if (last - first > best.second - best.first) best = {first, last};
    }
    front.assign(wanted.begin(), best.first);
    kept.assign(best.first, best.second);
    back.assign(best.second, wanted.end());
    unwanted = old;
    std::erase_if(unwanted, [&](const std::string& entry) { return contains(kept, entry); });
}

bool ValueChange::adds(const std::string& entry) const { return contains(front, entry) || contains(back, entry); }

Strings ValueChange::untouched(const Strings& entries) const {
    // The stubs of one CUDA version are as bad as those of another.
    const bool drops_stubs = std::ranges::any_of(unwanted, is_stubs_directory);
    Strings left;
    for (const std::string& entry : entries) {
        const bool may_go = entry.empty() || contains(unwanted, entry) || (drops_stubs && is_stubs_directory(entry));
        if (!may_go && !adds(entry)) add_unique(left, entry);
    }
    return left;
}

bool ValueChange::covers(const Value& was, const Value& is) const {
    if (was == is || (was == from_ && is == to_)) return true;
    // Without its own line, a variable is left to the base image.
    if (separator.empty()) return was == from_ && !to_ && is.value_or("").starts_with(unknown_value);
    const Strings old = split(was.value_or(""), separator);
    const Strings now = split(is.value_or(""), separator);
    const auto is_expected = [&](const std::string& entry) {
        return contains(old, entry) || (adds(entry) && !entry.empty());
    };
    const auto is_lost = [&](const std::string& entry) { return adds(entry) && !contains(now, entry); };
    return untouched(old) == untouched(now) && std::ranges::all_of(now, is_expected) &&
           std::ranges::none_of(old, is_lost);
}

}  // namespace imgcheck
