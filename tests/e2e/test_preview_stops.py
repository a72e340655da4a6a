"""Steps that end a build, and their near misses that do not."""

import functools
import subprocess
from pathlib import Path

import pytest
from kit import Image, verdicts
from previewing import preview, write


@functools.cache
def debian(sources=""):
    image = (
        Image(["/usr/bin/dash", "/usr/bin/bash"]).link("/bin/sh", "/usr/bin/dash").link("/bin/bash", "/usr/bin/bash")
    )
    image.program("/usr/bin/ls").set(PATH="/usr/bin")
    image.add("/etc/passwd", "root:x:0:0::/root:/bin/sh\nubuntu:x:1000:1000::/home/ubuntu:/bin/sh\n")
    image.add("/etc/group", "root:x:0:\nusers:x:100:\nubuntu:x:1000:\n")
    return image.add("/etc/apt/sources.list", sources).add("/var/lib/apt/lists/lock", "").write()


def check(stops, cause, works, image=None):
    assert cause in preview(f"FROM base\n{stops}\n", image=image or debian(), status=2)
    assert verdicts(preview(f"FROM base\n{works}\n", image=image or debian())) == []


@pytest.mark.parametrize(
    "step",
    [
        "set -euo pipefail; true",
        "set -o pipefail || true",
        "names=(a b)",
        "cat <<< a",
        "a=1.2; echo ${a//./-}",
        "if false; then echo ${a//./-}; fi",
        "(echo ${a//./-}) || true",
        "pushd /usr && popd",
        "pushd /usr; true",
        "echo a &> /dev/null",
    ],
)
def test_a_step_stops_where_the_real_dash_does(step):
    fails = subprocess.run(["dash", "-c", step], capture_output=True, check=False).returncode != 0
    result = preview(f"FROM base\nRUN {step}\n", image=debian(), status=2 if fails else 0)
    assert "line 2: the shell is dash" in result if fails else verdicts(result) == []
    for chooses_bash in ['SHELL ["/bin/bash", "-c"]', "RUN dpkg-reconfigure -p critical dash"]:
        assert verdicts(preview(f"FROM base\n{chooses_bash}\nRUN {step}\n", image=debian())) == []


FETCH = "RUN wget https://files.invalid/a"


@pytest.mark.parametrize(
    ("stops", "cause", "works"),
    [
        (FETCH, "line 2: `wget` is not installed", "RUN cp /usr/bin/ls /usr/bin/wget\n" + FETCH),
        (FETCH, "`wget` is not installed", "RUN tar xf tools.tar -C /usr\n" + FETCH),
        ("RUN sudo mkdir /a", "`sudo` is not installed", "RUN cp /usr/bin/ls /usr/bin/sudo && sudo mkdir /a"),
        ("RUN bash /app/set.sh", "no script /app/set.sh", "COPY set.sh /app/\nRUN bash /app/set.sh"),
        ("RUN /app/set.sh", "no script /app/set.sh", "RUN tar xf a.tar -C /app && /app/set.sh"),
        ("COPY set.sh /\nRUN /set.sh", "may not be executed", "COPY set.sh /\nRUN chmod +x /set.sh && /set.sh"),
        ("COPY set.sh /\nRUN ./set.sh", "may not be executed", "COPY --chmod=755 set.sh /\nRUN ./set.sh"),
    ],
)
def test_a_program_that_cannot_start_stops_the_build(stops, cause, works):
    write({"set.sh": "#!/bin/sh\nmkdir /made\n"})
    Path("set.sh").chmod(0o644)
    check(stops, cause, works)


@pytest.mark.parametrize(
    ("stops", "cause", "works"),
    [
        ("useradd -u 1000 app", "1000 belongs to ubuntu", "userdel -r ubuntu && useradd -u 1000 app"),
        ("useradd --uid=1000 app", "1000 belongs to ubuntu", "useradd -o -u 1000 app"),
        ("useradd ubuntu", "has ubuntu already", "id ubuntu || useradd ubuntu"),
        ("groupadd -g 100 app", "100 belongs to users", "groupadd -f -g 100 app"),
        ("useradd app && groupadd app", "has app already", "useradd -N app && groupadd app"),
    ],
)
def test_an_account_that_is_taken_stops_the_build(stops, cause, works):
    check("RUN " + stops, cause, "RUN " + works)


def test_apt_needs_root_and_its_lists(index):
    index.deb("tools", "1", {})
    image = debian(f"deb {index.url}/debian s main\n")
    update, install = "RUN apt-get update\n", "RUN apt-get install -y tools"
    check(install, "run `apt-get update` first", update + install, image)
    cached = install.replace("RUN", "RUN --mount=type=cache,target=/var/lib/apt/lists")
    check(update + "RUN rm -rf /var/lib/apt/lists/*\n" + install, "line 4: apt has no lists", cached, image)
    check("USER ubuntu\n" + update, "needs root, and the step runs as ubuntu", "USER 0\n" + update, image)
