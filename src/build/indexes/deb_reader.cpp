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

}  // namespace

LayerFacts read_inner_tar(ArchiveStream& outer, const KeepRules& keep, PackageHints& hints) {
    LayerPass pass =
        read_layer(outer, {.keep = &keep, .also_keep = hints.ranges, .has_spare_core = [] { return false; }});
    if (!pass.failure.empty()) throw Error(pass.failure);
    hints.wants_pass = !pass.wanted.empty();
    for (auto& [position, ranges] : pass.wanted) hints.ranges[position] = std::move(ranges);
    return std::move(pass.facts);
}

LayerFacts read_deb(ArchiveStream& ar, const KeepRules& keep, PackageHints& hints) {
    static const KeepRules script({{{"postinst"}, small_text, verbatim}}, {});
    LayerFacts facts;
    std::vector<LayerEntry> links;
    while (const std::optional<ArchiveStream::Member> member = ar.next()) {
        if (member->name.starts_with("control.tar")) {
            PackageHints none;
            for (const LayerEntry& entry : read_inner_tar(ar, script, none).entries) {
                if (entry.body) add_alternatives(entry.body->text, links);
            }
        } else if (member->name.starts_with("data.tar")) {
            facts = read_inner_tar(ar, keep, hints);
        }
    }
    ar.drain();
    append(facts.entries, links);
    return facts;
}

}  // namespace imgcheck
