#include "source/image_choice.hpp"

#include <map>
#include <set>

#include "registry/reference.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

using Shortlist = std::vector<const Candidate*>;

std::optional<Reference> as_reference(const std::string& text) {
    try {
        return Reference::parse(text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

template <typename Test>
Shortlist those_that(Shortlist list, Test test) {
    std::erase_if(list, [&](const Candidate* one) { return !test(*one); });
    return list;
}

template <typename Field>
Strings distinct_values(const Shortlist& list, Field field) {
    Strings values;
    std::set<std::string> seen;
    for (const Candidate* one : list) {
        std::string value = std::invoke(field, *one);
        if (seen.insert(value).second) values.push_back(std::move(value));
    }
    return values;
}

Strings platforms_of(const Shortlist& list) {
    return distinct_values(list, [](const Candidate& one) { return one.platform.text(); });
}

/// Whether one name covers them all. An image may have several, and some tools list an index's members again.
bool is_one_image(const Shortlist& list) {
    std::map<std::string, std::set<std::string>> by_name;
    for (const Candidate* one : list) by_name[one->name].insert(one->identity);
    const std::size_t images = distinct_values(list, &Candidate::identity).size();
    return list.empty() || std::ranges::any_of(by_name, [&](const auto& name) { return name.second.size() == images; });
}

[[noreturn]] void fail_several(const Strings& choices, const Target& target) {
    const std::string listed = code_listing(choices, 10);
    if (target.transport == Transport::registry) fail("it lists several images that fit; add one of {}", listed);
    if (target.tag.empty()) fail("it holds several images; add a colon and one of {}", listed);
    fail("`{}` names several images; use one of {}", target.tag, listed);
}

[[noreturn]] void fail_platform(const Shortlist& all, const Platform& wanted) {
    const Shortlist here = those_that(all, [](const Candidate& one) { return one.is_here; });
    if (those_that(all, [](const Candidate& one) { return one.platform.system != "windows"; }).empty()) {
        refuse_windows();
    }
    if (all.size() == 1) fail("the image is for {}, not {}", all.front()->platform.text(), wanted.text());
    const Shortlist listed = those_that(
        all, [&](const Candidate& one) { return one.platform.is_known() && one.platform.distance_to(wanted); });
    fail("{} for {}{}; --platform can choose {}", listed.empty() ? "there is no image" : "the image", wanted.text(),
         listed.empty() ? "" : " is listed, but its files were left out",
         listing(platforms_of(here.empty() ? all : here), 10, "or"));
}

}  // namespace

void refuse_windows() {
    fail("this is a Windows image, and CUDA does not run in Windows containers; use a Linux image under WSL 2");
}

std::optional<int> name_distance(const std::string& stored, const std::string& wanted) {
    if (stored.empty()) return std::nullopt;
    if (stored == wanted) return 0;
    if (stored == wanted + ":latest") return 1;
    // Engines add a registry to a short name: Docker its own, and Podman `localhost` or where it found the image.
    const std::optional<Reference> full = as_reference(stored);
    const std::optional<Reference> asked = as_reference(wanted);
    if (!full || !asked || full->version() != asked->version()) return std::nullopt;
    const bool is_same = full->text() == asked->text() || full->repository == before(wanted, ":");
    return is_same ? std::optional(2) : std::nullopt;
}

std::vector<std::size_t> entries_named(const std::vector<Strings>& names, const std::string& tag) {
    std::map<int, std::vector<std::size_t>> by_distance;
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (tag.empty() || tag == fmt::format("@{}", i) || contains(names[i], tag)) by_distance[0].push_back(i);
    }
    if (tag.empty() || !by_distance.empty()) return by_distance[0];

    Strings known;
    for (std::size_t i = 0; i < names.size(); ++i) {
        for (const std::string& name : names[i]) {
            if (const std::optional<int> distance = name_distance(name, tag)) add_unique(by_distance[*distance], i);
        }
        append(known, names[i]);
    }
    if (!by_distance.empty()) return by_distance.begin()->second;
    if (known.empty()) fail("there is no image called `{}`; those here have no names", tag);
    fail("there is no image called `{}`, only {}", tag, code_listing(known, 10));
}

const Candidate& choose_image(const std::vector<Candidate>& candidates, const Target& target,
                              const std::string& platform) {
    if (candidates.empty()) fail("it is not a container image: its index lists none");
    const Platform wanted = Platform::parse(platform);
    const auto fits = [&](const Candidate& one) { return one.platform.distance_to(wanted).has_value(); };
    Shortlist all;
    for (const Candidate& one : candidates) all.push_back(&one);
    Shortlist here = those_that(all, [](const Candidate& one) { return one.is_here; });
    if (here.empty()) here = all;  // reading one will say what is missing

    // This machine's platform picks among the builds of one image. Only --platform tells different images apart.
    const Shortlist meant = platform.empty() ? here : those_that(here, fits);
    if (!is_one_image(meant)) {
        const auto label = [](const Candidate& one) { return one.name.empty() ? one.selector : one.name; };
        fail_several(distinct_values(meant, label), target);
    }
    Shortlist best = those_that(here, fits);
    if (best.empty() && platform.empty() && platforms_of(here).size() == 1) best = here;
    if (best.empty()) fail_platform(all, wanted);

    const auto rank = [&](const Candidate* one) {
        return std::pair(one->needs_features, one->platform.distance_to(wanted).value_or(0));
    };
    const auto lowest = rank(std::ranges::min(best, {}, rank));
    best = those_that(best, [&](const Candidate& one) { return rank(&one) == lowest; });
    if (distinct_values(best, &Candidate::identity).size() == 1) return *best.front();
    if (platforms_of(best).size() > 1) {
        fail("several images fit {}; --platform can choose {}", wanted.text(), listing(platforms_of(best), 10, "or"));
    }
    fail_several(distinct_values(best, &Candidate::selector), target);
}

}  // namespace imgcheck
