"""Cures that are simulated together, or shared among findings, hold as those that are simulated alone do."""

import json
from pathlib import Path

import pytest
import scenes
from kit import SYSTEM, elf, imgcheck, run, scan


def programs(count, needs=lambda number: []):
    """Each lacks a library of its own, which lies in a directory of its own and has these needs."""
    program = elf(main="return 0;", needs=["libx00.so", "libcudart.so.11.0"])
    image = scenes.server()
    for number in range(count):
        name = f"libx{number:02}.so"
        image.add(f"/opt/bin/p{number:02}", program.replace(b"libx00.so", name.encode()))
        library = elf("libx00.so", needs=needs(number))
        image.add(f"/opt/d{number:02}/{name}", library.replace(b"libx00.so", name.encode()))
    return image


def offers(image):
    return {one["library"]: one["help"] for one in scan(image.write())["findings"] if one["severity"] != "note"}


def test_each_of_many_findings_is_offered_a_change_that_holds_alone():
    image = programs(40).library("/opt/d01/libx01.so", needs=["libx02.so"])
    image.program("/usr/bin/tool", needs=["libz.so.1"], uses=["inflate"])
    image.library(f"{SYSTEM}/libz.so.1", defines=["inflate"]).library("/opt/d30/libz.so.1")
    offered = offers(image)
    assert "/opt/d01:/opt/d02" in offered.pop("libx01.so")
    assert "ln -sf /opt/d30/libx30.so" in offered.pop("libx30.so")
    assert offered == {f"libx{n:02}.so": f"ENV LD_LIBRARY_PATH=/opt/d{n:02}" for n in range(40) if n not in (1, 30)}


@pytest.mark.root
def test_the_real_loader_starts_every_program_after_one_fix():
    image = programs(12).library("/opt/d01/libx01.so", needs=["libx02.so"]).set(LD_LIBRARY_PATH=scenes.CUDA)
    script = imgcheck("fix", image.write(), "--shell", status=0).stdout
    starts = " && ".join(f"/opt/bin/p{number:02}" for number in range(12))
    run("chroot", image.unpack("root"), "/bin/sh", "-c", f"export LD_LIBRARY_PATH={scenes.CUDA}\n{script}\n{starts}")


def with_a_common_library(image, count):
    for number in range(count):
        image.library(f"/opt/d{number:02}/libcommon.so")
    return image


def test_cures_stay_independent_if_nothing_loads_the_name_that_they_share():
    offered = offers(with_a_common_library(programs(50), 50))
    assert offered == {f"libx{n:02}.so": f"ENV LD_LIBRARY_PATH=/opt/d{n:02}" for n in range(50)}


def test_past_the_bound_a_finding_says_that_nothing_was_tried():
    helps = list(offers(with_a_common_library(programs(50, lambda number: ["libcommon.so"]), 50)).values())
    tried = [text for text in helps if text.startswith("ENV ")]
    assert 10 <= len(tried) < 50
    assert all("no change was tried" in text for text in helps[len(tried) :])


def test_cures_that_fail_do_not_keep_fix_from_those_that_hold():
    image = programs(60, lambda number: ["libabsent.so"] if number % 3 else [])
    report = json.loads(imgcheck("fix", image.write(), "--output", "oci:out:x", "--format", "json", status=0).stdout)
    assert [one["library"] for one in report["fixed"]] == [f"libx{n:02}.so" for n in range(0, 60, 3)]
    untried = [one for one in report["remaining"] if "no change was tried" in one["help"]]
    refused = [one for one in report["remaining"] if "libabsent.so" in one["notes"][-1]]
    assert len(refused) >= 10 and untried and len(refused) + len(untried) == 40


def test_fix_tries_every_error_however_many_cures_have_failed():
    image = programs(60, lambda number: ["libabsent.so"] if number < 59 else [])
    Path(".imgcheck.toml").write_text("".join(f'[[workload]]\nprogram = "/opt/bin/p{n:02}"\n' for n in range(60)))
    said = imgcheck("fix", image.write(), "--shell", status=1)
    assert said.stdout == "export LD_LIBRARY_PATH=/opt/d59\n" and "no change was tried" not in said.stderr
