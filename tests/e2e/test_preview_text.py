"""`preview --text-only`: each fault that a Dockerfile's text shows, and a near miss."""

import json
from pathlib import Path

import pytest
from kit import imgcheck, verdicts

CUDA = "FROM nvidia/cuda:12.4.1-runtime-ubuntu22.04\n"
CUDA_13 = "ARG V=13.0.1\nFROM nvcr.io/nvidia/cuda:${V}-runtime-ubuntu24.04\n"
NGC = "FROM nvcr.io/nvidia/tritonserver:25.08-py3\n"
PYTHON = "FROM python:3.12-slim\n"
LIB = "/usr/local/cuda/lib64"


def preview_text(text, *flags):
    Path("Dockerfile").write_bytes(text.encode())
    return json.loads(imgcheck("preview", "--text-only", "-f", "Dockerfile", "--format", "json", *flags).stdout)


@pytest.mark.parametrize(
    ("text", "flags", "expected", "near_miss"),
    [
        (CUDA + "ARG N=535\nRUN apt-get update && sudo apt-get install -y curl nvidia-driver-$N", "", "baked-driver",
         ("nvidia-driver-$N", "cuda-toolkit-12-4")),
        (CUDA + "RUN <<EOF\r\nset -e\r\ndnf install -y cuda\r\nEOF\r\n", "", "baked-driver", ("-y cuda", "-y git")),
        (CUDA + f"RUN cd {LIB} && ln -s libcublas.so.12 libcublas.so.11", "", "cross-major-link", (".so.11", ".so")),
        (CUDA + "ENV LD_LIBRARY_PATH=/usr/local/cuda/compat:$LD_LIBRARY_PATH", "", "compat-driver", ("compat", "lib")),
        (CUDA + f"RUN ln -s libcuda.so {LIB}/stubs/libcuda.so.1\nENV LD_LIBRARY_PATH={LIB}/stubs", "", "stub-driver",
         ("ENV", "RUN")),
        (CUDA + "ENV NVIDIA_DRIVER_CAPABILITIES=compute;utility", "", "error nvidia-variable", (";", ",")),
        (CUDA + "ENV CUDA_VISIBLE_DEVICES=all", "", "error hidden-gpus", ("all", "$DEVICES")),
        (CUDA + 'ENV CUDA_VISIBLE_DEVICES=""\nENTRYPOINT ["/start"]', "", "hidden-gpus", (CUDA, PYTHON)),
        (PYTHON + 'ENV CUDNN_PATH="$(dirname /a/b)"', "", "literal-command", ("CUDNN_PATH", "PS1")),
        (PYTHON + "ENV LD_LIBRARY_PATH=/usr/local/lib/python3.10/site-packages/nvidia/cudnn/lib", "",
         "library-path-entry", ("3.10", "3.12")),
        (CUDA + "RUN pip install torch --index-url https://example.com/whl/cpu", "", "cpu-build", (CUDA, PYTHON)),
        (CUDA_13, "--gpu V100", "error gpu-unsupported", ("13.0.1", "12.9.1")),
        (CUDA_13 + "RUN pip install torch", "--gpu V100", "gpu-unsupported", ("13.0.1", "12.9.1")),
        (CUDA, "--gpu H100 --driver 545", "runtime-requirement", ("12.4.1", "12.3.2")),
        (CUDA.replace("12.4", "12.9"), "--gpu H100 --driver 525", "runtime-requirement", ("12.9", "12.4")),
        (CUDA.replace("12.4", "12.8"), "--gpu RTX4090 --driver 535", "runtime-requirement", ("12.8", "12.4")),
        (NGC, "--gpu V100", "error gpu-unsupported", ("25.08", "25.06")),
        (NGC, "--gpu V100", "error gpu-unsupported", ("-py3", "-trtllm-python-py3")),
        (NGC, "--gpu RTX4090 --driver 570", "error driver-too-old", ("25.08", "25.06")),
        (NGC + "ENV LD_LIBRARY_PATH=/usr/local/cuda/compat/lib.real", "", "compat-driver", (".real", "")),
        (CUDA_13, "--gpu RTX4090 --driver 550 --runtime cdi", "error driver-too-old", ("13.0.1", "12.9.1")),
    ],
)  # fmt: skip
def test_a_fault_in_the_text_is_found_and_its_near_miss_is_not(text, flags, expected, near_miss):
    severity, _, rule = expected.rpartition(" ")
    assert verdicts(preview_text(text, *flags.split())["images"][0]) == [(severity or "warning", rule)]
    assert verdicts(preview_text(text.replace(*near_miss), *flags.split())["images"][0]) == []


def test_only_the_target_is_read_and_a_finding_points_at_its_line():
    text = CUDA.replace("\n", " AS build\n") + "RUN apt-get install -y cuda\n" + CUDA + "ENV CUDA_VISIBLE_DEVICES=-1\n"
    [finding] = preview_text(text)["images"][0]["findings"]
    assert (finding["rule"], finding["location"]["line"]) == ("hidden-gpus", 4)
    assert verdicts(preview_text(text, "--target", "build")["images"][0]) == [("warning", "baked-driver")]
    imgcheck("preview", "--text-only", status=1)
    imgcheck("preview", "--text-only", "--ignore", "hidden-gpus", status=0)
    assert "line 1" in imgcheck("preview", "--text-only", "-f", "/dev/stdin", input="FROM\n", status=2).stderr
