"""Random edits of files that share their headers: each result equals a clean build's, and plain nvcc's."""

import random
import re

import pytest
from support import LONG, machine_code, manifest

FILES = 10
ENROL = 'static int sum;\nint enrol(int number) { sum += number; return number; }\nextern "C" int enrolled() { return sum; }'


def shared_header(state):
    return f"""#pragma once
        #include <vector>
        {"inline int here(int line = __builtin_LINE()) { return line; }" * state["sees_lines"]}
        {state["gap"]}namespace detail {{ namespace {{ struct Hidden {{ int value = {state["hidden"]}; }}; }} }}
        int enrol(int number);
        template <int N> struct Enrolled {{ static const int number; }};
        template <int N> const int Enrolled<N>::number = enrol(N);
        inline int never_called() {{ return Enrolled<{100 * state["unused"]}>::number; }}
        template <class T> __device__ __forceinline__ T first(T x) {{ return x * {state["first"]}; }}
        __device__ inline float second(float x) {{ {state["gap"]} return x > 0 ? x : nanf("{state["second"]}"); }}
        struct Third {{
            float scale;
            __device__ Third() : scale({state["third"]}) {{}}
            __device__ float operator()(float x) const {{ return x * scale + {state["operator"]}; }}
        }};
        template <int N> __global__ void tile(float* x) {{ *x = first(*x) + N; }}
        inline void launch(float* x) {{ tile<{state["instance"]}><<<1, 1>>>(x); }}"""


def source(state, index):
    includes = ['#include "shared.h"', "#include <string>"]
    if index in state["swapped"]:
        includes.reverse()
    call = ["first", "second", "Third()", "sinf"][(index + state["turn"]) % 4]
    return f"""{includes[0]}\n{includes[1]}
        namespace {{ __global__ void own(float* x) {{ *x = {call}(*x) + {state["kernel"] if index == 1 else 0}; }} }}
        extern "C" int run_{index}(float* x) {{
            if (x) {{ own<<<1, 1>>>(x); launch(x); }}
            return detail::Hidden().value + Enrolled<{index}>::number + {state["host"] if index == 2 else 0};
        }}"""


def project_files(state):
    files = {f"src/k{index}.cu": source(state, index) for index in range(FILES)}
    library = {"sources": ["src/*.cu", "src/*.cpp"], "rdc": state["rdc"]}
    return files | {
        "src/shared.h": shared_header(state),
        "src/enrol.cpp": ENROL,
        "cudapack.toml": manifest(library_demo=library),
    }


@pytest.mark.full
@pytest.mark.long
@pytest.mark.matrix
@pytest.mark.parametrize("seed", range(15 if LONG else 1))
def test_random_edits_equal_clean_and_plain_builds(project, seed):
    rng = random.Random(seed)
    numbers = ("hidden", "unused", "first", "second", "third", "operator", "instance", "kernel", "host", "turn")
    switches = ("sees_lines", "rdc")
    state = dict.fromkeys(numbers, 2) | dict.fromkeys(switches, False) | {"gap": "", "swapped": ()}
    edits = dict.fromkeys(numbers, lambda old: rng.choice([n for n in range(1, 9) if n != old]))
    edits |= dict.fromkeys(switches, lambda old: not old)
    edits |= {"gap": lambda old: "\n" * rng.randrange(12), "swapped": lambda _: rng.sample(range(FILES), 2)}
    plain = project.sibling("plain").own_cache()
    log = project.own_cache().write(project_files(state)).cudapack("build", "-j2", "--explain").stderr
    history = []
    for turn in rng.choices([*edits, "revert"], k=20 if LONG else 4):
        history.append(state)
        state = rng.choice(history) if turn == "revert" else state | {turn: edits[turn](state[turn])}
        log += project.write(project_files(state)).cudapack("build", f"-j{rng.choice([1, 2, 8])}", "--explain").stderr
        assert project.artifacts() == project.clean_artifacts(f"-j{rng.choice([1, 2, 8])}"), turn
        plain.write(project_files(state)).build("--plain-nvcc")
        assert machine_code(project) == machine_code(plain), turn
        expected = f"{state['hidden'] + 2 + state['host']} {100 * state['unused'] + sum(range(FILES))}"
        assert [each.python("print(demo.run_2(None), demo.enrolled())") for each in (project, plain)] == [expected] * 2
    # With so few files, timing decides whether one build precompiles a header.
    assert re.search("compile host code .* shares the parsing", log)
