"""A suggested command uses only installers that the image has, or gets them first, and breaks no other package."""

import pytest
import scenes as s
from kit import SITE, scan

LIBRARY = "/usr/lib/python3.11"
PYTHON = "/opt/venv/bin/python"
MODULE = f"{PYTHON} -m pip"
PIP = {f"{SITE}/pip/__main__.py": ""}
ENSUREPIP = {f"{LIBRARY}/ensurepip/__main__.py": ""}
MADE_BY_UV = {"/opt/venv/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n"}
DEBIAN = {"/var/lib/dpkg/status": ""}


def using(installer, options=""):
    uninstall = "uninstall" if installer.endswith("uv pip") else "uninstall -y"
    return f"{installer} {uninstall} torchvision{options} && {installer} install torchvision torch==2.5.1{options}"


def apt(package):
    return f"apt-get update && apt-get install -y --no-install-recommends {package} && rm -rf /var/lib/apt/lists/*"


def advice(files, *flags):
    path = "torchvision/_C.abi3.so"
    image = s.torch().library(f"{SITE}/{path}", needs=["libtorch_cuda.so"], uses=["_ZN2at3subEv"])
    s.wheel(image, "torchvision", "0.19.0", [path], ["torch==2.4.0"]).add(f"{LIBRARY}/os.py")
    image.layers[-1] |= files
    findings = scan(image.write(), *flags)["findings"]
    return next(one["command"] for one in findings if one["rule"] == "foreign-extension")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (PIP | {"/opt/venv/bin/pip": ""}, using("pip")),
        (PIP | {"/usr/bin/pip": "", "/usr/bin/uv": ""}, using(MODULE)),
        (PIP | MADE_BY_UV, using(MODULE)),
        (MADE_BY_UV | {"/usr/bin/uv": ""}, using("uv pip", f" --python {PYTHON}")),
        ({"/root/.local/bin/uv": ""}, using("/root/.local/bin/uv pip", f" --python {PYTHON}")),
        (MADE_BY_UV | ENSUREPIP, f"{PYTHON} -m ensurepip && {using(MODULE)}"),
        (DEBIAN, f"{apt('python3.11-venv')} && {PYTHON} -m ensurepip && {using(MODULE)}"),
        ({"/opt/venv/bin/pip": ""}, None),
        (PIP | {f"{LIBRARY}/EXTERNALLY-MANAGED": ""}, using(MODULE)),
    ],
)
def test_the_installer_of_a_virtual_environment(files, command):
    assert advice(files) == command


def test_debians_own_python_gets_pip_from_apt():
    files = DEBIAN | ENSUREPIP | {f"{LIBRARY}/EXTERNALLY-MANAGED": ""}
    files |= {"/usr/lib/python3/dist-packages": ("symlink", SITE)}
    assert advice(files, "--entrypoint", "/usr/bin/python3.11") == (
        f"{apt('python3-pip')} && {using('/usr/bin/python3.11 -m pip', ' --break-system-packages')}"
    )


@pytest.mark.parametrize(
    ("accepted", "command"),
    [
        ("==9.1.0.70", apt("libcudnn8")),
        (">=9.1,<10", apt("libcudnn8")),
        (">=8.9", f"{MODULE} install 'nvidia-cudnn-cu12==8.*'"),
        ("==8.9.2.26", f"{MODULE} install 'nvidia-cudnn-cu12==8.*'"),
    ],
)
def test_a_wheel_that_another_insists_on_is_not_replaced(accepted, command):
    image = s.extension(s.cudnn(s.torch(), f"{SITE}/nvidia/cudnn/lib", "9.1.0"), needs=["libcudnn.so.8"])
    s.wheel(image, "nvidia-cudnn-cu12", "9.1.0.70", ["nvidia/cudnn/lib/libcudnn.so.9"])
    s.wheel(image, "trainer", "1.0", requires=[f"nvidia-cudnn-cu12{accepted}"])
    image.layers[-1] |= PIP | DEBIAN
    finding = next(one for one in scan(image.write())["findings"] if "libcudnn.so.8" in one["message"])
    assert finding["command"] == command
    assert ("pip:" in finding["help"]) == ("pip" in command)
