"""A root directory with this machine's real Python, shells and packages, in which commands and imgcheck are run."""

import importlib.metadata
import re
import shutil
import sys
import sysconfig
from pathlib import Path

from kit import IMGCHECK, SYSTEM, Image, Owned, run
from test_validate import with_stand_in

SITE = f"/opt/venv/lib/python{sysconfig.get_python_version()}/site-packages"
# The root and /tmp are mounts of their own, so that one can be made read-only.
ENTER = """mount --bind "$0" "$0" && mount --bind "$0/tmp" "$0/tmp" && mount -t proc proc "$0/proc" &&
ip link set lo up && exec /usr/sbin/chroot "$0" /usr/bin/env -C /app "$@" """


def make_root(folder):
    interpreter = Path(sys.executable).resolve()
    library = Path(sysconfig.get_path("stdlib"))
    image = with_stand_in(Image(["/bin/bash", "/bin/dash", "/usr/bin/env", "/usr/bin/sleep", "/usr/bin/mkdir"]))
    image.add("/imgcheck", Path(IMGCHECK).read_bytes()).add("/proc", None).link("/usr/bin/sh", "dash")
    image.add("/tmp", Owned(None, 0o1777)).add("/dev", None).add("/app", None)
    image.add(str(interpreter), interpreter.read_bytes()).link("/opt/venv/bin/python", str(interpreter))
    image.add("/opt/venv/pyvenv.cfg", f"home = {interpreter.parent}\n").add(SITE, None)
    needed = re.findall(r"=> (/\S+)", run("ldd", interpreter, *library.glob("lib-dynload/*.so")).stdout)
    for path in {
        *needed,
        *(
            f"{SYSTEM}/{name}"
            for name in ("librt.so.1", "libpthread.so.0", "libz.so.1", "libgcc_s.so.1", "libutil.so.1")
        ),
    }:
        image.add(f"{SYSTEM}/{Path(path).name}", Path(path).read_bytes())
    root = image.unpack(folder)
    root.chmod(0o755)
    run("cp", "-a", "/dev/null", "/dev/urandom", root / "dev")
    ignored = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-*")
    shutil.copytree(library, f"{root}{library}", ignore=ignored)
    return root


def install(root, *names):
    """Copies packages of the tests' own environment, with their scripts."""
    for name in names:
        for file in importlib.metadata.files(name):
            target = Path(f"{root}{SITE}/{file}")
            if ".alt." in file.name or not file.locate().exists():
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), target)
            if str(file).startswith("..") and target.read_bytes().startswith(b"#!"):
                target.write_text("#!/opt/venv/bin/python\n" + target.read_text().partition("\n")[2])


def with_requirements(*names):
    found = list(names)
    for name in found:
        for line in importlib.metadata.requires(name) or []:
            needed = re.match(r"[\w.-]+", line)[0].lower().replace("_", "-")
            if needed not in found and ("extra" not in line) and any(importlib.metadata.distributions(name=needed)):
                found.append(needed)
    return found


def write(root, files):
    for path, text in files.items():
        file = root / (path.lstrip("/") if path.startswith("/") else f"app/{path}")
        file.parent.mkdir(parents=True, exist_ok=True)
        # It may be a hard link that other tests share.
        file.unlink(missing_ok=True)
        file.write_text(text)
        file.chmod(0o755)


def entering(root, *command):
    """The command line that runs this in /app, with no network but its own loopback."""
    return ["unshare", "-mn", "sh", "-c", ENTER, root, *command]


def environment(**variables):
    return {"PATH": "/opt/venv/bin:/usr/bin:/usr/sbin", "PYTHONDONTWRITEBYTECODE": "1"} | variables


def inside(root, *command, **variables):
    return run(*entering(root, *command), check=False, env=environment(**variables), timeout=120)
