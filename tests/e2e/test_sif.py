"""Reading SIF files, which the real Apptainer and mksquashfs make."""

import random
import shutil
import struct
from pathlib import Path

import pytest
import scenes as s
from kit import SCRATCH, SITE, elf, imgcheck, refusal, run, scan, verdicts

pytestmark = pytest.mark.root
SECRET = "hf_9fQ2xT7bLm4Zr8KcV1nYp6WsD3"


def torch():
    """With a library of many blocks, holes, a hard link, a long directory and sources to follow."""
    image = s.torch().add("/app/main.py", "import torch\nimport helper\n").add("/app/helper.py", "import absent\n")
    image.add("/usr/lib/python3.11/os.py").add(f"{SITE}/torch/__init__.py", "from . import _C\n")
    image.add("/app/copy", ("hardlink", f"{SITE}/torch/lib/libtorch_cuda.so".lstrip("/")))
    filler = random.Random(1).randbytes(300_000)
    # The tables of a library that patchelf has changed lie after all else.
    big = Path(SCRATCH.name, "libbig.so")
    big.write_bytes(elf("libtorch_global_deps.so") + filler + bytes(400_000))
    run("patchelf", "--add-needed", "libc.so.6", "--set-rpath", "/" + "x" * 200, big)
    image.add(f"{SITE}/torch/lib/libtorch_global_deps.so", big.read_bytes())
    for number in range(700):
        image.add(f"{SITE}/many/module_{number}.py", f"x = {number}\n")
    return image.starts("python", "/app/main.py").set(HF_TOKEN=SECRET)


def essence(report):
    findings = [(one["severity"], one["rule"], one["message"]) for one in report["findings"]]
    return findings, report["programs"], report["needs"]


@pytest.fixture(scope="module")
def sif(apptainer):
    return apptainer.build(torch())


def root_descriptor(data):
    start, size = struct.unpack_from("<qq", data, 96)
    return next(at for at in range(start, start + size, 585) if struct.unpack_from("<i", data, at) == (0x4004,))


def changed(sif, change):
    """`change` is given the bytes, and where the root's descriptor and its filesystem start."""
    data = bytearray(sif.read_bytes())
    descriptor = root_descriptor(data)
    change(data, descriptor, struct.unpack_from("<q", data, descriptor + 17)[0])
    Path("changed.sif").write_bytes(data)
    return "changed.sif"


def squash(folder, *flags):
    run("mksquashfs", folder, "image.sqsh", "-noappend", "-quiet", "-no-progress", *flags)
    return "image.sqsh"


@pytest.mark.parametrize(
    "options",
    [
        "-comp gzip",
        "-comp zstd -b 1M",
        "-comp xz -Xbcj x86",
        "-comp lz4 -b 4K -always-use-fragments",
        "-noI -noD -no-fragments",
    ],
)
def test_a_sif_has_what_its_oci_image_has(apptainer, options):
    report = scan(apptainer.build(torch(), "--mksquashfs-args", options), "--gpu", "H100")
    assert verdicts(report) == [("error", "missing-module")]
    assert essence(report) == essence(scan(torch().write(), "--runtime", "apptainer", "--gpu", "H100"))


def test_a_sandbox_and_a_bare_squashfs_are_read_alike(apptainer, sif):
    sandbox = apptainer.build(sif, "--sandbox")
    assert essence(scan(sandbox)) == essence(scan(squash(sandbox))) == essence(scan(sif))


def test_a_scan_writes_nothing_and_shows_no_secret(sif, tmp_path):
    for form in ("text", "json", "html", "sarif"):
        result = imgcheck("scan", sif, "--format", form, "--cache-dir", "cache", env={"TMPDIR": str(tmp_path)})
        assert "absent" in result.stdout and SECRET not in result.stdout + result.stderr
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_link_does_not_lead_out_of_a_sandbox(apptainer, sif, tmp_path):
    sandbox = apptainer.build(sif, "--sandbox")
    outside = tmp_path / "outside"
    shutil.move(sandbox / ".singularity.d/env", outside)
    (outside / "10-docker2singularity.sh").write_text('#!/bin/sh\nexport PATH="/from-outside"\n')
    (sandbox / ".singularity.d/env").symlink_to(outside)
    assert "from-outside" not in imgcheck("scan", sandbox, "--format", "json").stdout


def put(form, place, *values):
    return lambda data, descriptor, root: struct.pack_into(form, data, place(descriptor, root), *values)


def cut(size):
    return lambda data, descriptor, root: data.__delitem__(slice(size(len(data)), None))


def scramble(data, descriptor, root):
    """Every block of data, and none of the tables."""
    tables = struct.unpack_from("<q", data, root + 64)[0]
    data[root + 96 : root + tables] = bytes(tables - 96)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (cut(lambda size: 100), "truncated"),
        (cut(lambda size: 5000), "truncated"),
        (cut(lambda size: size // 2), "truncated"),
        (put("<3s", lambda d, r: 42, b"07"), "unknown version"),
        (put("<q", lambda d, r: 96, -1), "truncated"),
        (put("<i", lambda d, r: d + 201, 2), "ext3"),
        (put("<i", lambda d, r: d + 201, 5), "encrypted"),
        (put("<i", lambda d, r: d + 201, 6), "encrypted"),
        (put("<i", lambda d, r: d + 205, 3), "no root filesystem"),
        (put("<i", lambda d, r: d, 0x400A), "OCI-SIF"),
        (put("<q", lambda d, r: d + 25, 4096), "truncated"),
        (put("<i", lambda d, r: r, 0), "does not start as a squashfs"),
        (put("<i", lambda d, r: r + 4, 4_000_000), "limit of 3000000 entries"),
        (put("<i", lambda d, r: r + 12, 0), "block size"),
        (put("<h", lambda d, r: r + 28, 3), "version 3.0"),
        (put("<H", lambda d, r: r + 32, 0xFFFF), "outside its block"),
        (scramble, "damaged"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(sif, change, words):
    assert words in refusal(changed(sif, change))


def test_other_filesystems_and_compressors_are_refused(tmp_path):
    (tmp_path / "root/etc").mkdir(parents=True)
    assert "compressed with lzo" in refusal(squash("root", "-comp", "lzo"))
    run("/usr/sbin/mkfs.ext3", "-q", "-d", "root", "old.img", "2M")
    assert "ext3" in refusal("old.img")
    assert "no such file" in refusal("absent.sif")


def test_the_limits_on_nesting_and_expansion_hold(tmp_path):
    Path("deep", *["d"] * 260).mkdir(parents=True)
    assert "256 levels" in refusal(squash("deep"))
    # A library with no table of sections is searched from end to end.
    Path("wide").mkdir()
    library = bytearray(s.Image().library("/a.so").layers[-1]["/a.so"])
    struct.pack_into("<Q", library, 40, 0)
    struct.pack_into("<HH", library, 60, 0, 0)
    with Path("wide/a.so").open("wb") as file:
        file.write(library)
        file.truncate(9 << 30)
    assert "limit on expansion" in refusal(squash("wide", "-b", "1M"))


def test_an_overlay_partition_leaves_the_image_unproven(apptainer, sif):
    shutil.copy(sif, "overlaid.sif")
    apptainer.as_user("apptainer", "overlay", "create", "--size", "64", Path("overlaid.sif").resolve(), check=True)
    report = scan("overlaid.sif")
    assert (verdicts(report), report["verdict"]) == ([("warning", "missing-module")], "unproven")


def test_fix_does_not_write_a_sif(sif):
    assert "%environment" in imgcheck("fix", sif, "--output", "oci:out:1", status=2).stderr
