"""[dependencies], from repositories and a server that the tests make."""

import functools
import hashlib
import http.server
import io
import shutil
import socket
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import CUDAPACK, TOOLS

SOURCE = {"a.c": '#include "n.h"\nint answer(void) { return N; }'}


def depend(project, files=SOURCE, library=None, **dependency):
    keys = {key.replace("_", "-"): value for key, value in dependency.items()}
    return project.tables(
        files, dependencies={"dep": keys}, library_demo={"sources": ["a.c"], "deps": ["dep"]} | (library or {})
    )


@pytest.fixture
def project(project):
    return project.own_cache()


@pytest.fixture
def upstream(project):
    repository = project.sibling("up $(id); stream")
    git = functools.partial(repository.output, "git", "-c", "user.name=n", "-c", "user.email=n@example.org")
    git("init", "--initial-branch=main")
    repository.commits = []
    for number in (1, 2):
        repository.write({"include/n.h": f"#define N {number}", "src/more.c": "int more(void) { return 5; }"})
        git("add", ".")
        git("commit", "-m", "change")
        git("tag", "-a", f"v{number}", "-m", "release")
        repository.commits.append(git("rev-parse", "HEAD"))
    return repository


@pytest.fixture
def server(project):
    served, asked = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302 if self.path == "/moved" else 200 if self.path in served else 404)
            self.send_header("Location", "/file")
            self.end_headers()
            self.wfile.write(served.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()

        def offer(content, path="/file"):
            served[path] = content
            return {
                "url": f"http://127.0.0.1:{listener.server_port}{path}",
                "sha256": hashlib.sha256(content).hexdigest(),
            }

        offer.asked = asked
        project.env["no_proxy"] = "127.0.0.1"
        yield offer
        listener.shutdown()


def tarball(*entries):
    """Each is a name with its text, or with a link's kind and target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, *rest in entries:
            entry, text = tarfile.TarInfo(name), b""
            if len(rest) == 2:
                entry.type, entry.linkname = rest
            else:
                text = rest[0].encode()
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return packed.getvalue()


def test_commit_is_fetched_once_and_shared(project, upstream):
    first, second = upstream.commits
    assert "run `cudapack fetch`" in depend(project, git=str(upstream.path), rev=first).error("--offline")
    assert project.cudapack("fetch").stdout.startswith("dep /")
    assert depend(project, git=upstream.path.as_uri(), rev=second.upper()).value() == "2"
    shutil.rmtree(upstream.path)
    other = depend(project.sibling("other"), library={"sources": ["a.c", "${dep}/src/*.c"]}, git="elsewhere", rev=first)
    other.build("--offline")
    assert other.python("print(demo.answer(), demo.more())") == "1 5"


@pytest.mark.parametrize(("pin", "meant"), [({"rev": "main"}, 1), ({"tag": "v1"}, 0), ({"branch": "main"}, 1), ({}, 1)])
def test_moving_ref_is_refused_with_its_commit(project, upstream, pin, meant):
    message = depend(project, git=str(upstream.path), **pin).error(status=2)
    assert "cudapack.toml:6: error: `dep` is not pinned" in message and f'rev = "{upstream.commits[meant]}"' in message


def test_unknown_commit(project, upstream):
    assert "it has no commit 1111" in depend(project, git=str(upstream.path), rev="1" * 40).error()
    assert not [path for path in project.path.parent.glob("project-cache/dependencies/*") if path.is_dir()]


def test_dependency_that_no_selected_target_uses_is_not_fetched(project):
    unused = {"dep": {"git": "nowhere", "rev": "1" * 40}}
    files = {"a.c": "int answer(void) { return 1; }"}
    project.tables(
        files, dependencies=unused, library_demo={"sources": ["a.c"]}, test_t={"sources": ["a.c"], "deps": ["dep"]}
    )
    assert "compile" in project.build("demo")


def test_archive_is_fetched_once_by_builds_at_once(project, server):
    pin = server(tarball(("dep-1.0/include/real.h", "#define N 3"), ("dep-1.0/include/n.h", tarfile.SYMTYPE, "real.h")))
    pin["url"] = pin["url"].replace("/file", "/moved")
    projects = [depend(project.sibling(f"p{n}"), **pin) for n in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda each: each.value(), projects)) == ["3"] * 3
    assert server.asked == ["/moved", "/file"]


def test_zip_and_single_header(project, server):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("headers/n.h", "#define N 4")
    assert depend(project, include_dirs=["headers"], **server(packed.getvalue())).value() == "4"
    assert depend(project, **server(b"#define N 5", "/n.h")).value() == "5"


def test_changed_file_is_refused_and_no_secret_is_shown(project, server):
    pin = server(b"other")
    message = depend(project, url=pin["url"].replace("//", "//me:secret@") + "?token=secret", sha256="0" * 64).error()
    assert "404" in message and "secret" not in message
    assert f"its SHA-256 is {pin['sha256']}" in depend(project, url=pin["url"], sha256="0" * 64).error()


@pytest.mark.parametrize(
    "entries",
    [
        [("../../../escaped", "x")],
        [("{}/escaped", "x")],
        [("a", tarfile.SYMTYPE, "{}")],
        [("a", tarfile.SYMTYPE, "../../.."), ("a/escaped", "x")],
        [("a", tarfile.SYMTYPE, "../../.."), ("a/escaped", tarfile.SYMTYPE, "x")],
        [("a", tarfile.SYMTYPE, "."), ("b", tarfile.SYMTYPE, "a/a/..")],
        [("a", tarfile.LNKTYPE, "../../../project/a.c")],
        [("a", tarfile.FIFOTYPE, "")],
    ],
)
def test_archive_stays_in_its_folder(project, server, entries):
    around = project.path.parent
    entries = [[part.format(around) if isinstance(part, str) else part for part in entry] for entry in entries]
    assert "cannot fetch `dep`" in depend(project, **server(tarball(*entries))).error()
    assert not list(around.rglob("escaped"))


def test_pkg_config_and_all_that_it_rests_on(project):
    def describe(folder, name, text):
        project.write({f"{folder}/{name}.pc": f"Name: {name}\nDescription: d\nVersion: 1.0\n{text}\n"})

    source = {"a.c": "#include <zlib.h>\nint answer(void) { return zlibVersion()[0] - '0' + N; }"}
    describe("late", "outer", "Requires: inner, zlib")
    describe("late", "inner", "Cflags: -DN=10")
    project.env["PKG_CONFIG_PATH"] = f"{project / 'early'}:{project / 'late'}"
    assert depend(project, source, pkg_config="outer >= 1").value() == "11"
    describe("late", "inner", "Cflags: -DN=20")
    assert project.value() == "21"
    describe("early", "inner", "Cflags: -DN=30")
    assert project.value() == "31"
    watched = project.cudapack("emit", "cargo").stdout
    assert "rerun-if-env-changed=PKG_CONFIG_PATH" in watched and "early/inner.pc" in watched and "dylib=z" in watched
    del project.env["PKG_CONFIG_PATH"]
    assert "cudapack.toml:6: error: pkg-config cannot give `outer >= 1`" in project.error()


def test_folder_and_python_package(project):
    assert depend(project, SOURCE | {"vendor/include/n.h": "#define N 6"}, path="vendor").value() == "6"
    project.env["PYTHONPATH"] = str(project / "site")
    assert "has no package `tables`" in depend(project, python="tables").error()
    for folder in "78":
        code = f"def get_include(): return {str(project / folder)!r} + ''" + " " * int(folder)
        assert (
            project.write({"site/tables/__init__.py": code, f"{folder}/n.h": f"#define N {folder}"}).value() == folder
        )


@pytest.mark.parametrize(
    ("dependency", "message"),
    [
        ({}, "does not say where it comes from"),
        ({"gti": "x"}, "did you mean `git`?"),
        ({"git": "x", "url": "y"}, "`url` does not go with `git`"),
        ({"git": "--upload-pack=id", "rev": "1" * 40}, "cannot start with -"),
        ({"url": "https://example.org/x"}, "has no `sha256`"),
        ({"url": "https://example.org/x", "sha256": "abc"}, "64 hexadecimal digits"),
        ({"url": "gopher://example.org/x", "sha256": "0" * 64}, "not a URL that cudapack fetches"),
        ({"path": ".", "include_dirs": ["../x"]}, "leaves the dependency"),
        ({"path": ".", "include_dirs": ["x"]}, "`dep` has no folder x"),
        ({"python": "os; print(1)"}, "the name that Python imports"),
    ],
)
def test_mistakes(project, dependency, message):
    said = depend(project, **dependency).error(status=2)
    assert said.startswith("cudapack.toml:6: error: ") and message in said


@pytest.mark.parametrize("flags", ["-DN=1", "-D N=1", "-UN", "-DN"])
def test_manifest_has_the_last_word_over_pkg_config(project, flags):
    files = {"a.c": "int answer(void) { return N; }", "n.pc": f"Name: n\nDescription: n\nVersion: 1\nCflags: {flags}"}
    project.env["PKG_CONFIG_PATH"] = str(project.path)
    assert depend(project, files, {"defines": {"N": 2}}, pkg_config="n").value() == "2"


@pytest.mark.parametrize(
    "dependency",
    [
        {"url": "http://user:${token}@127.0.0.1:PORT/x.tgz?t=${token}"},
        {"url": "http://user:sec/ret-typed@127.0.0.1:PORT/x.tgz", "sha256": "short"},
        {"url": "ftp://secret-typed@127.0.0.1:PORT/x.tgz", "sha256": "0" * 64},
        {"url": "http://127.0.0.1:PORT/${token}/x.tgz", "sha256": "0" * 64},
        {"git": "http://127.0.0.1:PORT/${token}/x.git", "rev": "0" * 40},
        {"git": "http://${token}@127.0.0.1:PORT/x.git", "branch": "main"},
    ],
)
def test_token_in_an_address_is_never_printed(project, dependency):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        keys = {key: value.replace("PORT", str(refusing.getsockname()[1])) for key, value in dependency.items()}
        library = {"sources": ["a.c"], "deps": ["dep"]}
        project.tables(SOURCE, options={"token": {"env": "TOKEN"}}, dependencies={"dep": keys}, library_demo=library)
        project.env |= {"TOKEN": "secret-value", "no_proxy": "127.0.0.1"}
        result = project.cudapack("build", status=None)
    assert result.returncode != 0 and "127.0.0.1" in result.stderr
    assert "secret" not in result.stderr and "ret-typed" not in result.stderr


@pytest.mark.full
def test_old_git_fetches_a_commit(project, upstream):
    (project / "old").mkdir()
    (project / "old/git").symlink_to(TOOLS / "git-oldest/bin/git")
    project.env["PATH"] = f"{project / 'old'}:{project.env['PATH']}"
    assert project.output("git", "--version").startswith("git version 2.2")
    assert depend(project, git=str(upstream.path), rev=upstream.commits[0]).value() == "1"


@pytest.mark.parametrize("dependency", ["https://me:${token}@host/x", {"path": "https://me:${token}@host/x"}])
def test_token_in_a_misplaced_address_is_never_printed(project, dependency):
    library = {"sources": ["a.c"], "deps": ["dep"]}
    project.tables(SOURCE, options={"token": ""}, dependencies={"dep": dependency}, library_demo=library)
    message = project.error("--set=token=secret", status=2)
    assert "host/x" in message and "secret" not in message


@pytest.mark.parametrize(("file", "name"), [("z/n.pc", "z/n.pc"), ("n-uninstalled.pc", "n")])
def test_pkg_config_file_under_another_name_is_followed(project, file, name):
    project.env["PKG_CONFIG_PATH"] = str(project.path)
    for n in "12":
        files = {"a.c": "int answer(void) { return N; }", file: f"Name: n\nDescription: n\nVersion: 1\nCflags: -DN={n}"}
        assert depend(project, files, pkg_config=name).value() == n


@pytest.mark.parametrize("suffix", ["c", "cu"])
def test_cache_folder_is_in_no_result(project, server, suffix):
    source = '#include "n.h"\n#ifdef __cplusplus\nextern "C"\n#endif\nconst char* answer(void) { return file(); }'
    header = b"static const char* file(void) { return __FILE__; }"
    depend(project, {f"a.{suffix}": source}, {"sources": [f"a.{suffix}"]}, **server(header, "/n.h")).build()
    first = project.artifacts()
    project.env["CUDAPACK_CACHE_DIR"] += "-of-another"
    project.build()
    assert project.artifacts() == first


def test_users_git_settings_do_not_change_the_files(project, upstream):
    upstream.write({".gitattributes": "*.h filter=other"})
    upstream.run("sh", "-c", "git add . && git -c user.name=n -c user.email=n@example.org commit -m filter")
    settings = '[filter "other"]\nsmudge = sed s/2/3/\n[submodule]\nrecurse = true\nactive = .'
    project.write({"home/.gitconfig": settings}).env |= {"HOME": str(project / "home"), "GIT_DEFAULT_HASH": "sha256"}
    assert depend(project, git=str(upstream.path), rev=upstream.output("git", "rev-parse", "HEAD")).value() == "2"


def test_git_has_no_terminal_to_wait_for(project):
    project.write({"ssh": "#!/bin/sh\nread -r answer </dev/tty\n"}).run("chmod", "+x", "ssh")
    project.env["GIT_SSH_COMMAND"] = str(project / "ssh")
    depend(project, git="git@127.0.0.1:x.git", rev="0" * 40)
    in_terminal = "import pty, sys; pty.spawn(sys.argv[1:])"
    assert "cannot fetch" in project.output(sys.executable, "-c", in_terminal, CUDAPACK, "fetch", input="", timeout=60)


def test_login_that_git_spells_anew_is_not_printed(project):
    fake = "#!/bin/sh\necho \"fatal: could not read Password for 'http://SECRET%2B%3D@127.0.0.1'\"; exit 1"
    project.write({"bin/git": fake}).run("chmod", "+x", "bin/git")
    project.env["PATH"] = f"{project / 'bin'}:{project.env['PATH']}"
    message = depend(project, git="http://SECRET+=@127.0.0.1/x.git", rev="0" * 40).error()
    assert "could not read Password" in message and "SECRET" not in message


def test_token_from_a_variable_is_not_in_the_output_folder(project, server):
    dependency = server(b"#define N 4", "/n.h")
    dependency["url"] = dependency["url"].replace("://", "://me:${token}@")
    library = {"sources": ["a.c"], "deps": ["dep"]}
    project.tables(SOURCE, options={"token": {"env": "TOKEN"}}, dependencies={"dep": dependency}, library_demo=library)
    project.env["TOKEN"] = "SECRET77"
    assert project.value() == "4"
    project.cudapack("package", "wheel", "--editable")
    project.run("grep", "-r", "SECRET77", project.out, status=1)


@pytest.mark.parametrize(
    ("names", "keys"),
    [(["lib-1/include/n.h", "__MACOSX/x", "._lib-1"], {}), (["lib/n.h"], {"include_dirs": ["lib/.."]})],
)
def test_top_folder_of_an_archive(project, server, names, keys):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, "#define N 6")
    files = {"a.c": SOURCE["a.c"].replace("n.h", "lib/n.h")} if keys else SOURCE
    assert depend(project, files, **server(content.getvalue()), **keys).value() == "6"


@pytest.mark.parametrize(("path", "name"), [("/table#part", "table"), ("/files/?table", "dep")])
def test_single_file_that_starts_with_zeros(project, server, path, name):
    content = bytes(1024) + b"data"
    dependency = server(content, path.partition("#")[0])
    dependency["url"] += "".join(path.partition("#")[1:])
    depend(project, **dependency).cudapack("fetch")
    (found,) = Path(project.env["CUDAPACK_CACHE_DIR"]).glob(f"dependencies/*/{name}")
    assert found.read_bytes() == content


def test_table_that_is_off_needs_nothing(project, server):
    tables = [{"files": "${dep}/x.c", "include-dirs": ["${dep}"]}, {"files": ["submodule/src/*.c", "!**/test_*.c"]}]
    project.tables(
        {"a.c": "int answer(void) { return 1; }"},
        options={"more": False},
        dependencies={"dep": server(b"int more(void) { return 2; }", "/x.c")},
        library_demo={"sources": ["a.c", *(table | {"when": "more"} for table in tables)]},
    )
    (project / "submodule").mkdir()
    assert project.value() == "1" and server.asked == []
    (project / "submodule").rmdir()
    assert "matches no source file" in project.error(status=2)


def test_target_without_fetched_files_is_shared_between_caches(project, server):
    library = {"sources": ["a.c"]}
    project.tables({"a.c": "int answer(void) { return 1; }"}, dependencies={"dep": server(b"")}, library_demo=library)
    project.build()
    other = project.checkout("other").own_cache()
    shutil.copytree(project.env["CUDAPACK_CACHE_DIR"], other.env["CUDAPACK_CACHE_DIR"])
    assert "compile" not in other.build()
