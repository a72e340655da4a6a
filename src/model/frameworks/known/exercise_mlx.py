"""How `validate` exercises this framework. observe.py runs it."""

from typing import Any, List

from observe import SIZE, imported, mapped, require_mapped


def load() -> None:
    try:
        imported("mlx.core")
    except Exception:
        if not mapped("libmlx."):  # with a driver and no device it throws after it has loaded
            raise
    require_mapped("cublasLt", "nvrtc")


def compute() -> List[Any]:
    mx = imported("mlx.core")
    x = mx.ones((SIZE, SIZE))
    convolved = mx.conv2d(mx.ones((1, SIZE, SIZE, 1)), mx.ones((1, 3, 3, 1)), stream=mx.gpu)
    return [mx.matmul(x, x, stream=mx.gpu).mean().item(), convolved.mean().item()]
