// Generates installed packages and their uses from seeds, and compares the faults with what CPython does.
#include <random>

#include "support/lists.hpp"
#include "support/path.hpp"
#include "unit/pythons.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

/// For each application and value of the unknown condition, prints those and whether it ran through.
constexpr const char* names_oracle = R"(
import builtins, os, runpy, sys
usual, path = set(sys.modules), sys.path[:]
for seed in os.listdir(sys.argv[1]):
    for builtins.UNKNOWN in (0, 1):
        for name in set(sys.modules) - usual:
            del sys.modules[name]
        sys.path[:] = [f"{sys.argv[1]}/{seed}/site", *path]
        try:
            runpy.run_path(f"{sys.argv[1]}/{seed}/main.py", run_name="__main__")
            works = True
        except (ImportError, AttributeError):
            works = False
        print(seed, UNKNOWN, int(works))
)";

class NamesGenerator {
public:
    /// In a plain application every name can be judged, and every use is certain or surely handled.
    NamesGenerator(unsigned seed, bool is_plain) : random_(seed), is_plain_(is_plain) {}

    Files sources() {
        Files files{{"site/lib/base.py", definitions()}};
        Strings tails{"", "from .base import *\n", "from . import base\n",
                      "T = {'#': 1}\ndef __getattr__(name):\n    if name in T:\n        return T[name]\n"
                      "    raise AttributeError(name)\n"};
        if (!is_plain_) {
            append(tails,
                   {"def __getattr__(name):\n    if len(name) == 1:\n        return 1\n    raise AttributeError\n",
                    "if UNKNOWN:\n    from .base import *\n", "if UNKNOWN:\n    raise ImportError\n"});
        }
        files["site/lib/__init__.py"] = definitions();
        files["site/lib/__init__.py"] += pick(tails);
        files["site/user.py"] = "import lib, lib.base\n" + use(0);
        files["main.py"] = "import lib, lib.base, user\n" + use(0);
        return files;
    }

private:
    /// `#` becomes a name, and `%` a module.
    std::string pick(const Strings& choices) {
        const std::string& form = choices[random_() % choices.size()];
        const std::string named = replace_all(form, "#", std::string(1, static_cast<char>('a' + (random_() % 4))));
        return replace_all(named, "%", random_() % 2 == 0 ? "lib" : "lib.base");
    }

    std::string definitions() {
        Strings forms{"# = 1",
                      "def #(): pass",
                      "class #: pass",
                      "#: int = 1",
                      "_, # = 1, 2",
                      "import sys as #",
                      "def _f():\n    # = 1",
                      "class _C:\n    # = 1",
                      "_ = # = 1",
                      "for # in [1]: pass",
                      "from sys import path as #",
                      "_ = dict(#=1)"};
        if (!is_plain_) {
            append(forms, {"if UNKNOWN:\n    # = 1", "globals()['#'] = 1", "exec('# = 1')", "vars().update(#=1)",
                           "def _f():\n    global #\n    # = 1\n_f()", "__all__ = []", "# = 1\ndel #",
                           "import sys\nsetattr(sys.modules[__name__], '#', 1)", "[# := 1 for _ in [1]]",
                           "_names = globals()\n_names['#'] = 1"});
        }
        std::string text;
        for (int count = 0; count < 6; ++count) text += pick(forms) + "\n";
        return text;
    }

    std::string use(int depth) {
        if (depth > 1 || random_() % 2 == 0) {
            Strings forms{"from % import #", "_ = %.#", "def _g(value: %.#): pass", "def _g(value=%.#): pass",
                          "print(end='', flush=%.#)"};
            if (!is_plain_) {
                append(forms, {"%.# = 1\n_ = %.#", "_ = UNKNOWN and %.#", "_ = %.# if UNKNOWN else 0",
                               "setattr(%, chr(97), 1)\n_ = %.a", "_ = lambda: %.#", "_ = [%.# for _ in []]"});
            }
            return pick(forms) + "\n";
        }
        Strings forms{"try:@except Exception:\n    pass\n", "try:@except ModuleNotFoundError:\n    pass\n",
                      "try:@finally:\n    pass\n"};
        if (depth > 0) {
            append(forms, {"try:@except ImportError:\n    pass\n", "try:@except AttributeError:\n    pass\n"});
        }
        if (!is_plain_) {
            append(forms,
                   {"if UNKNOWN:@", "if True:@", "if hasattr(%, '#'):@", "def _never():@", "def _now():@_now()\n",
                    "try:@except ImportError:\n    pass\n", "try:\n    %.#\nexcept AttributeError:@",
                    "try:\n    from % import #@except ImportError:\n    pass\n",
                    "try:\n    %.#@except AttributeError:\n    pass\n",
                    "try:\n    from % import #\nexcept ImportError:\n    pass\nelse:@"});
        }
        const std::string form = pick(forms);
        return replace_all(form, "@", replace_all("\n" + std::string(trim(use(depth + 1))), "\n", "\n    ") + "\n");
    }

    std::mt19937 random_;
    bool is_plain_;
};

}  // namespace

TEST_CASE("missing names agree with CPython on generated packages") {
    const std::size_t seeds =
        10 * parse_number(Environment::of_this_process().get("IMGCHECK_IMPORT_SEEDS")).value_or(120);
    const auto is_plain = [](std::size_t seed) { return seed % 2 == 0; };
    const TemporaryDirectory folder;
    std::vector<bool> is_fatal;
    Strings listings(seeds);
    for (unsigned seed = 0; seed < seeds; ++seed) {
        const Files files = NamesGenerator(seed, is_plain(seed)).sources();
        for (const auto& [path, source] : files) {
            const std::string place = fmt::format("{}/{}/{}", folder.path(), seed, path);
            make_directories(dir_name(place));
            write_file(place, source);
            listings[seed] += fmt::format("\n# {}\n{}", path, source);
        }
        is_fatal.push_back(std::ranges::any_of(PythonImage(files).follow({"main.py"}).faults, &ImportFault::is_fatal));
    }
    const ProcessResult real = run_process(Command{{"python3", "-SB", "-c", names_oracle, folder.path()}});
    REQUIRE_MESSAGE(real.succeeded(), real.errors);

    for (const std::string_view line : lines(real.output)) {
        const Strings fields = words(line);
        const std::size_t seed = parse_number(fields.at(0)).value_or(seeds);
        const bool works = fields.at(2) == "1";
        INFO(std::string(line), listings.at(seed));
        if (is_fatal.at(seed)) CHECK(!works);
        if (is_plain(seed) && !works) CHECK(is_fatal.at(seed));
    }
    CHECK(std::cmp_greater(10 * std::ranges::count(is_fatal, true), seeds));
}
