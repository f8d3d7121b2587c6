include!(env!("GEOMETRY_BINDINGS"));
