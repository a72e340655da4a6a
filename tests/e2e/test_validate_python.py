"""`validate` with this machine's real Python, and real CuPy, NumPy and NVRTC. The driver is the stand-in."""

import json
from pathlib import Path

import pytest
import scenes as s
from kit import SYSTEM, Image, elf, run
from real_python import SITE, inside, install

pytestmark = pytest.mark.root


def validate(root, image, *flags, source=None):
    """The exit status, and the stages by name and subject."""
    if source is not None:
        image.add("/app/main.py", source)
        flags += ("--entrypoint", "python /app/main.py")
    image.layers.pop(0)
    image.unpack(root)
    script = 'mount -t proc proc "$0/proc" && exec /usr/sbin/chroot "$0" /imgcheck validate --format json "$@"'
    result = run("unshare", "-m", "sh", "-c", script, root, *flags, check=False, env={"PATH": "/opt/venv/bin:/usr/bin"})
    stages = json.loads(result.stdout)["stages"]
    return result.returncode, {(one["name"], one["subject"]): one for one in stages}


def package(name, source="", image=None, files=()):
    image = (image or Image()).add(f"{SITE}/{name}/__init__.py", source)
    return s.wheel(image, name, "1.0", [f"{name}/{file}" for file in ("__init__.py", *files)], site=SITE)


def gpu_package(name, source=None, image=None, **options):
    source = source or "import ctypes\nctypes.CDLL(__path__[0] + '/libkernels.so')"
    image = package(name, source, image, ["libkernels.so"])
    return image.library(f"{SITE}/{name}/libkernels.so", **{"code": ["sm_90"]} | options)


def test_real_cupy_loads_what_the_scan_predicts(root):
    install(root, "cupy-cuda13x", "cuda-pathfinder", "numpy", "nvidia-cuda-nvrtc")
    _, stages = validate(root, Image(), source="import numpy\nimport cupy")
    assert stages["load", "main.py"]["status"] == "passed", stages["load", "main.py"]
    cupy = stages["load", "CuPy 14.2.0"]
    assert f"{SITE}/nvidia/cu13/lib/libnvrtc.so.13" in cupy["files"]
    assert cupy["status"] == "failed" and "math fails" in cupy["detail"] and "libcublas" in cupy["detail"]
    assert "`--require math` was not given" in cupy["tolerated"]
    assert stages["prediction", "CuPy 14.2.0"]["status"] == "passed"


def test_other_packages_are_imported_in_order_and_the_application_is_not_run(root):
    note = "with open('/tmp/ran', 'a') as log: log.write(__name__ + ' ')\n"
    image = package("first", note, package("second", note, package("later", note, package("broken", "1 / 0"))))
    image.add("/app/helper.py", note + "import second")
    source = note + "import first\ntry:\n    import broken\nexcept Exception:\n    pass\n"
    source += "import helper\ndef f():\n    import later"
    status, stages = validate(root, image, source=source)
    assert (status, stages["load", "main.py"]["status"]) == (0, "passed")
    assert (root / "tmp/ran").read_text() == "first second "


def test_an_installed_application_is_not_run_either(root):
    image = package("service", "raise SystemExit('it ran')\nimport first", package("first"))
    image.add(f"{SITE}/service/__main__.py", "import first").add(f"{SITE}/service-1.0.dist-info/direct_url.json", "{}")
    status, stages = validate(root, image, "--entrypoint", "python -m service")
    assert status == 0, stages


def test_the_cause_that_a_package_swallowed_is_given(root):
    source = "import ctypes\nfor name in ('/libio.so', '/libkernels.so'):\n"
    source += "    try:\n        ctypes.CDLL(__path__[0] + name)\n    except OSError:\n        pass\n"
    image = gpu_package("frames", source + "ctypes.CDLL('libkernels.so')", needs=["libio.so"])
    image.library(f"{SITE}/frames/libio.so", needs=["libpack.so.4"])
    status, stages = validate(root, image, source="import frames")
    assert status == 1 and "caused by libpack.so.4: cannot open" in stages["load", "main.py"]["detail"]


def test_a_package_that_loads_nothing_has_not_passed(root):
    image = gpu_package("frames", "pass", gpu_package("whole", "pass"), needs=["libio.so"])
    status, stages = validate(root, image, "--entrypoint", "python")
    assert [stages["load", f"{name} 1.0"]["status"] for name in ("frames", "whole")] == ["skipped", "passed"]
    assert status == 0 and "cannot be opened directly: OSError: libio.so" in stages["load", "frames 1.0"]["detail"]


def test_a_missing_module_fails_the_package_that_needs_it(root):
    status, stages = validate(root, gpu_package("cudaframes", "import arrow"), "--entrypoint", "python")
    assert status == 1 and "No module named 'arrow'" in stages["load", "cudaframes 1.0"]["detail"]


def test_imports_are_made_as_the_images_user(root):
    Path(f"{root}{SITE}/secret").mkdir(mode=0o700)
    Path(f"{root}{SITE}/secret/__init__.py").touch()
    Path(f"{root}{SITE}/secret/core.py").touch()
    assert validate(root, Image(), source="import secret.core")[0] == 0
    status, stages = validate(root, Image(), "--user", "1234", source="import secret.core")
    assert status == 1 and "secret: Permission denied for user 1234" in json.dumps(list(stages.values()))


def test_a_module_is_imported_as_its_package_offers_it(root):
    source = "import ctypes, importlib\ndef __getattr__(name):\n    ctypes.CDLL('/opt/libhidden.so')\n"
    source += "    return importlib.import_module('lazy.' + name)"
    image = package("lazy", source).add("/opt/libhidden.so", elf("libhidden.so"))
    image.add(f"{SITE}/lazy/blas.py", "import ctypes\nctypes.CDLL('libhid' + 'den.so')")
    assert validate(root, image, source="from lazy import blas")[1]["load", "main.py"]["status"] == "passed"


def test_packages_share_the_commands_imports_and_cannot_help_or_harm_each_other(root):
    image = package("heavy", "with open('/tmp/ran', 'a') as log: log.write('once')")
    opens = "import heavy, ctypes\n%s\nctypes.CDLL(__path__[0] + '/libkernels.so')"
    gpu_package("a_helps", opens % "ctypes.CDLL('/opt/libhidden.so')", image, needs=["libhidden.so"])
    gpu_package("b_needs", opens % "", image, needs=["libhidden.so"]).add("/opt/libhidden.so", elf("libhidden.so"))
    gpu_package("c_aborts", "import os\nos.abort()", image)
    gpu_package("d_works", opens % "", image)
    status, stages = validate(root, image, source="import heavy")
    loads = [stages["load", f"{name} 1.0"] for name in ("a-helps", "b-needs", "c-aborts", "d-works")]
    assert [one["status"] for one in loads] == ["passed", "failed", "failed", "passed"]
    assert "SIGABRT" in loads[2]["detail"] and "nothing shows that the command uses" in loads[2]["tolerated"]
    # The one that crashed is tried again in a process of its own.
    assert (status, (root / "tmp/ran").read_text()) == (0, "onceonce")


@pytest.mark.parametrize("user", ["0", "1000"])
def test_a_source_is_compiled_once_for_all_packages_and_nothing_is_left(root, user):
    # Python warns of `is` with a literal while it compiles, and not when it runs the result.
    image = package("shared", "x = 1 is 1")
    counts = "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n    import shared\n"
    counts += "assert len(seen) == %d\nimport ctypes\nctypes.CDLL(__path__[0] + '/libkernels.so')"
    gpu_package("a_first", counts % 1, image)
    gpu_package("b_second", counts % 0, image)
    (root / "tmp").mkdir(exist_ok=True)
    _, stages = validate(root, image, "--user", user)
    assert [stages["load", f"{name} 1.0"]["status"] for name in ("a-first", "b-second")] == ["passed", "passed"]
    assert not [*(root / "tmp").iterdir(), *Path(f"{root}{SITE}").rglob("*.pyc")]


def test_a_warning_about_another_library_excuses_nothing(root):
    image = gpu_package("cudaframes", "raise RuntimeError('no kernel image is available for execution on the device')")
    image.library(f"{SITE}/cudaframes/comm.abi3.so", needs=["libnccl.so.2"])
    status, stages = validate(root, image, source="import cudaframes")
    assert status == 1 and "tolerated" not in stages["load", "cudaframes 1.0"]


def test_only_an_import_that_fails_for_want_of_the_driver_is_skipped(root):
    Path(f"{root}{SYSTEM}/libcuda.so.1").unlink()
    remark = "import sys\nprint('libcuda.so.1: cannot open shared object file', file=sys.stderr)\nimport arrow"
    image = gpu_package("cudalinked", None, gpu_package("cudaframes", remark), needs=["libcuda.so.1"])
    _, stages = validate(root, image, "--entrypoint", "python")
    assert [stages["load", f"{name} 1.0"]["status"] for name in ("cudalinked", "cudaframes")] == ["skipped", "failed"]


def test_a_part_of_the_driver_counts_only_if_the_command_needs_it(root):
    image = gpu_package("cudavideo", "import ctypes\nctypes.CDLL('libnvidia-' + 'encode.so.1')")
    status, stages = validate(root, image.copy(), "--entrypoint", "python")
    assert status == 0 and "`video`" in stages["load", "cudavideo 1.0"]["tolerated"]
    assert validate(root, image.copy(), source="import cudavideo")[0] == 1
    Path(f"{root}{SYSTEM}/libcuda.so.1").unlink()
    status, stages = validate(root, image, source="import cudavideo")
    assert (status, stages["load", "main.py"]["status"]) == (0, "skipped")


def test_two_packages_of_one_distribution_are_told_apart(root):
    image = Image()
    for name in ("left", "right"):
        image.add(f"{SITE}/{name}/__init__.py", "import ctypes\nctypes.CDLL(__path__[0] + '/libkernels.so')")
        image.library(f"{SITE}/{name}/libkernels.so", code=["sm_90" if name == "left" else "sm_80"])
    s.wheel(image, "both", "1.0", [f"{name}/libkernels.so" for name in ("left", "right")], site=SITE)
    _, stages = validate(root, image)
    assert [stages["load", f"both 1.0 ({name})"]["status"] for name in ("left", "right")] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("main", "library", "status"),
    [
        ("import os\nos.environ['MODE'] = '1'\nimport lib", "import os\nos.environ['MODE']", 0),
        ("import os\nimport lib\nprint(os.getcwd())", "import os\nos.environ['MODE']", 1),
        ("import sys\nsys.path.insert(0, '/app/vendor')\nimport lib", "import helper", 0),
        ("import lib\nlib.setup()\nimport lib.models", "import os\ndef setup(): os.environ['READY'] = '1'", 0),
        ("import lib.models\nlib.setup()", "def setup(): pass", 1),
        ("from lib import gone", "globals()['here'] = 1", 1),
        ("from lib import here", "globals()['here'] = 1", 0),
        ("import lib\nimport vendor.gone", "", 1),
    ],
)
def test_the_load_stage_fails_only_what_the_application_would(root, main, library, status):
    image = package("lib", library).add(f"{SITE}/lib/models.py", "import os\nos.environ['READY']")
    image.add("/app/vendor/__init__.py").add("/app/vendor/helper.py")
    assert validate(root, image, source=main)[0] == status
    assert min(inside(root, "python", "/app/main.py").returncode, 1) == status


def test_a_missing_module_is_not_put_down_to_another_finding_on_the_package(root):
    source = "exec('import typing_extensions')\nimport ctypes\nctypes.CDLL(__path__[0] + '/libkernels.so')"
    _, stages = validate(root, gpu_package("fast", source, needs=["libgone.so.1"]), source="import fast")
    assert "typing_extensions" in stages["load", "main.py"]["detail"]
    assert "libgone" not in stages["load", "main.py"]["detail"]
