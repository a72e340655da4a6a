"""The model of Apptainer, beside the real one. Each image is converted and run, and both forms are scanned."""

import json
import re
import shutil
from pathlib import Path

import pytest
import scenes as s
from kit import IMGCHECK, ROOT, SITE, SYSTEM, Image, Owned, elf, imgcheck, scan, verdicts
from test_validate import STAND_IN, libraries_of

pytestmark = pytest.mark.root
DRIVER = "/.singularity.d/libs"
PYTHON = Path("/usr/bin/python3").resolve()
USER_SITE = f".local/lib/{PYTHON.name}/site-packages"
# cuInit of the host's driver gives 0, and that of any copy in an image fails.
HOST_DRIVER = elf("libcuda.so.1", defines=["cuInit"])
TOOLS = ["/bin/sh", "/bin/sed", "/bin/mkdir", "/bin/chmod", "/usr/bin/env", "/usr/bin/id", "/usr/bin/setpriv"]


@pytest.fixture(autouse=True)
def host_driver(apptainer):
    apptainer.use_driver(HOST_DRIVER)


def server(path="/app/server", needs=()):
    image = Image(TOOLS).add("/usr/sbin/ldconfig", Path("/sbin/ldconfig").read_bytes()).link("/sbin", "usr/sbin")
    image.add("/etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n").add("/app", None)
    image.add("/etc/group", "root:x:0:\napp:x:1000:\n")
    image.program(path, needs=["libcuda.so.1", *needs], uses=["cuInit"], main="return cuInit();")
    return image.starts(path)


def script(text, first_line="#!/bin/sh\n"):
    return server().add("/start.sh", f"{first_line}{text}\nexec /app/server\n").starts("/start.sh")


def configured(image, **settings):
    image.settings |= settings
    return image


def python(*arguments, **files):
    image = Image(["/bin/sh", str(PYTHON)]).link("/usr/bin/python3", PYTHON.name)
    library = Path(f"/usr/lib/{PYTHON.name}")
    for name in ("os.py", *(f"encodings/{one}.py" for one in ("__init__", "aliases", "ascii", "utf_8"))):
        image.add(str(library / name), (library / name).read_bytes())
    image.add(f"{library}/lib-dynload", None).add("/etc/debian_version", "12\n")
    image.add("/app/main.py", "import model\n")
    for path, content in files.items():
        image.add(path, content)
    return image.starts("python3", *(arguments or ["/app/main.py"]))


def uncached():
    image = server(needs=["libx.so.1"]).library("/opt/x/libx.so.1")
    return image.add("/etc/ld.so.conf.d/x.conf", "/opt/x\n")


def with_own_driver(folder):
    """A library that stands for one of the image's own, and does not work."""
    header = Path("fails.h")
    header.write_text("int cuInit(void) { return 1; }")
    library = elf("libcuda.so.1", flags=["-include", str(header.resolve())], strings=["x" * 2_000_000])
    return (
        server().add(f"{folder}/libcuda.so.535.54.03", library).link(f"{folder}/libcuda.so.1", "libcuda.so.535.54.03")
    )


SWITCH = "setpriv --reuid app /app/server"
EDITABLE = f"/usr/local/lib/{PYTHON.name}/dist-packages/model.pth"

# Each has the rule that objects, and words of that finding.
BROKEN = {
    "path replaced": (lambda: script("export LD_LIBRARY_PATH=/app"), "driver-unavailable", DRIVER),
    "variables cleared": (lambda: server().starts("env", "-i", "/app/server"), "driver-unavailable", DRIVER),
    "stale cache": (lambda: uncached().set(LD_LIBRARY_PATH="/app"), "library-off-path", "does not rebuild"),
    "relative command": (
        lambda: configured(server().starts("./server"), WorkingDir="/app"), "missing-command", "ignores WORKDIR"),
    "relative script": (
        lambda: configured(python("main.py", **{"/app/model.py": ""}), WorkingDir="/app"),
        "missing-command", "ignores WORKDIR"),
    "relative path": (
        lambda: configured(uncached().set(LD_LIBRARY_PATH="x"), WorkingDir="/opt"),
        "library-off-path", "ignores WORKDIR"),
    "module in WORKDIR": (
        lambda: configured(python("-c", "import model", **{"/app/model.py": ""}), WorkingDir="/app"),
        "missing-module", "PYTHONPATH"),
    "module nowhere": (lambda: python("-c", "import model"), "missing-module", "no such module"),
    "ldconfig": (lambda: script("set -e\nldconfig"), "unwritable-directory", "read-only"),
    "mkdir": (lambda: script("set -e\nmkdir /app/logs"), "unwritable-directory", "read-only"),
    "chmod": (lambda: script("chmod +x /app/server || exit 1"), "unwritable-directory", "read-only"),
    "sed": (lambda: script("set -e\nsed -i s/a/b/ /etc/passwd"), "unwritable-directory", "read-only"),
    "program in /tmp": (lambda: server("/tmp/imgcheck-build/server"), "missing-command", "host's /tmp"),
    "library in /var/tmp": (
        lambda: server(needs=["libx.so.1"]).library("/var/tmp/imgcheck-x/libx.so.1")
        .set(LD_LIBRARY_PATH="/var/tmp/imgcheck-x"), "missing-library", "host's /var/tmp"),
    "editable in /tmp": (
        lambda: python(**{EDITABLE: "/tmp/imgcheck-src\n", "/tmp/imgcheck-src/model.py": ""}),
        "missing-module", "host's /tmp"),
    "root's packages": (lambda: python(**{f"/root/{USER_SITE}/model.py": ""}), "missing-module", "PYTHONUSERBASE"),
    "ENV HOME": (
        lambda: python(**{f"/opt/me/{USER_SITE}/model.py": ""}).set(HOME="/opt/me"), "missing-module", "not /opt/me"),
    "another user": (lambda: server().starts(*SWITCH.split()), "permission-denied", "cannot become app"),
    "driver in ENV": (
        lambda: with_own_driver("/opt/driver").set(LD_LIBRARY_PATH="/opt/driver"), "baked-driver", "hides the host's"),
    "compat in ENV": (
        lambda: with_own_driver("/usr/local/cuda/compat").set(LD_LIBRARY_PATH="/usr/local/cuda/compat"),
        "compat-driver", "forced ahead"),
}  # fmt: skip

HEALTHY = {
    "plain": server,
    "path extended": lambda: script('export LD_LIBRARY_PATH="/app:$LD_LIBRARY_PATH"'),
    "path extended under set -u": lambda: script("set -u\nexport LD_LIBRARY_PATH=/app:$LD_LIBRARY_PATH A=$USER"),
    "path from ENV": lambda: uncached().set(LD_LIBRARY_PATH="/opt/x"),
    "ldconfig may fail": lambda: script("set -e\nldconfig || true"),
    "ldconfig only asked": lambda: script("set -e\nldconfig --version"),
    "writes at home": lambda: script('set -e\nmkdir -p "$HOME/a" /tmp/. b\n: > b/log'),
    "changes directory": lambda: configured(server().starts("sh", "-c", "cd /app && ./server"), WorkingDir="/app"),
    "standard directories": lambda: server("/usr/local/bin/server").starts("server").set(PATH="/opt/bin"),
    "no #! line": lambda: script("", first_line=""),
    "USER is ignored": lambda: configured(server(), User="absent"),
    "switches only as root": lambda: script(f'if [ "$(id -u)" = 0 ]; then exec {SWITCH}; fi'),
    "health check is ignored": lambda: configured(server(), Healthcheck={"Test": ["CMD", "absent"]}),
    "NVIDIA's variables": lambda: server().set(
        NVIDIA_DRIVER_CAPABILITIES="utility", NVIDIA_REQUIRE_CUDA="cuda>=99.0", NVIDIA_VISIBLE_DEVICES="void"),
    "driver in the system": lambda: with_own_driver(SYSTEM).set(LD_LIBRARY_PATH="/app"),
    "PYTHONUSERBASE": lambda: python(**{f"/opt/me/{USER_SITE}/model.py": ""}).set(PYTHONUSERBASE="/opt/me/.local"),
    "PYTHONPATH": lambda: python("-c", "import model", **{"/app/model.py": ""}).set(PYTHONPATH="/app"),
    "awkward words": lambda: configured(
        server().starts("-c", "x='$a' y=\"\\\\\"\n`:` exec /app/server"), Entrypoint=["/bin/sh"]),
    "awkward values": lambda: uncached().set(A='say "hi" \\ $B', LD_LIBRARY_PATH="/opt/x"),
}  # fmt: skip


def judged(target, *flags):
    return scan(target, "--runtime", "apptainer", "--driver", "580.95", *flags)


def said(report):
    return [(one["severity"], one["rule"], one["message"]) for one in report["findings"]]


def only_finding(report):
    [finding] = [one for one in report["findings"] if one["severity"] != "note"]
    return finding


@pytest.mark.parametrize("name", BROKEN)
def test_what_fails_under_apptainer_is_an_error(apptainer, name):
    make, rule, words = BROKEN[name]
    sif = apptainer.build(make())
    real = apptainer.run(sif)
    assert real.returncode != 0, real.stderr
    report = judged(make().write())
    [error] = [one for one in report["findings"] if one["severity"] == "error"]
    assert error["rule"] == rule and words in json.dumps(error), real.stderr
    assert said(scan(sif, "--driver", "580.95")) == said(report)


@pytest.mark.parametrize("name", HEALTHY)
def test_what_runs_under_apptainer_passes(apptainer, name):
    sif = apptainer.build(HEALTHY[name]())
    real = apptainer.run(sif)
    assert real.returncode == 0, real.stderr
    for report in (judged(HEALTHY[name]().write()), scan(sif, "--driver", "580.95")):
        assert (verdicts(report), report["verdict"], report["host"]["runtime"]) == ([], "passed", "apptainer")


@pytest.mark.parametrize(
    ("name", "own_flags", "flags"),
    [
        ("relative command", ["--pwd", "/app"], ["--cwd", "/app"]),
        ("mkdir", ["--writable-tmpfs"], ["--writable-tmpfs"]),
        ("stale cache", ["--env", "LD_LIBRARY_PATH=/opt/x"], ["--env", "LD_LIBRARY_PATH=/opt/x"]),
    ],
)
def test_the_flags_of_a_job_are_followed(apptainer, name, own_flags, flags):
    sif = apptainer.build(BROKEN[name][0]())
    real = apptainer.run(sif, *own_flags)
    assert real.returncode == 0, real.stderr
    assert verdicts(scan(sif, *flags)) == []


@pytest.mark.parametrize("name", ["stale cache", "module in WORKDIR", "ENV HOME", "driver in ENV", "relative path"])
def test_a_fixed_image_runs(apptainer, name, tmp_path):
    flags = ["--runtime", "apptainer", "--driver", "580.95"]
    imgcheck("fix", BROKEN[name][0]().write(), *flags, "--output", f"oci:{tmp_path}/fixed:1", status=0)
    real = apptainer.run(apptainer.build(f"oci:{tmp_path}/fixed"))
    assert real.returncode == 0, real.stderr


@pytest.mark.parametrize("name", [name for name, case in BROKEN.items() if "driver" not in case[1]] + ["path replaced"])
def test_explain_finds_the_cause_of_the_real_message(apptainer, name):
    sandbox = apptainer.build(BROKEN[name][0](), "--sandbox")
    log = apptainer.run(sandbox).stderr
    assert f"[{BROKEN[name][1]}]" in imgcheck("explain", "-", "--image", sandbox, input=log, status=0).stdout, log


@pytest.mark.parametrize(
    ("sections", "rule"),
    [
        ("%environment\nexport LD_LIBRARY_PATH=/opt/x\n", None),
        ("%environment\nX=/opt/x\nif [ -d $X ]; then export LD_LIBRARY_PATH=$X; fi\n", None),
        ("%environment\n. /opt/x/env.sh\n%runscript\ncd /app\nexec ./server\n", None),
        ("%environment\nexport HOME=/app LD_LIBRARY_PATH=/opt/x\n%runscript\nexec $HOME/server\n", None),
        ("%environment\nexport LD_LIBRARY_PATH=/opt/x\neval \"$(id -u >&2)\"\n", None),
        ("%environment\nexport LD_LIBRARY_PATH=/app\n", "library-off-path"),
        ("%environment\nexport LD_LIBRARY_PATH=/opt/x PATH=/app\n%runscript\nexec env server\n", "missing-command"),
        ("%runscript\nexport LD_LIBRARY_PATH=/opt/x\nexec /app/server\n", "driver-unavailable"),
    ],
)  # fmt: skip
def test_a_definition_files_sections_override_the_base_image(apptainer, sections, rule):
    base = uncached().add("/opt/x/env.sh", "export LD_LIBRARY_PATH=/opt/x\n")
    sif = apptainer.define(base.set(LD_LIBRARY_PATH="/opt/x" if rule else "/app"), sections)
    real = apptainer.run(sif)
    assert (real.returncode != 0) == bool(rule), real.stderr
    report = scan(sif)
    assert (verdicts(report), report["verdict"]) == (([("error", rule)], "failed") if rule else ([], "passed"))


def test_a_late_script_of_a_sandbox_can_lose_the_driver(apptainer):
    sandbox = apptainer.build(server(), "--sandbox")
    assert apptainer.run(sandbox).returncode == 0 and scan(sandbox)["verdict"] == "passed"
    (sandbox / ".singularity.d/env/99-site.sh").write_text("export LD_LIBRARY_PATH=/app\n")
    assert apptainer.run(sandbox).returncode != 0
    assert verdicts(scan(sandbox)) == [("error", "driver-unavailable")]
    assert (
        scan(f"rootfs:{sandbox}")["host"]["runtime"]
        == scan(sandbox, "--runtime", "docker")["host"]["runtime"]
        == "docker"
    )


def test_an_edited_runscript_is_not_taken_for_the_converted_command(apptainer):
    sandbox = apptainer.build(server(), "--sandbox")
    runscript = sandbox / ".singularity.d/runscript"
    runscript.write_text(
        runscript.read_text().replace('\nCMDLINE_ARGS=""', '\nexport LD_LIBRARY_PATH=/app\nCMDLINE_ARGS=""')
    )
    assert apptainer.run(sandbox).returncode != 0
    assert scan(sandbox)["verdict"] != "passed"


def test_a_closed_directory_depends_on_who_owns_the_files(apptainer):
    sandbox = apptainer.build(server("/root/server").add("/root", Owned(None, 0o700)), "--sandbox")
    assert apptainer.run(sandbox).returncode == 0
    shutil.chown(sandbox / "root", 1)
    assert apptainer.run(sandbox).returncode != 0
    report = scan(sandbox)
    assert (verdicts(report), report["verdict"]) == ([("warning", "permission-denied")], "unproven")
    assert "squashfuse" in only_finding(report)["message"]
    modules = python(**{"/root": Owned(None, 0o700), "/root/src/model.py": ""}).set(PYTHONPATH="/root/src")
    assert verdicts(judged(modules.write())) == [("warning", "permission-denied")]


def test_an_empty_variable_is_dropped_only_if_the_job_sets_it(apptainer):
    hidden = script('[ "${CUDA_VISIBLE_DEVICES-unset}" ] || echo hidden').set(CUDA_VISIBLE_DEVICES="")
    sif = apptainer.build(hidden)
    assert "hidden" in apptainer.run(sif).stdout
    assert "hidden" not in apptainer.run(sif, CUDA_VISIBLE_DEVICES="0").stdout
    assert verdicts(scan(sif)) == [("warning", "hidden-gpus")]


def test_what_depends_on_the_release_says_so():
    target = uncached().write()
    finding = only_finding(judged(target))
    assert finding["severity"] == "warning" and finding["message"].endswith("if Apptainer is older than 1.5")
    assert verdicts(scan(target, "--runtime", "apptainer-1.4")) == [("error", "library-off-path")]
    assert verdicts(scan(target, "--runtime", "apptainer-1.5")) == []
    finding = only_finding(judged(with_own_driver(SYSTEM).write()))
    assert finding["rule"] == "baked-driver" and finding["message"].endswith("if Apptainer is 1.5 or later")


def test_what_the_host_or_the_job_may_supply_is_a_warning():
    assert verdicts(judged(server(needs=["libGL.so.1"]).write())) == [("warning", "missing-library")]
    assert verdicts(judged(server(needs=["libGL.so.1", "libgomp.so.1"]).write()))[0] == ("error", "missing-library")
    for image in (python("train.py"), python("-m", "train"), server().starts("./train")):
        finding = only_finding(judged(image.write()))
        assert finding["severity"] == "warning" and finding["message"].endswith("the caller's directory has it")
    assert verdicts(judged(python("-m", "main").set(PYTHONPATH="/app").write())) == [("error", "missing-module")]
    volume = configured(script("set -e\nmkdir /data/logs").add("/data", None), Volumes={"/data": {}}).write()
    assert verdicts(judged(volume)) == [("warning", "unwritable-directory")]
    assert verdicts(judged(volume, "--mount", "/data")) == []


def test_a_cache_in_the_image_is_moved_and_one_at_home_is_left():
    image = s.cupy().add(f"{SITE}/cupy/__init__.py").add("/app/cache", None).set(LD_LIBRARY_PATH=s.CUDA)
    s.wheel(image, "cupy-cuda12x", "13.3.0", ["cupy/__init__.py"])
    assert verdicts(judged(image.write())) == []
    target = image.set(CUPY_CACHE_DIR="/app/cache").write()
    assert verdicts(scan(target)) == [] and verdicts(judged(target)) == [("warning", "unwritable-directory")]
    assert "CUPY_CACHE_DIR=/tmp/cupy" in imgcheck("fix", target, "--runtime", "apptainer", "--shell").stdout


def test_a_bind_beneath_tmp_stays(tmp_path):
    Path("server").write_bytes(elf(main="return 0;", needs=["libcuda.so.1"]))
    Path("server").chmod(0o755)
    target = server().starts("/tmp/tools/server").write()
    assert verdicts(judged(target, "--mount", f"{tmp_path}:/tmp/tools")) == []


def test_apptainer_turns_no_compat_driver_on():
    target = s.compat(s.torch()).write()
    assert verdicts(scan(target, "--driver", "470")) == [("warning", "driver-too-old")]
    assert verdicts(scan(target, "--driver", "470", "--runtime", "apptainer")) == [("error", "driver-too-old")]


def test_pools_may_mix_runtimes(apptainer):
    pool = '[[pool]]\nname = "{}"\ngpus = ["H100"]\ndriver = "580.95"\n'
    Path(".imgcheck.toml").write_text(pool.format("cloud") + pool.format("cluster") + 'runtime = "apptainer"\n')
    image = BROKEN["relative command"][0]()
    assert [one["pools"] for one in scan(image.write())["findings"] if one["severity"] == "error"] == [["cluster"]]
    assert [one["status"] for one in scan(apptainer.build(image))["pools"]] == ["failed", "failed"]


def test_validate_runs_in_a_sif_and_starts_one(apptainer):
    apptainer.use_driver(STAND_IN.read_bytes())
    for text, status in [("", "passed"), ("export LD_LIBRARY_PATH=/app", "failed")]:
        image = script(text).program("/app/server", needs=["libcuda.so.1"], code=["sm_90"])
        image.layers[-1] |= libraries_of(STAND_IN)
        sif = apptainer.build(image)
        flags = ["--require-gpu", "--start", "--format", "json"]
        inside = ["apptainer", "exec", "--nv", "--bind", f"{IMGCHECK}:/imgcheck", sif, "/imgcheck", "validate"]
        for command in ([IMGCHECK, "validate", sif], inside):
            result = apptainer.as_user(*command, *flags)
            assert result.returncode == (status == "failed"), result.stdout + result.stderr
            stages = {one["name"]: one["status"] for one in json.loads(result.stdout)["stages"]}
            assert stages["start"] == status and (status == "failed" or stages["kernel"] == "passed"), result.stdout


def test_the_guide_shows_what_its_commands_print(apptainer):
    guide = (ROOT / "docs/guides/apptainer.md").read_text()
    image = server().add("/start.sh", "#!/bin/sh\nexport LD_LIBRARY_PATH=/app/lib\nexec /app/server\n")
    shutil.copy(apptainer.build(image.starts("/start.sh")), "app.sif")
    [(command, shown)] = re.findall(r"```console\n\$ imgcheck (.*?)\n(.*?)```", guide, re.DOTALL)
    assert imgcheck(*command.split(), status=1).stdout == shown

    # Slurm would only run the job's script on another machine.
    apptainer.use_driver(STAND_IN.read_bytes())
    image = server().program("/app/server", needs=["libcuda.so.1"], code=["sm_90"])
    image.layers[-1] |= libraries_of(STAND_IN)
    shutil.copy(apptainer.build(image), apptainer.job / "app.sif")
    [job] = re.findall(r"```bash\n(.*?)```", guide, re.DOTALL)
    result = apptainer.as_user("bash", "-c", job, PATH=f"{Path(IMGCHECK).parent}:{apptainer.environment['PATH']}")
    assert result.returncode == 0 and "the kernel ran on a GPU" in result.stdout, result.stdout + result.stderr
