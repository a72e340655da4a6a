"""Seeded start scripts call one broken helper, or have lines that a shell may refuse.
A scan gives an error if, and only if, the real shell then fails.

START_SEEDS=2000 tries more of them.
"""

import os
import random
import shutil

import pytest
from kit import Image, Owned, scan, verdicts
from test_start import really_starts

FORMS = [
    "{a} && {b}",
    "{a} || {b}",
    "{a} || true",
    "{a} || exit 1",
    "{{ {a}; {b}; }}",
    "( {a}; {b} )",
    "x=$( {a} )",
    "x=$( {a}; {b} )",
    'export x="$( {a} )"',
    "echo $( {a} )",
    "helper | {b}",
    "if {a}; then {b}; fi",
    "if ! {{ {a}; }}; then exit 1; fi",
    "for i in 1 2; do {a}; done",
    "{{ {a} & }}",
    "prepare",
    "/inner.sh",
]
BREAKAGES = [
    lambda image: image,
    lambda image: image.program("/usr/bin/helper", needs=["libgone.so.1"]),
    lambda image: image.add("/usr/bin/helper", Owned("#!/bin/sh\n", 0o644)),
]


def random_command(chance, depth):
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(["helper", "helper", "echo a", "true"])
    return chance.choice(FORMS).format(a=random_command(chance, depth - 1), b=random_command(chance, depth - 1))


def random_image(chance):
    shell = chance.choice(["sh", "bash"])
    options = ["", "set -e", "set -e"] + ["set -eo pipefail", "set -e; shopt -s inherit_errexit"] * (shell == "bash")

    def script(*lines):
        text = "\n".join([f"#!/usr/bin/{shell}", chance.choice(options), *lines, ""])
        print(text)
        return text

    def plain():
        return random_command(chance, 0)

    lines = [random_command(chance, chance.randint(1, 2)) for _ in range(chance.randint(1, 2))]
    last = chance.choice(["exec /app/server", "/app/server", f"{plain()} && exec /app/server"])
    image = Image(["/usr/bin/dash", "/usr/bin/bash"]).link("/usr/bin/sh", "dash").add("/dev/null")
    image.add("/entry.sh", script(f"prepare() {{ {plain()}; {plain()}; }}", *lines, last))
    image.add("/inner.sh", script(plain(), plain()))
    return chance.choice(BREAKAGES)(image).program("/app/server").starts("/entry.sh")


@pytest.mark.root
@pytest.mark.parametrize("seed", range(int(os.environ.get("START_SEEDS", "60"))))
def test_a_broken_helper_is_an_error_where_it_ends_the_script(seed, tmp_path):
    image = random_image(random.Random(seed))
    has_error = any(severity == "error" for severity, _ in verdicts(scan(image.write())))
    assert has_error != really_starts(image, tmp_path / "root")
    # Thousands of seeds would fill the disk.
    shutil.rmtree(tmp_path)


# Each is taken by one of the shells, by both or by neither.
LINES = [
    "set -o pipefail",
    "set -E",
    "list=(a b)",
    "function note() { :; }",
    "my-note() { :; }",
    "read -r x <<< a",
    "x=abc; echo ${x/b/c}",
    "x=abc; echo ${x:1} ${x%c}",
    "x=abc; echo ${x#a} ${#x}",
    "for ((i = 0; i < 2; i++)); do :; done",
    "trap : SIGTERM",
    "trap : TERM EXIT",
    "echo $PYTHONPATH",
    "echo ${PYTHONPATH:+x} ${CPATH-} $@",
    "PYTHONPATH=/app",
    ". /opt/venv/bin/activate",
    "if hash absent 2> /dev/null; then absent; fi",
    "hash helper",
    "shopt -s expand_aliases 2> /dev/null || true\nalias tool=helper\ntool",
    "alias other=helper\nother",
]
BASH_LINES = [
    "note() { helper; }; export -f note; bash -ec note",
    "secret() { helper; }; bash -ec secret",
    "pushd /app; cd /usr; popd; usr/bin/helper",
    "pushd /app; usr/bin/helper; popd",
    "exec {lock}> /tmp/lock",
    "add() { local -n list=$1; list=/app:$list; }; add PATH; server",
    "shopt -s nocasematch; case RUN in run) ;; *) absent ;; esac",
]
PLACES = ["{}", "{}", "{}", "if true; then\n{}\nfi", "if false; then\n{}\nfi", "(\n{}\n)", "step() {{\n{}\n}}\nstep"]


@pytest.mark.root
@pytest.mark.parametrize("seed", range(int(os.environ.get("START_SEEDS", "120"))))
def test_a_line_that_the_shell_refuses_is_an_error(seed, tmp_path):
    chance = random.Random(seed)
    shell = chance.choice(["sh", "bash"])
    lines = chance.sample(LINES + BASH_LINES * (shell == "bash"), 2)
    # An alias holds only from the next whole command on.
    lines = [line if "alias" in line else chance.choice(PLACES).format(line) for line in lines]
    text = "\n".join([f"#!/usr/bin/{shell}", chance.choice(["set -e", "set -eu"]), *lines, 'exec "$@"', ""])
    print(text)
    image = Image(["/usr/bin/dash", "/usr/bin/bash"]).link("/usr/bin/sh", "dash").add("/dev/null")
    image.add("/entry.sh", text).program("/usr/bin/helper").program("/app/server")
    image.settings["Entrypoint"] = ["/entry.sh"]
    image.starts(*chance.choice([["/app/server"]] * 9 + [["--port", "80"]]))
    found = [severity for severity, _ in verdicts(scan(image.write()))]
    assert ("error" in found) != really_starts(image, tmp_path / "root"), found
    shutil.rmtree(tmp_path)
