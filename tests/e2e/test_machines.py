"""Processors, compilers and compat drivers: what a machine needs of an image besides a cubin for its GPU."""

import json
import shutil
from pathlib import Path

import pytest
import scenes as s
from kit import SITE, SYSTEM, Image, elf, imgcheck, run, scan, verdicts

UNSUPPORTED = [("error", "gpu-unsupported")]
AARCH64 = b"\xb7\0"


def for_arm(image):
    def moved(content):
        if isinstance(content, bytes) and content.startswith(b"\x7fELF"):
            return content[:18] + AARCH64 + content[20:]
        if isinstance(content, tuple):
            return tuple(map(moved, content))
        return content.replace("x86_64-linux", "aarch64-linux") if isinstance(content, str) else content

    image = image.copy()
    image.config["architecture"] = "arm64"
    image.layers = [{moved(path): moved(content) for path, content in layer.items()} for layer in image.layers]
    return image


def with_kernels(**options):
    return (
        Image().program("/app/run", code=["sm_87", "sm_90", "sm_100", "sm_110", "sm_121"], **options).starts("/app/run")
    )


@pytest.mark.parametrize("gpu", ["NVIDIA-GH200-480GB", "GB200", "GB10", "Jetson AGX Orin", "Jetson Thor", "sm_121"])
def test_a_gpu_that_comes_with_an_arm_processor_needs_an_image_for_it(gpu):
    report = scan(with_kernels().write(), "--gpu", gpu, "--gpu", "H200", "--gpu", "B200")
    assert verdicts(report) == UNSUPPORTED
    assert [one["runs"] for one in report["needs"]["targets"]] == [False, True, True]
    assert verdicts(scan(for_arm(with_kernels()).write(), "--gpu", gpu)) == []


def test_an_index_that_also_has_a_build_for_arm_leaves_that_open(tmp_path):
    entries = []
    for image, architecture in ((with_kernels(), "amd64"), (for_arm(with_kernels()), "arm64")):
        image.write(tmp_path / "both")
        entry = json.loads((tmp_path / "both/index.json").read_text())["manifests"][-1]
        entries.append(entry | {"platform": {"os": "linux", "architecture": architecture}})
    (tmp_path / "both/index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": entries}))
    report = scan("oci:both", "--gpu", "GH200", "--platform", "linux/amd64")
    assert report["verdict"] == "unproven" and "--platform linux/arm64" in json.dumps(report["unproven"])
    assert scan("oci:both", "--gpu", "GH200", "--platform", "linux/arm64")["verdict"] == "passed"


def test_a_jetson_supplies_its_own_libraries_and_no_other_host_does():
    image = with_kernels(needs=["libnvdla_compiler.so"], uses=["NvDlaCompile"])
    for flags in ([], ["--gpu", "Jetson Orin"]):
        assert verdicts(scan(for_arm(image).write(), *flags)) == []
    assert verdicts(scan(for_arm(image).write(), "--gpu", "GH200")) == UNSUPPORTED
    assert verdicts(scan(image.write())) == [("error", "missing-library")]
    image.add(f"{SYSTEM}/nvidia/libnvdla_compiler.so").set(LD_LIBRARY_PATH="/usr/lib/aarch64-linux-gnu/nvidia")
    assert verdicts(scan(for_arm(image).write())) == []
    assert verdicts(scan(for_arm(with_kernels(needs=["libnvparsers.so.8"])).write())) == [("error", "missing-library")]


def test_a_file_for_another_processor_is_named_as_such():
    own = elf("_C.abi3.so")
    image = s.python(Image()).add(f"{SITE}/fast.abi3.so", own[:18] + AARCH64 + own[20:])
    [finding] = scan(image.starts("python", "-c", "import fast").write())["findings"][:1]
    assert finding["rule"] == "unloadable-library" and "built for arm64" in finding["message"]
    image = with_kernels(needs=["libfast.so"]).add(f"{SYSTEM}/libfast.so", own[:18] + AARCH64 + own[20:])
    assert "which is built for arm64" in imgcheck("scan", image.write(), status=1).stdout


def test_advice_on_arm_names_no_wheel_that_lacks_cuda():
    image = s.python(Image())
    s.wheel(
        image.add(f"{SITE}/tensorflow/python/platform/build_info.py", "build_info = D([('is_cuda_build', False)])"),
        "tensorflow",
        "2.19.0",
    )
    assert "[and-cuda]" in imgcheck("scan", image.write(), "--gpu", "H100", status=1).stdout
    assert "[and-cuda]" not in imgcheck("scan", for_arm(image).write(), "--gpu", "H100", status=1).stdout


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("link", [[], ["-Xfatbin", "-compress-all"], ["-arch=all-major"], ["host.cu"]])
def test_a_cubin_without_a_kernel_is_no_code(link, tmp_path):
    Path("k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    Path("host.cu").write_text("void f() {}\n")
    run("nvcc", "-c", "-gencode", "arch=compute_90,code=sm_90", "k.cu")
    run("nvcc", "k.o", *link, "-o", "k")
    image = Image(["/bin/sh", Path("k").absolute()]).starts("/usr/bin/k")
    for target in (image.write(), f"rootfs:{image.unpack(tmp_path / 'root')}"):
        assert verdicts(scan(target, "--entrypoint", "/usr/bin/k", "--gpu", "H100")) == []
        report = scan(target, "--entrypoint", "/usr/bin/k", "--gpu", "T4")
        assert verdicts(report) == UNSUPPORTED and "k holds sm_90" in report["findings"][0]["notes"]


def limits(image, gpu):
    return scan(image.write(), "--gpu", gpu)["needs"]["targets"][0].get("limits", [])


def test_a_compiler_can_be_too_old_for_a_gpu_that_the_cubins_run_on():
    assert "JAX 0.4.30" in limits(s.jax("0.4.30"), "RTX 5090")
    assert limits(s.jax("0.4.30"), "H100") == []
    assert not any("JAX" in limit for limit in limits(s.jax("0.4.38"), "RTX 5090"))
    image = s.torch(code=["sm_90", "sm_100"]).library(f"{SITE}/torch/lib/libcaffe2_nvrtc.so", needs=["libnvrtc.so.12"])
    image.library(f"{SYSTEM}/libnvrtc.so.12", "12.8.93").library(f"{SYSTEM}/libnvrtc-builtins.so.12.8")
    assert "NVRTC 12.8.93" in limits(image, "B300")
    assert "NVRTC 12.8.93" not in limits(image, "B200")


def test_the_toolkit_around_a_runtime_says_which_gpus_it_knows():
    assert "Unknown: sm_100" in imgcheck("scan", s.server().write()).stdout


REAL = "/usr/local/cuda/compat/lib.real"
PROBE = f'status=$(LD_LIBRARY_PATH={REAL} /usr/bin/cudaCheck)\nif [ "$status" = "CUDA Driver OK" ]; then %s; fi'


@pytest.mark.parametrize(
    "script",
    [
        PROBE % f"export LD_LIBRARY_PATH={REAL}:$LD_LIBRARY_PATH",
        PROBE % f"ln -sf {REAL} /usr/local/cuda/compat/lib",
        f"if LD_LIBRARY_PATH={REAL} cudaCheck; then export LD_LIBRARY_PATH={REAL}; fi",
    ],
)
def test_a_compat_driver_behind_a_probe_serves_older_hosts_and_spares_newer_ones(script):
    image = with_kernels(needs=["libcudart.so.13"]).library(f"{SYSTEM}/libcudart.so.13", "13.0.48")
    image.library(f"{REAL}/libcuda.so.1", "580.65.06").program("/usr/bin/cudaCheck", needs=["libcuda.so.1"])
    image.program("/usr/bin/ln").set(LD_LIBRARY_PATH="/usr/local/cuda/compat/lib:/usr/local/nvidia/lib64")
    target = s.entrypoint(image, script).write()
    assert verdicts(scan(target, "--gpu", "H100", "--driver", "590")) == []
    assert verdicts(scan(target, "--gpu", "H100", "--driver", "535")) == [("warning", "driver-too-old")]
    assert ("error", "driver-too-old") in verdicts(scan(target, "--gpu", "RTX 4090", "--driver", "535"))
    forced = s.entrypoint(image, f"export LD_LIBRARY_PATH={REAL}").write()
    assert ("error", "compat-driver") in verdicts(scan(forced, "--gpu", "H100", "--driver", "590"))


def advice(image, *flags):
    return {one["rule"]: one["help"] for one in scan(image.write(), *flags)["findings"] if one["severity"] == "error"}


def test_advice_fits_the_whole_host():
    def built_for(major, toolkit):
        image = s.toolkit(Image(), toolkit).starts("/app/run")
        return image.program("/app/run", needs=[f"libcudart.so.{major}"], code=["sm_75"])

    old_driver = ["--gpu", "T4", "--driver", "470"]
    assert advice(built_for("11.0", "11.8"), *old_driver) == {}
    assert advice(built_for(12, "12.4"), *old_driver) == {
        "driver-too-old": "upgrade the driver, or use builds for CUDA 11"
    }
    assert "or use" not in json.dumps(
        advice(built_for(12, "12.4"), "--gpu", "B200", "--driver", "470")["driver-too-old"]
    )
    assert "for CUDA 11" in advice(built_for(12, "11.8"), *old_driver)["wrong-major"]
    assert "install" in advice(built_for(12, "11.8"))["wrong-major"]
    assert advice(built_for("11.0", "12.4"), *old_driver)["wrong-major"].startswith("install what is missing")
