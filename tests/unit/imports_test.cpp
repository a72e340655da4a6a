#include <random>

#include "layer/directory_reader.hpp"
#include "layer/facts_codec.hpp"
#include "packages/suppliers.hpp"
#include "python/python_text.hpp"
#include "python/source_lines.hpp"
#include "support/lists.hpp"
#include "unit/pythons.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

ImportGraph graph_of_main(const std::string& source, Files files = {}) {
    files.insert({{"main.py", source}, {"site/ext.abi3.so", ""}, {"site/other.abi3.so", ""}, {"site/pure.py", ""}});
    return PythonImage(files).follow({"main.py"});
}

/// Checks what becomes of the module `ext` under each source, however the file was saved.
void check_fate(const std::string& fate, const Strings& sources, const Files& files = {}) {
    for (const std::string& source : sources) {
        CAPTURE(source);
        CHECK(fate_of(graph_of_main(source, files), "ext") == fate);
        CHECK(fate_of(graph_of_main("\xEF\xBB\xBF" + replace_all(source + "\n", "\n", "\r\n"), files), "ext") == fate);
    }
}

Strings skipped_in(const ImportGraph& graph) {
    Strings listed;
    for (const Unknown& unknown : graph.unknowns) listed.push_back(unknown.what);
    if (graph.handover) listed.push_back(graph.handover->what);
    return listed;
}

Strings surely_missing(const ImportGraph& graph) {
    Strings names;
    for (const MissingModule& module : graph.missing) {
        if (module.is_certain) names.push_back(module.name);
    }
    return names;
}

}  // namespace

TEST_CASE("imports are found in source of any layout") {
    check_fate("certain",
               {"import os, ext as e", "x = 1; import ext", "from ext import (a,  # )\n  b)", "import os, \\\n  ext",
                "s = '\\''\nimport ext", "s = r'\\\\'\nimport ext", "s = f\"{d[\"'\"]}\"\nimport ext",
                "s = f'{x:#x} {{' + f'''{\n'a'}'''\nimport ext", "d = {1: 2}[1:]\nimport ext", "if True:\n\timport ext",
                "class A:\n    x: int = 1\n    import ext", "#!/usr/bin/env run\nimport ext", "\fimport ext"});
    check_fate("never",
               {"'''\nimport ext\n'''", "# import ext", "s = 'a\\\nimport ext'", "s = f\"\"\"{1}\nimport ext\n\"\"\"",
                "import extra", "x = 'a; import ext'", "importlib.import_module('ext' + x)"});
}

TEST_CASE("conditions that the image decides are decided") {
    const auto under = [](const Strings& tests) {
        Strings sources;
        for (const std::string& test : tests) {
            sources.push_back("OLD = sys.version_info < (3,)\nif " + test + ":\n    import ext");
        }
        return sources;
    };
    check_fate("certain",
               under({"__name__ == '__main__'", "sys.platform.startswith(('linux', 'aix'))", "os.name != 'nt'",
                      "sys.version_info >= (3, 11)", "sys.version_info > (3, 11)", "sys.version_info[:2] == (3, 11)",
                      "sys.version_info.minor > 9", "not OLD and not TYPE_CHECKING",
                      "f() or platform.system() == 'Linux'", "sys.platform not in ('win32', 'darwin')"}));
    check_fate("never",
               under({"typing.TYPE_CHECKING", "sys.platform == 'win32' and f()", "sys.version_info[:2] > (3, 11)",
                      "OLD", "sys.version_info[0] == 2", "'win' in sys.platform", "sys.version_info == (3, 11)"}));
    check_fate("possible", under({"f()", "sys.version_info >= (3, 11, 4)", "os.name == 'posix' and f()",
                                  "1 if f() else 0", "UNSET"}));
    check_fate(
        "certain",
        {"if f():\n    raise OSError\nelse:\n    import ext", "if f():\n    import ext\nelse:\n    g()\n    import ext",
         "try:\n    __SETUP__\nexcept NameError:\n    __SETUP__ = False\nif not __SETUP__:\n    import ext"});
    check_fate(
        "possible",
        {"ON = True\nif f():\n    ON = False\nif ON:\n    import ext",
         "ON = True\nfrom pure import *\nif ON:\n    import ext",
         "ON = True\ndef f():\n    global ON\n    ON = g()\nif ON:\n    import ext", "for x in y:\n    import ext",
         "ON = False\ntry:\n    import other\n    ON = True\nexcept ImportError:\n    pass\nif ON:\n    import ext",
         "match x:\n    case 1:\n        import ext"});
}

TEST_CASE("an import is certain only if its failure ends the program") {
    const auto handled = [](const Strings& handlers) {
        Strings sources;
        for (const std::string& handler : handlers) sources.push_back("try:\n    import ext\n" + handler);
        return sources;
    };
    check_fate("certain", handled({"except ImportError as e:\n    raise RuntimeError('x') from e",
                                   "except Exception:\n    sys.exit(1)", "except ModuleNotFoundError:\n    pass",
                                   "except KeyError:\n    pass", "finally:\n    f()",
                                   "except ImportError:\n    pass\nimport ext"}));
    check_fate("possible", handled({"except ImportError:\n    pass", "except: ext = None", "except errors:\n    pass",
                                    "except Exception:\n    sys.exit()",
                                    "except (OSError, ImportError):\n    if strict:\n        raise"}));
    check_fate("certain", {"with warnings.catch_warnings():\n    import ext", "if f():\n    sys.exit('no')\nimport ext",
                           "try:\n    import absent\nexcept ImportError:\n    import ext",
                           "try:\n    import pure\nexcept ModuleNotFoundError:\n    pass\nelse:\n    import ext"});
    check_fate("possible",
               {"with contextlib.suppress(ImportError):\n    import ext", "with try_import():\n    import ext",
                "try:\n    d['a']\n    import ext\nexcept KeyError:\n    pass", "if f():\n    sys.exit(0)\nimport ext",
                "if f():\n    os.execv(a, b)\nimport ext", "sys.modules['ext'] = Mock()\nimport ext",
                "try:\n    import other\nexcept ImportError:\n    import ext",
                "try:\n    import other\nexcept ImportError:\n    pass\nelse:\n    import ext"});
    check_fate("possible", {"import p.sub, ext"},
               {{"p/__init__.py", "if f():\n    sys.exit()"}, {"p/sub.py", "import ext"}});
    check_fate("never", {"try:\n    import absent\n    import ext\nexcept ImportError:\n    pass"});
}

TEST_CASE("functions are followed when they are surely called") {
    const std::string main = "def main(x=1):\n    import ext\n";
    const Files tools{{"site/tools.py", "def load():\n    inner()\ndef inner():\n    import ext"}};
    check_fate("certain",
               {main + "main()", main + "if __name__ == '__main__':\n    sys.exit(main())",
                "async " + main + "asyncio.run(main())", "import tools\ntools.load()",
                "from tools import load as f\nx = f()", "importlib.import_module('ext')"},
               tools);
    check_fate(
        "possible",
        {main, main + "f() or main()", main + "g = lambda: main()", "async " + main + "main()",
         "@wrap\n" + main + "main()", main + "    yield\nmain()", main + "main = g\nmain()",
         main + "def f(main):\n    main()\nf(g)", "import tools",
         "def main():\n    if f():\n        return\n    import ext\nmain()",
         main + "try:\n    main()\nexcept Exception:\n    pass", "class A:\n    def f(self):\n        import ext"},
        tools);
    CHECK(fate_of(PythonImage(Files{{"main.py", "parser.parse_args()\nimport ext"}, {"ext.so", ""}})
                      .follow({"main.py", "--help"}),
                  "ext") == "possible");
}

TEST_CASE("packages are entered as CPython enters them") {
    const auto fate = [](const std::string& source, const std::string& package) {
        return fate_of(graph_of_main(source, {{"site/p/__init__.py", package}, {"site/p/sub.so", ""}}), "p.sub");
    };
    CHECK(fate("from p import sub", "def __getattr__(name): pass") == "certain");
    CHECK(fate("from p import *", "__all__ = ['sub']") == "certain");
    CHECK(fate("from p import *", "") == "never");
    CHECK(fate("from p import sub", "sub = 1") == "never");
    CHECK(fate("from p import sub", "try:\n    from . import sub\nexcept ImportError:\n    sub = None") == "possible");
    CHECK(fate("from p import A", "if TYPE_CHECKING:\n    from .sub import A\ndef __getattr__(name): pass") ==
          "possible");

    const ImportGraph loader =
        graph_of_main("from camera import frames",
                      {{"camera/frames.py", "import vision"},
                       {"site/vision/vision.abi3.so", ""},
                       {"site/vision/__init__.py", "def start():\n    importlib.import_module('vision')\nstart()"}});
    REQUIRE(loader.modules.size() == 4);
    CHECK((loader.modules[3].is_extension && loader.modules[3].is_certain));
    CHECK(loader.route(3) == Strings{"main.py", "camera.frames", "vision"});

    check_fate("certain", {"import other"}, {{"site/other.pyx", "import ext"}});
    check_fate("certain", {"import other"},
               {{"site/other.pxd", "from ext cimport A"}, {"site/ext.pxd", "cdef class A:\n    pass"}});
    check_fate("never", {"import other"}, {{"site/other.pxd", "from ext cimport a"}, {"site/ext.pxd", "cdef int a()"}});
    check_fate(
        "possible", {"import ext"},
        {{"site/hook.pth", "import hook"},
         {"site/hook.py", "class F:\n    def find_spec(self, name):\n        if name == 'ext':\n            pass"}});
}

TEST_CASE("a package by itself is followed to its own possible modules, and no others") {
    const PythonImage image(
        Files{{"site/p/__init__.py", "import base\ndef f():\n    import extra\n    from . import sub"},
              {"site/p/sub.so", ""},
              {"site/base.so", ""},
              {"site/extra.so", ""}});
    const ImportGraph graph = follow_modules(image.tree, *image.packages, image.python, {"p"});
    CHECK(Strings{fate_of(graph, "base"), fate_of(graph, "p.sub"), fate_of(graph, "extra")} ==
          Strings{"certain", "possible", "never"});
}

TEST_CASE("modules are looked for along the path that the command has") {
    const Files files{
        {"main.py", "import m"},
        {"site/m.py", ""},
        {"/extra/m.py", ""},
        {"/src/m/__init__.py", ""},
        {"sub/up.py", "ROOT = Path(__file__).resolve().parents[2]\nsys.path.insert(0, str(ROOT / 'src'))\nimport m"}};
    const auto path_of_m = [](const ImportGraph& graph) {
        return module_in(graph, "m") ? module_in(graph, "m")->path : "";
    };
    const PythonImage image(files);
    const Environment environment({"PYTHONPATH=../extra"});
    CHECK(path_of_m(image.follow({"main.py"}, environment)) == "/extra/m.py");
    CHECK(path_of_m(image.follow({"-uE", "-X", "dev", "main.py"}, environment)) ==
          "/usr/lib/python3.11/site-packages/m.py");
    CHECK(path_of_m(image.follow({"-S", "main.py"})) == "");
    CHECK(path_of_m(image.follow({"sub/up.py"})) == "/src/m/__init__.py");
    for (const auto& [name, content] :
         Files{{"site/m.pth", "/src\n"},
               {"site/n.pth", "import site; site.addsitedir('/src')"},
               {"site/__editable___m_finder.py", "\nMAPPING: dict[str, str] = {'m': '/src/m'}\n"}}) {
        CHECK(path_of_m(PythonImage(Files{{name, content}, {"/src/m/__init__.py", ""}}).follow({"-cimport m"})) ==
              "/src/m/__init__.py");
    }
}

TEST_CASE("a module is surely missing only if nothing could supply it") {
    CHECK(surely_missing(graph_of_main("import os.path, math, absent, pure.inner")) == Strings{"absent"});
    for (const std::string first :
         {"sys.path.append(f())", "sys.path.append('/mounted')", "os.system('pip install absent')",
          "sys.meta_path.append(F())", "import patch", "[sys.path.append(p) for p in f()]",
          "try:\n    import absent\nexcept ImportError:\n    install()\n    import absent"}) {
        CAPTURE(first);
        CHECK(surely_missing(graph_of_main(first + "\nimport absent",
                                           {{"site/patch.py", "def f():\n    sys.modules['absent'] = m"}}))
                  .empty());
    }
    for (const Files& layered : {Files{{"site/base.pth", "import site; site.addsitedir(base())"}},
                                 Files{{"site/sitecustomize.py", "site.addsitedir(base())"}}}) {
        CHECK(surely_missing(graph_of_main("import absent", layered)).empty());
    }
    CHECK(graph_of_main("import ext", {{"site/ext.pyx", "import cython"}}).missing.empty());
    Files vendoring{{"site/lib/__init__.py", "sys.path.extend(f())"}, {"/opt/other/site-packages/absent.py", ""}};
    CHECK(surely_missing(graph_of_main("import lib, absent", vendoring)) == Strings{"absent"});
    vendoring["site/lib/vendor/absent.py"] = "";
    CHECK(surely_missing(graph_of_main("import lib, absent", vendoring)).empty());

    const ImportGraph graph = graph_of_main(
        "from p import fast", {{"site/p/__init__.py", ""}, {"site/p/fast.cpython-310-x86_64-linux-gnu.so", ""}});
    REQUIRE(surely_missing(graph) == Strings{"p.fast"});
    CHECK(graph.missing[0].other_build.ends_with("/p/fast.cpython-310-x86_64-linux-gnu.so"));
}

TEST_CASE("launchers lead to the application that they name") {
    const PythonImage image(
        {{"/usr/bin/uvicorn", "#!/usr/bin/python3\n"},
         {"/usr/bin/jobrun", "#!/usr/bin/python3\n"},
         {"/usr/bin/lint", "#!/usr/bin/python3\n"},
         {"/usr/bin/jupyter", "#!/usr/bin/python3\n"},
         {"site/celery.py", ""},
         {"site/poetry.py", ""},
         {"site/ext.so", ""},
         {"web/api.py", "import ext"},
         {"web/__main__.py", "from . import api"},
         {"site/tool/cli.py", "def main():\n    import ext"},
         {"/usr/bin/tool", "#!/bin/sh\n'''exec' python \"$0\"\n' '''\nfrom tool.cli import main\nsys.exit(main())"}});
    for (const std::string command :
         {"/usr/bin/uvicorn --host a:b web.api:app", "/usr/bin/uvicorn api:make() --app-dir=web",
          "/usr/bin/jobrun -n 2 web/api.py", "/usr/bin/jobrun -m web", "/usr/bin/lint run web/api.py",
          "-m celery -A web.api worker", "-m web", "/usr/bin/tool"}) {
        CAPTURE(command);
        CHECK(fate_of(image.follow(words(command)), "ext") == "certain");
        CHECK(!image.follow(words(command)).is_open_ended);
    }
    CHECK(fate_of(image.follow({"/usr/bin/lint", "web/api.py"}), "ext") == "possible");
    for (const char* command : {"/usr/bin/lint run python web/api.py", "-m poetry run uvicorn web.api:app"}) {
        CHECK(fate_of(image.follow(words(command)), "ext") == "never");
    }
    for (const char* command : {"", "-u -", "/usr/bin/jupyter lab", "absent.py", "/usr/bin/uvicorn absent:app"}) {
        CHECK(image.follow(words(command)).is_open_ended);
    }
    CHECK(image.follow({"absent.py"}).missing_script == "/app/absent.py");
}

TEST_CASE("a program that hands over to another leads to its subcommand, or is a skipped check") {
    const std::string script = "#!/usr/bin/python3\n";
    const PythonImage image({{"/usr/bin/hub", script + "from hub import main\nmain()"},
                             {"/usr/bin/hub-serve", script + "import ext"},
                             {"/usr/bin/hub-shell", "#!/bin/sh\necho"},
                             {"/usr/bin/plain", script},
                             {"/usr/bin/plain-serve", script + "import ext"},
                             {"site/hub.py", "import os, own\ndef main():\n    os.execvp(name, words)"},
                             {"site/own.so", ""},
                             {"/usr/bin/hub-again", script + "import os\nos.execv(path, words)"},
                             {"/usr/bin/hub-again-serve", script + "import ext"},
                             {"site/ext.so", ""},
                             {"start.py", "import os\nos.execv(words[0], words)"},
                             {"user.py", "import hub"}});
    CHECK(fate_of(image.follow({"/usr/bin/hub", "serve", "--port=1"}), "ext") == "certain");
    CHECK(fate_of(image.follow({"/usr/bin/hub", "serve"}), "own") == "certain");
    CHECK(skipped_in(image.follow({"/usr/bin/hub", "serve"})).empty());
    CHECK(skipped_in(image.follow({"/usr/bin/hub", "again"})) ==
          Strings{"what `hub-again` may start with os.execv was not followed"});
    CHECK(fate_of(image.follow({"/usr/bin/hub", "again", "serve"}), "ext") == "certain");
    CHECK(skipped_in(image.follow({"/usr/bin/hub", "again", "serve"})).empty());
    CHECK(fate_of(image.follow({"/usr/bin/plain", "serve"}), "ext") == "never");
    for (const char* command : {"/usr/bin/hub", "/usr/bin/hub shell", "/usr/bin/hub absent"}) {
        CHECK(skipped_in(image.follow(words(command))) ==
              Strings{"what `hub` may start with os.execvp was not followed"});
    }
    CHECK(skipped_in(image.follow({"start.py"})) ==
          Strings{"what `start.py` may start with os.execv was not followed"});
    CHECK(skipped_in(image.follow({"user.py"})).empty());
}

TEST_CASE("calls that load libraries are kept in their place, and no other text is") {
    const std::string source =
        "import pure\nNAME = 'libx.so.1'\nTOKEN = 'hunter2'\nctypes.CDLL(NAME, mode=ctypes.RTLD_GLOBAL)\nimport ext\n"
        "if key == 'hunter2':\n    cdll.LoadLibrary(os.path.join('hunter2', 'liby.so'))";
    const ImportGraph graph = graph_of_main(source);
    REQUIRE(graph.calls.size() == 2);
    CHECK(graph.calls[0].literals == Strings{"libx.so.1"});
    CHECK((graph.calls[0].is_certain && graph.calls[0].is_exact && graph.calls[0].is_global));
    CHECK(graph.modules.at(graph.calls[0].position).name == "ext");
    CHECK(graph.calls[1].literals == Strings{"liby.so"});
    CHECK((!graph.calls[1].is_certain && !graph.calls[1].is_exact));
    CHECK(PythonImage(Files{}).follow({"-c", "import a; a.preload()"}).calls.at(0).function == "preload");
    CHECK(!has(pack_facts({{file("/main.py", source)}}), "hunter2"));
}

TEST_CASE("what cannot be read is skipped with its reason") {
    CHECK(has(skipped_in(graph_of_main("import old", {{"old.pyc", "x"}})).at(0), "has no source"));
    const ImportGraph graph = graph_of_main(std::string(largest_python_source + 1, '#'));
    CHECK(has(skipped_in(graph).at(0), "larger than"));
    CHECK(graph.is_open_ended);
    Files chain;
    for (int i = 0; i < 1000; ++i) chain[fmt::format("m{}.py", i)] = fmt::format("import m{}", i + 1);
    CHECK(has(skipped_in(graph_of_main("import m0", chain)).at(0), "too deeply"));
}

TEST_CASE("a source has one outline in a layer, in the cache and in a directory") {
    const std::string source = "__version__ = '1.2'\nimport ext\n";
    const TemporaryDirectory folder;
    for (const char* name : {"/version.py", "/plain.py"}) write_file(folder.path() + name, source);
    FileTree tree;
    tree.apply(read_directory(folder.path(), {}, standard_keep_rules()).facts);
    const LayerFacts cached = unpack_facts(pack_facts({{file("/version.py", source)}}));
    CHECK(has(cached.entries[0].body->outline, "ext"));
    CHECK(assigned_value(cached.entries[0].body->text, "__version__") == "1.2");
    for (const char* name : {"/version.py", "/plain.py"}) {
        CHECK(tree.find(name).node->body->source_outline() == cached.entries[0].body->outline);
    }
}

TEST_CASE("the table of suppliers names the package that dpkg names here") {
    for (const std::string soname : {"libz.so.1", "libstdc++.so.6", "libgomp.so.1"}) {
        const ProcessResult owner = run_process({{"dpkg-query", "--search", "*-linux-gnu/" + soname}});
        CHECK(packages_with(soname).apt == before(owner.output, ":"));
    }
    CHECK(packages_with("libpython3.11.so.1.0").apt == "libpython3.11");
    CHECK(packages_with("libGL.so.1").dnf == "libGL.so.1()(64bit)");
    CHECK(packages_with("libgomp.so.1").conda == "libgomp");
    for (const char* unknown : {"libGL.so.7", "libGL.so", "libGL.so.1 libgl1", ""}) {
        CHECK(packages_with(unknown).dnf == "");
    }
}

TEST_CASE("a byte finder agrees with find_first_of from every position, in any order") {
    std::mt19937 random(1);
    for (std::size_t size = 0; size < 200; ++size) {
        std::string text(size, '\0');
        for (char& c : text) c = random() % 40 == 0 ? "(\n"[random() % 2] : static_cast<char>(random());
        ByteFinder<64, '(', '\n'> finder(text);
        for (std::size_t tries = 0; tries < 2 * size + 4; ++tries) {
            const std::size_t at = tries < size + 2 ? tries : random() % (size + 2);
            REQUIRE(finder.next(at) == std::min(text.find_first_of("(\n", at), size));
        }
    }
}

TEST_CASE("a statement is marked by a call of a watched name of any length, and by nothing like it") {
    for (const std::string name : {"f", "abc", "load", "load_everything"}) {
        const MarkedNames marked({name});
        const auto is_marked = [&](const std::string& source) { return SourceLines(source, marked).peek().is_marked; };
        CHECK(is_marked(name + "()"));
        CHECK(is_marked("x = [1,\n  y." + name + "(2)]"));
        for (const char* rest : {"[0]", "x()", "\n()"}) CHECK_FALSE(is_marked(name + rest));
        CHECK_FALSE(is_marked("x = ('" + name + "(', # " + name + "(\n)"));
    }
}
