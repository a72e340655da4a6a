"""What is absent is an error unless something that runs before it can supply that very thing.

The real shell, loader and Python run each case. One that imgcheck fails must die, and any other must start.
"""

import json
import os
import sys
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, SYSTEM, Image, imgcheck, run, scan, verdicts
from test_start import really_starts

TOOLS = [
    "/bin/sh",
    *(f"/usr/bin/{name}" for name in ["cp", "ln", "mv", "rm", "cat", "tar", "find", "chmod", "mkdir", "touch"]),
]
RUN = "\nexec python main.py"
NEEDS_EXTRA = {"main.py": "import extra\n"}
SPARE = {"spare/extra.py": ""}


def application(files, *command):
    """A path is in /app, or with `site/` among the packages."""
    image = s.python(Image(TOOLS))
    for name in ("os", "subprocess", "shutil", "importlib/__init__", "importlib/util", "typing"):
        image.add(f"/usr/lib/python3.11/{name}.py")
    for path, text in ({"site/present.py": ""} | files).items():
        image.add(path.replace("site", SITE, 1) if path.startswith("site/") else f"/app/{path}", text)
    image.settings["WorkingDir"] = "/app"
    return image.starts(*command)


def really_works(files, *command):
    folder = Path("real").absolute()
    launcher = f'#!/bin/sh\nPYTHONPATH=$PYTHONPATH:{folder}/site exec {sys.executable} -SB "$@"\n'
    for path, text in (files | {"bin/python": launcher}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
        (folder / path).chmod(0o755)
    return run("env", "-i", f"PATH={folder}/bin:/usr/bin:/bin", *command, cwd=folder, check=False).returncode == 0


def check(verdict, files, *command):
    report = scan(application(files, *command).write())
    assert report["verdict"] == verdict, json.dumps([report["findings"], report["unproven"]], indent=1)
    assert really_works(files, *command) == (verdict != "failed")
    assert all(one["reason"] and one["settled_by"] for one in report["unproven"])
    return report


def installed(name, files, gone=()):
    """The files of a wheel whose RECORD also lists those that are gone."""
    record = f"site/{name}-1.dist-info"
    return {f"site/{path}": text for path, text in files.items()} | {
        f"{record}/METADATA": f"Name: {name}\nVersion: 1\n",
        f"{record}/RECORD": "".join(f"{path},,\n" for path in [*files, *gone]),
    }


@pytest.mark.parametrize(
    ("verdict", "script"),
    [
        ("failed", ":"),
        ("failed", "python --version"),
        ("failed", "cp spare/extra.py other.py"),
        ("failed", "cp -r spare copy"),
        ("failed", "mkdir -p logs; echo started > logs/$(cat spare/extra.py)log; touch done"),
        ("failed", "ln -sfn /var/lib/weights weights"),
        ("failed", "tar cf spare.tar spare"),
        ("failed", "tar cf spare.tar spare; mkdir data; tar xf spare.tar -C data"),
        ("failed", "find . -name '*.py' -exec chmod a+r {} +"),
        ("failed", "python main.py first\ncp spare/extra.py ."),
        ("failed", 'if [ "$(cat /proc/version)" ]; then export PYTHONPATH=/usr/lib:$PYTHONPATH; fi'),
        ("unproven", "cp spare/extra.py ."),
        ("unproven", "cp spare/* ."),
        ("unproven", "cp -r spare/. ."),
        ("unproven", "mv spare/extra.py extra.py"),
        ("unproven", "ln -s spare/extra.py"),
        ("unproven", "touch extra.py"),
        ("unproven", "cat > extra.py <<EOF\nx = 1\nEOF"),
        ("unproven", "tar cf spare.tar -C spare .; tar xf spare.tar"),
        ("unproven", "find spare -name '*.py' -exec cp {} . \\;"),
        ("unproven", "export PYTHONPATH=$(find . -name spare)"),
        ("passed", "export PYTHONPATH=$PWD/spare"),
    ],
)
def test_a_script_casts_doubt_only_on_what_it_can_supply(verdict, script):
    check(verdict, NEEDS_EXTRA | SPARE | {"start.sh": f"#!/bin/sh\nset -e\n{script}{RUN}\n"}, "./start.sh")


COPY = "subprocess.run(['cp', 'spare/extra.py', '.'])"


@pytest.mark.parametrize(
    ("verdict", "source"),
    [
        ("failed", "def never():\n    subprocess.run(sys.argv[1:])"),
        ("failed", f"def never():\n    {COPY}"),
        ("failed", "subprocess.run(['true'])"),
        ("failed", "os.system('echo ready')"),
        ("failed", f"import extra\n{COPY}"),
        ("failed", "os.chdir('spare')"),
        ("failed", "open('started.log', 'w').close()"),
        ("failed", "if len(sys.argv) > 9:\n    subprocess.run([sys.executable, '-m', 'pip', 'install', 'tool'])"),
        ("unproven", COPY),
        ("unproven", f"def fetch():\n    {COPY}\nfetch()"),
        ("unproven", f"class Fetch:\n    def __init__(self):\n        {COPY}\nFetch()"),
        ("unproven", f"def a():\n    {COPY}\ndef b():\n    if len(sys.argv) > 9:\n        return\n    a()\nb()"),
        ("unproven", "from subprocess import call as go\ngo('cp spare/extra.py .', shell=True)"),
        ("unproven", "open('extra.py', 'w').close()"),
        ("unproven", "shutil.copy('spare/extra.py', os.getcwd())"),
        ("unproven", "sys.path.append('SPARE'.lower())"),
        ("unproven", "for name in ['extra']:\n    sys.modules[name] = os"),
        ("unproven", "if len(sys.argv) < 9:\n    sys.exit(0)"),
        ("passed", "sys.exit(0)"),
        ("passed", "sys.modules['extra'] = os"),
        ("passed", "here = os.getcwd()\nsys.path.append(os.path.join(here, 'spare'))"),
        ("passed", "os.chdir('spare')\nsys.path.append('.')"),
    ],
)
def test_python_casts_doubt_only_by_what_runs_before_the_import(verdict, source):
    main = f"import os, shutil, subprocess, sys\n{source}\nimport extra\n"
    check(verdict, SPARE | installed("tool", {"tool.py": ""}) | {"main.py": main}, "python", "main.py")


@pytest.mark.parametrize(("verdict", "first"), [("failed", "print(1)"), ("unproven", COPY)])
def test_an_earlier_python_process_counts_by_what_it_does(verdict, first):
    files = NEEDS_EXTRA | SPARE | {"first.py": f"import subprocess\n{first}\n"}
    check(verdict, files, "sh", "-c", "python first.py" + RUN)


def library(start, more=None, gone=()):
    return installed("lib", {"lib/__init__.py": start} | (more or {}), gone)


LAZY = """\
import importlib
from typing import TYPE_CHECKING
TABLE = {"Sure": ".sure"}
if False:
    TABLE["Gated"] = ".sure"
if TYPE_CHECKING:
    from .sure import Gated, Sure
def __getattr__(name):
    return getattr(importlib.import_module(TABLE[name], __name__), name) if name in TABLE else None
"""
PROBE = """\
import importlib.util
def is_vision_available():
    return importlib.util.find_spec("pictures") is not None%s
if is_vision_available():
    import pictures
"""
VENDORS = "import os, sys\nsys.path.extend([os.path.dirname(__file__) + '/_vendor'])\n"
BROKEN = installed("pictures", {"pictures.py": "import extra"})
PACKAGE_CASES = {
    "a deleted module": ("failed", "import lib.part", library("", gone=["lib/part.py"])),
    "from a package": ("failed", "from lib import part", library("", gone=["lib/part.py"])),
    "never imported": ("passed", "import lib", library("", gone=["lib/part.py"])),
    "of another release": ("failed", "import lib.part", library("")),
    "an alias": ("passed", "import lib.part", library("import sys\nsys.modules[f'{__name__}.part'] = sys")),
    "a computed alias": (
        "passed",
        "import lib.part",
        library("import sys\nfor n in ['lib.part']:\n    sys.modules[n] = sys"),
    ),
    "of a namespace": ("failed", "from cloud import storage", installed("cloud", {"cloud/other.py": ""})),
    "a private name": ("failed", "import _backend", {}),
    "a namesake in a package": ("failed", "import lib, extra", library(VENDORS, {"lib/extra.py": ""})),
    "vendored": ("passed", "import lib, extra", library(VENDORS, {"lib/_vendor/extra.py": ""})),
    "vendored by what is not imported": ("failed", "import extra", library(VENDORS, {"lib/_vendor/extra.py": ""})),
    "relative in a script": ("failed", "from . import tools", {"tools.py": ""}),
    "a lazy name": ("failed", "from lib import Sure", library(LAZY, {"lib/sure.py": "import extra"})),
    "a lazy name behind a gate": ("passed", "from lib import Gated", library(LAZY, {"lib/sure.py": "import extra"})),
    "a test that finds it": ("failed", "import lib", library(PROBE % "") | BROKEN),
    "a test that does not": ("passed", "import lib", library(PROBE % "")),
    "a test that asks more": ("passed", "import lib", library(PROBE % " and callable(1)") | BROKEN),
}


@pytest.mark.parametrize("name", PACKAGE_CASES)
def test_installed_packages_are_judged_by_what_they_hold(name):
    verdict, source, files = PACKAGE_CASES[name]
    check(verdict, files | {"main.py": source + "\n"}, "python", "main.py")


def test_a_deleted_module_names_its_package():
    _, source, files = PACKAGE_CASES["a deleted module"]
    [finding] = check("failed", files | {"main.py": source}, "python", "main.py")["findings"]
    assert finding["package"] == "lib" and "lib 1 was installed with it" in finding["message"]


@pytest.mark.parametrize(
    ("verdict", "command"),
    [
        ("passed", "uvicorn main:app"),
        ("failed", "uvicorn --reload mian:app"),
        ("failed", "uvicorn web:app"),
        ("passed", "uvicorn web:app --app-dir spare"),
        ("unproven", "gunicorn -c settings.py web:app"),
        ("unproven", "gunicorn -c settings.py"),
        ("unproven", "torchrun absent.py"),
        ("unproven", "supervisord"),
    ],
)
def test_a_launcher_needs_its_application(verdict, command):
    image = application({"main.py": "", "spare/web.py": "", "settings.py": ""}, *command.split())
    assert (
        scan(image.add(f"/opt/venv/bin/{command.split()[0]}", "#!/opt/venv/bin/python\n").write())["verdict"] == verdict
    )


def needing_library(script):
    image = Image([*TOOLS, "/sbin/ldconfig"]).library("/opt/x/lib/libx.so.1").library("/opt/y/lib/liby.so.1")
    image.add("/etc/ld.so.conf.d", None).program("/app/server", needs=["libx.so.1"]).program("/usr/bin/probe")
    return s.entrypoint(image.starts("/app/server"), script)


@pytest.mark.root
@pytest.mark.parametrize(
    ("verdict", "script"),
    [
        ("failed", "ldconfig"),
        ("failed", "ldconfig /opt/y/lib"),
        ("failed", "cp -a /opt/y/. /usr/"),
        ("failed", "export LD_LIBRARY_PATH=/opt/z; ln -s /opt/y/lib /opt/z"),
        ("failed", 'if [ -z "$(probe)" ]; then export LD_LIBRARY_PATH=/opt/y/lib:$LD_LIBRARY_PATH; fi'),
        ("passed", "ldconfig -v /opt/x/lib"),
        ("unproven", "echo /opt/x/lib > /etc/ld.so.conf.d/x.conf; ldconfig"),
        ("unproven", "cp -a /opt/x/. /usr/"),
        ("unproven", f"ln -s /opt/x/lib/libx.so.1 {SYSTEM}"),
        ("unproven", "export LD_LIBRARY_PATH=/opt/z; ln -s /opt/x/lib /opt/z"),
        ("unproven", 'if [ -z "$(probe)" ]; then export LD_LIBRARY_PATH=/opt/x/lib:$LD_LIBRARY_PATH; fi'),
    ],
)
def test_a_library_is_in_doubt_only_where_the_start_can_bring_it(verdict, script, tmp_path):
    assert scan(needing_library(script).write())["verdict"] == verdict
    assert really_starts(needing_library(script), tmp_path / "root") == (verdict != "failed")


@pytest.mark.parametrize(
    ("installer", "of_module", "of_library"),
    [
        ("pip install -r requirements.txt", "unproven", "failed"),
        ("apt-get install -y ffmpeg", "failed", "unproven"),
        ("conda env list", "failed", "failed"),
    ],
)
def test_an_installer_reaches_only_its_own_places(installer, of_module, of_library):
    for image, verdict in (application(NEEDS_EXTRA, "python", "main.py"), of_module), (s.server(["cupti"]), of_library):
        for path in ("/opt/venv/bin/pip", "/usr/bin/apt-get", "/usr/bin/conda"):
            image.program(path)
        assert scan(s.entrypoint(image, installer).write())["verdict"] == verdict


def test_a_mount_that_is_at_hand_is_read():
    target = application(
        NEEDS_EXTRA | {"extra/__init__.py": "from .part import x", "extra/part.py": "x = 1"}, "python", "main.py"
    ).write()
    for path, text in {
        "whole/main.py": "import dev.tool",
        "whole/dev/tool.py": "",
        "half/main.py": "import extra",
    }.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        Path(path).write_text(text)
    for mount, verdict in {
        "./whole:/app": "passed",
        "./half:/app": "failed",
        "./whole/main.py:/app/main.py:ro": "failed",
        "type=tmpfs,target=/app": "failed",
        "type=tmpfs,target=/app/cache": "passed",
        "./absent:/app": "unproven",
        "named:/models": "passed",
    }.items():
        assert scan(target, "--mount", mount)["verdict"] == verdict, mount
    for source, verdict in {"./whole": "passed", "./half": "failed", os.path.abspath("half"): "unproven"}.items():
        Path("compose.yaml").write_text(f"services:\n  a:\n    image: a\n    volumes: ['{source}:/app']\n")
        assert scan(target, "--deployment", "compose.yaml")["verdict"] == verdict, source
    assert "the mount at /app hides" in scan(target, "--mount", "./half:/app")["findings"][0]["notes"][-1]


def test_a_mount_that_is_read_may_hide_the_packages():
    assert ("warning", "hidden-by-mount") in verdicts(scan(s.torch().write(), "--mount", "type=tmpfs,target=/opt/venv"))


def test_a_manifest_lists_all_the_mounts():
    target = application({"main.py": ""}, "python", "/job/run.py").write()
    job = {"volumeMounts": [{"name": "job", "mountPath": "/job"}]}
    empty = {"volumes": [{"name": "job", "emptyDir": {}}]}
    filled = empty | {"initContainers": [job | {"name": "fill", "image": "other"}]}
    assert scan(target)["verdict"] == "unproven"
    assert scan(target, *s.pod())["verdict"] == "failed"
    assert scan(target, *s.pod(**job))["verdict"] == "unproven"
    assert scan(target, *s.pod(spec=empty, **job))["verdict"] == "failed"
    assert scan(target, *s.pod(spec=filled, **job))["verdict"] == "unproven"


def test_strict_fails_what_is_unproven_unless_the_policy_accepts_it():
    target = s.entrypoint(s.misplaced().program("/usr/bin/tool"), "export LD_LIBRARY_PATH=$(tool)").write()
    assert imgcheck("scan", target, status=0).stdout.splitlines()[-1].startswith("unproven")
    assert "validate --start" in imgcheck("scan", target, "--strict", status=1).stdout
    assert scan(target, "--strict", "--ignore", "library-off-path", status=0)["verdict"] == "passed"
    Path("Dockerfile").write_text("FROM base\nRUN make install\n")
    assert "unless line 2" in imgcheck("preview", "--base", s.server(["cupti"]).write(), "--strict", status=1).stdout
    imgcheck("preview", "--base", s.server().write(), "--strict", status=0)
    imgcheck("preview", "--text-only", "--strict", status=1)


def test_a_newer_release_passes_only_if_its_files_are_as_described():
    image = s.torch().add(f"{SITE}/torch/version.py", "__version__ = '9.0.0'\ncuda = '12.4'\n")
    assert scan(image.write())["verdict"] == "passed"
    report = scan(image.library(f"{SITE}/torch/lib/libtorch_new.so", needs=["libcufile.so.0"]).write())
    assert report["verdict"] == "unproven" and "description" in report["unproven"][0]["settled_by"]


@pytest.mark.parametrize(
    "command",
    [
        ["serve --key {}"],
        ["KEY={} serve"],
        ["sh", "serve --key {}"],
        ["python", "main.py --key {}"],
        ["python", "-m", "main --key {}"],
        ["https://me:{}@host/run"],
        ["{}"],
    ],
)
def test_a_command_that_is_not_found_shows_no_argument(command):
    secret = "hf_Zq8x9fK2LmPw7Rt4vB1nC3dE5"
    target = application({"main.py": ""}, *(word.format(secret) for word in command)).write()
    report = scan(target)
    assert verdicts(report) and secret not in json.dumps(report)
