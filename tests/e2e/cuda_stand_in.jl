# Stands in for CUDA.jl, which needs a registry and a GPU. It follows the rules of CUDA.jl 6's pointer.jl, refpointer.jl,
# array.jl, memory.jl and state.jl, over host memory.
module CUDA

primitive type CuPtr{T} 64 end
CuPtr{T}(x::Union{Int,UInt,CuPtr}) where {T} = Base.bitcast(CuPtr{T}, x)
Base.eltype(::Type{<:CuPtr{T}}) where {T} = T
Base.UInt(x::CuPtr) = Base.bitcast(UInt, x)
Base.convert(::Type{<:Ptr}, ::CuPtr) = throw(ArgumentError("no CPU pointer comes of a GPU pointer"))

mutable struct CuStream
    handle::Ptr{Cvoid}
end
const TASKS_STREAM = Ref(CuStream(Ptr{Cvoid}(77)))
stream() = TASKS_STREAM[]
stream!(new::CuStream) = (TASKS_STREAM[] = new; nothing)
const SYNCHRONIZED = Ref(0)
synchronize(::CuStream=stream()) = (SYNCHRONIZED[] += 1; nothing)
const ACTIVATED = Ref(0)
prepare_cuda_state() = (ACTIVATED[] += 1; nothing)

mutable struct CuArray{T,N} <: DenseArray{T,N}
    data::Array{T,N}
    owner::CuStream
end
CuArray(data::Array) = CuArray(data, stream())
Base.size(x::CuArray) = size(x.data)
Base.similar(::CuArray, T::Type, dimensions::Dims) = CuArray(Array{T}(undef, dimensions))
# Taking the pointer waits for the stream that last had the array, and gives the array to the task's.
function Base.pointer(x::CuArray{T}) where {T}
    x.owner === stream() || synchronize(x.owner)
    x.owner = stream()
    return CuPtr{T}(UInt(pointer(x.data)))
end
Base.unsafe_convert(::Type{CuPtr{T}}, x::CuArray{T}) where {T} = pointer(x)
Base.unsafe_convert(::Type{Ptr{T}}, ::CuArray{T}) where {T} = throw(ArgumentError("GPU memory has no CPU address"))

# What CuRef(x) gives is no CuRef, and is reached only through unsafe_convert.
primitive type CuRef{T} 64 end
abstract type AbstractCuRef{T} <: Ref{T} end
mutable struct CuRefValue{T} <: AbstractCuRef{T}
    buffer::CuArray{T,1}
end
CuRef(x) = CuRefValue(CuArray([x]))
Base.unsafe_convert(::Type{CuPtr{T}}, x::CuRefValue{T}) where {T} = pointer(x.buffer)

# Of BFloat16s.jl, or of Core from Julia 1.11 on.
primitive type BFloat16 <: AbstractFloat 16 end

end
