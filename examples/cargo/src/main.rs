mod cuda {
    include!(env!("SAXPY_BINDINGS"));
}

fn main() -> Result<(), cuda::Error> {
    println!("threads per block: {}", cuda::threads_per_block()?);
    let (x, mut y) = ([1.0, 2.0, 3.0], [10.0, 20.0, 30.0]);
    // SAFETY: both arrays hold three floats.
    match unsafe { cuda::saxpy(2.0, x.as_ptr(), y.as_mut_ptr(), 3) } {
        Ok(()) => println!("y: {y:?}"),
        Err(error) => println!("no GPU: {error}"),
    }
    Ok(())
}
