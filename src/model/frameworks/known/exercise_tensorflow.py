"""How `validate` exercises this framework. observe.py runs it."""

import ctypes
import glob
import os
from typing import Any, List

from observe import SIZE, Skip, imported, optional, require, require_mapped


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


def load() -> None:
    tensorflow = imported("tensorflow")
    require(tensorflow.test.is_built_with_cuda(), "this TensorFlow was built without CUDA")
    folder = os.path.dirname(tensorflow.__file__)
    run_tensorflow_loader(folder, "TryDlopenCUDALibraries")
    require_mapped("cudart", "cublas", "cufft", "cusolver", "cusparse", "cudnn")

    def profile() -> None:
        run_tensorflow_loader(folder, "GetCuptiDsoHandle")
        require_mapped("cupti")

    optional("profiling", profile)


def compute() -> List[Any]:
    tf = imported("tensorflow")
    tf.config.set_soft_device_placement(False)
    require(tf.config.list_physical_devices("GPU"), "it sees no GPU")
    with tf.device("/GPU:0"):
        x = tf.ones([SIZE, SIZE])
        results = [x @ x, tf.nn.conv2d(tf.ones([1, SIZE, SIZE, 1]), tf.ones([3, 3, 1, 1]), 1, "VALID")]
    require(all("GPU" in result.device for result in results), "the result is not on the GPU")
    return [result.numpy().mean() for result in results]
