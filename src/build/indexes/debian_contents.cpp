#include "indexes/debian_index.hpp"
#include "layer/decompressor.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Debian has one for each component, and Ubuntu one for the suite.
Strings contents_files_of(const std::string& source, const std::string& architecture) {
    const Strings fields = words(source);
    if (fields.size() < 4 || !fields[1].starts_with("http")) return {};
    const std::string folder = fmt::format("{}/dists/{}", trim(fields[1], "/"), fields[2]);
    Strings urls;
    for (const std::string& component : std::span(fields).subspan(3)) {
        urls.push_back(fmt::format("{}/{}/Contents-{}.gz", folder, component, architecture));
    }
    urls.push_back(fmt::format("{}/Contents-{}.gz", folder, architecture));
    return urls;
}

/// A line is a path, and then `section/package` for each package that holds it. The plainest name wins.
void note_holders(std::string_view line, std::map<std::string, std::string>& holders) {
    const std::string_view path = before(before(line, " "), "\t");
    const auto holder = has(path, ".so") ? holders.find(base_name(path)) : holders.end();
    if (holder == holders.end() ||
        !matches_any({"lib", "usr/lib", "lib/*-linux-gnu", "usr/lib/*-linux-gnu"}, dir_name(path))) {
        return;
    }
    for (const std::string& place : words(line.substr(path.size()), " \t,")) {
        const std::string package = base_name(place);
        if (consists_of(package, ".+-") && !package.starts_with('-') &&
            (holder->second.empty() || package.size() < holder->second.size())) {
            holder->second = package;
        }
    }
}

void read_contents(Reader& stored, std::map<std::string, std::string>& holders) {
    Decompressed text(stored);
    std::string rest;
    for (std::string_view chunk = text.content().next(); !chunk.empty(); chunk = text.content().next()) {
        rest += chunk;
        const std::size_t whole = rest.rfind('\n') + 1;
        for (const std::string_view line : lines(std::string_view(rest).substr(0, whole))) note_holders(line, holders);
        rest.erase(0, whole);
        if (rest.size() > large_text) fail("a list of the archive's files is malformed");
    }
}

}  // namespace

Strings packages_holding(const Strings& libraries, const Strings& sources, const std::string& architecture,
                         Fetcher& fetcher) {
    std::map<std::string, std::string> holders;
    for (const std::string& library : libraries) holders[library];
    const auto is_open = [](const auto& holder) { return holder.second.empty(); };
    for (const std::string& source : sources) {
        for (const std::string& url : contents_files_of(source, architecture)) {
            if (std::ranges::none_of(holders, is_open)) break;
            fetcher.allow_plain(url);
            if (const Fetcher::Download download = fetcher.open(url); download.body) {
                read_contents(*download.body, holders);
            }
        }
    }
    Strings packages;
    for (const auto& [library, package] : holders) {
        if (!package.empty()) add_unique(packages, package);
    }
    return packages;
}

}  // namespace imgcheck
