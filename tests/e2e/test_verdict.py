"""Passed, failed or unproven: in each format, and in the exit status."""

import json
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
import scenes as s
from kit import ROOT, imgcheck, scan

QUESTION = {"reason": "<b>entry.sh</b> may install more\u2028\n::error::x", "settled_by": "running it for real"}
FORMATS = ["text", "json", "sarif", "junit", "gitlab", "github", "markdown", "html", "affinity"]


def saved(name, image, *flags, **fields):
    report = json.loads(imgcheck("scan", image.write(), "--format", "json", *flags).stdout)
    report["images"][0] |= {"target": name} | fields
    Path(name).write_text(json.dumps(report))
    return name


def unproven():
    return saved("unproven.json", s.server(), verdict="unproven", unproven=[QUESTION])


def shown(name, *arguments, status=None):
    return imgcheck("report", *arguments, "--format", name, status=status).stdout


def last_line(*arguments, status=None):
    return shown("text", *arguments, status=status).splitlines()[-1]


def test_a_scan_gives_each_image_a_verdict():
    arguments = ["scan", s.server().write(), s.misplaced().write(), "./absent", "--strict"]
    report = json.loads(imgcheck(*arguments, "--format", "json", status=2).stdout)
    jsonschema.validate(report, json.loads((ROOT / "docs/report.schema.json").read_text()))
    assert [(one["verdict"], len(one["unproven"])) for one in report["images"]] == [
        ("passed", 0),
        ("failed", 0),
        ("unproven", 1),
    ]
    assert imgcheck(*arguments, status=2).stdout.endswith("\nfailed: 1 image failed, 1 unproven, 1 passed\n")
    assert scan(s.server().set(LD_LIBRARY_PATH="/a:").write(), "--strict", status=0)["verdict"] == "passed"


def test_every_format_states_the_verdict():
    reports = {"passed": saved("a.json", s.server()), "failed": saved("b.json", s.misplaced()), "unproven": unproven()}
    for verdict, report in reports.items():
        assert last_line(report).startswith(f"{verdict}: ")
        assert f"\n**{verdict}: " in shown("markdown", report)
        assert f'<span class="tone {verdict}">{verdict}: ' in shown("html", report)
        assert f"::{verdict}: " in shown("github", report).splitlines()[-1]
        assert f"\n# {verdict}: " in shown("affinity", report)
        assert json.loads(shown("sarif", report))["runs"][0]["properties"]["verdict"] == verdict
        assert ElementTree.fromstring(shown("junit", report)).find(".//property").get("value") == verdict
    assert last_line(reports["passed"], reports["unproven"]) == "unproven: 1 image unproven, 1 passed"
    assert all("unproven" not in shown(name, reports["passed"]) for name in ("text", "gitlab", "junit", "sarif"))


def test_every_format_lists_the_open_questions_as_text():
    report = unproven()
    for name in FORMATS:
        output = shown(name, report, status=0)
        assert "may install more" in output and QUESTION["settled_by"] in output, name
        assert "\n::error" not in output and ("<b>entry" not in output or name not in ("html", "markdown", "junit"))
    assert "\u2028" not in shown("affinity", report)
    assert json.loads(shown("json", report))["images"][0]["unproven"] == [QUESTION]


@pytest.mark.parametrize(
    ("flags", "policy", "status"),
    [
        ([], "version = 1", 0),
        (["--fail-on=warning"], "strict = false", 0),
        (["--strict"], "", 1),
        ([], "strict = true", 1),
        (["--strict", "--fail-on=never"], "", 0),
        ([], 'strict = true\nfail_on = "never"', 0),
    ],
)
def test_only_a_strict_gate_fails_an_unproven_image(flags, policy, status):
    Path(".imgcheck.toml").write_text(policy)
    imgcheck("report", unproven(), *flags, "--report=junit=out.xml", "--report=gitlab=out.json", status=status)
    assert len(ElementTree.parse("out.xml").findall(".//failure")) == status
    assert json.loads(Path("out.json").read_text())[-1]["severity"] == ("critical" if status else "minor")
    imgcheck("report", saved("passed.json", s.server()), *flags, status=0)


def test_a_baseline_excuses_errors_but_changes_no_verdict_and_answers_no_question():
    known = saved("known.json", s.misplaced())
    assert last_line(known, "--baseline", known, "--strict", status=0).startswith("failed: no new errors")
    both = saved("both.json", s.misplaced(), unproven=[QUESTION])
    assert "open question" not in shown("text", both, status=1)
    assert last_line(both, "--baseline", both, status=0).startswith("failed: ")
    assert QUESTION["settled_by"] in shown("text", both, "--baseline", both, "--strict", status=1)


@pytest.mark.parametrize("stored", [None, "unproven", "failed"])
def test_a_stored_image_passes_only_if_its_scan_said_so(stored):
    report = json.loads(Path(saved("old.json", s.server(), verdict=stored)).read_text())
    if not stored:
        del report["images"][0]["verdict"], report["images"][0]["unproven"]
    Path("old.json").write_text(json.dumps(report))
    Path("again.json").write_text(shown("json", "old.json", status=0))
    assert shown("json", "again.json") == Path("again.json").read_text()
    assert "a new scan" in shown("text", "again.json", "--strict", status=1)


def test_no_pool_passes_an_unproven_image():
    Path("gpus.csv").write_text("NVIDIA L4, 580.65.06\n")
    healthy = saved("passed.json", s.torch(), "--hosts", "gpus.csv")
    assert " ok\n" in shown("text", healthy) and last_line(healthy).startswith("passed: ")
    report = saved("unproven.json", s.torch(), "--hosts", "gpus.csv", unproven=[QUESTION])
    assert json.loads(shown("json", report))["images"][0]["pools"][0]["status"] == "unknown"
    assert all("unknown: start unproven" in shown(name, report) for name in ("text", "markdown", "junit"))
    assert '<td class="passed">' in shown("html", healthy) and '<td class="passed">' not in shown("html", report)


def test_strict_must_be_true_or_false():
    Path(".imgcheck.toml").write_text('strict = "yes"')
    assert "`strict`" in imgcheck("scan", s.server().write(), status=2).stderr
