"""Usage: bench_growth.py IMGCHECK [ROW...]. Prints what ten times the input costs in processor time.

Exits with 1 if a row is past its goal. The images are the tests' miniatures, so that the growth is all that is timed.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e"))
import scenes  # type: ignore[import-not-found]
from kit import elf  # type: ignore[import-not-found]

GOAL = 15
Arguments = list[str]


def environments(count: int, copy: str) -> Arguments:
    """Each has a TensorFlow that cannot load cuFFT. `copy` is where one lies, given the environment's number."""
    image = None
    for number in range(count):
        prefix = f"/opt/venv{number}"
        image = scenes.tensorflow(without=["cufft"], site=f"{prefix}/lib/python3.11/site-packages", image=image)
        scenes.python(image, prefix)
        if copy:
            image.library(copy.format(number) + "/libcufft.so.10")
    assert image
    return [image.set(PATH="/opt/venv0/bin:/usr/bin").write()]


def findings(count: int, broken: range = range(0), has_common: bool = False) -> Arguments:
    """Each program lacks a library of its own, which lies in a directory of its own, perhaps beside a common one.

    The `broken` libraries need one that is nowhere, so their cures fail.
    """
    program = elf(main="return 0;", needs=["libx0000.so", "libcudart.so.11.0"])
    library = elf("libx0000.so", needs=["libcudart.so.11.0"])
    needy = elf("libx0000.so", needs=["libcudart.so.11.0", "liby0000.so"])
    image = scenes.server()
    for number in range(count):
        ending = f"{number:04d}.so"
        image.add(f"/opt/bin/p{number}", program.replace(b"0000.so", ending.encode()))
        body = needy if number in broken else library
        image.add(f"/opt/d{number}/libx{ending}", body.replace(b"0000.so", ending.encode()))
        if has_common:
            image.library(f"/opt/d{number}/libcommon.so")
    return [image.write()]


def layers(count: int) -> Arguments:
    image = scenes.misplaced()
    for number in range(count):
        image.layer("RUN step").add(f"/{number}", "x")
    return [image.write()]


def targets(count: int) -> Arguments:
    return [scenes.misplaced().layer("RUN step").add(f"/{number}", "x").write() for number in range(count)]


def env_lines(count: int) -> Arguments:
    variables = {f"V{number}": f"/opt/v{number}" for number in range(count)}
    lines = "".join(f"ENV {name}={value}\n" for name, value in variables.items())
    Path("Dockerfile").write_text(f"FROM base AS a\n{lines}FROM a\nRUN install\nRUN install nsight\n")
    return [scenes.misplaced().set(**variables).write(), "-f", "Dockerfile"]


def fix(arguments: Arguments) -> Arguments:
    return ["fix", "--shell", *arguments]


ROWS: dict[str, tuple[int, Callable[[int], Arguments]]] = {
    "environments-no-cure": (10, lambda count: ["scan", *environments(count, "")]),
    "environments-one-cure": (10, lambda count: ["scan", *environments(count, "/opt/cufft")]),
    "environments-own-cures": (10, lambda count: ["scan", *environments(count, "/opt/venv{}/lib/cufft")]),
    "environments-fix": (10, lambda count: fix(environments(count, "/opt/venv{}/lib/cufft"))),
    "findings-scan": (10, lambda count: ["scan", *findings(count)]),
    "findings-fix": (10, lambda count: fix(findings(count))),
    "findings-common-fix": (10, lambda count: fix(findings(count, has_common=True))),
    "failing-cures-scan": (10, lambda count: ["scan", *findings(count, range(0, count, 2))]),
    "failing-cures-fix": (10, lambda count: fix(findings(count, range(0, count, 2)))),
    "layers": (100, lambda count: ["scan", *layers(count)]),
    "targets": (10, lambda count: ["scan", *targets(count)]),
    "env-lines": (100, lambda count: ["scan", *env_lines(count)]),
}


def processor_seconds(command: Arguments) -> float:
    """The best of three runs, each with an empty cache."""
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as said:
            process = subprocess.Popen([*command, "--cache-dir", cache], stdout=subprocess.DEVNULL, stderr=said)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in (0, 1):
                said.seek(0)
                raise RuntimeError(said.read().decode())
        seconds.append(usage.ru_utime + usage.ru_stime)
    return min(seconds)


def main(imgcheck: str, names: list[str]) -> int:
    if unknown := set(names) - set(ROWS):
        print(f"unknown row {min(unknown)}; the rows are {', '.join(ROWS)}", file=sys.stderr)
        return 2
    missed = False
    for name in names or ROWS:
        count, arguments = ROWS[name]
        small, large = (processor_seconds([imgcheck, *arguments(size)]) for size in (count, 10 * count))
        missed |= large > GOAL * small
        verdict = "MISSED" if large > GOAL * small else "met"
        figures = f"{count:4} in {small:6.3f} s, {10 * count:4} in {large:6.3f} s {large / small:6.1f} x"
        print(f"  {name:28} {figures}  goal {GOAL} x: {verdict}", flush=True)
    return int(missed)


if __name__ == "__main__":
    executable = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(executable, sys.argv[2:]))
