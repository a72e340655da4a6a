#include "preview/assembler.hpp"

#include "dockerfile/quotation.hpp"
#include "preview/run_step.hpp"
#include "preview/steps.hpp"
#include "shell/syntax.hpp"
#include "start/users.hpp"
#include "support/interrupt.hpp"
#include "support/path.hpp"
#include "support/secrets.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

constexpr const char* usual_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

Strings command_of(const Instruction& instruction, Strings shell) {
    shell.push_back(instruction.arguments);
    return instruction.exec_form().value_or(shell);
}

/// A RUN step as a script, with what its SHELL does first.
std::string script_under(const Strings& shell, const Instruction& run, const Process& process) {
    std::string script = script_of(run);
    if (run.exec_form() || shell.empty()) return script;
    // The images of micromamba have this one.
    if (base_name(shell.front()) == "_dockerfile_shell.sh") {
        const bool activates = process.get("MAMBA_DOCKERFILE_ACTIVATE") == "1";
        return (activates ? "micromamba activate \"$ENV_NAME\"\n" : "") + script;
    }
    return is_shell_name(base_name(shell.front())) ? script : quoted_words(shell) + " " + shell_quote(script);
}

/// The values that no quoted instruction may show.
Strings secrets_at(const Evaluation& evaluation, std::size_t position) {
    Strings values;
    for (const std::string& name : evaluation.names()) {
        const std::string value = evaluation.seen_at(position, name).value_or("");
        if (is_secret_name(name) && value.size() >= 6) values.push_back(value);
    }
    return values;
}

}  // namespace

Assembler::Assembler(const Build& build, const PreviewOptions& options, const SourceOptions& source,
                     const std::string& dockerfile)
    : build_(build),
      options_(options),
      source_(source),
      store_(source),
      blank_(*source.keep),
      context_(options.context, dockerfile, blank_, options.replaced_files) {
    for (const std::string& index : options.indexes) store_.fetcher.add_credentials(index);
}

PreviewedBuild Assembler::target() {
    const BuiltStage& built = stage(build_.target_index());
    StageFiles files = blank_;
    files.tree = built.image.tree;
    const Environment::Variables& inherited = built.base_environment.variables();
    return {built.image,
            {lookup_in({inherited.begin(), inherited.end()}), built.base_user},
            installs_,
            apt_sources(files),
            store_.shared_fetcher};
}

const BuiltStage& Assembler::image(const std::string& name, const std::string& platform) {
    const std::string key = name + " " + platform;
    if (images_.contains(key)) return images_.at(key);
    BuiltStage base{{.architecture = build_.globals().at("TARGETARCH")}};
    if (options_.images.contains(name) || name != "scratch") {
        if (name.empty() || name == "-" || name.starts_with("rootfs:")) fail("`{}` is not the name of an image", name);
        SourceOptions source = source_;
        if (!platform.empty()) source.platform = platform;
        base.image = load_image(parse_target(options_.images.contains(name) ? options_.images.at(name) : name), source);
        if (!base.image.has_config) base.image.layers.emplace_back();
    }
    base.image.has_config = true;
    if (base.image.shell.empty()) base.image.shell = {"/bin/sh", "-c"};
    if (!base.image.environment.is_set("PATH")) base.image.environment.set("PATH", usual_path);
    base.base_environment = base.image.environment;
    base.base_user = base.image.user;
    return images_[key] = std::move(base);
}

const BuiltStage& Assembler::source_named(const std::string& name, std::size_t position) {
    for (std::size_t i = 0; i < build_.stages().size() && build_.stages()[i].end <= position; ++i) {
        if (build_.stages()[i].name == lowercase(name) || parse_number(name) == i) return stage(i);
    }
    return image(name, {});
}

void Assembler::add_step(BuiltStage& built, const Instruction& instruction, const Evaluation& evaluation,
                         std::size_t position, std::size_t owner) {
    const int line = build_.file().instructions[owner].first_line;
    StageFiles files = blank_;
    files.tree = built.image.tree;
    BuildStep step{files,
                   store_,
                   built.image.architecture,
                   options_.indexes,
                   built.image.unknowns,
                   installs_,
                   line,
                   static_cast<int>(built.image.layers.size())};
    try {
        follow({built, instruction, evaluation, position, step, owner});
    } catch (const Interrupted&) {
        throw;
    } catch (const Unknowable& error) {
        step.note(error.what());
    } catch (const Error& error) {
        if (std::string_view(error.what()).starts_with("line ")) throw;
        fail_within(fmt::format("line {}", line), error);
    }
    const LayerFacts layer = files.changes_since(built.image.tree);
    if (layer.entries.empty() && !is_one_of(instruction.keyword, {"RUN", "COPY", "ADD"})) return;
    const std::string text =
        instruction.keyword + " " +
        join(words(instruction.exec_form() ? join(*instruction.exec_form(), " ") : instruction.arguments), " ");
    built.image.tree.apply(layer);
    built.image.history.push_back({quote_instruction(text, secrets_at(evaluation, position)), step.layer, text});
    built.image.layers.push_back({.size = step.size});
}

void Assembler::follow_triggers(BuiltStage& built, std::size_t from) {
    const Strings triggers = std::exchange(built.image.triggers, {});
    if (triggers.empty()) return;
    const Build own(Dockerfile::parse("FROM scratch\n" + join(triggers, "\n") + "\n"), build_.arguments());
    const Environment::Variables& inherited = built.image.environment.variables();
    const Evaluation evaluation(own, lookup_in({inherited.begin(), inherited.end()}));
    const Environment base = std::exchange(built.base_environment, built.image.environment);
    for (std::size_t position = 1; position < own.file().instructions.size(); ++position) {
        add_step(built, own.file().instructions[position], evaluation, position, from);
    }
    built.base_environment = base;
    for (const auto& [name, value] : evaluation.environment()) {
        built.base_environment.set(name, value);
        built.image.environment.set(name, value);
    }
}

const BuiltStage& Assembler::stage(std::size_t index) {
    if (stages_.contains(index)) return stages_.at(index);
    const Stage& written = build_.stages()[index];
    const std::vector<Instruction>& instructions = build_.file().instructions;
    std::string platform;
    for (const std::string& option : instructions[written.begin].flags) {
        if (option.starts_with("--platform=") && !has(option, "$")) platform = after(option, "=");
    }
    BuiltStage built = written.parent ? stage(*written.parent) : image(written.base, platform);
    follow_triggers(built, written.begin);
    const Evaluation evaluation(build_.for_stage(index), lookup_in({built.base_environment.variables().begin(),
                                                                    built.base_environment.variables().end()}));
    for (std::size_t position = written.begin + 1; position < written.end; ++position) {
        add_step(built, instructions[position], evaluation, position, position);
    }
    for (const auto& [name, value] : evaluation.environment()) built.image.environment.set(name, value);
    return stages_[index] = std::move(built);
}

std::string Assembler::expanded(const Place& place, std::string_view text) const {
    return build_.expand_at(place.instruction, text, place.evaluation.scope_at(place.position));
}

std::optional<std::string> Assembler::flag(const Place& place, const std::string& name) const {
    const std::string* found =
        find_first(place.instruction.flags, [&](const std::string& one) { return before(one, "=") == name; });
    if (!found) return std::nullopt;
    // Builders differ in whether an argument from before the first FROM reaches a flag.
    const VariableLookup scope = place.evaluation.scope_at(place.position);
    return build_.expand_at(place.instruction, after(*found, "="), [&](const std::string& variable) {
        return scope(variable) ? scope(variable) : lookup_in(build_.globals())(variable);
    });
}

void Assembler::follow(const Place& place) {
    const Instruction& instruction = place.instruction;
    const std::string& keyword = instruction.keyword;
    Image& made = place.stage.image;
    if (keyword == "RUN") run(place);
    if (keyword == "COPY" || keyword == "ADD") copy(place);
    if (keyword == "ONBUILD") made.triggers.emplace_back(after(trim(build_.file().text_of(instruction)), " "));
    if (keyword == "USER") made.user = expanded(place, instruction.arguments);
    if (keyword == "SHELL") made.shell = instruction.exec_form().value_or(made.shell);
    if (keyword == "CMD") made.command = command_of(instruction, made.shell);
    if (keyword == "ENTRYPOINT") {
        made.entrypoint = command_of(instruction, made.shell);
        // It drops a command that was inherited.
        const Instruction* earlier = &instruction;
        while (earlier->keyword != "FROM" && earlier->keyword != "CMD") --earlier;
        if (earlier->keyword == "FROM") made.command.clear();
    }
    for (const std::string& path :
         keyword == "VOLUME" ? instruction.exec_form().value_or(words(instruction.arguments)) : Strings()) {
        made.volumes.push_back(expanded(place, path));
    }
    if (keyword == "WORKDIR") {
        made.working_directory = fold_path(join_path(made.working_directory, expanded(place, instruction.arguments)));
        const Identity owner = find_account(made.tree, made.user).value_or(Account()).identity;
        place.step.files.make_directory(made.working_directory, {0755, owner.user, owner.groups.front()});
    }
}

void Assembler::run(const Place& place) {
    const Image& made = place.stage.image;
    const Strings& shell = made.shell;
    Strings inherited;
    for (const auto& [name, value] : place.stage.base_environment.variables()) inherited.push_back(name);
    Process process = process_at(place.evaluation, place.position, inherited);
    const Account account = find_account(made.tree, made.user).value_or(Account{{.is_known = false}});
    process.user = account.identity;
    process.directory = made.working_directory;
    process.variables.try_emplace("HOME", ShellVariable{{account.home}, true});
    Strings mounts;
    for (const std::string& option : place.instruction.flags) {
        if (option.starts_with("--mount=")) {
            mounts.push_back(mount(place, expanded(place, after(option, "=")), process));
        }
    }
    const std::string script = script_under(shell, place.instruction, process);
    const bool uses_shell = !place.instruction.exec_form() && !shell.empty() && is_shell_name(base_name(shell.front()));
    follow_run(place.step, script, process, uses_shell ? shell : Strings{"bash", "--noprofile"});
    // What lay under a mount is there again, and what was unknown in it is gone.
    for (const std::string& path : mounts) {
        if (path.empty() || path == "/") continue;
        place.step.files.remove({path});
        for (Unknown& unknown : place.stage.image.unknowns) {
            const auto is_inside = [&](const std::string& written) { return is_within(written, path); };
            if (std::ranges::all_of(unknown.paths, is_inside) && !unknown.hides_application) {
                unknown.effect = Unknown::Effect::none;
            }
        }
        std::vector<LayerEntry> entries;
        if (const Node* hidden = made.tree.entry(path)) StageFiles::list(*hidden, path, entries);
        place.step.files.add(std::move(entries));
        // So are the folders that were made only to hold it.
        for (std::string above = dir_name(path); !made.tree.entry(above); above = dir_name(above)) {
            const Node* node = place.step.files.tree.entry(above);
            if (node && node->children.empty()) place.step.files.remove({above});
        }
    }
}

}  // namespace imgcheck
