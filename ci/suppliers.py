#!/usr/bin/env python3
"""Writes src/model/packages/suppliers.txt: the Debian and conda-forge package that holds each shared library.

Debian's names come from the Contents index of the release that apt is set up for. conda-forge has no index of files,
so its names come from installing CONDA_PACKAGES and reading the records of all that they bring. Needs micromamba.
"""

import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "src/model/packages/suppliers.txt"
# What wheels and conda packages commonly leave to the system.
CONDA_PACKAGES = ["ffmpeg", "libgl", "libegl", "libgomp", "libsndfile", "libnuma", "rdma-core", "libaio", "libopenblas"]
CONDA_PACKAGES += ["xorg-libsm", "xorg-libxext", "xorg-libxrender"]
LIBRARY = r"(lib[\w+.-]*?\.so(?:\.\d+)*)"
# update-alternatives links the libraries of these directories into the one above.
DEBIAN_PATH = re.compile(rf"(?:usr/)?lib/(?:x86_64-linux-gnu/)?(?:blas/|lapack/|openblas-pthread/)?{LIBRARY}\s+(\S+)")


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, errors="replace").stdout


def debian_contents(scratch: Path) -> list[str]:
    (scratch / "lists/partial").mkdir(parents=True)
    target = "Acquire::IndexTargets::deb::Contents-deb"
    settings = [
        f"Dir::State::Lists={scratch}/lists",
        f"Dir::Cache={scratch}",
        f"{target}::MetaKey=$(COMPONENT)/Contents-$(ARCHITECTURE)",
        f"{target}::ShortDescription=Contents-$(ARCHITECTURE)",
        f"{target}::Description=$(RELEASE)/$(COMPONENT) Contents",
        f"{target}::KeepCompressed=true",
    ]
    options = [word for setting in settings for word in ("-o", setting)]
    output_of("apt-get", *options, "-qq", "update")
    wanted = ["Created-By: Contents-deb", "Architecture: amd64"]
    files = output_of("apt-get", *options, "indextargets", "--format", "$(FILENAME)", *wanted).split()
    if not files:
        raise SystemExit("apt's sources have no Contents index for amd64")
    return output_of("/usr/lib/apt/apt-helper", "cat-file", *files).splitlines()


def debian_owners(scratch: Path) -> dict[str, set[str]]:
    owners = defaultdict(set)
    for line in debian_contents(scratch):
        if ".so" in line and (match := DEBIAN_PATH.fullmatch(line)):
            for package in (entry.rpartition("/")[2] for entry in match[2].split(",")):
                if not package.endswith(("-dev", "-dbg")):
                    owners[match[1]].add(package)
    return owners


def conda_owners(scratch: Path) -> dict[str, set[str]]:
    place = ["--root-prefix", f"{scratch}/mamba", "--prefix", f"{scratch}/env"]
    output_of("micromamba", "create", "--yes", "--quiet", *place, "--channel", "conda-forge", *CONDA_PACKAGES)
    owners = defaultdict(set)
    for record in (json.loads(path.read_text()) for path in scratch.glob("env/conda-meta/*.json")):
        for path in record["files"]:
            if match := re.fullmatch(rf"lib/{LIBRARY}", path):
                owners[match[1]].add(record["name"])
    return owners


def best_owners(owners: dict[str, set[str]]) -> dict[str, str]:
    """Folds libx.so.1.2.3 into libx.so.1, where a look-up ends as well."""
    folded: dict[str, set[str]] = defaultdict(set)
    for name, packages in owners.items():
        stem, _, version = name.partition(".so.")
        parts = version.split(".")
        shorter = (f"{stem}.so.{'.'.join(parts[:count])}" for count in range(1, len(parts)))
        folded[next((one for one in shorter if one in owners), name)] |= packages
    # conda's packages that start with an underscore only choose between others.
    return {
        name: min(packages, key=lambda package: (package.startswith("_"), len(package), package))
        for name, packages in folded.items()
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # apt downloads as a user of its own
        debian = best_owners(debian_owners(Path(scratch)))
        conda = best_owners(conda_owners(Path(scratch)))
    names = sorted(debian.keys() | {name for name in conda if ".so." in name})
    rows = [f"{name} {debian.get(name, '')} {conda.get(name, '')}".rstrip() for name in names]
    TABLE.write_text("\n".join(["# Made by ci/suppliers.py: library, Debian's package, conda-forge's.", *rows, ""]))


if __name__ == "__main__":
    main()
