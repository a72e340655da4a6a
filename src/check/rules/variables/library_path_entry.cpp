#include "analysis/caller_view.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view library_path_entry_explanation = R"(
An empty entry, which `/x:$LD_LIBRARY_PATH` leaves when the variable was unset, means the working directory, and so
does any relative one: what is loaded then depends on where the program runs and on who can write there. An entry
that names a file, or the site-packages of a Python that is not installed, does nothing.

Write `/x${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}`, and name directories by absolute paths. Entries that merely do not
exist are not reported: /usr/local/nvidia/lib64 is a mount point, and must stay.
)";

/// What is wrong with an entry and what was probably meant, or nothing.
std::pair<std::string, std::string> entry_defect(const Container& container, const std::string& entry) {
    if (entry.empty()) return {"an empty entry, which makes the loader search the working directory", ""};
    if (matches_any({"$ORIGIN*", "${ORIGIN}*"}, entry)) return {};
    if (entry.starts_with('$') || entry.starts_with('~')) {
        return {fmt::format("the entry `{}`, which the loader does not expand", entry), ""};
    }
    if (!entry.starts_with('/')) {
        const std::string& directory =
            container.view ? container.view->own_directory : container.image.working_directory;
        const std::string meant = container.tree.real_path(join_path(directory, entry));
        return {fmt::format("the relative entry `{}`, which depends on the working directory", entry),
                meant == "/" ? "" : meant};
    }
    if (container.tree.is_file(entry)) {
        return {fmt::format("the entry {}, which is a file and not a directory", entry), dir_name(entry)};
    }
    if (container.tree.exists(entry) || !matches("*/python3.*/*-packages*", entry)) return {};
    const std::string_view start = before(entry, "/python3.");
    const Strings meant =
        container.tree.glob(fmt::format("{}/python3.*/{}", start, after(entry.substr(start.size() + 1), "/")));
    if (meant.empty()) return {};
    return {fmt::format("the entry {}, for a Python that is not installed", entry), meant.back()};
}

Violations check_library_path_entry(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::string& entry : container.start.environment.entries(library_path)) {
        const auto [defect, meant] = entry_defect(container, entry);
        if (defect.empty()) continue;
        const Change removal{Change::Kind::remove, library_path, entry};
        Violation violation{.impact = Impact::hazard,
                            .message = "LD_LIBRARY_PATH has " + defect,
                            .subject = entry,
                            .help = meant.empty() ? "remove the entry" : "name the directory " + meant,
                            .variable = library_path,
                            .remedies = {{removal}}};
        // A relative entry may be in use; one that does nothing can simply go.
        if (!meant.empty()) {
            violation.remedies.insert(entry.starts_with('/') ? violation.remedies.end() : violation.remedies.begin(),
                                      {removal, {Change::Kind::append, library_path, meant}});
        }
        violations.push_back(std::move(violation));
    }
    return violations;
}

}  // namespace

Rule library_path_entry_rule() {
    return {"library-path-entry",
            "an entry of LD_LIBRARY_PATH is empty, relative or not a directory",
            library_path_entry_explanation,
            {},
            check_library_path_entry};
}

}  // namespace imgcheck
