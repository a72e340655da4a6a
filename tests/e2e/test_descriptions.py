"""Users describe their own frameworks in .imgcheck.d, in the form of the built-in ones."""

import re
from pathlib import Path

import pytest
import scenes as s
from conftest import load
from kit import ROOT, SITE, Image, imgcheck, refusal, scan, verdicts

EXAMPLE = re.search(r"```toml\n(.*?)```", (ROOT / "docs/reference/descriptions.md").read_text(), re.DOTALL)[1]
HEAD = 'name = "x"\ntitle = "X"\nmodule = "x"\ninstalled = ["x"]\n'


def describe(text, folder="."):
    Path(folder, ".imgcheck.d").mkdir(parents=True, exist_ok=True)
    Path(folder, ".imgcheck.d/own.toml").write_bytes(text.encode())


def solver(version="1.4.0", without=()):
    image = s.toolkit(s.python(Image()), "12.4", without).add("/usr/local/cuda/bin/nvcc")
    return s.wheel(image.library(f"{SITE}/fastsolve/_core.abi3.so", needs=["libcudart.so.12"]), "fastsolve", version)


@pytest.mark.parametrize("text", [EXAMPLE, "\ufeff" + EXAMPLE.replace("\n", "\r\n")], ids=["plain", "from-windows"])
def test_the_manuals_example_finds_what_no_general_rule_sees(text):
    broken = solver(without=["cusolver"]).write()
    assert verdicts(scan(broken)) == []
    describe(text)
    [finding] = [one for one in scan(broken, status=1)["findings"] if one["severity"] == "error"]
    assert finding["message"].startswith("FastSolve 1.4.0 cannot load `libcusolver.so.11`")
    healthy = scan(solver().write())
    assert verdicts(healthy) == [] and [one["title"] for one in healthy["programs"]] == ["FastSolve 1.4.0"]


def test_descriptions_lie_beside_the_policy():
    describe(EXAMPLE, "ci")
    Path("ci/policy.toml").write_text("")
    scan(solver(without=["cusolver"]).write(), "--config", "ci/policy.toml", status=1)


@pytest.mark.parametrize(("version", "is_newer"), [("1.4.9", False), ("1.5.0", True)])
def test_a_release_newer_than_the_checked_one_is_said_to_be(version, is_newer):
    describe(EXAMPLE)
    assert any(f"new in FastSolve {version}" in line for line in scan(solver(version).write())["skipped"]) == is_newer


def test_a_description_that_reads_more_does_not_use_what_was_cached_without_it():
    image = solver(without=["cufft"]).library(f"{SITE}/x/libx.so", strings=["libcufft.so.11"])
    target = image.add("/padding", bytes(9 << 20)).write(compress=lambda data: data)
    scan(target, status=0)
    describe(HEAD + '[[load]]\nnames = ["x/libx.so"]\n[[load]]\neach_named = ["libcufft*"]\nfrom = "x/libx.so"\n')
    assert scan(target, status=1)["findings"][0]["library"] == "libcufft.so.11"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + 'modul = "x"', "unknown key `modul`; did you mean `module`?"),
        (HEAD + "[[load]]", "[[load]] number 1: `names` is missing"),
        (HEAD + '[[load]]\nnames = ["{cdua}"]', "unknown placeholder {cdua}"),
        (HEAD + '[[load]]\nnames = ["a"]\nneeded_for = "fun"', "`needed_for` must be import, gpu, feature or nothing"),
        (HEAD + 'extends = "troch"', "`troch`"),
        (HEAD + "version = 2", "reads up to 1"),
        ('name = "x"\ntitle = "X"', "`installed` is missing"),
        ("name = ", "own.toml: line 1"),
    ],
)
def test_a_wrong_description_is_refused_with_its_cause(text, cause):
    describe(text)
    assert cause in refusal(Image().write())


@pytest.mark.root
def test_validate_takes_them_into_the_container(engine):
    describe(EXAMPLE)
    result = imgcheck("validate", load(engine, solver(), "localhost/described:1"))
    assert "FastSolve 1.4.0" in result.stdout
