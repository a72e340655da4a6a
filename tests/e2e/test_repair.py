"""`fix --packages` against a local index. The real pip installs what it writes, and the real Python imports it."""

import json
import os
import sys
from pathlib import Path

import pytest
from kit import SYSTEM, elf, imgcheck, run
from previewing import CP, MODULE, UV, VENV, base, native, preview, python_image, starts, write

FROM_FILE = VENV + "COPY *.txt /app/\nRUN pip install -r /app/requirements.txt"
TAG = f"{CP}-manylinux2014_x86_64"


def files_here():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.suffix in ("", ".txt") and path.is_file()}


def repair(dockerfile, *flags, status=0, image=None):
    """Returns what it said. A second run must change nothing, and a failed one nothing at all."""
    Path("Dockerfile").write_bytes(dockerfile.encode())
    before = files_here()
    command = ["fix", "--packages", "-f", "Dockerfile", "--base", image or base(), *flags]
    result = imgcheck(*command, status=status)
    after = files_here()
    imgcheck(*command, status=status)
    assert files_here() == after and (status == 0 or after == before)
    return result.stdout + result.stderr


def hub(index, has_name=range(1, 23), count=30):
    """ui 4 imports a name that only some releases of hub have. ui 5 does without."""
    for minor in range(1, count + 1):
        index.wheel("hub", f"0.{minor}", {"hub/__init__.py": "Api = 1\n" + "Folder = 1\n" * (minor in has_name)})
    index.wheel("ui", "4", {"ui/__init__.py": "from hub import Folder\n"}, ["hub"])
    index.wheel("ui", "5", {"ui/__init__.py": "from hub import Api\n"}, ["hub"])


def really_installed(index, module):
    """The versions that pip gives the requirements here, if the module then imports."""
    run(sys.executable, "-m", "venv", "real")
    run("real/bin/pip", "install", "-q", "--disable-pip-version-check", "-i", index.simple, "-r", "requirements.txt")
    run("real/bin/python", "-c", f"import {module}")
    return dict(path.stem.split("-") for path in Path("real").glob("lib/*/site-packages/*.dist-info"))


@pytest.mark.parametrize(("has_name", "newest"), [(range(1, 100), 99), (range(40, 62), 61), (range(1, 3), 2)])
def test_a_cap_is_the_newest_release_that_works_and_few_are_read(index, has_name, newest):
    hub(index, has_name, count=100)
    write({"requirements.txt": "ui==4\n"})
    assert "validate --start" in repair(FROM_FILE + starts("ui"))
    assert len([file for file in index.downloads() if file.startswith("hub")]) <= 12
    assert Path("requirements.txt").read_text() == f"ui==4\nhub<=0.{newest}  # for ui\n"
    if newest == 61:
        assert really_installed(index, "ui")["hub"] == "0.61"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"\xef\xbb\xbfHub[x] >= 0.3, <9 ; python_version > '3'  # mine\r\nui==4", None),
        (b"# pins\r\nui==4", b"# pins\r\nui==4\r\nhub<=0.22  # for ui\r\n"),
        (b"hub; python_version < '3'\nui==4\n", b"hub; python_version < '3'\nui==4\nhub<=0.22  # for ui\n"),
    ],
)
def test_every_other_byte_of_a_requirements_file_stays(index, before, after):
    hub(index)
    Path("requirements.txt").write_bytes(before)
    repair(FROM_FILE + starts("ui"))
    assert Path("requirements.txt").read_bytes() == (after or before.replace(b" >= 0.3, <9", b">=0.3,<=0.22"))


@pytest.mark.parametrize(
    ("step", "edited"),
    [
        ("RUN pip install -U pip && pip install \\\r\n  # hub\r\n  ui==4 > /log", "ui==4 'hub<=0.22' > /log"),
        ("RUN pip install 'hub>0.2' ui==4", "install 'hub>0.2,<=0.22' ui==4"),
        ("ARG UI=4\nRUN <<END\nset -e\npip install ui==$UI\nEND", "ui==$UI 'hub<=0.22'\nEND"),
        ('RUN ["pip", "install", "ui==4"]', "]\nRUN /opt/venv/bin/python -m pip install 'hub<=0.22'\n"),
        ("COPY wide.txt /\nRUN pip install -r wide.txt", "-r wide.txt 'hub<=0.22'\n"),
    ],
)
def test_with_no_file_to_edit_the_step_gains_a_word(index, step, edited):
    hub(index)
    index.wheel("pip", "99", script="pip = pip:main")
    Path("wide.txt").write_text("ui==4\n", encoding="utf-16")
    repair(VENV + step + starts("ui"))
    assert edited in Path("Dockerfile").read_bytes().decode()
    assert Path("wide.txt").read_text(encoding="utf-16") == "ui==4\n"


def test_an_exact_pin_stays_and_the_release_that_would_work_is_named(index):
    hub(index)
    write({"requirements.txt": "ui==4\nhub==0.30\n"})
    said = repair(FROM_FILE + starts("ui"), status=1)
    assert "hub 0.22 would cure it, but the pin `hub==0.30` is yours" in said and "ui 5 would cure it" in said


def test_where_the_dependency_is_pinned_the_package_that_asks_is_capped(index):
    index.wheel("hub", "1", {"hub/__init__.py": "Api = 1\n"})
    for version, name in enumerate(["Api", "Api", "Later"], 1):
        index.wheel("ui", str(version), {"ui/__init__.py": f"from hub import {name}\n"}, ["hub"])
    write({"requirements.txt": "hub==1\nui\n"})
    repair(FROM_FILE + starts("ui"))
    assert Path("requirements.txt").read_text() == "hub==1\nui<=2\n"


def test_a_cap_names_the_release_that_it_leads_to(index):
    for version in range(1, 6):
        index.wheel("engine", str(version))
        text = {"hub/__init__.py": "Folder = 1\n" * (version < 5)}
        index.wheel("hub", str(version), text, [f"engine=={version}"] if version < 5 else [])
    index.wheel("ui", "4", {"ui/__init__.py": "from hub import Folder\n"}, ["hub"])
    write({"requirements.txt": "engine==3\nui==4\n"})
    repair(FROM_FILE + starts("ui"))
    assert "\nhub<=3  #" in Path("requirements.txt").read_text()


def test_a_cap_goes_into_the_stage_that_fetches_the_package(index):
    hub(index)
    write({"requirements.txt": "-r base.txt\n", "base.txt": "ui==4\nhub\n"})
    fetches = VENV.replace("base", "base AS wheels") + "COPY *.txt /\nRUN pip wheel -w /wheels -r requirements.txt\n"
    repair(fetches + VENV + "COPY --from=wheels /wheels /w\nRUN pip install --no-index /w/*.whl" + starts("ui"))
    assert Path("base.txt").read_text() == "ui==4\nhub<=0.22\n"


def test_a_gpu_package_takes_the_place_of_the_cpu_one(index):
    for name, libraries in {"onnxruntime": [], "onnxruntime-gpu": ["libonnxruntime_providers_cuda.so"]}.items():
        files = {f"onnxruntime/capi/{one}": elf(one, code=["sm_90"]) for one in libraries}
        files |= {"onnxruntime/__init__.py": "", "onnxruntime/capi/onnxruntime_pybind11_state.so": elf()}
        index.wheel(name, "1.20.2", files | {"onnxruntime/capi/libonnxruntime_providers_shared.so": elf()}, tag=TAG)
    write({"requirements.txt": "onnxruntime>=1.20  # for the models\n"})
    repair(FROM_FILE + starts("onnxruntime"), "--gpu", "H100")
    assert Path("requirements.txt").read_text() == "onnxruntime-gpu>=1.20  # for the models\n"


def test_a_private_index_is_searched_with_the_builds_secret(index):
    hub(index)
    index.login = "robot:Zq9x9fK2"
    write({"netrc": "machine 127.0.0.1 login robot password Zq9x9fK2\n"})
    step = "RUN --mount=type=secret,id=netrc,target=/root/.netrc pip install ui==4"
    said = repair(VENV + step + starts("ui"), "--secret", "id=netrc,src=netrc")
    assert "'hub<=0.22'" in Path("Dockerfile").read_text() and "Zq9x9fK2" not in said


def test_a_release_whose_own_dependency_has_moved_on_is_capped_with_it(index, monkeypatch):
    monkeypatch.setenv("PATH", f"{UV.parent}:/usr/bin:/bin")  # it takes a resolver to step back
    for version in (1, 2):
        index.wheel("maths", str(version), {"maths/__init__.py": "tril = 1\n" * (version == 1)})
        text = "from maths import tril\nFolder = 1\n" * (version == 1)
        index.wheel("hub", str(version), {"hub/__init__.py": text}, ["maths"])
        index.wheel("plugin", str(version), requires=[f"hub>={version}"])
    index.wheel("ui", "4", {"ui/__init__.py": "from hub import Folder\n"}, ["hub"])
    write({"requirements.txt": "ui==4\nplugin\n"})
    repair(FROM_FILE + starts("ui"))
    assert Path("requirements.txt").read_text() == "ui==4\nplugin<=1\nhub<=1  # for ui\nmaths<=1  # for hub\n"


def test_a_release_that_only_hides_the_name_is_no_cure(index):
    index.wheel("hub", "1", {"hub/__init__.py": "globals().update(vars(object))\n"})
    index.wheel("hub", "2")
    index.wheel("ui", "4", {"ui/__init__.py": "from hub import Folder\n"}, ["hub"])
    write({"requirements.txt": "ui==4\n"})
    assert "`hub.Folder` is still not seen" in repair(FROM_FILE + starts("ui"), status=1)


def test_packages_that_move_together_are_capped_together_and_the_date_is_offered(index):
    for minor in range(1, 6):
        day = {"upload_time": f"2024-0{minor}-01T10:00:00Z"}
        index.wheel("corelib", f"0.{minor}", **day)
        text = {"core/__init__.py": "maps = 1\n" * (minor < 4)}
        index.wheel("core", f"0.{minor}", text, [f"corelib<=0.{minor}"], **day)
    index.wheel("ui", "4", {"ui/__init__.py": "from core import maps\n"}, ["core"], upload_time="2024-02-09T00:00:00Z")
    write({"requirements.txt": "ui==4\n"})
    assert "--exclude-newer 2024-02-09" in repair(FROM_FILE + starts("ui"))
    assert Path("requirements.txt").read_text() == "ui==4\ncore<=0.3  # for ui\ncorelib<=0.3  # for core\n"
    report = preview(VENV + "RUN uv pip install --python /opt/venv --exclude-newer 2024-02-09 ui==4" + starts("ui"))
    assert {one["name"]: one["version"] for one in report["packages"]}["core"] == "0.2"


def test_a_module_comes_from_the_table_or_from_metadata_and_never_from_its_name(index):
    for name in ("yaml", "helper", "stranger", "datasets"):
        index.wheel(name, "1")
    index.wheel("pyyaml", "6", {"yaml/__init__.py": ""})
    index.wheel("ui", "4", {"ui/__init__.py": "import yaml, helper\n"}, ["helper; extra == 'all'"])
    write({"requirements.txt": "ui==4\n"})
    repair(FROM_FILE + starts("ui"))
    assert sorted(Path("requirements.txt").read_text().split()[1::4]) == ["helper", "pyyaml"]
    repair(FROM_FILE + starts("stranger"), status=1)
    write({"datasets.py": ""})
    assert "the context has its own `datasets`" in repair(FROM_FILE + starts("datasets"), status=1)


def test_a_package_of_another_environment_does_not_count(index):
    index.wheel("setuptools", "81", {"pkg_resources/__init__.py": ""})
    index.wheel("setuptools", "82")
    index.wheel("ui", "4", {"ui/__init__.py": "import pkg_resources\n"})
    tools = "FROM base\nRUN python3 -m venv /tools && /tools/bin/pip install setuptools==82\n"
    repair(tools + "ENV PATH=/v/bin:$PATH\nRUN uv venv /v && uv pip install --python /v ui==4" + starts("ui"))
    assert "ui==4 'setuptools<=81'\n" in Path("Dockerfile").read_text()


@pytest.mark.parametrize("header", ["# This file is autogenerated by pip-compile with Python 3.11\n", ""])
def test_what_a_tool_wrote_is_not_edited(index, header):
    hub(index)
    files = {"hub==0.30": "hub-0.30-py3-none-any.whl", "ui==4": "ui-4-py3-none-any.whl"}
    hashes = {
        pin: "" if header else f" --hash=sha256:{index.attributes[file]['sha256']}" for pin, file in files.items()
    }
    write({"requirements.txt": header + "".join(f"{pin}{rest}\n" for pin, rest in hashes.items())})
    assert "add 'hub<=0.22' to its input, and run `uv pip compile`" in repair(FROM_FILE + starts("ui"), status=1)


def test_a_project_of_uvs_gets_the_command(index):
    hub(index)
    write(
        {"pyproject.toml": '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3"\ndependencies = ["ui==4"]\n'}
    )
    run(UV, "lock", "-q", "--default-index", index.simple, "--python", sys.executable)
    steps = (
        "FROM base\nWORKDIR /app\nCOPY pyproject.toml uv.lock ./\nRUN uv sync --locked\nENV PATH=/app/.venv/bin:$PATH"
    )
    assert "run `uv add 'hub<=0.22'`" in repair(steps + starts("ui"), status=1)


def test_a_library_that_no_table_knows_is_found_in_the_images_own_sources(index):
    native(index, needs=["libquartz.so.3"])
    index.deb("libquartz3-tests", "1", {"/usr/lib/tests/libquartz.so.3": elf("libquartz.so.3")})
    index.deb("libquartz3t64", "1", {f"{SYSTEM}/libquartz.so.3": elf("libquartz.so.3")})
    image = base(f"deb {index.url}/debian stable main\n")
    steps = "RUN pip install fast\nUSER 1000"
    repair(VENV + steps + starts("fast"), image=image)
    added = Path("Dockerfile").read_text().splitlines()[1]
    assert added.startswith("RUN apt-get update && apt-get install -y --no-install-recommends libquartz3t64 &&")
    assert "no package in the image's sources" in repair(VENV + steps + starts("fast"), status=1)


def test_an_apt_step_that_may_not_run_is_left_alone(index):
    native(index)
    index.deb("libnuma1", "1", {f"{SYSTEM}/libnuma.so.1": elf("libnuma.so.1")})
    index.deb("git", "1", {"/usr/share/git": b""})
    image = base(f"deb {index.url}/debian stable main\n")
    plain = "RUN apt-get update && apt-get install -y git"
    sometimes = 'ARG DEV=1\nRUN if [ "$DEV" ]; then apt-get update && apt-get install -y git; fi'
    repair(f"{VENV}{plain}\n{sometimes}\nRUN pip install fast{starts('fast')}", image=image)
    assert f"{plain} libnuma1\n{sometimes}\n" in Path("Dockerfile").read_text()


def torch_wheel(index, version, cuda, folder=None):
    """A miniature of PyTorch that holds its own runtime. Without `cuda`, it is a CPU build."""
    files = {
        "torch/version.py": f"__version__ = '{version}'\ncuda = {cuda!r}\n",
        "torch/__init__.py": "from . import _C\n",
        "torch/lib/libtorch_global_deps.so": elf("libtorch_global_deps.so"),
        f"torch/{MODULE}": elf(needs=["libtorch_cuda.so"] if cuda else [], rpath="$ORIGIN/lib"),
    }
    if cuda:
        runtime = f"libcudart.so.{cuda[:2]}"
        files[f"torch/lib/{runtime}"] = elf(runtime)
        files["torch/lib/libtorch_cuda.so"] = elf("libtorch_cuda.so", [runtime], rpath="$ORIGIN", code=["sm_90"])
    index.wheel("torch", version, files, tag=TAG, **({"folder": folder} if folder else {}))


def test_the_newest_release_that_fits_the_driver_is_taken(index):
    for version, cuda in {"2.6.0": "12.4", "2.10.0": "12.8", "2.11.0": "13.0", "2.12.0": "13.0"}.items():
        torch_wheel(index, version, cuda)
    dockerfile = VENV + "RUN pip install torch" + starts("torch")
    assert "nothing to fix" in repair(dockerfile, "--driver", "580.65.06")
    [finding] = [one for one in preview(dockerfile, "--driver", "535")["findings"] if one["severity"] == "error"]
    assert finding["location"]["line"] == 4 and "fix --packages" in finding["help"]
    repair(dockerfile, "--gpu", "H100", "--driver", "535")
    assert "install 'torch<=2.10.0'\n" in Path("Dockerfile").read_text()


def test_a_build_for_a_cuda_that_the_driver_rules_out_is_replaced_and_then_completed(index):
    for version, cuda in enumerate([12, 12, 12, 13, 13, 13], 1):
        needs = ["libcurand.so.10", f"libcudart.so.{cuda}", *[f"libcublas.so.{cuda}"] * (version == 6)]
        files = {f"fast/{MODULE}": elf(needs=needs, code=["sm_90"]), "fast/__init__.py": "from . import _C\n"}
        index.wheel("fast", str(version), files, tag=TAG)
    for name, library in {"cuda-runtime": "libcudart.so.12", "curand": "libcurand.so.10"}.items():
        index.wheel(f"nvidia-{name}-cu12", "12.1", {f"nvidia/{name}/lib/{library}": elf(library)}, tag=TAG)
    repair(VENV + "RUN pip install fast" + starts("fast"), "--driver", "535")
    assert (
        "install 'fast<=3' nvidia-curand-cu12==12.1 nvidia-cuda-runtime-cu12==12.1\n" in Path("Dockerfile").read_text()
    )


def test_a_cpu_build_is_taken_from_the_index_that_fits_the_driver(index):
    for tag, cuda in {"cpu": None, "cu130": "13.0", "cu126": "12.6"}.items():
        torch_wheel(index, f"2.9.0+{tag}", cuda, folder=tag)
    dockerfile = f"{VENV}ARG HOST={index.url}\nRUN pip install torch==2.9.0 -i $HOST/whl/cpu{starts('torch')}"
    repair(dockerfile, "--driver", "535")
    assert Path("Dockerfile").read_text() == dockerfile.replace("/cpu", "/cu126")


def cudnn_case(index):
    native(index, needs=["libcudnn.so.9", "libcublas.so.11"])
    parts = ["", "_graph", "_ops", "_cnn", "_adv", "_engines_precompiled", "_engines_runtime_compiled", "_heuristic"]
    for cuda in (11, 12):
        files = {f"nvidia/cudnn/lib/libcudnn{part}.so.9": elf(f"libcudnn{part}.so.9") for part in parts}
        index.wheel(f"nvidia-cudnn-cu{cuda}", "9.1.0.70", files, tag=TAG)
    index.wheel("nvidia-cublas-cu11", "11.11.3", {"nvidia/cublas/lib/libcublas.so.11": elf("libcublas.so.11")}, tag=TAG)
    write({"requirements.txt": "fast\n"})


def test_a_cuda_library_gets_its_pinned_wheel_and_its_path_in_one_round(index):
    cudnn_case(index)
    write({"Dockerfile": FROM_FILE + starts("fast")})
    before = files_here()
    patch = imgcheck("fix", "--packages", "--base", base(), "--diff", status=0).stdout
    assert files_here() == before
    account = json.loads(repair(FROM_FILE + starts("fast"), "--format", "json").split("\ntrying")[0])
    assert account["written"] == ["Dockerfile", "requirements.txt"] and not account["remaining"]
    assert "\nnvidia-cudnn-cu11==9.1.0.70  # for fast\n" in Path("requirements.txt").read_text()
    assert "\nENV LD_LIBRARY_PATH=/opt/venv/" in Path("Dockerfile").read_text()
    run("git", "apply", "--reverse", input=patch)
    assert files_here() == before


def test_no_file_changes_if_one_cannot(index):
    cudnn_case(index)
    write({"Dockerfile": FROM_FILE + starts("fast")})
    before = files_here()

    class EditingFiles(dict):
        def __getitem__(self, name):
            Path("Dockerfile").write_text("FROM other\n")
            return super().__getitem__(name)

    index.files = EditingFiles(index.files)
    assert "changed meanwhile" in imgcheck("fix", "--packages", "--base", base(), status=2).stderr
    assert files_here() == before | {"Dockerfile": b"FROM other\n"}


def test_with_no_network_the_status_is_2_and_plain_fix_asks_no_index(index):
    hub(index)
    write({"requirements.txt": "ui==4\n", "Dockerfile": FROM_FILE + starts("ui")})
    imgcheck("fix", "-f", "Dockerfile", status=0)
    assert not index.seen
    preview(FROM_FILE + starts("ui"), status=1)
    index.stop()
    assert "cannot connect" in imgcheck("fix", "--packages", "--base", base(), status=2).stderr
    assert Path("requirements.txt").read_text() == "ui==4\n"


def test_an_error_of_the_image_that_the_preview_lacks_is_not_called_fixed(index):
    hub(index)
    write({"requirements.txt": "ui==5\n"})
    image = python_image().starts("python3", "-c", "import absent").write()
    assert "a preview of the Dockerfile does not show this" in repair(FROM_FILE + starts("ui"), image, status=1)


@pytest.mark.root
def test_build_repairs_packages_and_tags_the_image(index, engines):
    hub(index)
    image = python_image().write()
    run("skopeo", "copy", image, "containers-storage:localhost/repair-base")
    install = f"RUN pip install --disable-pip-version-check -i {index.simple} ui==4"
    write({"Dockerfile": VENV.replace("base", "localhost/repair-base") + install + starts("ui")})
    flags = ["--engine", "podman", "--network", "host", "--no-validate", "-t", "localhost/repaired"]
    imgcheck("build", "--fix", "--packages", *flags, status=0, env=os.environ | {"BUILDAH_ISOLATION": "chroot"})
    assert "ui==4 'hub<=0.22'" in Path("Dockerfile").read_text()
    run("podman", "run", "--rm", "--network", "none", "localhost/repaired")
