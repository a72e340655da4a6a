#include "frameworks/alternatives.hpp"

namespace imgcheck {
namespace {

/// The digits that follow `word` in a path, as in `cu12`, `cuda_118` or `torch2.4`.
std::string tag_in(std::string_view path, std::string_view word) {
    for (std::size_t at = path.find(word); at != std::string_view::npos; at = path.find(word, at + 1)) {
        std::string_view rest = path.substr(at + word.size());
        if (rest.starts_with('_') || rest.starts_with('-')) rest.remove_prefix(1);
        std::string digits(rest.substr(0, rest.find_first_not_of("0123456789._")));
        std::erase_if(digits, [](char c) { return !is_digit(c); });
        if (digits.size() >= 2 && is_digit(rest.front())) return digits;
    }
    return {};
}

/// The path less its tags. The plainest build may have none at all.
std::string family_of(std::string_view path) {
    std::string family = base_name(path).starts_with("lib") ? "" : "~";
    for (const char c : path) {
        if (!is_digit(c)) {
            family += c;
            continue;
        }
        for (const std::string_view word : {"_cu", "_cuda", "_avx", "_sse"}) {
            if (family.ends_with(word)) family.resize(family.size() - word.size());
        }
    }
    return family;
}

class TagsInUse {
public:
    explicit TagsInUse(const SitePackages& site) {
        for (const Program& program : site.programs) {
            if (cuda_.empty() && program.cuda) cuda_ = program.cuda.first(1).text();
            const std::string& tag = program.description ? program.description->extensions.tag : "";
            if (!tag.empty()) releases_[tag] = fmt::format("{}{}", program.release.major(), program.release.minor());
        }
    }

    bool fits_framework(std::string_view path) const {
        return std::ranges::all_of(releases_, [&](const auto& release) {
            const std::string tag = tag_in(path, release.first);
            return tag.empty() || tag.starts_with(release.second);
        });
    }

    bool fits_cuda(std::string_view path) const {
        return std::ranges::all_of(Strings{"cu", "cuda"}, [&](const std::string& word) {
            const std::string tag = tag_in(path, word);
            return tag.empty() || tag.starts_with(cuda_);
        });
    }

private:
    std::string cuda_;
    std::map<std::string, std::string> releases_;
};

}  // namespace

std::vector<Strings> group_alternatives(const SitePackages& site, const Strings& paths) {
    const TagsInUse tags(site);
    std::map<std::string, Strings> families;
    for (const std::string& path : paths) families[family_of(path)].push_back(path);
    std::vector<Strings> groups;
    for (auto& [family, builds] : families) {
        const auto inner = [&](const std::string& path) { return path.substr(site.root_of(path).size()); };
        if (builds.size() > 1) {
            std::erase_if(builds, [&](const std::string& path) { return !tags.fits_framework(inner(path)); });
        }
        // With no build for this CUDA, one for another may still find its own libraries.
        const auto fits_cuda = [&](const std::string& path) { return tags.fits_cuda(inner(path)); };
        if (std::ranges::any_of(builds, fits_cuda)) std::erase_if(builds, std::not_fn(fits_cuda));
        // The first is the one to report if none loads.
        std::ranges::stable_partition(builds,
                                      [&](const std::string& path) { return !tag_in(inner(path), "cu").empty(); });
        if (!builds.empty()) groups.push_back(std::move(builds));
    }
    return groups;
}

}  // namespace imgcheck
