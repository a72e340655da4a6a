"""How `validate` exercises this framework. observe.py runs it."""

from typing import Any, List

from observe import SIZE, imported, mapped, open_any, require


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
    return runtime.InferenceSession(
        protobuf((1, 7), (7, graph), (8, protobuf((2, 13)))), providers=["CUDAExecutionProvider"]
    )


def load() -> None:
    try:
        onnxruntime_session()
    except Exception as error:
        if "CUDA failure" not in str(error):  # which means that the provider loaded, and then found no device
            raise
    require(mapped("libonnxruntime_providers_cuda"), "its CUDA provider did not load, so it falls back to the CPU")
    # Later releases open cuDNN at the first convolution, which a machine with no device never reaches.
    if not mapped("libcudnn.", "libcudnn-"):
        open_any(["libcudnn.so.9", "libcudnn.so"], "libonnxruntime_providers_cuda.so")


def compute() -> List[Any]:
    numpy = imported("numpy")
    session = onnxruntime_session()
    session.disable_fallback()
    require(session.get_providers()[0] == "CUDAExecutionProvider", "it fell back to the CPU")
    inputs = {name: numpy.ones((1, 1, side, side), "float32") for name, side in (("x", SIZE), ("w", 3))}
    return [result.mean() for result in session.run(None, inputs)]
