#include "indexes/package_reader.hpp"
#include "support/error.hpp"
#include "support/json.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

/// Nothing else of a package's description is kept.
void add_description(const std::map<std::string, std::string>& texts, LayerFacts& facts) {
    const auto parsed = [&](const char* path) {
        return Json::try_parse(texts.contains(path) ? texts.at(path) : "").value_or(Json());
    };
    const Json index = parsed(conda_index);
    Json kept;
    for (const char* key : {"name", "version", "build", "depends"}) kept.at(key) = index[key];
    const auto is_plain = [&](const char* key) {
        return !index[key].text().empty() && consists_of(index[key].text(), ".+!-");
    };
    if (!is_plain("name") || !is_plain("version") || !is_plain("build")) fail("it has no sound info/index.json");
    std::string commands;
    for (const std::string& entry : parsed(conda_commands)["noarch"]["entry_points"].texts()) {
        commands += join(words(entry, " =:"), " ") + "\n";
    }
    std::erase_if(facts.entries,
                  [](const LayerEntry& entry) { return entry.path == "/info" || entry.path.starts_with("/info/"); });
    for (const auto& [path, text] : {std::pair(conda_index, kept.compact()), std::pair(conda_commands, commands)}) {
        facts.entries.push_back({.path = path, .body = std::make_shared<FileBody>(FileBody{.text = text})});
    }
}

}  // namespace

LayerFacts read_conda_package(ArchiveStream& archive, bool is_zip, const KeepRules& keep, PackageHints& hints) {
    static const KeepRules description({{{"index.json", "link.json"}, small_text, verbatim}}, {});
    SourceFiles files = is_zip ? SourceFiles() : read_sources(archive, keep, hints);
    while (const std::optional<ArchiveStream::Member> member = is_zip ? archive.next() : std::nullopt) {
        if (member->name.starts_with("pkg-")) files.facts = read_inner_tar(archive, keep, hints);
        if (!member->name.starts_with("info-")) continue;
        PackageHints none;
        for (const LayerEntry& entry : read_inner_tar(archive, description, none).entries) {
            if (entry.body) files.texts[entry.path] = entry.body->text;
        }
    }
    archive.drain();
    add_description(files.texts, files.facts);
    return std::move(files.facts);
}

}  // namespace imgcheck
