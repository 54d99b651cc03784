// What the OpenGL peer drew at each pixel, for comparing its rasterizer with ours.

uniform int draw_number;  // From 1, so that 0 is the background.
uniform vec4 depth_plane;

in vec3 world_position;
flat in int instance;
out ivec4 ids;

void main() {
    float depth = dot(depth_plane, vec4(world_position, 1.0));
    ids = ivec4(draw_number, instance, gl_PrimitiveID, floatBitsToInt(depth));
}
