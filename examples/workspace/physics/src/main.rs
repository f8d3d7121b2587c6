mod cuda {
    // This takes the place of the `Point` that the bindings would define, so that both crates have one type.
    pub use geometry::Point;
    include!(env!("PHYSICS_BINDINGS"));
}

use geometry::Point;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let middle = geometry::midpoint(Point { x: 0.0, y: 0.0 }, Point { x: 4.0, y: 2.0 })?;
    println!("{:?}", cuda::after_step(middle, Point { x: 1.0, y: 1.0 })?);
    Ok(())
}
