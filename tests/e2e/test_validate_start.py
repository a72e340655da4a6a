"""`validate --start` on real commands: inside a root directory with a real Python, and under both engines."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
import scenes as s
from conftest import load, wait_until
from kit import SYSTEM, Image, Owned, imgcheck, run
from real_python import entering, environment, inside, write

pytestmark = pytest.mark.root
ASKS = "import ctypes, sys\ntry:\n    ctypes.CDLL('libcuda.so.1')\nexcept OSError:\n    pass\n"
LISTENS = "import socket, time\nport = socket.create_server(('127.0.0.1', 8123))\n"
CONNECTS = "import socket, sys\ntry:\n    socket.create_connection(('192.0.2.1', 80))\nexcept OSError:\n    "

CASES = [
    ("", "passed", "it exited with 0"),
    (LISTENS + "time.sleep(600)", "passed", "it listens on port 8123"),
    (LISTENS + "end = time.time() + 2.5\nwhile time.time() < end: pass\nimport absent", "failed", "'absent'"),
    (ASKS + "sys.exit('unsupported machine')", "skipped", "it wanted a GPU"),
    (ASKS + "import absent", "failed", "the scan's `missing-module`"),
    (ASKS + "{}['rope_scaling']", "failed", "KeyError: 'rope_scaling'"),
    ("raise SystemExit('unsupported machine')", "failed", "unsupported machine"),
    ("raise AssertionError('Torch not compiled with CUDA enabled')", "failed", "imgcheck explain cpu-build"),
    ("raise RuntimeError('No CUDA GPUs are available')", "skipped", "it wanted a GPU"),
    (CONNECTS + "sys.exit(3)", "skipped", "it wanted the network"),
    (CONNECTS + "pass\nint('x')", "failed", "ValueError"),
    ("import socket\nsocket.create_connection(('127.0.0.1', 6379))", "skipped", "a service on localhost"),
    ("import os\nos.environ['MODEL']", "skipped", "the variable MODEL"),
    ("{}['MODEL']", "failed", "KeyError"),
    ("import os\nname = os.getenv('MODEL')\nname.strip()", "skipped", "the variable MODEL"),
    ("name = None\nname.strip()", "failed", "NoneType"),
    ("raise SystemExit('HF_TOKEN must be set')", "skipped", "the variable HF_TOKEN"),
    (ASKS + "sys.exit('HF_TOKEN must be set')", "skipped", "the variable HF_TOKEN"),
    (ASKS + "sys.exit('no device; set the variable LOG_LEVEL to learn why')", "skipped", "it wanted a GPU"),
    ("open('/models/a/config.json')", "skipped", "a mount that brings /models/a/config.json"),
    ("open('settings.yaml')", "failed", "No such file"),
    ("import argparse\nargparse.ArgumentParser().parse_args(['--gpu-only'])", "failed", "arguments: --gpu-only"),
    ("import os\nos.abort()", "failed", "it was killed by SIGABRT"),
    ("import subprocess\nsubprocess.run(['python', '-c', 'import absent'], check=True)", "failed", "No module named"),
    ("for _ in range(300_000): print('x' * 100)\n1 / 0", "failed", "ZeroDivisionError"),
]  # fmt: skip


@pytest.fixture
def bare(root):
    """With no driver."""
    for path in Path(f"{root}{SYSTEM}").glob("libcuda.so*"):
        path.unlink()
    return root


def start(root, source, *flags, **variables):
    write(root, {"main.py": source})
    flags = ["--start", "--format=json", *flags] + (
        [] if "--entrypoint" in flags else ["--entrypoint", "python main.py"]
    )
    result = inside(root, "/imgcheck", "validate", *flags, **variables)
    return result, json.loads(result.stdout)["stages"][-1]


@pytest.mark.parametrize(("source", "status", "words"), CASES, ids=[f"{case[1]}-{case[2]}" for case in CASES])
def test_how_the_command_ends(bare, source, status, words):
    result, stage = start(bare, source)
    assert (stage["name"], stage["status"]) == ("start", status), stage
    assert words in stage["detail"] and len(stage["detail"]) < 2000
    assert result.returncode == (status == "failed")


def test_the_application_runs_only_under_the_flag(bare):
    write(bare, {"main.py": "open('/tmp/ran', 'w')"})
    inside(bare, "/imgcheck", "validate", "--entrypoint", "python main.py")
    assert not (bare / "tmp/ran").exists()
    assert "--entrypoint" in inside(bare, "/imgcheck", "validate", "--start").stderr


def test_a_required_gpu_is_a_failure(bare):
    assert start(bare, ASKS + "sys.exit(1)", "--require-gpu")[1]["status"] == "failed"


def test_a_health_check_passes_it(bare):
    check = ["--health-check", "sh -c 'test -e /tmp/ready'", "--start-time", "6"]
    assert "still running" in start(bare, "import time\ntime.sleep(600)", *check)[1]["detail"]
    check[-1] = "60"
    assert "health check" in start(bare, "import time\nopen('/tmp/ready', 'w')\ntime.sleep(600)", *check)[1]["detail"]


def test_the_command_cannot_reach_another_address(bare):
    reach = "import socket\nsocket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('10.9.8.7', 9))"
    write(bare, {"main.py": reach})
    routed = entering(bare)
    routed[4] = "ip address add 10.9.8.7/32 dev lo && " + routed[4]
    assert run(*routed, "python", "main.py", env=environment(), check=False).returncode == 0
    said = run(*routed, "/imgcheck", "validate", "--start", "--entrypoint", "python main.py", env=environment()).stdout
    assert "it wanted the network" in said


def test_secrets_and_escapes_stay_out_of_the_report(bare):
    source = 'import os, sys\nraise SystemExit(f\'\\x07 {os.environ["API_KEY"]} {os.environ["DB"]} {sys.argv}\')'
    command = ["--entrypoint", "python main.py --password swordfish"]
    result, stage = start(bare, source, *command, API_KEY="hunter2", DB="postgres://me:letmein@db/x")
    assert "***" in stage["detail"] and "\x07" not in stage["detail"]
    assert not [word for word in ("hunter2", "letmein", "swordfish") if word in result.stdout + result.stderr]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_the_whole_tree_is_ended(bare, is_interrupted):
    seconds = f"7654.{int(is_interrupted)}"
    source = "import os, time\nif not os.fork():\n    os.setsid()\n    os.fork() and os._exit(0)\n"
    source += f"    os.execvp('sleep', ['sleep', '{seconds}'])\ntime.sleep(600)"
    write(bare, {"main.py": source})
    flags = ["--start", "--start-time", "600" if is_interrupted else "3", "--entrypoint", "python main.py"]

    def lives():
        return run("pgrep", "-fx", f"sleep {seconds}", check=False).returncode == 0

    with subprocess.Popen(
        entering(bare, "/imgcheck", "validate", *flags), env=environment(), stdout=subprocess.DEVNULL
    ) as process:
        wait_until(lives, "the start of the daemon")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
        assert (process.wait(60) == 0) != is_interrupted
    assert not lives()


def test_an_image_starts_as_its_manifest_says(engine):
    image = (
        Image(["/bin/dash", "/usr/bin/mkdir", "/usr/bin/sleep"])
        .link("/usr/bin/sh", "dash")
        .add("/data", Owned(None, 0o755))
    )
    image.add("/entry.sh", '#!/bin/sh -eu\n: "$MODE"\nmkdir /data/cache\nexec "$@"\n').starts("sleep", "600")
    image.settings |= {"Entrypoint": ["/entry.sh"]}
    target = load(engine, image, "localhost/starts:1")
    Path("prod.env").write_text("MODE=serve\n")

    def detail(*flags, status):
        said = imgcheck("validate", target, "--start", "--start-time=1", "--format=json", *flags, status=status).stdout
        return json.loads(said)["stages"][-1]["detail"]

    assert "the variable MODE" in detail(status=0)
    assert "still running" in detail("--env-file", "prod.env", status=0)
    assert "Permission denied" in detail("--env-file", "prod.env", "--user", "4242", status=1)
    assert "Read-only file system" in detail("--env-file", "prod.env", "--read-only", status=1)
    pod = {"env": [{"name": "MODE", "value": "serve"}], "args": ["sleep", "0"], "gpus": None}
    pod["securityContext"] = {"readOnlyRootFilesystem": True, "runAsUser": 4242}
    assert "Read-only file system" in detail(*s.pod(**pod), status=1)
    data = {
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "spec": {"volumes": [{"name": "data", "emptyDir": {}}]},
    }
    assert "exited with 0" in detail(*s.pod(**pod, **data), status=0)
