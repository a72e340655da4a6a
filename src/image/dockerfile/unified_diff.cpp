#include <algorithm>
#include <span>

#include "dockerfile/splice.hpp"
#include "support/error.hpp"

namespace imgcheck {
namespace {

using Lines = std::vector<std::string_view>;

struct DiffLine {
    char mark;
    std::string_view text;
};

Lines lines_with_ends(std::string_view text) {
    Lines all;
    while (!text.empty()) {
        all.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
        text.remove_prefix(all.back().size());
    }
    return all;
}

/// Edits are few and small, so after a difference the nearest pair of equal lines is where the files meet again.
std::pair<std::size_t, std::size_t> next_match(std::span<const std::string_view> old,
                                               std::span<const std::string_view> fresh) {
    for (std::size_t distance = 0; distance < old.size() + fresh.size(); ++distance) {
        for (std::size_t removed = 0; removed <= distance; ++removed) {
            const std::size_t added = distance - removed;
            if (removed < old.size() && added < fresh.size() && old[removed] == fresh[added]) return {removed, added};
        }
    }
    return {old.size(), fresh.size()};
}

std::vector<DiffLine> align_lines(std::span<const std::string_view> old, std::span<const std::string_view> fresh) {
    std::vector<DiffLine> aligned;
    const auto take = [&](std::span<const std::string_view>& from, std::size_t count, char mark) {
        for (const std::string_view line : from.first(count)) aligned.push_back({mark, line});
        from = from.subspan(count);
    };
    while (!old.empty() || !fresh.empty()) {
        const auto [removed, added] = next_match(old, fresh);
        take(old, removed, '-');
        take(fresh, added, '+');
        if (old.empty()) break;
        take(old, 1, ' ');
        fresh = fresh.subspan(1);
    }
    return aligned;
}

}  // namespace

std::string unified_diff(const std::string& path, std::string_view old_text, std::string_view new_text) {
    constexpr std::ptrdiff_t context = 3;
    if (old_text == new_text) return {};
    const std::vector<DiffLine> all = align_lines(lines_with_ends(old_text), lines_with_ends(new_text));
    const auto is_change = [](const DiffLine& line) { return line.mark != ' '; };
    const auto count_without = [](auto first, auto last, char mark) {
        return std::count_if(first, last, [&](const DiffLine& line) { return line.mark != mark; });
    };
    std::string out = fmt::format("--- a/{0}{1}\n+++ b/{0}{1}\n", path, has(path, " ") ? "\t" : "");
    for (auto change = std::ranges::find_if(all, is_change); change != all.end();) {
        const auto first = change - std::min(context, change - all.begin());
        auto last = change;
        while (change != all.end() && change - last <= 2 * context) {
            last = change + 1;
            change = std::find_if(last, all.end(), is_change);
        }
        last += std::min(context, all.end() - last);
        out += fmt::format("@@ -{},{} +{},{} @@\n", count_without(all.begin(), first, '+') + 1,
                           count_without(first, last, '+'), count_without(all.begin(), first, '-') + 1,
                           count_without(first, last, '-'));
        for (auto line = first; line != last; ++line) {
            out += fmt::format("{}{}{}", line->mark, line->text,
                               line->text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
        }
    }
    return out;
}

}  // namespace imgcheck
