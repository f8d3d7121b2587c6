"""The remote cache against a real nginx, and the launcher against a real Slurm, all on loopback."""

import base64
import contextlib
import getpass
import http.server
import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest
from support import KERNEL, TOOLS

pytestmark = pytest.mark.full

TOKEN = "s3cret-t0ken"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(ready):
    for _ in range(300):
        if ready():
            return
        time.sleep(0.1)
    raise TimeoutError


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def daemon(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.fixture
def served(project):
    server, port = project.sibling("server"), free_port()
    server.run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    )
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    configuration = f"""
        daemon off; master_process off; pid pid; user {getpass.getuser()}; events {{}}
        http {{ {temporary} access_log access.log; server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            location /cache {{ if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} }}
            location /basic {{ auth_basic cache; auth_basic_user_file users; }}
            root data; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
        }} }}"""
    server.write({"nginx.conf": configuration, "users": "ci:{PLAIN}p@ss/w#rd"})
    project.library({"k.cu": KERNEL}, rdc=True).own_cache()
    project.env |= {
        "CUDAPACK_REMOTE_CACHE": f"https://127.0.0.1:{port}/cache",
        "CUDAPACK_REMOTE_TOKEN": TOKEN,
        "CUDAPACK_REMOTE_CA": str(server / "cert.pem"),
    }
    with daemon("nginx", "-p", server.path, "-c", "nginx.conf", "-e", "error.log"):
        wait_until(lambda: is_listening(port))
        yield server


def test_basic_authentication(project, served):
    address = project.env["CUDAPACK_REMOTE_CACHE"].replace("/cache", "/basic")
    project.env |= {"CUDAPACK_REMOTE_CACHE": address, "CUDAPACK_REMOTE_TOKEN": "", "CUDAPACK_REMOTE_USER": "ci"}
    assert "answered 401" in project.checkout("wrong").own_cache().cudapack("build").stderr
    project.env["CUDAPACK_REMOTE_PASSWORD"] = "p@ss/w#rd"
    assert "warning" not in project.cudapack("build", "--remote-write").stderr
    assert "cicc" not in project.checkout("reader").own_cache().build()
    assert "unencrypted" in project.error("--arch=90", "--remote-cache=http://cache.invalid", status=2)
    assert "%2F" in project.error("--arch=90", "--remote-cache=http://ci:p@127.0.0.1/w@127.0.0.1", status=2)


@pytest.fixture
def bucket(project):
    server, port = project.sibling("server"), free_port()
    endpoint = f"http://127.0.0.1:{port}"
    settings = {
        "MINIO_ROOT_USER": "builder",
        "MINIO_ROOT_PASSWORD": TOKEN,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
    }
    (server / "data/builds").mkdir(parents=True)
    project.library({"k.cu": KERNEL}).own_cache().env |= {
        "CUDAPACK_REMOTE_CACHE": "s3://builds/team/cache",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "builder",
        "AWS_SECRET_ACCESS_KEY": TOKEN,
    }
    command = [
        "minio",
        "server",
        server / "data",
        "--quiet",
        f"--address=127.0.0.1:{port}",
        f"--certs-dir={server.path}",
    ]
    with daemon(*command, env=server.env | settings | {"HOME": str(server.path)}):
        health = ["curl", "--noproxy", "*", "-sf", f"{endpoint}/minio/health/cluster"]
        wait_until(lambda: server.run(*health, status=None).returncode == 0)
        yield


def test_machines_share_results_through_an_s3_store(project, bucket):
    def said(name, *arguments, **variables):
        other = project.checkout(name).own_cache()
        other.env |= variables
        return other.cudapack("build", "-v", *arguments).stderr

    assert "warning" not in said("writer", "--remote-write")
    assert not {"compile", "preprocess", "cicc"} & set(project.build())
    message = said("wrong", AWS_SECRET_ACCESS_KEY="wrong-secret")
    assert message.count("403 to a GET: SignatureDoesNotMatch") == 1 and "wrong-secret" not in message
    assert "NoSuchBucket" in said("elsewhere", "--remote-cache=s3://other")
    # Somebody who may not list the bucket gets 403 for a miss.
    assert "warning" not in said("anonymous", AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")


def test_machines_share_results_through_nginx(project, served):
    reader = project.checkout("reader").own_cache()
    assert "cicc" in reader.build()
    assert not (served / "data").exists()

    log = project.cudapack("build", "--remote-write", "-v", "--explain").stderr
    assert TOKEN not in log and "warning" not in log
    second = project.checkout("second").own_cache()
    assert not {"compile", "preprocess", "cicc", "nvlink"} & set(second.build())
    assert second.artifacts() == reader.artifacts()

    # Each entry gets another's bytes, or is cut short.
    entries = sorted((served / "data/cache/ac").iterdir())
    contents = [path.read_bytes() for path in entries]
    for index, path in enumerate(entries):
        path.write_bytes(contents[index - 1] if index % 2 else contents[index][:-9])
    third = project.checkout("third").own_cache()
    assert "cicc" in third.build()
    assert third.artifacts() == reader.artifacts()


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [("CUDAPACK_REMOTE_TOKEN", "wrong-t0ken", "answered 401"), ("CUDAPACK_REMOTE_CA", "", "certificate")],
)
def test_refusal_is_one_warning(project, served, variable, value, words):
    project.library({"a.c": "int answer(void) { return 42; }"}).env[variable] = value
    log = project.cudapack("build", "--remote-write").stderr
    assert log.count("warning") == 1 and words in log and "t0ken" not in log


@pytest.mark.parametrize("listens", [False, True])
def test_absent_or_silent_server_is_given_up(project, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen(50)
        project.own_cache().library({f"{n}.c": f"int f{n}(void) {{ return {n}; }}" for n in range(24)})
        log = project.cudapack(
            "build", "-j1", "--remote-cache", f"http://me:passw0rd@127.0.0.1:{silent.getsockname()[1]}"
        ).stderr
        assert log.count("going on without the remote cache") == 1 and "passw0rd" not in log
        silent.setblocking(False)
        connections = 0
        with contextlib.suppress(OSError):
            while silent.accept():
                connections += 1
        assert connections <= 16  # those that were waiting at once
    assert project.python("print(demo.f7())") == "7"


def test_slurm_runs_cicc_and_ptxas(project):
    # munged wants every folder above its socket to be searchable, which pytest's are not.
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder, user = Path(name), getpass.getuser()
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        (folder / "slurm.conf").write_text(
            f"ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={free_port()}\nSlurmdPort={free_port()}\n"
            f"CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nAuthInfo=socket={folder}/munge\nSlurmUser={user}\nSlurmdUser={user}\n"
            f"StateSaveLocation={folder}\nSlurmdSpoolDir={folder}\nSlurmctldPidFile={folder}/c.pid\nSlurmdPidFile={folder}/d.pid\n"
            f"ProctrackType=proctrack/pgid\nTaskPlugin=task/none\nMpiDefault=none\nJobCompType=jobcomp/filetxt\nJobCompLoc={folder}/jobs\n"
            "SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\n"
            "NodeName=localhost NodeAddr=127.0.0.1 CPUs=4\nPartitionName=all Nodes=localhost Default=YES\n"
        )
        project.env["SLURM_CONF"] = str(folder / "slurm.conf")
        files = [f"--{option}={folder}/{option}" for option in ("pid-file", "seed-file")]
        daemons.enter_context(
            daemon("munged", "--foreground", "--force", f"--socket={folder}/munge", f"--key-file={folder}/key", *files)
        )
        wait_until((folder / "munge").exists)
        daemons.enter_context(daemon("slurmctld", "-D", "-i", env=project.env))
        daemons.enter_context(daemon("slurmd", "-D", "-N", "localhost", env=project.env))
        wait_until(lambda: "idle" in project.run("sinfo", status=None).stdout)

        project.library({"k.cu": KERNEL}).build("--no-cache", "--launcher", f"{shutil.which('srun')} --quiet -n1")
        wait_until(lambda: "ptxas" in (folder / "jobs").read_text())
        jobs = [
            line.split(" Name=")[1].split()[0]
            for line in (folder / "jobs").read_text().splitlines()
            if "COMPLETED" in line
        ]
    assert sorted(jobs) == ["cicc", "ptxas"]
    assert project.artifacts() == project.clean_artifacts()


@contextlib.contextmanager
def troubled_server(project, trouble):
    """Keeps what is put. `trouble` may answer a GET of something that it has, and then returns True."""
    entries = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def begin(self, status, size=0):
            self.send_response(status)
            self.send_header("Content-Length", str(size))
            self.end_headers()

        def do_PUT(self):
            entries[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
            self.begin(200)

        def do_GET(self):
            if self.path not in entries:
                self.begin(404)
            elif not trouble(self, entries[self.path]):
                self.begin(200, len(entries[self.path]))
                self.wfile.write(entries[self.path])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.own_cache().env["CUDAPACK_REMOTE_CACHE"] = f"http://127.0.0.1:{server.server_port}"
        project.build("--remote-write")
        yield
        server.shutdown()


def assert_all_comes_from_the_server(project):
    result = project.checkout("reader").own_cache().cudapack("build", "--message-format=json")
    assert "remote cache" not in result.stdout + result.stderr
    assert {e["from"] for e in map(json.loads, result.stdout.splitlines()) if e.get("verb") == "compile"} == {"cache"}


@pytest.mark.parametrize("status", [503, 429, None])
def test_passing_trouble_is_tried_again(project, status):
    asked = []

    def fail_twice(handler, entry):
        asked.append(handler.path)
        if len(asked) > 2:
            return False
        if status:
            handler.begin(status)
        handler.close_connection = status is None
        return True

    with troubled_server(project.library({"a.c": "int answer(void) { return 1; }"}), fail_twice):
        assert_all_comes_from_the_server(project)


def test_large_entry_has_the_time_that_it_needs(project):
    slowed = []

    def take_seven_seconds(handler, entry):
        if len(entry) < 4_000_000 or slowed:
            return False
        slowed.append(handler.path)
        handler.begin(200, len(entry))
        for part in range(70):
            handler.wfile.write(entry[part * len(entry) // 70 : (part + 1) * len(entry) // 70])
            time.sleep(0.1)
        return True

    text = base64.b64encode(random.Random(0).randbytes(6_000_000)).decode()
    with troubled_server(
        project.library({"a.c": f'const char* table(void) {{ return "{text}"; }}'}), take_seven_seconds
    ):
        assert_all_comes_from_the_server(project)
    assert slowed


def test_s3_signature_does_not_depend_on_libcurl(project, bucket):
    project.env["LD_LIBRARY_PATH"] = str(TOOLS / "libcurl-oldest/lib")
    project.own_cache().build("--remote-write")
    assert_all_comes_from_the_server(project)
