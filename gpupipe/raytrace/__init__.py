"""A Whitted ray tracer over the rasterizer's scenes. The kernels are in kernels/raytrace/."""
