// The OpenGL peer's vertex shader. gl_scene.py puts the version and the #defines above this text.
// The linker drops the outputs that a fragment shader does not read, and the work behind them.

uniform mat4 to_clip;
uniform mat2x3 move_maps;

in vec3 position;
in vec3 normal;
in vec2 uv;
in vec4 tangent;
in vec4 tint;
#if INSTANCED
in mat3x4 placement;  // Its columns hold the rows of the instance's transform.
in mat3 normal_turn;
#else
const mat3x4 placement = mat3x4(1.0);
const mat3 normal_turn = mat3(1.0);
#endif

#if !DEPTH_ONLY
out vec3 world_position;
out vec3 world_normal;
out vec4 world_tangent;
out vec2 place_in_maps;
out vec4 vertex_tint;
flat out int instance;
#endif

void main() {
    vec3 placed = INSTANCED == 1 ? vec4(position, 1.0) * placement : position;
    gl_Position = to_clip * vec4(placed, 1.0);
#if !DEPTH_ONLY
    world_position = placed;
#if LIT
    world_normal = INSTANCED == 1 ? normal * normal_turn : normal;
#endif
#if HAS_TANGENTS
    world_tangent = INSTANCED == 1 ? vec4(vec4(tangent.xyz, 0.0) * placement, tangent.w) : tangent;
#endif
#if MAPPED
    place_in_maps = MOVES_MAPS == 1 ? vec3(uv, 1.0) * move_maps : uv;
#endif
#if TINTED
    vertex_tint = tint;
#endif
#if IDS
    instance = gl_InstanceID;
#endif
#endif
}
