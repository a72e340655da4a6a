"""Libraries that a program opens on first use: by its description, by its own strings, or by its command line."""

import json
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, SYSTEM, Image, imgcheck, scan, verdicts

CUDNN = ["cudnnCreate", "cudnnConvolutionForward"]
PROVIDER = f"{SITE}/onnxruntime/capi/libonnxruntime_providers_cuda.so"
WHEEL = f"{SITE}/nvidia/cudnn/lib"


def late_onnxruntime(version="1.32.0", requires=(), **provider):
    image = s.toolkit(s.python(Image()), "12.4")
    for name in ("onnxruntime_pybind11_state.so", "libonnxruntime_providers_shared.so"):
        image.library(f"{SITE}/onnxruntime/capi/{name}")
    image.library(PROVIDER, needs=["libcudart.so.12"], **provider)
    s.wheel(image, "onnxruntime-gpu", version, [PROVIDER.removeprefix(f"{SITE}/")], requires)
    return image.starts("python", "-c", "import onnxruntime").add(
        f"{SITE}/onnxruntime/__init__.py", "def preload_dlls(): pass"
    )


def test_onnx_runtime_needs_the_cudnn_that_it_does_not_name():
    report = scan(late_onnxruntime().write())
    assert verdicts(report) == [("warning", "missing-library")]
    assert "`libcudnn.so.9`" in report["findings"][0]["message"]
    assert verdicts(scan(late_onnxruntime().write(), "--require", "convolution")) == [("error", "missing-library")]
    assert verdicts(scan(s.cudnn(late_onnxruntime(), SYSTEM, "9.14.0").write())) == []
    in_wheel = s.cudnn(late_onnxruntime(), WHEEL, "9.14.0")
    assert verdicts(scan(in_wheel.write())) == [("error", "library-off-path")]
    assert verdicts(scan(in_wheel.starts("python", "-c", "import onnxruntime as o; o.preload_dlls()").write())) == []


@pytest.mark.parametrize(
    ("evidence", "surprise"),
    [
        ({"strings": CUDNN, "requires": ['nvidia-cudnn-cu12~=9.0; extra == "cudnn"']}, None),
        ({"strings": ["ncclCommInitRank", "ncclAllReduce"]}, "NCCL"),
        ({"requires": ['nvidia-cusparse-cu12; extra == "cuda"']}, "cuSPARSE"),
        ({"requires": ['cuda-toolkit[cufft,cusolver]==12.*; extra == "cuda"']}, "cuSOLVER"),
    ],
)
def test_a_newer_release_is_unproven_unless_its_files_agree_with_the_description(evidence, surprise):
    report = scan(s.cudnn(late_onnxruntime("1.99.0", **evidence), SYSTEM, "9.14.0").write())
    assert report["verdict"] == ("unproven" if surprise else "passed")
    assert not surprise or f"may open {surprise} in" in json.dumps(report["unproven"])
    assert scan(s.cudnn(late_onnxruntime("1.32.0", **evidence), SYSTEM, "9.14.0").write())["verdict"] == "passed"


def with_package(name="libengine.so", requires=(), **options):
    image = s.toolkit(s.python(Image()), "12.4").add(f"{SITE}/engine/__init__.py")
    image.library(f"{SITE}/engine/{name}", **options)
    return s.wheel(image, "engine", "1.0", [f"engine/{name}"], requires)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"strings": CUDNN, "code": ["sm_80"]}, "libcudnn.so"),
        ({"strings": CUDNN, "name": "_core.abi3.so", "requires": ["nvidia-cudnn-cu12~=9.1"]}, "libcudnn.so.9"),
        ({"strings": ["cudnnCreate", "cudnnHandle_t", "cudnnCreate failed"], "code": ["sm_80"]}, None),
        ({"strings": CUDNN, "defines": CUDNN, "code": ["sm_80"]}, None),
        ({"strings": [*CUDNN, "CUBLASLT_LOG_LEVEL"], "code": ["sm_80"]}, None),
        ({"strings": ["ncclCommInitRank", "ncclAllReduce"], "code": ["sm_80"]}, None),
        ({"strings": ["cublasCreate_v2", "cublasSgemm_v2"], "code": ["sm_80"]}, None),
    ],
)
def test_function_names_show_what_an_undescribed_package_opens(options, named, tmp_path):
    image = with_package(**options)
    for target in (image.write(), f"rootfs:{image.unpack(tmp_path / 'root')}"):
        report = scan(target, "--entrypoint", "/opt/venv/bin/python")
        assert verdicts(report) == ([("warning", "missing-library")] if named else [])
        assert not named or f"`{named}`" in report["findings"][0]["message"]
    assert verdicts(scan(s.cudnn(image, "/opt/elsewhere", "9.1.0").write())) == []


def test_function_names_show_what_a_native_program_opens():
    def found(without):
        image = s.toolkit(Image(), "12.4", without).starts("/app/server")
        image.program("/app/server", needs=["libcudart.so.12"], strings=["cublasCreate_v2", "cublasSgemm_v2"])
        return [one["message"] for one in scan(image.write())["findings"] if one["severity"] != "note"]

    assert found([]) == []
    [message] = found(["cublas"])
    assert "`libcublas.so.12`" in message and "if it calls the functions of cuBLAS" in message


def with_ffmpeg(capabilities):
    return Image().program("/usr/bin/ffmpeg").program("/usr/bin/grep").set(NVIDIA_DRIVER_CAPABILITIES=capabilities)


@pytest.mark.parametrize(
    ("line", "needs_video"),
    [
        ("ffmpeg -i a.mp4 -c:v hevc_nvenc b.mp4", True),
        ("ffmpeg -hwaccel cuda -i a.mp4 b.mp4", True),
        ("ffmpeg -i a.mp4 -c:v libx264 b.mp4", False),
        ("ffmpeg -encoders | grep -q h264_nvenc", False),
    ],
)
def test_a_command_that_uses_nvenc_needs_the_capability(line, needs_video):
    for start in (["sh", "-c", line], ["sh", "/run.sh"]):
        for capabilities, is_lacking in (("compute,utility", needs_video), ("compute,video", False)):
            image = with_ffmpeg(capabilities).add("/run.sh", line + "\n").starts(*start)
            found = verdicts(scan(image.write(), "--runtime", "legacy"))
            assert found == ([("error", "driver-unavailable")] if is_lacking else [])


def test_required_video_needs_the_capability_whatever_the_command():
    for capabilities, expected in (("compute,utility", [("error", "driver-unavailable")]), ("all", [])):
        target = with_ffmpeg(capabilities).starts("sh").write()
        assert verdicts(scan(target, "--runtime", "legacy", "--require", "video")) == expected
        assert verdicts(scan(target, "--runtime", "cdi", "--require", "video")) == []


@pytest.mark.parametrize(("value", "rule"), [("118", "wrong-major"), ("117", "cpu-build")])
def test_the_variable_that_chose_a_file_is_named_and_unset(value, rule):
    image = s.toolkit(s.torch(), "12.4").add(f"{SITE}/bitsandbytes/__init__.py")
    for cuda, runtime in (("118", "11.0"), ("124", "12")):
        image.library(f"{SITE}/bitsandbytes/libbitsandbytes_cuda{cuda}.so", needs=[f"libcudart.so.{runtime}"])
    s.wheel(image, "bitsandbytes", "0.43.1")
    assert verdicts(scan(image.set(BNB_CUDA_VERSION="124").write())) == []
    target = image.set(BNB_CUDA_VERSION=value).write()
    report = scan(target)
    assert verdicts(report) == [("error", rule)]
    assert report["findings"][0]["message"].startswith("with BNB_CUDA_VERSION set, ")
    imgcheck("fix", target, "--output", f"oci:{Path('fixed').absolute()}", status=0)
    assert verdicts(scan("oci:fixed")) == []


def test_a_library_that_was_preloaded_still_needs_its_own_parts():
    image = s.cudnn(s.jax("0.6.2"), WHEEL, "9.10.2")
    assert verdicts(scan(image.write())) == []
    image.layer("RUN rm").delete(f"{WHEEL}/libcudnn_ops.so.9.10.2").delete(f"{WHEEL}/libcudnn_ops.so.9")
    image.delete(f"{SYSTEM}/libcudnn_ops.so.9.8.0").delete(f"{SYSTEM}/libcudnn_ops.so.9")
    assert verdicts(scan(image.write())) == [("error", "missing-library")]
