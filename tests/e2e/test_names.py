"""Names that a module lacks, and modules that raise. Real Python runs each case, and must agree."""

import json
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, imgcheck, scan, verdicts
from test_unknowns import application, check

MAIN = ("python", "main.py")
PLAIN = "kept = 1\n"
RAISES = "    raise AttributeError(name)\n"
BY_TABLE = f"TABLE = {{'kept': 1}}\ndef __getattr__(name):\n    if name in TABLE:\n        return TABLE[name]\n{RAISES}"
REMAKES = """import sys
def remake(name, names):
    made = sys.modules[name] = type(name, (), names)
"""
BY_HELPER = """import importlib, sys
def attach(package, submodules, names):
    def __getattr__(name):
        for home, held in names.items():
            if name in held:
                setattr(sys.modules[package], name, getattr(importlib.import_module(f"{package}.{home}"), name))
                return sys.modules[package].__dict__[name]
        raise AttributeError(name)
    return __getattr__
NAMES = {"inner": ["kept"]}
__getattr__ = attach(__name__, submodules=[], names=NAMES)
"""
VERSIONS = {"site/versions.py": "def parse(text):\n    return tuple(map(int, text.split('.')))\n"}


def wheel(name, version, source, requires=(), more=None):
    files = {f"{name}/__init__.py": source} | {f"{name}/{path}": text for path, text in (more or {}).items()}
    record = f"site/{name}-{version}.dist-info"
    return {f"site/{path}": text for path, text in files.items()} | {
        f"{record}/METADATA": f"Name: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {one}\n" for one in requires),
        f"{record}/RECORD": "".join(f"{path},,\n" for path in files),
    }


def judged(verdict, rule, main, library, files=None):
    report = check(verdict, {"main.py": main + "\n"} | wheel("hub", "1.2.0", library, more=files), *MAIN)
    assert verdicts(report) == ([("error", rule)] if verdict == "failed" else [])


@pytest.mark.parametrize(
    "use",
    [
        "from hub import @",
        "from hub import kept, @ as other",
        "import hub\nvalue = hub.@",
        "import hub as alias\nprint(alias.@)",
        "import hub\ndef function(value: hub.@): pass",
        "import hub\ndef function(value=hub.@): pass",
        "import hub\ndef function() -> hub.@: pass",
        "import hub\nclass Derived(hub.@): pass",
        "import hub\nclass Holder:\n    field: hub.@",
        "import hub\nclass Holder:\n    def method(self, value: hub.@): pass",
        "import hub\n$hub.@\ndef function(): pass",
        "import hub\ndef function():\n    hub.@()\nfunction()",
        "import hub\ntry:\n    hub.@\nexcept ImportError:\n    pass",
        "try:\n    from hub import @\nexcept ModuleNotFoundError:\n    pass",
    ],
)
@pytest.mark.parametrize(("verdict", "name"), [("failed", "gone"), ("passed", "kept")])
def test_a_name_in_code_that_always_runs(use, verdict, name):
    library = "class kept:\n    def __init__(self, *_): pass\n"
    judged(verdict, "missing-name", use.replace("@", name).replace("$", "@"), library)


@pytest.mark.parametrize(
    "use",
    [
        "try:\n    from hub import gone\nexcept ImportError:\n    pass",
        "import hub\ntry:\n    hub.gone\nexcept AttributeError:\n    pass",
        "import hub\nif hasattr(hub, 'gone'):\n    hub.gone",
        "import hub\nvalue = hub.gone if hasattr(hub, 'gone') else None",
        "import hub\nvalue = hasattr(hub, 'gone') and hub.gone",
        "import hub\nlater = lambda: hub.gone",
        "import hub\ndef never():\n    hub.gone",
        "import hub\ndef function():\n    local: hub.gone = 1\nfunction()",
        "from __future__ import annotations\nimport hub\ndef function(value: hub.gone): pass",
        "import hub\ndef function(value: 'hub.gone'): pass",
        "import hub\nhub.gone = 1\nfrom hub import gone",
        "import hub\nsetattr(hub, 'go' + 'ne', 1)\nhub.gone",
        "import hub\ndef fill(target):\n    setattr(target, 'go' + 'ne', 1)\nfill(hub)\nhub.gone",
        "import hub\nhub.__dict__.update(gone=1)\nhub.gone",
        "import hub\nclass Other:\n    gone = 1\nhub = Other\nhub.gone",
        "import hub\nclass Other:\n    gone = 1\ndef function(hub):\n    hub.gone\nfunction(Other)",
    ],
)
def test_a_use_that_cannot_fail_is_silent(use):
    judged("passed", "missing-name", use, PLAIN)


@pytest.mark.parametrize(
    ("verdict", "library"),
    [
        ("failed", BY_TABLE),
        ("failed", f"def __getattr__(name):\n    if name == 'kept':\n        return 1\n{RAISES}"),
        ("failed", BY_HELPER),
        ("passed", BY_HELPER.replace("kept", "wanted").replace("inner", "whole")),
        ("passed", REMAKES + "remake(__name__, {'wanted': 1})\n"),
        ("failed", REMAKES + "print(__name__)\n"),
        ("passed", "def lazy(*_):\n    return [], len\n__all__, __getattr__ = lazy(__name__, ['.whole.wanted'])\n"),
        ("passed", "import sys\ndef fill(**names):\n    sys._getframe(1).f_globals.update(names)\nfill(wanted=1)\n"),
        ("passed", "import sys\nsys.path.append(wanted := '/opt')\n"),
        ("failed", "from .inner import *\n"),
        ("failed", "def helper():\n    wanted = 1\n"),
        ("failed", "class Holder:\n    wanted = 1\n"),
        ("failed", "TYPE_CHECKING = False\nif TYPE_CHECKING:\n    from .whole import wanted\n"),
        ("passed", BY_TABLE.replace("kept", "wanted")),
        ("passed", "def __getattr__(name):\n    return 1\n"),
        ("passed", f"def __getattr__(name):\n    if name.startswith('w'):\n        return 1\n{RAISES}"),
        ("passed", "from .whole import *\n"),
        ("passed", "globals()['wan' + 'ted'] = 1\n"),
        ("passed", "globals().update(wanted=1)\n"),
        ("passed", "exec('wanted = 1')\n"),
        ("passed", "import sys\nsetattr(sys.modules[__name__], 'wan' + 'ted', 1)\n"),
        ("passed", "import sys\nclass Proxy:\n    wanted = 1\nsys.modules[__name__] = Proxy\n"),
        ("passed", "def fill():\n    global wanted\n    wanted = 1\nfill()\n"),
        ("passed", "for wanted in [1]:\n    pass\n"),
        ("passed", "with open(__file__) as wanted:\n    pass\n"),
        ("passed", "first, (wanted, *rest) = 1, (2, 3)\n"),
        ("passed", "if (wanted := 1):\n    pass\n"),
        ("passed", "try:\n    from nowhere import wanted\nexcept ImportError:\n    wanted = None\n"),
    ],
)
def test_what_a_module_can_have(verdict, library):
    files = {"inner.py": PLAIN, "whole.py": "wanted = 1\n"}
    judged(verdict, "missing-name", "from hub import wanted", library, files=files)


@pytest.mark.parametrize(
    ("verdict", "library"),
    [
        ("failed", "raise ImportError('this project is now called hub2')"),
        ("failed", "import sys\nif sys.version_info >= (3, 9):\n    raise RuntimeError('too new')"),
        ("failed", "import sys\nsys.exit('install hub2')"),
        ("passed", "import sys\nif sys.version_info < (3, 9):\n    raise RuntimeError('too old')"),
        ("passed", "import os\nif os.environ.get('REFUSE'):\n    raise ImportError"),
        ("passed", "try:\n    raise ImportError\nexcept ImportError:\n    pass"),
        ("passed", "if __name__ == '__main__':\n    raise SystemExit('no command')"),
    ],
)
def test_a_module_that_raises(verdict, library):
    judged(verdict, "import-raises", "import hub", library + "\n")


@pytest.mark.parametrize(("verdict", "version"), [("failed", "1.10.0"), ("passed", "1.8.0")])
def test_a_version_check(verdict, version):
    demo = (
        "import hub\nfrom versions import parse\nif parse(hub.__version__) >= parse('1.9.0'):\n    raise ImportError\n"
    )
    files = wheel("demo", "4.0", demo, ["hub<1.9"]) | wheel("hub", version, f"__version__ = '{version}'\n")
    report = check(verdict, files | VERSIONS | {"main.py": "import demo\n"}, *MAIN)
    assert [one["message"] for one in report["findings"]] == ["demo 4.0 refuses hub 1.10.0"][: verdict == "failed"]


@pytest.mark.parametrize(("verdict", "left_out"), [("failed", "other"), ("passed", "needy")])
def test_a_package_that_imports_its_whole_folder(verdict, left_out):
    library = f"""import os
__all__ = [name[:-3] for name in os.listdir(os.path.dirname(__file__))
           if name.endswith(".py") and not name.startswith("_") and name != "{left_out}.py"]
from . import *
"""
    judged(verdict, "missing-module", "import hub", library, files={"needy.py": "import nowhere\n", "other.py": ""})


@pytest.mark.parametrize(
    ("verdict", "library"),
    [
        ("failed", "from . import inner"),
        ("passed", "from . import inner\nglobals().update(inner.__dict__)"),
        ("passed", "import sys\nfrom . import inner\nsys.modules[__name__] = inner"),
    ],
)
def test_a_package_may_take_the_submodules_of_another(verdict, library):
    files = {"inner/__init__.py": "", "inner/part.py": ""}
    judged(verdict, "missing-module", "import hub.part", library + "\n", files=files)


@pytest.mark.parametrize(("verdict", "home"), [("failed", "importlib"), ("passed", "hub")])
def test_only_importlibs_import_module_must_succeed(verdict, home):
    main = f"from {home} import import_module\nimport_module('nowhere')"
    judged(verdict, "missing-module", main, "def import_module(name): pass\n")


@pytest.mark.parametrize(("handled", "fails"), [("ImportError", True), ("ValueError", False), ("Exception", False)])
def test_cython_for_numpy_1_raises_value_error(handled, fails):
    marks = ["data numpy.core.multiarray failed to import", "data %.200s size changed"]
    image = application({"main.py": f"try:\n    import arrays\nexcept {handled}:\n    pass\n"}, *MAIN)
    image = s.wheel(image.library(f"{SITE}/arrays.abi3.so", strings=marks), "numpy", "2.0.0")
    assert (("error", "numpy-interface") in verdicts(scan(image.write()))) == fails


def rebuilt(version, library, extra="1"):
    image = application({"main.py": "import demo\n"}, *MAIN)
    for step, files in [
        ("RUN pip install demo", wheel("demo", "4.19.2", "import os\n\nfrom hub import Folder\n", ["hub>=0.19"])),
        ("RUN pip install -U hub", wheel("hub", version, library) | wheel("idle", extra, "")),
    ]:
        image.layer(step)
        for path, text in files.items():
            image.add(path.replace("site", SITE, 1), text)
    return image.write(Path(version))


def test_the_finding_names_both_packages_and_where_each_came_from():
    text = imgcheck("scan", rebuilt("1.2.0", PLAIN), status=1).stdout
    assert "error[missing-name]: demo 4.19.2 imports `Folder` from hub, and hub 1.2.0 has no such name" in text
    for part in [f"{SITE}/demo/__init__.py:3", "`hub>=0.19`", "RUN pip install demo", "RUN pip install -U hub"]:
        assert part in text


def test_the_report_lists_packages_and_diff_compares_them():
    old, new = rebuilt("0.21.0", "class Folder: pass\n"), rebuilt("1.2.0", PLAIN, extra="2")
    listed = [(one["name"], one["version"], one["imported"]) for one in scan(old)["packages"]]
    assert listed == [("demo", "4.19.2", True), ("hub", "0.21.0", True), ("idle", "1", False)]
    text = imgcheck("diff", old, new, status=1).stdout
    assert "hub - 0.21.0 + 1.2.0" in " ".join(text.split())
    assert "1 changed, 0 added, 0 removed" in text
    assert "idle" not in text


@pytest.mark.parametrize(
    ("message", "is_linked"),
    [
        ("ImportError: cannot import name 'Folder' from 'hub' (/site/hub/__init__.py)", True),
        ("AttributeError: module 'hub' has no attribute 'Folder'", True),
        ("ImportError: cannot import name 'Other' from 'hub' (/site/hub/__init__.py)", False),
    ],
)
def test_explain_links_the_error_to_the_finding(message, is_linked):
    text = imgcheck("explain", "--image", rebuilt("1.2.0", PLAIN), input=message).stdout
    assert "missing-name" in text
    assert ("hub 1.2.0 has no such name" in text) == is_linked


@pytest.mark.parametrize(("name", "is_absent"), [("hub.Folder", True), ("hub.kept", False)])
def test_why_takes_a_name(name, is_absent):
    answer = json.loads(imgcheck("why", rebuilt("1.2.0", PLAIN), name, "--format", "json").stdout)
    assert [(one["package"], one["absent"]) for one in answer["modules"]] == [("hub 1.2.0", is_absent)]


def test_the_first_error_is_the_one_that_python_meets():
    files = wheel("hub", "1.2.0", PLAIN) | {"main.py": "from hub import gone\nimport nowhere\n"}
    assert [one["rule"] for one in check("failed", files, *MAIN)["findings"]] == ["missing-name", "missing-module"]


def test_an_entrypoint_may_have_quotes():
    image = application(wheel("hub", "1.2.0", PLAIN), *MAIN).write()
    assert verdicts(scan(image, "--entrypoint", "python -c 'from hub import gone'")) == [("error", "missing-name")]
    assert "quote" in imgcheck("scan", image, "--entrypoint", "python -c 'import", status=2).stderr
