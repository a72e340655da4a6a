"""The programs that compute a step's words or edit its files, against the real ones."""

import sys
from pathlib import Path

import pytest
from kit import run, verdicts
from previewing import LOWERED, MISSING, PYTHON, VENV, native, preview, starts, versions, with_programs, write

TEXT = 'torch==2.1.0\nTorchVision>=0.16\n\n# a/b note\n"gsplat== 1.4.0", aab\nnumpy 1 2\n'


@pytest.mark.parametrize(
    "command",
    [
        "echo 12.4.1 | cut -d. -f1,2 | tr -d .",
        "echo 12.4.1 | cut -d . -f 2- | tr . -",
        "cut -c1-3,5 f",
        "cut -d= -f3 f",
        "tr '[:upper:]' '[:lower:]' < f",
        "tr a-c x < f | head -2",
        "tail -n 2 f | head -n 1",
        "awk '{print $2}' f",
        "awk -F= '{ print $3 }' f",
        "head -n 2 f | xargs",
        "cat f f | tail -n 7",
        "grep -E '^torch(vision)?([<>=]|$)' f",
        r"grep -i '^torch=\|^torchv' f",
        "grep -v -e torch -e '^$' f",
        r"grep -oE '[0-9]+\.[0-9]+' f",
        "grep -x torch f; echo $?",
        "grep -q numpy f; echo $?",
        r"sed 's/\.//g' f",
        r"sed -n 's/.*gsplat==\s*\([^,\"]*\).*/\1/p' f",
        r"sed -E 's|(a+)(b)|\2&\1|; /^#/d' f",
        r"sed 's/a*/x/g' f",
        r"sed 's/^./_/g; s/a\/b/\&\t/' f",
        "sed -e '/torch/Id' -e '$d' f",
        "sed -n '2,/note/p' f",
        "sed '/^T/,4!d' f",
        "sed -e '1i first' -e '$a last one' -e '/note/c other' f",
        "printf 'a b' | sed s/b/c/; echo .",
        "sed -i /numpy/d f; cat f",
        r"printf 'a\r\nb\r\n' > g; sed -i 's/\r$//' g; cat g",
        "find . -name 'f*' -type f",
        "find . -name f -exec sed -i s/torch/jax/ {} + ; cat f",
        "echo f | xargs sed -i 1d; cat f",
        "cp f g; find . -type f -print0 | xargs -0 sed -i 1d; cat f g",
        "echo f f f | xargs -n 2 sed -n 1p",
        "echo f | xargs -I{} cp {} {}.bak; cat f.bak",
    ],
)
def test_a_program_prints_what_the_real_one_prints(command):
    write({"given/f": TEXT, "real/f": TEXT})
    joined = f"( {command} ) | tr '\\n\\t\\r/' '|^%:'"
    real = run("sh", "-c", f"cd real; {joined}").stdout
    # A preview shows a text when it refuses to enter a folder of that name.
    error = preview(f'FROM base\nCOPY given /w\nWORKDIR /w\nRUN cd "/absent[$({joined})]"\n', status=2)
    assert f"there is no /absent[{real}]" in error


@pytest.mark.parametrize(
    "command",
    [
        r"sed 's/\(a\)\1/x/' f",
        "sed -E 's/(((a{99}){99}){99})/x/' f",
        "sed 'N;s/a/b/' f",
        r"sed 's/a/\U&/' f",
        "sed 's/a/b/w g' f",
        "grep -A1 torch f",
        "awk '{print NR}' f",
        "cat binary",
    ],
)
def test_what_has_no_model_stays_unknown(command):
    write({"f": TEXT, "binary": "\0"})
    assert verdicts(preview(f'FROM base\nCOPY f binary /\nRUN cd "/absent$({command})"\n')) == []


def test_pip_reads_the_requirements_as_sed_left_them(index):
    native(index)
    native(index, version="2", needs=())
    write({"requirements.txt": "fast==2\n"})
    steps = VENV + "COPY requirements.txt .\nRUN sed -i {} requirements.txt && pip install -r requirements.txt"
    assert verdicts(preview(steps.format("s/==2/==1/") + starts("fast"))) == MISSING
    assert verdicts(preview(steps.format("s/==3/==1/") + starts("fast"))) == []


def test_what_pip_freezes_holds_a_later_install_back(index):
    for version in ("1", "2"):
        index.wheel("held", version)
    steps = "RUN pip install held==1 && pip freeze | grep ^held > /c.txt && pip install -U -c /c.txt held"
    assert versions(preview(VENV + steps + starts("held"))) == {"held": "1"}


MAKEFILE = """\
include names.mk
RELEASE ?= 1
all: tools app # both

tools:
\t-@false
\tmkdir -p made && \\
\t  cd made

app: tools
\t$(PIP) install $(NAME)==${RELEASE} && test $@ = app
.PHONY: all tools app
"""


@pytest.mark.parametrize(("words", "release"), [("", "1"), ("-j 4 app RELEASE=2", "2"), ("tools", None)])
def test_a_makefiles_tasks_install_what_make_would(index, words, release):
    for version in ("1", "2"):
        index.wheel("app", version)
    write({"Makefile": MAKEFILE, "names.mk": "NAME := app\nPIP = pip\n"})
    assert (f"pip install app=={release}" in run("make", "-n", *words.split()).stdout) == bool(release)
    report = preview(with_programs("make") + f"COPY . /src\nRUN make -C /src {words}" + starts("os"))
    assert (versions(report).get("app"), report["skipped"]) == (release, [])


@pytest.mark.parametrize("text", ["ifdef GPU\nall:\n\tpip install x\nendif\n", "all:\n\tpip install $(shell cat x)\n"])
def test_a_makefile_that_computes_is_unknown(index, text):
    native(index)
    Path("Makefile").write_text(text)
    steps = with_programs("make") + "COPY . .\nRUN pip install fast && make"
    assert verdicts(preview(steps + starts("fast"))) == LOWERED


@pytest.mark.parametrize(
    "code",
    [
        "import sys; print(sys.prefix)",
        "import site; print(site.getsitepackages()[0])",
        "import sysconfig; print(sysconfig.get_paths()['purelib'] + '/x')",
        "import os, app; print(os.path.dirname(app.__file__) + ':' + app.__path__[0])",
    ],
)
def test_python_names_the_places_that_the_real_one_names(index, code):
    index.wheel("app", "1")
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    write({f"venv/lib/{PYTHON}/site-packages/app/__init__.py": ""})
    real = run(Path("venv/bin/python").absolute(), "-c", code).stdout.strip().replace(str(Path.cwd()), "/opt")
    error = preview(VENV + f'RUN pip install app && cd "/absent$(python -c "{code}" | tr / %)"\n', status=2)
    assert error.endswith("there is no /absent" + real.replace("/", "%") + "\n")


def test_a_step_can_ask_for_an_account():
    steps = "FROM base\nRUN if ! getent passwd 1234; then useradd -u 1234 app; fi && cd /absent-$(id -un 1234)\n"
    assert "there is no /absent-app" in preview(steps, status=2)
