mod cuda {
    include!(env!("SCALE_BINDINGS"));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = cudarc::driver::CudaContext::new(0)?;
    let (first, second) = (context.new_stream()?, context.new_stream()?);
    let count = 1 << 26;
    let x = first.clone_htod(&vec![1.0f32; count])?;
    let mut y = first.alloc_zeros::<f32>(count)?;
    let mut z = first.alloc_zeros::<f32>(count)?;

    // Each call waits for the one before it, although they are in different streams.
    cuda::scale(2.0, &x, &mut y, &second)?;
    cuda::scale(3.0, &y, &mut z, &first)?;

    let result = second.clone_dtoh(&z)?;
    println!("all are 6: {}", result.iter().all(|&value| value == 6.0));
    Ok(())
}
