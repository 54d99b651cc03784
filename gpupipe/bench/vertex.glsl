// The OpenGL peer's vertex shader. opengl.py puts the version and the #defines above this text.

uniform mat4 to_clip;

in vec3 position;
in vec3 normal;
#if INSTANCED
in mat3x4 placement;  // Its columns hold the rows of the instance's transform.
in mat3 normal_turn;
#endif

out vec3 world_position;
out vec3 world_normal;
#if IDS
flat out int instance;
#endif

void main() {
#if INSTANCED
    world_position = vec4(position, 1.0) * placement;
    world_normal = normal * normal_turn;
#else
    world_position = position;
    world_normal = normal;
#endif
#if IDS
    instance = gl_InstanceID;
#endif
    gl_Position = to_clip * vec4(world_position, 1.0);
}
