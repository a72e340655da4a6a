"""Makes one framework load what it would load, in the image's own Python, and says what happened.

Usage: python -c SOURCE load|compute FRAMEWORK MODULE BASE_MODULE [FILE...]

It prints lines that start with `imgcheck:`: `file PATH` for each library in the process, `feature NAME MESSAGE` for an
optional part that failed, and last `passed DETAIL`, `skipped DETAIL` or `failed MESSAGE`. It must run on Python 3.6.
"""

import ctypes
import glob
import importlib
import os
import sys
from typing import Any, Callable, Dict, List

SIZE = 8
# With every input 1, each cell of a product is SIZE, and each cell of a 3 by 3 convolution is 9.
EXPECTED = [float(SIZE), 9.0]


class Skip(Exception):
    """The check cannot be made here."""


def say(*words: object) -> None:
    print("\nimgcheck:", " ".join(" ".join(map(str, words)).split()), flush=True)


def mapped_files() -> List[str]:
    with open("/proc/self/maps", errors="replace") as maps:
        paths = {line.split(None, 5)[-1].rstrip("\n") for line in maps}
    return sorted(path for path in paths if path.startswith("/") and ".so" in path)


def mapped(*prefixes: str) -> List[str]:
    return [path for path in mapped_files() if os.path.basename(path).startswith(prefixes)]


def require(condition: object, message: str) -> None:
    if not condition:
        raise RuntimeError(message)


def require_mapped(*stems: str) -> None:
    absent = ["lib" + stem for stem in stems if not mapped("lib" + stem + ".", "lib" + stem + "-")]
    require(not absent, "it could not load " + ", ".join(absent))


def optional(feature: str, action: Callable[[], object]) -> None:
    try:
        action()
    except Exception as error:
        say("feature", feature, error)


def imported(name: str) -> Any:
    return importlib.import_module(name)


def folder_of(module: Any) -> str:
    return str(next(iter(module.__path__)))


def wake_cudnn() -> None:
    """cuDNN opens its parts at first use, and aborts if it cannot. Descriptors need no device."""
    for path in mapped("libcudnn.", "libcudnn-"):
        cudnn = ctypes.CDLL(path)
        cudnn.cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p()))
        if mapped("libcuda."):  # cuDNN 8's convolution part links the driver
            cudnn.cudnnCreateConvolutionDescriptor(ctypes.byref(ctypes.c_void_p()))


def load_torch() -> None:
    torch = imported("torch")
    require(torch.version.cuda, "this torch was built without CUDA")
    torch.backends.cudnn.version()


def run_tensorflow_loader(folder: str, name: str) -> None:
    """TensorFlow opens CUDA only once it has seen a device, so its exported C++ loaders are called directly."""
    scopes = [
        "{}8internal{}DsoLoader".format(top, kind)
        for top in ("3tsl", "15stream_executor")
        for kind in ("9", "15Cached")
    ]
    files = glob.glob(folder + "/libtensorflow_*.so.?") + glob.glob(folder + "/python/_pywrap_tensorflow_internal.so")
    for library in map(ctypes.CDLL, sorted(files)):
        for symbol in ("_ZN{}{}{}Ev".format(scope, len(name), name) for scope in scopes):
            if hasattr(library, symbol):
                # The status comes back through a hidden first argument on x86-64, and a register elsewhere.
                if os.uname().machine != "x86_64":
                    raise Skip("TensorFlow's loaders can be called only on x86-64")
                library[symbol](ctypes.create_string_buffer(512))
                return
    raise Skip("this TensorFlow does not export its loader " + name)


def load_tensorflow() -> None:
    tensorflow = imported("tensorflow")
    require(tensorflow.test.is_built_with_cuda(), "this TensorFlow was built without CUDA")
    folder = os.path.dirname(tensorflow.__file__)
    run_tensorflow_loader(folder, "TryDlopenCUDALibraries")
    require_mapped("cudart", "cublas", "cufft", "cusolver", "cusparse", "cudnn")

    def profile() -> None:
        run_tensorflow_loader(folder, "GetCuptiDsoHandle")
        require_mapped("cupti")

    optional("profiling", profile)


def load_jax() -> None:
    jax = imported("jax")
    try:
        jax.devices()
    except RuntimeError as error:
        say("feature", "device", error)
    roots = os.path.dirname(folder_of(imported("jaxlib")))
    packages = [os.path.basename(path) for path in sorted(glob.glob(roots + "/jax_cuda*_plugin"))]
    require(packages or glob.glob(roots + "/jaxlib/cuda/_*.so"), "it has no CUDA plugin")
    try:
        versions = imported((packages or ["jaxlib.cuda"])[-1] + "._versions")
    except ModuleNotFoundError:
        raise Skip("this JAX opens its libraries only once it has a device") from None
    for library in ("cufft", "cusolver", "cusparse"):
        getattr(versions, library + "_get_version")()
    built, found = versions.cudnn_build_version(), versions.cudnn_get_version()
    require(found // 100 >= built // 100, "it was built with cuDNN {} and loaded {}".format(built, found))
    if not mapped("libcupti."):  # asking only makes JAX open it, and with no driver CUPTI 13.2 crashes if asked
        optional("profiling", versions.cupti_get_version)


def protobuf(*fields: Any) -> bytes:
    """Encodes (number, value) pairs, so that no `onnx` package is needed. Numbers here are below 128."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += bytes([number << 3, value])
        else:
            data = value.encode() if isinstance(value, str) else value
            length = [len(data)] if len(data) < 128 else [len(data) & 127 | 128, len(data) >> 7]
            out += bytes([number << 3 | 2] + length) + data
    return out


def onnxruntime_session() -> Any:
    def tensor(name: str, side: int) -> bytes:
        shape = protobuf(*[(1, protobuf((1, size))) for size in (1, 1, side, side)])
        return protobuf((1, name), (2, protobuf((1, protobuf((1, 1), (2, shape))))))

    graph = protobuf(
        (1, protobuf((1, "x"), (1, "x"), (2, "product"), (4, "MatMul"))),
        (1, protobuf((1, "x"), (1, "w"), (2, "convolved"), (4, "Conv"))),
        (2, "check"),
        *[(11, tensor("x", SIZE)), (11, tensor("w", 3))],
        *[(12, tensor("product", SIZE)), (12, tensor("convolved", SIZE - 2))],
    )
    runtime = imported("onnxruntime")
    require("CUDAExecutionProvider" in runtime.get_available_providers(), "it has no CUDAExecutionProvider")
    if "preload" in sys.argv[5:]:
        runtime.preload_dlls()
    return runtime.InferenceSession(
        protobuf((1, 7), (7, graph), (8, protobuf((2, 13)))), providers=["CUDAExecutionProvider"]
    )


def load_onnxruntime() -> None:
    try:
        onnxruntime_session()
    except Exception as error:
        if "CUDA failure" not in str(error):  # which means that the provider loaded, and then found no device
            raise
    require(mapped("libonnxruntime_providers_cuda"), "its CUDA provider did not load, so it falls back to the CPU")


def load_cupy() -> None:
    imported("cupy")
    imported("cupy_backends.cuda.libs.nvrtc").getVersion()
    for library in ("cublas", "curand", "cusparse", "cusolver"):
        optional("math", lambda name=library: imported("cupy_backends.cuda.libs." + name))  # type: ignore[misc]


def load_mlx() -> None:
    try:
        imported("mlx.core")
    except Exception:
        if not mapped("libmlx."):  # with a driver and no device it throws after it has loaded
            raise
    require_mapped("cublasLt", "nvrtc")


def load_package() -> None:
    """Imports the package, if its other dependencies allow, and opens the files that it would open later."""
    try:
        imported(sys.argv[3])
    except ModuleNotFoundError as error:
        say("feature", "import", error)
    for path in sys.argv[5:]:
        ctypes.CDLL(path)


def compute_torch() -> List[Any]:
    torch = imported("torch")
    x = torch.ones(1, 1, SIZE, SIZE, device="cuda")
    results = [x @ x, torch.nn.functional.conv2d(x, x[..., :3, :3])]
    require(all(result.is_cuda for result in results), "the result is not on the GPU")
    return [result.mean() for result in results]


def compute_tensorflow() -> List[Any]:
    tf = imported("tensorflow")
    tf.config.set_soft_device_placement(False)
    require(tf.config.list_physical_devices("GPU"), "it sees no GPU")
    with tf.device("/GPU:0"):
        x = tf.ones([SIZE, SIZE])
        results = [x @ x, tf.nn.conv2d(tf.ones([1, SIZE, SIZE, 1]), tf.ones([3, 3, 1, 1]), 1, "VALID")]
    require(all("GPU" in result.device for result in results), "the result is not on the GPU")
    return [result.numpy().mean() for result in results]


def compute_jax() -> List[Any]:
    jax = imported("jax")
    require(jax.default_backend() == "gpu", "its default back end is " + jax.default_backend())
    x = jax.numpy.ones((1, 1, SIZE, SIZE))
    return [(x @ x).mean(), jax.lax.conv(x, x[..., :3, :3], (1, 1), "VALID").mean()]


def compute_onnxruntime() -> List[Any]:
    numpy = imported("numpy")
    session = onnxruntime_session()
    session.disable_fallback()
    require(session.get_providers()[0] == "CUDAExecutionProvider", "it fell back to the CPU")
    inputs = {name: numpy.ones((1, 1, side, side), "float32") for name, side in (("x", SIZE), ("w", 3))}
    return [result.mean() for result in session.run(None, inputs)]


def compute_cupy() -> List[Any]:
    x = imported("cupy").ones((SIZE, SIZE), "float32")  # CuPy's arrays exist only on a GPU
    return [(x @ x).mean(), imported("cupyx.scipy.ndimage").convolve(x, x[:3, :3]).mean()]


def compute_mlx() -> List[Any]:
    mx = imported("mlx.core")
    x = mx.ones((SIZE, SIZE))
    convolved = mx.conv2d(mx.ones((1, SIZE, SIZE, 1)), mx.ones((1, 3, 3, 1)), stream=mx.gpu)
    return [mx.matmul(x, x, stream=mx.gpu).mean().item(), convolved.mean().item()]


def run(action: str, framework: str) -> str:
    functions: Dict[str, Any] = globals()
    if sys.argv[4]:
        imported(sys.argv[4])
    if action == "load":
        functions.get("load_" + framework, load_package)()
        wake_cudnn()
        return ""
    results = [round(float(value), 2) for value in functions["compute_" + framework]()]
    require(results == EXPECTED, "wrong results: {}, and the CPU gets {}".format(results, EXPECTED))
    return "a matrix product and a convolution ran on the GPU"


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry]  # a folder called `torch` in the working directory is not it
    try:
        outcome = "passed " + run(sys.argv[1], sys.argv[2])
    except Skip as reason:
        outcome = "skipped {}".format(reason)
    except Exception as error:
        outcome = "failed {}".format(error)
    for path in mapped_files():
        print("\nimgcheck: file", path)
    say(outcome)
    os._exit(0)  # these libraries can hang or crash as they unload


main()
