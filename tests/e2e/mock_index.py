"""A package index on loopback, with wheels and .debs made of real ELF files."""

import base64
import gzip
import hashlib
import html
import io
import json
import tarfile
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import unquote

from kit import run
from mock_registry import Server


class Unseekable(io.BytesIO):
    """Makes zipfile state each size after the file, as some build backends do."""

    def seek(self, *_):
        raise OSError


def sha256(data):
    return hashlib.sha256(data).hexdigest()


class Index(Server):
    """Serves /simple/ as HTML and /json/ as JSON, and an apt archive at /debian/."""

    def __init__(self):
        super().__init__(self.serve)
        self.files, self.attributes, self.debs, self.login = {}, {}, "", None
        self.simple, self.contents = f"{self.url}/simple", ""

    def wheel(self, name, version, files=None, requires=(), tag="py3-none-any", script=None, stream=io.BytesIO, **page):
        stem = f"{name.replace('-', '_')}-{version}"
        files = {f"{name.replace('-', '_')}/__init__.py": ""} | (files or {})
        extras = {one.split("extra == ")[1].strip("'") for one in requires if "extra == " in one}
        files[f"{stem}.dist-info/METADATA"] = "".join(
            [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"]
            + [f"Provides-Extra: {one}\n" for one in extras]
            + [f"Requires-Dist: {one}\n" for one in requires]
        )
        files[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
        files[f"{stem}.dist-info/entry_points.txt"] = f"[console_scripts]\n{script or ''}\n"
        files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{stem}.dist-info/RECORD"])
        out = stream()
        with zipfile.ZipFile(out, "w") as archive:
            for path, content in files.items():
                info = zipfile.ZipInfo(path)
                info.external_attr = (0o100755 if "/bin/" in path else 0o100644) << 16
                archive.writestr(info, content, zipfile.ZIP_DEFLATED, 1)
        file = f"{stem}-{tag}.whl"
        self.files[file], self.attributes[file] = out.getvalue(), {"sha256": sha256(out.getvalue())} | page
        return file

    def source(self, name, version, files):
        """A source package."""
        out = io.BytesIO()
        with tarfile.open(fileobj=out, mode="w:gz") as archive:
            for path, text in (
                {"PKG-INFO": f"Metadata-Version: 1.0\nName: {name}\nVersion: {version}\n"} | files
            ).items():
                info = tarfile.TarInfo(f"{name}-{version}/{path}")
                info.size = len(text)
                archive.addfile(info, io.BytesIO(text.encode()))
        file = f"{name}-{version}.tar.gz"
        self.files[file], self.attributes[file] = out.getvalue(), {"sha256": sha256(out.getvalue())}

    def deb(self, name, version, files, fields="", postinst=""):
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: -\nDescription: -\n{fields}"
        with tempfile.TemporaryDirectory() as folder:
            scripts = {"/DEBIAN/control": control.encode(), "/DEBIAN/postinst": f"#!/bin/sh\n{postinst}\n".encode()}
            for path, content in (files | scripts).items():
                Path(folder + path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder + path).write_bytes(content)
                Path(folder + path).chmod(0o755)
            run("dpkg-deb", "--build", folder, f"{folder}/out")
            data = self.files[f"{name}_{version}.deb"] = Path(folder, "out").read_bytes()
        self.contents += "".join(f"{path[1:]}  libs/{name}\n" for path in files)
        self.debs += f"{control}Filename: pool/{name}_{version}.deb\nSHA256: {sha256(data)}\nSize: {len(data)}\n\n"

    def downloads(self):
        """The packages that were asked for since the last call."""
        seen, self.seen = self.seen, []
        return sorted({Path(unquote(path)).name for _, path, _ in seen if path.endswith((".whl", ".deb"))})

    def serve(self, request):
        if self.login and request.authorization != "Basic " + base64.b64encode(self.login.encode()).decode():
            return request.answer(401, WWW_Authenticate="Basic")
        folder, *_, name = unquote(request.path).strip("/").split("/")
        if name in self.files:
            return request.answer(200, self.files[name])
        if name == "Contents-amd64.gz":
            return request.answer(200, gzip.compress(self.contents.encode()))
        packages = gzip.compress(self.debs.encode(), mtime=0)
        if name in ("InRelease", "Packages.gz"):
            release = f"Suite: s\nSHA256:\n {sha256(packages)} {len(packages)} main/binary-amd64/Packages.gz\n"
            return request.answer(200, release.encode() if name == "InRelease" else packages)
        listed = {file: one for file, one in self.attributes.items() if file.split("-")[0] == name.replace("-", "_")}
        # A wheel with a `folder` is only in the index of that name.
        listed = {file: one for file, one in listed.items() if f"/{one.get('folder', folder)}/" in request.path}
        if not listed:
            return request.answer(404)
        if folder == "json":
            files = [{"url": f"/files/{file}", "hashes": {"sha256": one["sha256"]}} for file, one in listed.items()]
            return request.answer(200, json.dumps({"files": files}).encode())
        page = ""
        for file, one in listed.items():
            data = "".join(f' data-{key.replace("_", "-")}="{html.escape(one[key])}"' for key in one if key != "sha256")
            page += f'<a href="../../files/{file}#sha256={one["sha256"]}"{data}>{file}</a>\n'
        return request.answer(200, f"<!DOCTYPE html>\n{page}".encode(), Content_Type="text/html")
