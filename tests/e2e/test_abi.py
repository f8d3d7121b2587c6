"""Random structs and signatures, called through every binding, against what the C compiler does with the original."""

import itertools
import random
from dataclasses import dataclass, field

import pytest
from support import ARM, LONG, QEMU, TOOLS

pytestmark = pytest.mark.full

SCALARS = [
    "int8_t",
    "uint8_t",
    "int16_t",
    "uint16_t",
    "int32_t",
    "uint32_t",
    "int64_t",
    "uint64_t",
    "float",
    "double",
    "float",
    "double",
]


@dataclass
class Record:
    name: str
    keyword: str
    attribute: str
    fields: list = field(default_factory=list)  # of (type, array length or None, attribute)
    over_aligned: bool = False


def random_records(rng):
    records = []
    for index in range(14):
        attribute = rng.choice(["", "", "", "", "__attribute__((packed))", "__attribute__((aligned(16)))"])
        record = Record(
            f"S{index}", rng.choice(["struct"] * 5 + ["union"]), attribute, over_aligned="aligned" in attribute
        )
        for _ in range(rng.randint(1, 4)):
            # Rust cannot pack a struct that holds an over-aligned one.
            nested = [
                other
                for other in records
                if len(leaves(other, "")) < 6 and not ("packed" in attribute and other.over_aligned)
            ]
            kind = rng.choice(nested) if nested and rng.random() < 0.25 else rng.choice(SCALARS)
            aligned = "__attribute__((aligned(8)))" if not attribute and rng.random() < 0.1 else ""
            record.over_aligned |= bool(aligned) or getattr(kind, "over_aligned", False)
            record.fields.append((kind, rng.choice([None, None, None, 2, 3]), aligned))
        records.append(record)
    return records


def used_fields(record):
    return list(enumerate(record.fields))[: 1 if record.keyword == "union" else None]


def leaves(kind, path, base=0):
    """The paths to a value's scalars. Julia counts from 1."""
    if isinstance(kind, str):
        return [(path, kind)]
    found = []
    for index, (inner, length, _) in used_fields(kind):
        for suffix in [f"[{i + base}]" for i in range(length)] if length else [""]:
            found += leaves(inner, f"{path}.f{index}{suffix}", base)
    return found


def spelt(kind):
    return kind if isinstance(kind, str) else kind.name


def declarations(records):
    return "#include <stdint.h>\n" + "".join(
        f"typedef {r.keyword} {r.attribute} {r.name} {{ "
        + "".join(
            f"{spelt(kind)} f{i}{f'[{n}]' if n else ''} {aligned}; " for i, (kind, n, aligned) in enumerate(r.fields)
        )
        + f"}} {r.name};\n"
        for r in records
    )


def prototype(name, result, parameters):
    return f"{spelt(result)} {name}({', '.join(f'{spelt(kind)} a{i}' for i, kind in enumerate(parameters))})"


def inputs(parameters):
    paths = [leaf for i, kind in enumerate(parameters) for leaf in leaves(kind, f"a{i}")]
    return [(path, kind, n % 100 + 1) for n, (path, kind) in enumerate(paths)]


def definition(name, result, parameters):
    mix = "".join(f"h = (h * 31 + (int64_t){path}) % 1000003; " for path, _, _ in inputs(parameters))
    fill = "".join(f"{path} = (h + {n}) % 127; " for n, (path, _) in enumerate(leaves(result, "r")))
    return f"{prototype(name, result, parameters)} {{ int64_t h = 0; {spelt(result)} r; {mix}{fill}return r; }}\n"


def c_call(name, result, parameters):
    setup = "".join(f"{spelt(kind)} a{i}; " for i, kind in enumerate(parameters)) + "".join(
        f"{p} = {v}; " for p, _, v in inputs(parameters)
    )
    shown = "".join(f'printf("%d ", (int){path}); ' for path, _ in leaves(result, "r"))
    return f"{{ {setup}{spelt(result)} r = {name}({arguments(parameters)}); {shown}}}\n"


def arguments(parameters):
    return ", ".join(f"a{i}" for i in range(len(parameters)))


def python_call(name, result, parameters):
    setup = "".join(f"a{i} = demo.{kind.name}(); " for i, kind in enumerate(parameters) if isinstance(kind, Record))
    setup += "".join(f"{path} = {value}; " for path, _, value in inputs(parameters))
    return f"{setup}r = demo.{name}({arguments(parameters)}); print({', '.join(f'int({p})' for p, _ in leaves(result, 'r'))})\n"


def rust_call(name, result, parameters, call):
    setup = "".join(
        f"let mut a{i}{f' = {kind.name}::default()' if isinstance(kind, Record) else ''}; "
        for i, kind in enumerate(parameters)
    )
    setup += "".join(
        f"{path} = {value}{'.0' if kind in ('float', 'double') else ''}; " for path, kind, value in inputs(parameters)
    )
    shown = "".join(f'print!("{{}} ", {path} as i64); ' for path, _ in leaves(result, "r"))
    return f"unsafe {{ {setup}let r = {call % (name, arguments(parameters))}; {shown}}}\n"


def julia_value(kind, counter):
    if isinstance(kind, str):
        return str(next(counter) % 100 + 1)
    members = []
    for index, (inner, length, _) in used_fields(kind):
        value = (
            f"({', '.join(julia_value(inner, counter) for _ in range(length))})"
            if length
            else julia_value(inner, counter)
        )
        members.append(f"f{index}={value}")
    return f"Demo.{kind.name}({', '.join(members)})"


def julia_call(name, result, parameters):
    counter = itertools.count()
    shown = ", ".join(path for path, _ in leaves(result, "r", 1))
    return f"r = Demo.{name}({', '.join(julia_value(kind, counter) for kind in parameters)}); println(join(Int[{shown}], ' '))\n"


def random_interface(seed):
    rng = random.Random(seed)
    records = random_records(rng)
    kinds = records * 2 + SCALARS
    functions = [(f"f{n}", rng.choice(kinds), rng.choices(kinds, k=rng.randint(1, 10))) for n in range(25)]
    source = declarations(records) + "".join(definition(*function) for function in functions)
    main = "#include <stdio.h>\nint main(void) {\n" + "".join(c_call(*function) for function in functions) + "}\n"
    return functions, source, main


def rust_program(functions):
    calls = "".join(rust_call(*function, call) for call in ("%s(%s).unwrap()", "raw::%s(%s)") for function in functions)
    return f'include!("cudapack-out/bindings/demo.rs");\nfn main() {{\n{calls}}}'


RUSTC = ["--edition=2021", "-Awarnings", "main.rs", "-Lcudapack-out/lib", "-lstatic=demo", "-lstdc++"]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12 if LONG else 2))
def test_every_language_agrees_with_c(project, seed):
    functions, source, main = random_interface(seed)
    project.write({"reference.c": source + main}).run("gcc", "-w", "reference.c", "-o", "reference")
    expected = project.output("./reference").split()
    assert len(set(expected)) > 20

    project.library({"random.cpp" if seed % 2 else "random.c": source})
    assert project.link_c('#include "demo.h"\n' + main, "-w").split() == expected
    assert project.python("".join(python_call(*function) for function in functions)).split() == expected
    assert (
        project.julia('include("cudapack-out/bindings/demo.jl")\n' + "".join(julia_call(*f) for f in functions)).split()
        == expected
    )
    project.write({"main.rs": rust_program(functions)}).run("rustc", *RUSTC)
    assert project.output("./main").split() == expected * 2


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12 if LONG else 2))
def test_c_rust_and_python_agree_on_arm(project, seed):
    functions, source, main = random_interface(seed)
    project.write({"reference.c": source + main, "main.c": '#include "demo.h"\n' + main})
    project.run(f"{ARM}-gcc", "-w", "reference.c", "-o", "reference")
    expected = project.output(*QEMU, "./reference").split()
    assert len(set(expected)) > 20

    project.library({"random.cpp" if seed % 2 else "random.c": source}).with_platform("--target", ARM)
    project.run("sh", "-c", f"{ARM}-gcc -w main.c -o main {project.cudapack('emit', 'flags', '--target', ARM).stdout}")
    assert project.output(*QEMU, "./main").split() == expected
    target = ["--target=aarch64-unknown-linux-gnu", f"-Clinker={ARM}-gcc"]
    project.write({"main.rs": rust_program(functions)}).run(TOOLS / "rust-for-arm/bin/rustc", *target, *RUSTC)
    assert project.output(*QEMU, "./main").split() == expected * 2
    code = "import demo\n" + "".join(python_call(*function) for function in functions)
    python = [*QEMU, TOOLS / "python-for-arm/bin/python", "-B", "-c", code]
    assert project.output(*python, cwd=project.out / "bindings").split() == expected
