"""The real Apptainer, run as an ordinary user. Its `--nv` binds a stand-in for the driver, and never a real one."""

import tempfile
from pathlib import Path

from kit import ROOT, run

PREFIX = ROOT / "build/dependencies/apptainer"
# Not root, whoever runs the tests, and yet able to read their files.
AS_USER = ["unshare", "--user", "--map-user=65534", "--map-group=65534"]


class Apptainer:
    def __init__(self, folder):
        run(ROOT / "ci/fetch.sh", "apptainer", PREFIX)
        self.folder = folder
        self.job = folder / "job"
        for name in ("job", "home", "tmp", "driver"):
            (folder / name).mkdir()
        self.environment = {
            "PATH": f"{PREFIX}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "USER": "nobody",
            "APPTAINER_HOME": f"{folder}/home:/home/caller",
            "APPTAINER_TMPDIR": str(folder / "tmp"),
            "APPTAINER_CONFIGDIR": str(folder / "tmp"),
            "APPTAINER_CACHEDIR": str(folder / "tmp"),
            # An ordinary user may have no /dev/fuse to mount a SIF with.
            "APPTAINER_UNSQUASH": "1",
        }

    def use_driver(self, content):
        library = self.folder / "driver/libcuda.so.1"
        library.write_bytes(content)
        (PREFIX / "etc/apptainer/nvliblist.conf").write_text(f"{library}\n")

    def as_user(self, *command, check=False, **variables):
        return run(*AS_USER, *command, check=check, env=self.environment | variables, cwd=self.job)

    def build(self, source, *flags):
        """From a test's image, or from any source that Apptainer takes. Returns the SIF or the sandbox."""
        output = Path(tempfile.mkdtemp(dir=self.folder), "app.sif")
        source = source.write().removesuffix(":image") if hasattr(source, "write") else source
        self.as_user("apptainer", "build", *flags, output, source, check=True)
        return output

    def define(self, image, sections):
        """As from a definition file with these sections."""
        recipe = Path(tempfile.mkdtemp(dir=self.folder), "app.def")
        recipe.write_text(f"Bootstrap: oci\nFrom: {image.write().split(':')[1]}\n{sections}")
        output = recipe.with_suffix(".sif")
        run("unshare", "--map-root-user", "apptainer", "build", output, recipe, env=self.environment)
        return output

    def run(self, image, *flags, **variables):
        return self.as_user("apptainer", "run", "--nv", *flags, image, **variables)
