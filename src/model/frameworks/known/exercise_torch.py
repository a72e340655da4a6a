"""How `validate` exercises this framework. observe.py runs it."""

from typing import Any, List

from observe import SIZE, imported, require


def load() -> None:
    torch = imported("torch")
    require(torch.version.cuda, "this torch was built without CUDA")
    torch.backends.cudnn.version()


def compute() -> List[Any]:
    torch = imported("torch")
    x = torch.ones(1, 1, SIZE, SIZE, device="cuda")
    results = [x @ x, torch.nn.functional.conv2d(x, x[..., :3, :3])]
    require(all(result.is_cuda for result in results), "the result is not on the GPU")
    return [result.mean() for result in results]
