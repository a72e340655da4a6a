#pragma once

#include <unordered_set>

#include "python/condition.hpp"
#include "python/outline.hpp"
#include "python/path_expression.hpp"

namespace imgcheck {

/// The functions whose calls are kept wherever they stand.
struct WatchList {
    /// `more` are watched besides those of ctypes, cffi and os.exec. One with a dot in it is a launcher's.
    explicit WatchList(const Strings& more);

    Strings functions;
    MarkedNames marked;
};

/// See outline.hpp. The result is never empty.
std::string outline_of_source(std::string_view source, const WatchList& watched);

/// Writes one outline. outliner.cpp handles blocks, and the files named after it definitions, statements,
/// calls, effects and names.
class Outliner {
public:
    Outliner(std::string_view source, const WatchList& watched);
    std::string write();

private:
    enum class Scope : std::uint8_t {
        module,
        class_body,
        /// One at the top of the module, up to its first `return`.
        function,
        /// The rest of it.
        function_tail,
        deferred,
    };
    /// How far the outline had got, so that a block that turns out to hold nothing can be taken back.
    struct Mark {
        std::size_t size;
        std::size_t content;
    };

    void block(int indent);
    void compound(const SourceLine& header);
    void flat_block(int indent);
    void skip_block(int indent);
    void intercepted_names(const SourceLine& line);
    void nested(Op op, std::string_view text, int indent);
    void choice(const SourceLine& header);
    void hints(int indent);
    void spelled_names();
    void attempt(const SourceLine& header);
    void context(const SourceLine& header);
    void definition(const SourceLine& header);
    /// The words of an `Op::probe`, if the function whose body comes next is one.
    std::string probe_in(std::string_view name, int indent);
    void class_body(const SourceLine& header);
    void header_effects(const SourceLine& header);
    bool continues(const SourceLine& header, std::initializer_list<std::string_view> keywords) const;
    Mark open(Op op, std::string_view text = {});
    void close(const Mark& mark);

    void statement(const SourceLine& line);
    bool lasting_statement(const SourceLine& line);
    void import_statement(Tokens tokens);
    void exports_statement(Tokens tokens);
    void assignment(Tokens tokens);
    void bind_names(Tokens tokens);
    void bind(std::string_view name);
    std::string condition_of(Tokens tokens) const;

    void calls(Tokens tokens, bool marked_only);
    void call(Tokens tokens, std::size_t name, bool marked_only);
    void plain_call(std::string_view name, bool is_awaited);
    void watched_call(std::string_view function, Tokens arguments);
    void dynamic_import(std::string_view function, Tokens arguments);
    /// A launcher's function, such as `uvicorn.run`.
    void launching_call(Tokens arguments);
    void exit_call(Tokens arguments);

    void system_statement(Tokens tokens);
    void note_process_names(std::string_view module, Tokens item);
    /// False if the call has none of the effects that an outline keeps.
    bool effect_call(std::string_view dotted, Tokens arguments);
    void process_call(Tokens arguments);
    void write_call(std::string_view function, Tokens arguments);

    void uses(Tokens tokens, Op op = Op::use);
    void statement_uses(Tokens tokens);
    void signature_uses(const SourceLine& header);
    void class_statement(const SourceLine& line);
    void attribute_assignment(const SourceLine& line);
    /// For `globals()`, `setattr` and their like. `tokens` are the whole statement's.
    void namespace_call(Tokens tokens, std::size_t name);
    void literal_loop(const SourceLine& header);
    void listed_folder();
    /// How it gets at other modules than those that it imports.
    void reached_modules();
    void close_names();

    bool is_followed() const { return scope_ <= Scope::function; }
    Tokens tokens_of(std::string_view text);
    void emit(Op op, std::string_view text = {});
    /// With the line on which `place`, a view of the source, starts.
    void emit_at(Op op, std::string_view text, std::string_view place);

    std::string_view source_;
    const WatchList& watched_;
    SourceLines lines_;
    std::vector<std::string_view> tokens_;
    std::string out_;
    /// Counts the steps that make a block worth keeping.
    std::size_t content_ = 0;
    Scope scope_ = Scope::module;
    int depth_ = 0;
    int try_depth_ = 0;
    /// A decorator that may not call its function, or may catch what it raises, came before this statement.
    bool is_wrapped_ = false;
    bool is_generator_ = false;
    /// Whether the module makes its attributes on demand, once that has been asked.
    std::optional<bool> is_lazy_;
    /// A `find_spec` method is being read.
    bool is_in_finder_ = false;
    std::size_t calls_left_ = 0;
    std::size_t uses_left_ = 0;
    /// Up to this depth, the code of the module and its classes runs under no condition.
    int plain_depth_ = 1;
    /// How far the source's lines have been counted.
    std::size_t counted_ = 0;
    std::size_t line_ = 1;
    bool postpones_annotations_ = false;
    bool is_open_ = false;
    bool may_replace_process_ = false;
    /// That name is importlib's. Other functions of the name forgive a failure.
    bool has_import_module_ = false;
    /// A `__getattr__` for a module is being read.
    bool is_in_getattr_ = false;
    bool has_getattr_ = false;
    bool has_exports_ = false;
    /// How often a statement that was understood names `__all__`.
    std::size_t literal_exports_ = 0;
    std::unordered_set<std::string_view> imported_;
    /// Those of them, and what deferred code imports, that no class has taken for something else.
    std::unordered_set<std::string_view> module_names_;
    std::unordered_set<std::string_view> used_;
    std::unordered_set<std::string_view> set_attributes_;
    /// The variable of the last loop over literal names, and those names.
    std::string_view loop_variable_;
    std::vector<std::string_view> loop_names_;
    VersionVariables versions_;
    /// The modules that a `try` at the top of the module imports.
    std::vector<std::string_view> tried_;
    std::vector<std::string_view> locals_;
    std::vector<std::string_view> globals_;
    /// What `from ctypes import CDLL as _CDLL` has bound.
    std::unordered_set<std::string_view> private_aliases_;
    /// What `from subprocess import run` or `import subprocess as sp` has bound.
    std::vector<std::string_view> process_names_;
    PathVariables paths_;
    PathVariables library_names_;
};

}  // namespace imgcheck
