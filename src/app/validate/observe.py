"""Makes Python packages load what they would load, in the image's own Python, and says what happened.

Usage: python -c SOURCE, with a job as JSON on standard input. It must run on Python 3.6.

A job has an `id`, `steps` to take, an `exercise` (Python that defines `load` and `compute` for a framework, or
nothing), an `action`, and `children`. Each child is a job that starts from what this one has loaded, in a fork of its
own, so that it pays nothing for that and cannot help its siblings.

All output goes to standard error, so that a library's complaints lie between the lines of the job that caused them.
These lines start with `imgcheck:`, and are `begin ID`, `file PATH` for each library that the job loaded, `inherited
PATH` for one that was there before, `feature NAME MESSAGE` for an optional part that failed, `unopened MESSAGE` for a
guessed file, and last `passed DETAIL`, `skipped DETAIL`, `failed MESSAGE` or `wrong MESSAGE`. A child that must be done
again on its own has no last line.
"""

import sys

sys.path[:] = [entry for entry in sys.path if entry]  # a file in the working directory must not replace a module

import gc
import importlib
import importlib.machinery
import json
import marshal
import os
import signal
from contextlib import suppress
from typing import Any, Callable, Dict, List, Optional

SIZE = 8
# With every input 1, each cell of a product is SIZE, and each cell of a 3 by 3 convolution is 9.
EXPECTED = [float(SIZE), 9.0]

Job = Dict[str, Any]
# By file name, why ctypes could not open it. Packages catch this, and fail later over its consequence.
refusals: Dict[str, str] = {}


class Skip(Exception):
    """The check cannot be made here."""


def say(*words: object) -> None:
    line = " ".join(" ".join(map(str, words)).splitlines())
    os.write(2, ("\nimgcheck: " + line + "\n").encode(errors="surrogateescape"))


def mapped_files() -> List[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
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
    except Skip:
        raise
    except Exception as error:
        say("feature", feature, whole_cause(error))


def imported(name: str) -> Any:
    """As `from package import module` does it, which lets the package load that module's libraries first."""
    package, _, module = name.rpartition(".")
    if package and name not in sys.modules:
        __import__(package, fromlist=[module])
    return importlib.import_module(name)


def folder_of(module: Any) -> str:
    return str(next(iter(module.__path__)))


def watch_ctypes() -> None:
    try:
        ctypes = imported("ctypes")
    except ImportError:  # a Python built without libffi
        return
    dlopen = ctypes._dlopen

    def recording_dlopen(name: Any, *arguments: Any) -> Any:
        try:
            return dlopen(name, *arguments)
        except OSError as error:
            if not str(error).startswith(str(name) + ": cannot open shared object file: No such"):
                refusals[os.path.basename(str(name))] = str(error)
            raise

    ctypes._dlopen = recording_dlopen


def keep_compiled_code(folder: str) -> None:
    """Many images have no .pyc files, and compiling the same sources would take each job most of its time."""
    loader: Any = importlib.machinery.SourceFileLoader
    compile_source = loader.source_to_code

    def remembering(self: Any, source: Any, path: Any, *more: Any, **options: Any) -> Any:
        if type(self) is not loader or path != self.path or options:
            return compile_source(self, source, path, *more, **options)
        kept = folder + os.path.abspath(path)
        with suppress(OSError, EOFError, ValueError), open(kept, "rb") as reader:
            kept_source, code = marshal.loads(reader.read())
            if kept_source == source:
                return code
        code = compile_source(self, source, path, *more)
        with suppress(OSError, ValueError):
            os.makedirs(os.path.dirname(kept), exist_ok=True)
            with open(kept, "wb") as writer:
                writer.write(marshal.dumps((source, code)))
        return code

    loader.source_to_code = remembering


def denied_folder(module: str) -> Optional[str]:
    """Python takes a folder that it may not read for an empty one."""
    for entry in sys.path:
        for path in (entry, os.path.join(entry, module.split(".")[0]), os.path.join(entry, *module.split(".")[:-1])):
            if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK):
                return path
    return None


def whole_cause(error: BaseException) -> str:
    """The first failure of a chain of exceptions, and the last."""
    first = error
    for _ in range(20):
        earlier = first.__cause__ or (None if first.__suppress_context__ else first.__context__)
        first = earlier or first
    texts = [" ".join("{}: {}".format(type(one).__name__, one).split()) for one in (error, first)]
    texts = [text[len("RuntimeError: ") :] if text.startswith("RuntimeError: ") else text for text in texts]
    causes = [] if " ".join(str(first).split()) in texts[0] else [texts[1]]
    for _ in refusals:  # each may name the next
        said = " ".join(texts + causes)
        causes += [why for name, why in refusals.items() if name in said and why not in said][:1]
    denied = denied_folder(first.name) if isinstance(first, ImportError) and first.name else None
    if denied:
        causes.append("{}: Permission denied for user {}".format(denied, os.getuid()))
    last = texts[0] if len(texts[0]) < 500 else texts[0][:200] + " [...] " + texts[0][-300:]
    return "; caused by ".join([last] + [cause[:300] for cause in causes[-3:]])


def wake_cudnn() -> None:
    """cuDNN opens its parts at first use, and aborts if it cannot. Descriptors need no device."""
    for path in mapped("libcudnn.", "libcudnn-"):
        ctypes = imported("ctypes")
        cudnn = ctypes.CDLL(path)
        cudnn.cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p()))
        if mapped("libcuda."):  # cuDNN 8's convolution part links the driver
            cudnn.cudnnCreateConvolutionDescriptor(ctypes.byref(ctypes.c_void_p()))


def search_path_of(library: str) -> List[str]:
    """The folders that the loader searches when this library calls dlopen, up to the last that is the library's own."""
    ctypes = imported("ctypes")
    dlinfo = ctypes.CDLL("libdl.so.2").dlinfo
    search_info, search_info_size = 4, 5

    def folders(path: str) -> List[str]:
        handle = ctypes.c_void_p(ctypes.CDLL(path)._handle)
        words = (ctypes.c_size_t * 65536)()  # a Dl_serinfo: its size, a count, and pairs of a name and flags
        dlinfo(handle, search_info_size, words)
        if words[0] > ctypes.sizeof(words) or dlinfo(handle, search_info, words) != 0:
            return []
        return [os.fsdecode(ctypes.string_at(words[2 + 2 * i])) for i in range(words[1] & 0xFFFFFFFF)]

    own, common = folders(library), folders("libdl.so.2")
    while own and own[-1] in common:
        own.pop()
    return own


def open_any(names: List[str], requester: str) -> None:
    callers = mapped(os.path.basename(requester)) if requester else []
    folders = search_path_of(callers[0]) if callers else []
    errors = []
    for name in names:
        paths = [os.path.join(folder, name) for folder in folders]
        try:
            imported("ctypes").CDLL(next(filter(os.path.exists, paths), name))
            return
        except OSError as error:
            errors.append(error)
    raise errors[0]


def take(step: Job) -> None:
    try:
        if step.get("folders"):
            if not importlib.machinery.PathFinder.find_spec(step["module"], step["folders"]):
                raise ModuleNotFoundError("No module named {!r}".format(step["module"]))
        elif step.get("attribute"):
            exec("from {} import {}".format(step["module"], step["attribute"]), {})
        elif "module" in step:
            imported(step["module"])
        else:
            open_any(step["files"], step["requester"])
    except Exception as error:
        if step["need"] == "certain":
            raise
        if step["need"] == "guessed":
            say("unopened", whole_cause(error))


def exercise(job: Job) -> str:
    sys.modules["observe"] = sys.modules[__name__]
    functions: Dict[str, Any] = {}
    exec(job["exercise"], functions)
    del sys.modules["observe"]
    if job["action"] != "compute":
        functions.get("load", lambda: None)()
        if job["action"] == "load":
            wake_cudnn()
        return "passed"
    results = [round(float(value), 2) for value in functions["compute"]()]
    if results != EXPECTED:
        return "wrong wrong results: {}, and the CPU gets {}".format(results, EXPECTED)
    return "passed a matrix product and a convolution ran on the GPU"


def has_gpu_open() -> bool:
    links = [os.path.realpath("/proc/self/fd/" + name) for name in os.listdir("/proc/self/fd")]
    return any(link.startswith(("/dev/nvidia", "/dev/dxg")) for link in links)


def observe(job: Job) -> str:
    say("begin", job["id"])
    signal.alarm(job["seconds"])
    for step in job["prefix"]:
        take(step)
    inherited = set(mapped_files())
    try:
        for step in job["steps"]:
            take(step)
        outcome = exercise(job)
    except Skip as reason:
        outcome = "skipped {}".format(reason)
    except (Exception, SystemExit) as error:
        outcome = "failed " + whole_cause(error)
    signal.alarm(0)
    for path in mapped_files():
        say("inherited" if path in inherited else "file", path)
    return outcome


def run(job: Job, is_gpu_inherited: bool) -> None:
    outcome = observe(job)
    # CUDA does not survive a fork, so such a failure may be the fork's and not the image's.
    if outcome.startswith("passed") or not is_gpu_inherited:
        say(outcome)
    for child in job["children"] if outcome.startswith("passed") else []:
        has_gpu = has_gpu_open()
        process = os.fork()
        if process == 0:
            run(child, has_gpu)
        os.waitpid(process, 0)
    os._exit(0)  # these libraries can hang or crash as they unload


def main() -> None:
    job = json.loads(sys.stdin.buffer.read().decode(errors="surrogateescape"))
    os.dup2(2, 1)
    gc.disable()  # imports leave little garbage, and looking for it makes a fork copy its parent's memory
    if os.access(job["directory"], os.X_OK):
        os.chdir(job["directory"])
    watch_ctypes()
    if job["scratch"]:
        keep_compiled_code(job["scratch"])
    run(job, False)


if __name__ == "__main__":
    main()
