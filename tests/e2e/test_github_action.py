"""The script of the GitHub action, against a release that is served from a folder."""

import functools
import hashlib
import http.server
import os
import platform
import shutil
import threading
from pathlib import Path

import pytest
import scenes
from kit import IMGCHECK, ROOT, imgcheck, run

ASSET = f"imgcheck-linux-{platform.machine()}"


@pytest.fixture
def release(monkeypatch):
    folder = Path(f"served/owner/imgcheck/releases/download/v{imgcheck('--version').stdout.split()[-1]}")
    folder.mkdir(parents=True)
    # The executable is large, so the release holds a script that starts it.
    (folder / ASSET).write_text(f'#!/bin/sh\nexec {IMGCHECK} "$@"\n')
    (folder / "SHA256SUMS").write_text(f"{hashlib.sha256((folder / ASSET).read_bytes()).hexdigest()}  {ASSET}\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("GITHUB_SERVER_URL", f"http://127.0.0.1:{server.server_port}")
        yield folder
        server.shutdown()


def action(image, arguments=""):
    Path("bin").mkdir(exist_ok=True)
    Path("bin/docker").write_text('#!/bin/sh\necho "docker $1" >&2; exit 9\n')
    Path("bin/docker").chmod(0o755)
    variables = {
        "PATH": f"{Path('bin').resolve()}:/usr/bin:/bin",
        "RUNNER_TEMP": os.path.abspath("runner"),
        "GITHUB_STEP_SUMMARY": "summary.md",
        "ACTION_REPOSITORY": "owner/imgcheck",
        "IMAGE": image.write(),
        "DOCKERFILE": "",
        "MORE_ARGUMENTS": arguments,
        "SARIF": "out.sarif",
    }
    return run(ROOT / "ci/github-action/run.sh", env=os.environ | variables, check=False)


def test_the_release_is_downloaded_once_and_gates_the_job(release):
    result = action(scenes.misplaced())
    assert result.returncode == 1 and "::error" in result.stdout, result.stderr
    assert "library-off-path" in Path("summary.md").read_text() and "library-off-path" in Path("out.sarif").read_text()
    shutil.rmtree(release)
    assert action(scenes.misplaced(), f"--env=LD_LIBRARY_PATH={scenes.NSIGHT}\n--gpu=RTX 4090\n").returncode == 0


def test_a_damaged_release_is_never_run(release):
    (release / ASSET).write_text("#!/bin/sh\ntouch ran\n")
    for _ in range(2):
        result = action(scenes.server())
        assert result.returncode == 2 and "does not match its checksum" in result.stderr
    assert not Path("ran").exists()


def test_without_a_release_the_checkout_is_compiled(release):
    shutil.rmtree(release)
    result = action(scenes.server())
    assert result.returncode == 9 and "docker build" in result.stderr


@pytest.mark.parametrize(("strict", "is_passed_on"), [("true", True), ("false", False)])
def test_the_scan_is_strict_unless_the_input_says_otherwise(monkeypatch, strict, is_passed_on):
    Path("bin").mkdir()
    Path("bin/imgcheck").write_text('#!/bin/sh\necho "$@"\n')
    Path("bin/imgcheck").chmod(0o755)
    monkeypatch.setenv("STRICT", strict)
    assert ("--strict" in action(scenes.server()).stdout) == is_passed_on
