"""Real launchers start an application that imports one module. A scan gives an error if, and only if, they cannot."""

import contextlib
import json
import os
import signal
import subprocess
import time

import pytest
import scenes as s
from kit import Image, run, scan, verdicts
from real_python import SITE, entering, environment, inside, install, with_requirements, write

pytestmark = pytest.mark.root
APP = "import needed\nopen('/tmp/up', 'w')\n"
SUPERVISOR = "[supervisord]\nnodaemon=true\nuser=root\nlogfile=/tmp/log\npidfile=/tmp/pid\n"
PROGRAM = "[program:web]\nstartretries=0\n"
RUNS_MAIN = "import os, sys\ndef main():\n    os.execl(sys.executable, sys.executable, 'main.py')\nmain()\n"
JUPYTER_LIKE = """#!/usr/bin/env python
import os, shlex, sys
if "HUB_URL" in os.environ:
    os.execvp("hub", ["hub"])
command = []
command.append(os.environ.get("TOOL", "python"))
if "MORE" in os.environ:
    command += shlex.split(os.environ["MORE"])
command += sys.argv[1:]
os.execvp(command[0], command)
"""

CASES = [
    ("gunicorn -w 1 --preload shop.wsgi", {"shop/__init__.py": "", "shop/wsgi.py": APP}),
    ("gunicorn --chdir src --pythonpath=lib -b:80 main:app", {"src/lib/main.py": APP}),
    ("uvicorn --no-access-log --app-dir src main:app", {"src/main.py": APP}),
    ("env UVICORN_APP=main:app python -m uvicorn", {"main.py": APP}),
    ("python run.py", {"run.py": "import uvicorn\nuvicorn.run('main:app', app_dir='src')\n", "src/main.py": APP}),
    ("celery -A shop worker", {"shop/__init__.py": "", "shop/celery.py": APP}),
    ("celery --app=shop.tasks.app worker", {"shop/__init__.py": "", "shop/tasks.py": APP}),
    ("flask run", {"app.py": APP}),
    ("flask --debug --app shop/web.py routes",
     {"shop/__init__.py": "", "shop/web.py": "from . import a\n", "shop/a.py": APP}),
    ("sh start.sh", {"start.sh": "export FLASK_APP=web\nexec flask run\n", "web.py": APP}),
    ("sh start.sh", {"start.sh": "exec fastapi dev --no-reload\n", "app/main.py": APP}),
    ("fastapi run --port 80 src/api.py", {"src/api.py": APP}),
    ("supervisord", {"supervisord.conf": f"{SUPERVISOR}{PROGRAM}command=python main.py ; web\n", "main.py": APP}),
    ("supervisord -c /etc/s.conf", {
        "/etc/s.conf": f"{SUPERVISOR}[include]\nfiles = s.d/*.ini\n", "src/web.py": APP,
        "/etc/s.d/a.ini": f"{PROGRAM}directory=/etc\r\nenvironment=A=\"1,2\",\r\n  PYTHONPATH=/app/src\r\n"
                          "command=sh -c 'exec python -m web'\r\n",
        "/etc/s.d/b.ini": "[program:off]\ncommand=absent\nautostart=false\n"}),
    ("./start.py main.py", {"start.py": JUPYTER_LIKE, "main.py": APP}),
    ("python start.py", {"main.py": APP, "start.py": RUNS_MAIN}),
]  # fmt: skip


@pytest.fixture(scope="module")
def with_launchers(python_root, tmp_path_factory):
    root = tmp_path_factory.mktemp("launchers") / "root"
    run("cp", "-al", python_root, root)
    install(
        root,
        *with_requirements("tzdata", "gunicorn", "uvicorn", "celery", "flask", "fastapi", "fastapi-cli", "supervisor"),
    )
    return root


def reaches_application(root, command):
    said = root / "tmp/said"
    with said.open("w") as out:
        process = subprocess.Popen(
            entering(root, *command.split()), env=environment(), stdout=out, stderr=out, start_new_session=True
        )
    for _ in range(600):
        if (root / "tmp/up").exists() or process.poll() is not None or "FATAL" in said.read_text():
            break
        time.sleep(0.1)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return (root / "tmp/up").exists()


@pytest.mark.parametrize(("command", "files"), CASES, ids=[case[0] for case in CASES])
def test_the_application_is_found_as_the_real_tool_finds_it(with_launchers, tmp_path, command, files):
    root = tmp_path / "root"
    run("cp", "-al", with_launchers, root)
    write(root, files)

    def report():
        return json.loads(inside(root, "/imgcheck", "scan", "--format=json", "--entrypoint", command).stdout)["images"][
            0
        ]

    assert ("error", "missing-module") in verdicts(report())
    assert not reaches_application(root, command)
    write(root, {f"{SITE}/needed.py": ""})
    assert report()["verdict"] == "passed", report()
    assert reaches_application(root, command), (root / "tmp/said").read_text()


def with_tool(name, *command):
    image = s.python(Image()).add("/usr/lib/python3.11/os.py").add("/app/main.py", "import absent\n")
    image.settings["WorkingDir"] = "/app"
    return image.add(f"/opt/venv/bin/{name}", "#!/opt/venv/bin/python\n").starts(name, *command)


@pytest.mark.parametrize(
    "command", ["gunicorn -c settings.py", "flask run", "supervisord", "tracer python main.py", "runsvdir /etc/sv"]
)
def test_a_lost_way_is_unproven(command):
    assert scan(with_tool(*command.split()).write())["verdict"] == "unproven"


def test_users_describe_their_own_launchers(tmp_path):
    target = with_tool("rack", "up", "--site", "main").write()
    assert verdicts(scan(target)) == []
    (tmp_path / ".imgcheck.d").mkdir()
    description = 'name = "rack"\ntitle = "Rack"\n[[launcher]]\nnames = ["rack"]\napplication_options = ["--site"]\n'
    (tmp_path / ".imgcheck.d/rack.toml").write_text(description + 'runs = "module"\n')
    assert verdicts(scan(target)) == [("error", "missing-module")]


def test_s6_runs_the_enabled_services_and_the_command():
    def found(*command, enabled="other"):
        image = with_tool("x").program("/command/s6-overlay-suexec").link("/command/with-contenv", "s6-overlay-suexec")
        image.add("/init", "#!/bin/sh -e\nexec /command/s6-overlay-suexec ' /preinit' '' /stage0 \"$@\"\n")
        image.add("/etc/s6-overlay/s6-rc.d/web/run", "#!/command/with-contenv sh\nexec /app/gone\n")
        image.add(f"/etc/s6-overlay/s6-rc.d/user/contents.d/{enabled}").settings["Entrypoint"] = ["/init"]
        return verdicts(scan(image.starts(*command).write()))

    assert found("python", "-c", "import os") == []
    assert found("python", "main.py") == [("error", "missing-module")]
    assert ("error", "missing-command") in found(enabled="web")


def test_sudo_gives_its_own_path():
    image = with_tool("x").program("/usr/bin/sudo").starts("sudo", "python", "-c", "import os")
    assert verdicts(scan(image.write())) == []
    image.add("/etc/sudoers", 'Defaults\tsecure_path="/usr/sbin:/usr/bin"\n')
    assert verdicts(scan(image.write())) == [("error", "missing-command")]


@pytest.mark.parametrize(("name", "verdict"), [("vllm", "failed"), ("own-tool", "unproven")])
def test_an_entrypoint_takes_the_command_for_its_arguments(name, verdict):
    image = with_tool(name)
    image.settings["Entrypoint"] = [name, "serve"]
    assert scan(image.starts("--port", "80").write())["verdict"] == "passed"
    assert scan(image.starts("python", "main.py").write())["verdict"] == verdict


@pytest.mark.parametrize(
    ("options", "source", "verdict"),
    [([], "", "unproven"), (["--no-sync"], "", "failed"), (["--no-project"], "# /// script\n# ///\n", "unproven")],
)
def test_what_uv_run_installs_is_no_error(options, source, verdict):
    image = s.python(with_tool("x"), "/app/.venv").program("/usr/bin/uv").add("/app/pyproject.toml")
    report = scan(
        image.add("/app/main.py", source + "import absent\n").starts("uv", "run", *options, "main.py").write()
    )
    assert report["verdict"] == verdict
    assert ("needs the network and a writable cache" in report["findings"][0]["message"]) == (verdict == "unproven")


def test_a_supervisors_secrets_stay_out_of_the_cache(tmp_path):
    settings = PROGRAM + 'command=/app/gone --api-key hunter2hunter2\nenvironment=HF_TOKEN="swordfish77"\n'
    image = with_tool("supervisord").add("/etc/supervisord.conf", settings + "[inet_http_server]\npassword=letmein99\n")
    image.add("/app/start.py", "import os\nos.execvp('x', ['x', '--password', 'opensesame1'])\n")
    said = json.dumps(scan(image.write(), "--cache-dir", "cache", status=1))
    files = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    said += "".join(run("zstd", "-dcf", path, check=False).stdout + path.read_text(errors="replace") for path in files)
    assert "/app/gone" in said and files
    assert not [word for word in ("hunter2", "swordfish", "letmein", "opensesame") if word in said]
