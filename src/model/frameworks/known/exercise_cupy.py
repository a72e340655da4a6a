"""How `validate` exercises this framework. observe.py runs it."""

from typing import Any, List

from observe import SIZE, imported, optional


def load() -> None:
    imported("cupy")
    imported("cupy_backends.cuda.libs.nvrtc").getVersion()
    for library in ("cublas", "curand", "cusparse", "cusolver"):
        optional("math", lambda name=library: imported("cupy_backends.cuda.libs." + name))  # type: ignore[misc]


def compute() -> List[Any]:
    x = imported("cupy").ones((SIZE, SIZE), "float32")  # CuPy's arrays exist only on a GPU
    return [(x @ x).mean(), imported("cupyx.scipy.ndimage").convolve(x, x[:3, :3]).mean()]
