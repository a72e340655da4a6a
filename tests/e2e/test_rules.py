"""Each rule with cases that fire, and healthy near misses that stay silent."""

import json
from pathlib import Path

import pytest
import scenes as s
import snapshots
from kit import SCRATCH, SITE, SYSTEM, Image, elf, imgcheck, scan, verdicts
from rule_examples import EXAMPLES
from scenes import CUDA, NSIGHT
from test_start import START_CASES

WHEEL_CUDNN = f"{SITE}/nvidia/cudnn/lib"


def example_cases(rule, severity):
    example = EXAMPLES[rule]
    return [
        (rule, severity, "broken", example.make, *example.flags),
        (rule, None, "mended", lambda: example.mend(example.make()), *example.flags),
    ]


def old_nvjitlink():
    return s.toolkit(s.torch(), "12.1").library(f"{CUDA}/libnvJitLink.so.12")


def other_nccl(defines):
    image = (
        s.torch()
        .layer("RUN pip install nvidia-nccl-cu11")
        .library(f"{SITE}/nvidia/nccl/lib/libnccl.so.2", defines=defines)
    )
    return s.wheel(image, "nvidia-nccl-cu11", "2.14.3", ["nvidia/nccl/lib/libnccl.so.2"])


def cpu_torch(image):
    return image.add(f"{SITE}/torch/version.py", "__version__ = '2.5.1+cpu'\ncuda = None\n")


def triton(*tools):
    image = s.torch().library(f"{SITE}/triton/_C/libtriton.so").add(f"{SITE}/triton/backends/nvidia/bin/ptxas")
    for path in tools:
        image.add(path)
    return image


def bitsandbytes(*variants):
    image = s.wheel(s.torch(), "bitsandbytes", "0.45.0")
    for variant in variants:
        image.library(f"{SITE}/bitsandbytes/libbitsandbytes_cuda{variant}.so", needs=[f"libcublas.so.{variant // 10}"])
    return image


def mlx(needs):
    image = s.toolkit(s.python(Image()), "12.4").library(f"{SITE}/mlx/lib/libmlx.so", needs=needs)
    return image.library(f"{SITE}/mlx/core.cpython-311-x86_64-linux-gnu.so", needs=["libmlx.so"], rpath="$ORIGIN/lib")


def ctranslate2(cudnn_folder):
    image = s.cudnn(s.toolkit(s.python(Image()), "12.4"), cudnn_folder, "9.5.0")
    private = f"{SITE}/ctranslate2.libs"
    image.library(f"{private}/libcudnn-74a4c495.so.9.1.0")
    image.library(
        f"{private}/libctranslate2.so.4",
        needs=["libcudnn-74a4c495.so.9.1.0"],
        strings=["libcublas.so.12"],
        code=["sm_80"],
    )
    return image.library(
        f"{SITE}/ctranslate2/_ext.so", needs=["libctranslate2.so.4"], rpath="$ORIGIN/../ctranslate2.libs"
    )


def tensorrt():
    return s.python(Image()).library(f"{SITE}/tensorrt_bindings/tensorrt.so", needs=["libnvinfer.so.10"])


def tensorrt_release(version, image=None):
    image = (image or s.python(Image())).library(f"{SITE}/tensorrt_bindings/tensorrt.so")
    return s.wheel(image, "tensorrt_cu12_bindings", version, ["tensorrt_bindings/tensorrt.so"])


def with_lean_runtime(image):
    return image.library(f"{SITE}/tensorrt_lean_bindings/tensorrt_lean.so", needs=["libnvinfer_lean.so.10"])


def tensorrt_rtx():
    return s.python(Image()).library(f"{SITE}/tensorrt_rtx_bindings/tensorrt_rtx.so", needs=["libtensorrt_rtx.so.1"])


def numba():
    return s.toolkit(s.python(Image()), "12.4").add(f"{SITE}/numba_cuda/__init__.py")


def cupy_and_torch(old_defines):
    image = s.cupy(s.torch()).library(f"{SYSTEM}/libnccl.so.2", defines=old_defines)
    return image.library(f"{SITE}/cupy_backends/cuda/libs/nccl.so", needs=["libnccl.so.2"]).delete(
        f"{CUDA}/libcusparse.so.12"
    )


def side_environment(image):
    return s.tensorflow("12.1", site="/opt/old/lib/python3.11/site-packages", image=s.python(image, "/opt/old"))


def video_server():
    return s.server(needs=["libcupti.so.11.8", "libnvcuvid.so.1"])


def musl_server():
    loader = "/lib/ld-musl-x86_64.so.1"
    return (
        s.server(flags=[f"-Wl,--dynamic-linker={loader}"])
        .library(loader, defines=["__libc_start_main"])
        .set(LD_LIBRARY_PATH=CUDA)
    )


def behind_nvidias_entrypoint(part="echo banner"):
    """An NVIDIA base that ends in a shell with the distribution's own .bashrc."""
    image = s.tensorflow(without=["cupti"]).library(f"{NSIGHT}/libcupti.so.11.8").add("/usr/bin/dircolors").starts()
    image.add("/bin/bash").add("/root/.bashrc", Path("/etc/skel/.bashrc").read_text())
    image.settings["Entrypoint"] = ["/opt/nvidia/nvidia_entrypoint.sh"]
    image.add("/opt/nvidia/entrypoint.d/10-part.sh", part)
    return image.add(
        "/opt/nvidia/nvidia_entrypoint.sh",
        '#!/bin/bash\nP=("${0%/*}"/entrypoint.d/*)\nfor f in "${P[@]}"; do source "$f"; done\nexec "$@"',
    )


def for_arm(data):
    return data[:18] + b"\xb7" + data[19:]


def runs(image, source):
    return image.add("/app/main.py", source + "\n").starts("python", "/app/main.py")


def asks_pathfinder(source, image=None):
    image = (image or s.torch()).add(f"{SITE}/cuda/pathfinder/__init__.py", "def load_nvidia_dynamic_lib(name): ...\n")
    return runs(image, "from cuda.pathfinder import load_nvidia_dynamic_lib\n" + source)


def vision():
    image = s.torch().add(f"{SITE}/cv2/__init__.py", "from . import cv2\n").add("/app/camera/frames.py", "import cv2\n")
    return image.library(f"{SITE}/cv2/cv2.abi3.so", needs=["libGL.so.1"])


def codec():
    """Its Python tries a library for each major of FFmpeg."""
    paths = {f"codec/libcodec{major}.so": f"libavcodec.so.{major}" for major in (58, 59)}
    image = s.torch().add(f"{SITE}/codec/__init__.py", "import ctypes\nfor path in found:\n    ctypes.CDLL(path)\n")
    for path, needed in paths.items():
        image.library(f"{SITE}/{path}", needs=[needed])
    return s.wheel(image, "codec", "1.0", paths)


def dataframes(*supplied, loader="import ctypes\nctypes.CDLL(path)\n"):
    """Its module needs a library of a wheel that it depends on, and has no path to it."""
    image = s.torch().add(f"{SITE}/frames/__init__.py", "import libcompress\nfrom . import _lib\n")
    image.library(f"{SITE}/frames/_lib.abi3.so", needs=["libcompress.so.5"])
    image.add(f"{SITE}/libcompress/__init__.py", loader)
    for name in supplied:
        image.library(f"{SITE}/libcompress/lib64/{name}")
    s.wheel(image, "libcompress", "5.0", [f"libcompress/lib64/{name}" for name in supplied])
    return s.wheel(image, "frames", "1.0", ["frames/_lib.abi3.so"], ["libcompress"])


def paddle():
    image = s.cudnn(s.toolkit(s.python(Image()), "11.8"), SYSTEM, "8.6.0")
    return s.wheel(image.library(f"{SITE}/paddle/base/libpaddle.so", code=["sm_80"]), "paddlepaddle-gpu", "2.6.2")


def local_julia(*without):
    image = s.julia(runtime=False, preferences='[CUDA_Runtime_jll]\nlocal = "true"\n').set(CUDA_ROOT="/sdk")
    for name in [*s.TOOLKIT_12, "cusolverMg.so.11", "nvperf_host.so", "nvperf_target.so"]:
        if name.split(".")[0] not in without:
            image.library(f"/sdk/lib64/lib{name}")
    for path in ("bin/ptxas", "bin/nvdisasm", "bin/nvlink", "nvvm/libdevice/libdevice.10.bc"):
        image.add(f"/sdk/{path}")
    return image


def opens_its_module():
    image = s.extension(s.torch(), symbol="_ZN2at3subEv")
    return image.add(f"{SITE}/fast/__init__.py", "import torch\ntorch.ops.load_library(path)\n")


def memory_hook(source):
    """It has an untagged build for another CUDA, and no path to NVIDIA's wheels."""
    image = s.torch().add(f"{SITE}/torch/__init__.py").add(f"{SITE}/hook/__init__.py", source)
    image.library(f"{SITE}/hook/hook.abi3.so", needs=["libcublas.so.11"])
    return image.library(f"{SITE}/hook/hook_cu12.abi3.so", needs=["libcublas.so.12"])


def tagged(*tags):
    image = s.torch()
    for tag in tags:
        image.library(f"{SITE}/addon/libaddon_{tag}.so", needs=["libtorch_cuda.so"], uses=["_ZN2at3subEv"])
    return image


def executable_stack(glibc):
    script = Path(SCRATCH.name, f"glibc-{glibc}.map")
    script.write_text(f"GLIBC_{glibc} {{ global: *; }};")
    image = s.torch().library(f"{SYSTEM}/libc.so.6", flags=[f"-Wl,--version-script={script}"])
    image.library("/usr/bin/python3.11", needs=["libc.so.6"], soname=None).add("/bin/sh")
    return image.library(f"{SITE}/stack.abi3.so", flags=["-Wl,-z,execstack"])


def arrays(numpy, *cores):
    image = s.torch().library(
        f"{SITE}/arrays.abi3.so",
        uses=["PyCapsule_GetPointer"],
        strings=[f"other data numpy.{core}._multiarray_umath" for core in cores],
    )
    return s.wheel(image, "numpy", numpy)


def deepspeed(version):
    image = s.torch().add(f"{SITE}/deepspeed/__init__.py").add(f"{SITE}/deepspeed/ops/op_builder/builder.py")
    return s.wheel(image, "deepspeed", version)


def llama():
    image = s.toolkit(s.python(Image()), "12.4").add(f"{SITE}/llama_cpp/llama_cpp.py")
    return image.library(f"{SITE}/llama_cpp/lib/libllama.so")


def video_package():
    return s.torch().add(f"{SITE}/PyNvVideoCodec/__init__.py")


CASES = [
    # rule, severity or None for a near miss, name, image, flags
    ("missing-module", "error", "first level module", lambda: s.torch().add("/usr/lib/python3.11/os.py").starts("python", "-c", "import torch, yaml")),
    ("missing-module", None, "standard module", lambda: s.torch().add("/usr/lib/python3.11/os.py").starts("python", "-c", "import torch, os")),
    ("missing-library", "error", "absent from the command", lambda: s.server(["cupti"])),
    ("missing-library", "error", "deleted by a later layer", lambda: s.server().delete("/usr/local/cuda-11.8/lib64/libcupti.so.11.8")),
    ("missing-library", None, "complete server", s.server),
    ("missing-library", "warning", "program that is not started", lambda: s.server(["cupti"]).starts("sh")),
    ("missing-library", "warning", "cupti for profiling only", lambda: s.tensorflow(without=["cupti"])),
    ("missing-library", "error", "profiling required", lambda: s.tensorflow(without=["cupti"]), "--require", "profiling"),
    ("missing-library", "error", "path names cupti", lambda: s.tensorflow(without=["cupti"]).set(LD_LIBRARY_PATH="/usr/local/cuda/extras/CUPTI/lib64")),
    ("missing-library", "warning", "copy only in a cache", lambda: s.tensorflow(without=["cupti"]).library("/root/.cache/uv/archive-v0/x/libcupti.so.11.8")),
    ("missing-library", None, "complete tensorflow", s.tensorflow),
    ("missing-library", "error", "tensorrt required", s.tensorflow, "--require", "tensorrt"),
    ("missing-library", "error", "jax checks cupti", lambda: s.jax("0.6.2", ["cupti"])),
    ("missing-library", "warning", "older jax does not check", lambda: s.jax("0.6.0", ["cupti"])),
    ("missing-library", None, "complete jax", s.jax),
    ("missing-library", "error", "cupy without nvrtc", lambda: s.cupy(without=["nvrtc"])),
    ("missing-library", "warning", "cupy without curand", lambda: s.cupy(without=["curand"])),
    ("missing-library", None, "complete cupy", s.cupy),
    ("missing-library", "error", "ollama with no runtime", lambda: s.ollama(with_runtime=())),
    ("missing-library", None, "ollama with one runtime", lambda: s.ollama(with_runtime=[12])),
    ("missing-library", "error", "tensorrt bindings alone", tensorrt),
    ("missing-library", None, "tensorrt with its wheel", lambda: tensorrt().library(f"{SITE}/tensorrt_libs/libnvinfer.so.10")),
    ("missing-library", "error", "lean runtime alone", lambda: with_lean_runtime(s.python(Image()))),
    ("missing-library", "warning", "lean runtime beside the full one", lambda: with_lean_runtime(tensorrt().library(f"{SITE}/tensorrt_libs/libnvinfer.so.10"))),
    ("missing-library", None, "lean runtime with its wheel", lambda: with_lean_runtime(s.python(Image())).library(f"{SITE}/tensorrt_lean_libs/libnvinfer_lean.so.10")),
    ("missing-library", "error", "tensorrt rtx bindings alone", tensorrt_rtx),
    ("missing-library", None, "tensorrt rtx with its wheel", lambda: tensorrt_rtx().library(f"{SITE}/tensorrt_rtx_libs/libtensorrt_rtx.so.1")),
    ("missing-library", "warning", "numba without nvvm", numba),
    ("missing-library", None, "numba with nvvm", lambda: numba().library("/usr/local/cuda/nvvm/lib64/libnvvm.so.4")),
    ("missing-library", "error", "copy for another machine", lambda: s.server(["cupti"]).add(f"{NSIGHT}/libcupti.so.11.8", for_arm(elf("libcupti.so.11.8")))),
    ("missing-library", "warning", "script installs it", lambda: s.entrypoint(s.server(["cupti"]), "apt-get install -y cuda-cupti-11-8")),
    ("wrong-major", "error", "tensorflow on cuda 12", lambda: s.tensorflow("12.1")),
    ("wrong-major", None, "both majors installed", lambda: s.toolkit(s.tensorflow(), "12.1")),
    ("wrong-major", "error", "cudnn for another major", lambda: s.tensorflow().library(f"{SYSTEM}/libcudnn_ops_infer.so.8", "8.6.0", strings=["libcublasLt.so.12"])),
    ("wrong-major", "warning", "in an unselected environment", lambda: side_environment(s.torch())),
    ("wrong-major", "error", "in the only environment with a framework", lambda: side_environment(s.python(Image()))),
    ("library-off-path", "error", "cupti in a profiler", s.misplaced),
    ("library-off-path", None, "directory on the path", lambda: s.misplaced().set(LD_LIBRARY_PATH=NSIGHT)),
    ("library-off-path", "error", "feature with a copy aside", lambda: s.tensorflow(without=["cupti"]).library(f"{NSIGHT}/libcupti.so.11.8")),
    ("library-off-path", "error", "onnxruntime before preload dlls", lambda: s.onnxruntime(cudnn_folder=WHEEL_CUDNN)),
    ("library-off-path", "warning", "onnxruntime may preload", lambda: s.onnxruntime("1.21.0", WHEEL_CUDNN)),
    ("library-off-path", None, "onnxruntime preloads", lambda: s.onnxruntime("1.21.0", WHEEL_CUDNN).add("/app/a.py", "import onnxruntime\nonnxruntime.preload_dlls()").starts("python", "/app/a.py")),
    ("library-off-path", None, "onnxruntime with system cudnn", s.onnxruntime),
    ("library-off-path", "error", "cudnn parts in a wheel", lambda: ctranslate2(WHEEL_CUDNN)),
    ("library-off-path", None, "cudnn parts in the system", lambda: ctranslate2(SYSTEM)),
    ("library-off-path", "error", "nccl plugin aside", lambda: s.torch().library("/opt/aws-ofi-nccl/lib/libnccl-net.so")),
    ("library-off-path", None, "nccl plugin in the system", lambda: s.torch().library(f"{SYSTEM}/libnccl-net.so")),
    ("library-off-path", "warning", "script computes the path", lambda: s.entrypoint(s.misplaced(), "export LD_LIBRARY_PATH=$(find-libs)")),
    ("library-off-path", "warning", "only the entrypoint sets the path", lambda: s.entrypoint(s.misplaced(), f"export LD_LIBRARY_PATH={NSIGHT}")),
    ("library-off-path", "error", "script leaves the path alone", lambda: s.entrypoint(s.misplaced(), "echo hello")),
    ("library-off-path", "error", "only bashrc sets the path", lambda: s.misplaced().add("/bin/bash").add("/root/.bashrc", f"export LD_LIBRARY_PATH={NSIGHT}")),
    ("library-off-path", "error", "behind nvidias entrypoint", behind_nvidias_entrypoint),
    ("library-off-path", "warning", "nvidias entrypoint sets the path", lambda: behind_nvidias_entrypoint(f"export LD_LIBRARY_PATH={NSIGHT}")),
    ("unloadable-library", "error", "empty file first", lambda: s.server().add("/opt/lib/libcupti.so.11.8").set(LD_LIBRARY_PATH="/opt/lib")),
    ("unloadable-library", None, "other machines file first", lambda: s.server().add("/opt/lib/libcupti.so.11.8", for_arm(elf())).set(LD_LIBRARY_PATH="/opt/lib")),
    ("unloadable-library", None, "damaged file that nothing needs", lambda: s.server().add(f"{SYSTEM}/libbroken.so.1", elf()[:300])),
    ("cross-major-link", "error", "link to the next major", lambda: s.toolkit(s.server(["cudart"]), "12.1").link(f"{CUDA}/libcudart.so.11.0", "libcudart.so.12").set(LD_LIBRARY_PATH=CUDA)),
    ("cross-major-link", None, "link that nothing uses", lambda: s.server().link("/opt/lib/libcudart.so.12", f"{CUDA}/libcudart.so.11.0").set(LD_LIBRARY_PATH="/opt/lib")),
    ("wrong-copy", "error", "toolkit on the path", lambda: old_nvjitlink().set(LD_LIBRARY_PATH=CUDA)),
    ("wrong-copy", None, "toolkit off the path", old_nvjitlink),
    ("wrong-copy", "error", "older cudnn first", lambda: s.cudnn(s.jax(), "/opt/old", "9.1.0").set(LD_LIBRARY_PATH="/opt/old")),
    ("wrong-copy", None, "newer cudnn first", lambda: s.cudnn(s.jax(), "/opt/new", "9.10.2").set(LD_LIBRARY_PATH="/opt/new")),
    ("outdated-library", "error", "only an older cudnn", lambda: s.cudnn(s.jax(), WHEEL_CUDNN, "9.1.0").delete(f"{SYSTEM}/libcudnn.so.9.8.0")),
    ("outdated-library", "error", "nccl lacks a symbol", lambda: s.torch().library(f"{SITE}/nvidia/nccl/lib/libnccl.so.2")),
    ("outdated-library", None, "complete torch", s.torch),
    ("wheel-conflict", "error", "overwritten and broken", lambda: other_nccl([])),
    ("wheel-conflict", "warning", "overwritten and loading", lambda: other_nccl(["ncclCommRegister"])),
    ("wheel-conflict", "error", "file deleted", lambda: s.torch().delete(f"{SITE}/nvidia/nccl/lib/libnccl.so.2")),
    ("wheel-conflict", None, "unrelated wheel of another major", lambda: s.wheel(s.torch(), "nvidia-cufft-cu11", "10.9", ["nvidia/cufft/lib/libcufft.so.10"])),
    ("foreign-extension", "error", "symbol of another torch", lambda: s.extension(s.torch(), symbol="_ZN2at3subEv")),
    ("foreign-extension", "error", "built for another cuda", lambda: s.extension(s.torch(), needs=["libcudart.so.11.0"])),
    ("foreign-extension", None, "matching extension", lambda: s.extension(s.torch())),
    ("foreign-extension", None, "plugin for absent ffmpeg", lambda: s.extension(s.torch(), symbol="_ZN2at3subEv", needs=["libavcodec.so.58"])),
    ("undefined-symbol", "error", "in the command", lambda: s.server(uses=["cuptiGetVersion", "helper"])),
    ("undefined-symbol", None, "in a guessed file", lambda: s.extension(s.torch(), symbol="defined_by_a_sibling")),
    ("mixed-family", "error", "cudnn parts differ", lambda: s.jax().delete(f"{SYSTEM}/libcudnn_cnn.so.9.8.0").library("/opt/lib/libcudnn_cnn.so.9", "9.9.0").set(LD_LIBRARY_PATH="/opt/lib")),
    ("mixed-family", "warning", "cublas parts differ", lambda: s.torch().library("/opt/lib/libcublasLt.so.12", "12.1.3").set(LD_LIBRARY_PATH="/opt/lib")),
    ("mixed-family", None, "same release elsewhere", lambda: s.torch().library("/opt/lib/libcublasLt.so.12", "12.4.5").set(LD_LIBRARY_PATH="/opt/lib")),
    ("mixed-cuda-majors", "warning", "two cublas in one process", lambda: s.extension(s.toolkit(s.torch(), "11.8"), needs=["libcublas.so.11"])),
    ("mixed-cuda-majors", "warning", "nvcc of another major", lambda: s.wheel(s.toolkit(s.torch(), "11.8").add("/usr/local/cuda/bin/nvcc"), "deepspeed", "1")),
    ("mixed-cuda-majors", None, "nvcc that nothing uses", lambda: s.toolkit(s.torch(), "11.8").add("/usr/local/cuda/bin/nvcc")),
    ("import-order", "warning", "older nccl first", lambda: cupy_and_torch([])),
    ("import-order", None, "both copies serve", lambda: cupy_and_torch(["ncclCommRegister"])),
    ("cpu-build", "error", "cpu torch on a toolkit", lambda: cpu_torch(s.toolkit(s.python(Image()), "12.4"))),
    ("cpu-build", None, "cpu image", lambda: cpu_torch(s.python(Image()))),
    ("cpu-build", None, "cpu torch beside jax", lambda: cpu_torch(s.jax())),
    ("cpu-build", "error", "cpu wheel over the gpu one", lambda: s.wheel(s.onnxruntime().layer("RUN pip"), "onnxruntime", "1.20.2", ["onnxruntime/capi/onnxruntime_pybind11_state.so"])),
    ("cpu-build", "error", "julia precompiled blind", lambda: s.julia(runtime=False)),
    ("cpu-build", "warning", "julia runtime not fetched", lambda: s.julia(runtime=False, preferences='[CUDA_Runtime_jll]\nversion = "12.8"\n')),
    ("cpu-build", "error", "bitsandbytes for another cuda", lambda: bitsandbytes(118)),
    ("cpu-build", None, "bitsandbytes for this cuda", lambda: bitsandbytes(118, 124)),
    ("cpu-build", "error", "mlx cpu back end", lambda: mlx([])),
    ("julia-system-library", "warning", "toolkit on the path", lambda: s.toolkit(s.julia(), "12.1").set(LD_LIBRARY_PATH=CUDA)),
    ("julia-system-library", None, "toolkit off the path", lambda: s.toolkit(s.julia(), "12.1")),
    ("missing-compile-tool", "warning", "triton without a compiler", triton),
    ("missing-compile-tool", "error", "jit required", triton, "--require", "jit"),
    ("missing-compile-tool", None, "triton with its tools", lambda: triton("/usr/bin/gcc", "/usr/include/python3.11/Python.h")),
    ("missing-compile-tool", "warning", "xla without a toolkit", lambda: s.jax().delete("/usr/local/cuda")),
    ("xla-data-directory", "warning", "no libdevice there", lambda: s.jax().set(XLA_FLAGS="--xla_gpu_cuda_data_dir=/usr/lib/cuda")),
    ("xla-data-directory", None, "toolkit root", lambda: s.jax().set(XLA_FLAGS="--xla_gpu_cuda_data_dir=/usr/local/cuda")),
    ("stub-driver", "error", "stubs on the path", lambda: s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"{CUDA}/stubs")),
    ("stub-driver", None, "stubs for the linker", lambda: s.stub(s.cupy()).set(LIBRARY_PATH=f"{CUDA}/stubs")),
    ("compat-driver", "warning", "forced first", lambda: s.compat(s.cupy()).set(LD_LIBRARY_PATH="/usr/local/cuda/compat")),
    ("compat-driver", "error", "forced first on a newer driver", lambda: s.compat(s.cupy()).set(LD_LIBRARY_PATH="/usr/local/cuda/compat"), "--driver", "570"),
    ("compat-driver", None, "absent directory", lambda: s.compat(s.cupy()).set(LD_LIBRARY_PATH="/usr/local/cuda/compat/lib")),
    ("compat-driver", None, "only on old drivers", lambda: s.entrypoint(s.compat(s.cupy()), 'if [ "$(driver)" -lt 550 ]; then export LD_LIBRARY_PATH=/usr/local/cuda/compat; fi')),
    ("baked-driver", "warning", "nvml in the system", lambda: s.cupy().library(f"{SYSTEM}/libnvidia-ml.so.1", "535.104.05")),
    ("baked-driver", "error", "placeholder under wsl2", lambda: s.cupy().add(f"{SYSTEM}/libcuda.so.1"), "--runtime", "wsl2"),
    ("baked-driver", "error", "empty file on the path", lambda: s.cupy().add("/opt/lib/libcuda.so.1").set(LD_LIBRARY_PATH="/opt/lib")),
    ("baked-driver", "error", "other version on the path", lambda: s.cupy().library("/opt/lib/libcuda.so.1", "535.104.05").set(LD_LIBRARY_PATH="/opt/lib"), "--driver", "550"),
    ("baked-driver", None, "compat driver aside", lambda: s.compat(s.cupy())),
    ("driver-unavailable", "error", "gke without its path", s.torch, "--runtime", "gke"),
    ("driver-unavailable", None, "gke with its path", lambda: s.torch().set(LD_LIBRARY_PATH="/usr/local/nvidia/lib64"), "--runtime", "gke"),
    ("driver-unavailable", "error", "video without the capability", video_server),
    ("driver-unavailable", None, "video with the capability", lambda: video_server().set(NVIDIA_DRIVER_CAPABILITIES="compute,video")),
    ("driver-unavailable", None, "video under cdi", video_server, "--runtime", "cdi"),
    ("driver-unavailable", "error", "linked driver with no gpu", lambda: mlx(["libcublasLt.so.12", "libcuda.so.1"]).set(LD_LIBRARY_PATH=CUDA), "--gpu", "none"),
    ("driver-unavailable", None, "linked driver", lambda: mlx(["libcublasLt.so.12", "libcuda.so.1"])),
    ("driver-unavailable", None, "opened driver with no gpu", s.torch, "--gpu", "none"),
    ("driver-unavailable", "error", "musl", musl_server),
    ("library-path-entry", "warning", "empty entry", lambda: s.server().set(LD_LIBRARY_PATH="/opt/lib:")),
    ("library-path-entry", "warning", "entry is a file", lambda: s.server().set(LD_LIBRARY_PATH=f"{CUDA}/libcudart.so.11.0")),
    ("library-path-entry", "warning", "another python", lambda: s.torch().set(LD_LIBRARY_PATH="/opt/venv/lib/python3.10/site-packages/nvidia/nccl/lib")),
    ("literal-command", "warning", "in a path", lambda: s.server().set(CUDNN_PATH="$(dirname /a/b)")),
    ("literal-command", None, "in a prompt", lambda: s.server().set(PS1="$(pwd)")),
    ("library-path-entry", None, "mount points", lambda: s.server().set(LD_LIBRARY_PATH="/usr/local/nvidia/lib:/usr/local/nvidia/lib64")),
    ("nvidia-variable", "error", "misspelt capability", lambda: s.cupy().set(NVIDIA_DRIVER_CAPABILITIES="compute,utilty")),
    ("nvidia-variable", "warning", "void devices", lambda: s.cupy().set(NVIDIA_VISIBLE_DEVICES="void")),
    ("nvidia-variable", "warning", "misspelt name", lambda: s.cupy().set(NVIDIA_DRIVER_CAPABILITY="all")),
    ("nvidia-variable", None, "sound values", lambda: s.cupy().set(NVIDIA_VISIBLE_DEVICES="all", NVIDIA_DRIVER_CAPABILITIES="all", NVIDIA_PRODUCT_NAME="CUDA")),
    *[("hidden-gpus", "error", f"value `{value}`", lambda value=value: s.cupy().set(CUDA_VISIBLE_DEVICES=value)) for value in ("", "-1", "all", "0,0")],
    ("hidden-gpus", None, "later entry is invalid", lambda: s.cupy().set(CUDA_VISIBLE_DEVICES="0,-1")),
    ("hidden-gpus", None, "no gpu wanted", lambda: s.torch().set(CUDA_VISIBLE_DEVICES=""), "--gpu", "none"),
    *[("gpu-unsupported", "error", f"torch on {gpu}", s.torch, "--gpu", gpu) for gpu in ("GTX 680", "GTX 1050", "RTX 5090")],
    ("gpu-unsupported", "error", "tensorrt dropped it", lambda: tensorrt_release("10.5.0"), "--gpu", "V100"),
    ("gpu-unsupported", None, "tensorrt still has it", lambda: tensorrt_release("10.4.0"), "--gpu", "V100"),
    ("gpu-unsupported", "warning", "tensorrt beside a framework", lambda: tensorrt_release("10.5.0", s.cupy()), "--gpu", "V100"),
    ("gpu-unsupported", None, "covered gpus", s.torch, "--gpu", "H100", "--gpu", "RTX 4090"),
    ("gpu-unsupported", "warning", "extension with less", lambda: s.extension(s.torch(), code=["sm_80"]), "--gpu", "H100"),
    ("gpu-unsupported", None, "extension with a second file", lambda: s.extension(s.torch(), code=["sm_80"]).library(f"{SITE}/fast/hopper.so", needs=["libtorch_cuda.so"], code=["sm_90"]), "--gpu", "H100"),
    ("driver-too-old", "error", "below the floor", s.torch, "--driver", "470.57.02"),
    ("driver-too-old", "warning", "compat may bridge", lambda: s.compat(s.cupy()), "--driver", "470", "--gpu", "T4"),
    ("driver-too-old", "error", "too old for the ptx", lambda: s.torch(code=["compute_80"]), "--driver", "535", "--gpu", "H100"),
    ("driver-too-old", None, "at the floor", s.torch, "--driver", "525", "--gpu", "H100"),
    ("hidden-by-mount", "warning", "over the environment", s.torch, "--mount", "/opt/venv"),
    ("hidden-by-mount", None, "beside it", s.torch, "--mount", "/opt/models"),
    *example_cases("missing-name", "error"),
    *example_cases("import-raises", "error"),
    *example_cases("unmet-requirement", "warning"),
    *example_cases("container-refused", "error"),
    *example_cases("unwritable-directory", "error"),
    ("no-gpu-request", "warning", "forgotten", lambda: s.in_pod(s.torch(), gpus=None), "--deployment", "pod.yaml"),
    ("no-gpu-request", None, "none wanted", lambda: s.in_pod(s.torch(), gpus=0), "--deployment", "pod.yaml"),
    ("no-matching-pool", "warning", "another gpu", lambda: s.in_pod(s.torch(), spec=s.on_gpu("NVIDIA-L4")), "--deployment", "pod.yaml", "--hosts", "gpus.csv"),
    ("no-matching-pool", None, "that gpu", lambda: s.in_pod(s.torch(), spec=s.on_gpu("NVIDIA-H100-80GB-HBM3")), "--deployment", "pod.yaml", "--hosts", "gpus.csv"),
    ("runtime-requirement", "error", "unmet", lambda: s.torch().set(NVIDIA_REQUIRE_CUDA="cuda>=12.8"), "--driver", "535"),
    ("runtime-requirement", None, "cdi ignores it", lambda: s.torch().set(NVIDIA_REQUIRE_CUDA="cuda>=12.8"), "--driver", "535", "--runtime", "cdi"),
    ("runtime-requirement", None, "disabled", lambda: s.torch().set(NVIDIA_REQUIRE_CUDA="cuda>=12.8", NVIDIA_DISABLE_REQUIRE="1"), "--driver", "535"),
    ("missing-library", "error", "imported by the application", lambda: runs(vision(), "from camera import frames")),
    ("missing-library", None, "imported and complete", lambda: runs(vision().library(f"{SYSTEM}/libGL.so.1"), "from camera import frames")),
    ("missing-library", "warning", "imported in a function", lambda: runs(vision(), "def show():\n    import cv2")),
    ("missing-library", None, "installed and not imported", lambda: runs(vision(), "import torch")),
    ("missing-library", "error", "opened by name with ctypes", lambda: runs(s.torch(), "import ctypes\nctypes.CDLL('libusb-1.0.so.0')")),
    ("missing-library", None, "opened by name under a guard", lambda: runs(s.torch(), "import ctypes\ntry:\n    ctypes.CDLL('libusb-1.0.so.0')\nexcept OSError:\n    pass")),
    ("missing-library", "error", "asked of cuda-pathfinder", lambda: asks_pathfinder("load_nvidia_dynamic_lib('cufile')")),
    ("missing-library", None, "asked of cuda-pathfinder, and off the path", lambda: asks_pathfinder("load_nvidia_dynamic_lib('cufile')").library("/opt/gds/libcufile.so.0")),
    ("missing-library", None, "asked of cuda-pathfinder under a guard", lambda: asks_pathfinder("try:\n    load_nvidia_dynamic_lib('cufile')\nexcept RuntimeError:\n    pass")),
    ("missing-library", "error", "asked of cuda-pathfinder under a guard for modules only", lambda: asks_pathfinder("try:\n    print(1)\n    load_nvidia_dynamic_lib('cufile')\nexcept ModuleNotFoundError:\n    pass")),
    ("missing-library", None, "asked of cuda-pathfinder after a module that may be missing", lambda: asks_pathfinder("try:\n    if wanted():\n        import absent\n    load_nvidia_dynamic_lib('cufile')\nexcept ModuleNotFoundError:\n    pass")),
    ("missing-library", None, "the driver's, asked of cuda-pathfinder", lambda: asks_pathfinder("load_nvidia_dynamic_lib('nvml')")),
    ("missing-library", "error", "no build of a package's only library loads", lambda: runs(codec(), "import codec")),
    ("missing-library", None, "one build of it loads", lambda: runs(codec().library(f"{SYSTEM}/libavcodec.so.59"), "import codec")),
    ("missing-library", "error", "gone from a wheel that is loaded by path", lambda: runs(dataframes(), "import frames")),
    ("missing-library", None, "in a wheel that is loaded by path", lambda: runs(dataframes("libcompress.so.5"), "import frames")),
    ("library-off-path", "warning", "in a wheel that nothing loads by path", lambda: runs(dataframes("libcompress.so.5", loader=""), "import frames")),
    ("library-off-path", "error", "onnxruntime with a call that loads only libc", lambda: runs(s.onnxruntime("1.21.0", WHEEL_CUDNN), "import onnxruntime, ctypes\nctypes.CDLL('libc.so.6')")),
    ("library-off-path", "warning", "onnxruntime with a call that may load anything", lambda: runs(s.onnxruntime("1.20.2", WHEEL_CUDNN), "import onnxruntime, ctypes\nctypes.CDLL(path)")),
    ("library-off-path", "warning", "onnxruntime after cuda-pathfinder", lambda: asks_pathfinder("load_nvidia_dynamic_lib('cudnn')\nimport onnxruntime", s.onnxruntime("1.20.2", WHEEL_CUDNN))),
    ("library-off-path", None, "loaded by the framework that the package imports", lambda: memory_hook("import torch\n")),
    ("library-off-path", "warning", "the package does not import that framework", lambda: memory_hook("")),
    ("library-off-path", "error", "paddle without unversioned names", paddle),
    ("library-off-path", None, "paddle with unversioned names", lambda: paddle().link(f"{SYSTEM}/libcudnn.so", "libcudnn.so.8").link(f"{SYSTEM}/libcublas.so", f"{CUDA}/libcublas.so.11")),
    ("library-off-path", "warning", "paddle's cuBLASLt 11 without libnvrtc.so", lambda: paddle().link(f"{SYSTEM}/libcudnn.so", "libcudnn.so.8").library(f"{SYSTEM}/libcublas.so", needs=["libcublasLt.so.11"]).library(f"{SYSTEM}/libnvrtc.so.11.2")),
    ("missing-library", "error", "local julia toolkit without cupti", lambda: local_julia("cupti")),
    ("missing-library", None, "local julia toolkit under CUDA_ROOT", local_julia),
    ("foreign-extension", "error", "named like a described package", lambda: s.extension(s.torch(), "tensorrt_llm", "_ZN2at3subEv")),
    ("foreign-extension", "warning", "in a package that the command does not import", lambda: runs(s.extension(s.torch(), symbol="_ZN2at3subEv"), "import torch")),
    ("foreign-extension", "error", "a module that its package opens by hand", lambda: runs(opens_its_module(), "import fast")),
    ("foreign-extension", "warning", "a module that its package does not import", lambda: runs(s.extension(s.torch(), symbol="_ZN2at3subEv").add(f"{SITE}/fast/__init__.py"), "import fast")),
    ("foreign-extension", None, "builds for other releases only", lambda: tagged("torch23", "torch24")),
    ("foreign-extension", "error", "the build for this release is broken", lambda: tagged("torch24", "torch25")),
    ("unloadable-library", "error", "executable stack on glibc 2.41", lambda: runs(executable_stack("2.41"), "import stack")),
    ("unloadable-library", None, "executable stack on glibc 2.40", lambda: runs(executable_stack("2.40"), "import stack")),
    ("numpy-interface", "error", "built for numpy 1", lambda: runs(arrays("2.0.0", "core"), "import arrays")),
    ("numpy-interface", None, "built for numpy 2", lambda: runs(arrays("2.0.0", "core", "_core"), "import arrays")),
    ("numpy-interface", None, "numpy 1 installed", lambda: runs(arrays("1.26.4", "core"), "import arrays")),
    ("missing-compile-tool", "error", "deepspeed runs nvcc on import", lambda: runs(deepspeed("0.15.1"), "import deepspeed")),
    ("missing-compile-tool", "warning", "later deepspeed only compiles with it", lambda: runs(deepspeed("0.19.5"), "import deepspeed")),
    ("missing-compile-tool", "warning", "a script computes the toolkit's place", lambda: s.entrypoint(runs(deepspeed("0.15.1"), "import deepspeed"), "export CUDA_HOME=$(cat /run/place)")),
    ("library-off-path", "error", "a script computes another variable", lambda: s.entrypoint(s.misplaced(), "export XLA_FLAGS=$(cat /run/flags)")),
    ("missing-compile-tool", None, "deepspeed with nvcc", lambda: runs(deepspeed("0.15.1").add("/usr/local/cuda/bin/nvcc"), "import deepspeed")),
    ("cpu-build", "error", "llama-cpp-python for the CPU", llama),
    ("cpu-build", None, "llama-cpp-python for CUDA", lambda: llama().library(f"{SITE}/llama_cpp/lib/libggml-cuda.so", code=["sm_80"])),
    ("driver-unavailable", "error", "video package that is imported", lambda: runs(video_package(), "import PyNvVideoCodec")),
    ("driver-unavailable", None, "video package that is only installed", video_package),
    ("gpu-unsupported", "warning", "package with a static runtime", lambda: s.python(Image()).library(f"{SITE}/boost/lib/libboost.so", code=["sm_90"]), "--gpu", "T4"),
]  # fmt: skip


def in_conda(**variables):
    image = s.tensorflow(
        site="/opt/conda/lib/python3.11/site-packages", image=Image().set(PATH="/opt/conda/bin", **variables)
    )
    image.program("/opt/conda/bin/python3.11", rpath="$ORIGIN/../lib").link("/opt/conda/bin/python", "python3.11")
    return image.add("/opt/conda/conda-meta/history").library("/opt/conda/lib/libcufft.so.10")


def with_large(image, path):
    return image.add(path, elf(path.rsplit("/")[-1]) + bytes(60 << 20))


NOTES = [
    ("multiple-cuda", lambda: s.toolkit(s.server(), "12.1"), s.server),
    (
        "unused-cuda",
        lambda: with_large(s.torch(), f"{CUDA}/libcufft.so.11"),
        lambda: with_large(s.server(), f"{CUDA}/libcufft.so.10"),
    ),
    ("stale-cache", s.server, lambda: s.server().set(LD_LIBRARY_PATH=CUDA)),
    ("conda-library-path", in_conda, lambda: in_conda(LD_LIBRARY_PATH=CUDA)),
    ("unreached-module", vision, lambda: vision().library(f"{SYSTEM}/libGL.so.1")),
    ("nothing-checked", lambda: s.toolkit(Image(), "12.1"), s.server),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_one_cause_gives_one_finding_or_none(case):
    rule, severity, name, make, *flags = case
    text = imgcheck("scan", make().write(), "--verbose", "--report", "json=report.json", *flags).stdout
    [report] = json.loads(Path("report.json").read_text())["images"]
    assert verdicts(report) == ([(severity, rule)] if severity else []), [one["message"] for one in report["findings"]]
    assert all(one["help"] for one in report["findings"])
    # A near miss must not pass by finding nothing to judge.
    programs = [program["title"] for program in report["programs"]]
    assert programs or severity
    diagnostics = [part for part in text.split("\n\n") if part.startswith(("error[", "warning["))]
    snapshots.check(rule, name, "\n".join([f"programs: {', '.join(programs) or 'none'}", *diagnostics]))


@pytest.mark.parametrize(("rule", "fires", "silent"), NOTES, ids=[case[0] for case in NOTES])
def test_notes(rule, fires, silent):
    assert rule in [one["rule"] for one in scan(fires().write(), status=0)["findings"]]
    assert rule not in [one["rule"] for one in scan(silent().write(), status=0)["findings"]]


def test_every_rule_has_a_case_that_fires_and_a_near_miss():
    rules = {line.split()[0] for line in imgcheck("explain").stdout.splitlines()} - {case[0] for case in NOTES}
    cases = CASES + START_CASES
    assert {case[0] for case in cases if case[1]} == rules == {case[0] for case in cases if not case[1]}


def test_each_snapshot_has_one_case():
    assert sorted((case[0], case[2]) for case in CASES) == snapshots.names()


def test_a_file_that_may_never_be_opened_is_skipped_and_not_passed():
    report = scan(s.extension(s.torch(), needs=["libGL.so.1"]).write(), status=0)
    assert "what is lacking for files that fast 1.0 may never open: libGL.so.1" in report["skipped"]


def test_a_deleted_library_names_its_layer_and_packages():
    [finding, *_] = scan(s.server().delete("/usr/local/cuda-11.8/lib64/libcupti.so.11.8").write())["findings"]
    assert (finding["library"], finding["layer"]) == ("libcupti.so.11.8", 3)
    assert all(name in finding["help"] for name in ("cuda-cupti-11-8", "nvidia-cuda-cupti-cu11", "cudatoolkit=11.8"))


@pytest.mark.parametrize(
    ("name", "version", "requires", "wanted"),
    [
        ("torchaudio", "2.11.0", [], "torchaudio==2.5.1"),
        ("torchvision", "0.19.0", ["torch (==2.4.0)"], "torchvision"),
        ("fast", "1.0", ["torch>=2.6"], "fast"),
        ("fast", "1.0", ["torch>=2.0"], None),
        ("fast", "1.0", [], None),
    ],
)
def test_pip_is_advised_only_if_it_would_pick_another_release(name, version, requires, wanted):
    path = f"{name}/_C.abi3.so"
    image = s.torch().library(f"{SITE}/{path}", needs=["libtorch_cuda.so"], uses=["_ZN2at3subEv"])
    command = scan(s.wheel(image, name, version, [path], requires).write())["findings"][0]["command"]
    assert command.endswith(f" install {wanted} torch==2.5.1") if wanted else command is None


@pytest.mark.parametrize("is_condas", [True, False])
def test_a_native_program_gets_a_library_from_the_manager_that_installed_it(is_condas):
    image = Image().program("/opt/env/bin/serve", needs=["libcudart.so.12"]).starts("/opt/env/bin/serve")
    record = {"name": "serve", "version": "1", "build": "0", "files": ["bin/serve"] if is_condas else []}
    image.add("/opt/env/conda-meta/serve-1-0.json", json.dumps(record)).add("/var/lib/dpkg/status")
    command = scan(image.write())["findings"][0]["command"]
    assert command.startswith("micromamba install -y -p /opt/env " if is_condas else "apt-get ")


def test_a_second_folder_of_torchs_wheel_is_no_program():
    image = s.torch().library(f"{SITE}/nvfuser/_C.abi3.so", needs=["libtorch_cuda.so"])
    programs = scan(s.wheel(image, "torch", "2.5.1", ["nvfuser/_C.abi3.so"]).write())["programs"]
    assert [program["title"] for program in programs] == ["PyTorch 2.5.1"]


def test_a_release_that_cannot_be_understood_is_skipped_and_not_passed():
    report = scan(s.torch().add(f"{SITE}/torch/version.py", "__version__ = '9.0'\n").write())
    assert any("PyTorch 9.0" in check for check in report["skipped"])


@pytest.mark.parametrize("how", ["pth", "variable"])
def test_packages_outside_site_packages_are_found(how):
    image = s.tensorflow("12.1", site="/srv/deps")
    image.add(f"{SITE}/deps.pth", "/srv/deps\n") if how == "pth" else image.set(PYTHONPATH="/srv/deps")
    assert verdicts(scan(image.write())) == [("error", "wrong-major")]


def test_an_arm64_image_is_judged_by_its_own_files():
    image = s.misplaced()
    image.config["architecture"] = "arm64"
    for layer in image.layers:
        for path, content in list(layer.items()):
            is_elf = isinstance(content, bytes) and content.startswith(b"\x7fELF")
            del layer[path]
            moved = ("symlink", content[1].replace("x86_64-", "aarch64-")) if isinstance(content, tuple) else content
            layer[path.replace("x86_64-", "aarch64-")] = for_arm(content) if is_elf else moved
    assert verdicts(scan(image.write(), "--platform", "linux/arm64")) == [("error", "library-off-path")]


def test_unused_cuda_names_files_and_packages_and_spares_what_compiles():
    image = s.torch().layer("RUN apt-get install cuda-libraries")
    image.add("/var/lib/dpkg/status", "Package: libcufft-12-4\nVersion: 11.2\n")
    image.add("/var/lib/dpkg/info/libcufft-12-4.list", f"{CUDA}/libcufft.so.11\n").library(f"{CUDA}/libnvrtc.so.12")
    [finding] = scan(with_large(image, f"{CUDA}/libcufft.so.11").write())["findings"]
    [note] = finding["notes"]
    assert ": libcufft.so.11 in /usr/local/cuda, from the package libcufft-12-4 (layer 3: RUN apt-get" in note
