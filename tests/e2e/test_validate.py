"""`validate` in real containers. The GPU is the stand-in driver of tests/stand_in_driver, and never a real one."""

import json
import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest
import scenes as s
from conftest import load, wait_until
from kit import IMGCHECK, SYSTEM, Owned, compile_elf, elf, imgcheck, run, system_files

pytestmark = pytest.mark.root
STAND_IN = Path(IMGCHECK).parent / "tests/stand-in/libcuda.so.580.0"


def healthy():
    return s.server().set(LD_LIBRARY_PATH=s.CUDA)


def libraries_of(file):
    return {path: data for path, data in system_files(str(file)).items() if path.startswith(SYSTEM)}


def with_stand_in(image):
    image.layers[-1] |= libraries_of(STAND_IN) | {f"{SYSTEM}/libcuda.so.580.0": STAND_IN.read_bytes()}
    return image.link(f"{SYSTEM}/libcuda.so.1", "libcuda.so.580.0")


def stages_of(result):
    return {(one["name"], one["device"]): one for one in json.loads(result.stdout)["stages"]}


def inside(image, folder, *flags, **variables):
    root = image.add("/imgcheck", Path(IMGCHECK).read_bytes()).unpack(folder / "root")
    pairs = [f"{name}={value}" for name, value in (image.env | variables).items()]
    return run(
        "env", "-i", *pairs, "/usr/sbin/chroot", root, "/imgcheck", "validate", "--format", "json", *flags, check=False
    )


def server_without_cupti():
    return (
        s.toolkit(s.Image(), "11.8")
        .program("/app/server", needs=["libcuda.so.1"], code=["sm_90"])
        .starts("/app/server")
    )


def test_with_no_gpu_no_kernel_runs_and_only_require_gpu_fails(tmp_path):
    result = inside(server_without_cupti(), tmp_path)
    assert result.returncode == 0 and "no kernel ran" in json.loads(result.stdout)["summary"]
    assert [stages_of(result)[name, None]["status"] for name in ("driver", "load", "kernel")] == ["skipped"] * 3
    assert inside(server_without_cupti(), tmp_path, "--require-gpu").returncode == 1


def test_the_want_of_a_driver_hides_no_other_fault(tmp_path):
    image = s.Image().program("/app/server", needs=["libcuda.so.1", "libgomp.so.1"], uses=["cuInit"], code=["sm_90"])
    stage = stages_of(inside(image, tmp_path))["load", None]
    assert stage["status"] == "failed" and stage["detail"].startswith("libgomp.so.1 => not found; the image")


def test_cupti_is_not_asked_its_version_without_a_driver(tmp_path):
    (tmp_path / "crash.h").write_text("int cuptiGetVersion(void) { __builtin_trap(); }")
    image = healthy().library("/usr/local/cuda-11.8/lib64/libcupti.so.11.8", flags=["-include", tmp_path / "crash.h"])
    assert stages_of(inside(image, tmp_path))["versions", None]["status"] == "passed"


@pytest.mark.parametrize(("prepare", "is_tolerated"), [(lambda image: image, True), (with_stand_in, False)])
def test_a_segmentation_fault_is_tolerated_only_without_a_driver(tmp_path, prepare, is_tolerated):
    (tmp_path / "crash.h").write_text("__attribute__((constructor)) static void crash(void) { *(volatile int*)0 = 0; }")
    image = healthy().library("/usr/local/cuda-11.8/lib64/libcudart.so.11.0", flags=["-include", tmp_path / "crash.h"])
    result = inside(prepare(image), tmp_path)
    stage = stages_of(result)["versions", None]
    assert stage["status"] == "failed" and "SIGSEGV" in stage["detail"]
    assert ("tolerated" in stage, result.returncode) == (is_tolerated, 0 if is_tolerated else 1)


@pytest.mark.parametrize(("folder", "soname"), [("cuda_nvrtc", "libnvrtc.so.11.2"), ("cu13", "libnvrtc.so.13")])
def test_the_real_nvrtc_builds_the_kernel(tmp_path, folder, soname):
    image = with_stand_in(s.Image().program("/app/server", needs=[soname]).starts("/app/server"))
    for path in Path(sysconfig.get_path("purelib"), "nvidia", folder, "lib").glob("lib*.so.*"):
        if ".alt." not in path.name:
            image.layers[-1] |= libraries_of(path) | {f"{SYSTEM}/{path.name}": path.read_bytes()}
    stages = stages_of(inside(image, tmp_path, STAND_IN_SM="80"))
    assert [stages["nvrtc", None]["status"], stages["nvrtc-kernel", 0]["status"]] == ["passed"] * 2, stages


def library_of(image, name, source):
    """A library that is as broken as the C source says."""
    content = compile_elf(source, ("-shared", f"-Wl,-soname,{name}", "-ldl")).read_bytes()
    return image.add(f"{SYSTEM}/{name}", content)


def test_a_wrong_result_is_never_tolerated(tmp_path):
    image = s.Image().program("/app/a", code=["sm_90"]).program("/app/b", needs=["libcublas.so.12"]).starts("/app/a")
    source = "int cublasCreate_v2() { return 0; } int cublasSgemm_v2() { return %d; }"
    for name, command, answer, is_tolerated in [
        ("wrong in a shell", "sh", 0, False),
        ("wrong in another program", "/app/a", 0, False),
        ("an error in a shell", "sh", 8, False),
        ("an error in another program", "/app/a", 8, True),
    ]:
        broken = with_stand_in(library_of(image.copy(), "libcublas.so.12", source % answer))
        result = inside(broken, tmp_path / name, "--require-gpu", "--entrypoint", command)
        stage = stages_of(result)["cublas", 0]
        assert stage["status"] == "failed" and ("wrong result" in stage["detail"]) == (answer == 0), name
        assert ("tolerated" in stage, result.returncode) == (is_tolerated, 0 if is_tolerated else 1), name


def old_server(code, runtime="libcudart.so.13"):
    image = s.Image().library(f"{SYSTEM}/{runtime}").program("/app/server", needs=[runtime], code=code)
    return with_stand_in(image.starts("/app/server"))


def test_the_host_that_was_seen_is_held_against_the_image(tmp_path):
    result = inside(old_server(["sm_80"]), tmp_path / "a", "--require-gpu", STAND_IN_CUDA="12020", STAND_IN_SM="120")
    failures = "\n".join(one["detail"] for one in json.loads(result.stdout)["stages"] if one["status"] == "failed")
    assert result.returncode == 1 and "tolerated" not in result.stdout
    for words in ("needs driver 580", "has no code for the Stand-in GPU (sm_120)", "no kernel code for this GPU"):
        assert words in failures

    result = inside(old_server(["sm_80"]), tmp_path / "b", "--require-gpu", STAND_IN_SM="86")
    assert result.returncode == 0
    assert [stages_of(result)[key]["status"] for key in (("host", None), ("device-code", 1))] == ["passed"] * 2


def test_the_driver_has_the_last_word_on_device_code(tmp_path):
    result = inside(old_server(["compute_80"]), tmp_path, STAND_IN="cuModuleLoadData:222")
    assert stages_of(result)["host", None]["status"] == "passed"
    assert "too old to compile this PTX" in stages_of(result)["device-code", 0]["detail"]


@pytest.mark.parametrize(
    ("code", "flags", "status"),
    [(35, [], "skipped"), (43, [], "skipped"), (43, ["--require", "profiling"], "failed"), (15, [], "failed")],
)
def test_the_hosts_refusal_to_profile_is_a_skip(tmp_path, code, flags, status):
    image = s.Image().program("/app/server", needs=["libcupti.so.12"])
    library_of(image, "libcupti.so.12", f"int cuptiActivityRegisterCallbacks() {{ return {code}; }}")
    result = inside(with_stand_in(image), tmp_path, *flags)
    assert (stages_of(result)["cupti", 0]["status"], result.returncode) == (status, status == "failed")


@pytest.mark.parametrize(("capabilities", "party"), [("utility", "image"), ("video", "host"), ("compute", "host")])
def test_who_is_at_fault_for_an_absent_driver(tmp_path, capabilities, party):
    result = inside(server_without_cupti(), tmp_path, "--require-gpu", NVIDIA_DRIVER_CAPABILITIES=capabilities)
    assert f"the {party} is at fault" in stages_of(result)["driver", None]["detail"]


@pytest.mark.parametrize(
    ("script", "flags", "words"),
    [
        ("#!/bin/sh\n/app/server", [], None),
        ("#!/bin/sh\r\n/app/server", [], "/bin/sh\\x0d: No such file"),
        ("#!/bin/sh\nexec serve", [], "serve: No such file on PATH"),
        ("#!/bin/sh\nexec /private/server", [], None),
        ("#!/bin/sh\nexec /private/server", ["--user", "1234"], "/private: Permission denied for user 1234"),
    ],
)
def test_the_kernel_is_asked_about_the_command(tmp_path, script, flags, words):
    image = s.Image().add("/private", Owned(None, 0o700)).program("/private/server").program("/app/server")
    result = inside(image.add("/start", script), tmp_path, "--entrypoint", "/start", *flags)
    stage = stages_of(result)["command", None]
    assert (stage["status"], result.returncode) == (("failed", 1) if words else ("passed", 0))
    assert not words or words in stage["detail"]


def test_a_folder_that_imgcheck_itself_may_not_enter_is_no_excuse(tmp_path):
    image = s.Image().add("/private", Owned(None, 0o700)).program("/private/server").link("/start", "/private/server")
    root = image.add("/imgcheck", Path(IMGCHECK).read_bytes()).unpack(tmp_path / "root")
    result = run("chroot", "--userspec=1234:1234", root, "/imgcheck", "validate", "--entrypoint", "/start", check=False)
    assert result.returncode == 1 and "Permission denied for user 1234" in result.stdout


def test_the_kernel_runs_on_each_device(tmp_path):
    result = inside(with_stand_in(server_without_cupti()), tmp_path, "--require-gpu")
    assert result.returncode == 0, result.stdout
    assert [stages_of(result)["kernel", device]["status"] for device in (0, 1)] == ["passed"] * 2


@pytest.mark.parametrize(
    ("setting", "stage", "status", "words"),
    [
        ("cuLaunchKernel:wrong", "kernel", "failed", "wrong result"),
        ("cuInit:35", "driver", "failed", "the host is at fault: the driver is too old"),
        ("cuInit:100", "driver", "skipped", "no device"),
        ("cuModuleLoadData:209", "kernel", "failed", "the image is at fault: it has no kernel code"),
        ("cuModuleLoadData:222", "kernel", "failed", "the host is at fault: the driver is too old to compile"),
        ("cuInit:803", "driver", "failed", "the image is at fault: its libcuda does not match"),
        ("cuInit:804", "driver", "failed", "the image is at fault: its compat driver"),
        ("cuLaunchKernel:crash", "kernel", "failed", "SIGABRT"),
        ("cuCtxSynchronize:hang", "kernel", "failed", "hung"),
    ],
)
def test_each_failure_of_the_driver_is_named(tmp_path, setting, stage, status, words):
    limit = ["--timeout", "5"] if setting.endswith("hang") else []
    result = inside(with_stand_in(server_without_cupti()), tmp_path, *limit, STAND_IN=setting)
    found = stages_of(result)[stage, 0 if stage == "kernel" else None]
    assert found["status"] == status and words in found["detail"]
    assert result.returncode == (status == "failed") and not json.loads(result.stdout)["kernel_ran"]


def test_a_stub_fails_only_if_it_would_hide_the_hosts_driver(tmp_path):
    def stubbed(folder):
        stub = elf("libcuda.so.1", flags=["-Wl,--defsym=cuInit=refuse", "-include", tmp_path / "stub.h"])
        return server_without_cupti().add(f"{folder}/libcuda.so.1", stub)

    (tmp_path / "stub.h").write_text("int refuse(void) { return 34; }")
    assert (
        stages_of(inside(stubbed("/stubs"), tmp_path / "a", LD_LIBRARY_PATH="/stubs"))["driver", None]["status"]
        == "failed"
    )
    assert stages_of(inside(stubbed(SYSTEM), tmp_path / "b"))["driver", None]["status"] == "skipped"


def test_an_image_is_validated_through_an_engine_as_its_own_user(engine):
    image = healthy()
    image.settings["User"] = "1234"
    image.layers[0].pop("/usr/bin/sh")
    stages = stages_of(imgcheck("validate", load(engine, image, "localhost/healthy:1"), "--format", "json", status=0))
    assert [stages[name, None]["status"] for name in ("load", "prediction")] == ["passed"] * 2
    assert (
        "libcupti.so.11.8 => not found"
        in imgcheck("validate", s.misplaced().write(), "--engine", engine, status=1).stdout
    )
    assert run(engine, "ps", "-aq").stdout == ""
    assert "imgcheck-validate" not in run(engine, "images").stdout


def test_the_entrypoint_can_be_gone_through(engine):
    # Only a running shell can tell that the path is set.
    script = "echo banner; read -r pid rest < /proc/self/stat\n"
    script += f'if [ "$pid" -gt 0 ]; then export LD_LIBRARY_PATH={s.NSIGHT}:{s.CUDA}; fi'
    target = load(engine, s.entrypoint(s.misplaced(), script), "localhost/scripted:1")
    for flags, status in (([], "failed"), (["--through-entrypoint"], "passed")):
        assert (
            stages_of(imgcheck("validate", target, "--format", "json", *flags, status=0))["load", None]["status"]
            == status
        )


def test_an_engine_with_no_gpu_to_give_fails_the_driver_stage(engine):
    target = load(engine, healthy(), "localhost/healthy:1")
    result = imgcheck("validate", target, "--require-gpu", "--format", "json", status=1)
    assert "was refused" in stages_of(result)["driver", None]["detail"]
    assert "imgcheck: checking /app/server" in result.stderr


@pytest.mark.parametrize(
    ("kernel", "flags", "present", "absent"),
    [
        ("6.8.0", ["--engine-arg=--device=/dev/fuse"], "--gpus all", "--runtime"),
        ("6.8.0", ["--engine-arg=--device", "--engine-arg=nvidia.com/gpu=0"], "nvidia.com/gpu=0", "--gpus"),
        ("6.8.0", ["--engine-arg=--gpus=device=1"], "--gpus=device=1", "--gpus all"),
        ("5.15.148-tegra", [], "--runtime=nvidia", "--gpus"),
        ("6.8.0", ["--platform", "linux/arm64"], "--platform linux/arm64", "--runtime"),
    ],
)
def test_what_the_engine_is_asked_for(tmp_path, monkeypatch, kernel, flags, present, absent):
    recorder = tmp_path / "docker"
    recorder.write_text(f'#!/bin/sh\necho "$*" >> calls\ncase $1 in inspect) echo {{}};; info) echo {kernel};; esac\n')
    recorder.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    imgcheck("validate", "docker-daemon:app:1", "--require-gpu", *flags, status=2)
    creation = next(line for line in Path("calls").read_text().splitlines() if line.startswith("create"))
    assert present in creation and absent not in creation


def test_ctrl_c_leaves_no_container(engine):
    target = load(engine, with_stand_in(server_without_cupti()).set(STAND_IN="cuInit:hang"), "localhost/hanging:1")
    with subprocess.Popen([IMGCHECK, "validate", target]) as process:
        wait_until(lambda: run(engine, "ps", "-q").stdout, "the start of the container")
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert run(engine, "ps", "-aq").stdout == ""
