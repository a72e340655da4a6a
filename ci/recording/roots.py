"""Makes the real root filesystem of a case, and runs its exercise there."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recording.cases import SITE, Case

CUDA_LIBRARY = re.compile(r"/\S*/lib(?:cu(?!rl|rses|da\.so)|nv(?!idia|pl_)|nccl)[^/\s]*\.so[.\d]*$", re.MULTILINE)
# Sources are logged as they start, since a library that cannot load often aborts the process.
HARNESS = """
import os, sys
log = open("/tmp/sources", "w", buffering=1)
sys.addaudithook(lambda event, given: event == "exec" and print(getattr(given[0], "co_filename", ""), file=log))
try:
    exec(sys.argv[1], {})
except Exception as error:
    print(f"{type(error).__name__}: {' '.join(str(error).split())}", file=sys.stderr, flush=True)
    os._exit(1)
with open("/tmp/maps", "w") as maps:
    maps.write(open(f"{sys.argv[2]}/self/maps").read())
os._exit(0)
"""


@dataclass
class Exercised:
    # The last line of its complaint, or empty if it worked.
    failure: str
    libraries: list[str]
    sources: set[str]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def entering(root: Path, variables: list[str]) -> list[str]:
    """What precedes a program of the root. One for Arm runs under qemu, and so cannot start another."""
    emulator = []
    if (root / "usr/lib/aarch64-linux-gnu").exists():
        emulator = ["/tmp/qemu"]
        shutil.copy("/usr/bin/qemu-aarch64-static", root / "tmp/qemu")
    return ["env", "-i", *variables, "/usr/sbin/chroot", str(root), *emulator]


def inside(root: Path, *command: str) -> None:
    run(*entering(root, ["PATH=/usr/sbin:/usr/bin", f"SITE={SITE}"]), *command)


@contextlib.contextmanager
def stacked(lowers: list[Path], upper: Path) -> Iterator[Path]:
    """Mounts directories over each other, lowest first. All changes land in `upper`."""
    with tempfile.TemporaryDirectory(dir=upper.parent) as scratch:
        root, work, empty = (Path(scratch, name) for name in ("root", "work", "empty"))
        for folder in (root, work, empty, upper):
            folder.mkdir(exist_ok=True)
        lower = ":".join(map(str, [*reversed(lowers), empty]))
        run("mount", "-t", "overlay", "overlay", "-o", f"lowerdir={lower},upperdir={upper},workdir={work}", root)
        try:
            yield root
        finally:
            run("umount", "--recursive", root)


def install_base(root: Path, architecture: str) -> None:
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm", "Label: Debian").split()[0]
    foreign = [] if architecture == "amd64" else ["--foreign", f"--arch={architecture}"]
    run("debootstrap", *foreign, "--variant=minbase", "--include=python3", "bookworm", root, mirror)
    for package in sorted(root.glob("var/cache/apt/archives/*.deb")) if foreign else []:
        run("sh", "-ec", 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"', package, root)
    inside(root, "/usr/bin/python3", "-m", "venv", "--without-pip", "/opt/venv")


def pip_install(root: Path, *arguments: str | Path) -> None:
    """The environment's link to /usr/bin/python3 leads to this machine's, which is of the same Debian."""
    quiet = ["-q", "--root-user-action=ignore", "--no-warn-script-location", "--no-warn-conflicts"]
    plain = ["--no-cache-dir", "--no-compile", "--only-binary=:all:"]
    pip: list[str | Path] = [sys.executable, "-m", "pip", "--python", root / "opt/venv/bin/python", "install"]
    if (root / "usr/lib/aarch64-linux-gnu").exists():
        tags = [f"--platform=manylinux{glibc}_aarch64" for glibc in ["2014", *(f"_2_{n}" for n in range(17, 37))]]
        pip += [*tags, f"--target={root}{SITE}"]
    run(*pip, *quiet, *plain, *arguments)


def install_debian_packages(root: Path, names: list[str]) -> None:
    """Just these, without their dependencies."""
    with tempfile.TemporaryDirectory(dir=root) as folder:
        subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *names], cwd=folder, check=True)
        inside(root, "dpkg", "--install", *(f"/{file.relative_to(root)}" for file in Path(folder).iterdir()))


def install_toolkit(root: Path, wheels: list[str]) -> None:
    """Lays the content of NVIDIA's wheels out as a system toolkit."""
    home = root / "usr/local/cuda"
    with tempfile.TemporaryDirectory(dir=root) as unpacked:
        pip_install(root, "--no-deps", "--target", unpacked, *wheels)
        for part in Path(unpacked).glob("nvidia/*/*/"):
            target = home / ("lib64" if part.name == "lib" else part.name)
            shutil.copytree(part, target, ignore=shutil.ignore_patterns("*.py"), dirs_exist_ok=True)
    (root / "etc/ld.so.conf.d/cuda.conf").write_text("/usr/local/cuda/lib64\n")
    inside(root, "/usr/sbin/ldconfig")


def install(case: Case, root: Path) -> None:
    """Adds the case's own steps to its parent's filesystem."""
    if not case.parent:
        install_base(root, case.architecture)
    if case.apt:
        install_debian_packages(root, case.apt)
    if case.toolkit:
        install_toolkit(root, case.toolkit)
    if case.pip:
        pip_install(root, *case.pip)
    if case.setup and case.architecture == "amd64":
        inside(root, "sh", "-ec", case.setup)
    elif case.setup:
        run("env", f"SITE={root}{SITE}", "sh", "-ec", case.setup)


def unpack_image(layout: Path, tag: str, root: Path) -> None:
    def blob(descriptor: dict[str, str]) -> Path:
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    entries = json.loads((layout / "index.json").read_text())["manifests"]
    named = [one for one in entries if tag in ("", one.get("annotations", {}).get("org.opencontainers.image.ref.name"))]
    if len(named) != 1:
        raise SystemExit(f"{layout} has {len(named)} images called `{tag}`")
    for layer in json.loads(blob(named[0]).read_text())["layers"]:
        names = run("tar", "-xvf", blob(layer), "--keep-directory-symlink", "-C", root)
        if re.search(r"(^|/)\.wh\.", names, re.MULTILINE):
            raise SystemExit("a layer of this image deletes files: unpack it with umoci, and name the directory")


def make_filesystem(case: Case, image: str | None, below: list[Path], folder: Path) -> None:
    """Leaves in `folder` either a whole `root`, or the `changes` to what is below."""
    if image:
        layout, _, tag = image.removeprefix("oci:").partition(":")
        (folder / "root").mkdir()
        unpack_image(Path(layout), tag, folder / "root")
    elif case.parent:
        with stacked(below, folder / "changes") as root:
            install(case, root)
    else:
        install(case, folder / "root")


def fetch_driver(folder: Path) -> None:
    """NVIDIA's real user-mode driver, which loads without a GPU and then reports that there is none."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        prefix = Path(scratch, "prefix")
        create = ["micromamba", "create", "-qy", "--no-deps", "--always-copy", "-r", scratch, "-c", "conda-forge"]
        run(*create, "-p", prefix, "cuda-compat-impl=595.45.04")
        libraries = Path(scratch, "root/usr/lib/x86_64-linux-gnu")
        libraries.mkdir(parents=True)
        for library in prefix.rglob("lib*.so*"):
            library.rename(libraries / library.name)
        Path(scratch, "root").rename(folder)


def exercise(case: Case, root: Path, bytecode: Path) -> Exercised:
    """`root` is a throwaway, and has the driver's files. `bytecode` saves later runs from compiling the sources."""
    bytecode.mkdir(exist_ok=True)
    run("mount", "--bind", bytecode, root / "var/cache")
    inside(root, "/usr/sbin/ldconfig")
    # Libraries for Arm crash on the /proc/cpuinfo of another processor.
    proc = "/proc" if case.architecture == "amd64" else "/mnt"
    run("mount", "--mkdir", "-t", "proc", "proc", f"{root}{proc}")
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", root / "sys")
    code = f"import {case.module}\n{case.exercise}" if case.module else case.exercise
    python = ["/opt/venv/bin/python", "-X", "pycache_prefix=/var/cache", "-c", HARNESS, code, proc]
    command = ["unshare", "--net", *entering(root, case.environment()), *python]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    sources = set((root / "tmp/sources").read_text().splitlines())
    if result.returncode != 0:
        return Exercised(([f"status {result.returncode}"] + result.stdout.strip().splitlines())[-1][:500], [], sources)
    return Exercised("", sorted(set(CUDA_LIBRARY.findall((root / "tmp/maps").read_text()))), sources)


def release_in(root: Path, package: str) -> str:
    wanted = re.sub(r"[-_.]+", "_", package).lower()
    for folder in Path(f"{root}{SITE}").glob("*.dist-info"):
        name, _, release = folder.stem.partition("-")
        if name.lower() == wanted:
            return release
    raise SystemExit(f"{package} is not installed")


def prepare(work: Path) -> None:
    """Runs the script again with mounts of its own, so that none outlives it, and fetches the driver."""
    if os.geteuid() != 0:
        raise SystemExit("this needs root, for chroot and overlay mounts")
    if "IMGCHECK_OWN_MOUNTS" not in os.environ:
        command = ["unshare", "--mount", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {"IMGCHECK_OWN_MOUNTS": "1"})
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "driver").exists():
        fetch_driver(work / "driver")
