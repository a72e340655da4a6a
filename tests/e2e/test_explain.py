"""`explain` on errors as programs print them, alone, in a log, and beside an image."""

import pytest
import scenes as s
from kit import SITE, SYSTEM, imgcheck, run

NO_FILE = ": cannot open shared object file: No such file or directory"

MESSAGES = [
    ("ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4, version x", "wrong-copy"),
    ("RuntimeError: CUDA error: no kernel image is available for execution on the device", "gpu-unsupported"),
    ("RuntimeError: CUDA error: no kernel image is\n   available for execution on the device", "gpu-unsupported"),
    ("no kernel image", "gpu-unsupported"),
    ("flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "foreign-extension"),
    ("libcupti.so.11.8" + NO_FILE, "wrong-major"),
    ("libcuda.so.1" + NO_FILE, "driver-unavailable"),
    ("libnvidia-encode.so.1" + NO_FILE, "driver-unavailable"),
    ("ImportError: libGL.so.1" + NO_FILE, "missing-library"),
    ("/usr/lib/x/a: error while loading shared libraries: libcurl.so.4" + NO_FILE, "missing-library"),
    ("/usr/bin/ld: cannot find -lcuda: No such file or directory", "driver-at-link-time"),
    ("/usr/bin/ld: cannot find -lcudart_static", "no-toolkit"),
    ("OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root.", "no-toolkit"),
    ("FileNotFoundError: [Errno 2] No such file or directory: '/usr/local/cuda/bin/nvcc'", "no-toolkit"),
    ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "unknown-architecture"),
    ("    arch_list[-1] += '+PTX'\nIndexError: list index out of range", "no-gpu-in-build"),
    ("RuntimeError: Failed to infer device type", "no-gpu-given"),
    ('exec: "nvidia-smi": executable file not found in $PATH: unknown.', "no-gpu-given"),
    ('docker: Error response from daemon: could not select device driver "" with capabilities', "container-toolkit"),
    ("nvidia-container-cli.real: initialization error: driver rpc error: timed out: unknown", "container-hook"),
    ("nvidia-container-cli: device error: 2: unknown device: unknown", "container-hook"),
    ("nvidia-container-cli: initialization error: load library failed: libnvidia-ml.so.1: x", "container-toolkit"),
    ("Fatal Python error: Illegal instruction", "illegal-instruction"),
    ("app-1 exited with code 132", "illegal-instruction"),
    ("cuDNN is unavailable or disabled for CUDA Execution Provider: dlopen failed", "missing-library"),
    ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB", "gpu-memory"),
    ("E cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory", "tensorflow-noise"),
    ("error: Failed to initialize cache at `/.cache/uv`", "unwritable-directory"),
    ("PermissionError: [Errno 13] Permission denied: '/.triton'", "unwritable-directory"),
    ("OSError: [Errno 30] Read-only file system: '/home/x'", "unwritable-directory"),
    ("RuntimeError: cannot cache function 'f': no locator available for file '/app/k.py'", "unwritable-directory"),
    ("exec /opt/venv/bin/python: permission denied", "permission-denied"),
    ("/start.sh: 2: set: Illegal option -o pipefail", "broken-script"),
    ("CondaError: Run 'conda init' before 'conda activate'", "broken-script"),
    ("/usr/bin/env: 'bash\\r': No such file or directory", "unrunnable-command"),
]  # fmt: skip


def explain(*arguments, **options):
    return imgcheck("explain", *arguments, status=0, **options).stdout


def beside(image, message, *flags):
    return explain("--image", image.write(), *flags, input=message)


def vision():
    image = s.torch().add(f"{SITE}/cv2/__init__.py", "from . import cv2\n")
    return image.library(f"{SITE}/cv2/cv2.abi3.so", needs=["libGL.so.1"]).starts("python", "-c", "import cv2")


@pytest.mark.parametrize(("message", "cause"), MESSAGES)
def test_a_pasted_error_finds_its_cause(message, cause):
    assert explain(message).startswith(cause + ":")


@pytest.mark.parametrize("message", ["HTTP error 340 from the server", "ld: cannot find -lcudf", "all is well"])
def test_a_near_miss_is_not_explained(message):
    assert "no known error" in imgcheck("explain", message, status=2).stderr


def test_the_real_loaders_and_linkers_words_are_known(tmp_path):
    linker = run("gcc", "-nostdlib", "-Wl,-nostdlib", "-x", "c", "-", "-l:libcuda.so.77", input="", check=False)
    assert explain("-", input=linker.stderr).startswith("driver-at-link-time:")
    image = s.Image().program("/app", needs=["libGL.so.77"]).unpack(tmp_path / "root")
    answer = explain("-", input=run(image / "app", check=False).stderr)
    assert answer.startswith("missing-library:") and "wrong-major" not in answer


def test_a_system_library_names_its_package():
    assert "the package `libgl1` holds libGL.so.1" in explain("libGL.so.1" + NO_FILE)


def test_every_symptom_leads_to_its_own_page():
    pages = imgcheck("generate", "rules").stdout + imgcheck("generate", "errors").stdout
    for section in pages.split("\n## ")[1:]:
        name, symptoms = section.split()[0], section.partition("```text\n")[2].partition("```")[0]
        if symptoms:
            log = symptoms.replace("lib….so.…", "libcufft.so.9").replace("…", "x")
            assert name in explain("-", input=log)


def test_a_log_gives_each_error_once_and_nothing_else_of_it():
    log = ["\ufeffstarting", f"TOKEN=hunter2 \x1b[31mImportError: libGL.so.1{NO_FILE}\x1b[0m"]
    log += [f"libGL.so.1{NO_FILE}"] * 3 + ["x" * 300_000, f"libusb-1.0.so.0{NO_FILE}", "CUDA out of memory."]
    answer = explain("-", input="\r\n".join(log))
    assert [line for line in answer.splitlines() if line.startswith("Line ")] == [
        "Line 2: libGL.so.1: cannot open shared object file",
        "Line 7: libusb-1.0.so.0: cannot open shared object file",
        "Line 8: CUDA out of memory.",
    ]
    assert "hunter2" not in answer and "\x1b" not in answer


def test_input_is_read_only_when_it_is_asked_for():
    result = imgcheck("explain", input="CUDA out of memory", status=0)
    assert "library-off-path" in result.stdout and "imgcheck explain -" in result.stderr
    assert "both" in imgcheck("explain", "-", "--image", "-", input="", status=2).stderr


def test_an_image_shows_the_finding_about_that_library_and_no_other():
    assert "error[library-off-path]" in beside(s.misplaced(), "libcupti.so.11.8" + NO_FILE)
    other = beside(s.misplaced(), "libcudnn.so.9" + NO_FILE)
    assert "error[" not in other and "finds nothing in the image" in other and "1 other error" in other
    assert "error[missing-library]" in beside(vision(), "libGL.so.1" + NO_FILE)
    assert "note[unreached-module]" in beside(vision().starts("python", "-c", "pass"), "libGL.so.1" + NO_FILE)
    assert "finds nothing" in beside(vision().library(f"{SYSTEM}/libGL.so.1"), "libGL.so.1" + NO_FILE)


def test_an_image_shows_the_finding_about_a_module_or_a_symbol():
    image = s.torch().add("/usr/lib/python3.11/os.py").starts("python", "-c", "import yaml")
    assert "error[missing-module]" in beside(image, "ModuleNotFoundError: No module named 'yaml'")
    assert "error[" not in beside(image, "ModuleNotFoundError: No module named 'toml'")
    image = s.server(uses=["cuptiGetVersion", "helper"])
    assert "error[undefined-symbol]" in beside(image, "symbol lookup error: /app/server: undefined symbol: helper")
    assert "error[" not in beside(image, "symbol lookup error: /app/server: undefined symbol: other")


def test_the_host_is_blamed_only_if_the_image_is_sound():
    message = "RuntimeError: Failed to infer device type"
    assert "the host is at fault" in beside(s.torch(), message)
    assert "the host is at fault" in beside(s.torch(), "libcuda.so.1" + NO_FILE)
    for image, flags in [(s.torch().set(CUDA_VISIBLE_DEVICES=""), []), (s.torch(), ["--runtime", "gke"])]:
        answer = beside(image, message, *flags)
        assert "error[" in answer and "at fault" not in answer


def test_an_error_that_depends_on_the_host_asks_for_it():
    message = "no kernel image is available for execution on the device"
    assert "Give `--gpu`" in beside(s.torch(), message)
    assert "error[gpu-unsupported]" in beside(s.torch(), message, "--gpu", "GTX 1050")
    message = "CUDA driver version is insufficient for CUDA runtime version"
    assert "Give `--driver`" in beside(s.torch(), message)
    assert "error[driver-too-old]" in beside(s.torch(), message, "--driver", "470")
    assert "the host is at fault" in beside(s.torch(), message, "--driver", "570")
