#include "validate/wants.hpp"

#include "cuda/driver.hpp"
#include "explain/log.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// Printing a traceback looks at some files too.
constexpr std::size_t files_while_dying = 400;

bool says_any(std::string_view text, std::string_view phrases) {
    const std::string lower = lowercase(text);
    return std::ranges::any_of(split(phrases, "|"), [&](const std::string& phrase) { return has(lower, phrase); });
}

/// A module, a name or a library that the image should have had.
bool lacks_code(const LastError& error) {
    const std::vector<Sighting> sightings = find_errors(error.causes + error.quote);
    const auto is_of_driver = [](const Sighting& one) { return is_driver_library(one.library); };
    if (std::ranges::any_of(sightings, is_of_driver)) return false;
    return error.exception == "ModuleNotFoundError" ||
           says_any(
               error.quote,
               "no module named|cannot import name|cannot open shared object|undefined symbol|' not found (required");
}

/// The kind of error that comes from a mistake in the program, its arguments or its files.
bool is_own_mistake(const LastError& error) {
    return is_one_of(error.exception,
                     {"AttributeError", "TypeError", "KeyError", "NameError", "SyntaxError", "IndentationError",
                      "ValueError", "ImportError", "FileNotFoundError", "PermissionError", "ZeroDivisionError"}) ||
           says_any(error.quote, "permission denied|read-only file system|command not found|: not found|no such file");
}

bool is_refusal_of_arguments(const LastError& error) {
    return says_any(error.quote,
                    "unrecognized |error: argument |arguments are required|no such option|unknown option|unknown "
                    "flag|invalid option");
}

/// The variables that some Python source reads with no default.
Strings variables_read_in(std::string_view source) {
    Strings names;
    for (const std::string_view call : {"getenv(", "environ.get(", "environ["}) {
        for (std::string_view rest = after(source, call); !rest.empty(); rest = after(rest, call)) {
            names.emplace_back(trim(rest.substr(0, rest.find_first_of(")]\n")), "\"' "));
        }
    }
    return names;
}

Strings words_of(const LastError& error) { return words(error.quote, " \t'\"`:,.;()[]{}$="); }

/// Python keeps its variables in a dictionary, so no system call shows a read. Its traceback does.
Strings variables_seen_read(const LastError& error) {
    Strings names;
    const Strings tokens = words_of(error);
    if (error.exception == "KeyError") {
        const bool is_of_environ = !error.files.empty() && matches_any({"*/os.py", "<frozen os>"}, error.files.back());
        if (is_of_environ && tokens.size() > 1) names = {tokens[1]};
    } else if (says_any(error.quote, "unbound variable|parameter not set|parameter null or not set")) {
        const Strings parts = split(error.quote, ":");
        if (parts.size() > 1) names.emplace_back(trim(parts[parts.size() - 2]));
    } else if (has(error.quote, "None") || error.quote == "AssertionError") {
        names = variables_read_in(error.code);
        for (const std::string& file : error.files) {
            const bool is_own = path_in_site(file).empty() && !has(file, "/lib/python") && path_exists(file);
            if (is_own && has(error.quote, "None")) append(names, variables_read_in(read_file(file)));
        }
    }
    return names;
}

/// The variables that a message asks for.
Strings requested_variables(const LastError& error) {
    if (!says_any(error.quote,
                  "not set|unset|set the|set a|set it|be set|please set|environment|env var|required|missing|not "
                  "defined|empty") &&
        !matches("*: [A-Z]*_*: *", error.quote)) {
        return {};
    }
    Strings names = words_of(error);
    std::erase_if(names, [](const std::string& word) {
        return !has(word, "_") || uppercase(word) != word || matches_any({"CUDA_*", "NVML_*", "*_ERROR*"}, word);
    });
    return names;
}

std::optional<Want> first_unset(Strings names, const Death& death) {
    // A search path is the image's to set.
    std::erase_if(names, [&](const std::string& name) {
        return !is_variable_name(name) || !death.environment.get(name).empty() ||
               is_one_of(name, {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "CUDA_HOME"});
    });
    if (names.empty()) return std::nullopt;
    return Want{Want::Kind::variable, "the variable " + names.front()};
}

bool may_be_mounted(const std::string& path, const Container& container) {
    const Image& image = container.image;
    const auto holds_it = [&](const std::string& mount) { return is_within(path, mount); };
    if (std::ranges::any_of(image.mounts, holds_it) || std::ranges::any_of(image.volumes, holds_it)) return true;
    const Strings of_system{"/usr", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys", "/dev", "/tmp"};
    if (container.settings.circumstances.has_all_mounts || std::ranges::any_of(of_system, holds_it) ||
        !path_in_site(path).empty()) {
        return false;
    }
    // A mount takes the place of a folder that the image lacks or has left empty. Weights are seldom in an image at
    // all.
    const Node* folder = container.tree.find(dir_name(path)).node;
    return !folder || folder->children.empty() || dir_name(path) == "/" ||
           matches_any({"*.pt", "*.pth", "*.ckpt", "*.safetensors", "*.onnx", "*.gguf", "*.engine", "*.bin", "*.h5"},
                       path);
}

std::string wanted_path(const LastError& error, const Container& container) {
    if (!says_any(error.quote,
                  "no such file|not found|not exist|n't exist|not a local folder|repo id must|not find|no file "
                  "named|missing|can't cd|failed to open")) {
        return {};
    }
    for (const std::string& word : words(error.quote, " \t'\"`:,;()[]=")) {
        const std::string name(word.ends_with('.') ? word.substr(0, word.size() - 1) : word);
        const bool is_quoted = has(error.quote, "'" + name + "'");
        if (name.starts_with("//") || !(name.starts_with('/') || name.starts_with("./") || is_quoted)) continue;
        std::string path = fold_path(join_path(container.image.working_directory, name));
        const Node* node = container.tree.find(path).node;
        const bool is_absent = !path_exists(path) || (node && node->is_directory() && node->children.empty());
        const bool is_program = !has(name, "/") && !has(name, ".");
        const bool is_environment = has(path, "/bin/");
        if (is_absent && !is_program && !is_environment && may_be_mounted(path, container)) return path;
    }
    return {};
}

bool names_absent_gpu(const LastError& error) {
    return says_any(error.quote, "nvidia-smi") ||
           std::ranges::any_of(find_errors(error.causes + error.quote), [](const Sighting& one) {
               return std::ranges::count(one.pages, "no-gpu-given", &Page::name) > 0 ||
                      one.pages.front()->name == "host-driver";
           });
}

}  // namespace

std::optional<Want> want_behind(const Death& death, const Container& container) {
    const LastError& error = death.error;
    if (lacks_code(error) || is_refusal_of_arguments(error)) return std::nullopt;
    const std::string said = error.causes + error.quote;
    Want gpu{Want::Kind::gpu, "a GPU"};
    Want network{Want::Kind::network, "the network"};
    const std::size_t since_gpu = death.had_gpu ? SIZE_MAX : death.attempts.gpu.value_or(SIZE_MAX);
    const std::optional<std::size_t>& connected = death.attempts.network;

    if (std::optional<Want> variable = first_unset(variables_seen_read(error), death)) return variable;
    if (std::string path = wanted_path(error, container); !path.empty()) {
        return Want{Want::Kind::mount, "a mount that brings " + path};
    }
    // It tried, and speaks of it.
    const bool is_of_files = says_any(error.quote, "permission denied|read-only file system|not compiled with");
    const bool is_of_names =
        is_one_of(error.exception, {"NameError", "SyntaxError", "KeyError", "FileNotFoundError"}) ||
        has(error.quote, "has no attribute");
    if (is_of_files) return std::nullopt;
    if (connected &&
        says_any(said, "connect|resol|network|unreachable|offline|timed out|download|name or service|urlopen")) {
        return network;
    }
    if (since_gpu != SIZE_MAX && !is_of_names &&
        says_any(said + error.code, "cuda|gpu|nvidia|nvml|nccl|device|driver|accelerator")) {
        return gpu;
    }
    if (std::optional<Want> variable = first_unset(requested_variables(error), death)) return variable;
    if (death.attempts.local_service && says_any(said, "refused|could not connect|failed to connect")) {
        return Want{Want::Kind::network, "a service on localhost"};
    }
    // It tried, and died at once of nothing that it could be blamed for.
    const std::size_t latest = std::min(since_gpu, connected.value_or(SIZE_MAX));
    if (latest <= files_while_dying && !is_own_mistake(error)) return latest == since_gpu ? gpu : network;

    if (!death.had_gpu && names_absent_gpu(error)) return gpu;
    if (says_any(said, "name resolution|name or service not known|network is unreachable|could not resolve host")) {
        return network;
    }
    if (says_any(said, "only run as pid 1")) {
        return Want{Want::Kind::first_process, "to be the container's first process"};
    }
    return std::nullopt;
}

}  // namespace imgcheck
