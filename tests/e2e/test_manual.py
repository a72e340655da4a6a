"""The examples of the README and the docs, run as they are written."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
import scenes
from conftest import load
from kit import IMGCHECK, ROOT, SITE, SYSTEM, Image, run
from previewing import PYTHON, python_image

# These need a package index or a registry at a fixed port, or would examine the machine that runs the tests.
NOT_RUN = re.compile(
    r"build .*-t jax:|docker://|preview:\.\./main|imgcheck validate *(#|$)|--shell|--packages|\.sif|sandbox"
)


def examples():
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
    lines = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).splitlines()
    lines += re.findall(r"`(imgcheck [^`]*my-image[^`]*)`", pages)
    return [line for line in dict.fromkeys(lines) if re.search(r"(^|[ (])imgcheck [a-z]", line)]


@pytest.mark.root
def test_every_example_runs(engines, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(IMGCHECK).parent}:{os.environ['PATH']}")
    load("docker", scenes.server().set(LD_LIBRARY_PATH=scenes.CUDA), "localhost/manual:1")
    names = [f"my-image:{tag}" for tag in ("latest", "v1", "v2", "v3")]
    for name in names:
        run("docker", "tag", "localhost/manual:1", name)
    run("docker", "save", "my-image:latest", "-o", "image.tar")
    Path("images.txt").write_text("\n".join(names))
    Path("container.log").write_text("RuntimeError: Failed to infer device type\n")
    scenes.pod("deploy.yaml", image="my-image:latest")
    Path("compose.yaml").write_text("services: {app: {image: 'my-image:latest', gpus: all}}")
    Path("prod.env").write_text("MODE=serve\n")
    Path("gpus.csv").write_text("name, driver_version\nNVIDIA L4, 535.104.05\n")
    shutil.copytree(ROOT / "images", "images")

    commands = [line for line in examples() if not NOT_RUN.search(line)]
    assert len(commands) > 20
    for command in commands:
        Path("Dockerfile").write_text("FROM localhost/manual:1\n")
        if "imgcheck init" in command:
            os.remove("Dockerfile")
        result = run("bash", "-o", "pipefail", "-c", command, check=False)
        may_lack_gpu = "--require-gpu" in command and "the host is at fault" in result.stdout
        assert result.returncode == (1 if may_lack_gpu else 0), f"{command}\n{result.stdout}{result.stderr}"


def tutorial_image(dockerfile):
    """A miniature of what the tutorial's Dockerfile builds."""
    steps = [" ".join(line.split()) for line in dockerfile.replace("\\\n", "").splitlines()]
    image = scenes.python(Image()).add("/var/lib/dpkg/status").layer(next(one for one in steps if "pip install" in one))
    image.add(f"{SITE}/cupy/__init__.py", "from ._core import core\n")
    scenes.cupy_wheel(image).add(f"{SITE}/nvidia/cuda_runtime/include/vector_types.h")
    for wheel, library in {"cuda_nvrtc": "libnvrtc.so.12", "cuda_runtime": "libcudart.so.12"}.items():
        image.library(f"{SITE}/nvidia/{wheel}/lib/{library}")
        scenes.wheel(image, f"nvidia-{wheel}-cu12", "12.4.127", [f"nvidia/{wheel}/lib/{library}"])
    image.library(f"{SITE}/nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.4")
    system = ["libGL.so.1", "libgthread-2.0.so.0", "libglib-2.0.so.0"]
    image.add(f"{SITE}/cv2/__init__.py", "from . import cv2\n").library(f"{SITE}/cv2/cv2.abi3.so", needs=system)
    image.add("/opt/venv/bin/pip", "#!/opt/venv/bin/python\n").add(f"{SITE}/pip/__main__.py")
    image.add("/app/blur.py", "import cupy\nimport cv2\n").starts("python", "/app/blur.py")
    for name in system if "libgl1" in dockerfile else []:
        image.library(f"{SYSTEM}/{name}")
    return image.set(**dict(re.findall(r"^ENV (LD_LIBRARY_PATH)=(.*)", dockerfile, re.MULTILINE)))


def drifted_project(request):
    """Miniatures of Gradio 4.19.2 and of some releases of its dependency, with their real dates."""
    index = request.getfixturevalue("index")
    for version, day in {"0.20.3": "2024-01-22", "0.36.2": "2026-02-06", "1.0.0": "2025-10-27"}.items():
        files = {"huggingface_hub/__init__.py": "HfFolder = None\n" * (version < "1")}
        index.wheel("huggingface-hub", version, files, upload_time=day)
    files = {"gradio/__init__.py": "from huggingface_hub import HfFolder\n"}
    index.wheel("gradio", "4.19.2", files, ["huggingface-hub"], upload_time="2024-02-22")
    Path("requirements.txt").write_text("gradio==4.19.2\n")
    Path("Dockerfile").write_text(blocks_of("repairing")[0][1])
    image = Image().program(f"/usr/bin/{PYTHON}").link("/usr/bin/python", PYTHON).link("/usr/bin/python3", PYTHON)
    image.add(f"/usr/lib/{PYTHON}/os.py", "x = 1\n").add("/usr/bin/pip", "#!/usr/bin/python\n").write(
        "python:3.11-slim"
    )


def misplaced_library(_):
    scenes.misplaced().write("my-image")
    Path("Dockerfile").write_text("FROM base\n")


def overriding_manifest(_):
    scenes.misplaced().set(LD_LIBRARY_PATH=scenes.NSIGHT).write("my-image")
    scenes.pod("deploy.yaml", image="my-image", env=[{"name": "LD_LIBRARY_PATH", "value": "/usr/local/nvidia/lib64"}])


def refused_flag(request):
    request.getfixturevalue("engines")
    image = python_image().add("/app/main.py", "import argparse\nargparse.ArgumentParser().parse_args()\n")
    load("docker", image.starts("python3", "/app/main.py", "--medium-memory"), "localhost/refused:1")
    run("docker", "tag", "localhost/refused:1", "my-image")


def pytorch_and_hosts(_):
    scenes.torch().write("my-image")
    Path("gpus.csv").write_text(blocks_of("pools")[0][1].split("$")[1].partition("\n")[2])


# What each guide finds in the working directory. The images are miniatures.
GUIDES = {
    "installing": None,
    "tutorial": None,
    "building": None,
    "scanning": pytorch_and_hosts,
    "pools": pytorch_and_hosts,
    "fixing": misplaced_library,
    "ci": misplaced_library,
    "deployments": overriding_manifest,
    "repairing": drifted_project,
    "previewing": drifted_project,
    "validating": refused_flag,
}


def blocks_of(guide):
    return re.findall(r"```(\w+)\n(.*?)```", (ROOT / f"docs/guides/{guide}.md").read_text(), re.DOTALL)


def fits(shown, said):
    """A line that is only `…` stands for any lines, and the sign within a line for any part of it."""
    lines = [r"(.*\n)*?" if line == "…" else re.escape(line).replace("…", ".*") + r"\n" for line in shown.splitlines()]
    return re.fullmatch("".join(lines), said)


def test_every_guide_is_replayed():
    # test_apptainer.py has what the last one needs.
    assert {path.stem for path in ROOT.glob("docs/guides/*.md")} == {*GUIDES, "apptainer"}


@pytest.mark.parametrize(
    "guide", [pytest.param(name, marks=[pytest.mark.root] * (name == "validating")) for name in GUIDES]
)
def test_a_guide_shows_what_its_commands_print(guide, request, monkeypatch):
    if GUIDES[guide]:
        GUIDES[guide](request)
    monkeypatch.setenv("PATH", f"{Path(IMGCHECK).parent}:{os.environ['PATH']}")
    files = {"dockerfile": "Dockerfile", "toml": ".imgcheck.toml"} if guide == "tutorial" else {}
    statuses = []
    for kind, block in blocks_of(guide):
        if kind in files:
            Path(files[kind]).write_text(block)
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            if command.startswith("docker build"):
                # imgcheck takes the bare name for this layout.
                shutil.rmtree("blur", ignore_errors=True)
                tutorial_image(Path("Dockerfile").read_text()).write("blur")
            elif command.startswith("docker run"):
                Path("container.log").write_text("ImportError: libGL.so.1: cannot open shared object file\n")
            elif command == "echo $?":
                assert statuses[-1] == int(shown)
            elif not command.startswith("docker"):
                result = run("bash", "-c", f"exec 2>&1; {command}", check=False)
                assert fits(shown, result.stdout), f"$ {command}\n{result.stdout}"
                statuses.append(result.returncode)
    assert statuses and 2 not in statuses


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in slugs, f"{page.name} links to {path}#{anchor}"


def test_the_pre_commit_hook_checks_every_file_with_the_given_flags(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(IMGCHECK).parent}:{os.environ['PATH']}")
    entry = re.search(r"entry: &\w+ >-\n((?:    .*\n)+)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1]
    hook = shlex.split(" ".join(entry.split()))
    Path("good").write_text("FROM base\n")
    Path("not good").write_text("FROM base\nENV LD_LIBRARY_PATH=lib\n")
    assert run(*hook, "not good", "good", check=False).returncode == 0
    assert run(*hook, "--fail-on=warning", "good", check=False).returncode == 0
    result = run(*hook, "--fail-on=warning", "not good", "good", check=False)
    assert result.returncode == 1 and "library-path-entry" in result.stdout
