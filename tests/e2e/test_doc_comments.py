"""Doc comments reach the bindings, and stay comments."""

import pytest

AWKWARD = 'Says "hi" */ and /* \\n $x {{y}} """ ??/ to all.'
FILES = {
    "include/api.h": f"""
        /** Copyright nobody. */

        /// How to round.
        enum Mode {{
            /// Towards zero.
            down,
            up  ///< Away from zero.
        }};
        /**
         * @brief A place.
         */
        struct Point {{
            float x;  ///< To the right.
            float y;
        }};
        /// {AWKWARD}
        ///
        ///     indented(code);
        /// @code
        /// if (x) {{ cxx_only<int>(); }}
        /// @endcode
        /// @param[in] point Where.
        extern "C" float length(Point point, Mode mode);
    """,
    "a.cpp": """
        #include "api.h"
        // A note for maintainers.
        float length(Point point, Mode) { return point.x; }
        // Another note.
        extern "C" int plain() { return 1; }
    """,
}


def built(project):
    project.library(FILES, include_dirs=["include"]).build()
    return project


def test_python_and_c(project):
    docs = built(project).described()["docs"]
    assert docs["functions"]["length"].startswith(AWKWARD) and "plain" not in docs["functions"]
    assert docs["functions"]["length"].endswith("```\n- `point`: Where.")
    assert docs["types"] == {"Mode": "How to round.", "Point": "A place."}
    assert docs["members"] == {"Mode.down": "Towards zero.", "Mode.up": "Away from zero.", "Point.x": "To the right."}
    printed = project.python("import inspect; print(*map(inspect.getdoc, (demo.length, demo.Point, demo.Mode)))")
    assert printed.startswith(docs["functions"]["length"])
    assert "A place.\n\n- `x`: To the right." in printed and "- `up`: Away from zero." in printed
    assert "/** To the right. */\n    float x;" in (project.out / "include/demo.h").read_text()
    project.link_c('#include "demo.h"\nint main(void) { return plain() - 1; }', "-std=c11")


@pytest.mark.full
def test_rust_and_julia(project):
    built(project).lint_rust_bindings()
    assert f"/// {AWKWARD}\n" in (project.out / "bindings/demo.rs").read_text()
    assert "0 passed; 0 failed" in project.output(
        "rustdoc", "--edition=2021", "--test", "cudapack-out/bindings/demo.rs"
    )
    code = """
        include("cudapack-out/bindings/demo.jl")
        for name in (:length, :Point, :Mode)
            println(only(values(Docs.meta(Demo)[Docs.Binding(Demo, name)].docs)).text...)
        end
    """
    printed = project.julia(code)
    assert printed.startswith(AWKWARD) and "- `x`: To the right." in printed and "How to round." in printed


def test_new_comment_compiles_nothing_and_is_never_stale(project):
    project.library({"k.cu": '#include "k.h"\nint answer() { return 1; }', "k.h": "/// Old.\nint answer();"}).build()
    project.edit("k.h", "Old", "New")
    assert not {"seal", "link", "cicc", "ptxas"} & set(project.build())
    assert project.described()["docs"]["functions"] == {"answer": "New."}
    assert project.artifacts() == project.clean_artifacts()


def test_each_overload_gets_its_own_comment_or_none(project):
    source = """
        typedef long Count;
        namespace vm {
        /// Of floats.
        int add(const float* __restrict__ x, int n = 1) { return n; }
        int add(const double* x, int n) { return n; }
        /// Of a count.
        int add(Count x) { return 0; }
        /// Any type.
        template <class T> T twice(T x) { return x + x; }
        }
        /// Another function.
        static int twice(int x) { return x; }
    """
    exports = {"f32": "add(const float*, int)", "f64": "add(const double*, int)", "n": "add(long)", "two": "twice<int>"}
    project.library({"a.cpp": source}, exports=[{"name": k, "from": f"vm::{v}"} for k, v in exports.items()]).build()
    assert project.described()["docs"]["functions"] == {"f32": "Of floats.", "two": "Any type."}


def test_file_as_windows_saves_it(project):
    project.library({"a.c": ""})
    (project / "a.c").write_bytes(b"\xef\xbb\xbf/// Caf\xe9.\r\n///\tTabs.\r\nint answer(void) { return 1; }\r\n")
    assert project.value("answer.__doc__.split()[:2]") == "['Caf\ufffd.', 'Tabs.']"


def test_comment_in_dead_code_is_not_taken(project):
    source = "#if 0\n/// Old.\nint answer(void);\n#else\n/// New.\nint answer(void) { return 1; }\n#endif"
    project.library({"a.c": source}).build()
    header = (project.out / "include/demo.h").read_text()
    assert "New." in header and "Old." not in header


def test_less_usual_spellings(project):
    source = """
        struct Pair {
            int a,  ///< First.
                b;  ///< Second.
        };
        /// @filename is no command.
        /// @param [out] pair Filled.
        extern "C" void fill(Pair* pair) {}
    """
    project.library({"a.cpp": source}).build()
    docs = project.described()["docs"]
    assert docs["members"] == {"Pair.a": "First.", "Pair.b": "Second."}
    assert docs["functions"]["fill"] == "@filename is no command.\n- `pair`: Filled."


def test_comments_beside_directives(project):
    source = """
        struct Pair {
            int first;
        #if 1
            int second; ///< The other.
        #endif
        };
        #ifdef USE_DOUBLE
        /// In double precision.
        double real(double x) { return x; }
        #else
        /// In single precision.
        float real(float x) { return x; }
        #endif
        /// Takes the first.
        #pragma GCC diagnostic ignored "-Wunused"
        int first(struct Pair p) { return p.first; }
        """
    project.library({"a.c": source}).build()
    header = (project.out / "include/demo.h").read_text()
    assert "The other." in header and "Takes the first." in header and "double precision" not in header
