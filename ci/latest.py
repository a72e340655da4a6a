"""Installs the newest releases in ci/latest.toml, runs their loading code, and compares that with the scan."""

import argparse
import fnmatch
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recording import roots
from recording.cases import SITE, Case, read_cases


@dataclass
class Trial:
    """What really happened in one filesystem, and what the scan said of it."""

    seen: roots.Exercised
    report: dict[str, Any]

    def findings(self, *severities: str) -> list[dict[str, Any]]:
        return [one for one in self.report["findings"] if one["severity"] in severities]

    def errors(self) -> str:
        return "; ".join(one["message"] for one in self.findings("error"))


@dataclass
class Comparer:
    imgcheck: Path
    work: Path
    cases: list[Case]
    chosen: list[Case]

    def attempt(self, case: Case, folders: list[Path], without: str = "") -> Trial:
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            with roots.stacked(folders, Path(scratch, "changes")) as root:
                if without:
                    Path(f"{root}{without}").unlink()
                variables = [f"--env={variable}" for variable in case.environment()]
                start = json.dumps(["python", "-c", f"import {case.module}"])
                scan = [self.imgcheck, "scan", f"rootfs:{root}", "--format=json", f"--entrypoint={start}", *variables]
                output = subprocess.run(list(map(str, scan)), stdout=subprocess.PIPE, text=True).stdout
            layers = [*folders, Path(scratch, "changes"), self.work / "driver"]
            with roots.stacked(layers, Path(scratch, "run")) as root:
                return Trial(roots.exercise(case, root, self.work / "bytecode"), json.loads(output)["images"][0])

    def compare_whole(self, case: Case, folders: list[Path]) -> Iterator[str]:
        trial = self.attempt(case, folders)
        predicted = {library["path"] for one in trial.report["programs"] for library in one["libraries"]}
        if trial.seen.failure:
            yield f"its loading code fails with nothing deleted: {trial.seen.failure}"
        elif trial.report["verdict"] != "passed":
            yield f"it works, and has not passed: {trial.errors() or trial.report['unproven']}"
        for path in trial.seen.libraries:
            if path not in predicted and not fits(path, case.unforeseen):
                yield f"it loads {path}, which the scan does not predict"

    def compare_without(self, case: Case, folders: list[Path], path: str) -> Iterator[str]:
        trial, name = self.attempt(case, folders, path), Path(path).name
        is_named = name.partition(".so")[0] in json.dumps(trial.findings("error", "warning"))
        if trial.seen.failure and not is_named:
            yield f"without {name} it fails ({trial.seen.failure}), and no finding names that"
        if not trial.seen.failure and trial.errors() and not fits(path, case.only_on_gpu):
            yield f"without {name} it works, and the scan says: {trial.errors()}"

    def compare(self, case: Case, folders: list[Path]) -> int:
        files = (
            f"/{file.relative_to(folders[-1])}" for file in sorted(folders[-1].rglob("lib*.so*")) if file.is_file()
        )
        libraries = [path for path in files if roots.CUDA_LIBRARY.fullmatch(path) and is_nvidias(path)]
        differences = list(self.compare_whole(case, folders))
        for path in [] if any("nothing deleted" in one for one in differences) else libraries:
            differences += self.compare_without(case, folders, path)
        release = roots.release_in(folders[-1], case.package)
        print(f"{case.package} {release}: {len(libraries)} libraries deleted in turn, {len(differences)} differences")
        print("".join(f"  {one}\n" for one in differences), end="", flush=True)
        return len(differences)

    def visit(self, case: Case, below: list[Path]) -> int:
        """Returns the number of differences in the case and in those that build on it."""
        if not any(case in one.lineage() for one in self.chosen):
            return 0
        with tempfile.TemporaryDirectory(dir=self.work) as scratch:
            try:
                roots.make_filesystem(case, None, below, Path(scratch))
            except subprocess.CalledProcessError:
                print(f"{case.name} cannot be installed", flush=True)
                return 1
            folders = [*below, Path(scratch, "changes" if below else "root")]
            differences = self.compare(case, folders) if case in self.chosen else 0
            return differences + sum(self.visit(child, folders) for child in self.cases if child.parent is case)


def fits(path: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatch(Path(path).name, pattern) for pattern in patterns)


def is_nvidias(path: str) -> bool:
    """A package's own libraries may have such names too."""
    return not path.startswith(SITE) or fnmatch.fnmatch(path, f"{SITE}/nvidia/*") or "_libs/" in path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="all, if none is named")
    parser.add_argument("--imgcheck", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("build/recording"), help="needs about 10 GB")
    arguments = parser.parse_args()
    cases = read_cases(Path(__file__).with_suffix(".toml"))
    if unknown := set(arguments.names) - {case.name for case in cases}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    chosen = [case for case in cases if case.package and case.name in (arguments.names or [case.name])]
    work = arguments.work.resolve()
    roots.prepare(work)
    raise SystemExit(Comparer(arguments.imgcheck.resolve(), work, cases, chosen).visit(cases[0], []) > 0)


if __name__ == "__main__":
    main()
