// conda, mamba, micromamba and pixi.
#include "deployment/yaml.hpp"
#include "packages/installer_text.hpp"
#include "preview/conda_prefix.hpp"
#include "support/path.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view conda_values =
    "-n --name -p --prefix -c --channel -f --file -r --root-prefix --solver --cwd -s --shell --channel-priority "
    "--ssl-verify --log-level --rc-file";

std::string root_of(const BuildStep& step, const StepCall& call) {
    const FileTree& tree = step.files.tree;
    const std::string& named = call.environment.get("MAMBA_ROOT_PREFIX");
    if (call.name == "micromamba") return named.empty() ? call.home() + "/.local/share/mamba" : call.path(named);
    const std::string program =
        call.program.empty() ? tree.which("conda", call.environment.entries("PATH")) : call.program;
    const std::string found = program.empty() ? call.environment.get("CONDA_EXE") : tree.real_path(program);
    return found.empty() ? named : dir_name(dir_name(found));
}

class CondaCall {
public:
    CondaCall(BuildStep& step, StepCall call)
        : step_(step),
          call_(std::move(call)),
          inner_(split_off_command(call_.arguments, conda_values)),
          line_(call_.arguments, conda_values),
          root_(line_.has("-r --root-prefix") ? call_.path(line_.last("-r --root-prefix")) : root_of(step, call_)),
          name_(line_.last("-n --name")),
          channels_(line_.all("-c --channel")) {}

    void run() {
        const bool is_env = !line_.operands.empty() && line_.operands.front() == "env";
        const Strings operands = words_after(line_.operands, is_env ? 1 : 0);
        const std::string verb = operands.empty() ? "info" : operands.front();
        if (verb == "run") {
            step_.result.prefix = prefix();
            if (!inner_.empty()) step_.result.commands = {inner_};
        } else if (verb == "config") {
            configure(words_after(operands, 1));
        } else if (verb == "create" || verb == "install" || (verb == "update" && is_env)) {
            install(words_after(operands, 1), is_env, verb == "create");
        } else if (verb == "update" || verb == "upgrade") {
            step_.note(fmt::format("what `{} {}` changes", call_.name, verb), Unknown::Effect::none);
        } else if (verb == "remove" || verb == "uninstall") {
            if (is_env || line_.has("--all")) return step_.files.remove({prefix()});
            for (const std::string& name : words_after(operands, 1)) CondaPrefix(step_, call_, prefix()).remove(name);
            step_.note(fmt::format("which other packages {} removes with these", call_.name), Unknown::Effect::none);
        } else if (verb == "init" || (verb == "shell" && contains(operands, "init"))) {
            const std::string hook =
                call_.name == "micromamba"
                    ? "export MAMBA_ROOT_PREFIX={}\neval \"$(micromamba shell hook --shell bash)\"\n"
                    : ". {}/etc/profile.d/conda.sh\nconda activate base\n";
            step_.files.append(call_.home() + "/.bashrc", replace_all(hook, "{}", shell_quote(root_)),
                               call_.access(0644));
        } else if (verb.starts_with("shell")) {
            step_.result.output = "";
        } else if (!is_one_of(verb, {"clean", "info", "list", "search", "tos", "export"})) {
            step_.result.places = {root_};
            give_up("what `{} {}` does", call_.name, verb);
        }
    }

private:
    std::string prefix() const {
        if (line_.has("-p --prefix")) return call_.path(line_.last("-p --prefix"));
        const std::string& active = call_.environment.get("CONDA_PREFIX");
        if (name_.empty() && !active.empty()) return active;
        if (root_.empty()) give_up("where {} keeps its environments", call_.name);
        return is_one_of(name_, {"", "base"}) ? root_ : fold_path(join_path(root_ + "/envs", name_));
    }

    void configure(const Strings& operands) {
        const auto key = std::ranges::find(operands, "channels");
        if (operands.end() - key < 2) return;
        const std::string file = call_.home() + "/.condarc";
        Strings channels = words(step_.files.tree.text(file));
        if (channels.empty() && call_.name != "micromamba") channels = configured_channels();
        std::erase(channels, key[1]);
        const bool appends = line_.has("--append") || operands.front() == "append";
        if (!line_.has("--remove") && operands.front() != "remove") {
            channels.insert(appends ? channels.end() : channels.begin(), key[1]);
        }
        step_.files.write(file, fmt::format("channels: [{}]\n", join(channels, ", ")));
    }

    Strings configured_channels() const {
        Strings channels = words(call_.environment.get("CONDA_CHANNELS"), ", ");
        for (const std::string& file : {call_.home() + "/.mambarc", call_.home() + "/.condarc", root_ + "/.mambarc",
                                        root_ + "/.condarc", std::string("/etc/conda/.condarc")}) {
            for (const std::string& channel : words(step_.files.tree.text(file))) add_unique(channels, channel);
        }
        if (contains(channels, withheld_url)) give_up("which channel is used: its URL is not known");
        return channels.empty() ? Strings{call_.name == "micromamba" ? "conda-forge" : "defaults"} : channels;
    }

    void read_environment(const std::string& text, const std::string& file) {
        const std::vector<Yaml> documents = Yaml::parse(text, file);
        if (documents.empty()) return;
        if (name_.empty()) name_ = documents.front()["name"].text();
        append(channels_, documents.front()["channels"].texts());
        for (const Yaml& item : documents.front()["dependencies"].items()) {
            if (item.is_map()) append(for_pip_, item["pip"].texts());
            if (!item.is_map()) specifications_.push_back(item.text());
        }
        if (!for_pip_.empty()) add_unique(specifications_, "pip");
    }

    void install(Strings specifications, bool is_env, bool is_new) {
        specifications_ = std::move(specifications);
        step_.result.places = {root_.empty() ? "/" : root_};
        if (line_.has("--clone")) give_up("what `{} create --clone` copies", call_.name);
        Strings files = line_.all("-f --file");
        if (files.empty() && is_env) files = {"environment.yml"};
        std::optional<CondaLock> lock;
        for (std::string& file : files) {
            const std::string text = step_.read(file = call_.path(file));
            lock = read_conda_lock(text, file, CondaPrefix(step_, call_, root_).platform());
            if (!lock && has(base_name(file), ".y")) read_environment(text, file);
            if (!lock && !has(base_name(file), ".y")) append(specifications_, requirement_lines(text));
        }
        const std::string directory = files.empty() ? call_.directory : dir_name(files.back());
        if (is_new && prefix() != root_) step_.files.remove({prefix()});
        CondaPrefix environment(step_, call_, prefix());
        if (lock) return environment.install(std::move(*lock), directory);
        if (std::erase(channels_, "nodefaults") == 0 && !line_.has("--override-channels")) {
            for (const std::string& channel : configured_channels()) add_unique(channels_, channel);
        }
        if (channels_.empty()) fail("{} is given no channel", call_.name);
        // conda itself adds it to every Python.
        const auto is_python = [](const std::string& one) {
            return one.substr(0, one.find_first_of("=<> ")) == "python";
        };
        if (std::ranges::any_of(specifications_, is_python)) add_unique(specifications_, "pip");
        environment.install(specifications_, channels_, !line_.has("--no-deps"));
        environment.install_with_pip(for_pip_, directory);
    }

    BuildStep& step_;
    StepCall call_;
    /// What follows `run`.
    Strings inner_;
    CommandWords line_;
    std::string root_;
    std::string name_;
    Strings channels_;
    Strings specifications_;
    Strings for_pip_;
};

void run_pixi(BuildStep& step, StepCall call) {
    constexpr std::string_view values = "-e --environment --manifest-path -s --shell";
    const Strings inner = split_off_command(call.arguments, values);
    const CommandWords line(call.arguments, values);
    const std::string verb = line.operands.empty() ? "info" : line.operands.front();
    if (is_one_of(verb, {"info", "list", "clean", "config", "tree"})) return;
    std::string folder = call.path(line.last("--manifest-path", "."));
    if (folder.ends_with(".toml")) folder = dir_name(folder);
    const std::string name = line.last("-e --environment", "default");
    const std::string prefix = fmt::format("{}/.pixi/envs/{}", folder == "/" ? "" : folder, name);
    CondaPrefix environment(step, call, prefix);
    const std::string file = join_path(folder, "pixi.lock");
    if (!is_one_of(verb, {"install", "run", "shell-hook"})) {
        step.result.places = {"/"};
        give_up("what `pixi {}` does", verb);
    }
    if (!step.files.tree.exists(file) && !line.has("--locked --frozen")) {
        give_up("what pixi installs without a pixi.lock");
    }
    if (verb == "install" || !step.files.tree.exists(prefix)) {
        std::optional<CondaLock> lock = read_conda_lock(step.read(file), file, environment.platform(), name);
        if (!lock) give_up("what this pixi.lock holds");
        environment.install(std::move(*lock), folder);
        for (const char* marker : {".pixi/.gitignore", ".pixi/.condapackageignore"}) {
            step.files.write(join_path(folder, marker), "");
        }
    }
    if (verb == "shell-hook") {
        step.result.output = fmt::format("export PATH=\"{0}/bin:$PATH\"\nexport CONDA_PREFIX={0}\n", prefix);
    }
    step.result.prefix = prefix;
    if (!inner.empty()) step.result.commands = {inner};
}

}  // namespace

std::string conda_prefix_for(const BuildStep& step, const StepCall& call, const std::string& name) {
    const std::string root = root_of(step, call);
    if (has(name, "/")) return call.path(name);
    return root.empty() || is_one_of(name, {"", "base"}) ? root : join_path(root + "/envs", name);
}

bool run_conda(BuildStep& step, const StepCall& call) {
    if (!is_one_of(call.name, {"conda", "mamba", "micromamba", "pixi"})) return false;
    if (!call.environment.is_set("CONDA_EXE")) require_program(step, call);
    call.name == "pixi" ? run_pixi(step, call) : CondaCall(step, call).run();
    return true;
}

}  // namespace imgcheck
