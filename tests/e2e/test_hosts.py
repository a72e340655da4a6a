"""One host: its container runtime, its driver and its GPUs, and what the summary may claim of them."""

import shutil
import struct
from pathlib import Path

import pytest
import scenes as s
from kit import IMGCHECK, SITE, SYSTEM, Image, compile_elf, imgcheck, run, scan, verdicts
from scenes import CUDA

COMPAT = "/usr/local/cuda/compat"


def messages(report):
    return [one["message"] for one in report["findings"] if one["severity"] != "note"]


def like_debian(image):
    return image.add("/etc/ld.so.conf.d/x86_64-linux-gnu.conf", f"/lib/x86_64-linux-gnu\n{SYSTEM}\n")


def by_runtime(image):
    target = image.write()
    return {runtime: scan(target, "--runtime", runtime) for runtime in ("cdi", "legacy", "docker")}


@pytest.mark.parametrize(
    ("file", "lists_system", "fails"),
    [("cuda.conf", True, True), ("zz.conf", True, False), ("cuda.conf", False, False)],
)
def test_under_cdi_a_stub_wins_if_its_conf_sorts_before_the_systems(file, lists_system, fails):
    image = s.stub(s.torch()).add(f"/etc/ld.so.conf.d/{file}", f"{CUDA}/stubs\n")
    reports = by_runtime(like_debian(image) if lists_system else image)
    assert verdicts(reports["legacy"]) == []
    assert verdicts(reports["cdi"]) == verdicts(reports["docker"]) == ([("error", "stub-driver")] if fails else [])
    assert ["under CDI, " + text for text in messages(reports["cdi"])] == messages(reports["docker"])


def test_the_legacy_hook_puts_the_whole_system_directory_first():
    image = like_debian(s.server()).library(f"{SYSTEM}/libcupti.so.11.8")
    reports = by_runtime(image)
    assert verdicts(reports["cdi"]) == []
    assert len(messages(reports["legacy"])) == 1
    assert messages(reports["docker"]) == ["under the legacy hook, " + messages(reports["legacy"])[0]]


def test_a_fault_under_both_runtimes_names_neither():
    [message] = messages(scan(s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"{CUDA}/stubs").write()))
    assert message.startswith("the link-time stub")


@pytest.mark.parametrize(
    ("variables", "needs", "rule"),
    [
        ({"NVIDIA_DRIVER_CAPABILITIES": "video"}, "libcuda.so.1", None),
        ({"NVIDIA_DRIVER_CAPABILITIES": "utility"}, "libcuda.so.1", "driver-unavailable"),
        ({"NVIDIA_DRIVER_CAPABILITIES": "compute,display"}, "libnvoptix.so.1", None),
        ({"NVIDIA_DRIVER_CAPABILITIES": "all,foo"}, "libcuda.so.1", None),
        ({"CUDA_VERSION": "12.1.1", "NVIDIA_REQUIRE_CUDA": ""}, "libnvcuvid.so.1", None),
        ({"CUDA_VERSION": ""}, "libnvcuvid.so.1", "driver-unavailable"),
        ({"CUDA_VERSION": "cu121"}, "libcuda.so.1", "nvidia-variable"),
        ({"CUDA_VERSION": "cu121", "NVIDIA_REQUIRE_CUDA": "cuda>=12.1"}, "libcuda.so.1", None),
    ],
)
def test_only_the_legacy_hook_reads_nvidias_variables(variables, needs, rule):
    reports = by_runtime(Image().program("/app/run", needs=[needs]).starts("/app/run").set(**variables))
    assert verdicts(reports["cdi"]) == []
    assert verdicts(reports["legacy"]) == verdicts(reports["docker"]) == ([("error", rule)] if rule else [])


def noted_compat(image):
    """With the note as cuda-compat 595.45.04 has it, but for other branches."""
    text = '{"format":1,"CUDA version":"12.4","driver":[470,535,550],"device":[1,2,7]}'
    note = struct.pack("<III", 19, len(text) + 1, 1) + b"NVIDIA Corporation\0\0" + text.encode() + b"\0\0"
    section = '.section .note.cuda.fwd_compatibility,\\"a\\",@note'
    source = f'asm("{section}; .balign 4; .byte {str(list(note))[1:-1]}; .text");'
    library = compile_elf(source, ("-shared", "-nostdlib", "-Wl,-soname,libcuda.so.1")).read_bytes()
    return image.add(f"{COMPAT}/libcuda.so.550.54.15", library).link(f"{COMPAT}/libcuda.so.1", "libcuda.so.550.54.15")


def test_the_compat_driver_serves_only_the_branches_in_its_note():
    target = noted_compat(s.torch()).write()
    assert verdicts(scan(target, "--gpu", "A100", "--driver", "470")) == [("warning", "driver-too-old")]
    report = scan(target, "--gpu", "A100", "--driver", "515")
    assert verdicts(report) == [("error", "driver-too-old")]
    assert "only with the drivers 470, 535 and 550" in report["findings"][0]["notes"][0]
    forced = ("--gpu", "A100", "-e", f"LD_LIBRARY_PATH={COMPAT}")
    assert verdicts(scan(target, *forced, "--driver", "535")) == [("warning", "compat-driver")]
    assert verdicts(scan(target, *forced, "--driver", "545")) == [("error", "compat-driver")]


@pytest.mark.root
@pytest.mark.parametrize(("file", "is_fault"), [("00-compat-1234.conf", False), ("00-cuda-compat.conf", True)])
def test_the_runtimes_own_compat_file_is_no_fault_inside_the_container(file, is_fault):
    image = s.compat(s.cupy()).add(f"/etc/ld.so.conf.d/{file}", COMPAT + "\n")
    assert verdicts(scan(image.write())) == [("warning", "compat-driver")]
    shutil.copy(IMGCHECK, image.unpack("root") / "imgcheck")
    inside = run("chroot", "root", "/imgcheck", "scan", "--no-cache").stdout
    assert "CuPy" in inside and ("[compat-driver]" in inside) == is_fault


# The first bytes of real cubins: from CUDA 11.8 as it is, and from 12.9 under LZ4.
CUBIN_11_8 = bytes.fromhex("7f454c460201013307000000000000000200be0076000000")
CUBIN_12_9 = bytes.fromhex("a27f454c460201013307000100530200be00810c00000100")


def static_program(arch, abi, flags=0x11, start=b""):
    entry = struct.pack("<HHIQQHHIQQ16x", 2, 0x101, 64, 64, 0, abi, 1, arch, 0, flags) + start.ljust(64, b"\0")
    numbers = str(list(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry))[1:-1]
    source = f'const char fat[] __attribute__((section(".nv_fatbin"), aligned(8))) = {{{numbers}}}; int main() {{}}'
    return Image().add("/app/run", compile_elf(source, ()).read_bytes()).starts("/app/run")


@pytest.mark.parametrize(
    ("cubin", "driver"),
    [
        ((80, 7, 0x11, CUBIN_11_8), "450.80.02"),
        ((80, 7, 0x2011, CUBIN_12_9), "525.60.13"),
        ((80, 8, 0x8011), "580.65.06"),
    ],
)
def test_a_static_runtimes_cuda_is_read_from_its_cubins(cubin, driver):
    image = static_program(*cubin)
    assert scan(image.write())["needs"]["driver"] == driver
    assert scan(f"rootfs:{image.unpack('root')}")["needs"]["driver"] == driver


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_real_compilers_release_is_read():
    Path("k.cu").write_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n")
    run("nvcc", "-gencode", "arch=compute_80,code=sm_80", "-o", "k", "k.cu")
    major = run("nvcc", "--version").stdout.split("release ")[1].split(".")[0]
    report = scan(Image().add("/k", Path("k").read_bytes()).starts("/k").write())
    assert report["needs"]["driver"].startswith({"11": "450", "12": "525", "13": "580"}[major])


def summary(image, gpu, driver):
    text = imgcheck("scan", image.write(), "--gpu", gpu, "--driver", driver).stdout
    [line] = [line for line in text.splitlines() if line.startswith(f"{gpu}: ")]
    return line.removeprefix(f"{gpu}: "), text


def test_a_cuda_release_that_was_not_read_is_unknown():
    # CUDA 12.8 and 13 write the same header for sm_120.
    line, text = summary(static_program(120, 8), "RTX 5090", "570")
    assert line == "has code for it, but the driver that it needs is unknown"
    assert "Driver: unknown" in text and "skipped: the driver that /app/run needs" in text
    assert summary(static_program(120, 8), "RTX 5090", "580")[0].endswith("will do")


def with_ptxas(release):
    banner = f"Cuda compilation tools, release {release}, V{release}.1"
    image = s.torch(code=["sm_90", "sm_100", "sm_120"]).library(f"{SITE}/triton/_C/libtriton.so")
    image.add("/usr/bin/gcc").add("/usr/include/python3.11/Python.h")
    image.program(f"{SITE}/triton/backends/nvidia/bin/ptxas", strings=[banner])
    return s.wheel(image.library(f"{SITE}/nvidia/cublas/lib/libcublas.so.12", "12.9.1"), "triton", "3.5.0")


def with_new_nvrtc():
    return s.cupy().library(f"{CUDA}/libnvrtc.so.12", "12.8.93").library(f"{CUDA}/libnvrtc-builtins.so.12.8")


def native(library, version):
    image = Image().program("/app/run", needs=[library], code=["sm_60", "compute_60"]).starts("/app/run")
    if "cudnn" in library:
        s.cudnn(image, SYSTEM, version or "9.x")
    return image.library(f"{SYSTEM}/{library}", version)


CLAIMS = [
    (s.torch, "H100", "535", "will do", None),
    (lambda: native("libcudnn.so.9", "9.10.2"), "P100", "580", "will do", None),
    (
        lambda: native("libcudnn.so.9", "9.11.0"),
        "P100",
        "580",
        "in part, limited by cuDNN 9.11.0",
        ("warning", "gpu-unsupported"),
    ),
    (lambda: native("libcudnn.so.9", None), "P100", "580", "unknown", None),
    (lambda: native("libcudnn.so.9", "9.1.0"), "B200", "580", "will do", None),
    (
        lambda: native("libcudnn.so.8", "8.9.7"),
        "B200",
        "580",
        "in part, limited by cuDNN 8.9.7",
        ("warning", "gpu-unsupported"),
    ),
    (
        lambda: native("libcublas.so.12", "12.4.5"),
        "B200",
        "580",
        "in part, limited by cuBLAS 12.4.5",
        ("warning", "gpu-unsupported"),
    ),
    (lambda: native("libcublas.so.12", "12.8.3"), "B200", "580", "will do", None),
    (
        lambda: native("libnvinfer.so.10", "10.7.0"),
        "RTX 5090",
        "580",
        "limited by TensorRT 10.7.0",
        ("error", "gpu-unsupported"),
    ),
    (lambda: native("libnvinfer.so.10", "10.8.0"), "RTX 5090", "580", "will do", None),
    (lambda: with_ptxas("12.8"), "B300", "580", "in part, limited by ptxas 12.8", ("warning", "gpu-unsupported")),
    (lambda: with_ptxas("12.9"), "B300", "580", "will do", None),
    (s.cupy, "B200", "580", "unknown", None),
    (with_new_nvrtc, "B200", "580", "will do", None),
    (
        lambda: s.extension(s.torch(), code=["sm_80"]),
        "V100",
        "535",
        "in part, limited by fast 1.0",
        ("warning", "gpu-unsupported"),
    ),
    (lambda: with_ptxas("12.9"), "RTX 5090", "535", "needs driver 570.26 and not 535", ("error", "driver-too-old")),
    (s.torch, "V100", "590", "see `gpu-unsupported`", ("error", "gpu-unsupported")),
    (
        lambda: s.torch().set(NVIDIA_REQUIRE_CUDA="cuda>=12.8"),
        "H100",
        "535",
        "see `runtime-requirement`",
        ("error", "runtime-requirement"),
    ),
]


@pytest.mark.parametrize(("make", "gpu", "driver", "claim", "finding"), CLAIMS)
def test_the_summary_agrees_with_the_findings(make, gpu, driver, claim, finding):
    line, text = summary(make(), gpu, driver)
    assert claim in line
    found = [tuple(one.split("]")[0].split("[")) for one in text.splitlines() if one.startswith(("error[", "warning["))]
    assert found == ([finding] if finding else [])


def test_each_release_that_is_too_old_is_named():
    image = s.tensorflow().library(f"{CUDA}/libcublas.so.11", "11.11.3")
    line, text = summary(image, "B200", "580")
    assert "cuBLAS 11.11.3" in line and "cuDNN 8.6.0" in line
    assert "uses cuBLAS 11.11.3, which" in text and "uses cuDNN 8.6.0, which" in text


def test_a_part_that_limits_several_gpus_is_named_once():
    needs = ["libcudart.so.11.0", "libcudnn.so.9", "libcublas.so.11"]
    image = Image().program("/app/run", needs=needs, code=["sm_35", "compute_35"]).starts("/app/run")
    image.library(f"{SYSTEM}/libcudart.so.11.0", "11.8.89").library(f"{SYSTEM}/libcublas.so.11", "11.11.3")
    _, text = summary(s.cudnn(image, SYSTEM, "9.10.1"), "B200", "580")
    in_part = text.split("In part: ")[1].splitlines()[0]
    assert "K40" in in_part
    assert in_part.endswith(", limited by cuDNN 9.10.1 and cuBLAS 11.11.3")
    Path("saved.json").write_text(imgcheck("scan", image.write(), "--format", "json").stdout)
    assert f"In part: {in_part}\n" in imgcheck("report", "saved.json").stdout
