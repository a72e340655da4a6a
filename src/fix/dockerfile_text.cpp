// Faults that a Dockerfile shows without an image. The base image's variables are unknown here, so each edit must be
// right whatever they are.
#include "dockerfile/splice.hpp"
#include "dockerfile/variable_editor.hpp"
#include "fix/dockerfile_fix.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/shell.hpp"

#include <ranges>

namespace imgcheck {
namespace {

bool is_nvidia_base(const Build& build) {
    return matches_any({"*nvidia/cuda*", "nvcr.io/nvidia/*"}, build.base_image());
}

/// A base in which every variable has some unknown value, except perhaps the library path.
VariableLookup unknown_base(bool has_library_path) {
    return [has_library_path](const std::string& name) -> std::optional<std::string> {
        if (name == library_path && !has_library_path) return std::nullopt;
        return inherited_value + name;
    };
}

/// The pairs of the `export`s that end a RUN step, where no later command can use them.
Strings idle_exports(const Instruction& run, bool& is_whole_step) {
    static const Strings lasting{"*PATH=*", "CUDA*=*", "XLA_*=*", "NVIDIA_*=*", "LD_*=*"};
    Strings tokens = shell_tokens(run.arguments);
    Strings pairs;
    while (!tokens.empty()) {
        const auto start = std::ranges::find_if(std::views::reverse(tokens), is_shell_operator).base();
        const auto is_simple = [&](const std::string& word) {
            return matches_any(lasting, word) &&
                   !matches_any({"*$(*", "*`*", "*~*", "*\\*", "*$HOME*", "*${HOME*", "*PWD*"}, word);
        };
        if (start == tokens.end() || *start != "export" || !std::all_of(start + 1, tokens.end(), is_simple)) break;
        pairs.insert(pairs.begin(), start + 1, tokens.end());
        tokens.erase(start, tokens.end());
        if (!tokens.empty() && !is_one_of(tokens.back(), {"&&", ";"})) return {};
        if (!tokens.empty()) tokens.pop_back();
    }
    is_whole_step = tokens.empty();
    // A variable that the step itself made is gone by the next line.
    const bool uses_local = std::ranges::any_of(tokens, [&](const std::string& token) {
        const std::string name(before(token, "="));
        return has(token, "=") && is_variable_name(name) &&
               (has(join(pairs, " "), "$" + name) || has(join(pairs, " "), "${" + name));
    });
    return uses_local ? Strings() : pairs;
}

bool is_declared_before(const Build& build, const std::string& name, std::size_t position) {
    return name == "PATH" || (name == library_path && is_nvidia_base(build)) ||
           std::ranges::any_of(build.instructions(), [&](std::size_t at) {
               const Instruction& instruction = build.file().instructions[at];
               return at < position && is_one_of(instruction.keyword, {"ENV", "ARG"}) &&
                      std::ranges::count(build.file().assignments(instruction), name, &Assignment::name) > 0;
           });
}

Strings lasting_lines(const Build& build, const Strings& pairs, std::size_t position) {
    Strings added;
    Strings defined;
    for (const std::string& pair : pairs) {
        // An ARG keeps BuildKit's UndefinedVar check quiet about what the base may or may not set.
        expand(
            after(pair, "="),
            [&](const std::string& name) {
                if (!contains(defined, name) && !is_declared_before(build, name, position)) {
                    add_unique(added, "ARG " + name);
                }
                return inherited_value;
            },
            build.file().escape);
        defined.emplace_back(before(pair, "="));
        added.push_back("ENV " + pair);
    }
    return added;
}

void mend_exports(Build& build, Strings& notes) {
    const std::vector<std::size_t> positions = build.instructions();
    for (const std::size_t position : std::views::reverse(positions)) {
        const Instruction& run = build.file().instructions[position];
        if (run.keyword != "RUN" || run.exec_form() || !run.heredocs.empty() || !build.is_private(position)) continue;
        bool is_whole_step = false;
        Strings pairs = idle_exports(run, is_whole_step);
        const std::vector<Binding> bindings = build.bindings(unknown_base(true));
        const auto is_set_later = [&](const std::string& pair) {
            return std::ranges::any_of(bindings, [&](const Binding& one) {
                return one.instruction > position && one.assignment.name == before(pair, "=");
            });
        };
        if (!is_whole_step) std::erase_if(pairs, is_set_later);
        if (pairs.empty()) continue;
        notes.insert(notes.begin(),
                     fmt::format("line {}: `export` lasts only for its own step, so an ENV line now sets {}",
                                 run.first_line, before(pairs.front(), "=")));
        const Strings added = lasting_lines(build, pairs, position);
        build = build.with_source(is_whole_step ? replace_instruction(build.file(), run, added)
                                                : insert_after(build.file(), run, added));
    }
}

void mend_path(Build& build, bool has_inherited, const std::function<void(Strings&)>& change, const char* note,
               DockerfileFix& fix) {
    const VariableLookup base = unknown_base(has_inherited);
    const Variables values = build.environment(base);
    if (!values.contains(library_path)) return;
    Strings entries = split(values.at(library_path), ":");
    change(entries);
    if (join(entries, ":") == values.at(library_path)) return;
    std::optional<VariableEdit> edit =
        set_variable(build, {library_path, join(entries, ":"), base, build.target().end - 1});
    // Assuming that the base has no value must not lead to an edit that would drop one.
    const auto keeps_base = [](const Build& one) {
        return has(lookup_in(one.environment(unknown_base(true)), unknown_base(true))(library_path).value_or(""),
                   library_path);
    };
    if (!edit || keeps_base(edit->build) != keeps_base(build)) return;
    build = std::move(edit->build);
    add_unique(fix.notes, note);
}

}  // namespace

DockerfileFix mend_dockerfile_text(Build build) {
    DockerfileFix fix;
    mend_exports(build, fix.notes);
    const auto drop_stubs = [](Strings& entries) {
        std::erase_if(entries, [](const std::string& entry) { return matches_any({"*/stubs", "*/stubs/"}, entry); });
    };
    mend_path(build, true, drop_stubs,
              "LD_LIBRARY_PATH had the link-time stubs, which hide the host's driver; a build step that links against "
              "them needs LIBRARY_PATH",
              fix);
    for (const bool has_inherited : {true, is_nvidia_base(build)}) {
        mend_path(
            build, has_inherited, [](Strings& entries) { std::erase(entries, ""); },
            "LD_LIBRARY_PATH could have an empty entry, which means the working directory", fix);
    }
    const auto keep_driver = [](Strings& entries) {
        if (contains(entries, std::string(inherited_value) + library_path) || contains(entries, gke_driver_directory)) {
            return;
        }
        for (const char* directory : {"/usr/local/nvidia/lib", gke_driver_directory}) add_unique(entries, directory);
    };
    if (is_nvidia_base(build)) {
        mend_path(build, true, keep_driver,
                  "LD_LIBRARY_PATH overwrote the base image's /usr/local/nvidia entries, where GKE mounts the driver",
                  fix);
    }
    fix.source = build.file().source;
    return fix;
}

}  // namespace imgcheck
