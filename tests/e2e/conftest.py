import os
from pathlib import Path

import pytest
from support import CUDAPACK, TOOLKIT, Project


@pytest.fixture(scope="session", autouse=True)
def toolkit_is_left_alone():
    """Tests make toolkits of links to the real one, and must never write through them."""

    def stamps():
        return {(path, path.lstat().st_mtime_ns) for path in TOOLKIT.rglob("*")}

    before = stamps()
    yield
    assert stamps() ^ before == set()


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    # Workers share this folder, and so the cache.
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    depot = tmp_path_factory.mktemp("julia")
    # With a registry of its own, Pkg does not look for one on the network.
    (depot / "registries/Empty").mkdir(parents=True)
    (depot / "registries/Empty/Registry.toml").write_text(
        'name = "Empty"\nuuid = "8ad2f1b4-5d6e-4c3a-9f70-2b1c0d9e8a77"\n[packages]\n'
    )
    hidden = ("GITHUB_ACTIONS", "MAKEFLAGS", "CARGO_TARGET_DIR", "LIBRARY_PATH")
    hidden += ("CXX", "CXXFLAGS", "CFLAGS", "LDFLAGS", "MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "CLICOLOR_FORCE")
    hidden += ("CUDAPACK_ARCHS", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP")
    return {
        name: value
        for name, value in os.environ.items()
        if name not in hidden and not name.startswith(("CUDAPACK_REMOTE", "AWS_"))
    } | {
        "PATH": f"{Path(CUDAPACK).parent}:{os.environ['PATH']}",
        "CUDAPACK_CACHE_DIR": str(shared / "cache"),
        "CARGO_NET_OFFLINE": "true",
        "JULIA_DEPOT_PATH": f"{depot}:",
        "JULIA_PKG_OFFLINE": "true",
        # These tests are the same with and without a GPU; tests/gpu has the others.
        "CUDA_VISIBLE_DEVICES": "",
    }


@pytest.fixture
def project(tmp_path, environment):
    return Project(tmp_path / "project", environment)


@pytest.fixture(scope="module")
def module_project(tmp_path_factory, environment):
    return Project(tmp_path_factory.mktemp("module") / "project", environment)
