import json
import resource
from pathlib import Path

import pytest
import scenes as s
from conftest import load, stored
from kit import IMGCHECK, SITE, SYSTEM, Image, elf, imgcheck, run, scan, verdicts
from scenes import CUDA, NSIGHT

DOCKERFILE = (
    '# the base\r\nFROM base\r\nENV A=1 \\\r\n    LD_LIBRARY_PATH="/usr/local/nvidia/lib64"\r\nRUN install nsight\r\n'
)


def broken():
    return s.misplaced().set(LD_LIBRARY_PATH="/usr/local/nvidia/lib64", A="1")


def crowded():
    image = broken().program("/usr/bin/tool", needs=["libz.so.1"], uses=["inflate"])
    return image.library(f"{SYSTEM}/libz.so.1", defines=["inflate"]).library(f"{NSIGHT}/libz.so.1")


def fixed_variables(image, *flags, status=0):
    imgcheck("fix", image.write(), "--output", "oci:out:fixed", *flags, status=status)
    config = json.loads(run("skopeo", "inspect", "--config", "oci:out:fixed").stdout)
    return dict(pair.split("=", 1) for pair in config["config"]["Env"])


def test_the_dockerfile_keeps_every_other_byte_and_a_second_run_changes_nothing():
    Path("Dockerfile").write_bytes(DOCKERFILE.encode())
    Path("Dockerfile").chmod(0o640)
    for _ in range(2):
        imgcheck("fix", broken().write(), status=0)
        assert Path("Dockerfile").read_bytes() == DOCKERFILE.replace('lib64"', f'lib64:{NSIGHT}"').encode()
    assert Path("Dockerfile").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", [DOCKERFILE, "FROM base\nRUN install nsight"])
def test_diff_writes_nothing_and_git_applies_it(text):
    Path("Dockerfile").write_bytes(text.encode())
    target = broken().write()
    run("sh", "-c", '"$0" fix "$1" --diff > patch', IMGCHECK, target)
    assert Path("Dockerfile").read_bytes() == text.encode()
    run("git", "apply", "patch")
    assert NSIGHT in Path("Dockerfile").read_text()


def test_a_dockerfile_that_cannot_have_made_the_image_is_left_alone():
    Path("Dockerfile").write_text("FROM base\nENV LD_LIBRARY_PATH=/elsewhere\n")
    assert "cannot have produced" in imgcheck("fix", broken().write(), status=2).stderr
    assert Path("Dockerfile").read_text() == "FROM base\nENV LD_LIBRARY_PATH=/elsewhere\n"


def test_the_stage_is_found_from_the_history_and_findings_point_into_it():
    text = "FROM base AS gpu\nARG D=/usr/local/nvidia\nRUN install nsight\n"
    text += "ENV LD_LIBRARY_PATH=$D/lib64\nFROM base\nRUN other\n"
    Path("Dockerfile").write_text(text)
    assert scan(broken().write(), "-f", "Dockerfile")["findings"][0]["location"]["line"] == 4
    imgcheck("fix", broken().write(), status=0)
    assert Path("Dockerfile").read_text() == text.replace("$D/lib64", f"$D/lib64:{NSIGHT}")


@pytest.mark.parametrize("value", ["/opt/1/lib", "/opt//lib"], ids=["buildkit", "buildah"])
def test_an_argument_of_an_earlier_stage_is_read_as_the_builder_did(value):
    text = "FROM base AS a\nARG V=1\nFROM a\nRUN install nsight\nENV LD_LIBRARY_PATH=/opt/$V/lib"
    Path("Dockerfile").write_text(text)
    imgcheck("fix", s.misplaced().set(LD_LIBRARY_PATH=value).write(), status=0)
    assert Path("Dockerfile").read_text() == f"{text}:{NSIGHT}"


def test_a_scan_does_not_need_the_arguments_that_the_build_requires():
    Path("Dockerfile").write_text("FROM base\nARG V\nENV A=${V:?}\nRUN install nsight\n")
    assert scan(s.misplaced().write(), "-f", "Dockerfile")["findings"][0]["location"]["line"] == 4


def test_an_inherited_entry_that_must_go_is_said():
    Path("Dockerfile").write_text("FROM base\nENV LD_LIBRARY_PATH=/app/lib:$LD_LIBRARY_PATH\n")
    image = s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"/app/lib:{CUDA}/stubs:/usr/local/nvidia/lib64")
    assert "no longer inherits" in imgcheck("fix", image.write(), status=0).stdout
    assert Path("Dockerfile").read_text() == "FROM base\nENV LD_LIBRARY_PATH=/app/lib:/usr/local/nvidia/lib64\n"


def test_an_edit_that_would_change_more_is_shown_and_nothing_is_written():
    text = f"FROM base\nARG LINK={CUDA}/stubs\nENV LD_LIBRARY_PATH=/app/lib:$LINK\nENV CUDA_VISIBLE_DEVICES=\n"
    Path("Dockerfile").write_text(text)
    image = s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"/app/lib:{CUDA}/stubs", CUDA_VISIBLE_DEVICES="")
    account = json.loads(imgcheck("fix", image.write(), "--format", "json", status=1).stdout)
    assert Path("Dockerfile").read_text() == text and account["fixed"] == account["written"] == []
    assert "ENV LD_LIBRARY_PATH=/app/lib" in account["changes"] and "another value of LINK" in account["notes"][0]
    assert "stub-driver" in [finding["rule"] for finding in account["remaining"]]
    assert "nothing to fix" not in imgcheck("fix", status=0).stdout


@pytest.mark.parametrize("recorded", ["/base", "$LD_LIBRARY_PATH"], ids=["docker", "buildah"])
def test_a_second_run_with_the_old_image_leaves_the_added_lines_alone(recorded):
    Path("Dockerfile").write_text(f"FROM base\nENV LD_LIBRARY_PATH={CUDA}/stubs:$LD_LIBRARY_PATH\nRUN install\n")
    image = s.stub(s.cupy()).set(LD_LIBRARY_PATH=f"{CUDA}/stubs:/base")
    image.steps += ["ENV LD_LIBRARY_PATH /base", f"ENV LD_LIBRARY_PATH={CUDA}/stubs:{recorded}"]
    for _ in range(2):
        imgcheck("fix", image.write(), status=0)
        assert Path("Dockerfile").read_text().endswith("RUN install\nENV LD_LIBRARY_PATH=$INHERITED_LD_LIBRARY_PATH\n")


@pytest.mark.parametrize(
    ("text", "way_back"),
    [
        ("FROM base AS a\nARG U=app\nUSER $U\nFROM a\nCOPY f /f\n", ["ARG U=app", "USER $U"]),
        ("FROM base\nRUN install nsight\nUSER app\n", ["USER base-user"]),
    ],
)
def test_a_step_for_links_runs_as_root_and_returns_to_the_user(text, way_back):
    image = crowded().add("/etc/passwd", "app:x:1000:1000::/:/bin/sh\n")
    image.settings["User"] = "app"
    image.steps += ["USER base-user", "USER app"]
    Path("Dockerfile").write_text(text)
    imgcheck("fix", image.write(), status=0)
    lines = Path("Dockerfile").read_text().splitlines()
    step, *rest = lines[lines.index("USER root") + 1 :]
    assert step.startswith("RUN mkdir") and rest[: len(way_back)] == way_back


@pytest.mark.parametrize(
    ("before", "added", "after"),
    [
        (["USER root"], [], ["RUN apt-get update", "USER app"]),
        (["RUN install nsight", "COPY f /f", "USER 0:0"], [], ["USER app"]),
        (["RUN install nsight"], ["USER root"], ["USER app"]),
        (["RUN install nsight"], [], ["RUN apt-get update", "USER app"]),
    ],
)
def test_a_base_whose_user_is_not_recorded_is_not_taken_for_root(before, added, after):
    image = crowded().add("/etc/passwd", "app:x:1000:1000::/:/bin/sh\n")
    image.settings["User"] = "app"
    Path("Dockerfile").write_text("\n".join(["FROM base", *before, *after, ""]))
    imgcheck("fix", image.write(), status=0)
    lines = [line.split(" -p ")[0] for line in Path("Dockerfile").read_text().splitlines() if "ENV " not in line]
    assert lines == ["FROM base", *before, *added, "RUN mkdir", *after]


def test_an_unsafe_command_too_waits_for_the_files_own_root():
    Path("Dockerfile").write_text("FROM base\nCOPY . .\nUSER root\n")
    imgcheck("fix", s.server(["cupti"]).add("/var/lib/dpkg/status").write(), "--unsafe", status=1)
    assert Path("Dockerfile").read_text().startswith("FROM base\nCOPY . .\nUSER root\nRUN apt-get")


def test_commands_that_cannot_be_simulated_need_unsafe():
    Path("Dockerfile").write_text("FROM base\nUSER app\nCOPY . .\n")
    target = s.server(["cupti"]).add("/var/lib/dpkg/status").write()
    assert "not simulated" in imgcheck("fix", target, status=1).stdout
    assert "apt-get" not in Path("Dockerfile").read_text()
    for _ in range(2):
        imgcheck("fix", target, "--unsafe", status=1)
    *_, as_root, install, as_user = Path("Dockerfile").read_text().splitlines()
    assert (as_root, as_user) == ("USER root", "USER app") and "cuda-cupti-11-8" in install
    assert Path("Dockerfile").read_text().count("cuda-cupti") == 1


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    Path("Dockerfile").write_bytes(DOCKERFILE.encode())
    target = broken().write()
    imgcheck(
        "fix", target, "--no-cache", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
    )
    assert Path("Dockerfile").read_bytes() == DOCKERFILE.encode()
    assert [path.name for path in tmp_path.iterdir()] == ["Dockerfile"]


@pytest.mark.root
@pytest.mark.parametrize("folder_mode", ["rw", "ro"])
def test_a_mounted_dockerfile_is_written_through(folder_mode):
    Path("real").write_text("FROM base\nENV LD_LIBRARY_PATH=/a::/b\n")
    Path("in").mkdir()
    Path("in/Dockerfile").touch()
    script = f'mount --bind -o {folder_mode} in in && mount --bind real in/Dockerfile && "$0" fix -f in/Dockerfile'
    run("unshare", "-m", "sh", "-c", script, IMGCHECK)
    assert Path("real").read_text() == "FROM base\nENV LD_LIBRARY_PATH=/a:/b\n"
    assert [path.name for path in Path("in").iterdir()] == ["Dockerfile"]


def test_all_findings_are_solved_together():
    image = s.stub(s.tensorflow(without=["cupti"])).library(f"{NSIGHT}/libcupti.so.11.8", needs=["libnvperf_host.so"])
    image.library("/opt/perf/libnvperf_host.so").set(
        LD_LIBRARY_PATH=f"{CUDA}/stubs::/usr/local/nvidia/lib64", CUDA_VISIBLE_DEVICES=""
    )
    variables = fixed_variables(image)
    assert variables["LD_LIBRARY_PATH"] == f"/usr/local/nvidia/lib64:{NSIGHT}:/opt/perf"
    assert "CUDA_VISIBLE_DEVICES" not in variables


def test_a_directory_that_would_break_a_bystander_is_replaced_by_links():
    assert NSIGHT + "\n" not in scan(crowded().write())["findings"][0]["help"] + "\n"
    assert fixed_variables(crowded())["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64:/opt/imgcheck/lib"
    assert verdicts(scan("oci:out:fixed")) == []


def test_two_programs_that_need_opposite_things_are_said():
    image = (
        s.toolkit(s.torch(), "12.1")
        .library("/opt/old/libnvJitLink.so.12", defines=["only_in_old"])
        .set(LD_LIBRARY_PATH="/opt/old")
    )
    image.program("/app/server", needs=["libnvJitLink.so.12"], uses=["only_in_old"]).starts("/app/server")
    assert (
        "another program needs the opposite" in imgcheck("fix", image.write(), "--output", "oci:out:x", status=1).stdout
    )


def test_other_variables_are_set_where_a_rule_calls_for_it():
    image = s.jax().delete("/usr/local/cuda").set(XLA_FLAGS="--other=1", NVIDIA_DRIVER_CAPABILITIES="utility")
    variables = fixed_variables(image)
    assert variables["XLA_FLAGS"] == "--other=1 --xla_gpu_cuda_data_dir=/usr/local/cuda-12.4"
    assert variables["NVIDIA_DRIVER_CAPABILITIES"] == "utility,compute"


@pytest.mark.parametrize("kind", ["oci", "oci-archive", "docker-archive"])
def test_the_output_reuses_the_layers_and_skopeo_accepts_it(kind):
    image = crowded()
    source = image.write()
    before = {path: path.read_bytes() for path in image.folder.rglob("*") if path.is_file()}
    imgcheck("fix", source, "--output", f"{kind}:out:fixed", status=0)
    run("skopeo", "copy", f"{kind}:out:fixed", "oci:copied:x")
    assert [layer["diff_id"] for layer in scan("oci:copied:x")["layers"][:-1]] == [
        layer["diff_id"] for layer in scan(source)["layers"]
    ]
    assert "nothing to fix" in imgcheck("fix", f"{kind}:out", "--output", "oci:again", status=0).stdout
    assert "never changed" in imgcheck("fix", source, "--output", source, status=2).stderr
    assert before == {path: path.read_bytes() for path in image.folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["a b", "a'b\"c", "$(touch x)$HOME", "a\nRUN evil", "a:b"])
def test_an_odd_directory_stays_text(name):
    target = s.server(["cupti"]).library(f"/opt/{name}/libcupti.so.11.8", defines=["cuptiGetVersion"]).write()
    script = imgcheck("fix", target, "--shell").stdout
    expected = "" if "\n" in name or ":" in name else f"/opt/{name}"
    assert run("env", "-i", "sh", "-c", script + 'printf %s "$LD_LIBRARY_PATH"').stdout == expected
    Path("Dockerfile").write_text("FROM base\n")
    imgcheck("fix", target)
    assert "\nRUN evil" not in Path("Dockerfile").read_text() and not Path("x").exists()


@pytest.mark.root
def test_conda_scripts_apply_and_undo_the_fix(tmp_path):
    image = s.tensorflow(without=["cupti"], site=SITE.replace("venv", "conda"), image=Image()).library(
        f"{NSIGHT}/libcupti.so.11.8"
    )
    image.program("/opt/conda/bin/python").add("/opt/conda/conda-meta/history").add(
        "/imgcheck", Path(IMGCHECK).read_bytes()
    )
    root = image.unpack(tmp_path / "root")
    run("chroot", root, "/imgcheck", "fix", "--conda", "/opt/conda")
    assert "nothing to fix" in run("chroot", root, "/imgcheck", "fix", "--conda", "/opt/conda").stdout
    steps = "".join(
        f'. {root}/opt/conda/etc/conda/{step}.d/*.sh; echo "$LD_LIBRARY_PATH"; ' for step in ("activate", "deactivate")
    )
    assert run("env", "LD_LIBRARY_PATH=/mine", "sh", "-c", steps).stdout.split() == [f"{NSIGHT}:/mine", "/mine"]


@pytest.mark.root
@pytest.mark.parametrize("is_crowded", [False, True])
def test_a_real_build_runs_after_the_fix(engine, is_crowded):
    base = s.server(["cupti"]).set(LD_LIBRARY_PATH=CUDA).program("/usr/bin/tool", needs=["libz.so.1"], uses=["inflate"])
    base.library(f"{SYSTEM}/libz.so.1", defines=["inflate"]).layers[0] |= Image(["/bin/ln", "/bin/mkdir"]).layers[0]
    load(engine, base, "localhost/base:1")
    Path("libs").mkdir()
    Path("libs/libcupti.so.11.8").write_bytes(elf("libcupti.so.11.8", defines=["cuptiGetVersion"]))
    if is_crowded:
        Path("libs/libz.so.1").write_bytes(elf("libz.so.1"))
    Path("Dockerfile").write_text('FROM localhost/base:1\nCOPY ["libs", "/opt/odd dir"]\n')
    for works in (False, True):
        run(engine, "build", "--network", "none", "-t", "localhost/app:1", ".")
        started = run(
            engine,
            "run",
            "--rm",
            "--network",
            "none",
            "localhost/app:1",
            "sh",
            "-c",
            "tool && /app/server",
            check=False,
        )
        assert (started.returncode == 0) == works, started.stderr
        imgcheck("fix", stored(engine, "localhost/app:1"), status=0)


@pytest.mark.root
def test_an_engine_runs_the_repaired_image(engine):
    source = load(engine, crowded().set(LD_LIBRARY_PATH=CUDA), "localhost/crowded:1")
    imgcheck("fix", source, "--output", stored(engine, "localhost/crowded:fixed"), status=0)
    assert (
        run(
            engine,
            "run",
            "--rm",
            "--network",
            "none",
            "localhost/crowded:fixed",
            "sh",
            "-c",
            "tool && /app/server && echo ran",
        ).stdout
        == "ran\n"
    )
