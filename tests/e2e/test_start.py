"""What keeps a command from starting. The kernel, the loader and dash run each case too."""

import subprocess
import sys
from pathlib import Path

import pytest
import scenes as s
from kit import Image, Owned, elf, scan, verdicts

USERS = "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"
SCRIPT = "#!/bin/sh\nexit 0\n"


def base(*command, user=None):
    image = Image(["/usr/bin/dash", "/usr/bin/env", "/usr/bin/chmod"]).link("/usr/bin/sh", "dash")
    image.add("/etc/passwd", USERS).add("/etc/group", "root:x:0:\napp:x:1000:\nvideo:x:44:app\n")
    image.settings |= {"User": user} if user else {}
    return image.program("/app/server").starts(*command)


def through(script):
    return s.entrypoint(base("/app/server"), script)


def with_conda(script):
    image = through(script).program("/usr/bin/conda", main="return 1;").add("/opt/conda/envs/app/conda-meta/history")
    return image.add("/opt/conda/etc/profile.d/conda.sh", "conda() { :; }\n")


def with_broken_helper(script):
    return through(script).program("/usr/bin/helper", needs=["libgone.so.1"])


def broken_shell():
    return script("#!/usr/bin/bash\n").program("/usr/bin/bash", needs=["libgone.so.1"])


def script(content, user=None):
    return base("/app/run", user=user).add("/app/run", content)


def for_arm():
    program = elf(main="return 0;")
    return program[:18] + (183).to_bytes(2, "little") + program[20:]


def with_volume(image, path):
    image.settings["Volumes"] = {path: {}}
    return image


def venv(python="/usr/bin/python3.11", made_for="3.11", user=None, command="/opt/venv/bin/python"):
    image = base(command, user=user).program("/usr/bin/python3.11").link("/opt/venv/bin/python", python)
    return image.add("/opt/venv/pyvenv.cfg", "home = /usr/bin\n").add(
        f"/opt/venv/lib/python{made_for}/site-packages/x.py"
    )


def python_in_home(mode):
    return venv("/root/py/python3.11", user="1001").add("/root", Owned(None, mode)).program("/root/py/python3.11")


def library_in(mode, group=0, user="app"):
    image = base("/app/user", user=user).program("/app/user", needs=["libx.so.1"]).set(LD_LIBRARY_PATH="/opt/x:/opt/y")
    return image.add("/opt/x", Owned(None, mode, group=group)).library("/opt/x/libx.so.1")


START_CASES = [
    ("missing-command", "error", lambda: base("serve")),
    ("missing-command", "error", lambda: base("/app/server --port 80")),
    ("missing-command", "error", lambda: base("/app/link").link("/app/link", "/build/server")),
    ("missing-command", "error", lambda: base("sh", "-c", "cd /app && serve")),
    ("missing-command", "error", lambda: base("sh", "-c", "source /app/env.sh && /app/server").add("/app/env.sh")),
    ("missing-command", "error", lambda: base("env", "A=1", "/app/gone")),
    ("missing-command", "error", lambda: script("#!/bin/bash\n")),
    ("missing-command", "error", lambda: script("#!/usr/bin/env python\n")),
    ("missing-command", "error", lambda: script("#!/usr/bin/env sh -e\n")),
    ("missing-command", "error", lambda: through("set -e\nmigrate")),
    ("missing-command", "error", lambda: through("migrate || exit 1")),
    ("missing-command", "error", lambda: through("set -e\nplace=$(migrate)")),
    ("missing-command", "warning", lambda: through("migrate")),
    ("missing-command", "warning", lambda: base("sh", "/mnt/job.sh")),
    ("missing-command", "warning", lambda: with_volume(base("/data/server"), "/data")),
    ("missing-command", "warning", lambda: base("sh", "-c", "cd /workspace && ./train")),
    ("missing-command", None, lambda: base("server").set(PATH="/app")),
    ("missing-command", None, lambda: script("#!/usr/bin/env -S sh -e\n")),
    ("missing-command", None, lambda: through("set -e\nmigrate || true\nif command -v migrate; then migrate; fi")),
    ("missing-command", None, lambda: through("nvidia-smi")),
    ("missing-command", None, lambda: through("set -e\nexport place=$(migrate)")),
    ("missing-command", None, lambda: through("sh -ec 'migrate; echo done' || true")),
    ("missing-library", "error", broken_shell),
    ("missing-library", "error", lambda: with_broken_helper("set -e\nplace=$(helper)")),
    ("missing-library", "error", lambda: with_broken_helper("set -e\nhelper\nhelper || true")),
    ("missing-library", "warning", lambda: with_broken_helper("helper")),
    ("missing-library", "warning", lambda: with_broken_helper("set -e\nhelper && helper")),
    ("missing-library", None, lambda: with_broken_helper("set -e\nplace=$(helper) || place=/")),
    ("unrunnable-command", "error", lambda: script(Owned(SCRIPT, 0o644))),
    ("unrunnable-command", "error", lambda: script(SCRIPT.replace("\n", "\r\n"))),
    ("unrunnable-command", "error", lambda: script(for_arm())),
    ("unrunnable-command", "error", lambda: base("/app")),
    ("unrunnable-command", "error", lambda: base("/run.sh").add("/run.sh", "\ufeff" + SCRIPT)),
    ("unrunnable-command", None, lambda: base("sh", "-c", "/run.sh").add("/run.sh", "exit 0\n")),
    ("unrunnable-command", None, lambda: base("sh", "/run.sh").add("/run.sh", Owned(SCRIPT, 0o644))),
    ("unrunnable-command", None, lambda: through("chmod +x /app/server").add("/app/server", Owned(SCRIPT, 0o644))),
    ("unrunnable-command", "error", lambda: base("sh", "/run.sh").add("/run.sh", "if :; then\r\n:\r\nfi\r\n")),
    ("unrunnable-command", "error", lambda: base("sh", "/run.sh").add("/run.sh", "exec /app/server\r\n")),
    ("unrunnable-command", "warning", lambda: base("sh", "/run.sh").add("/run.sh", "exec /app/server --name x\r\n")),
    ("unrunnable-command", "error", lambda: base("sh", "/app/server")),
    ("unrunnable-command", None, lambda: base("sh", "/run.sh").add("/run.sh", "# a comment\r\nexec /app/server\n")),
    ("missing-command", "error", lambda: through(". /opt/venv/bin/activate")),
    ("missing-command", "warning", lambda: through(". /secrets/env.sh")),
    ("broken-script", "error", lambda: through("if false; then list=(a b); fi")),
    ("broken-script", "error", lambda: through("set -u\nexport PYTHONPATH=/app:$PYTHONPATH")),
    ("broken-script", "error", lambda: through("").starts("--port", "80")),
    ("broken-script", "error", lambda: with_conda("conda activate app || exit 1")),
    ("broken-script", "warning", lambda: with_conda("conda activate app")),
    ("broken-script", "warning", lambda: through("set -u\necho $HF_TOKEN")),
    ("broken-script", None, lambda: through("set -u\nexport PYTHONPATH=/app:${PYTHONPATH:-}")),
    ("broken-script", None, lambda: through("if false; then echo ${list[0]}; fi")),
    ("broken-script", None, lambda: with_conda(". /opt/conda/etc/profile.d/conda.sh\nconda activate app || exit 1")),
    ("broken-venv", "error", lambda: venv("/usr/local/bin/python3.11")),
    ("broken-venv", "error", lambda: venv("/gone", command="/app/run").add("/app/run", "#!/opt/venv/bin/python\n")),
    ("broken-venv", "warning", lambda: venv("/gone", command="python").link("/usr/bin/python", "python3.11")),
    ("broken-venv", None, venv),
    ("permission-denied", "error", lambda: python_in_home(0o700)),
    ("permission-denied", "error", lambda: script(Owned(SCRIPT, 0o711), user="app")),
    ("permission-denied", "error", lambda: script(Owned(SCRIPT, 0o077, user=1000), user="app")),
    ("permission-denied", "error", lambda: library_in(0o750)),
    ("permission-denied", "error", lambda: library_in(0o750, group=44, user="app:app")),
    ("permission-denied", None, lambda: library_in(0o750, group=44)),
    ("permission-denied", None, lambda: library_in(0o750, user="1234")),
    ("permission-denied", None, lambda: library_in(0o700).library("/opt/y/libx.so.1")),
    ("permission-denied", None, lambda: python_in_home(0o711)),
    ("missing-preload", "warning", lambda: base("/app/server").set(LD_PRELOAD="/opt/libgone.so")),
    ("missing-preload", "warning", lambda: base("/app/server").set(LD_PRELOAD="libgone.so")),
    ("missing-preload", None, lambda: base("/app/server").library("/libx.so").set(LD_PRELOAD="/libx.so libdl.so.2")),
]  # fmt: skip

# What an engine makes of each USER above.
IDS = {None: "0 0", "app": "1000 1000 44", "app:app": "1000 1000", "1001": "1001 0", "1234": "1234 0"}
ENGINE = """
import os, sys
root, ids, *command = sys.argv[1:]
user, *groups = map(int, ids.split())
os.get_exec_path()  # imports what execvp needs
os.chroot(root), os.chdir("/"), os.setgroups(groups), os.setgid(groups[0]), os.setuid(user)
os.execvp(command[0], command)
"""


def really_starts(image, folder):
    image.unpack(folder).chmod(0o755)
    command = image.settings.get("Entrypoint", []) + image.settings["Cmd"]
    arguments = [sys.executable, "-ISc", ENGINE, folder, IDS[image.settings.get("User")], *command]
    return subprocess.run(arguments, env=image.env, capture_output=True, timeout=20, check=False).returncode == 0


@pytest.mark.root
@pytest.mark.parametrize("case", START_CASES, ids=lambda case: f"{case[0]}-{case[1] or 'silent'}")
def test_an_error_is_what_does_not_start(case, tmp_path):
    rule, severity, make = case
    report = scan(make().write())
    assert verdicts(report) == ([(severity, rule)] if severity else []), [one["message"] for one in report["findings"]]
    assert all(one["help"] for one in report["findings"])
    if severity != "warning":
        assert really_starts(make(), tmp_path / "root") == (severity is None)


def test_a_venv_of_another_version_names_both():
    [finding] = scan(venv(made_for="3.10").write(), status=1)["findings"][:1]
    assert finding["rule"] == "broken-venv" and "made for Python 3.10 and runs Python 3.11" in finding["message"]


def test_the_program_that_was_meant_is_named():
    assert "`python3`" in scan(base("python").program("/usr/bin/python3").write(), status=1)["findings"][0]["help"]


def test_another_user_can_be_given():
    target = library_in(0o700, user=None).write()
    assert verdicts(scan(target)) == []
    [finding] = [one for one in scan(target, "--user", "app")["findings"] if one["severity"] == "error"]
    assert "user app may not enter /opt/x (mode 0700, owner 0:0)" in finding["message"]
    assert "`nobody` is not in /etc/passwd" in scan(target, "--user", "nobody", status=1)["findings"][0]["message"]


def test_the_distributions_own_profiles_cast_no_doubt():
    image = s.misplaced().add("/bin/bash").starts("bash", "-lic", "/app/server")
    for path, source in {"/etc/profile": "", "/etc/bash.bashrc": "", "/root/.bashrc": "/etc/skel/.bashrc"}.items():
        image.add(path, Path(source or path).read_text())
    report = scan(image.add("/root/.profile", Path("/etc/skel/.profile").read_text()).write())
    assert verdicts(report) == [("error", "library-off-path")]
    assert not [check for check in report["skipped"] if " does: " in check]


def test_a_script_past_the_limit_is_a_skipped_check():
    report = scan(s.entrypoint(s.misplaced(), "# x\n" * 70_000).write())
    assert "what /entry.sh does: it is past the limit of 256 KiB" in report["skipped"]
    assert verdicts(report) == [("warning", "library-off-path")]
