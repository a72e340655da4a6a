#include "python/outliner.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t most_call_tokens = 2000;
constexpr std::size_t most_argument_tokens = 64;

Strings with_usual_functions(Strings more) {
    append(more, {"CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library", "find_library", "load_nvidia_dynamic_lib",
                  "execv", "execve", "execvp", "execvpe", "execl", "execle", "execlp", "execlpe"});
    return more;
}

Strings with_followed_functions(Strings watched) {
    append(watched, {"import_module",
                     "__import__",
                     "exit",
                     "quit",
                     "SystemExit",
                     "os.system",
                     "os.chdir",
                     "subprocess.run",
                     "subprocess.call",
                     "check_call",
                     "check_output",
                     "Popen",
                     "pip.main",
                     "site.addsitedir",
                     "sys.path.append",
                     "sys.path.insert",
                     "sys.path.extend",
                     "meta_path.append",
                     "meta_path.insert",
                     "globals",
                     "locals",
                     "vars",
                     "exec",
                     "setattr",
                     "extractall",
                     "unpack_archive"});
    return watched;
}

bool is_builtin_or_keyword(std::string_view name) {
    static const std::unordered_set<std::string_view> names{
        "all",        "and",        "any",  "assert",  "bool",    "callable", "dict",   "elif", "else",
        "enumerate",  "float",      "for",  "getattr", "hasattr", "if",       "in",     "int",  "is",
        "isinstance", "issubclass", "iter", "len",     "list",    "map",      "max",    "min",  "next",
        "not",        "open",       "or",   "print",   "range",   "repr",     "return", "set",  "setattr",
        "sorted",     "str",        "sum",  "tuple",   "type",    "while",    "with",   "zip"};
    return names.contains(name);
}

/// A class of the application may do anything as it is made, but these are most of the classes that are called.
bool is_common_class(std::string_view name) {
    return name.ends_with("Error") || name.ends_with("Warning") ||
           is_one_of(name, {"Exception", "TypeVar", "ParamSpec", "Path", "OrderedDict", "NewType"});
}

bool is_library_literal(std::string_view text) {
    return text.size() < 256 && consists_of(text, "/.-+") && (text.ends_with(".so") || has(text, ".so."));
}

}  // namespace

WatchList::WatchList(const Strings& more)
    : functions(with_usual_functions(more)), marked(with_followed_functions(functions)) {}

void Outliner::calls(Tokens tokens, bool marked_only) {
    tokens = tokens.first(std::min(tokens.size(), most_call_tokens));
    if (!contains(tokens, "(") || tokens[0] == "def") return;
    const bool is_conditional = std::ranges::any_of(tokens.subspan(1), [](std::string_view token) {
        return is_one_of(token, {"if", "and", "or", "for", "lambda"});
    });
    const bool may_not_run = is_conditional || is_one_of(tokens[0], {"assert", "lambda", "type"});
    const Mark mark = may_not_run ? open(contains(tokens, "lambda") ? Op::deferred : Op::maybe) : Mark{};
    // A call runs when its parenthesis closes, after those among its arguments.
    std::vector<std::size_t> opened;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
        if (tokens[at] == "(") opened.push_back(at);
        if (tokens[at] != ")" || opened.empty()) continue;
        const std::size_t start = opened.back();
        opened.pop_back();
        if (start == 0 || !is_name_token(tokens[start - 1])) continue;
        namespace_call(tokens, start - 1);
        call(tokens.first(at), start - 1, marked_only);
    }
    if (may_not_run) close(mark);
}

/// `tokens` end with the call's last argument.
void Outliner::call(Tokens tokens, std::size_t name, bool marked_only) {
    const std::string_view dotted = tokens[name];
    const std::string_view function = last_part(dotted);
    const Tokens arguments = tokens.subspan(name + 2, std::min(tokens.size() - name - 2, most_argument_tokens));
    const bool is_method = name > 0 && tokens[name - 1] == ".";
    if (watched_.marked.ends(dotted)) {
        const std::string_view bare = function.substr(std::min(function.find_first_not_of('_'), function.size()));
        if (contains(watched_.functions, bare) && (bare == function || private_aliases_.contains(dotted))) {
            watched_call(bare, arguments);
        }
        if (has(dotted, ".") && contains(watched_.functions, dotted)) launching_call(arguments);
        may_replace_process_ = may_replace_process_ || replaces_process(function);
        if (is_one_of(dotted, {"importlib.import_module", "_importlib.import_module", "__import__"}) ||
            (dotted == "import_module" && has_import_module_)) {
            return dynamic_import(function, arguments);
        }
        if (!is_method && is_one_of(dotted, {"sys.exit", "_sys.exit", "os._exit", "exit", "quit", "SystemExit"})) {
            return exit_call(arguments);
        }
        if (scope_ != Scope::deferred && replaces_process(function)) return emit(Op::exit);
    }
    if (effect_call(dotted, arguments)) return;
    if (marked_only || is_method) return;
    if (scope_ == Scope::module && is_one_of(dotted, {"exec", "globals", "locals", "vars"})) return emit(Op::forget);
    const bool is_awaited =
        (name > 0 && tokens[name - 1] == "await") ||
        (name > 1 && tokens[name - 1] == "(" && is_one_of(last_part(tokens[name - 2]), {"run", "run_until_complete"}));
    plain_call(dotted, is_awaited);
}

void Outliner::plain_call(std::string_view name, bool is_awaited) {
    const std::string_view head = before(name, ".");
    const std::string_view function = last_part(name);
    const bool parses_arguments = function == "parse_args" || function == "parse_known_args";
    const bool may_be_known = head == name ? !is_builtin_or_keyword(name) : head != "os" && imported_.contains(head);
    if (!parses_arguments && (is_common_class(function) || !may_be_known || contains(locals_, head))) return;
    if (scope_ == Scope::class_body) return;
    if (scope_ == Scope::function) {
        if (calls_left_ == 0) return;
        --calls_left_;
    }
    emit(is_awaited ? Op::awaited_call : Op::call, name);
}

void Outliner::watched_call(std::string_view function, Tokens arguments) {
    std::string traits = "-";
    std::string literals;
    for (std::size_t at = 0; at < arguments.size(); ++at) {
        if (last_part(arguments[at]) == "RTLD_GLOBAL") traits += call_traits::global;
        const auto variable = library_names_.find(arguments[at]);
        const std::string_view text =
            variable == library_names_.end() ? string_value(arguments[at]).value_or("") : variable->second;
        const bool is_whole_argument = at == 0 && (arguments.size() == 1 || arguments[1] == ",");
        const bool is_short_name = is_one_of(function, {"find_library", "load_nvidia_dynamic_lib"}) &&
                                   is_whole_argument && !text.empty() && consists_of(text, ".-+");
        if (!is_short_name && !is_library_literal(text)) continue;
        literals.append(" ").append(text);
        if (is_whole_argument) traits += call_traits::exact;
    }
    emit(Op::watched_call, fmt::format("{} {}{}", function, traits, literals));
}

void Outliner::dynamic_import(std::string_view function, Tokens arguments) {
    const auto parts = split_tokens(arguments, ",");
    const auto name = parts.empty() || parts[0].size() != 1 ? std::nullopt : string_value(parts[0][0]);
    if (!name || name->empty() || !consists_of(*name, ".")) return;
    if (!name->starts_with('.')) {
        // A fifth argument of __import__ makes the name relative.
        if (function != "__import__" || (parts.size() < 5 && !contains(arguments, "level"))) {
            emit(Op::import_by_call, *name);
        }
    } else if (parts.size() == 2 && !parts[1].empty() && parts[1].size() <= 3) {
        const std::string_view anchor = parts[1].back();
        if (anchor == "__package__" || anchor == "__name__") emit(Op::import_by_call, *name);
        if (const auto package = string_value(anchor); package && consists_of(*package, ".") && !has(*name, "..")) {
            emit(Op::import_by_call, fmt::format("{}{}", *package, *name));
        }
    }
}

void Outliner::launching_call(Tokens arguments) {
    std::string_view module;
    for (const Tokens part : split_tokens(arguments, ",")) {
        const bool is_named = part.size() > 2 && part[1] == "=";
        if (is_named && part[0].ends_with("dir")) {
            const auto path = path_value(part.subspan(2), paths_);
            path ? emit(Op::add_path, "0 " + *path) : emit(Op::hook, hooks::path);
        }
        const bool is_application = is_named ? part[0] == "app" && part.size() == 3 : part.size() == 1;
        const std::string_view text = is_application ? string_value(part.back()).value_or("") : "";
        if (module.empty() && has(text, ":") && consists_of(text, ".:")) module = before(text, ":");
    }
    if (!module.empty() && !module.starts_with('.') && module != "__main__") emit(Op::import_by_call, module);
}

void Outliner::exit_call(Tokens arguments) {
    if (scope_ == Scope::deferred) return;
    const std::string_view status = arguments.empty() ? "0" : arguments[0];
    const bool is_message = status.ends_with('"') || status.ends_with('\'');
    const bool is_number =
        arguments.size() <= 2 && !arguments.empty() && parse_number(arguments.back()).value_or(0) != 0;
    if ((is_message || is_number) && !contains(arguments, "if")) {
        emit_at(Op::raise, std::to_string(exceptions::other), arguments[0]);
    } else {
        emit(Op::exit);
    }
}

}  // namespace imgcheck
