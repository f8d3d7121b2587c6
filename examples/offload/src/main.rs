mod acc {
    include!(env!("ACC_BINDINGS"));
}
mod target {
    include!(env!("TARGET_BINDINGS"));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut x = [1.0, 2.0, 3.0, 4.0];
    // SAFETY: the array holds four floats.
    let on_gpu = unsafe { acc::acc_double(x.as_mut_ptr(), 4) }?;
    println!("OpenACC: {x:?}, {on_gpu} iterations on the GPU, live: {}", acc::cudapack_on_gpu());
    let on_gpu = unsafe { target::target_triple(x.as_mut_ptr(), 4) }?;
    println!("OpenMP: {x:?}, {on_gpu} iterations on the GPU, live: {}", target::cudapack_on_gpu());
    Ok(())
}
