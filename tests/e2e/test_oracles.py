"""Seeded comparisons with the real loaders, a real unpacker, rpm and NVIDIA's own tools."""

import json
import os
import random
import re
import shutil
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


def random_graph(rng, foreign=True, **program):
    image = Image(["/sbin/ldconfig"]).link("/alias", "c/deep")
    for folder in FOLDERS[:4]:
        image.add(folder, None)
    for position, name in enumerate(NAMES):
        for folder in rng.sample(FOLDERS, rng.randint(2, 4)):
            later = NAMES[position + 1 :]
            content = elf(name, rng.sample(later, min(len(later), rng.randint(0, 2))), **search_paths(rng))
            kinds = {"file": 20, "link": 6, "arm": 3 * foreign, "32-bit": 2 * foreign, "dangling": 2, "empty": 0.5}
            kind = rng.choices(list(kinds), kinds.values())[0]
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
    image.program("/c/deep/program", needs=rng.sample(NAMES, 2), **search_paths(rng), **program)
    image.link("/d/program", "/alias/program")
    return image.add("/etc/ld.so.conf.d/more.conf", "\n".join(rng.sample(FOLDERS[:4], rng.randint(0, 3))))


def start_program(root, *variables):
    start = 'import os, sys; os.chroot(sys.argv[1]); os.chdir("/"); '
    start += 'os.execve("/d/program", ["program"], dict(v.split("=") for v in sys.argv[2:]))'
    return run("python3", "-c", start, root, *variables, check=False)


def compare_with_loader(rng, root, loaded_files, failure):
    """`loaded_files` asks the real loader for its paths, and the pattern `failure` finds a name in its complaint."""
    variable = "LD_LIBRARY_PATH=" + ":".join(rng.sample([*FOLDERS[:4], "", "b", "$ORIGIN"], rng.randint(0, 3)))
    # The loader reads /proc/self/exe for the program's $ORIGIN.
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/exe").symlink_to("/c/deep/program")
    really = start_program(root, variable)
    answer = json.loads(imgcheck("why", f"rootfs:{root}", "/d/program", "--env", variable, "--format", "json").stdout)

    assert answer["loads"] == (really.returncode == 0), really.stderr
    if answer["loads"]:
        predicted = [one["path"] for one in answer["libraries"] if one["via"] != "interpreter"]
        assert sorted(predicted) == sorted(os.path.join("/", path) for path in loaded_files(variable))
    else:
        culprit = re.search(failure, really.stderr)[1]
        assert Path(culprit).name in [one["name"] for one in answer["libraries"] if one["path"] is None]


@pytest.mark.root
@pytest.mark.parametrize("seed", range(SEEDS))
def test_why_agrees_with_glibcs_loader(seed, tmp_path):
    rng = random.Random(seed)
    root = random_graph(rng).unpack(tmp_path / "root")
    if rng.random() < 0.8:
        run("chroot", root, "/bin/ldconfig", "-X", "-c", rng.choice(["new", "compat", "old"]))

    def traced(variable):
        trace = start_program(root, variable, "LD_TRACE_LOADED_OBJECTS=1").stdout
        return [found or name for name, found in re.findall(r"\t(lib\S+)(?: => (\S+))? \(", trace)]

    compare_with_loader(rng, root, traced, r"libraries: (\S+):")


@pytest.mark.root
@pytest.mark.parametrize("seed", range(SEEDS))
def test_why_agrees_with_musls_loader(seed, tmp_path):
    rng = random.Random(seed)
    list_objects = """struct map { long base; char *name; void *dynamic; struct map *next; } *dlopen(char *, int);
        for (struct map *object = dlopen(0, 1); object; object = object->next) puts(object->name);"""
    specs = "-specs=/usr/lib/x86_64-linux-musl/musl-gcc.specs"
    # musl does not look at a file's machine, so what a foreign one does to it is not defined.
    image = random_graph(rng, main=list_objects, flags=[specs], foreign=False)
    image.add("/usr/lib/ld-musl-x86_64.so.1", Path("/lib/ld-musl-x86_64.so.1").read_bytes())
    if rng.random() < 0.8:
        image.add("/etc/ld-musl-x86_64.path", rng.choice(":\n").join(rng.sample(FOLDERS, rng.randint(1, 5))))
    root = image.unpack(tmp_path / "root")

    def listed(variable):
        return [path for path in start_program(root, variable).stdout.split() if Path(path).name in NAMES]

    compare_with_loader(rng, root, listed, r"shared library (\S+):")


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


def test_a_database_that_rpm_wrote_names_the_owner(tmp_path):
    library = f"{scenes.CUDA}/libcudart.so.11.0"
    (tmp_path / "cudart.spec").write_text(
        "Name: cuda-cudart-11-8\nVersion: 11.8.89\nRelease: 1\nSummary: -\nLicense: -\n%description\n"
        f"%install\ninstall -D /dev/null %{{buildroot}}{library}\n%files\n{library}\n"
    )
    run("rpmbuild", "-bb", "--define", f"_topdir {tmp_path}", tmp_path / "cudart.spec")
    run("rpm", "--dbpath", tmp_path / "db", "--install", "--justdb", "--nodeps", *tmp_path.glob("RPMS/*/*.rpm"))
    image = scenes.server().add("/var/lib/rpm/rpmdb.sqlite", (tmp_path / "db/rpmdb.sqlite").read_bytes())
    assert "cuda-cudart-11-8 11.8.89-1 (rpm)" in imgcheck("why", image.write(), "libcudart.so.11.0").stdout
