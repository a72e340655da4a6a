"""Seeded comparisons with the real loader, a real unpacker and NVIDIA's own tools."""

import json
import os
import random
import re
import shutil
import sqlite3
import struct
from pathlib import Path

import pytest
import scenes
from kit import IMGCHECK, ROOT, SYSTEM, Image, elf, imgcheck, run

FOLDERS = ["/a", "/b", "/c/deep", "/d", SYSTEM]
NAMES = [f"lib{letter}.so.1" for letter in "pqrst"]
SEEDS = int(os.environ.get("SEEDS", "40"))


def search_paths(rng):
    entries = [*FOLDERS[:4], "$ORIGIN", "$ORIGIN/../b", "${ORIGIN}/../../a", "/alias", "/alias/..", "/absent"]
    return {tag: ":".join(rng.sample(entries, rng.randint(1, 4))) for tag in rng.choice([[], ["rpath"], ["runpath"]])}


def random_graph(rng):
    image = Image(["/sbin/ldconfig"]).link("/alias", "c/deep")
    for folder in FOLDERS[:4]:
        image.add(folder, None)
    for position, name in enumerate(NAMES):
        for folder in rng.sample(FOLDERS, rng.randint(2, 4)):
            later = NAMES[position + 1 :]
            content = elf(name, rng.sample(later, min(len(later), rng.randint(0, 2))), **search_paths(rng))
            kind = rng.choices(["file", "link", "arm", "32-bit", "dangling", "empty"], [20, 6, 3, 2, 2, 0.5])[0]
            if kind in ("link", "dangling"):
                store = f"{rng.choice(FOLDERS[:4])}/stored-{rng.random()}"
                image.link(f"{folder}/{name}", store).add(store + ("" if kind == "link" else "-not"), content)
            else:
                changed = {
                    "arm": content[:18] + b"\xb7" + content[19:],
                    "32-bit": content[:4] + b"\1" + content[5:],
                    "empty": "",
                }
                image.add(f"{folder}/{name}", changed.get(kind, content))
    image.program("/c/deep/program", needs=rng.sample(NAMES, 2), **search_paths(rng)).link(
        "/d/program", "/alias/program"
    )
    return image.add("/etc/ld.so.conf.d/more.conf", "\n".join(rng.sample(FOLDERS[:4], rng.randint(0, 3))))


@pytest.mark.root
@pytest.mark.parametrize("seed", range(SEEDS))
def test_why_agrees_with_the_real_loader(seed, tmp_path):
    rng = random.Random(seed)
    root = random_graph(rng).unpack(tmp_path / "root")
    if rng.random() < 0.8:
        run("chroot", root, "/bin/ldconfig", "-X", "-c", rng.choice(["new", "compat", "old"]))
    path = ":".join(rng.sample([*FOLDERS[:4], "", "b", "$ORIGIN"], rng.randint(0, 3)))
    # The loader reads /proc/self/exe for the program's $ORIGIN.
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/exe").symlink_to("/c/deep/program")
    start = 'import os, sys; os.chroot(sys.argv[1]); os.chdir("/"); '
    start += 'os.execve("/d/program", ["program"], dict(v.split("=") for v in sys.argv[2:]))'
    really = run("python3", "-c", start, root, f"LD_LIBRARY_PATH={path}", check=False)
    answer = json.loads(
        imgcheck("why", f"rootfs:{root}", "/d/program", "--env", f"LD_LIBRARY_PATH={path}", "--format", "json").stdout
    )

    assert answer["loads"] == (really.returncode == 0), really.stderr
    if answer["loads"]:
        trace = run("python3", "-c", start, root, f"LD_LIBRARY_PATH={path}", "LD_TRACE_LOADED_OBJECTS=1").stdout
        traced = {
            name: os.path.join("/", found or name) for name, found in re.findall(r"\t(lib\S+)(?: => (\S+))? \(", trace)
        }
        assert {one["name"]: one["path"] for one in answer["libraries"] if one["via"] != "interpreter"} == traced
    else:
        culprit = re.search(r"libraries: (\S+):", really.stderr)[1]
        assert Path(culprit).name in [one["name"] for one in answer["libraries"] if one["path"] is None]


def random_layer(rng, number):
    """Every entry comes after its own directory, as builders write them."""
    layer = {}

    def fill(folder, depth):
        for name in rng.sample("xyz", rng.randint(1, 3)):
            path = f"{folder}/{name}"
            files = [known for known, content in layer.items() if isinstance(content, bytes)]
            kind = rng.choice(["file", "file", "folder", "folder", "symlink", "hardlink", "whiteout", "opaque"])
            if kind in ("folder", "opaque") and depth < 2:
                layer[path] = None
                layer.update({f"{path}/.wh..wh..opq": ""} if kind == "opaque" else {})
                fill(path, depth + 1)
            elif kind == "symlink":
                layer[path] = ("symlink", rng.choice(["x", "../y", "/t/z", "/t/x/y"]))
            elif kind == "hardlink" and files:
                layer[path] = ("hardlink", rng.choice(files)[1:])
            elif kind == "whiteout":
                layer[f"{folder}/.wh.{name}"] = ""
            else:
                layer[path] = elf(needs=[f"lib{number}-{len(layer) % 4}.so"])

    layer["/t"] = None
    fill("/t", 0)
    return layer


@pytest.mark.root
@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_the_merged_tree_is_the_one_that_umoci_unpacks(seed, tmp_path):
    rng = random.Random(seed)
    image = Image()
    image.layers = [random_layer(rng, number) for number in range(4)]
    image.steps = ["RUN step"] * 4
    target = image.write()
    run("umoci", "raw", "unpack", "--image", target.removeprefix("oci:"), tmp_path / "root")
    for path in [
        f"/t/{a}{b}{c}" for a in "xyz" for b in ("", "/x", "/y", "/z") for c in ("", "/x", "/y", "/z") if b or not c
    ]:
        merged, unpacked = (
            run(IMGCHECK, "why", source, path, check=False) for source in (target, f"rootfs:{tmp_path}/root")
        )
        assert (merged.stdout, merged.stderr) == (unpacked.stdout, unpacked.stderr), path


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_device_code_is_what_nvcc_was_asked_for(tmp_path):
    targets = [
        "-gencode=arch=compute_80,code=sm_80",
        "-gencode=arch=compute_90a,code=sm_90a",
        "-gencode=arch=compute_86,code=compute_86",
    ]
    run("nvcc", "-shared", "-Xcompiler=-fPIC", *targets, ROOT / "kernels/histogram.cu", "-o", tmp_path / "kernel.so")
    image = Image().add("/kernel.so", (tmp_path / "kernel.so").read_bytes())
    for target in (image.write(), f"rootfs:{image.unpack(tmp_path / 'root')}"):
        answer = json.loads(imgcheck("why", target, "/kernel.so", "--format", "json").stdout)
        assert answer["device_code"] == ["sm_80", "sm_90a", "compute_86"]


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs ptxas")
def test_ptxas_accepts_the_kernel_for_every_architecture_that_it_knows(tmp_path):
    architectures = set(re.findall(r"'(sm_\d+)'", run("ptxas", "--help").stdout))
    assert len(architectures) > 5
    for architecture in architectures:
        run("ptxas", "-arch", architecture, ROOT / "kernels/histogram.ptx", "-o", tmp_path / "out")


def test_tables_that_patchelf_moved_are_read(tmp_path):
    library = tmp_path / "libmoved.so"
    library.write_bytes(elf("libmoved.so", defines=["f"]))
    run("patchelf", "--add-needed", "lib" + "x" * 200 + ".so", "--set-rpath", "/" + "y" * 200, library)
    answer = json.loads(
        imgcheck(
            "why", Image().add("/libmoved.so", library.read_bytes()).write(), "/libmoved.so", "--format", "json"
        ).stdout
    )
    assert [one["name"] for one in answer["libraries"]] == ["lib" + "x" * 200 + ".so"]


def test_an_rpm_database_names_the_owner(tmp_path):
    fields = {
        1000: ["cuda-cudart-11-8"],
        1001: ["11.8.89"],
        1002: ["1"],
        1117: ["libcudart.so.11.0"],
        1118: [scenes.CUDA + "/"],
    }
    index, store = struct.pack(">IIII", 1116, 4, 0, 1), bytes(4)
    for tag, texts in fields.items():
        index += struct.pack(">IIII", tag, 8 if tag > 1100 else 6, len(store), len(texts))
        store += "".join(text + "\0" for text in texts).encode()
    with sqlite3.connect(tmp_path / "db") as database:
        database.execute("create table Packages (hnum integer primary key, blob blob)")
        database.execute(
            "insert into Packages values (1, ?)", [struct.pack(">II", len(index) // 16, len(store)) + index + store]
        )
    image = scenes.server().add("/var/lib/rpm/rpmdb.sqlite", (tmp_path / "db").read_bytes())
    assert "cuda-cudart-11-8 11.8.89-1 (rpm)" in imgcheck("why", image.write(), "libcudart.so.11.0").stdout
