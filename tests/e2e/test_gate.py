"""A pipeline must not pass by accident: stored reports, baselines, shards, and where reports go."""

import gzip
import json
import os
import resource
import subprocess
import tarfile
from pathlib import Path

import jsonschema
import pytest
import scenes as s
from kit import IMGCHECK, ROOT, imgcheck, run

STORED = ROOT / "tests/stored/baseline-1.json"
SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


def saved(name, *targets, **fields):
    """The stored report, which has an error, as if it were of these targets."""
    report = json.loads(STORED.read_text())
    report["images"] = [report["images"][0] | {"target": target} | fields for target in targets]
    Path(name).write_text(json.dumps(report))
    return name


def rendered(name, *files, status=None):
    return json.loads(imgcheck("report", *files, "--format", name, status=status).stdout)


def test_stored_reports_come_back_whole():
    for path in (ROOT / "tests/stored").glob("*-1.json"):
        stored = json.loads(path.read_text())
        again = json.loads(run(IMGCHECK, "report", path, "--format", "json", check=False).stdout)
        for image in again["images"]:
            del image["verdict"], image["unproven"]
        assert again["images"] == sorted(stored["images"], key=lambda image: image["target"])


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda image: image.pop("findings"), "`images[0].findings` is missing"),
        (lambda image: image.update(findings=None), "`images[0].findings` must be a list"),
        (lambda image: image.update(error=True), "`images[0].error` must be text"),
        (lambda image: image["findings"][0].pop("severity"), "`images[0].findings[0].severity` is missing"),
        (lambda image: image["findings"][0].update(severity="Error"), "severity` must be note, warning or error"),
        (lambda image: image["findings"][0].update(baseline="no"), "baseline` must be true or false"),
        (lambda image: image["layers"][1].update(size=-1), "`images[0].layers[1].size` must be a whole number"),
    ],
)
def test_a_damaged_report_is_refused_with_the_place(damage, complaint):
    report = json.loads(STORED.read_text())
    damage(report["images"][0])
    Path("bad.json").write_text(json.dumps(report))
    for command in (["report"], ["report", STORED, "--baseline"], ["diff", STORED]):
        assert complaint in imgcheck(*command, "bad.json", status=2).stderr


def test_a_report_may_have_fields_of_a_later_release_and_a_byte_order_mark():
    text = Path(saved("later.json", "app:1", novelty={"a": [1.5]})).read_text()
    Path("later.json").write_text(text + "\r\n", encoding="utf-8-sig")
    imgcheck("report", STORED, "--baseline", "later.json", status=0)
    Path("later.json").write_text(text, encoding="utf-16")
    assert "UTF-16" in imgcheck("report", "later.json", status=2).stderr


@pytest.mark.parametrize(
    ("known", "target", "is_known"),
    [
        (["docker://r.io:5000/app:1", "other"], "docker://r.io:5000/app:2", True),
        (["docker://r.io/app:1", "other"], f"r.io/app@sha256:{'a' * 64}", True),
        (["docker-daemon:app:1", "other"], "docker.io/library/app", True),
        (["containers-storage:localhost/app:1", "other"], "app:2", True),
        (["oci:./out:1", "other"], "oci:out:2", True),
        (["docker-archive:all.tar:app:1", "other"], "app:2", True),
        (["build-17.tar"], "build-18.tar", True),
        (["docker://r.io/app:1"], "docker://r.io/train:1", False),
        (["docker://r.io:5000/app"], "docker://r.io:6000/app", False),
        (["docker-daemon:a", "docker-daemon:b"], "docker-daemon:c", False),
        (["oci:a", "oci:b"], "oci:c", False),
        (["rootfs:a", "rootfs:b"], "rootfs:c", False),
        (["oci-archive:a.tgz", "other"], "oci-archive:c.tgz", False),
        (["docker-archive:all.tar:a:1"], "docker-archive:all.tar:c:1", False),
        ([f"docker-daemon:sha256:{'a' * 64}", "other"], f"docker-daemon:sha256:{'c' * 64}", False),
    ],
)
def test_a_baseline_covers_only_its_own_repository(known, target, is_known):
    result = imgcheck("report", saved("new.json", target), "--baseline", saved("old.json", *known))
    assert result.returncode == (0 if is_known else 1)
    assert is_known or "no earlier build" in result.stderr


def test_one_broken_tag_does_not_excuse_the_whole_repository():
    both = rendered("json", saved("a.json", "app:legacy"), saved("b.json", "app:serve", findings=[]))
    Path("old.json").write_text(json.dumps(both))
    imgcheck("report", saved("new.json", "app:legacy"), "--baseline", "old.json", status=0)
    imgcheck("report", saved("new.json", "app:train"), "--baseline", "old.json", status=1)


def test_merging_replaces_only_a_scan_of_the_same_thing():
    broken = saved("broken.json", "app:1")
    imgcheck("report", broken, saved("again.json", "app:1", findings=[]), status=0)
    imgcheck("report", broken, saved("arm.json", "app:1", findings=[], platform="linux/arm64"), status=1)
    imgcheck(
        "report", broken, saved("gke.json", "app:1", findings=[], host={"runtime": "gke", "driver": None}), status=1
    )
    imgcheck("report", saved("piped.json", "-"), saved("other.json", "-", findings=[]), status=1)
    imgcheck("report", saved("failed.json", "app:1", error="timed out"), "again.json", status=0)


def test_merging_fails_until_every_shard_of_one_list_is_there():
    targets = [s.server().write(), s.server().write()]
    for name, shard, listed in [("1", "1/3", targets), ("2", "2/3", targets), ("3", "3/3", targets[::-1])]:
        imgcheck("scan", *listed, "--shard", shard, f"--report=json={name}.json", status=0)
    imgcheck("scan", targets[0], "--shard", "3/3", "--report=json=stale.json", status=0)
    partial = imgcheck("report", "1.json", "2.json", "2.json", "--report=json=part.json", "--format=junit", status=2)
    assert "no report of shard 3/3" in partial.stderr and 'errors="1"' in partial.stdout
    jsonschema.validate(json.loads(Path("part.json").read_text()), SCHEMA)
    imgcheck("report", "part.json", "--fail-on", "never", status=2)
    assert "not all of one list" in imgcheck("report", "part.json", "stale.json", status=2).stderr
    assert len(rendered("json", "part.json", "3.json", status=0)["images"]) == 2


def test_fingerprints_survive_a_new_tag_and_stay_distinct():
    def prints(*targets):
        report = saved("report.json", *targets)
        results = rendered("sarif", report)["runs"][0]["results"]
        found = {issue["fingerprint"] for issue in rendered("gitlab", report)}
        assert found == {result["partialFingerprints"]["primaryLocationLineHash"] for result in results}
        assert len(found) == len(results) > 0
        return found

    assert prints("docker://r.io/app:1") == prints("docker://r.io/app:2")
    assert prints("app:serve-1", "app:train-1") == prints("app:serve-2", "app:train-2")
    assert not prints("docker://r.io/app:1") & prints("docker://r.io/train:1")


def test_a_location_is_relative_to_the_repository(monkeypatch):
    target = s.misplaced().write()
    Path("repo/service").mkdir(parents=True)
    Path("repo/service/Dockerfile").write_text("FROM base\nRUN install nsight\n")

    def located(path, cwd):
        issues = json.loads(imgcheck("scan", target, "-f", path, "--format", "gitlab", cwd=cwd).stdout)
        return issues[0]["location"]["path"]

    assert located(Path("repo/service/Dockerfile").resolve(), "repo") == "service/Dockerfile"
    monkeypatch.setenv("CI_PROJECT_DIR", str(Path("repo").resolve()))
    assert located("Dockerfile", "repo/service") == "service/Dockerfile"
    monkeypatch.delenv("CI_PROJECT_DIR")
    Path("repo/.git").mkdir()
    assert located(".//../service/Dockerfile", "repo/service") == "service/Dockerfile"
    assert located("repo/service/Dockerfile", ".") == "service/Dockerfile"


def test_a_report_is_added_to_a_log_a_pipe_or_a_device():
    assert json.loads(imgcheck("report", STORED, "--report=json=/dev/stderr", "--report=html=/dev/null").stderr)
    Path("job.log").write_text("earlier\n")
    run("sh", "-c", f"{IMGCHECK} report {STORED} --fail-on never --report=junit=/dev/stderr 2>> job.log")
    run("sh", "-c", f"{IMGCHECK} report {STORED} --fail-on never --report=junit=/dev/fd/3 3>> job.log")
    assert Path("job.log").read_text().startswith("earlier\n") and Path("job.log").read_text().count("<?xml") == 2
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        imgcheck("report", STORED, "--report=json=pipe", status=1)
        assert json.load(reader.stdout)["images"]
    assert "both" in imgcheck("report", STORED, "--report=json=out", "--report=html=./out", status=2).stderr


def test_an_option_that_takes_one_value_refuses_a_second():
    assert "470 and 580" in imgcheck("scan", "--driver", "470", "--driver=580", status=2).stderr
    assert "--fail-on takes one" in imgcheck("report", STORED, "--fail-on=error", "--fail-on=never", status=2).stderr


def batch_with_a_huge_image():
    names = gzip.compress(b"".join(tarfile.TarInfo(f"usr/share/{'x' * 80}-{n}").tobuf() for n in range(1000)))
    blob = names * 800 + gzip.compress(bytes(1024))
    huge = s.server().layer("RUN huge").write(compress=lambda tar: tar if tar.strip(b"\0") else blob)
    return ["scan", s.server().write(), huge, s.misplaced().write(), "--no-cache", "--format", "json"]


def assert_only_the_second_failed(result):
    first, huge, last = json.loads(result.stdout)["images"]
    assert result.returncode == 2 and "out of memory" in huge["error"]
    assert "error" not in first and last["findings"][0]["severity"] == "error"


def test_an_image_that_does_not_fit_in_memory_does_not_end_the_batch():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (96 << 20, 96 << 20))

    assert_only_the_second_failed(run(IMGCHECK, *batch_with_a_huge_image(), check=False, preexec_fn=limit))


@pytest.mark.root
def test_an_image_is_given_up_before_the_containers_limit_is_reached():
    script = 'mount -t tmpfs none /sys/fs/cgroup && echo 33554432 > /sys/fs/cgroup/memory.max && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", IMGCHECK, *batch_with_a_huge_image()]
    assert_only_the_second_failed(run(*command, check=False))
