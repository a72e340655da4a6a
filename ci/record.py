#!/usr/bin/env python3
"""Installs the real packages of a case in tests/recorded/cases.toml, runs them, and records the result."""

import argparse
import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recording import roots, trim
from recording.cases import FOLDER, Case, Observation, read_cases

TABLE_INTRODUCTION = """\
# Checked releases

Each row is a real installation on Debian 12 with Python 3.11, whose own loading code was run with NVIDIA's driver
library and no GPU. Those for arm64 ran under qemu, with no driver. The tests replay the files, and require `scan` to
give an error exactly where the installation failed. This page is generated
from those [recordings](../contributing/recording.md).

| Package | Release | Installation | Really | CUDA libraries loaded, or the cause |
|---|---|---|---|---|"""


def discard(folder: Path) -> None:
    """It is renamed first, so that a later run cannot take half of it for the whole."""
    if folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            folder.rename(scratch)


@dataclass
class Recorder:
    cases: list[Case]
    chosen: list[Case]
    # Stands in for installing the chosen case.
    source: str | None
    work: Path
    keeps: bool

    def is_to_record(self, case: Case) -> bool:
        """A recording is a difference from its parent's, so it is made again with that."""
        return any(one in self.chosen for one in case.lineage())

    @contextlib.contextmanager
    def filesystem(self, case: Case, below: list[Path]) -> Iterator[list[Path]]:
        """The directories that make up the case's root, lowest first."""
        source = self.source if case in self.chosen else None
        if source and not source.startswith("oci:"):
            yield [Path(source).resolve()]
            return
        folder = self.work / f"{case.name}-{case.steps_digest()}"
        if source or not folder.exists():
            discard(folder)
            with tempfile.TemporaryDirectory(dir=self.work) as scratch:
                roots.make_filesystem(case, source, below, Path(scratch))
                Path(scratch).rename(folder)
        try:
            yield [folder / "root"] if (folder / "root").exists() else [*below, folder / "changes"]
        finally:
            if case.parent and not self.keeps:
                discard(folder)

    def record(self, case: Case, folders: list[Path], scratch: Path) -> None:
        with roots.stacked([*folders, self.work / "driver"], scratch / "run") as root:
            seen = roots.exercise(case, root, self.work / "bytecode")
        below = trim.read_layers([one.archive for one in case.lineage()[:-1]])
        # A case that fails early keeps the sources that its parent went on to run.
        sources = seen.sources | {path for path, entry in below.items() if entry.data}
        with roots.stacked(folders, scratch / "read") as root:
            release = roots.release_in(root, case.package) if case.package else ""
            trim.write_layer(case.archive, trim.trim_root(root, sources), below)
        case.save(
            Observation(
                works=not seen.failure,
                failure=seen.failure,
                libraries=seen.libraries,
                package=case.package,
                release=release,
                module=case.module,
                environment=case.environment(),
                layers=[one.archive.name for one in case.lineage()],
                made_from=case.digest(),
            )
        )
        print(f"{case.name} ({case.archive.stat().st_size >> 10} KiB): {seen.failure or 'works'}", flush=True)

    def visit(self, case: Case, below: list[Path]) -> None:
        with self.filesystem(case, below) as folders, tempfile.TemporaryDirectory(dir=self.work) as scratch:
            if self.is_to_record(case):
                self.record(case, folders, Path(scratch))
            for child in self.cases:
                leads_to_chosen = any(child in one.lineage() for one in self.chosen)
                if child.parent is case and (leads_to_chosen or self.is_to_record(child)):
                    self.visit(child, folders)


def print_table(cases: list[Case]) -> None:
    print(TABLE_INTRODUCTION)
    for case in cases:
        seen = case.observation()
        outcome = f"works | {len(seen.libraries)}" if seen.works else f"fails | `{case.culprit}`"
        if case.package:
            print(f"| {case.package} | {seen.release} | {case.about} | {outcome} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="recorded with all the cases that build on it")
    parser.add_argument(
        "--from", dest="source", metavar="ROOT", help="a directory or oci:DIR[:TAG] that has the case installed"
    )
    parser.add_argument("--work", type=Path, default=FOLDER.parents[1] / "build/recording", help="needs about 10 GB")
    parser.add_argument("--keep", action="store_true", help="keeps what it installs there, for the next run")
    parser.add_argument(
        "--table", action="store_true", help="prints docs/reference/releases.md, and fails if a recording is stale"
    )
    arguments = parser.parse_args()
    cases = read_cases()
    if arguments.table:
        return print_table(cases)
    chosen = [case for case in cases if case.name in arguments.names]
    if not chosen or len(chosen) != len(set(arguments.names)):
        parser.error(f"name some of these cases: {', '.join(case.name for case in cases)}")
    if arguments.source and len(chosen) != 1:
        parser.error("--from takes one case")
    work = arguments.work.resolve()
    roots.prepare(work)
    recorder = Recorder(cases, chosen, arguments.source, work, arguments.keep)
    for case in chosen if arguments.source else cases:
        if arguments.source or any(case is one.lineage()[0] for one in chosen):
            recorder.visit(case, [])


if __name__ == "__main__":
    main()
