import functools
import http.server
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest
from kit import run
from mock_index import Index
from real_apptainer import Apptainer

DOCKER = "/usr/bin/docker"

# A shell starts a background job with SIGINT ignored. Children inherit that, but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        pytest.skip("chroot and container engines need root")


def wait_until(condition, what):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail(f"{what} did not happen")


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test sees the user's cache, credentials, proxy or policy."""
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    (tmp_path.parent / f"{tmp_path.name}.json").write_text("{}")
    monkeypatch.setenv("REGISTRY_AUTH_FILE", f"{tmp_path}.json")
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def engines():
    """Podman, Buildah and a Docker daemon of the tests' own, each with private storage."""
    folder = Path(tempfile.mkdtemp(prefix="imgcheck-engines-", dir="/var/tmp"))
    (folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n'
        f'[engine]\nruntime = "runc"\ntmp_dir = "{folder}/tmp"\n'
    )
    (folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/state"\n'
    )
    (folder / "bin").mkdir()
    (folder / "bin/docker").symlink_to(DOCKER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(folder / "containers.conf"))
        patch.setenv("CONTAINERS_STORAGE_CONF", str(folder / "storage.conf"))
        patch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
        patch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
        flags = ["--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none", "-p", folder / "pid"]
        flags += ["--data-root", folder / "data", "--exec-root", folder / "run", "-H", os.environ["DOCKER_HOST"]]
        with (folder / "log").open("w") as log, subprocess.Popen(["dockerd", *flags], stdout=log, stderr=log) as daemon:
            try:
                wait_until(lambda: run(DOCKER, "version", check=False).returncode == 0, "the start of dockerd")
                yield
            finally:
                daemon.terminate()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def python_root(tmp_path_factory):
    from real_python import make_root  # it imports this module

    return make_root(tmp_path_factory.mktemp("python") / "root")


@pytest.fixture(scope="session")
def apptainer(tmp_path_factory):
    return Apptainer(tmp_path_factory.mktemp("apptainer"))


@pytest.fixture
def root(python_root, tmp_path):
    """A root directory of the test's own, with a real Python."""
    run("cp", "-al", python_root, tmp_path / "root")
    return tmp_path / "root"


@pytest.fixture(params=["podman", "docker"])
def engine(request, engines):
    return request.param


@pytest.fixture
def index(monkeypatch):
    server = Index()
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for name, value in {"PIP_INDEX_URL": server.simple, "HOME": os.getcwd(), "PATH": "/usr/bin:/bin"}.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


def stored(engine, name):
    return f"{'docker-daemon' if engine == 'docker' else 'containers-storage'}:{name}"


def load(engine, image, name):
    """Puts an image into an engine by way of skopeo."""
    with tempfile.TemporaryDirectory() as folder:
        run("skopeo", "copy", image.write(), f"docker-archive:{folder}/image.tar:{name}")
        run("docker" if engine == "docker" else "podman", "load", "-i", f"{folder}/image.tar")
    return stored(engine, name)


@pytest.fixture
def files_url():
    """Serves the folder `served`."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path("served").absolute())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
