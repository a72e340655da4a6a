"""How far the doubt of a step reaches, and the files that one step leaves for the next."""

from pathlib import Path

import pytest
from kit import elf, run, verdicts
from previewing import (
    LOWERED,
    MISSING,
    PYTHON,
    UV,
    VENV,
    native,
    preview,
    setup_script,
    small_python_image,
    starts,
    versions,
    write,
)

SYSTEM = "/usr/lib/x86_64-linux-gnu"
BUILT = "WORKDIR /src\nRUN cmake --build .\n"


@pytest.mark.parametrize(
    ("step", "found"),
    [
        (BUILT + f"RUN ln -s /src/lib/* {SYSTEM}/ && cp /src/*.so {SYSTEM}", MISSING),
        (f"RUN wget -P /got https://files.invalid/libcublas.so.12 && cp /got/* {SYSTEM}", LOWERED),
        ("RUN cp $(hostname) /models", MISSING),
        (f"RUN cp $(hostname) {SYSTEM}", LOWERED),
        ("RUN cp /etc/a $(hostname)", LOWERED),
        ("RUN find /etc -mtime 1 -exec sed -i s/a/b/ {} +", MISSING),
        (f"RUN find /etc -mtime 1 -exec cp {{}} {SYSTEM} ';'", LOWERED),
        ("RUN ls /etc | xargs -r chmod a+r", MISSING),
        ("RUN curl -o $(mktemp -d)/a https://files.invalid/a", MISSING),
        ("RUN curl https://sh.rustup.rs | sh -s -- -y && . ~/.cargo/env", MISSING),
        ("RUN curl https://files.invalid/setup | sh", LOWERED),
        ("WORKDIR /src\nRUN touch setup.py && python setup.py build_ext --inplace", MISSING),
        ("RUN dnf config-manager --enable crb && yum-config-manager --add-repo x", MISSING),
        ("RUN dnf install -y $(hostname)", LOWERED),
        ("RUN wget https://files.invalid/a && if command -v fetch-it; then fetch-it; fi", MISSING),
        ("RUN tar xf a.tar -C /usr/bin && if command -v fetch-it; then fetch-it; fi", LOWERED),
        (f"RUN if hostname; then touch {SYSTEM}/a && ldconfig && mkdir /new; fi", MISSING),
        (f"RUN touch {SYSTEM}/libcublas.so.12 && if hostname; then rm {SYSTEM}/libcublas*; fi", LOWERED),
        ("RUN tar xf a.tar -C /src && cd /src/a && ./configure && make install", MISSING),
        ("RUN tar xf a.tar -C /src && cd /src/a && make install", LOWERED),
        ("RUN wget https://files.invalid/a && if [ -d /absent ]; then fetch-it; fi", MISSING),
        ("RUN tar xf a.tar -C /absent && if [ -d /absent/b ]; then fetch-it; fi", LOWERED),
    ],
)
def test_only_a_step_that_can_bring_cublas_lowers_its_absence(index, step, found):
    native(index, needs=["libcublas.so.12"])
    assert verdicts(preview(VENV + f"RUN mkdir -p {SYSTEM} && pip install fast\n{step}" + starts("fast"))) == found


def image_with(files):
    image = small_python_image().program("/usr/bin/chmod")
    for path, text in files.items():
        image.add(path, text)
    return image.write()


OPENS_UP = '#!/bin/bash\nfor d in "$@"; do\n  find "$d" ! -perm -g+rwX -exec chmod g+rwX -- {} +\ndone\n'


@pytest.mark.parametrize(("script", "found"), [(OPENS_UP, MISSING), ("#!/bin/sh\npip install $1 more\n", LOWERED)])
def test_a_script_of_the_base_is_followed(index, script, found):
    native(index)
    image = image_with({"/usr/bin/prepare": script})
    assert verdicts(preview(VENV + "RUN pip install fast && prepare /opt" + starts("fast"), image=image)) == found


@pytest.mark.parametrize(("opened", "severity"), [("/app", "warning"), ("/data", "error")])
def test_a_change_of_modes_that_is_not_known_lowers_a_denial_where_it_reaches(opened, severity):
    steps = "FROM base\nRUN mkdir /app /data && cp /usr/bin/python3 /app/main && chmod 700 /app\n"
    steps += f'RUN prepare {opened}\nUSER 1000\nCMD ["/app/main"]\n'
    report = preview(steps, image=image_with({"/usr/bin/prepare": OPENS_UP}))
    assert verdicts(report) == [(severity, "permission-denied")]


PROJECT = {"src/setup.py": setup_script("app", "install_requires=['fast']"), "src/app.py": "import fast\n"}


@pytest.mark.parametrize(
    "builds", ["python -m build -w", "python setup.py bdist_wheel", "uv build -o dist", "pip wheel -w dist ."]
)
def test_a_wheel_that_one_stage_builds_is_installed_by_the_next(index, builds):
    native(index)
    write(PROJECT)
    steps = VENV.replace("base", "base AS first", 1) + f"COPY src /src\nWORKDIR /src\nRUN {builds}\n"
    steps += VENV + "COPY --from=first /src/dist /wheels\nRUN pip install /wheels/*.whl"
    assert verdicts(preview(steps + starts("app"))) == MISSING


def test_a_built_wheel_may_have_another_name_than_was_foreseen(index):
    native(index)
    write(PROJECT)
    steps = "COPY src /src\nRUN cd /src && python -m build && pip install fast dist/app-1.dev3-cp3-abi3-linux.whl"
    assert verdicts(preview(VENV + steps + starts("fast, app"))) == [*MISSING, ("warning", "missing-module")]


def test_a_pattern_also_stands_for_the_wheels_that_were_not_seen(index):
    write(PROJECT)
    native(index, needs=())
    steps = VENV + "COPY src /src\nRUN pip wheel -w /wheels /src{} && pip install /wheels/*.whl" + starts("app, other")
    assert verdicts(preview(steps.format(""))) == [("error", "missing-module")]
    unseen = " && tar xf more.tar -C /wheels"
    assert verdicts(preview(steps.format(unseen))) == [("warning", "missing-module")]


@pytest.mark.parametrize(("name", "found"), [("tensorrt", LOWERED), ("built", MISSING)])
def test_a_source_package_that_is_named_for_nvidias_libraries_may_bring_them(index, name, found):
    native(index, needs=["libnvinfer.so.10"])
    index.source(
        name,
        "1",
        {
            "pyproject.toml": '[build-system]\nbuild-backend = "stub"',
            "PKG-INFO": f"Metadata-Version: 2.2\nName: {name}\nVersion: 1\n",
        },
    )
    steps = f"RUN pip install fast {name}\nENV LD_LIBRARY_PATH=/opt/venv/lib/{PYTHON}/site-packages/{name}"
    assert [one for one in verdicts(preview(VENV + steps + starts("fast"))) if one[0] != "note"] == found


@pytest.mark.parametrize("installs", ["dpkg -i", "apt-get install -y"])
def test_a_downloaded_deb_is_read(index, installs):
    native(index)
    index.deb("libnuma1", "1", {f"{SYSTEM}/libnuma.so.1": elf("libnuma.so.1")})
    steps = VENV + f"RUN pip install fast && wget {index.url}/debian/{{}} && {installs} ./*.deb" + starts("fast")
    assert verdicts(preview(steps.format("libnuma1_1.deb"))) == []
    assert verdicts(preview(steps.format("absent_1.deb"))) == LOWERED


def test_apt_uses_a_source_that_a_step_adds(index):
    native(index)
    index.deb("numa", "1", {f"{SYSTEM}/libnuma.so.1": elf("libnuma.so.1")})
    image = image_with({"/etc/os-release": "ID=debian\nVERSION_CODENAME=s\n"})
    adds = f'add-apt-repository -y "deb {index.url}/debian $(lsb_release -cs) main"'
    report = preview(VENV + f"RUN {adds} && apt-get install -y numa && pip install fast" + starts("fast"), image=image)
    assert report["findings"] == report["skipped"] == []


def test_a_sourced_script_fetches_the_revision_that_it_is_given(index, files_url):
    native(index)
    write({f"served/{path}": text for path, text in PROJECT.items()})
    for line in ("init -q", "add .", "commit -qm first", "tag v1", "update-server-info"):
        run("git", "-C", "served/src", "-c", "user.name=test", "-c", "user.email=test@localhost", *line.split())
    Path("get.sh").write_text('git init\ngit remote add origin "$1"\ngit fetch origin "$2"\ngit checkout FETCH_HEAD\n')
    steps = f"COPY get.sh /\nWORKDIR /app\nRUN . /get.sh {files_url}/src/.git v1 && pip install ."
    assert verdicts(preview(VENV + steps + starts("app"))) == MISSING


def test_an_installed_package_gives_way_as_it_does_for_uv(index, monkeypatch):
    for version in ("1", "2"):
        index.wheel("kernels", version)
        index.wheel("bystander", version)
        index.wheel("frame", version, requires=[f"kernels=={version}", "bystander"])
    script = setup_script("late", "install_requires=['frame', 'kernels>=2']")
    index.source("late", "1", {"setup.py": script, "late.py": ""})
    monkeypatch.setenv("PATH", f"{UV.parent}:/usr/bin")
    report = preview(VENV + "RUN pip install frame==1 bystander==1 && pip install late==1" + starts("late"))
    assert versions(report) == {"late": "1", "frame": "2", "kernels": "2", "bystander": "1"}


def test_uv_leaves_out_the_extra_that_it_is_told_to(index):
    index.wheel("one", "1")
    index.wheel("two", "1")
    project = '[project]\nname = "app"\nversion = "1"\n[project.optional-dependencies]\na = ["one"]\nb_c = ["two"]\n'
    write({"pyproject.toml": project})
    steps = "FROM base\nCOPY . .\nRUN uv sync --all-extras --no-extra b_c\nENV PATH=/.venv/bin"
    assert versions(preview(steps + starts("one"))) == {"one": "1"}


@pytest.mark.parametrize(
    ("shell", "guard", "root"),
    [
        ('"bash", "--login", "-c"', "", "/own"),
        ('"bash", "-c"', "", "/opt/venv"),
        ('"bash", "-lc"', '[ -z "$PS1" ] && return\n', "/opt/venv"),
        ('"bash", "-ic"', '[ -z "$PS1" ] && return\n', "/own"),
    ],
)
def test_a_step_installs_where_its_shells_profile_leads(index, shell, guard, root):
    index.wheel("app", "1")
    image = image_with({"/root/.profile": ". ~/.bashrc\nmesg n\n", "/root/.bashrc": guard + "alias l=ls\n"})
    steps = "ENV HOME=/root\nRUN python -m venv /own && echo '. /own/bin/activate' >> ~/.bashrc\n"
    report = preview(VENV + steps + f"SHELL [{shell}]\nRUN pip install app" + starts("os"), image=image)
    assert [one["root"] for one in report["packages"] if one["name"] == "app"] == [f"{root}/lib/{PYTHON}/site-packages"]
    assert report["skipped"] == []


def test_a_tool_that_an_unknown_step_unpacks_may_be_called_by_its_path(index):
    native(index)
    steps = "RUN rm /usr/bin/uv && tar xf uv.tar -C /tools && /tools/uv pip install -p /opt/venv/bin/python fast"
    assert verdicts(preview(VENV + steps + starts("fast"))) == MISSING


def test_pip_leaves_out_of_a_prefix_what_its_own_python_has(index):
    index.wheel("shared", "1")
    index.wheel("app", "1", requires=["shared"])
    steps = VENV.replace("base", "base AS first", 1) + "RUN {}pip install --prefix /out app\n"
    steps += VENV + "COPY --from=first /out /opt/venv" + starts("app, shared")
    assert verdicts(preview(steps.format("pip install shared && "))) == [("error", "missing-module")]
    assert verdicts(preview(steps.format(""))) == []


def test_a_project_that_depends_on_a_url_leaves_no_doubt(index):
    url = f"{index.url}/files/{native(index)}"
    write({"src/setup.py": setup_script("app", f"install_requires=['fast @ {url}']"), "src/app.py": "import fast\n"})
    report = preview(VENV + "COPY src /src\nRUN pip install /src" + starts("app"))
    assert (verdicts(report), report["skipped"]) == (MISSING, [])


def test_a_source_archive_that_a_step_builds_is_installed(index):
    native(index)
    write(PROJECT)
    steps = "COPY src /src\nRUN cd /src && python setup.py sdist && pip install dist/*.tar.gz"
    assert verdicts(preview(VENV + steps + starts("app"))) == MISSING


@pytest.mark.parametrize(("flag", "severity"), [("", "warning"), ("--no-deps", "error")])
def test_what_a_source_package_needs_is_in_doubt_only_if_it_would_be_installed(index, flag, severity):
    index.source("app", "1", {"setup.py": setup_script("app", "install_requires=needs()"), "app.py": "import more"})
    assert verdicts(preview(VENV + f"RUN pip install {flag} app" + starts("app"))) == [(severity, "missing-module")]


def test_the_folders_above_a_cache_mount_go_with_it():
    steps = "FROM base\nRUN useradd -m app\nUSER app\nRUN --mount=type=cache,target=/home/app/.cache/uv true\n"
    assert verdicts(preview(steps + "RUN mkdir -p ~/.cache/models\n")) == []
    assert "may not make" in preview(steps + "RUN mkdir -p /home/other\n", status=2)
