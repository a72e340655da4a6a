"""Base images and calls that the tests of `preview` share."""

import functools
import json
import sys
from pathlib import Path

from kit import Image, elf, imgcheck

VENV = "FROM base\nRUN python3 -m venv /opt/venv\nENV PATH=/opt/venv/bin:$PATH\n"
# pip and uv are the oracles, so the images have the Python that runs the tests.
MINOR = sys.version_info.minor
PYTHON, CP, NEXT_CP = f"python3.{MINOR}", f"cp3{MINOR}-cp3{MINOR}", f"cp3{MINOR + 1}-cp3{MINOR + 1}"
MODULE = f"_C.cpython-3{MINOR}-x86_64-linux-gnu.so"
UV = Path(sys.executable).with_name("uv")
MISSING = [("error", "missing-library")]
LOWERED = [("warning", "missing-library")]


def python_image():
    """Debian's real Python, with enough of its library to run pip."""
    image = (
        Image(["/usr/bin/sh", f"/usr/bin/{PYTHON}"])
        .link("/usr/bin/python3", PYTHON)
        .add("/etc/debian_version", "12\n")
        .set(PATH="/usr/bin")
    )
    for path in [*Path(f"/usr/lib/{PYTHON}").rglob("*"), *Path("/usr/share/python-wheels").glob("*")]:
        if path.is_file() and not {"__pycache__", "test"} & set(path.parts) and "/config-" not in str(path):
            image.add(str(path), path.read_bytes())
    return image


def small_python_image():
    """The same, with only so much of the library as the tests import."""
    image = Image().program(f"/usr/bin/{PYTHON}").link("/usr/bin/python3", PYTHON).set(PATH="/usr/bin")
    return image.add(f"/usr/lib/{PYTHON}/os.py", "x = 1\n")


@functools.cache
def base(sources=""):
    return small_python_image().program("/usr/bin/uv").add("/etc/apt/sources.list", sources).write()


def write(files):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)


def preview(dockerfile, *flags, image=None, status=None):
    write({"Dockerfile": dockerfile})
    result = imgcheck("preview", "--base", image or base(), "--format", "json", *flags, status=status)
    return result.stderr if status == 2 else json.loads(result.stdout)["images"][0]


def native(index, name="fast", version="1", needs=("libnuma.so.1",), **options):
    files = {f"{name}/__init__.py": "from . import _C\n", f"{name}/{MODULE}": elf(needs=needs)}
    return index.wheel(name, version, files, tag=f"{CP}-manylinux2014_x86_64", **options)


def starts(module):
    return f'\nCMD ["python", "-c", "import {module}"]\n'


def with_programs(*names):
    return VENV + f"RUN for name in {' '.join(names)}; do cp /usr/bin/uv /usr/bin/$name; done\n"


def versions(report):
    return {one["name"]: one["version"] for one in report["packages"] if one["name"] not in ("pip", "setuptools")}


def setup_script(name, more=""):
    return f"from setuptools import *\nopen('/dev/null/ran', 'w')\nsetup(name='{name}', version='1', {more})\n"
