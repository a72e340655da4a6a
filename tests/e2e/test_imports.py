"""The rule missing-module and `why MODULE`, on images whose Python is a stand-in with a standard library."""

import json

import pytest
import scenes
from kit import SITE, Image, imgcheck, scan


def application(source, command=("python", "/app/main.py")):
    image = scenes.python(Image()).add("/usr/lib/python3.11/os.py").add(f"{SITE}/present.py")
    image.settings["WorkingDir"] = "/app"
    return image.add("/app/main.py", source).starts(*command)


def missing_modules(image):
    return [one for one in scan(image.write())["findings"] if one["rule"] == "missing-module"]


def test_a_missing_module_comes_with_its_route():
    [finding] = missing_modules(application("from camera import frames").add("/app/camera/frames.py", "import yaml"))
    assert finding["severity"] == "error"
    assert "main.py → camera.frames → yaml" in json.dumps(finding, ensure_ascii=False)


def test_a_package_of_another_python_is_pointed_out():
    system = "/usr/local/lib/python3.10/dist-packages"
    image = scenes.wheel(application("import yaml").add(f"{system}/yaml/__init__.py"), "PyYAML", "6.0", site=system)
    [finding] = missing_modules(image)
    assert finding["severity"] == "error" and system in finding["notes"][0]


def test_a_module_that_was_built_for_another_python():
    image = application("import fast").add(f"{SITE}/fast/__init__.py", "from . import _core")
    [finding] = missing_modules(image.library(f"{SITE}/fast/_core.cpython-310-x86_64-linux-gnu.so"))
    assert finding["severity"] == "error" and "built for another Python than 3.11" in finding["message"]
    assert not missing_modules(image.library(f"{SITE}/fast/_core.cpython-311-x86_64-linux-gnu.so"))


def test_a_package_beside_the_scripts_directory_is_put_on_the_path(tmp_path):
    image = application("", ("python", "tools/serve.py")).add("/app/tools/serve.py", "import main")
    imgcheck("fix", image.write(), "--output", f"oci:{tmp_path}/fixed:image")
    assert [one["severity"] for one in missing_modules(image)] == ["error"]
    assert not [one for one in scan(f"oci:{tmp_path}/fixed:image")["findings"] if one["rule"] == "missing-module"]


def test_what_a_mount_may_supply_is_a_warning():
    [finding] = missing_modules(application("import models").set(PYTHONPATH="/shared"))
    assert finding["severity"] == "warning" and "unless a mount supplies /shared" in finding["message"]
    image = application("", ("python", "-m", "service")).add("/work/requirements.txt")
    image.settings["WorkingDir"] = "/work"
    assert [one["severity"] for one in missing_modules(image)] == ["warning"]


def test_a_library_that_edits_sys_modules_supplies_only_what_it_holds():
    image = application("import big").add(f"{SITE}/big/__init__.py", "sys.modules[name] = module\nimport sympy")
    assert [one["severity"] for one in missing_modules(image)] == ["error"]
    assert not missing_modules(image.add(f"{SITE}/big/_vendor/sympy/__init__.py"))


@pytest.mark.parametrize(
    "source",
    ["import present", "try:\n    import yaml\nexcept ImportError:\n    pass", "def later():\n    import yaml"],
)
def test_near_misses_are_silent(source):
    assert not missing_modules(application(source))


def test_why_shows_the_way_to_a_module():
    image = application("import camera\ndef later():\n    import yaml").add("/app/camera.py", "import present")
    target = image.add(f"{SITE}/unused.py").write()
    assert "always imports present\n  main.py → camera → present\n" in imgcheck("why", target, "present").stdout

    def answer(module):
        [one] = json.loads(imgcheck("why", target, module, "--format", "json").stdout)["imports"]
        return one["when"], one["path"], one["route"]

    assert answer("yaml") == ("possibly", None, ["main.py", "yaml"])
    assert answer("unused") == ("not_seen", f"{SITE}/unused.py", [])
