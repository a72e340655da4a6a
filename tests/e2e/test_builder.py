import os
import re
import subprocess
from pathlib import Path

import pytest
import scenes as s
from conftest import load
from kit import IMGCHECK, SYSTEM, Image, elf, imgcheck, run


def init(*flags, status=0):
    result = imgcheck("init", "--output", "-", "--offline", *flags, status=status)
    return result.stdout + result.stderr


def test_the_release_fits_the_gpu_and_the_driver():
    assert "jax[cuda12]" in init("--framework", "jax", "--gpu", "H100", "--driver", "535")
    assert "jax[cuda13]" in init("--framework", "jax", "--gpu", "H100", "--driver", "580")
    assert "torch==2.5.1" in init("--framework", "torch", "--gpu", "GTX 1050")
    assert "torch==2.8.0" in init("--framework", "torch", "--gpu", "RTX 5090", "--driver", "570")


def test_a_companion_is_pinned_unless_the_user_has_requirements():
    assert "numpy==" in init("--framework", "torch")
    Path("requirements.txt").write_text("")
    assert " numpy -r " in init("--framework", "torch", "--requirements", "requirements.txt")


def test_an_impossible_request_is_refused_with_the_nearest_that_works():
    assert "nearest that works is JAX 0.10.2 for CUDA 12" in init(
        "--framework", "jax", "--cuda", "13", "--gpu", "GTX 1050", status=2
    )
    assert "No known build" in init("--framework", "torch", "--gpu", "GTX 680", status=2)


@pytest.mark.parametrize(
    ("line", "chosen"),
    [
        ("torch==2.5.1 \\\r\n    --hash=sha256:00", "2.5.1"),
        ("\ufeffTorch >= 2.1, < 2.9  # why", "2.8.0"),
        ("torch~=2.5.0", "2.5.1"),
        ("torch==2.0.*", "2.0.1"),
        ("torch!=2.16.0", "2.8.0"),
        ("torchvision==0.1\ntorch==1.0; python_version < '3'", "2.16.0"),
    ],
)
def test_the_release_fits_the_requirements(line, chosen):
    Path("lock.txt").write_text(line)
    assert f"install torch=={chosen} " in init("--framework", "torch", "--requirements", "lock.txt")


def test_requirements_that_cannot_work_are_refused():
    Path("lock.txt").write_text("torch==2.14.0\n")
    assert "conflicts with `torch==2.14.0`" in init("--framework", "torch", "--requirements", "lock.txt", status=2)
    assert "export" in init("--framework", "torch", "--requirements", "app/poetry.lock", status=2)


def test_a_recipe_cannot_inject_syntax_or_hold_a_password():
    assert "hunter22" not in init(
        "--framework", "jax", "--index-url", "https://me:hunter22@example.com/simple", status=2
    )
    assert "`base`" in init("--framework", "jax", "--base", "a\nRUN evil", status=2)
    Path("Dockerfile").write_text("mine")
    imgcheck("init", "--framework", "jax", status=2)
    assert Path("Dockerfile").read_text() == "mine"


def with_requirements(files, *flags, status=0):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    return init("--framework", "torch", "--requirements", next(iter(files)), *flags, status=status)


def test_included_files_are_mounted_where_they_name_each_other():
    files = {
        "deps/gpu.txt": "-r../base.txt\n--requirement=more/a.txt\n-r https://example.com/a.txt\n# -r absent.txt",
        "base.txt": "numpy\n--find-links wheels\n",
        "deps/more/a.txt": "-r ../../base.txt\n--constraint 'pins.txt'\n",
        "deps/more/pins.txt": "torch==2.5.1\n",
        "wheels/a.whl": "",
    }
    dockerfile = with_requirements(files)
    mounted = ["deps/gpu.txt", "base.txt", "wheels", "deps/more/a.txt", "deps/more/pins.txt"]
    assert re.findall(r"bind,source=(\S+),target=/tmp/context/(\S+)", dockerfile) == [(one, one) for one in mounted]
    assert "install torch==2.5.1 numpy -r /tmp/context/deps/gpu.txt" in dockerfile
    assert "install torch==2.8.0 " in with_requirements({"a.txt": "-r b.txt", "b.txt": "torch<2.9"})
    assert "-r /tmp/b.txt" in with_requirements({"b.txt": "numpy"})


def test_a_file_that_a_conda_environment_includes_is_mounted():
    Path("environment.yml").write_text("dependencies:\n  - pip:\n    - -r more.txt\n")
    Path("more.txt").write_text("rich\n")
    assert "source=more.txt,target=/tmp/context/more.txt" in init("--framework=jax", "--requirements=environment.yml")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("-r typo.txt", "b.txt includes typo.txt, which does not exist"),
        ("-c ../pins.txt", "outside the build context"),
        ("-c /etc/pins.txt", "outside the build context"),
        ("-r link.txt", "outside the build context"),
        ("-r ${STAGE}.txt", "by a variable"),
        ("-r a,from=b", "may hold only"),
        ("-r pipe", "not a regular file"),
        ("-r wide.txt", "UTF-16"),
        ("-r ./a.txt", "includes itself"),
        ("-e .", "`source`"),
    ],
)
def test_an_include_that_the_build_could_not_read_is_refused(line, complaint):
    os.mkfifo("pipe")
    Path("link.txt").symlink_to(__file__)
    Path("wide.txt").write_text("numpy", encoding="utf-16")
    assert complaint in with_requirements({"a.txt": "-r b.txt", "b.txt": line}, status=2)


def test_requirements_must_exist_but_a_base_may_hold_what_they_include():
    assert "typo.txt" in init("--framework", "torch", "--requirements", "typo.txt", status=2)
    assert "-r /tmp/a.txt" in with_requirements({"a.txt": "-c /etc/pins.txt"}, "--base", "mine")


def test_a_pipe_is_written_and_never_read():
    command = ["init", "--framework", "jax", "--output"]
    assert imgcheck(*command, "/dev/stdout", timeout=30, status=0).stdout == init("--framework", "jax")
    os.mkfifo("pipe")
    assert "nothing reads" in imgcheck(*command, "pipe", timeout=30, status=2).stderr
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        imgcheck(*command, "pipe", timeout=30, status=0)
        assert reader.stdout.read() == init("--framework", "jax")


def test_a_file_that_cannot_be_read_is_replaced_only_by_force():
    bound_by_modes = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*bound_by_modes, IMGCHECK, "init", "--framework", "jax"]
    Path("Dockerfile").write_text("mine")
    Path("Dockerfile").chmod(0o200)
    assert "--force" in run(*command, check=False).stderr and Path("Dockerfile").stat().st_size == len("mine")
    run(*command, "--force")
    Path("Dockerfile").chmod(0o600)
    run(*command)


def broken_context(engine):
    load(engine, s.server(["cupti"]).set(LD_LIBRARY_PATH=s.CUDA), "localhost/base:2")
    Path("libcupti.so.11.8").write_bytes(elf("libcupti.so.11.8", defines=["cuptiGetVersion"]))
    Path("Dockerfile").write_text("FROM localhost/base:2\nARG WHERE\nCOPY libcupti.so.11.8 $WHERE/\n")
    return [
        "build",
        "--engine",
        engine,
        "--network",
        "none",
        "--build-arg",
        f"WHERE={s.NSIGHT}",
        "-t",
        f"localhost/by-{engine}:1",
    ]


@pytest.mark.root
@pytest.mark.parametrize("builder", ["podman", "docker", "buildah"])
def test_only_an_image_that_passes_is_tagged(engines, builder):
    command = broken_context(builder)
    runner = "docker" if builder == "docker" else "podman"
    original = Path("Dockerfile").read_text()
    imgcheck(*command, status=1)
    assert f"by-{builder}" not in run(runner, "images").stdout and Path("Dockerfile").read_text() == original
    assert f"+ENV LD_LIBRARY_PATH=${{LD_LIBRARY_PATH}}:{s.NSIGHT}" in imgcheck(*command, "--fix", status=0).stdout
    Path("Dockerfile").write_text(original + "RUN exit 3\n")
    assert f"`{builder} build` failed" in imgcheck(*command, "--fix", status=2).stderr
    run(runner, "run", "--rm", "--network", "none", f"localhost/by-{builder}:1")
    assert "imgcheck-build" not in run(runner, "images").stdout


@pytest.mark.parametrize("is_buildx", [True, False])
def test_only_buildx_is_told_to_load_the_image(is_buildx, tmp_path):
    """The docker here only records what it is asked."""
    options = "--tag --load" if is_buildx else "--tag"
    Path("docker").write_text(
        f'#!/bin/sh\ncase "$*" in "build --help") echo {options} ;; build*) echo "$*" > asked; exit 1 ;; esac\n'
    )
    Path("docker").chmod(0o755)
    Path("Dockerfile").write_text("ARG IMGCHECK_IMAGE\nFROM $IMGCHECK_IMAGE\n")
    imgcheck("build", "-t", "x", "--no-cache", env={"PATH": str(tmp_path), "BUILDX_BUILDER": "remote"}, status=2)
    asked = Path("asked").read_text().split()
    assert ("--load" in asked) == ("--build-context" in asked) == is_buildx


def test_a_missing_engine_is_named():
    Path("Dockerfile").write_text("FROM scratch\n")
    assert "podman is not installed" in imgcheck("build", "-t", "x", env={"PATH": "/nonexistent"}, status=2).stderr


@pytest.mark.root
def test_a_recipe_is_built_checked_from_inside_and_tagged(engine):
    """The native recipe, on a base of its own whose `nvcc` hands over a ready program."""
    base = (
        Image(["/bin/sh", "/bin/cp"])
        .library(f"{SYSTEM}/libcudart.so.13")
        .program("/ready", needs=["libcudart.so.13"], code=["sm_90"])
    )
    base.add("/usr/bin/nvcc", "#!/bin/sh\ncp /ready /program\n").add("/usr/bin/useradd", "#!/bin/sh\n").set(
        PATH="/usr/local/bin:/usr/bin"
    )
    load(engine, base, "localhost/toolkit:1")
    Path("main.cu").write_text("")
    for gpu, status in (("H100", 0), ("A100", 2)):
        Path("recipe.toml").write_text(f'framework = "native"\nbase = "localhost/toolkit:1"\ngpus = ["{gpu}"]\n')
        result = imgcheck(
            "build",
            "-f",
            "recipe.toml",
            "--engine",
            engine,
            "--network",
            "none",
            "-t",
            "localhost/native:1",
            status=status,
        )
    assert "gpu-unsupported" in result.stderr
