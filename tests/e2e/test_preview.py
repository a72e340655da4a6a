"""`preview` against a local index, with real builds, pip and uv as the oracles."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest
from kit import IMGCHECK, ROOT, SYSTEM, Image, elf, imgcheck, run, scan, verdicts
from mock_index import Unseekable, sha256
from mock_registry import Request, Server
from previewing import (
    CP,
    MINOR,
    MISSING,
    MODULE,
    NEXT_CP,
    PYTHON,
    UV,
    VENV,
    base,
    native,
    preview,
    python_image,
    starts,
    write,
)


@pytest.mark.root
def test_a_preview_gives_the_findings_of_the_real_build(index, tmp_path_factory):
    native(index, requires=["helper>=1", "absent; python_version < '3'"], script="serve = fast:main")
    index.wheel("helper", "1.0", {"helper/__init__.py": "import dropped\n"})
    index.wheel("helper", "1.1", {"helper/__init__.py": "import lacking\n"}, stream=Unseekable)
    write({"requirements.txt": "fast==1\n", "app/main.py": "import fast, helper, left_out\n", "app/left_out.py": ""})
    write({".dockerignore": "**/left_*\nxdg_*\n"})
    dockerfile = f"""FROM localhost/preview-base AS build
COPY requirements.txt /
RUN python3 -m venv /opt/venv && . /opt/venv/bin/activate \\
 && pip install --no-cache-dir --no-compile --disable-pip-version-check -i {index.simple} -r requirements.txt
FROM localhost/preview-base
COPY --from=build /opt/venv /opt/venv
WORKDIR /app
COPY app .
ENV PATH=/opt/venv/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=cuda
CMD ["python", "main.py"]
"""
    store = tmp_path_factory.mktemp("store")
    image = python_image().write(store / "base")
    buildah = ["buildah", "--root", store / "graph", "--runroot", store / "run", "--storage-driver", "vfs"]
    run(
        *buildah,
        "tag",
        run(*buildah, "pull", "-q", "oci:base:image", cwd=store).stdout.strip(),
        "localhost/preview-base",
    )
    predicted = preview(dockerfile, image=image)
    built = f"oci:{store}/built:latest"
    run(*buildah, "build", "--isolation", "chroot", "--pull-never", "-t", built, ".")

    def told(report):
        return sorted((one["severity"], one["message"], one["fingerprint"]) for one in report["findings"])

    assert told(predicted) == told(scan(built))
    assert {rule for _, rule in verdicts(predicted)} == {"missing-library", "missing-module", "nvidia-variable"}
    assert not [check for check in predicted["skipped"] if check.startswith("line ")]


@pytest.mark.parametrize("uses_uv", [False, True])
def test_the_files_are_those_that_pip_takes(index, monkeypatch, uses_uv):
    tags = ["py3-none-any", "cp38-abi3-manylinux1_x86_64", f"{CP}-manylinux2014_x86_64"]
    tags += [f"{CP}-manylinux_2_28_x86_64", f"{CP}-manylinux_2_99_x86_64", f"{NEXT_CP}-linux_x86_64"]
    tags += [f"{CP}-musllinux_1_2_x86_64", f"{CP}-manylinux_2_34_aarch64"]
    for name, offered in {"a": tags, "b": tags[:2] + tags[4:], "c": tags[:1] + tags[4:]}.items():
        for tag in offered:
            index.wheel(name, "1", tag=tag)
    for name in "defg":
        for version in ("1.9", "1.10", "1.10.post1", "1.10.1+cu121", "2.0rc1", "2.0.dev3"):
            index.wheel(name, version)
        index.wheel(name, "3", requires_python=">=3.99")
        index.wheel(name, "4", yanked="")
    index.wheel("top", "1", requires=["g~=1.9,!=1.10.*", "c; extra == 'more'", "absent; extra == 'other'"])
    lines = ["A", "b==1.0 ; os_name == 'posix' and (python_version >= '3.9' or 'arm' in platform_machine)", "d"]
    lines += ["e<=1.10  # why", "f>=2.0.dev0,\\", "<4", "absent; sys_platform != 'linux'", "top[more]"]
    write({"requirements.txt": "\ufeff-r more/all.txt\r\n", "more/all.txt": "\r\n".join(lines)})
    pip = [sys.executable, "-m", "pip", "download", "-q", "--disable-pip-version-check", "--no-cache-dir", "-d", "out"]
    run(*pip, "-r", "requirements.txt")
    dockerfile = VENV + "COPY . .\nRUN pip install -r requirements.txt"
    if uses_uv:
        monkeypatch.setenv("PATH", f"{UV.parent}:/usr/bin")
        preview(dockerfile)
        # What uv chose is remembered, so the next preview asks for nothing but what it installs.
        for path in Path("xdg_cache_home").rglob("*.facts"):
            path.unlink()
    index.downloads()
    preview(dockerfile)
    assert index.downloads() == sorted(os.listdir("out"))


def test_a_long_search_is_left_to_uv_and_said_without_it(index, monkeypatch):
    for version in "12345":
        native(index, "fast", version, requires=[f"core=={version}"], needs=["libnuma.so.1"] if version == "1" else [])
        index.wheel("core", version)
    dockerfile = VENV + "RUN pip install core==1 fast" + starts("fast")
    assert "uv is not installed" in preview(dockerfile, status=2)
    assert verdicts(preview(dockerfile.replace("core==1", "core==3"))) == []
    monkeypatch.setenv("PATH", f"{UV.parent}:/usr/bin")
    assert verdicts(preview(dockerfile)) == MISSING
    assert "fast 2 needs core==2" in preview(VENV + "RUN pip install core==1 fast==2", status=2)


@pytest.mark.parametrize("lacking", ["absent", "core==9", "core>=9", "foreign==1"])
def test_a_newest_release_that_cannot_be_installed_does_not_stop_the_build(index, lacking):
    index.wheel("core", "1")
    index.wheel("foreign", "1", tag=f"{NEXT_CP}-manylinux2014_x86_64")
    index.wheel("middle", "1", requires=[lacking])
    index.wheel("top", "1")
    index.wheel("top", "2", requires=["middle==1"])
    run(sys.executable, "-m", "pip", "download", "-q", "--no-cache-dir", "-d", "out", "top")
    assert os.listdir("out") == ["top-1-py3-none-any.whl"]
    packages = preview(VENV + "RUN pip install top")["packages"]
    assert [one["version"] for one in packages if one["name"] in ("top", "middle")] == ["1"]
    assert lacking in preview(VENV + "RUN pip install core top==2", status=2)


def test_a_uv_project_gets_what_uv_installs(index):
    native(index, requires=["extra-only; extra == 'gpu'", "windows; os_name == 'nt'"])
    for name in ("extra-only", "windows", "linter", "unasked"):
        index.wheel(name, "1")
    project = f"""[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = []
optional-dependencies = {{gpu = ["fast[gpu]"], other = ["unasked"]}}\nscripts = {{serve = "app:main"}}
[dependency-groups]\ndev = ["linter"]\n[tool.uv]\npackage = true
[[tool.uv.index]]\nurl = "{index.simple}"\ndefault = true\n"""
    write({"pyproject.toml": project, "src/app/__init__.py": "import fast\ndef main(): pass\n"})
    options = ["--no-cache", "--python", "/usr/bin/python3", "--no-dev", "--extra", "gpu"]
    run(UV, "export", *options, "--no-emit-project", "-o", "pylock.toml")
    index.downloads()
    run(UV, "sync", "--frozen", "--no-install-project", *options)
    expected = index.downloads()
    start = (
        'FROM base\nWORKDIR /app\nCOPY *.toml uv.lock* ./\nCOPY src src\nENV PATH=/app/.venv/bin:$PATH\nCMD ["serve"]\n'
    )
    for command in ["uv sync --locked --no-dev --extra gpu", "rm uv.lock && uv sync --no-dev --extra gpu",
                    "uv venv && uv pip install -r pylock.toml && uv pip install --no-deps ."]:  # fmt: skip
        assert verdicts(preview(start + "RUN " + command, "--no-cache")) == MISSING
        assert index.downloads() == expected and len(expected) == 2
    report = preview(start + f"RUN uv sync --frozen --extra gpu --python 3.{MINOR + 1}", status=2)
    assert f"fast 1 has no wheel for CPython 3.{MINOR + 1}" in report


def test_after_a_bump_only_that_wheel_is_fetched(index):
    for version in "12":
        bumped = native(index, version=version, needs=["libnuma.so.1"] if version == "2" else [])
    other = index.wheel("other", "1")
    dockerfile = VENV + f"RUN pip install -i {index.url}/json other==1 fast==1" + starts("fast")
    assert verdicts(preview(dockerfile)) == [] and other in index.downloads()
    assert verdicts(preview(dockerfile)) == [] and index.seen == []
    assert verdicts(preview(dockerfile.replace("fast==1", "fast==2"))) == MISSING
    assert index.downloads() == [bumped]
    assert sorted(os.listdir()) == ["Dockerfile", "xdg_cache_home"]


def test_a_large_library_whose_size_comes_after_it_is_read(index):
    files = {"fast/__init__.py": "from . import _C", f"fast/{MODULE}": elf(needs=["libnuma.so.1"]) + bytes(33 << 20)}
    index.wheel("fast", "1", files | {"fast/bin/tool": "#!/bin/sh\n"}, stream=Unseekable)
    dockerfile = VENV + "RUN pip install fast==1"
    assert verdicts(preview(dockerfile + starts("fast"))) == MISSING
    assert verdicts(preview(dockerfile + f'\nCMD ["/opt/venv/lib/{PYTHON}/site-packages/fast/bin/tool"]')) == []


def test_what_stops_the_build_gives_its_cause(index):
    def cause(text, *flags):
        write({"r.txt": text})
        return preview(VENV + "COPY r.txt .\nRUN pip install -r r.txt", "--no-cache", *flags, status=2)

    good = index.wheel("good", "1")
    index.wheel("new", "1", tag=f"{NEXT_CP}-manylinux2014_x86_64")
    index.wheel("altered", "1", sha256="0" * 64)
    del index.files[index.wheel("lost", "1")]
    assert f"Dockerfile: line 5: there is no package absent at {index.host}" in cause("absent==1")
    assert "there is no good==2 at" in cause("good==2")
    assert f"new==1 has no wheel for CPython 3.{MINOR} on x86_64 with glibc 2." in cause("new==1")
    assert "does not match its hash" in cause("altered==1")
    assert "does not have it" in cause("lost==1")
    assert "is not among those that the requirements give" in cause(f"good==1 --hash=sha256:{'1' * 64}")
    assert "is not a requirement" in cause("good=1")
    assert "absent.txt is not in the build context" in preview("FROM base\nCOPY absent.txt .", status=2)
    write({"r.txt": f"good==1 \\\n  --hash=sha256:{sha256(index.files[good])}"})
    assert preview(VENV + "COPY r.txt .\nRUN pip install -r r.txt")["skipped"] == []
    index.stop()
    assert "refused" in cause("good==1", "--registry-timeout", "1")
    assert "refused" in preview(VENV + "RUN pip install new || true", "--registry-timeout", "1", status=2)


@pytest.mark.parametrize(
    ("secret", "version"),
    [
        ("id=pin", "1"),
        ("id=PIN", "2"),
        ("id=PIN,src=pin", "1"),
        ("id=pin,env=PIN", "2"),
        ("id=pin,type=env,src=PIN", "2"),
    ],
)
def test_a_secret_comes_from_where_buildkit_takes_it(index, monkeypatch, secret, version):
    index.wheel("good", "1")
    index.wheel("good", "2")
    write({"pin": "good==1"})
    monkeypatch.setenv("PIN", "good==2")
    step = f"RUN --mount=type=secret,{secret.split(',')[0]},target=/pin pip install -r /pin"
    report = preview(VENV + step + starts("good"), "--secret", secret)
    assert [one["version"] for one in report["packages"] if one["name"] == "good"] == [version]


def test_credentials_are_used_and_never_shown_or_stored(index):
    index.wheel("good", "1")
    index.login = "me:hunter22"
    install = "pip install good==1"
    assert "needs a password" in preview(f"{VENV}RUN {install}", status=2)
    assert "refused the user name" in preview(f"{VENV}RUN {install} -i http://me:x@{index.host}/simple", status=2)
    write({"token": "hunter22", "netrc": "machine 127.0.0.1 login me password hunter22\n"})
    secrets = ["--secret", "id=token,src=token", "--secret", "id=netrc,src=netrc", "--build-arg", "TOKEN=hunter22"]
    for number, step in enumerate([
        f"ARG TOKEN\nRUN {install} --index-url http://me:$TOKEN@{index.host}/simple",
        f"RUN pip config set global.index-url http://me:hunter22@{index.host}/simple && {install}",
        f"RUN --mount=type=secret,id=token {install} -i http://me:$(cat /run/secrets/token)@{index.host}/simple",
        f"RUN --mount=type=secret,id=netrc,target=/root/.netrc {install}",
    ]):  # fmt: skip
        report = preview(VENV + step + starts("good"), *secrets, "--cache-dir", f"cache/{number}")
        assert report["findings"] == report["skipped"] == [] and "hunter22" not in json.dumps(report)
    assert not [path for path in Path("cache").rglob("*.*") if b"hunter22" in path.read_bytes()]


@pytest.mark.parametrize(
    ("step", "severity", "listed"),
    [
        ("RUN make install", "warning", "what `make` does"),
        ("RUN python -c 'import os; os.makedirs(\"/data\")'", "error", "what `python` does"),
        ("RUN python -c 'import os; os.system(\"make\")'", "warning", "what `python` does"),
        ("RUN npm ci", "error", "what `npm` does"),
        ("WORKDIR /src\nRUN echo all: > Makefile && make -j$(nproc)", "error", "what `make` does"),
        ("FROM base AS build\nRUN cmake .\nFROM main\nCOPY --from=build /out/ /usr/lib/", "warning", "`cmake`"),
        ("FROM base AS build\nRUN cmake .\nFROM main\nCOPY --from=build /out/ /srv/docs/", "error", "`cmake`"),
        ("FROM base AS unused\nRUN cmake .\nFROM main", "error", None),
        ("RUN curl -o /srv/weights.bin https://example.com/w", "error", "what `curl` downloads"),
        ("RUN if grep -q x /etc/passwd; then touch /a; fi", "error", "whether `touch` runs"),
        ("RUN if grep -q x /etc/passwd; then pip uninstall -y pip; fi", "error", "whether `pip` runs"),
        ('RUN if [ "$(uname -m)" = aarch64 ]; then make; fi; rm -rf /tmp/* && ls', "error", None),
    ],
)
def test_an_error_that_an_unknown_step_might_cure_is_a_warning(index, step, severity, listed):
    native(index)
    report = preview(VENV.replace("base", "base AS main") + "RUN pip install fast==1\n" + step + starts("fast"))
    assert verdicts(report) == [(severity, "missing-library")]
    assert [listed in check for check in report["skipped"]] == ([True] if listed else [])


def test_files_that_steps_make_count(index):
    native(index)
    Path("libnuma.so.1.0").write_bytes(elf("libnuma.so.1"))
    write(
        {
            "setup.sh": "#!/bin/sh\nset -e\nmkdir -p /opt/x && mv libnuma* /opt/x\n"
            "cd /opt/x\nln -s libnuma.so.1.0 libnuma.so.1\n"
        }
    )
    dockerfile = VENV + "COPY libnuma* setup.sh /\nRUN pip install fast==1 && sh setup.sh" + starts("fast")
    assert verdicts(preview(dockerfile)) == [("error", "library-off-path")]
    dockerfile += "RUN cat <<EOF > /etc/ld.so.conf.d/x.conf && ldconfig\n/opt/x\nEOF\n"
    assert verdicts(preview(dockerfile, "--runtime", "gke")) == []
    assert verdicts(preview(dockerfile + "RUN pip uninstall -y fast")) == [("error", "missing-module")]
    dockerfile += "RUN useradd -m app && chmod -R go-rwx /opt/venv\nUSER app\n"
    assert verdicts(preview(dockerfile + 'CMD ["/opt/venv/bin/python"]')) == [("error", "permission-denied")]


def test_apt_installs_from_the_images_sources(index):
    native(index)
    alternative = f"update-alternatives --install {SYSTEM}/libnuma.so.1 numa \\\n /opt/numa/libnuma.so.1 10"
    index.deb("libnuma1", "1:1.0", {"/opt/numa/libnuma.so.1": elf("libnuma.so.1")}, "Provides: numa\n", alternative)
    index.deb("libnuma1", "2.0", {})
    index.deb("tools", "1", {}, "Depends: gone | numa\nRecommends: extras\n")
    index.deb("extras", "1", {})
    image = base(f"# main\ndeb [arch=amd64] {index.url}/debian s main\n")
    dockerfile = VENV + "RUN pip install fast==1" + starts("fast") + "RUN apt-get update && apt-get install -y "
    assert verdicts(preview(dockerfile + "extras", image=image)) == MISSING
    index.downloads()
    report = preview(dockerfile + "--no-install-recommends tools", "--no-cache", image=image)
    assert report["findings"] == report["skipped"] == []
    assert [name for name in index.downloads() if ".deb" in name] == ["libnuma1_1:1.0.deb", "tools_1.deb"]
    assert "have no package absent" in preview(dockerfile + "absent", image=image, status=2)
    # With no sources, the table of suppliers says what a package holds.
    assert verdicts(preview(dockerfile + "libnuma1")) == []
    assert verdicts(preview(dockerfile + "curl")) == [("warning", "missing-library")]


@pytest.mark.parametrize("template", ["github-pull-request.yml", "gitlab-merge-request.yml"])
def test_a_template_keeps_one_comment_up_to_date(index, monkeypatch, tmp_path_factory, template):
    comments = []

    def forge(request):
        if request.command != "GET":
            assert request.path.endswith("/7") == (request.command != "POST") == bool(comments)
            comments[:] = [json.loads(request.body) | {"id": 7, "user": {"type": "Bot"}}]
        return request.answer(200, json.dumps(comments).encode())

    monkeypatch.setattr(Request, "do_PATCH", Request.do_GET, raising=False)
    server = Server(forge)
    native(index)
    script = textwrap.dedent((ROOT / "ci/templates" / template).read_text().split(" |\n", 1)[1])
    Path("tools").mkdir()
    Path("tools/imgcheck").symlink_to(ROOT)
    run("git", "init")
    healthy, broken = VENV + starts("os"), VENV + "RUN pip install fast==1" + starts("fast")
    for text, status, said in [(healthy, 0, ""), (broken, 1, "libnuma"), (healthy, 0, "gone")]:
        write({"Dockerfile": text})
        run("git", "add", "Dockerfile")
        run("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "change")
        if said:
            folder = tmp_path_factory.mktemp("runner")
            variables = {"ARGUMENTS": f"--base {base()}", "PATH": f"{Path(IMGCHECK).parent}:/usr/bin", "TMPDIR": folder}
            variables |= {"RUNNER_TEMP": folder, "GITHUB_STEP_SUMMARY": folder / "summary", "PULL_REQUEST": "1"}
            variables |= dict.fromkeys(["GITHUB_API_URL", "CI_API_V4_URL"], server.url)
            variables |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": "HEAD^"}
            result = run("bash", "-eo", "pipefail", "-c", script, env=os.environ | variables, check=False)
            assert result.returncode == status and said in comments[0]["body"], result.stderr
    server.stop()


def init(*flags, status=0):
    image = Image(["/bin/sh"]).program(f"/usr/bin/{PYTHON}").link("/usr/bin/python3", PYTHON).set(PATH="/usr/bin")
    image.add(f"/usr/lib/{PYTHON}/os.py").add(f"/usr/lib/{PYTHON}/ensurepip/__init__.py")
    image.add("/etc/apt/sources.list", f"deb {os.environ['PIP_INDEX_URL'].replace('simple', 'debian')} s main\n")
    result = imgcheck("init", "--base", image.write(), "--no-jit", "--output", "-", *flags, status=status)
    return result.stderr if status else result.stdout


@pytest.mark.parametrize("file", ["requirements.txt", "pyproject.toml", "uv.lock"])
def test_init_reads_the_project_and_adds_what_its_wheels_need(index, file):
    native(index)
    index.wheel("uv", "0.13.15", script="uv = uv:main")
    index.deb("libnuma1", "1", {f"{SYSTEM}/libnuma.so.1": elf("libnuma.so.1")})
    project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["fast>=1"]\n'
    write({file: "fast\n"} if file == "requirements.txt" else {"pyproject.toml": project})
    if file == "uv.lock":
        run(UV, "lock", "--no-cache", "--python", "/usr/bin/python3", "--default-index", index.simple)
    dockerfile = init()
    assert "--no-install-recommends libnuma1" in dockerfile and ("uv sync" in dockerfile) == (file == "uv.lock")
    write({"Dockerfile": dockerfile})
    report = json.loads(imgcheck("preview", "--entrypoint", '["python", "-c", "import fast"]', "--format=json").stdout)
    assert report["images"][0]["findings"] == report["images"][0]["skipped"] == []
    assert "jax" in init("--framework", "jax", "--requirements", file, status=2)


def test_init_previews_what_included_files_ask_for(index):
    native(index)
    index.deb("libnuma1", "1", {f"{SYSTEM}/libnuma.so.1": elf("libnuma.so.1")})
    write({"requirements.txt": "-r deps/gpu.txt\n", "deps/gpu.txt": "-r ../base.txt\n", "base.txt": "fast\n"})
    assert "--no-install-recommends libnuma1" in init()


def test_init_judges_a_release_that_it_does_not_know_by_its_wheels(index):
    miniature_torch(index, "2.14.0", 13, ["sm_80"])
    index.wheel("numpy", "2")
    flags = ["--framework", "torch", "--release", "2.14"]
    assert "'torch==2.14.*'" in init(*flags, "--gpu", "A100")
    assert "V100" in init(*flags, "--gpu", "V100", status=2)
    assert "580" in init(*flags, "--driver", "535", status=2)
    index.wheel("torch", "2.13.0", tag="cp39-cp39-linux_x86_64")
    assert f"has no wheel for CPython 3.{MINOR}" in init(*flags[:3], "2.13", status=2)


def miniature_torch(index, version, cuda, code):
    files = {
        "torch/version.py": f"__version__ = '{version}'\ncuda = '{cuda}.0'\n",
        "torch/lib/libtorch_global_deps.so": elf("libtorch_global_deps.so"),
        "torch/lib/libtorch_cuda.so": elf("libtorch_cuda.so", code=code),
        f"torch/{MODULE}": elf(needs=["libtorch_cuda.so"], rpath="$ORIGIN/lib"),
        "torch/data": os.urandom(cuda << 18),
    }
    index.wheel("torch", version, files)


def test_diff_of_two_previews_tells_what_a_bump_costs(index):
    for folder, version, cuda, code in [("old", "2.5.1", 12, ["sm_70", "sm_80"]), ("new", "2.9.0", 13, ["sm_80"])]:
        miniature_torch(index, version, cuda, code)
        write({f"{folder}/gpu.Dockerfile": f'{VENV}RUN pip install torch=={version}\nCMD ["python"]'})
    flags = ["-f", "gpu.Dockerfile", "--base", base(), "--gpu", "V100", "--format", "markdown"]
    comment = imgcheck("diff", "preview:old", "preview:new", *flags, status=1).stdout.replace("\\", "")
    for part in ["PyTorch 2.9.0 for CUDA 13.0", "| 580.", "GPUs lost: sm_70 (V100)", "size of", "gpu-unsupported"]:
        assert part in comment
    imgcheck("diff", "preview:new", "preview:old", *flags, status=0)


def test_a_bump_that_drops_a_name_is_seen_before_it_is_built(index):
    index.wheel("demo", "4", {"demo/__init__.py": "from hub import Folder\n"}, requires=["hub"])
    index.wheel("hub", "0.21", {"hub/__init__.py": "class Folder: pass\n"})
    index.wheel("hub", "1.2", {"hub/__init__.py": "kept = 1\n"})
    assert verdicts(preview(f"{VENV}RUN pip install demo hub==0.21{starts('demo')}")) == []
    assert verdicts(preview(f"{VENV}RUN pip install demo hub{starts('demo')}")) == [("error", "missing-name")]


def test_a_preview_is_judged_as_it_is_deployed(index):
    write({"compose.yaml": "services:\n  app:\n    build: .\n    command: python -c 'import absent'\n"})
    assert verdicts(preview(VENV + starts("os"))) == []
    assert ("error", "missing-module") in verdicts(preview(VENV + starts("os"), "--deployment", "compose.yaml"))


def test_a_preview_judges_only_the_services_of_the_profile(index):
    service = "  {0}:\n    build: .\n    gpus: all\n    profiles: [{0}]\n    command: python -c 'import {1}'\n"
    write({"compose.yaml": "services:\n" + service.format("debug", "absent") + service.format("serve", "os")})
    for profile, found in (("serve", []), ("debug", [("error", "missing-module")])):
        assert verdicts(preview(VENV + starts("os"), "--deployment", "compose.yaml", "--profile", profile)) == found
