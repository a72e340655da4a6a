"""How `validate` exercises this framework. observe.py runs it."""

from observe import imported, optional


def load() -> None:
    imported("deepspeed")
    # It asks this of nvcc only once it has seen a GPU.
    optional("jit", imported("deepspeed.ops.op_builder.builder").installed_cuda_version)
