"""How `validate` exercises this framework. observe.py runs it."""

import glob
import os
from typing import Any, List

from observe import SIZE, Skip, folder_of, imported, mapped, optional, require, say


def load() -> None:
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


def compute() -> List[Any]:
    jax = imported("jax")
    require(jax.default_backend() == "gpu", "its default back end is " + jax.default_backend())
    x = jax.numpy.ones((1, 1, SIZE, SIZE))
    return [(x @ x).mean(), jax.lax.conv(x, x[..., :3, :3], (1, 1), "VALID").mean()]
