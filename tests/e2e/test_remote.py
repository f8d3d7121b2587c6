"""The remote cache against a real nginx, and the launcher against a real Slurm, all on loopback."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import KERNEL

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
            if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
            root data; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
        }} }}"""
    server.write({"nginx.conf": configuration})
    project.library({"k.cu": KERNEL}, rdc=True).own_cache()
    project.env |= {
        "CUDAPACK_REMOTE_CACHE": f"https://127.0.0.1:{port}/cache",
        "CUDAPACK_REMOTE_TOKEN": TOKEN,
        "CUDAPACK_REMOTE_CA": str(server / "cert.pem"),
    }
    with daemon("nginx", "-p", server.path, "-c", "nginx.conf", "-e", "error.log"):
        wait_until(lambda: is_listening(port))
        yield server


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
        project.own_cache().library({f"{n}.c": f"int f{n}(void) {{ return {n}; }}" for n in range(12)})
        log = project.cudapack(
            "build", "-j1", "--remote-cache", f"http://me:passw0rd@127.0.0.1:{silent.getsockname()[1]}"
        ).stderr
        assert log.count("going on without the remote cache") == 1 and "passw0rd" not in log
        silent.setblocking(False)
        connections = 0
        with contextlib.suppress(OSError):
            while silent.accept():
                connections += 1
        assert connections <= 2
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
