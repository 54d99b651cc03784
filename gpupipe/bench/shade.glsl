// gp.BlinnPhong for the OpenGL peer. The lights' kinds are compiled in, so nothing branches.

uniform vec3 eye;
uniform vec3 ambient;
uniform vec3 base;
uniform vec3 highlight;
uniform float shininess;
#if LIGHTS
uniform vec3 places[LIGHTS];
uniform vec3 powers[LIGHTS];
const bool is_point[LIGHTS] = bool[](IS_POINT);
#endif

in vec3 world_position;
in vec3 world_normal;
out vec4 color;

const float PI = 3.14159265;

void main() {
    vec3 n = normalize(world_normal);
#if DOUBLE_SIDED
    n = gl_FrontFacing ? n : -n;
#endif
    vec3 to_eye = normalize(eye - world_position);
    vec3 light = base * ambient;
#if LIGHTS
    for (int i = 0; i < LIGHTS; ++i) {
        vec3 to_light = places[i];
        vec3 illuminance = powers[i];
        if (is_point[i]) {
            to_light -= world_position;
            float nearness = inversesqrt(dot(to_light, to_light));
            to_light *= nearness;
            illuminance *= nearness * nearness;
        }
        float gloss = pow(max(dot(n, normalize(to_light + to_eye)), 0.0), shininess);
        light += illuminance * max(dot(n, to_light), 0.0) * (base / PI + highlight * gloss);
    }
#endif
    color = vec4(light, 1.0);  // The framebuffer applies the sRGB curve.
}
