#include "repair/plan_writer.hpp"

#include <ranges>

#include "fix/dockerfile_fix.hpp"
#include "packages/python_version.hpp"
#include "repair/requirement_text.hpp"
#include "repair/step_commands.hpp"
#include "rules/advice.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

bool is_same_environment(const std::string& one, const std::string& other) { return dir_name(one) == dir_name(other); }

/// How the user changes what a tool wrote. `{}` stands for the requirement.
std::string way_to_update(const InstallCall& call) {
    switch (call.source) {
    case InstallCall::Source::uv_project: return "uv keeps this project's requirements: run `uv add {}`";
    case InstallCall::Source::poetry_project: return "Poetry keeps this project's requirements: run `poetry add {}`";
    case InstallCall::Source::conda_environment:
        return "add {} to the environment's own file, and lock it again if it has a lock";
    default:
        return "a tool wrote these requirements: add {} to its input, and run `uv pip compile` or `pip-compile` again";
    }
}

class PlanWriter {
public:
    PlanWriter(Build build, const PreviewedBuild& before, bool edits_only_dockerfile)
        : build_(std::move(build)), before_(before), edits_only_dockerfile_(edits_only_dockerfile) {}

    EditedFiles write(const PackagePlan& plan) {
        // Names and versions come from packages, whose text must not become options or commands.
        Strings written = plan.system_packages;
        for (const WheelEdit& edit : plan.wheels) append(written, {edit.wanted.text(), edit.needed_by, edit.replaces});
        for (const std::string& word : written) {
            if (word.starts_with('-') || !consists_of(word, ".-+[],<>=!~*")) {
                fail("`{}` is no plain requirement", printable(word));
            }
        }
        for (const auto& [project, index] : plan.indexes) write_index(project, index);
        for (const WheelEdit& edit : plan.wheels) write_wheel(edit);
        // Words first, since they move no line.
        for (const auto& [line, steps] : std::views::reverse(later_steps_)) {
            const auto position = static_cast<std::size_t>(&instruction_at(line) - build_.file().instructions.data());
            build_ = with_lines(build_, position, steps);
        }
        if (!plan.system_packages.empty()) write_system_packages(plan.system_packages);
        append(root_commands_, plan.commands);
        if (!root_commands_.empty()) add_root_steps(place_for_installs(build_), root_commands_);
        edited_.dockerfile = build_.file().source;
        for (const auto& [path, text] : edited_.requirements) edited_.old_requirements[path] = read_file(path);
        return std::move(edited_);
    }

private:
    const Instruction& instruction_at(int line) const {
        return *find_first(build_.file().instructions, [&](const Instruction& one) { return one.last_line >= line; });
    }

    void replace_bytes(std::size_t begin, std::size_t end, const std::string& text) {
        build_ = build_.with_source(std::string(build_.file().source).replace(begin, end - begin, text));
    }

    void add_words(const WrittenCommand& command, const Strings& added) {
        std::string text;
        for (const std::string& word : added) text += " " + shell_quote(word);
        replace_bytes(command.back().end, command.back().end, text);
    }

    /// Nothing if a script makes the call.
    std::optional<WrittenCommand> command_of(const InstallCall& call) const {
        const auto is_verb = [](const WrittenWord& word) {
            return is_one_of(word.text, {"install", "wheel", "download"});
        };
        const auto is_its = [&](const WrittenWord& word) {
            return !word.is_literal || contains(call.arguments, word.text);
        };
        const auto names_pip = [](const WrittenWord& word) {
            return !word.is_literal || base_name(word.text).starts_with("pip");
        };
        std::optional<WrittenCommand> best;
        for (WrittenCommand& command : commands_written_in(build_.file(), instruction_at(call.line))) {
            const auto verb = std::ranges::find_if(command, is_verb);
            // Words that this plan has added are not among the call's.
            const auto is_known_word = [&](const WrittenWord& word) {
                return is_its(word) || contains(added_words_, word.text);
            };
            if (verb == command.end() || std::none_of(command.begin(), verb, names_pip) ||
                !std::all_of(verb, command.end(), is_known_word)) {
                continue;
            }
            if (!best || command.size() >= best->size()) best = std::move(command);
        }
        return best;
    }

    /// Empty for one that is not in UTF-8, whose bytes are left alone.
    std::string text_of(const std::string& path) const {
        const auto known = edited_.requirements.find(path);
        std::string text = known != edited_.requirements.end() ? known->second : read_file(path);
        return text.find('\0') == std::string::npos ? text : "";
    }

    Strings editable_files(const InstallCall& call) const {
        Strings files = edits_only_dockerfile_ ? Strings() : call.files;
        std::erase_if(files, [&](const std::string& path) { return text_of(path).empty(); });
        return files;
    }

    static std::string title_of(const InstallCall& call) { return fmt::format("line {}", call.line); }

    bool narrow_own_requirement(const InstallCall& call, const std::string& name, const Requirement& wanted) {
        for (const std::string& path : editable_files(call)) {
            std::optional<std::string> text = with_narrowed_line(text_of(path), name, wanted, call.request.platform);
            if (!text) continue;
            edited_.requirements[path] = std::move(*text);
            edited_.changes.push_back(fmt::format("{}: {}", base_name(path), wanted.text()));
            return true;
        }
        const Requirement* own =
            find_first(call.request.requirements, [&](const Requirement& one) { return one.name == name; });
        if (!own || !own->marker.empty() || !own->location.empty()) return false;
        const WrittenCommand command = command_of(call).value_or(WrittenCommand());
        const WrittenWord* word = find_first(command, [&](const WrittenWord& one) {
            return one.is_literal && project_name(one.text.substr(0, one.text.find_first_of("[<>=!~ "))) == name;
        });
        if (!word) return false;
        added_words_.push_back(narrowed_by(Requirement::parse(word->text), wanted).text());
        replace_bytes(word->begin, word->end, shell_quote(added_words_.back()));
        edited_.changes.push_back(fmt::format("{}: {}", title_of(call), wanted.text()));
        return true;
    }

    /// In a step of its own after the call's. One that is only for a preview names the call's indexes too.
    void install_afterwards(const InstallCall& call, const WheelEdit& edit, bool is_for_preview) {
        const std::string python = shell_quote(call.python);
        const std::string installer = call.is_uv ? "uv pip {} --python " + python : python + " -m pip {}";
        std::string command = replace_all(installer, "{}", "install");
        if (is_for_preview || contains(call.arguments, "--break-system-packages")) {
            command += " --break-system-packages";
        }
        if (is_for_preview) command += " --upgrade";
        for (const std::string& index : is_for_preview ? call.request.indexes : Strings()) {
            command +=
                (index == call.request.indexes.back() ? " --index-url " : " --extra-index-url ") + shell_quote(index);
        }
        command += " " + shell_quote(edit.wanted.text());
        if (!edit.replaces.empty()) {
            command.insert(0, replace_all(installer, "{}", "uninstall") + " " + edit.replaces + " && ");
        }
        later_steps_[call.line].push_back("RUN " + command);
        if (!is_for_preview) edited_.changes.push_back("RUN " + command);
    }

    void write_wheel(const WheelEdit& edit) {
        const Requirement& wanted = edit.wanted;
        const InstallCall* call = call_for(before_.installs, edit);
        if (!call) {
            root_commands_.push_back(
                fmt::format("{} -m pip install {}", shell_quote(edit.python), shell_quote(wanted.text())));
            return;
        }
        const Requirement* pin = exact_pin_of(before_.installs, wanted.name, *call);
        const bool moves_pin =
            pin && (wanted.specifier.empty() ? wanted.extras.empty()
                                             : !specifier_accepts(wanted.specifier, trim(pin->specifier, "=")));
        if (call->source != InstallCall::Source::command || moves_pin) {
            edited_.obstacles[wanted.name] = call->source != InstallCall::Source::command
                                                 ? replace_all(way_to_update(*call), "{}", shell_quote(wanted.text()))
                                                 : fmt::format("the pin `{}` is yours, so it stays", pin->text());
            return install_afterwards(*call, edit, true);
        }
        if (!edit.replaces.empty()) {
            if (!narrow_own_requirement(*call, edit.replaces, wanted)) {
                fail("{} is not among your own requirements", edit.replaces);
            }
        } else if (narrow_own_requirement(*call, wanted.name, wanted)) {
            return;
        } else if (const Strings files = editable_files(*call); !files.empty()) {
            const std::string reason = edit.needed_by.empty() ? "" : "  # for " + edit.needed_by;
            edited_.requirements[files.front()] = with_added_line(text_of(files.front()), wanted.text() + reason);
            edited_.changes.push_back(fmt::format("{}: {}", base_name(files.front()), wanted.text()));
        } else if (const std::optional<WrittenCommand> command = command_of(*call)) {
            add_words(*command, {added_words_.emplace_back(wanted.text())});
            edited_.changes.push_back(fmt::format("{}: {}", title_of(*call), wanted.text()));
        } else {
            install_afterwards(*call, edit, false);
        }
    }

    void write_index(const std::string& project, const std::string& index) {
        const InstallCall* call = call_for(before_.installs, {.wanted = {.name = project}});
        if (!call || call->source != InstallCall::Source::command) fail("no command of pip installs {}", project);
        const std::string old = build_index_of(*call);
        const std::string change = fmt::format("{} from {}", project, without_credentials(index));
        const std::optional<WrittenCommand> command = command_of(*call);
        if (old.empty() && command) {
            append(added_words_, {"--extra-index-url", index});
            add_words(*command, {"--extra-index-url", index});
            return edited_.changes.push_back(fmt::format("{}: {}", title_of(*call), change));
        }
        // Only the end changes, since the start may be a variable.
        const std::string old_end = "/" + base_name(dir_name(old)) + "/" + base_name(old);
        const std::string new_end = "/" + base_name(dir_name(old)) + "/" + base_name(index);
        for (const std::string& path : old.empty() ? Strings() : editable_files(*call)) {
            if (!has(text_of(path), old_end)) continue;
            edited_.requirements[path] = replace_all(text_of(path), old_end, new_end);
            return edited_.changes.push_back(fmt::format("{}: {}", base_name(path), change));
        }
        for (const WrittenWord& word : old.empty() ? WrittenCommand() : command.value_or(WrittenCommand())) {
            if (!has(word.text, old_end)) continue;
            added_words_.push_back(replace_all(word.text, old_end, new_end));
            replace_bytes(
                word.begin, word.end,
                replace_all(build_.file().source.substr(word.begin, word.end - word.begin), old_end, new_end));
            return edited_.changes.push_back(fmt::format("{}: {}", title_of(*call), change));
        }
        fail("the index of {} is not spelt out in its step", project);
    }

    /// The last one of the shipped stage that always runs, after an update of the lists, and whose packages stay.
    std::optional<WrittenCommand> own_apt_install() const {
        std::optional<WrittenCommand> found;
        for (const std::size_t position : build_.instructions()) {
            const Instruction& step = build_.file().instructions[position];
            const std::vector<WrittenCommand> commands = commands_written_in(build_.file(), step);
            const auto says = [](const WrittenCommand& command, const Strings& patterns) {
                return std::ranges::any_of(command,
                                           [&](const WrittenWord& word) { return matches_any(patterns, word.text); });
            };
            const auto is_unsure = [&](const WrittenCommand& one) {
                return says(one, {"if", "case", "for", "while", "apt-mark", "purge"});
            };
            if (!build_.is_private(position) || has(step.arguments, "||") || std::ranges::any_of(commands, is_unsure)) {
                continue;
            }
            bool has_lists = false;
            for (const WrittenCommand& command : commands) {
                if (!says(command, {"apt", "apt-get"})) continue;
                has_lists = has_lists || says(command, {"update"});
                if (has_lists && says(command, {"install"}) && !says(command, {"--only-upgrade"})) found = command;
            }
        }
        return found;
    }

    void write_system_packages(const Strings& packages) {
        if (const std::optional<WrittenCommand> command = own_apt_install()) {
            add_words(*command, packages);
            return edited_.changes.push_back("apt-get install: " + join(packages, " "));
        }
        Strings quoted_packages = packages;
        std::ranges::transform(packages, quoted_packages.begin(), shell_quote);
        const std::string quoted = join(quoted_packages, " ");
        // As early as apt is set up, so that a change of the application does not run it again.
        std::size_t position = place_for_fix(build_, before_.image, {});
        for (std::size_t at = position; at < build_.target().end; ++at) {
            if (has(build_.file().text_of(build_.file().instructions[at]), "/etc/apt")) position = at;
        }
        add_root_steps(position, {apt_install_command(quoted)});
    }

    void add_root_steps(std::size_t position, const Strings& commands) {
        const VariableEdit edit = with_root_steps(build_, before_.base, position, {.commands = commands});
        if (!edit.objection.empty()) throw Error(edit.objection);
        build_ = edit.build;
        for (const std::string& command : commands) edited_.changes.push_back("RUN " + command);
    }

    Build build_;
    const PreviewedBuild& before_;
    bool edits_only_dockerfile_;
    EditedFiles edited_;
    Strings added_words_;
    /// By the line of the instruction that they follow.
    std::map<int, Strings> later_steps_;
    Strings root_commands_;
};

}  // namespace

const InstallCall* call_for(const InstallCalls& calls, const WheelEdit& edit) {
    // An environment that is copied to another place has another interpreter there.
    for (const bool is_strict : {true, false}) {
        const auto last = [&](const auto& test) {
            const auto backwards = std::views::reverse(calls);
            return find_first(backwards, [&](const InstallCall& call) {
                return test(call) && (!is_strict || is_same_environment(call.python, edit.python));
            });
        };
        for (const std::string& project : {edit.wanted.name, edit.replaces, edit.needed_by}) {
            if (const InstallCall* call =
                    last([&](const InstallCall& one) { return contains(one.fetched, project); })) {
                return call;
            }
        }
        if (const InstallCall* call =
                last([&](const InstallCall& one) { return !std::ranges::all_of(one.fetched, is_installing_tool); })) {
            return call;
        }
    }
    return nullptr;
}

const Requirement* exact_pin_of(const InstallCalls& calls, const std::string& project, const InstallCall& beside) {
    const auto is_pin = [&](const Requirement& one) {
        return one.name == project && is_exact_specifier(one.specifier);
    };
    for (const InstallCall& call : std::views::reverse(calls)) {
        for (const Requirements* list : {&call.request.requirements, &call.request.constraints}) {
            const Requirement* pin = find_first(*list, is_pin);
            if (pin && is_same_environment(call.python, beside.python)) return pin;
        }
    }
    return nullptr;
}

std::string build_index_of(const InstallCall& call) {
    for (const std::string& index : call.request.indexes) {
        const std::string_view bare = trim(index, "/");
        if (matches_any({"cpu", "cu[0-9]*", "rocm[0-9]*"}, base_name(bare))) return std::string(bare);
    }
    return {};
}

EditedFiles write_plan(const PackagePlan& plan, const Build& build, const PreviewedBuild& before,
                       bool edits_only_dockerfile) {
    return PlanWriter(build, before, edits_only_dockerfile).write(plan);
}

}  // namespace imgcheck
