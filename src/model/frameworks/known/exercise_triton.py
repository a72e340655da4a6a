"""How `validate` exercises this framework. observe.py runs it."""

import os
import tempfile

from observe import Skip, imported, optional


def load() -> None:
    imported("triton")
    try:
        driver = imported("triton.backends.nvidia.driver")
        cache = tempfile.TemporaryDirectory()
    except (ModuleNotFoundError, OSError) as error:
        raise Skip("its launcher cannot be built apart from a kernel here: {}".format(error)) from None
    with cache as os.environ["TRITON_CACHE_DIR"]:
        optional("jit", driver.CudaUtils)  # which compiles its C extension
