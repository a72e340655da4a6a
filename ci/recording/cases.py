"""The entries of tests/recorded/cases.toml, and what was observed for each."""

import dataclasses
import hashlib
import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "tests/recorded"
FORMAT = 1
SITE = "/opt/venv/lib/python3.11/site-packages"
INHERITED = ("package", "module", "exercise", "env")


@dataclass
class Observation:
    """What really happened when a case's exercise ran."""

    works: bool
    failure: str
    libraries: list[str]
    package: str
    release: str
    module: str
    environment: list[str]
    # The recordings that make up the filesystem, lowest first.
    layers: list[str]
    # Changes with the entry, and with the recordings below this one.
    made_from: str
    format: int = FORMAT


@dataclass
class Case:
    name: str
    about: str
    parent: "Case | None" = None
    architecture: str = "amd64"
    package: str = ""
    module: str = ""
    exercise: str = ""
    env: dict[str, str] = field(default_factory=dict)
    apt: list[str] = field(default_factory=list)
    pip: list[str] = field(default_factory=list)
    toolkit: list[str] = field(default_factory=list)
    setup: str = ""
    culprit: str = ""
    depends_on_imports: bool = False
    unforeseen: list[str] = field(default_factory=list)
    only_on_gpu: list[str] = field(default_factory=list)

    @property
    def archive(self) -> Path:
        return FOLDER / f"{self.name}.tar.zst"

    @property
    def notes(self) -> Path:
        return FOLDER / f"{self.name}.json"

    def lineage(self) -> list["Case"]:
        """From the base to this case."""
        return [*(self.parent.lineage() if self.parent else []), self]

    def environment(self) -> list[str]:
        variables = {"PATH": "/opt/venv/bin:/usr/local/cuda/bin:/usr/sbin:/usr/bin", "HOME": "/root"} | self.env
        return [f"{name}={value.replace('$SITE', SITE)}" for name, value in variables.items()]

    def steps_digest(self) -> str:
        steps = [[case.apt, case.toolkit, case.pip, case.setup] for case in self.lineage()]
        return hashlib.sha256(json.dumps(steps).encode()).hexdigest()[:16]

    def digest(self) -> str:
        inputs = [self.package, self.module, self.exercise, self.env, self.apt, self.pip, self.toolkit, self.setup]
        below = b"".join(case.archive.read_bytes() for case in self.lineage()[:-1])
        return hashlib.sha256(json.dumps(inputs).encode() + below).hexdigest()[:16]

    def save(self, observation: Observation) -> None:
        write_whole(self.notes, (json.dumps(dataclasses.asdict(observation), indent=2) + "\n").encode())

    def observation(self) -> Observation:
        """Fails if the recording is absent or stale."""
        observation = Observation(**json.loads(self.notes.read_text())) if self.notes.exists() else None
        if not observation or observation.made_from != self.digest():
            raise SystemExit(f"{self.name} is not recorded as it is now described: run ci/record.py {self.name}")
        if observation.works == bool(self.culprit):
            outcome = observation.failure or "works"
            raise SystemExit(f"{self.name} must have a culprit if, and only if, it fails. Its outcome is: {outcome}")
        return observation


def write_whole(path: Path, content: bytes) -> None:
    temporary = path.with_name(path.name + ".new")
    temporary.write_bytes(content)
    temporary.replace(path)


def read_cases(file: Path = FOLDER / "cases.toml") -> list[Case]:
    """The first is the base, on which the others build unless they name a parent. An empty parent starts another."""
    cases: dict[str, Case] = {}
    for entry in tomllib.loads(file.read_text())["case"]:
        name, parent_name = entry["name"], entry.pop("parent", next(iter(cases), ""))
        if name in cases or (parent_name and parent_name not in cases):
            raise SystemExit(f"{file.name}: {name} needs a name of its own, and a parent that comes before it")
        parent = cases.get(parent_name)
        inherited = {key: getattr(parent, key) for key in INHERITED} if parent else {}
        cases[name] = Case(parent=parent, **inherited | entry)
    return list(cases.values())
