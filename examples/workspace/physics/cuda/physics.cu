#include "point.cuh"

__global__ void drift(Point* points, Point velocity) { points[blockIdx.x] = shifted(points[blockIdx.x], velocity); }

/// Where a point is after one step.
extern "C" Point after_step(Point point, Point velocity) { return shifted(point, velocity); }

/// Moves points that lie on the GPU by one step.
extern "C" void step_all(Point* points, int count, Point velocity) { drift<<<count, 1>>>(points, velocity); }
