#include "analysis/copies.hpp"
#include "rules/advice.hpp"
#include "rules/path_edits.hpp"
#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view library_off_path_explanation = R"(
The file lies in a wheel's directory, in `extras/CUPTI/lib64` or inside a profiler, and the program has no path to
it. Or it is there under its full version, without the link for its soname.

Add just that directory to LD_LIBRARY_PATH with ENV. A directory on the path outranks the system's for every library
that it holds, so imgcheck tries the change on every program first, and links single files where a directory would
do harm.

These do not work: putting the directory in PATH; naming the file and not its directory; `RUN export`, which lasts
for that one step; and setting the variable from inside Python with `os.environ` or `load_dotenv`, since the loader
reads it once, as the process starts.
)";

/// One choice of files for each place that the first library can come from.
Remedies ways_to_supply(const Container& container, const std::vector<Fault>& faults) {
    constexpr std::size_t most_places = 3;
    Remedies ways;
    for (std::size_t choice = 0; choice < std::min(faults.front().copies.size(), most_places); ++choice) {
        const std::string place = dir_name(faults.front().copies[choice]);
        std::vector<std::pair<std::string, std::string>> files;
        for (const Fault& fault : faults) {
            const std::string* beside =
                find_first(fault.copies, [&](const std::string& path) { return dir_name(path) == place; });
            files.emplace_back(fault.library, beside ? *beside : fault.copies.front());
        }
        append(ways, ways_to_reach(container, files));
    }
    return ways;
}

void note_misconceptions(const Container& container, const std::string& library, Violation& violation) {
    for (const std::string& path : other_majors(container, library)) {
        const std::string toolkit = container.tree.real_path("/usr/local/cuda");
        if (is_within(path, toolkit)) {
            violation.notes.push_back(
                fmt::format("/usr/local/cuda is {}, whose `{}` cannot stand in", toolkit, base_name(path)));
        }
    }
    const auto exports = [](const HistoryStep& step) {
        return matches("RUN export LD_LIBRARY_PATH=*", step.instruction);
    };
    if (std::ranges::any_of(container.image.history, exports)) {
        violation.notes.emplace_back("`RUN export LD_LIBRARY_PATH=…` lasts only for its own step");
    }
}

Violations check_library_off_path(const Diagnosis& diagnosis) {
    const Container& container = diagnosis.container;
    Violations violations;
    for (const std::vector<Fault>& faults : diagnosis.grouped(Cause::off_path)) {
        const Fault& first = faults.front();
        const Program& program = first.run->program;
        const std::string& copy = first.copies.front();
        Violation& violation = violations.emplace_back(
            violation_for(container, faults, "cannot load " + code_listing(libraries_of(faults), 3), true));
        // Only what lies in the program's own environment can be loaded for it by a preload.
        for (const Condition& rescue : program.rescues) {
            if (!path_in_site(copy).empty() || rescue.kind == Condition::Kind::unless_application_preloads) {
                violation.conditions.push_back(rescue);
            }
        }
        violation.notes.push_back(searched_note(container, first));
        note_misconceptions(container, first.library, violation);
        const bool has_name = container.tree.exists(join_path(dir_name(copy), first.library));
        violation.notes.push_back(
            has_name ? fmt::format("a matching copy is in {}{}", dir_name(copy), container.origin_of(copy))
                     : fmt::format("{} would do, but no link has the name `{}`", copy, first.library));
        violation.layer = container.tree.layer_of(copy);
        violation.variable = library_path;
        violation.remedies = ways_to_supply(container, faults);
        violation.help = "no change of the path cures this without harm; move the library to where the program looks";
        advise_install(container, faults, violation);
    }
    return violations;
}

}  // namespace

Rule library_off_path_rule() {
    return {"library-off-path",
            "a library is in the image, but not where the loader looks",
            library_off_path_explanation,
            {"lib*.so*: cannot open shared object file", "Could not load library libcudnn_*",
             "Unable to load any of {libcudnn_*", "Invalid handle. Cannot load symbol", "NET/Plugin: Could not find",
             "CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED", "Cannot dlopen some GPU libraries",
             "Failed to create CUDAExecutionProvider", "Could not load dynamic library"},
            check_library_off_path};
}

}  // namespace imgcheck
