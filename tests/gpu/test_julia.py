"""Calls from Julia, on a GPU. The memory comes from the driver, since CUDA.jl needs a registry."""

import shutil
import textwrap
import unittest

from harness import HERE, Case, needs_gpu, needs_new_driver

DRIVER = """
const cuda = "libcuda.so.1"
ok(status) = status == 0 || error("CUDA error $status")
context = Ref(C_NULL)
ok(@ccall cuda.cuInit(0::Cuint)::Cint)
ok(@ccall cuda.cuDevicePrimaryCtxRetain(context::Ptr{Ptr{Cvoid}}, 0::Cint)::Cint)
ok(@ccall cuda.cuCtxSetCurrent(context[]::Ptr{Cvoid})::Cint)
function upload(values)
    address = Ref{UInt64}()
    ok(@ccall cuda.cuMemAlloc_v2(address::Ptr{UInt64}, sizeof(values)::Csize_t)::Cint)
    ok(@ccall cuda.cuMemcpyHtoD_v2(address[]::UInt64, values::Ptr{Cvoid}, sizeof(values)::Csize_t)::Cint)
    ok(@ccall cuda.cuCtxSynchronize()::Cint)
    return address[]
end
function first_of(address)
    value = Ref{Float32}()
    ok(@ccall cuda.cuMemcpyDtoH_v2(value::Ptr{Float32}, address::UInt64, 4::Csize_t)::Cint)
    return value[]
end
side = Ref(C_NULL)
ok(@ccall cuda.cuStreamCreate(side::Ptr{Ptr{Cvoid}}, 1::Cuint)::Cint)
x, y = upload(ones(Float32, 32)), upload(zeros(Float32, 32))
"""


@needs_gpu
@unittest.skipUnless(shutil.which("julia"), "no Julia")
class Julia(Case):
    def lines(self, project, target, code):
        program = f'{DRIVER}include("cudapack-out/bindings/{target}.jl")\n{textwrap.dedent(code)}'
        return self.output("julia", "--startup-file=no", "-e", program, cwd=HERE / project).splitlines()

    def test_library(self):
        code = """
            Lib.add_one(x, y, 32); println(first_of(y))
            Lib.add_one_late(y, x, side[]); Lib.cudapack_synchronize(side[]); println(first_of(x))
            try Lib.successors(ones(Float32, 32)) catch error println(nameof(typeof(error))) end"""
        self.assertEqual(self.lines("frameworks", "lib", code), ["2.0", "3.0", "ArgumentError"])

    def test_module(self):
        code = """
            Kernels.add(x, y, 4, 32; grid=1, block=32, stream=side[]); Kernels.cudapack_synchronize(side[]); println(first_of(y))
            Kernels.set_bias(7; grid=1, block=1); println(first_of(Kernels.cudapack_variable("bias")[1]))
            try Kernels.set_bias(7; grid=1, block=5000) catch error println(nameof(typeof(error))) end"""
        self.assertEqual(self.lines("frameworks", "kernels", code), ["5.0", "7.0", "Error"])

    @needs_new_driver
    def test_late_link(self):
        code = """
            Arena.cudapack_link(read("foreign.cubin")); Arena.init(64, 100)
            Arena.cudapack_launch(Arena.cudapack_kernel("fill"); grid=1, block=4); println(Arena.total())"""
        self.assertEqual(self.lines("late-link", "arena", code), ["406"])
