"""Read-only roots, arbitrary users, probes and the rest of what a hardened pod asks for."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, Image, Owned, imgcheck, scan, verdicts
from real_python import inside, install, write

ERROR = [("error", "unwritable-directory")]


def server(user=""):
    image = Image().program("/app/server").add("/tmp", Owned(None, 0o1777)).starts("/app/server")
    image.add("/etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/:/bin/sh\n")
    image.settings["User"] = user
    return image.add("/etc/group", "app:x:1000:\nconda:x:2000:app\n")


def service(text):
    Path("compose.yaml").write_text(f"services:\n  a: {{image: app, gpus: all, {text}}}\n")
    return "--deployment", "compose.yaml"


@pytest.mark.root
@pytest.mark.parametrize("flags", [["--user", "4242"], ["--read-only"]], ids=["any-user", "read-only"])
@pytest.mark.parametrize(
    ("command", "variable"),
    [("uv run --offline --no-project python -V", "UV_CACHE_DIR"), ("python main.py", "CUPY_CACHE_DIR")],
)
def test_a_real_cache_fails_where_the_scan_says_and_works_once_moved(root, flags, command, variable):
    install(root, "cupy-cuda13x", "cuda-pathfinder", "numpy")
    shutil.copy(Path(sys.executable).with_name("uv"), root / "usr/bin")
    write(root, {"main.py": "import cupy\n"})
    flags = [*flags, "--entrypoint", command, "--format=json"]
    for variables, is_broken in (({}, True), ({variable: "/tmp/cache"}, False)):
        mounted = ["--mount", "type=tmpfs,target=/tmp"]
        report = json.loads(inside(root, "/imgcheck", "scan", *flags, *mounted, HOME="/", **variables).stdout)[
            "images"
        ][0]
        assert (ERROR[0] in verdicts(report)) == is_broken
        real = inside(root, "/imgcheck", "validate", "--start", *flags, HOME="/", **variables)
        assert json.loads(real.stdout)["stages"][-1]["status"] == ("failed" if is_broken else "passed"), real.stdout


def test_fix_moves_a_cache():
    target = server("99:100").program("/usr/bin/uv").starts("uv", "run", "/app/server").write()
    assert verdicts(scan(target)) == ERROR
    imgcheck("fix", target, "--output", "oci:fixed:1")
    assert verdicts(scan("oci:fixed:1")) == []
    assert verdicts(scan(target, "--read-only", "-e", "UV_CACHE_DIR=/tmp/uv")) == ERROR
    assert verdicts(scan(target, "--read-only", "-e", "UV_NO_CACHE=1")) == []


@pytest.mark.parametrize(
    ("module", "source", "expected"),
    [
        ("flashinfer/jit/core", "import flashinfer.jit.core", ERROR),
        (
            "flashinfer/jit/core",
            "import os\nos.environ['HOME'] = '/tmp'\nimport flashinfer.jit.core",
            [("warning", ERROR[0][1])],
        ),
        ("huggingface_hub/a", "import huggingface_hub", [("warning", ERROR[0][1])]),
        ("huggingface_hub/a", "import os", []),
    ],
)
def test_only_a_cache_that_the_start_makes_is_an_error(module, source, expected):
    image = s.python(server("4242")).add("/usr/lib/python3.11/os.py", "environ = {}").add("/app/main.py", source)
    image.add(f"{SITE}/{module.partition('/')[0]}/__init__.py").add(f"{SITE}/{module}.py")
    found = verdicts(scan(image.starts("python", "/app/main.py").write()))
    assert [one for one in found if one[1] == ERROR[0][1]] == expected


@pytest.mark.parametrize("line", ["mkdir -p /app/logs/today", "echo 1 > /app/logs/pid"])
def test_a_script_cannot_write_to_a_read_only_mount(line):
    target = s.entrypoint(server().program("/usr/bin/mkdir"), f"set -e\n{line}").write()
    frozen = {"securityContext": {"readOnlyRootFilesystem": True}}
    logs = {"name": "logs", "mountPath": "/app/logs"}
    assert verdicts(scan(target, *s.pod())) == []
    assert verdicts(scan(target, *s.pod(**frozen))) == ERROR
    assert verdicts(scan(target, *s.pod(**frozen, volumeMounts=[logs]))) == []
    assert verdicts(scan(target, *service("read_only: true"))) == ERROR
    assert verdicts(scan(target, *service("read_only: true, tmpfs: /app/logs"))) == []


@pytest.mark.parametrize(
    ("user", "more", "is_refused"),
    [("", {}, True), ("app", {}, True), ("1000", {}, False), ("", {"runAsUser": 5}, False)],
)
def test_run_as_non_root_needs_a_number(user, more, is_refused):
    found = verdicts(scan(server(user).write(), *s.pod(securityContext={"runAsNonRoot": True} | more)))
    assert found == [("error", "container-refused")] * is_refused


@pytest.mark.parametrize(
    ("context", "is_denied"),
    [
        ({"runAsUser": 1000, "runAsGroup": 1000}, False),
        ({"runAsUser": 1000, "supplementalGroupsPolicy": "Strict"}, True),
        ({"runAsUser": 7, "fsGroup": 3}, True),
        ({"runAsUser": 7, "supplementalGroups": [2000]}, False),
    ],
)
def test_a_pods_groups(context, is_denied):
    image = server().add("/app", Owned(None, 0o750, group=2000))
    assert (
        verdicts(scan(image.write(), *s.pod(spec={"securityContext": context})))
        == [("error", "permission-denied")] * is_denied
    )


def test_another_architecture_is_not_passed():
    target = server().write()
    assert scan(target, *service("platform: linux/amd64"))["verdict"] == "passed"
    for flags in (service("platform: linux/arm64"), s.pod(spec={"nodeSelector": {"kubernetes.io/arch": "arm64"}})):
        report = scan(target, *flags)
        assert (report["verdict"], verdicts(report)) == ("unproven", [("warning", "container-refused")])


def test_probes_and_health_checks_must_be_in_the_image():
    image = server()
    image.settings["Healthcheck"] = {"Test": ["CMD-SHELL", "curl -f http://user:hunter22@localhost/ || exit 1"]}
    target = image.write()
    assert verdicts(scan(target)) == [("warning", "missing-command")]
    assert "hunter22" not in json.dumps(scan(target))
    assert verdicts(scan(target, *service("healthcheck: {disable: true}"))) == []
    assert verdicts(scan(target, *s.pod())) == []
    for command, expected in ((["curl"], [("error", "missing-command")]), (["/app/server"], [])):
        assert verdicts(scan(target, *s.pod(livenessProbe={"exec": {"command": command}}))) == expected


def test_an_empty_override_keeps_the_images_command():
    target = server().starts("/app/gone").write()
    for text in ("command: []", "entrypoint: ''"):
        assert verdicts(scan(target, *service(text))) == [("error", "missing-command")]


def test_profiles_narrow_the_services_only_when_one_is_chosen():
    Path("compose.yaml").write_text(
        "services:\n  a: {image: app, gpus: all, profiles: [gpu]}\n"
        "  b: {image: app, command: gone, profiles: [debug]}\n"
    )
    flags = ["scan", server().write(), "--deployment", "compose.yaml"]
    imgcheck(*flags, status=1)
    imgcheck(*flags, "--profile", "gpu", status=0)
    assert "no service has the profile tpu" in imgcheck(*flags, "--profile", "tpu", status=2).stderr


@pytest.mark.parametrize(
    ("toleration", "is_admitted"),
    [
        ({}, False),
        ({"key": "team", "value": "web"}, False),
        ({"key": "team", "value": "ml"}, True),
        ({"operator": "Exists"}, True),
    ],
)
def test_a_taint_keeps_out_a_pod_that_does_not_tolerate_it(toleration, is_admitted):
    taints = [{"key": "team", "value": "ml", "effect": "NoSchedule"}, {"key": "nvidia.com/gpu", "effect": "NoSchedule"}]
    labels = {"nvidia.com/gpu.product": "NVIDIA-L4"}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "labels": labels}, "spec": {"taints": taints}}
    Path("nodes.json").write_text(json.dumps(node))
    flags = s.pod(spec={"tolerations": [toleration] if toleration else []})
    assert verdicts(scan(server().write(), *flags, "--hosts", "nodes.json")) == [("warning", "no-matching-pool")] * (
        not is_admitted
    )
