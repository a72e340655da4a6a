"""Healthy images that tests then break. The frameworks are miniatures: the real layout and links, and no code."""

import json
from pathlib import Path

from kit import SITE, SYSTEM, Image

CUDA = "/usr/local/cuda/lib64"
NSIGHT = "/opt/nsight/target-linux-x64"
TORCH_SYMBOL = "_ZN2at3addEv"
TOOLKIT_11 = ["cudart.so.11.0", "cublas.so.11", "cublasLt.so.11", "cufft.so.10", "curand.so.10", "cusolver.so.11"]
TOOLKIT_11 += ["cusparse.so.11", "cupti.so.11.8"]
TOOLKIT_12 = ["cudart.so.12", "cublas.so.12", "cublasLt.so.12", "cufft.so.11", "curand.so.10", "cusolver.so.11"]
TOOLKIT_12 += ["cusparse.so.12", "cupti.so.12", "nvrtc.so.12"]


def toolkit(image, version, without=()):
    home = f"/usr/local/cuda-{version}"
    for name in TOOLKIT_11 if version.startswith("11") else TOOLKIT_12:
        if name.split(".")[0] not in without:
            image.library(f"{home}/lib64/lib{name}")
    image.add(f"{home}/bin/ptxas").add(f"{home}/nvvm/libdevice/libdevice.10.bc").add(f"{home}/include/vector_types.h")
    return image.link("/usr/local/cuda", f"cuda-{version}").add(
        f"/etc/ld.so.conf.d/cuda-{version}.conf", f"{home}/lib64\n"
    )


def cudnn(image, folder, version):
    major = version.split(".")[0]
    parts = ["graph", "ops", "cnn", "adv", "engines_precompiled", "engines_runtime_compiled", "heuristic"]
    for part in ["", *(f"_{name}" for name in (["ops_infer", "cnn_infer"] if major == "8" else parts))]:
        image.library(f"{folder}/libcudnn{part}.so.{major}", version, runpath="$ORIGIN")
    return image


def python(image, prefix="/opt/venv"):
    image.program("/usr/bin/python3.11").link(f"{prefix}/bin/python", "/usr/bin/python3.11")
    return image.add(f"{prefix}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n").starts("python")


def wheel(image, name, version, files=(), requires=(), site=SITE):
    record = f"{site}/{name.replace('-', '_')}-{version}.dist-info"
    image.add(
        f"{record}/METADATA",
        f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {one}\n" for one in requires),
    )
    return image.add(f"{record}/RECORD", "".join(f"{path},,\n" for path in files))


def server(without=(), **options):
    """A native entrypoint that needs CUPTI."""
    options = {"needs": ["libcupti.so.11.8", "libcudart.so.11.0"], "uses": ["cuptiGetVersion"]} | options
    image = toolkit(Image(), "11.8", ["cupti", *without]).program(
        "/app/server", main="return cuptiGetVersion();", **options
    )
    if "cupti" not in without:
        image.library("/usr/local/cuda-11.8/lib64/libcupti.so.11.8", defines=["cuptiGetVersion"])
    return image.starts("/app/server")


def misplaced():
    """The same, with its only CUPTI inside a profiler."""
    return (
        server(["cupti"]).layer("RUN install nsight").library(f"{NSIGHT}/libcupti.so.11.8", defines=["cuptiGetVersion"])
    )


def tensorflow(cuda="11.8", without=(), site=SITE, image=None):
    image = cudnn(toolkit(image or python(Image()), cuda, without), SYSTEM, "8.6.0")
    info = "build_info = D([('cuda_version', '11.8'), ('cudnn_version', '8'), "
    info += "('is_cuda_build', True), ('is_tensorrt_build', True)])"
    image.add(f"{site}/tensorflow/python/platform/build_info.py", info).library(
        f"{site}/tensorflow/libtensorflow_framework.so.2"
    )
    return wheel(image, "tensorflow", "2.13.1", site=site)


def jax(version="0.6.2", without=()):
    image = cudnn(toolkit(python(Image()), "12.4", without), SYSTEM, "9.8.0").add(f"{SITE}/jaxlib/version.py")
    image.library(f"{SITE}/jax_plugins/xla_cuda12/xla_cuda_plugin.so", rpath="$ORIGIN/../../nvidia/cudnn/lib")
    return wheel(wheel(image, "jaxlib", version), "jax-cuda12-plugin", version)


def torch(image=None, code=("sm_70", "sm_80", "sm_90")):
    image = image or python(Image())
    folders = ":".join(f"$ORIGIN/../../nvidia/{name}/lib" for name in ("cusparse", "nccl", "cublas"))
    image.add(f"{SITE}/torch/version.py", "__version__ = '2.5.1'\ncuda: Optional[str] = '12.4'\n")
    image.library(f"{SITE}/torch/lib/libtorch_global_deps.so")
    needs = ["libnccl.so.2", "libcusparse.so.12", "libcublas.so.12"]
    image.library(
        f"{SITE}/torch/lib/libtorch_cuda.so",
        needs=needs,
        uses=["ncclCommRegister"],
        defines=[TORCH_SYMBOL],
        rpath=folders,
        code=code,
    )
    image.library(
        f"{SITE}/torch/_C.cpython-311-x86_64-linux-gnu.so",
        needs=["libtorch_cuda.so"],
        uses=["PyModule_Create"],
        rpath="$ORIGIN/lib",
    )
    nvidia = f"{SITE}/nvidia"
    image.library(f"{nvidia}/nccl/lib/libnccl.so.2", defines=["ncclCommRegister"])
    image.library(
        f"{nvidia}/cusparse/lib/libcusparse.so.12",
        needs=["libnvJitLink.so.12"],
        uses=["__nvJitLinkComplete_12_4"],
        runpath="$ORIGIN/../../nvjitlink/lib",
    )
    image.library(f"{nvidia}/nvjitlink/lib/libnvJitLink.so.12", defines=["__nvJitLinkComplete_12_4"])
    image.library(f"{nvidia}/cublas/lib/libcublas.so.12", "12.4.5", needs=["libcublasLt.so.12"], runpath="$ORIGIN")
    image.library(f"{nvidia}/cublas/lib/libcublasLt.so.12", "12.4.5")
    return wheel(wheel(image, "torch", "2.5.1"), "nvidia-nccl-cu12", "2.21.5", ["nvidia/nccl/lib/libnccl.so.2"])


def extension(image, name="fast", symbol=TORCH_SYMBOL, needs=(), **options):
    path = f"{name}/_C.cpython-311-x86_64-linux-gnu.so"
    return wheel(
        image.library(f"{SITE}/{path}", needs=["libtorch_cuda.so", *needs], uses=[symbol], **options),
        name,
        "1.0",
        [path],
    )


def onnxruntime(version="1.20.2", cudnn_folder=SYSTEM):
    image = cudnn(toolkit(python(Image()), "12.4"), cudnn_folder, "9.1.0")
    capi = f"{SITE}/onnxruntime/capi"
    image.library(f"{capi}/onnxruntime_pybind11_state.so").library(f"{capi}/libonnxruntime_providers_shared.so")
    image.library(f"{capi}/libonnxruntime_providers_cuda.so", needs=["libcudart.so.12", "libcudnn.so.9"])
    image.library(f"{capi}/libonnxruntime_providers_tensorrt.so", needs=["libnvinfer.so.10"])
    return wheel(image, "onnxruntime-gpu", version, ["onnxruntime/capi/onnxruntime_pybind11_state.so"])


def cupy(image=None, without=()):
    return cupy_wheel(toolkit(image or python(Image()), "12.4", without))


def cupy_wheel(image):
    image.add(f"{SITE}/cupy/.data/_wheel.json", '{"cuda": "12.x"}')
    image.library(f"{SITE}/cupy/_core/core.cpython-311-x86_64-linux-gnu.so")
    image.library(f"{SITE}/cupy_backends/cuda/libs/cufft.so").library(
        f"{SITE}/cupy_backends/cuda/libs/curand.so", needs=["libcurand.so.10"]
    )
    return wheel(image, "cupy-cuda12x", "13.3.0")


def julia(runtime=True, preferences=""):
    image = Image().program("/usr/bin/julia").add("/root/.julia/packages/CUDA/x/Project.toml")
    image.add("/root/.julia/compiled/v1.11/CUDA_Runtime_jll/x.ji").add(
        "/root/.julia/environments/v1.11/LocalPreferences.toml", preferences
    )
    folder = f"/root/.julia/artifacts/{'a' * 40}/lib"
    for name, needs in {"cudart": [], "cublas": ["libcublasLt.so.12"], "cublasLt": []}.items() if runtime else ():
        image.library(f"{folder}/lib{name}.so.12", "12.8.1", needs=needs, runpath="$ORIGIN").link(
            f"{folder}/lib{name}.so", f"lib{name}.so.12"
        )
    return image


def ollama(majors=(11, 12), with_runtime=(11, 12)):
    image = Image().program("/usr/bin/ollama").starts("ollama")
    for major in majors:
        image.library(f"/usr/lib/ollama/cuda_v{major}/libggml-cuda.so", needs=[f"libcublas.so.{major}"])
    for major in with_runtime:
        image.library(f"/usr/lib/ollama/cuda_v{major}/libcublas.so.{major}")
    return image


def stub(image):
    return image.library(f"{CUDA}/stubs/libcuda.so", soname="libcuda.so.1").link(
        f"{CUDA}/stubs/libcuda.so.1", "libcuda.so"
    )


def compat(image):
    return image.library("/usr/local/cuda/compat/libcuda.so.1", "550.54.15")


def entrypoint(image, script):
    image.settings["Entrypoint"] = ["/entry.sh"]
    return image.add("/entry.sh", f'#!/bin/sh\n{script}\nexec "$@"\n')


def pod(file="pod.yaml", spec=None, gpus=1, **container):
    """Writes a manifest of one container, and returns the flags that name it."""
    limits = {"resources": {"limits": {"nvidia.com/gpu": gpus}}} if gpus is not None else {}
    containers = [{"name": "app", "image": "app:1"} | limits | container]
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job"}, "spec": {"containers": containers}}
    manifest["spec"] |= spec or {}
    Path(file).write_text(json.dumps(manifest, indent=1))
    return "--deployment", file


def in_pod(image, **options):
    """For a scan with `--deployment pod.yaml`, and perhaps `--hosts gpus.csv`."""
    pod(**options)
    Path("gpus.csv").write_text("NVIDIA H100 80GB HBM3, 580.65.06\n")
    return image


def on_gpu(product):
    return {"nodeSelector": {"nvidia.com/gpu.product": product}}
