#include "point.cuh"

/// The point halfway between two others.
extern "C" Point midpoint(Point a, Point b) { return {(a.x + b.x) / 2, (a.y + b.y) / 2}; }
