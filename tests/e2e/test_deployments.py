"""An image as a Kubernetes manifest, a compose file or the flags of `docker run` start it."""

import functools
import json
import textwrap
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, Image, Owned, imgcheck, refusal, scan, verdicts
from scenes import NSIGHT

OFF_PATH = [("error", "library-off-path")]
MAYBE_OFF_PATH = [("warning", "library-off-path")]


@functools.cache
def healthy():
    """It works only by its LD_LIBRARY_PATH."""
    return s.misplaced().set(LD_LIBRARY_PATH=NSIGHT).write()


@functools.cache
def broken():
    return s.misplaced().write()


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(textwrap.dedent(text).lstrip("\n"))
    return name


def scan_all(*arguments, **options):
    return json.loads(imgcheck("scan", "--format", "json", *arguments, **options).stdout)["images"]


def place(report):
    location = report["findings"][0]["location"]
    return location["file"], location["line"]


def path_is(value):
    return [{"name": "LD_LIBRARY_PATH", "value": value}]


DEPLOYMENT = """\
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  LD_LIBRARY_PATH: /usr/local/nvidia/lib64
  HF_TOKEN: hf_hunter2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
x-gpu: &gpu
  resources: {limits: {nvidia.com/gpu: 1}}
spec:
  template:
    spec:
      containers:
        - {name: proxy, image: "envoy:1"}
        - <<: *gpu
          name: server
          image: app:1
          envFrom: [{configMapRef: {name: settings}}]
"""


@pytest.mark.parametrize("save", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_manifest_that_overrides_the_path_breaks_a_healthy_image(save):
    Path("app.yaml").write_bytes(save(DEPLOYMENT))
    assert verdicts(scan(healthy())) == []
    [report] = scan_all(healthy(), "--deployment", "app.yaml", status=1)
    assert report["deployment"] == "Deployment/serve: server"
    assert verdicts(report) == OFF_PATH and place(report) == ("app.yaml", 7)
    assert "fix" not in report["findings"][0] and "hunter2" not in json.dumps(report)
    value = report["findings"][0]["help"].split("`")[1]
    assert verdicts(scan(healthy(), *s.pod(env=path_is(value)))) == []


def test_with_no_target_each_image_of_the_file_is_scanned():
    text = DEPLOYMENT.replace("app:1", healthy()).replace("envoy:1", Image().starts("sh").write())
    reports = scan_all("--deployment", "-", input=text, status=1)
    assert [verdicts(report) for report in reports] == [[], OFF_PATH]
    assert place(reports[1]) == ("stdin", 7)


def secret(key):
    return {"name": key, "valueFrom": {"secretKeyRef": {"name": "keys", "key": "x"}}}


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"env": [{"name": "DIR", "value": NSIGHT}, *path_is("$(DIR)")]}, []),
        # The kubelet does not know the image's variables.
        ({"env": path_is("/x:$(LD_LIBRARY_PATH)")}, [*OFF_PATH, ("warning", "library-path-entry")]),
        ({"env": [secret("LD_LIBRARY_PATH")]}, MAYBE_OFF_PATH),
        ({"env": [secret("DIR"), *path_is("/x:$(DIR)")]}, MAYBE_OFF_PATH),
        ({"env": [secret("DIR"), *path_is(f"{NSIGHT}:$(DIR)")]}, []),
        ({"env": [secret("HF_TOKEN")]}, OFF_PATH),
        ({"envFrom": [{"secretRef": {"name": "keys"}}]}, MAYBE_OFF_PATH),
        ({"envFrom": [{"configMapRef": {"name": "elsewhere"}}]}, MAYBE_OFF_PATH),
        ({"envFrom": [{"secretRef": {"name": "keys"}, "prefix": "HF_"}]}, OFF_PATH),
        ({"envFrom": [{"secretRef": {"name": "keys"}}], "env": path_is("/x")}, OFF_PATH),
        ({"env": path_is("/libs/lib"), "volumeMounts": [{"mountPath": "/libs"}]}, MAYBE_OFF_PATH),
        ({"env": path_is("/libs/lib"), "volumeMounts": [{"mountPath": "/data"}]}, OFF_PATH),
        ({"volumeMounts": [{"mountPath": "/usr/local/cuda/lib64/libcupti.so.11.8"}]}, MAYBE_OFF_PATH),
        ({"command": ["sh", "-c"], "args": [f"LD_LIBRARY_PATH={NSIGHT} ./server"], "workingDir": "/app"}, []),
    ],
)
def test_what_is_not_known_is_a_condition_and_the_rest_is_applied(container, expected):
    assert verdicts(scan(broken(), *s.pod(**container))) == expected


def test_only_the_names_in_a_secret_are_read():
    flags = s.pod(envFrom=[{"secretRef": {"name": "keys"}}])
    text = "{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {%s: /hunter2}}"
    assert verdicts(scan(broken(), *flags, "--deployment", write("s.yaml", text % "TOKEN"))) == OFF_PATH
    report = scan(broken(), *flags, "--deployment", write("s.yaml", text % "LD_LIBRARY_PATH"))
    assert "unless the Secret `keys` gives LD_LIBRARY_PATH" in report["findings"][0]["message"]
    assert "hunter2" not in json.dumps(report)


def test_a_command_replaces_the_entrypoint_and_arguments_do_not():
    target = s.entrypoint(s.misplaced(), f"export LD_LIBRARY_PATH={NSIGHT}").write()
    assert verdicts(scan(target, *s.pod(args=["/app/server"]))) == []
    report = scan(target, *s.pod(command=["/app/server"]))
    assert verdicts(report) == OFF_PATH
    assert '"command"' in Path("pod.yaml").read_text().splitlines()[place(report)[1] - 1]


def test_a_script_from_a_mount_may_do_anything():
    report = scan(broken(), *s.pod(command=["sh", "/scripts/run.sh"], volumeMounts=[{"mountPath": "/scripts"}]))
    assert report["findings"] and all(severity == "warning" for severity, _ in verdicts(report))


def test_a_module_may_come_from_a_mount():
    image = s.torch().add("/usr/lib/python3.11/os.py").add("/app/main.py", "import settings\n")
    target = image.starts("python", "/app/main.py").write()
    assert verdicts(scan(target, "--mount", "/app/data")) == [("error", "missing-module")]
    for mount in ("./conf.py:/app/settings.py:ro", "type=bind,source=/elsewhere,target=/app", f"{SITE}/settings"):
        assert verdicts(scan(target, "--mount", mount)) == [("warning", "missing-module")]
    assert "--mount takes" in refusal(target, "--mount", "data")


def test_the_pods_user_is_applied():
    image = s.server()
    image.add("/app/server", Owned(image.layers[-1]["/app/server"], 0o750, group=44))
    target = image.write()
    user = {"securityContext": {"runAsUser": 1000}}
    report = scan(target, *s.pod(spec=user))
    assert verdicts(report) == [("error", "permission-denied")]
    assert "runAsUser" in Path("pod.yaml").read_text().splitlines()[place(report)[1] - 1]
    assert verdicts(scan(target, *s.pod(spec=user, securityContext={"runAsUser": 0}))) == []
    assert verdicts(scan(target, *s.pod(spec=user, securityContext={"runAsGroup": 44}))) == []
    user["securityContext"]["supplementalGroups"] = [44]
    assert verdicts(scan(target, *s.pod(spec=user))) == []


def test_any_kind_of_object_may_hold_a_pod():
    write(
        "ray.yaml",
        """
        apiVersion: v1
        kind: List
        items:
          - apiVersion: batch/v1
            kind: CronJob
            metadata: {name: nightly}
            spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: other}]}}}}}
          - apiVersion: ray.io/v1
            kind: RayCluster
            metadata: {name: ray}
            spec:
              headGroupSpec: {template: {spec: {containers: [{name: ray, image: ray}]}}}
              workerGroupSpecs:
                - groupName: gpu
                  template: {spec: {containers: [{name: ray, image: ray, resources: {limits: {nvidia.com/gpu: 1}}}]}}
        """,
    )
    image = s.torch().program("/bin/bash").program("/usr/bin/ray").starts("replaced-by-the-operator")
    head, worker = scan_all(image.write(), "--deployment", "ray.yaml", "--driver", "470")
    assert (head["deployment"], verdicts(head)) == ("RayCluster/ray: head ray", [])
    assert (worker["deployment"], verdicts(worker)) == ("RayCluster/ray: gpu ray", [("error", "driver-too-old")])


def test_a_selector_names_the_gpu_where_nothing_else_does():
    assert verdicts(scan(s.torch().write(), *s.pod(spec=s.on_gpu("Tesla-P40")))) == [("error", "gpu-unsupported")]


@pytest.mark.parametrize(
    ("service", "expected"),
    [
        (f"environment: [LD_LIBRARY_PATH={NSIGHT}]", []),
        ("environment: {LD_LIBRARY_PATH: '${TOOLS}/target-linux-x64'}", []),
        (f"environment: {{LD_LIBRARY_PATH: '${{UNSET:-{NSIGHT}}}'}}", []),
        ("environment: {LD_LIBRARY_PATH: '/x:${UNSET}'}", MAYBE_OFF_PATH),
        ("environment: {LD_LIBRARY_PATH: '/x${UNSET:+:$UNSET}'}", OFF_PATH),
        ("env_file: good.env", []),
        ("env_file: [good.env], environment: {LD_LIBRARY_PATH: /x}", OFF_PATH),
        ("env_file: [{path: absent.env, required: false}]", MAYBE_OFF_PATH),
        ("extends: {file: base.yaml, service: base}", []),
        (f"""command: "sh -c 'D={NSIGHT}; LD_LIBRARY_PATH=$$D /app/server'" """, []),
        ("environment: [LD_LIBRARY_PATH=/libs], volumes: ['./libs:/libs:ro']", MAYBE_OFF_PATH),
        ("environment: [LD_LIBRARY_PATH=/libs], volumes: [{type: volume, target: /data}]", OFF_PATH),
    ],
)
def test_a_compose_service_is_applied(service, expected):
    write("app/.env", "TOOLS=/opt/nsight\n")
    write("app/good.env", '# paths\r\nNOTE="two\nlines"\nexport LD_LIBRARY_PATH="${TOOLS}/target-linux-x64" # here\r\n')
    write("app/base.yaml", "services: {base: {env_file: good.env}}")
    write("app/compose.yaml", f"services:\n  db: {{image: redis}}\n  app: {{image: app, gpus: all, {service}}}\n")
    [report] = scan_all(broken(), "--deployment", "app/compose.yaml")
    assert (report["deployment"], verdicts(report)) == ("service app", expected)


def test_a_later_compose_file_overrides_an_earlier():
    write("compose.yaml", f"services: {{app: {{image: '{s.torch().write()}'}}}}")
    assert verdicts(*scan_all("--deployment", "compose.yaml")) == [("warning", "no-gpu-request")]
    devices = "services:\n app:\n  deploy: {resources: {reservations: {devices: [{capabilities: [%s]}]}}}"
    both = ("--deployment", "compose.yaml", "--deployment", "gpu.yaml")
    write("gpu.yaml", devices % "gpu")
    assert verdicts(*scan_all(*both)) == []
    write("gpu.yaml", devices % "gpu, utility")
    [report] = scan_all(*both)
    assert verdicts(report) == [("error", "driver-unavailable")] and place(report) == ("gpu.yaml", 3)


def test_an_env_file_is_read_as_docker_reads_it():
    Path("run.env").write_bytes(f"# paths\r\nLD_LIBRARY_PATH={NSIGHT}\r\n".encode("utf-8-sig"))
    assert verdicts(scan(broken(), "--env-file", "run.env")) == []
    assert verdicts(scan(broken(), "-e", "LD_LIBRARY_PATH=/x", "--env-file", "run.env")) == OFF_PATH
    assert OFF_PATH[0] in verdicts(scan(broken(), "--env-file", write("q.env", f'LD_LIBRARY_PATH="{NSIGHT}"')))
    message = refusal(broken(), "--env-file", write("bad.env", "A=1\nexport TOKEN=hunter2\n"))
    assert "bad.env: line 2" in message and "hunter2" not in message


POD = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
DOUBLING = "".join("    - {name: A, value: $(A)$(A)}\n" for _ in range(40))
REFUSED = {
    "line 1: it is empty": "# nothing\n",
    "line 2: this is neither": "# values.yaml\nreplicas: 1\n",
    "line 7: this is neither": POD + "  - image: a\n---\nFROM scratch\n",
    "line 6: this is not YAML": POD + "  - image: a\n   name: b\n",
    "line 2: this is not YAML": "a: 1\nb: \x01\n",
    "line 5: a key must be text; a Helm chart": POD + "  - image: {{ .Values.image }}\n",
    "line 6: `command` must be a list": POD + "  - image: a\n    command: run --token hunter2\n",
    "line 1: no container": "apiVersion: v1\nkind: Service\n",
    "its aliases expand to too much": BOMB,
    "line 1: this alias has no anchor": "a: &a [*a]\n",
    "line 1: it is nested too deeply": "[" * 5000,
    "longer than Linux allows": POD + "  - image: a\n    env:\n" + DOUBLING,
    "line 2: this leads back to itself": "services:\n  a: {extends: a}\n",
    "line 2: the image's name has a variable": "services:\n  a: {image: 'app:${UNSET}'}\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_that_is_no_deployment_is_refused_with_its_line(message):
    Path("bad.yaml").write_text(REFUSED[message])
    error = refusal("--deployment", "bad.yaml")
    assert error.startswith("imgcheck: bad.yaml: line ") and message in error and "hunter2" not in error
