"""What `preview` makes of installers other than pip's wheels, and of builds that would stop."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import pytest
from kit import Image, elf, run, verdicts
from mock_index import sha256
from previewing import (
    LOWERED,
    MINOR,
    MISSING,
    MODULE,
    PYTHON,
    UV,
    VENV,
    native,
    preview,
    setup_script,
    starts,
    versions,
    with_programs,
    write,
)

MICROMAMBA = shutil.which("micromamba")


@pytest.mark.parametrize("needs", [("libnuma.so.1",), ()])
def test_a_pure_source_package_brings_its_code_and_dependencies(index, needs):
    native(index, needs=needs)
    index.source(
        "plain", "1", {"setup.py": setup_script("plain", "install_requires=['fast']"), "plain.py": "import fast"}
    )
    report = preview(VENV + "RUN pip install plain" + starts("plain"))
    assert versions(report) == {"plain": "1", "fast": "1"}
    assert (verdicts(report), report["verdict"]) == ((MISSING, "failed") if needs else ([], "passed"))


def test_uv_still_chooses_where_a_dependency_has_no_wheel(index, monkeypatch):
    index.source("plain", "1", {"setup.py": setup_script("plain"), "plain.py": ""})
    index.wheel("shared", "1")
    index.wheel("top", "1", requires=["plain", "shared==1"])
    for version in range(1, 8):
        index.wheel("other", str(version), requires=[f"shared=={version}"])
    monkeypatch.setenv("PATH", f"{UV.parent}:/usr/bin")
    report = preview(VENV + "RUN pip install top other" + starts("top"))
    assert versions(report) == {"top": "1", "plain": "1", "shared": "1", "other": "1"}


def test_a_compiled_source_package_is_unknown_for_its_own_files_only(index):
    native(index)
    script = setup_script("built", "ext_modules=[Extension('built._x', ['x.c'])]")
    index.source("built", "1", {"setup.py": script, "built/__init__.py": "", "x.c": ""})
    dockerfile = VENV + "RUN pip install built fast"
    assert verdicts(preview(dockerfile + starts("fast"))) == MISSING
    assert preview(VENV + "RUN pip install built" + starts("built._x"))["verdict"] == "unproven"
    assert preview(VENV + "RUN pip install built" + starts("os"))["verdict"] == "passed"


@pytest.mark.parametrize(
    "files",
    [
        {
            "setup.py": setup_script("app", "install_requires=open('requirements.txt').read().splitlines()"),
            "requirements.txt": "fast\n",
        },
        {
            "setup.py": "import setuptools\nsetuptools.setup()",
            "setup.cfg": "[metadata]\nname = app\n[options]\ninstall_requires =\n  fast\n",
        },
        {
            "pyproject.toml": '[tool.poetry]\nname = "app"\nversion = "1"\n'
            '[tool.poetry.dependencies]\npython = "^3.8"\nfast = "^1"\n'
            '[build-system]\nbuild-backend = "poetry.core.masonry.api"'
        },
    ],
)
def test_a_projects_dependencies_are_read_from_its_text(index, files):
    native(index)
    write({f"project/{path}": text for path, text in (files | {"app/__init__.py": "import fast\n"}).items()})
    assert verdicts(preview(VENV + "COPY project /src\nRUN pip install /src" + starts("app"))) == MISSING


def test_poetry_takes_the_lock_and_leaves_out_the_groups_that_it_is_told_to(index):
    old = native(index)
    native(index, version="1.5", needs=())
    index.wheel("linter", "1")
    project = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\nfast = "^1"\n'
    write({"pyproject.toml": project + '[tool.poetry.group.dev.dependencies]\nlinter = "*"\n'})
    dockerfile = with_programs("poetry") + "ENV POETRY_VIRTUALENVS_CREATE=false\nCOPY . .\nRUN poetry install "
    assert versions(preview(dockerfile + starts("fast"))) == {"fast": "1.5", "linter": "1"}

    files = f'files = [{{file = "{old}", hash = "sha256:{sha256(index.files[old])}"}}]'
    write({"poetry.lock": f'[[package]]\nname = "fast"\nversion = "1"\n{files}\n'})
    report = preview(dockerfile + "--without dev" + starts("fast"))
    assert (versions(report), verdicts(report)) == ({"fast": "1"}, MISSING)
    assert "poetry.lock is older than pyproject.toml" in preview(dockerfile, status=2)


@pytest.mark.parametrize(("flags", "release"), [("", "2"), ("-E old", "1"), ("-E late", "1")])
def test_poetry_takes_one_of_the_releases_that_its_lock_holds(index, flags, release):
    lock = ""
    for name, version, more in [
        ("fast", "1", ""),
        ("fast", "2", ""),
        ("fast", "3", "markers = \"python_version < '3'\"\n"),
        ("user", "1", '[package.dependencies]\nfast = "*"\n'),
        ("capper", "1", '[package.dependencies]\nfast = "<2"\n'),
    ]:
        index.wheel(name, version)
        lock += f'[[package]]\nname = "{name}"\nversion = "{version}"\n{more}'
    project = '[project]\nname = "app"\nversion = "1"\ndependencies = ["user"]\n'
    extras = '[project.optional-dependencies]\nold = ["fast==1"]\nlate = ["capper"]\n'
    write({"pyproject.toml": project + extras, "poetry.lock": lock})
    steps = f"ENV POETRY_VIRTUALENVS_CREATE=false\nCOPY . .\nRUN poetry install --no-root {flags}"
    assert versions(preview(with_programs("poetry") + steps + starts("fast")))["fast"] == release


def test_git_gives_the_revision_that_is_named(index, files_url):
    native(index)
    git = ["git", "-C", "served/app", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    write({"served/app/setup.py": setup_script("app", "install_requires=['fast']"), "served/app/app.py": "import fast"})
    for line in ("init -q", "add .", "commit -qm first", "tag v1"):
        run(*git, *line.split())
    write({"served/app/app.py": ""})
    for line in ("commit -qam second", "update-server-info"):
        run(*git, *line.split())
    url = f"{files_url}/app/.git"
    assert verdicts(preview(VENV + f"RUN pip install git+{url}@v1" + starts("app"))) == MISSING
    assert verdicts(preview(VENV + f"RUN pip install git+{url}" + starts("app"))) == []
    cloned = with_programs("git") + f"RUN git clone {url} /src && cd /src && git checkout v1 && pip install ."
    assert verdicts(preview(cloned + starts("app"))) == MISSING


def test_a_repository_of_this_machine_is_not_read(index):
    write({"private/setup.py": setup_script("private"), "private/private.py": ""})
    for line in ("init -q", "add .", "commit -qm first"):
        run("git", "-C", "private", "-c", "user.name=test", "-c", "user.email=test@localhost", *line.split())
    dockerfile = VENV + f"RUN pip install git+file://{Path('private').absolute()}" + starts("private")
    assert "line 4: nothing can be judged" in preview(dockerfile, status=2)


def conda_channel(url, more=None):
    """A Python, and a package whose extension lacks a library. Returns their records by URL."""
    site = f"lib/{PYTHON}/site-packages"
    packages = {
        ("python", f"3.{MINOR}.0"): {
            f"bin/{PYTHON}": elf(main="return 0;"),
            "bin/python": PYTHON,
            f"lib/{PYTHON}/os.py": b"x = 1\n",
        },
        ("pip", "25"): {f"{site}/pip/__init__.py": b""},
        ("fast", "1"): {
            f"{site}/fast/__init__.py": b"from . import _C\n",
            f"{site}/fast/{MODULE}": elf(needs=["libnuma.so.1"]),
        },
    }
    packages |= more or {}
    records = {}
    write({"served/noarch/repodata.json": "{}", "served/linux-64/repodata.json": ""})
    for (name, version), files in packages.items():
        record = {"name": name, "version": version, "build": "0", "build_number": 0, "subdir": "linux-64"}
        record["depends"] = ["python"] if name != "python" else []
        path = Path(f"served/linux-64/{name}-{version}-0.tar.bz2")
        with tarfile.open(path, "w:bz2") as archive:
            for member, content in ({"info/index.json": json.dumps(record).encode()} | files).items():
                info = tarfile.TarInfo(member)
                if isinstance(content, str):
                    info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
                info.size, info.mode = len(content), 0o755
                archive.addfile(info, io.BytesIO(content))
        records[path.name] = record | {"sha256": sha256(path.read_bytes()), "size": path.stat().st_size}
    write({"served/linux-64/repodata.json": json.dumps({"packages": records})})
    return {f"{url}/linux-64/{file}": record for file, record in records.items()}


CONDA = with_programs("micromamba", "pixi") + "ENV MAMBA_ROOT_PREFIX=/conda\nCOPY *.* /app/\nWORKDIR /app\n"


def test_a_conda_lock_is_installed_as_it_is_and_its_hashes_are_checked(index, files_url):
    records = conda_channel(files_url)
    listed = "@EXPLICIT\r\n" + "".join(f"{url}#{one['sha256']}\r\n" for url, one in records.items())
    dockerfile = CONDA + "RUN micromamba create -y -n app -f list.txt\nENV PATH=/conda/envs/app/bin" + starts("fast")
    write({"list.txt": listed})
    assert verdicts(preview(dockerfile)) == MISSING
    write({"list.txt": listed[:-10] + "0" * 8})
    assert "fast-1-0.tar.bz2" in preview(dockerfile, status=2)

    packages = [{"conda": url, "sha256": one["sha256"]} for url, one in records.items()]
    environments = {"default": {"packages": {"linux-64": [{"conda": url} for url in records]}}}
    write({"pixi.lock": json.dumps({"version": 6, "environments": environments, "packages": packages})})
    dockerfile = CONDA + "RUN pixi install --locked\nENV PATH=/app/.pixi/envs/default/bin" + starts("fast")
    assert verdicts(preview(dockerfile)) == MISSING


def test_conda_links_its_packages_anew_for_another_python(index, files_url):
    index.wheel("stays", "1")
    later = {"bin/python3.99": elf(main="return 0;"), "bin/python": "python3.99", "lib/python3.99/os.py": b"x = 1\n"}
    more = {("python", "3.99.0"): later, ("anywhere", "1"): {"site-packages/anywhere.py": b"x = 1\n"}}
    urls = list(conda_channel(files_url, more))
    write({"first.txt": "\n".join(["@EXPLICIT", *urls[:2], urls[4]]), "later.txt": f"@EXPLICIT\n{urls[3]}"})
    dockerfile = (
        CONDA + "RUN micromamba create -y -n app -f first.txt\nENV PATH=/conda/envs/app/bin:$PATH\n"
        "RUN python -m pip install stays && micromamba install -y -n app -f later.txt"
    )
    assert verdicts(preview(dockerfile + starts("anywhere"))) == []
    assert verdicts(preview(dockerfile + starts("stays"))) == [("error", "missing-module")]


def test_conda_specifications_are_solved_by_micromamba(index, files_url, monkeypatch):
    conda_channel(files_url)
    write({"environment.yml": f"name: app\nchannels: ['{files_url}', nodefaults]\ndependencies: [fast]\n"})
    dockerfile = (
        CONDA + "RUN micromamba env create -y -f environment.yml\nENV PATH=/conda/envs/app/bin" + starts("fast")
    )
    monkeypatch.setenv("PATH", "/absent")
    assert "micromamba, which is not installed" in preview(dockerfile, status=2)
    if not MICROMAMBA:
        pytest.skip("micromamba is not installed")
    monkeypatch.setenv("PATH", str(Path(MICROMAMBA).parent))
    assert verdicts(preview(dockerfile)) == MISSING


@pytest.mark.parametrize(
    ("step", "found"),
    [
        ("npm ci", MISSING),
        ("python -c \"import os; os.makedirs('/models')\"", MISSING),
        ("curl -o /tmp/model.bin https://models.invalid/model.bin", MISSING),
        ("find /opt/venv -name '*.pyc' -delete", MISSING),
        ("python -c \"import subprocess; subprocess.run('get-it')\"", LOWERED),
        ("make install", LOWERED),
    ],
)
def test_a_step_casts_doubt_only_on_what_it_can_touch(index, step, found):
    native(index)
    dockerfile = with_programs("npm", "curl", "find", "make") + f"RUN pip install fast\nWORKDIR /work\nRUN {step}"
    assert verdicts(preview(dockerfile + starts("fast"))) == found


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"Makefile": "install:\n\tcp libown.so /usr/lib\n"}, "error"),
        ({"CMakeLists.txt": ""}, "error"),
        ({"Makefile": "install:\n\t$(shell which pip) install .[gpu]\n"}, "warning"),
        ({}, "warning"),
    ],
)
def test_make_brings_nvidias_libraries_only_through_a_package_manager(index, files, found):
    native(index, needs=["libcublas.so.12"])
    write(files)
    dockerfile = with_programs("make") + "COPY . .\nRUN pip install fast && make install" + starts("fast")
    assert verdicts(preview(dockerfile)) == [(found, "missing-library")]


def test_find_deletes_what_it_matches(index):
    index.wheel("app", "1", {"app/__init__.py": "import app.tests\n", "app/tests/__init__.py": ""})
    dockerfile = with_programs("find") + "RUN pip install app && find /opt/venv -type d -name {} -exec rm -rf {{}} +"
    assert verdicts(preview(dockerfile.format("tests") + starts("app"))) == [("error", "missing-module")]
    assert verdicts(preview(dockerfile.format("docs") + starts("app"))) == []


def test_the_installer_of_uv_is_known_and_not_fetched(index):
    native(index)
    install = "RUN rm /usr/bin/uv && curl -LsSf https://astral.sh/uv/install.sh | sh\n"
    dockerfile = (
        with_programs("curl", "sh") + install + "RUN /root/.local/bin/uv pip install -p /opt/venv/bin/python fast"
    )
    assert verdicts(preview(dockerfile + starts("fast"))) == MISSING


def test_onbuild_runs_in_the_stage_that_is_built_on_it(index):
    native(index)
    dockerfile = VENV.replace("base", "base AS parent", 1) + "ONBUILD RUN pip install fast" + starts("fast")
    assert verdicts(preview(dockerfile)) == [("error", "missing-module")]
    assert verdicts(preview(dockerfile + "FROM parent\n")) == MISSING


@pytest.mark.parametrize(
    ("stops", "cause", "works"),
    [
        ("pip install app", "externally managed", "pip install --break-system-packages app"),
        ("uv pip install app", "environment", "uv venv && uv pip install app"),
        ("python3 -m venv /v && source /v/bin/activate", "source", "python3 -m venv /v && . /v/bin/activate"),
        ("pip install --break-system-packages app==1 app==2", "app", "pip install --break-sys --no-cache app==1"),
        ("cd /absent && true", "/absent", "mkdir /absent && cd /absent"),
    ],
)
def test_a_build_that_would_stop_is_refused_and_its_mended_form_is_not(index, stops, cause, works):
    index.wheel("app", "1")
    image = Image().program(f"/usr/bin/{PYTHON}").link("/usr/bin/python3", PYTHON).set(PATH="/usr/bin")
    image.program("/usr/bin/uv").program("/usr/bin/dash").link("/bin/sh", "/usr/bin/dash")
    for path in (f"{PYTHON}/os.py", f"{PYTHON}/EXTERNALLY-MANAGED", "python3/dist-packages/pip/__init__.py"):
        image.add(f"/usr/lib/{path}", "x = 1\n")
    image.add("/usr/bin/pip", "#!/usr/bin/python3\nimport pip\n")
    written = image.write()
    error = preview(f"FROM base\nRUN {stops}\n", image=written, status=2)
    assert "line 2" in error
    assert cause in error
    assert verdicts(preview(f"FROM base\nRUN {works}\n", image=written)) == []


def test_requirements_in_utf16_are_read(index):
    native(index)
    Path("requirements.txt").write_text("fast==1\r\n", encoding="utf-16")
    assert verdicts(preview(VENV + "COPY . .\nRUN pip install -r requirements.txt" + starts("fast"))) == MISSING


@pytest.mark.parametrize(("written", "verdict"), [("/start.sh", "unproven"), ("/other.sh", "passed")])
def test_a_command_whose_text_a_step_computes_is_unproven(written, verdict):
    write({"start.sh": "#!/bin/sh\nexec python3\n"})
    steps = f"FROM base\nCOPY --chmod=755 start.sh /\nRUN ls /etc >> {written}\n"
    assert preview(steps + 'ENTRYPOINT ["/start.sh"]\n')["verdict"] == verdict
