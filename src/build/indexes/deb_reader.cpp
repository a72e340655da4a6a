#include "indexes/package_reader.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

/// `--install LINK NAME PATH` and `--slave LINK NAME PATH`, where they are spelled out.
void add_alternatives(std::string_view script, std::vector<LayerEntry>& links) {
    if (!has(script, "update-alternatives")) return;
    Strings tokens = shell_tokens(replace_all(script, "\\\n", " "));
    for (std::string& token : tokens) token = std::string(trim(token, "\"'"));
    for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
        const auto is_path = [](const std::string& word) { return word.starts_with('/') && !has(word, "$"); };
        if (is_one_of(tokens[i], {"--install", "--slave"}) && is_path(tokens[i + 1]) && is_path(tokens[i + 3])) {
            links.push_back(
                {.path = fold_path(tokens[i + 1]), .kind = EntryKind::symlink, .link_target = tokens[i + 3]});
        }
    }
}

LayerPass read_member(ArchiveStream& ar, const KeepRules& keep, const ExtraRanges& ranges) {
    LayerPass pass = read_layer(ar, {.keep = &keep, .also_keep = ranges, .has_spare_core = [] { return false; }});
    if (!pass.failure.empty()) throw Error(pass.failure);
    return pass;
}

}  // namespace

LayerFacts read_deb(ArchiveStream& ar, const KeepRules& keep, PackageHints& hints) {
    static const KeepRules script({{{"postinst"}, small_text, verbatim}}, {});
    LayerFacts facts;
    std::vector<LayerEntry> links;
    while (const std::optional<ArchiveStream::Member> member = ar.next()) {
        if (member->name.starts_with("control.tar")) {
            const LayerPass control = read_member(ar, script, {});
            for (const LayerEntry& entry : control.facts.entries) {
                if (entry.body) add_alternatives(entry.body->text, links);
            }
        } else if (member->name.starts_with("data.tar")) {
            LayerPass data = read_member(ar, keep, hints.ranges);
            hints.wants_pass = !data.wanted.empty();
            for (auto& [position, ranges] : data.wanted) hints.ranges[position] = std::move(ranges);
            facts = std::move(data.facts);
        }
    }
    ar.drain();
    append(facts.entries, links);
    return facts;
}

}  // namespace imgcheck
