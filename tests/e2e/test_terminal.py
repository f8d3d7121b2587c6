"""Colour, the line of progress, help, and the words of messages."""

import contextlib
import fcntl
import hashlib
import http.server
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import threading
import time

import pytest
from support import CUDAPACK, KERNEL, ROOT, manifest

ERASE = "\r\x1b[J"
RED = "\x1b[1;31m"


def on_terminal(project, *arguments, columns=80, interrupt_at=None, **variables):
    """All that was written to the terminal, and the exit status."""
    terminal, child = pty.openpty()
    fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = project.env | {"CI": "", "TERM": "xterm", "NO_COLOR": ""} | variables
    process = subprocess.Popen([CUDAPACK, *arguments], cwd=project.path, env=env, stdout=child, stderr=child)
    os.close(child)
    shown = b""
    # A terminal hands its text over in pieces, and reports an error once it has no more.
    with contextlib.suppress(OSError):
        while piece := os.read(terminal, 1 << 16):
            shown += piece
            if interrupt_at and interrupt_at.encode() in shown:
                process.send_signal(signal.SIGINT)
                interrupt_at = None
    os.close(terminal)
    return shown.decode().replace("\r\n", "\n"), process.wait()


def frames(shown):
    """Each state of the line of progress."""
    return re.findall(r"([^\r\n\x1b]+)\r\r\x1b\[J", shown.replace(ERASE, "\r\x1b[J\n"))


def left_on_screen(shown):
    return re.sub(r"[^\r\n]*\r\r\x1b\[J", "", shown)


def with_slow_step(project, seconds):
    """A generator's name is shown while it runs, and it takes as long on every machine."""
    files = {
        "a.c": '#include "größe.h"\nint one(void) { return 1; }',
        "wait.sh": f'#!/bin/sh\nsleep {seconds}; echo > "$1"',
    }
    generator = {"command": ["./wait.sh", "${out}/größe.h"], "inputs": ["wait.sh"], "outputs": ["${out}/größe.h"]}
    library = {"sources": ["a.c"], "include_dirs": ["${out}"]}
    return project.own_cache().tables(files, generate=[generator], library_demo=library)


@pytest.mark.parametrize("columns", [80, 40, 31])
def test_progress_fits_and_leaves_nothing(project, columns):
    shown, status = on_terminal(with_slow_step(project, 1.5), "build", "--color=never", columns=columns)
    assert status == 0 and all(len(frame) < columns for frame in frames(shown))
    assert any(re.match(r"\[[=> ]+\] \d+/\d+ 1s generate", frame) for frame in frames(shown))
    assert re.fullmatch(r"built demo in .*\n(cudapack-out/.*\n)+", left_on_screen(shown))


def test_estimate_comes_from_the_last_build(project):
    assert "left" not in on_terminal(with_slow_step(project, 3), "build", interrupt_at=" 1s ")[0]
    project.build()
    project.cudapack("clean")
    assert re.search(r", ~\d+s left generate", on_terminal(project, "build", interrupt_at="left")[0])


def test_interrupt_leaves_the_terminal_clean(project):
    shown, status = on_terminal(with_slow_step(project, 60), "build", interrupt_at="generate")
    assert status == -signal.SIGINT and frames(shown) and left_on_screen(shown) == ""


def test_download_shows_progress(project):
    content = b"// padding\n" * 200_000

    class Slow(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            for half in (content[:1_100_000], content[1_100_000:]):
                time.sleep(1)
                self.wfile.write(half)

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        pinned = {"url": f"http://127.0.0.1:{server.server_port}/big.h", "sha256": hashlib.sha256(content).hexdigest()}
        project.own_cache().tables(
            {"a.c": ""}, dependencies={"big": pinned}, library_demo={"sources": ["a.c"], "deps": ["big"]}
        )
        shown, status = on_terminal(project, "fetch")
    assert status == 0 and re.search(r"\[=+> +\] 1\.\d \w+ of 2\.\d \w+ \ds, ~\ds left big", shown)
    assert " left " not in left_on_screen(shown)


@pytest.mark.parametrize(
    ("options", "variables", "on_a_terminal", "in_a_log"),
    [
        ([], {}, True, False),
        ([], {"NO_COLOR": "1"}, False, False),
        ([], {"TERM": "dumb"}, False, False),
        ([], {"CLICOLOR_FORCE": "1"}, True, True),
        ([], {"CLICOLOR_FORCE": "0"}, True, False),
        ([], {"CLICOLOR_FORCE": "1", "NO_COLOR": "1"}, False, False),
        (["--color", "always"], {"NO_COLOR": "1"}, True, True),
        (["--color=never"], {"CLICOLOR_FORCE": "1"}, False, False),
    ],
)
def test_when_there_is_colour(project, options, variables, on_a_terminal, in_a_log):
    for arguments in (["build", *options, "--wrong"], [*options, "help", "build"]):
        assert ("\x1b[1" in on_terminal(project, *arguments, **variables)[0]) == on_a_terminal
        result = project.cudapack(*arguments, status=None, env=project.env | {"NO_COLOR": ""} | variables)
        assert ("\x1b" in result.stdout + result.stderr) == in_a_log


def test_compilers_messages_have_colour_and_the_cache_keeps_none(project):
    project.own_cache().library({"k.cu": "void f() { int unused; }", "a.c": '#warning "mind"'})
    coloured = project.cudapack("build", "--color=always").stderr
    assert "\x1b[1;33mwarning #177-D:" in coloured and "\x1b[1;33mwarning:\x1b[0m #warning" in coloured
    project.cudapack("clean")
    plain = project.cudapack("build").stderr
    assert "warning #177-D" in plain and "\x1b" not in plain and "\r" not in plain

    project.library({"k.cu": "int f() { return absent; }"})
    assert f"k.cu(1): \x1b[0m{RED}error:" in project.error("--color=always")
    assert "\\u001b" not in project.cudapack("build", "--color=always", "--message-format=json", status=1).stdout


def test_count_never_goes_back_and_no_step_has_a_private_name(project):
    files = {
        "a.cu": 'struct A { int n = 3; };\n__device__ int far();\n__global__ void k(int* x) { *x = far(); }\nextern "C" int f(A a) { return a.n; }',
        "b.cu": "__device__ int far() { return 1; }",
    }
    log = project.own_cache().library(files).cudapack("build").stderr
    counts = [tuple(map(int, pair)) for pair in re.findall(r"^\[(\d+)/(\d+)\]", log, re.M)]
    done = [count[0] for count in counts]
    assert done == sorted(set(done)) and counts[-1][0] == counts[-1][1]
    project.cudapack("clean")
    log += project.cudapack("build", "--explain", "--timings", "--no-cache").stderr
    assert not re.search(r"(?<![/.-])\b(hollow|digest|placeholder|verdict|plan|retarget)\b", log)


def check_snapshot(name, text):
    """With CUDAPACK_UPDATE_SNAPSHOTS=1, it writes the snapshot instead."""
    path = ROOT / "tests/e2e/snapshots" / name
    if os.environ.get("CUDAPACK_UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()


def helps(project, *path):
    text = project.cudapack("help", *path).stdout
    assert text == project.cudapack(*path, "--help").stdout
    yield text
    for command in re.findall(r"^  ([\w-]+)  ", text.partition("Commands:")[2].split("\n\n")[0], re.M):
        yield from helps(project, *path, command)


def test_help(project):
    texts = list(helps(project))
    check_snapshot("help.txt", "\n--------\n\n".join(texts))
    for text in texts:
        assert max(map(len, text.splitlines())) < 80 and "{" not in text
        for example in re.findall(r"cudapack ([^|)\n]*)", text.partition("Examples:")[2]):
            assert project.cudapack(*example.split(" -- ")[0].split(), "--help").stdout
    narrow = on_terminal(project, "help", "build", "--color=never", columns=40)[0]
    assert max(map(len, narrow.splitlines())) < 40


def test_messages(project):
    library = manifest(library_demo={"sources": ["k.cu"]})
    cases = [
        ({}, ["build"]),
        ({}, ["biuld"]),
        ({}, ["help", "relase"]),
        ({}, ["build", "--profile", "fast"]),
        ({}, ["build", "--jobs"]),
        ({}, ["package"]),
        ({}, ["toolkit"]),
        ({}, ["init"]),
        ({"cudapack.toml": library}, ["build"]),
        ({"cudapack.toml": library.replace("sources", "source"), "k.cu": KERNEL}, ["build"]),
        ({"cudapack.toml": library}, ["build", "-j1", "--no-cache"]),
        ({}, ["build"]),
        ({}, ["build", "deno"]),
        ({"k.cu": 'int absent();\nextern "C" int answer() { return absent(); }'}, ["build", "-q"]),
    ]
    text = ""
    for files, arguments in cases:
        result = project.write(files).cudapack(*arguments, status=None)
        text += f"$ cudapack {' '.join(arguments)}\n{result.stderr}{result.stdout}(status {result.returncode})\n\n"
    text = text.replace(str(project.path), "PROJECT")
    # Steps that do not wait for one another may end in either order.
    text = re.sub(
        r"(^\[\d+/\d+\] .*\n)+",
        lambda steps: "".join(sorted(re.sub(r"\d+/\d+", "N", steps[0]).splitlines(True))),
        text,
        flags=re.M,
    )
    check_snapshot("messages.txt", re.sub(r"in \d+\.\d s", "in T s", text))
