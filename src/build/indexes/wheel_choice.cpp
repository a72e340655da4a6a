// The file for one requirement.
#include "indexes/simple_index.hpp"
#include "indexes/wheel_resolver.hpp"
#include "packages/python_version.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"

namespace imgcheck {
namespace {

PackageFiles files_of_project(const Requirement& wanted, const WheelRequest& request, Fetcher& fetcher) {
    PackageFiles files = request.local_files;
    for (const std::string& page : request.link_pages) append(files, files_on_page(fetcher, page));
    for (const std::string& index : wanted.index.empty() ? request.indexes : Strings{wanted.index}) {
        const PackageFiles listed = files_on_page(fetcher, fmt::format("{}/{}/", trim(index, "/"), wanted.name));
        append(files, listed);
        if (request.stops_at_first_index && !listed.empty()) break;
    }
    std::erase_if(files, [&](const PackageFile& file) {
        const bool is_too_late = !request.uploaded_before.empty() && file.uploaded >= request.uploaded_before;
        return file.name != wanted.name || is_too_late;
    });
    return files;
}

std::string places_of(const Requirement& wanted, const WheelRequest& request) {
    Strings places = wanted.index.empty() ? request.indexes : Strings{wanted.index};
    append(places, request.link_pages);
    // A path may hold a token.
    for (std::string& place : places) place = std::string(before(after(without_credentials(place), "://"), "/"));
    for (std::string& place : places) place = place.substr(place.rfind('@') + 1);
    if (!request.local_files.empty() || places.empty()) places.emplace_back("the folders of --find-links");
    return listing(places, 4, "or");
}

/// Keeps the files that pass, and says whether there are any.
bool narrow(PackageFiles& files, const std::function<bool(const PackageFile&)>& passes) {
    std::erase_if(files, std::not_fn(passes));
    return !files.empty();
}

std::string python_range(const PackageFile& file, const WheelRequest& request) {
    if (!request.ignores_python_cap) return file.requires_python;
    Strings clauses = words(file.requires_python, ",");
    std::erase_if(clauses, [](const std::string& clause) { return trim(clause).starts_with('<'); });
    return join(clauses, ",");
}

void check_hash(const Requirement& wanted, const PackageFile& file) {
    if (wanted.hashes.empty() || contains(wanted.hashes, file.digest)) return;
    fail("{}: its hash {} is not among those that the requirements give", file.file_name, file.digest);
}

}  // namespace

const PackageFile* best_of_release(const PackageFiles& files, const WheelPlatform& platform) {
    const PackageFile* best = nullptr;
    std::pair<int, int> best_rank;
    for (const PackageFile& file : files) {
        const std::optional<int> tags = file.is_wheel() ? platform.rank_of(file.file_name) : INT32_MAX;
        const Strings parts = split(file.file_name, "-");
        const std::pair rank(tags.value_or(0), parts.size() == 6 ? -Version::parse(parts[2]).major() : 0);
        if (tags && (!best || rank < best_rank)) std::tie(best, best_rank) = std::pair(&file, rank);
    }
    return best;
}

PackageFile find_file(const Requirement& wanted, const WheelRequest& request, Fetcher& fetcher) {
    const WheelPlatform& platform = request.platform;
    const bool is_direct = !wanted.location.empty();
    const auto* held =
        find_first(request.local_files, [&](const PackageFile& one) { return one.location == wanted.location; });
    PackageFiles files = is_direct ? PackageFiles{held ? *held : PackageFile::at(wanted.location)}
                                   : files_of_project(wanted, request, fetcher);
    if (is_direct && !files.front().is_wheel()) return held ? *held : PackageFile{.name = wanted.name};
    if (files.empty()) {
        throw NoSuchRelease(fmt::format("there is no package {} at {}", wanted.name, places_of(wanted, request)));
    }
    const auto is_asked_for = [&](const PackageFile& file) {
        return PythonVersion::parse(file.version) && specifier_accepts(wanted.specifier, file.version) &&
               (!file.is_yanked || is_exact_specifier(wanted.specifier));
    };
    if (!narrow(files, is_asked_for)) {
        throw NoSuchRelease(fmt::format("there is no {} at {}", wanted.text(), places_of(wanted, request)));
    }
    const auto fits = [&](const PackageFile& file) {
        return specifier_accepts(python_range(file, request), platform.full_python()) &&
               (!file.is_wheel() || (platform.rank_of(file.file_name) && !matches_any(request.no_binary, file.name)));
    };
    if (!narrow(files, fits)) {
        throw NoSuchRelease(fmt::format("{} has no wheel for {}", wanted.text(), platform.text()));
    }

    const auto prefer = [&](const std::function<bool(const PackageFile&)>& is_better) {
        if (std::ranges::any_of(files, is_better)) narrow(files, is_better);
    };
    const auto version_of = [](const PackageFile& file) { return PythonVersion::parse(file.version).value(); };
    if (!request.allows_prereleases && !names_prerelease(wanted.specifier)) {
        prefer([&](const PackageFile& file) { return !version_of(file).is_prerelease(); });
    }
    if (!wanted.hashes.empty()) {
        prefer([&](const PackageFile& file) { return file.digest.empty() || contains(wanted.hashes, file.digest); });
    }
    const PythonVersion newest = version_of(*std::ranges::max_element(files, std::less(), version_of));
    narrow(files, [&](const PackageFile& file) { return version_of(file) == newest; });
    return *best_of_release(files, platform);
}

PackageFiles releases_of(const Requirement& wanted, const WheelRequest& request, Fetcher& fetcher) {
    std::map<PythonVersion, PackageFiles> by_version;
    for (PackageFile& file : files_of_project(wanted, request, fetcher)) {
        const std::optional<PythonVersion> version = PythonVersion::parse(file.version);
        if (version && !version->is_prerelease() && !file.is_yanked && file.is_wheel() &&
            specifier_accepts(wanted.specifier, file.version) &&
            specifier_accepts(python_range(file, request), request.platform.full_python())) {
            by_version[*version].push_back(std::move(file));
        }
    }
    PackageFiles releases;
    for (const auto& [version, files] : by_version) {
        if (const PackageFile* best = best_of_release(files, request.platform)) releases.push_back(*best);
    }
    return releases;
}

PackageFile choose_file(const Requirement& wanted, const WheelRequest& request, PackageStore& store) {
    const auto is_its = [&](const PackageFile& file) { return file.name == wanted.name; };
    const bool may_be_local = !wanted.location.empty() || std::ranges::any_of(request.local_files, is_its);
    const std::string question =
        fmt::format("wheel {}{} {} {} {}", wanted.name, wanted.specifier, join(wanted.hashes, " "),
                    without_credentials(wanted.index), sources_of(request));
    if (const auto known = may_be_local ? std::nullopt : store.recall(question); known && known->size() == 1) {
        return known->front();
    }
    PackageFile file = find_file(wanted, request, store.fetcher);
    if (!file.digest.empty()) check_hash(wanted, file);
    if (!file.location.empty() && !file.facts) store.load(file);
    if (!file.digest.empty()) check_hash(wanted, file);
    if (!may_be_local) store.remember(question, {file}, is_exact_specifier(wanted.specifier));
    return file;
}

std::string sources_of(const WheelRequest& request) {
    std::string text = fmt::format("{} {} {} {} {} {}", request.ignores_python_cap, request.platform.text(),
                                   request.platform.full_python(), request.allows_prereleases,
                                   request.stops_at_first_index, join(request.no_binary, ","));
    text += request.uploaded_before;
    for (const Strings* urls : {&request.indexes, &request.link_pages}) {
        for (const std::string& url : *urls) text += " " + without_credentials(url);
    }
    return text;
}

}  // namespace imgcheck
