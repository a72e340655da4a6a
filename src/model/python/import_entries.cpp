#include "python/import_run.hpp"
#include "python/outliner.hpp"
#include "shell/kept_words.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {

void ImportRun::start_up() {
    Strings names = finder_.startup_modules();
    is_starting_up_ = true;
    if (finder_.has_computed_entries()) note_computed_path("a .pth file");
    // setuptools puts its own copy in the place of what the standard library has.
    if (finder_.may_be_built_in("distutils")) replaced_.emplace("distutils");
    append(names, {"sitecustomize", "usercustomize"});
    for (const std::string& name : names) {
        if (!finder_.find_top(before(name, "."))) continue;
        Frame frame{.module = root_, .unit = start_up_};
        ++catching_absence_;
        import_dotted(frame, name);
        --catching_absence_;
    }
    is_starting_up_ = false;
}

ImportRun::Frame ImportRun::entry_frame() { return {.module = root_, .unit = root_.unit}; }

void ImportRun::soften_edges(const Frame& frame, std::size_t first, bool is_handled, Exceptions stopped) {
    for (Edge& edge : std::span(frame.unit.edges).subspan(first)) {
        edge.is_fatal = false;
        edge.passes &= ~stopped;
        if (is_handled) edge.is_unhandled = false;
    }
}

void ImportRun::run_main(Module& module, bool is_certain) {
    Frame frame = entry_frame();
    const std::size_t first_edge = frame.unit.edges.size();
    module.is_application = true;
    start(frame, module);
    if (!is_certain) soften_edges(frame, first_edge);
    if (module.is_unread) graph_.is_open_ended = true;
}

void ImportRun::run_code(std::string_view source) {
    // This code is in no layer and no cache, so all that it calls can be watched.
    constexpr std::size_t most_watched = 256;
    std::vector<std::string_view> tokens;
    tokenize_python(source, tokens);
    Strings watched_functions;
    for (std::size_t at = 1; at < tokens.size() && watched_functions.size() < most_watched; ++at) {
        const std::string name(last_part(tokens[at - 1]));
        if (tokens[at] == "(" && is_variable_name(name)) add_unique(watched_functions, name);
    }
    Module& module = add_module("-c", {.kind = FoundModule::Kind::source});
    module.is_main = Truth::yes;
    has_relative_entry_ = true;
    module.steps = parse_outline(code_outline_ = outline_of_source(source, WatchList(watched_functions)));
    run_main(module, true);
}

bool ImportRun::run_file(const std::string& path, Truth is_main, bool is_certain) {
    FoundModule found{.kind = path.ends_with(".pyc") ? FoundModule::Kind::bytecode : FoundModule::Kind::source,
                      .path = path};
    if (tree_.is_directory(path)) found = finder_.find_in({path}, "__main__");
    if (!tree_.is_file(found.path)) return false;
    Module& module = add_module("", found);
    module.is_main = is_main;
    run_main(module, is_certain);
    return true;
}

void ImportRun::run_module(const std::string& name, bool is_certain) {
    Frame frame = entry_frame();
    const std::size_t first_edge = frame.unit.edges.size();
    const std::size_t earlier_absences = absences_.size();
    std::string target = name;
    const Module* parent = has(name, ".") ? import_dotted(frame, name.substr(0, name.rfind('.'))) : nullptr;
    const Module* module = parent || !has(name, ".") ? locate(name, parent) : nullptr;
    if (module && !module->found.locations.empty()) {
        parent = import_dotted(frame, name);
        module = locate(target += ".__main__", parent);
    }
    if (!module && (parent || !has(name, "."))) lack(frame, target, parent);
    if (!is_certain) soften_edges(frame, first_edge);
    if (!module && absences_.size() == earlier_absences) {
        return give_up(fmt::format("the module `{}` has no file in the image", shown_command(target)));
    }
    if (!module) return expect_any_code();
    Module& main = add_module(target, module->found);
    main.is_main = Truth::yes;
    run_main(main, is_certain && !frame.outcome.may_exit);
}

void ImportRun::import_entry(const std::string& name, bool is_certain) {
    Frame frame = entry_frame();
    const std::size_t first_edge = frame.unit.edges.size();
    import_dotted(frame, name);
    if (!is_certain) soften_edges(frame, first_edge);
}

void ImportRun::give_up(const std::string& reason, std::string settled_by) {
    note({.what = reason, .hides_application = true, .settled_by = std::move(settled_by)});
    expect_any_code();
}

void ImportRun::lack_script(const std::string& path) {
    graph_.missing_script = fold_path(path);
    expect_any_code();
}

}  // namespace imgcheck
