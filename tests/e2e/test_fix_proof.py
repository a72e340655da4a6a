"""Seeded Dockerfiles are built with Buildah before and after `fix`. Nothing but the library path may differ.

DOCKERFILE_SEEDS=300 tries more of them.
"""

import json
import os
import random
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import scenes as s
from conftest import load
from kit import SYSTEM, Image, imgcheck, run, scan, verdicts

PATH = "LD_LIBRARY_PATH"
STUBS = f"{s.CUDA}/stubs"
# It records what a step sees without the step naming any variable. It writes to a file, because Buildah's chroot
# isolation does not wait for a step's output and may drop its end.
SHOW = """#!/bin/sh
exec > "/seen/$1"
while read -r key value rest; do [ "$key" != Uid: ] || echo "export user='$value'"; done < /proc/self/status
export -p
echo "export given='$2'"
"""
ENTRIES = [
    "/a",
    s.CUDA,
    STUBS,
    "",
    f"${PATH}",
    f"${{{PATH}}}",
    "$EXTRA",
    "/opt/${V}/lib",
    "/opt/$V/stubs",
    "$HOME_DIR/b",
]
LINES = [
    "RUN /show {n}",
    "RUN /show {n}",
    'RUN ["/show", "{n}"]',
    f'RUN /show {{n}} "${PATH}"',
    f"RUN /show {{n}} exports && export {PATH}=/exported:${PATH}",
    f"LABEL libraries{{n}}=x${PATH}",
    f"WORKDIR /work${PATH}",
    f"ENV COPIED{{n}}=${PATH}",
    f"ARG SEEN{{n}}=${PATH}",
    "ENV HOME_DIR=/home/{n}",
    "ARG EXTRA=",
    f"ARG EXTRA={STUBS}",
    "ARG V=12",
    "ARG V",
    "ARG U=5\nUSER $U",
    "USER 6",
]
VARIATIONS = [[], ["EXTRA=/extra", "V=13", "U=8"], ["BASE=bare"], ["TARGETARCH=arm64"]]


def random_lines(chance, numbers):
    for _ in range(chance.randint(1, 5)):
        value = ":".join(chance.sample(ENTRIES, chance.randint(1, 3))) or "/c"
        setting = chance.choice([f"ENV {PATH}={value}", f'ENV A=1 \\\n  {PATH}="{value}"', f"ENV {PATH} {value}"])
        yield setting if chance.random() < 0.35 else chance.choice(LINES).format(n=next(numbers))


def random_dockerfile(chance):
    base = chance.choice(["plain", "plain", "crowded", "bare"])
    start = "FROM localhost/seeded:" + chance.choice([base, base, "${BASE}"])
    stages = chance.choice(
        [
            [start],
            [f"{start} AS first", "FROM first"],
            [f"{start} AS first", "FROM first AS other", "FROM first"],
            [f"{start} AS for-amd64", f"{start} AS for-arm64", "FROM for-${TARGETARCH}"],
        ]
    )
    numbers = iter(range(100))
    lines = [line for stage in stages for line in (stage, *random_lines(chance, numbers))]
    return "\n".join([f"ARG BASE={base}", "ARG V=11", "ARG TARGETARCH", *lines, ""])


@pytest.fixture(scope="module")
def bases(engines):
    def base():
        image = s.stub(s.misplaced()).add("/show", SHOW)
        image.layers[0] |= Image(["/bin/ln", "/bin/mkdir"]).layers[0]
        return image

    bare = base()
    bare.settings["User"] = "7"
    crowded = base().program("/usr/bin/tool", needs=["libz.so.1"], uses=["inflate"])
    crowded.library(f"{SYSTEM}/libz.so.1", defines=["inflate"]).library(f"{s.NSIGHT}/libz.so.1")
    for name, image in {"plain": base(), "crowded": crowded, "bare": bare}.items():
        load("podman", image if image is bare else image.set(LD_LIBRARY_PATH=s.CUDA), f"localhost/seeded:{name}")


def variables_in(record):
    variables = dict(re.findall(r"^export (\w+)='(.*)'$", record.read_text(), re.MULTILINE))
    assert {"user", "given"} <= variables.keys(), f"the record of step {record.name} is incomplete"
    variables.pop("HOSTNAME", None)
    return {name: value for name, value in variables.items() if not name.startswith("INHERITED_")}


def build(text, flags=()):
    """The variables of each RUN step and of the image, the rest of its configuration, and its name."""
    folder = Path(tempfile.mkdtemp(dir="."))
    (folder / "Dockerfile").write_text(text)
    name = f"oci:{folder}/out:x"
    # Buildah 1.28 skips a stage that only the predefined TARGETARCH names.
    options = ["--isolation=chroot", "--pull-never", "--disable-compression", "--build-arg=TARGETARCH=amd64", *flags]
    seen = folder.resolve() / "seen"
    seen.mkdir()
    seen.chmod(0o777)
    run("buildah", "build", *options, f"--volume={seen}:/seen", "-t", name, folder)
    steps = {record.name: variables_in(record) for record in seen.iterdir()}
    config = json.loads(run("skopeo", "inspect", "--config", name).stdout)["config"]
    return steps, dict(pair.split("=", 1) for pair in config.pop("Env")), config, name


def entries(variables):
    value = variables.pop(PATH, "")
    return value.split(":") if value else []


def lasting(path):
    """Without what a fix may add or take away."""
    touched = ("", s.NSIGHT, "/opt/imgcheck/lib", "/exported")
    return list(dict.fromkeys(entry for entry in path if entry not in touched and not entry.endswith("/stubs")))


def assert_only_the_path_differs(old_build, new_build):
    (old_steps, old_image, old_config, _), (new_steps, new_image, new_config, _) = old_build, new_build
    assert old_steps.keys() == new_steps.keys()
    for step, old in old_steps.items():
        new = iter(entries(new_steps[step]))
        assert all(entry in new for entry in entries(old) if entry), f"step {step} lost an entry"
        assert old == new_steps[step]
    old_path, new_path = entries(old_image), entries(new_image)
    assert (old_image, old_config) == (new_image, new_config)
    assert lasting(old_path) == lasting(new_path)
    assert "/exported" not in new_path or any(step["given"] == "exports" for step in old_steps.values())
    assert "" in old_path or "" not in new_path or "/exported" in new_path


def is_felt(pairs, text):
    return not pairs or any(re.search(rf"\$\{{?{pair.split('=')[0]}\b", text) for pair in pairs)


def next_edit(chance, has_image):
    """Draws Dockerfiles until `fix` changes one."""
    for _ in range(100):
        original = random_dockerfile(chance)
        Path("Dockerfile").write_text(original)
        account = json.loads(imgcheck("fix", *[build(original)[-1]] if has_image else [], "--format", "json").stdout)
        if account["written"]:
            return original, Path("Dockerfile").read_text(), account
        print("left alone:", *account["notes"][:1])
        assert Path("Dockerfile").read_text() == original
    pytest.fail("no Dockerfile was changed")


@pytest.mark.root
@pytest.mark.parametrize("seed", range(int(os.environ.get("DOCKERFILE_SEEDS", "4"))))
def test_buildah_sees_no_other_change(bases, seed):
    original, edited, account = next_edit(random.Random(seed), has_image=seed % 2 == 0)
    print(original, edited, *account["notes"], sep="\n")
    runs = [[f"--build-arg={pair}" for pair in pairs] for pairs in VARIATIONS if is_felt(pairs, original)]
    runs += [["--target=other"]] * ("AS other" in original)
    with ThreadPoolExecutor(8) as pool:  # Buildah mostly waits
        old, new = map(list, [pool.map(build, [text] * len(runs), runs) for text in (original, edited)])
    for pair in zip(old, new, strict=True):
        assert_only_the_path_differs(*pair)
    if account["changes"]:
        assert not {rule for _, rule in verdicts(scan(new[0][-1]))} & {one["rule"] for one in account["fixed"]}
    else:
        imgcheck("fix", status=0)
        assert Path("Dockerfile").read_text() == edited
