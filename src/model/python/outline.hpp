#pragma once

#include "support/text.hpp"

// The outline of a Python source is all that is kept of it: the statements that decide what it imports. It is text,
// with a line for each step: one character for the kind, then its words, and for some a tab and the source's line.
// Apart from identifiers, versions, and the names and paths of modules and libraries, it holds none of the source's
// strings.
//
//     import numpy as np                  inumpy=np
//     try:                                T G
//         from hub import Folder            fhub Folder  3
//     except ImportError:                 } X3
//         Folder = None                     =Folder
//     EMPTY = np.NaN                      } } unp.NaN  6
//                                         =EMPTY
namespace imgcheck {

enum class Op : char {
    /// MODULE, or MODULE=ALIAS.
    import = 'i',
    /// MODULE with any leading dots, then NAME, NAME=ALIAS or * for each that it takes.
    import_from = 'f',
    /// Cython's: the same words as `import_from`.
    cimport = 'c',
    /// MODULE, from a call of importlib.import_module or __import__.
    import_by_call = 'm',
    /// A dotted NAME. `awaited_call` also runs a coroutine.
    call = '(',
    awaited_call = ')',
    /// A dotted NAME that starts with something imported, and is evaluated. Python 3.14 puts off an `annotation`.
    use = 'u',
    annotation = 'y',
    /// NAME, which is assigned to as an attribute of something. `a.b.*` if any attribute of `a.b` may be, and `*` if
    /// any of some module of this package. `.*` if any of a module that it imports by a computed name.
    set_attribute = 'e',
    /// The module may have names that its outline does not bind.
    open = 'x',
    /// Some function of the module may replace or fill its caller's module, or one that it is given.
    remakes_modules = '&',
    /// It also answers for names on demand, and only for some: one of `listings`, then the `short_hash` of each.
    listed = 'l',
    /// FUNCTION, the letters of `call_traits`, then literals.
    watched_call = 'w',
    /// NAME, then a condition if it is bound to a truth value.
    bind = '=',
    /// NAME and a condition that depends only on the platform.
    bind_fact = '~',
    /// NAME, which a function may assign to.
    global = 'g',
    /// Variables were assigned to in a way that cannot be followed.
    forget = '0',
    /// The names in __all__. With a first word of +, more of them; with ?, it has others too; and with *, it has
    /// each public source of its folder but these.
    exports = 'a',
    /// 0 for the front of sys.path or 1 for its end, then a directory that may start with `own_file`.
    add_path = '+',
    /// Changes where modules come from in a way that is not followed: one of `hooks`.
    hook = 'h',
    /// Starts a process that may bring modules: one of `processes`. For pip, the names of the packages follow if the
    /// source spells them all.
    process = 'o',
    /// Writes what may be a module: its path, or nothing if that is not known.
    write = 'v',
    /// The new working directory, or nothing if it is not known.
    change_directory = 'd',
    /// A pattern for modules that are put into sys.modules by hand. A leading dot stands for the module's own name.
    supply = 's',
    /// MODULE, which a finder of this file looks out for, and may take from somewhere else.
    intercept = 'n',
    /// The `short_hash` of each name that a lazy package spells in an unconditional table, with no spaces between.
    spelled = 'z',
    /// NAME of a function such as `is_torch_available`, which is true if MODULE is installed. Then its lowest VERSION,
    /// and the other such functions that must be true.
    probe = 'p',
    /// Cython's `cdef class`.
    extension_type = 'k',
    /// A number for `Exceptions`. An exit with a failing status counts too.
    raise = 'r',
    /// An exit that may be a success, or an exec.
    exit = 'q',
    leave = '<',
    /// These three come first, before an empty line. The source lists what it needs, in the comment that `uv run`
    /// reads.
    lists_needs = '%',
    /// The variables that it may put into os.environ, with * for one that is computed.
    sets_variables = '^',
    /// A kept shell script, as a JSON string, that does what the source does on its way to `os.exec`.
    handover = '$',
    /// Some other statement in a `try`, which may raise anything.
    opaque = '!',

    // These open a block.
    /// NAME. A call runs the body.
    function = 'D',
    coroutine = 'C',
    /// Runs later if at all: methods, generators, and functions behind decorators.
    deferred = 'L',
    /// May run now: loops and `match`.
    maybe = 'M',
    /// Holds a `branch` for the `if` and for each `elif` and `else`.
    choice = 'I',
    /// A condition.
    branch = 'B',
    /// Holds the `guarded` body, then any `handler`, `otherwise` and `finally`.
    attempt = 'T',
    guarded = 'G',
    /// The `Exceptions` that it catches.
    handler = 'X',
    otherwise = 'E',
    finally = 'F',
    /// Under TYPE_CHECKING, where a lazy package says what its attributes stand for. It has a word if they
    /// stand under a further condition.
    hints = 'H',
    end = '}',
};

/// Kinds of exception, as bits.
using Exceptions = unsigned;
namespace exceptions {
/// ModuleNotFoundError.
constexpr Exceptions absent = 1;
/// Any other ImportError, such as that of an extension module that cannot be loaded.
constexpr Exceptions load = 2;
constexpr Exceptions other = 4;
constexpr Exceptions attribute = 16;
constexpr Exceptions value = 32;
constexpr Exceptions all = absent | load | other | attribute | value;
/// From an `Op::opaque`, which any handler may catch.
constexpr Exceptions unknown = 8;
}  // namespace exceptions

namespace call_traits {
constexpr char exact = 'x';
constexpr char global = 'g';
}  // namespace call_traits

namespace hooks {
/// A directory that is computed joins sys.path.
constexpr std::string_view path = "path";
/// A finder, or a computed name in sys.modules.
constexpr std::string_view finder = "finder";
/// The package sets its own __path__.
constexpr std::string_view locations = "locations";
}  // namespace hooks

namespace listings {
constexpr std::string_view table = "table";
/// Its `.pyi` file lists more.
constexpr std::string_view stub = "stub";
/// So do the modules of its package, by defining them.
constexpr std::string_view package = "package";
}  // namespace listings

namespace processes {
constexpr std::string_view pip = "pip";
/// An installer of the system's packages, or conda.
constexpr std::string_view system = "system";
constexpr std::string_view other = "other";
}  // namespace processes

/// Stands for __file__ at the start of a path.
constexpr std::string_view own_file = "@";

struct Step {
    Op op = Op::end;
    /// In the source, or 0.
    std::uint32_t line = 0;
    /// A view of the outline.
    std::string_view text;
    std::vector<Step> body;
};

using Steps = std::vector<Step>;

/// Python itself allows 100 levels of indentation.
constexpr int deepest_block = 100;

inline bool is_function(Op op) { return op == Op::function || op == Op::coroutine || op == Op::deferred; }
/// Whether it is one of os.execv and its like, by the last part of its name.
inline bool replaces_process(std::string_view function) { return matches("exec[lv]*", function); }

inline bool is_probe_name(std::string_view function) {
    return function.starts_with("is_") && function.ends_with("_available");
}
/// Six characters.
std::string short_hash(std::string_view name);

Steps parse_outline(std::string_view outline);
/// Whether a step of this kind is among them, or in a block of theirs that is not a function.
bool holds_step(const Steps& steps, Op op);
/// Removes the first word from `text` and returns it.
std::string_view take_word(std::string_view& text);

}  // namespace imgcheck
