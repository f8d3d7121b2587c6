#pragma once

/// A place in the plane.
struct Point {
    float x;
    float y;
};

__host__ __device__ inline Point shifted(Point point, Point by) { return {point.x + by.x, point.y + by.y}; }
