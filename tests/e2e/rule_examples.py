#!/usr/bin/env python3
"""Prints docs/reference/rules.md: imgcheck's own text for each rule, with a broken and a mended image that are scanned for it.

It fails unless the broken image gives the rule's finding, and the mended one gives none of that rule and no error.
"""

import dataclasses
import json
import os
import re
import textwrap
from collections.abc import Callable

import scenes as s
from kit import SCRATCH, SITE, SYSTEM, Image, Owned, elf, imgcheck, scan, verdicts
from scenes import CUDA, NSIGHT


@dataclasses.dataclass
class Example:
    broken: str
    make: Callable
    mended: str
    mend: Callable
    flags: tuple = ()
    mended_flags: tuple | None = None


def script(text):
    return lambda image=None: (image or s.server()).add("/app/run.sh", text).starts("/app/run.sh")


def as_user(image):
    image.settings["User"] = "1000"
    return image


def runs(image, source):
    return image.add("/usr/lib/python3.11/os.py").add("/app/main.py", source).starts("python", "/app/main.py")


def with_opencv(source):
    image = s.torch().add(f"{SITE}/cv2/__init__.py", "from . import cv2\n")
    return runs(image.library(f"{SITE}/cv2/cv2.abi3.so", needs=["libGL.so.1"]), source)


def with_libgl(image):
    return image.library(f"{SYSTEM}/libGL.so.1")


def with_numpy(version):
    image = s.torch().library(
        f"{SITE}/arrays.abi3.so", uses=["PyCapsule_GetPointer"], strings=["data numpy.core._multiarray_umath"]
    )
    return runs(s.wheel(image, "numpy", version), "import arrays\n")


REFUSES_HUB = """import hub
from packaging.version import Version
if Version(hub.__version__) >= Version("1.0"):
    raise ImportError("needs hub<1")
"""
DEFERS_HUB = "def upload():\n    import hub\n"


def with_hub(version, source, demo="from hub import Folder\n"):
    image = s.torch().add(f"{SITE}/packaging/version.py", "class Version: pass\n")
    s.wheel(image.add(f"{SITE}/demo.py", demo), "demo", "4.19.2", ["demo.py"], ["hub>=0.19"])
    s.wheel(image.add(f"{SITE}/hub.py", source), "hub", version, ["hub.py"])
    return runs(image, "import demo\n")


def with_nccl(image, **options):
    return image.library(f"{SITE}/nvidia/nccl/lib/libnccl.so.2", **options)


def with_nccl_for_cuda_11():
    image = with_nccl(s.torch().layer("RUN pip install nvidia-nccl-cu11"))
    return s.wheel(image, "nvidia-nccl-cu11", "2.14.3", ["nvidia/nccl/lib/libnccl.so.2"])


def cupy_beside_torch(defines):
    image = s.cupy(s.torch()).library(f"{SYSTEM}/libnccl.so.2", defines=defines)
    image.library(f"{SITE}/cupy_backends/cuda/libs/nccl.so", needs=["libnccl.so.2"])
    return image.delete(f"{CUDA}/libcusparse.so.12")


def in_conda():
    image = s.tensorflow(site="/opt/conda/lib/python3.11/site-packages", image=Image().set(PATH="/opt/conda/bin"))
    image.program("/opt/conda/bin/python3.11", rpath="$ORIGIN/../lib").link("/opt/conda/bin/python", "python3.11")
    return image.add("/opt/conda/conda-meta/history").library("/opt/conda/lib/libcufft.so.10")


def setting(**variables):
    return lambda image: image.set(**variables)


def unsetting(name):
    def unset(image):
        del image.env[name]
        return image

    return unset


def instead(make):
    return lambda _: make()


def unchanged(image):
    return image


EXAMPLES = {
    "missing-command": Example(
        "The command is `server`, which lies in /app and so is not on PATH.", lambda: s.server().starts("server"),
        "The command names the whole path.", lambda image: image.starts("/app/server")),
    "unrunnable-command": Example(
        "The start script was saved with Windows line endings.", script("#!/bin/sh\r\nexec /app/server\r\n"),
        "It is saved with LF line endings.", script("#!/bin/sh\nexec /app/server\n")),
    "container-refused": Example(
        "A pod has `runAsNonRoot`, and the image has no USER.", lambda: s.in_pod(s.server(), securityContext={"runAsNonRoot": True}),
        "The image has `USER 1000`.", as_user, ("--deployment", "pod.yaml")),
    "broken-script": Example(
        "The start script adds to a variable that the image does not set.", script("#!/bin/sh -eu\nexport PYTHONPATH=/app:$PYTHONPATH\nexec /app/server\n"),
        "It allows for that.", script("#!/bin/sh -eu\nexport PYTHONPATH=/app:${PYTHONPATH:-}\nexec /app/server\n")),
    "unwritable-directory": Example(
        "The image runs `uv run` as a user that has no home.", lambda: as_user(s.server()).add("/tmp", Owned(None, 0o1777)).program("/usr/bin/uv").starts("uv", "run", "/app/server"),
        "The cache is moved to /tmp.", setting(UV_CACHE_DIR="/tmp/uv")),
    "broken-venv": Example(
        "A virtual environment was copied from a stage whose Python was in /usr/local/bin.",
        lambda: s.torch().link("/opt/venv/bin/python", "/usr/local/bin/python3.11").starts("/opt/venv/bin/python"),
        "The final stage has Python at the same path.", lambda image: image.program("/usr/local/bin/python3.11")),
    "permission-denied": Example(
        "The image runs as user 1000, and only root may enter /app.", lambda: as_user(s.server()).add("/app", Owned(None, 0o700)),
        "/app has the mode 755.", lambda image: image.add("/app", Owned(None, 0o755))),
    "missing-preload": Example(
        "LD_PRELOAD names jemalloc, which only the build stage had.", lambda: s.server().set(LD_PRELOAD=f"{SYSTEM}/libjemalloc.so.2"),
        "The final stage installs it too.", lambda image: image.library(f"{SYSTEM}/libjemalloc.so.2")),
    "missing-module": Example(
        "The application imports `yaml`, which its requirements leave out.", lambda: runs(s.torch(), "import torch, yaml\n"),
        "PyYAML is installed.", lambda image: image.add(f"{SITE}/yaml/__init__.py")),
    "missing-name": Example(
        "A pinned package imports a class that its dependency has since dropped.", lambda: with_hub("1.2.0", ""),
        "The dependency is pinned too.", instead(lambda: with_hub("0.21.0", "class Folder: pass\n"))),
    "import-raises": Example(
        "A package refuses the version of its dependency that is installed.", lambda: with_hub("1.2.0", "", REFUSES_HUB),
        "The dependency is pinned to one that it accepts.", instead(lambda: with_hub("0.21.0", "", REFUSES_HUB))),
    "unmet-requirement": Example(
        "A package imports its dependency in a function, and a later step installed an older one.", lambda: with_hub("0.9.0", "", DEFERS_HUB),
        "The dependency meets the requirement.", instead(lambda: with_hub("0.21.0", "", DEFERS_HUB))),
    "stub-driver": Example(
        "The toolkit's stubs were put on LD_LIBRARY_PATH to get through a build step.", lambda: s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"{CUDA}/stubs"),
        "Only the linker is told of them.", lambda image: unsetting("LD_LIBRARY_PATH")(image).set(LIBRARY_PATH=f"{CUDA}/stubs")),
    "compat-driver": Example(
        "The compat driver 550 is on the path, and the host has driver 570.", lambda: s.compat(s.cupy()).set(LD_LIBRARY_PATH="/usr/local/cuda/compat"),
        "The directory stays in the image, and leaves the path.", unsetting("LD_LIBRARY_PATH"), ("--driver", "570")),
    "baked-driver": Example(
        "A package brought a part of driver 535 into the image.", lambda: s.cupy().library(f"{SYSTEM}/libnvidia-ml.so.1", "535.104.05"),
        "That package is not installed.", instead(s.cupy)),
    "driver-unavailable": Example(
        "A PyTorch image on a plain base is to run on GKE.", s.torch,
        "The path names the directory in which GKE mounts the driver.", setting(LD_LIBRARY_PATH="/usr/local/nvidia/lib64"), ("--runtime", "gke")),
    "cpu-build": Example(
        "An image with a CUDA toolkit got PyTorch from the index for CPUs.",
        lambda: s.toolkit(s.python(Image()), "12.4").add(f"{SITE}/torch/version.py", "__version__ = '2.5.1+cpu'\ncuda = None\n"),
        "It gets the build for CUDA.", instead(lambda: s.toolkit(s.torch(), "12.4"))),
    "wheel-conflict": Example(
        "A later step installed nvidia-nccl-cu11 over PyTorch's nvidia-nccl-cu12.", with_nccl_for_cuda_11,
        "Only nvidia-nccl-cu12 is installed.", instead(s.torch)),
    "cross-major-link": Example(
        "A program for CUDA 11 was given a link to the runtime of CUDA 12.",
        lambda: s.toolkit(s.server(["cudart"]), "12.1").link(f"{CUDA}/libcudart.so.11.0", "libcudart.so.12").set(LD_LIBRARY_PATH=CUDA),
        "The link is gone, and the runtime of CUDA 11 is installed.", instead(lambda: s.toolkit(s.server(), "12.1").set(LD_LIBRARY_PATH=CUDA))),
    "wrong-major": Example(
        "TensorFlow 2.13 was built for CUDA 11.8, and the base image has CUDA 12.1.", lambda: s.tensorflow("12.1"),
        "The base image has CUDA 11.8.", instead(s.tensorflow)),
    "missing-library": Example(
        "The application imports OpenCV, and the base image has no libGL.", lambda: with_opencv("import cv2\n"),
        "The package `libgl1` is installed.", with_libgl),
    "library-off-path": Example(
        "The only copy of the CUPTI that a program links lies inside a profiler.", s.misplaced,
        "That directory is on the path.", setting(LD_LIBRARY_PATH=NSIGHT)),
    "unloadable-library": Example(
        "An empty file with a library's name comes first on the path.", lambda: s.server().add("/opt/lib/libcupti.so.11.8").set(LD_LIBRARY_PATH="/opt/lib"),
        "The empty file is deleted.", lambda image: image.delete("/opt/lib/libcupti.so.11.8")),
    "wrong-copy": Example(
        "PyTorch's wheels are for CUDA 12.4, and the toolkit of CUDA 12.1 is on the path.",
        lambda: s.toolkit(s.torch(), "12.1").library(f"{CUDA}/libnvJitLink.so.12").set(LD_LIBRARY_PATH=CUDA),
        "The toolkit leaves the path.", unsetting("LD_LIBRARY_PATH")),
    "outdated-library": Example(
        "The only NCCL in the image is older than PyTorch needs.", lambda: with_nccl(s.torch()),
        "NCCL is upgraded.", lambda image: with_nccl(image, defines=["ncclCommRegister"])),
    "foreign-extension": Example(
        "The package `fast` was compiled against another release of PyTorch.", lambda: s.extension(s.torch(), symbol="_ZN2at3subEv"),
        "It is compiled against the installed one.", s.extension),
    "undefined-symbol": Example(
        "The program calls a function that none of its libraries has in this image.", lambda: s.server(uses=["cuptiGetVersion", "helper"]),
        "It is rebuilt against the libraries of this image.", instead(s.server)),
    "numpy-interface": Example(
        "A module that was compiled against NumPy 1 is installed with NumPy 2.0.", lambda: with_numpy("2.0.0"),
        "NumPy is pinned to 1.26.", instead(lambda: with_numpy("1.26.4"))),
    "mixed-family": Example(
        "The path leads the cuBLAS of a wheel to the cuBLASLt of an older release.",
        lambda: s.torch().library("/opt/lib/libcublasLt.so.12", "12.1.3").set(LD_LIBRARY_PATH="/opt/lib"),
        "That directory leaves the path.", unsetting("LD_LIBRARY_PATH")),
    "mixed-cuda-majors": Example(
        "An extension for CUDA 11 is loaded into a PyTorch for CUDA 12.", lambda: s.extension(s.toolkit(s.torch(), "11.8"), needs=["libcublas.so.11"]),
        "The extension is built for CUDA 12.", lambda image: s.extension(image, needs=["libcublas.so.12"])),
    "import-order": Example(
        "CuPy takes an old NCCL from the system, and PyTorch needs the newer one in its wheel.", lambda: cupy_beside_torch([]),
        "The system's NCCL is upgraded, so either copy serves both.", instead(lambda: cupy_beside_torch(["ncclCommRegister"]))),
    "julia-system-library": Example(
        "A Julia image has a system toolkit on the path.", lambda: s.toolkit(s.julia(), "12.1").set(LD_LIBRARY_PATH=CUDA),
        "The toolkit leaves the path.", unsetting("LD_LIBRARY_PATH")),
    "missing-compile-tool": Example(
        "Triton is installed in an image that has no C compiler.",
        lambda: s.torch().library(f"{SITE}/triton/_C/libtriton.so").add(f"{SITE}/triton/backends/nvidia/bin/ptxas"),
        "gcc and Python's headers are installed.", lambda image: image.add("/usr/bin/gcc").add("/usr/include/python3.11/Python.h")),
    "xla-data-directory": Example(
        "XLA_FLAGS names a directory that holds no toolkit.", lambda: s.jax().set(XLA_FLAGS="--xla_gpu_cuda_data_dir=/usr/lib/cuda"),
        "It names the toolkit's root.", setting(XLA_FLAGS="--xla_gpu_cuda_data_dir=/usr/local/cuda")),
    "library-path-entry": Example(
        "`/opt/lib:$LD_LIBRARY_PATH` was expanded while the variable was unset.", lambda: s.server().set(LD_LIBRARY_PATH="/opt/lib:"),
        "The path has no empty entry.", setting(LD_LIBRARY_PATH="/opt/lib")),
    "literal-command": Example(
        "An ENV line tries to run a command.", lambda: s.server().set(CUDNN_PATH="$(dirname /opt/cudnn/lib)"),
        "It gives the result.", setting(CUDNN_PATH="/opt/cudnn")),
    "nvidia-variable": Example(
        "A capability is misspelt.", lambda: s.cupy().set(NVIDIA_DRIVER_CAPABILITIES="compute,utilty"),
        "It is spelt right.", setting(NVIDIA_DRIVER_CAPABILITIES="compute,utility")),
    "hidden-gpus": Example(
        "CUDA_VISIBLE_DEVICES was mistaken for NVIDIA_VISIBLE_DEVICES.", lambda: s.cupy().set(CUDA_VISIBLE_DEVICES="all"),
        "The variable is not set.", unsetting("CUDA_VISIBLE_DEVICES")),
    "gpu-unsupported": Example(
        "A PyTorch with code up to sm_90 is to run on an RTX 5090.", s.torch,
        "The image has a build with code for sm_120, and the cuBLAS of CUDA 12.8.",
        instead(lambda: s.torch(code=["sm_90", "sm_120"]).library(f"{SITE}/nvidia/cublas/lib/libcublas.so.12", "12.8.3")), ("--gpu", "RTX 5090")),
    "driver-too-old": Example(
        "A PyTorch for CUDA 12 is to run on driver 470.", s.torch,
        "The host's driver is upgraded to 535.", unchanged, ("--driver", "470.57.02"), ("--driver", "535")),
    "runtime-requirement": Example(
        "The base image asks for a driver of CUDA 12.8, and the host has driver 535.", lambda: s.torch().set(NVIDIA_REQUIRE_CUDA="cuda>=12.8"),
        "The image starts from a base for CUDA 12.2.", setting(NVIDIA_REQUIRE_CUDA="cuda>=12.2"), ("--driver", "535")),
    "hidden-by-mount": Example(
        "PyTorch is installed in /opt/venv, and a volume for models is mounted at /opt.", s.torch,
        "The volume is mounted at /opt/models.", unchanged, ("--mount", "/opt"), ("--mount", "/opt/models")),
    "no-gpu-request": Example(
        "A pod runs PyTorch, and its container has no `resources`.", lambda: s.in_pod(s.torch(), gpus=None),
        "The container has the limit `nvidia.com/gpu: 1`.", lambda image: s.in_pod(image, file="mended.yaml"),
        ("--deployment", "pod.yaml"), ("--deployment", "mended.yaml")),
    "no-matching-pool": Example(
        "A pod selects an L4, and every host has an H100.", lambda: s.in_pod(s.torch(), spec=s.on_gpu("NVIDIA-L4")),
        "It selects the H100.", lambda image: s.in_pod(image, file="mended.yaml", spec=s.on_gpu("NVIDIA-H100-80GB-HBM3")),
        ("--deployment", "pod.yaml", "--hosts", "gpus.csv"), ("--deployment", "mended.yaml", "--hosts", "gpus.csv")),
    "multiple-cuda": Example(
        "The image holds two toolkits, and its program uses one.", lambda: s.toolkit(s.server(), "12.1"),
        "It holds only that one.", instead(s.server)),
    "unused-cuda": Example(
        "A large library of the toolkit lies under a PyTorch that brings its own.",
        lambda: s.torch().add(f"{CUDA}/libcufft.so.11", elf("libcufft.so.11") + bytes(60 << 20)),
        "The image has no toolkit.", instead(s.torch)),
    "stale-cache": Example(
        "A step added a directory to ld.so.conf.d and did not run `ldconfig`.", s.server,
        "The directory is on the path, so the cache is not needed.", setting(LD_LIBRARY_PATH=CUDA)),
    "conda-library-path": Example(
        "TensorFlow is in a conda environment, and LD_LIBRARY_PATH is unset. Nothing needs mending.", in_conda,
        "The note is left out once the image sets the variable for a reason of its own.", setting(LD_LIBRARY_PATH=CUDA)),
    "unreached-module": Example(
        "OpenCV is installed without libGL, and the application does not import it.", lambda: with_opencv("import torch\n"),
        "The package `libgl1` is installed.", with_libgl),
    "nothing-checked": Example(
        "The image has a toolkit and no program.", lambda: s.toolkit(Image(), "11.8"),
        "It has a program that links CUDA.", instead(s.server)),
}  # fmt: skip


def setup_lines(image, flags):
    lines = [f"ENV {name}={value}" for name, value in image.env.items()]
    lines += [f"CMD {json.dumps(image.settings['Cmd'])}"] if "Cmd" in image.settings else []
    shown_flags = " ".join(f'"{flag}"' if " " in flag else flag for flag in flags)
    return lines + ([f"imgcheck scan IMAGE {shown_flags}"] if flags else [])


def prepare(example):
    """The target, flags and settings of the broken image, and those of the mended one."""
    broken = example.make()
    sides = [(broken, example.flags), (example.mend(broken.copy()), example.mended_flags or example.flags)]
    return [(image.write(), flags, setup_lines(image, flags)) for image, flags in sides]


def paragraph(text):
    return textwrap.fill(text, 120, break_on_hyphens=False)


def section(rule):
    sides = prepare(EXAMPLES[rule])
    broken, mended = (scan(target, "--no-cache", *flags) for target, flags, _ in sides)
    findings = [one for one in broken["findings"] if one["rule"] == rule]
    assert findings, f"the broken example of {rule} gives {verdicts(broken)}"
    left = [one["message"] for one in mended["findings"] if one["rule"] == rule or one["severity"] == "error"]
    assert not left, f"the mended example of {rule} gives {left}"

    (*_, old), (*_, new) = sides
    changes = [f"-{line}" for line in old if line not in new] + [f"+{line}" for line in new if line not in old]
    labels = ("With the note", "Without it") if findings[0]["severity"] == "note" else ("Broken", "Mended")
    command = f"$ {old[-1]}\n" if sides[0][1] else ""
    parts = [
        paragraph(f"**{labels[0]}:** {EXAMPLES[rule].broken}"),
        f"```console\n{command}{findings[0]['severity']}[{rule}]: {findings[0]['message']}\n```",
        paragraph(f"**{labels[1]}:** {EXAMPLES[rule].mended}"),
    ]
    return "".join(f"\n{part}\n" for part in parts + (["\n".join(["```diff", *changes, "```"])] if changes else []))


def main():
    os.chdir(SCRATCH.name)
    head, *parts = re.split(r"(?=\n## )", imgcheck("generate", "rules").stdout)
    texts = {part.split()[1]: part for part in parts}
    assert set(texts) == set(EXAMPLES), f"each rule needs one example in {__file__}: {set(texts) ^ set(EXAMPLES)}"
    print(head + "".join(text + section(rule) for rule, text in texts.items()), end="")


if __name__ == "__main__":
    main()
