"""A real registry with TLS and a password, and a local server that misbehaves on purpose."""

import base64
import http.server
import json
import os
import select
import socket
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import scenes
from conftest import free_port, wait_until
from kit import IMGCHECK, imgcheck, run, scan, verdicts

PASSWORD = "correct-horse"
BROKEN = [("error", "library-off-path")]


def log_in(host, password=PASSWORD):
    config = Path(os.environ["DOCKER_CONFIG"], "config.json")
    config.parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"auths": {host: {"auth": base64.b64encode(f"ci:{password}".encode()).decode()}}}))


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("registry"), f"127.0.0.1:{free_port()}"
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        folder / "key",
        "-out",
        folder / "ca.crt",
    )
    (folder / "users").write_text(run("htpasswd", "-Bbn", "ci", PASSWORD).stdout)
    settings = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": host, "tls": {"certificate": str(folder / "ca.crt"), "key": str(folder / "key")}},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(json.dumps(settings))
    log = folder / "log"
    with (
        log.open("w") as out,
        subprocess.Popen(["docker-registry", "serve", folder / "config.yml"], stdout=out, stderr=out) as server,
    ):
        try:
            wait_until(lambda: "listening" in log.read_text(), "the start of the registry")
            image = scenes.misplaced()
            run(
                "skopeo",
                "copy",
                "--dest-tls-verify=false",
                f"--dest-creds=ci:{PASSWORD}",
                image.write(),
                f"docker://{host}/app:1",
            )
            yield SimpleNamespace(
                host=host, target=f"docker://{host}/app:1", trust=["--ca-file", folder / "ca.crt"], log=log, image=image
            )
        finally:
            server.terminate()


def test_the_registry_gives_the_same_findings_and_a_second_scan_fetches_no_layer(registry):
    log_in(registry.host)
    expected = scan(scenes.misplaced().write(), "--no-cache")["findings"]
    for fetches in (True, False):
        seen = len(registry.log.read_text())
        assert scan(registry.target, *registry.trust)["findings"] == expected
        requests = registry.log.read_text()[seen:]
        assert any(layer["digest"] in requests for layer in registry.image.manifest["layers"]) == fetches


def test_refusals_name_the_cause_and_never_the_password(registry):
    assert "not trusted" in imgcheck("scan", registry.target, status=2).stderr
    assert "docker login" in imgcheck("scan", registry.target, *registry.trust, status=2).stderr
    log_in(registry.host, "wrong-horse")
    refused = imgcheck("scan", registry.target, *registry.trust, status=2).stderr
    assert "401" in refused and "horse" not in refused


def test_a_credential_helper_is_asked(registry, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-test"
    helper.write_text(
        f"""#!/bin/sh\n[ "$(cat)" = {registry.host} ] && echo '{{"Username": "ci", "Secret": "{PASSWORD}"}}'\n"""
    )
    helper.chmod(0o755)
    Path(os.environ["REGISTRY_AUTH_FILE"]).write_text(json.dumps({"credHelpers": {registry.host: "test"}}))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert verdicts(scan(registry.target, *registry.trust)) == BROKEN


def test_a_push_uploads_only_what_the_registry_lacks(registry):
    log_in(registry.host)
    seen = len(registry.log.read_text())
    fixed = f"docker://{registry.host}/other:fixed"
    imgcheck("fix", registry.target, "--output", fixed, *registry.trust, status=0)
    assert registry.log.read_text()[seen:].count('"PUT /v2/other/blobs/') == 1
    run("skopeo", "copy", "--src-tls-verify=false", f"--src-creds=ci:{PASSWORD}", fixed, "oci:pulled:x")
    assert verdicts(scan("oci:pulled:x")) == []


@pytest.mark.parametrize("harm", ["damage", "old version", "unwritable"])
def test_a_bad_cache_only_slows_the_scan(registry, tmp_path, harm):
    log_in(registry.host)
    flags = [*registry.trust, "--cache-dir", "/proc/none" if harm == "unwritable" else tmp_path / "cache"]
    expected = scan(registry.target, *flags)
    entries = {path: path.read_bytes() for path in tmp_path.glob("cache/layers/*")}
    for path, data in entries.items():
        path.write_bytes(data[:-9] if harm == "damage" else data.replace(b"facts 1", b"facts 0", 1))
    assert scan(registry.target, *flags) == expected
    assert len(entries) == (0 if harm == "unwritable" else 3)
    assert all(path.read_bytes() == data for path, data in entries.items())


def test_processes_share_a_cache_even_when_some_are_killed(registry):
    log_in(registry.host)
    command = [IMGCHECK, "scan", registry.target, *registry.trust, "--format", "json"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    for delay, process in enumerate(processes[:4]):
        threading.Timer(0.1 * delay, process.kill).start()
    assert len({process.communicate()[0] for process in processes[4:]}) == 1
    assert verdicts(scan(registry.target, *registry.trust)) == BROKEN
    assert "layers: 3" in imgcheck("cache", "info").stdout
    assert "removed 3" in imgcheck("cache", "prune").stdout
    scan(registry.target, *registry.trust, "--cache-size", "2K")
    assert sum(path.stat().st_size for path in Path(os.environ["XDG_CACHE_HOME"]).rglob("*.facts")) <= 2048


class Moody(http.server.BaseHTTPRequestHandler):
    """Tokens last for one request. Blobs redirect to another port, which first gives a 429 and then cuts off."""

    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", cut=None, **headers):
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body[:cut])

    def store(self, state):
        state.leaked |= "Authorization" in self.headers
        digest = self.path.split("/")[-1]
        data = state.image.blob({"digest": digest}).read_bytes()
        state.visits[digest] = state.visits.get(digest, 0) + 1
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        state.resumed |= start > 0
        if state.visits[digest] == 1:
            self.answer(429, Retry_After=0)
        elif start and state.honours_ranges:
            self.answer(206, data[start:], Content_Range=f"bytes {start}-{len(data) - 1}/{len(data)}")
        else:
            self.answer(200, data, cut=len(data) // 2 if state.visits[digest] == 2 else None)

    def do_GET(self):
        state = self.server.state
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if "/store/" in self.path:
            self.store(state)
        elif self.path.startswith("/token?"):
            state.tokens.append(os.urandom(8).hex())
            known = token == "Basic " + base64.b64encode(f"ci:{PASSWORD}".encode()).decode()
            self.answer(200 if known else 401, json.dumps({"token": state.tokens[-1]}).encode())
        elif token not in state.tokens:
            self.answer(
                401, WWW_Authenticate=f'Bearer realm="http://{state.host}/token",scope="repository:app:pull,push"'
            )
        else:
            state.tokens.remove(token)
            if "/manifests/" in self.path:
                self.answer(200, state.image.blob(state.image.entry).read_bytes())
            else:
                self.answer(307, Location=f"http://{state.storage}/store/{self.path.split('/')[-1]}")


class MoodyServer(http.server.ThreadingHTTPServer):
    def get_request(self):
        """Answers a TLS greeting as a plain HTTP server does, without waiting for a line's end."""
        connection, address = super().get_request()
        if connection.recv(1, 2) == b"\x16":
            connection.recv(65536)
            connection.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            connection.close()
            raise OSError("not HTTP")
        return connection, address


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_expiring_tokens_redirects_429_and_dropped_connections(honours_ranges):
    servers = [MoodyServer(("127.0.0.1", 0), Moody) for _ in range(2)]
    host, storage = (f"127.0.0.1:{server.server_port}" for server in servers)
    image = scenes.misplaced()
    image.write()
    state = SimpleNamespace(
        image=image,
        host=host,
        storage=storage,
        tokens=[],
        visits={},
        leaked=False,
        resumed=False,
        honours_ranges=honours_ranges,
    )
    log_in(host)
    for server in servers:
        server.state = state
        threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        assert verdicts(scan(f"docker://{host}/app:1")) == BROKEN
    finally:
        for server in servers:
            server.shutdown()
    assert state.resumed and not state.leaked


def test_a_proxy_is_asked_for_a_tunnel(registry, monkeypatch):
    asked = []

    class Tunnel(http.server.BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"]))
            with socket.create_connection(tuple(registry.host.split(":"))) as upstream:
                self.send_response(200)
                self.end_headers()
                other = {self.connection: upstream, upstream: self.connection}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"http://a:b@127.0.0.1:{proxy.server_port}")
        log_in("registry.invalid")
        assert "not trusted" in imgcheck("scan", "docker://registry.invalid/app:1", *registry.trust, status=2).stderr
        assert verdicts(scan("docker://registry.invalid/app:1", "--insecure")) == BROKEN
        proxy.shutdown()
    assert set(asked) == {("registry.invalid:443", "Basic YTpi")}
