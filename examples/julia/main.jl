# Builds what is stale, and defines `libstats`.
include_string(Main, read(`cudapack emit julia --manifest $(@__DIR__)`, String))
println("warp size: ", @ccall libstats.warp_size()::Cint)

# The generated binding adds types, and turns failures into exceptions.
include("cudapack-out/bindings/stats.jl")
try
    println("sum: ", Stats.sum_f64([1.5, 2.5, 3.0], 3))
catch error
    error isa Stats.Error || rethrow()
    println("no GPU: ", error.message)
end
