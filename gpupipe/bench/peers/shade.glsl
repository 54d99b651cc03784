// gp.BlinnPhong, gp.PBR and unlit points for the OpenGL peer, after kernels/shading/materials.cuh.
// The material's features and the lights' kinds are compiled in, so nothing branches.

uniform vec3 eye;
uniform vec3 ambient;
uniform vec4 base;
uniform float cutoff;
uniform vec3 highlight;
uniform float shininess;
uniform vec3 finish;  // Metallic, roughness, and the normal map's scale.
uniform sampler2D base_map, finish_map, normal_map;
#if LIGHTS
uniform vec3 places[LIGHTS];
uniform vec3 powers[LIGHTS];
const bool is_point[LIGHTS] = bool[](IS_POINT);
#endif
uniform sampler2DShadow shadow_map;
uniform mat4 to_shadow;
uniform float shadow_lift, shadow_side;

in vec3 world_position;
in vec3 world_normal;
in vec4 world_tangent;
in vec2 place_in_maps;
flat in vec4 point_tint;
out vec4 color;  // Premultiplied. The framebuffer applies the sRGB curve.

const float PI = 3.14159265;

// gpupipe's filter, a quadratic B-spline over 3x3 texels, as four bilinear comparisons.
float sunlit_share(vec3 to_eye) {
    vec3 face = normalize(cross(dFdx(world_position), dFdy(world_position)));
    face = dot(face, to_eye) < 0.0 ? -face : face;
    vec3 at = (to_shadow * vec4(world_position + face * shadow_lift, 1.0)).xyz;
    vec2 texel = floor(at.xy * shadow_side), t = at.xy * shadow_side - texel;
    vec2 low = (texel + 0.5 - (1.0 - t) * (1.0 - t)) / shadow_side;
    vec2 high = (texel + 0.5 + t * t) / shadow_side;
    return 0.25 * (texture(shadow_map, vec3(low, at.z)) + texture(shadow_map, vec3(high, at.z)) +
                   texture(shadow_map, vec3(low.x, high.y, at.z)) +
                   texture(shadow_map, vec3(high.x, low.y, at.z)));
}

vec3 shading_normal() {
    vec3 n = normalize(world_normal);
#if HAS_NORMAL_TEXTURE
    vec3 x = normalize(world_tangent.xyz - n * dot(n, world_tangent.xyz));
    vec3 tilt = 2.0 * texture(normal_map, place_in_maps).xyz - 1.0;
    n = normalize((x * tilt.x + cross(n, x) * (world_tangent.w * tilt.y)) * finish.z + n * tilt.z);
#endif
#if DOUBLE_SIDED
    n = gl_FrontFacing ? n : -n;
#endif
    return n;
}

#if PBR
float metallic, roughness;

vec3 from_all_around(vec3 paint, vec3 n, vec3 to_eye) {
    float smoothness = 1.0 - roughness, n_v = clamp(dot(n, to_eye), 0.0, 1.0);
    float a = min(smoothness * smoothness, exp2(-9.28 * n_v)) * smoothness + 0.0425 -
              0.0275 * roughness;
    float scale = 1.04 - 1.04 * a - 0.572 * roughness;
    float bias = max(1.04 * a + 0.022 * roughness - 0.04, 0.0);
    return paint * ((1.0 - metallic) * (1.0 - 0.04 * scale - bias)) +
           mix(vec3(0.04), paint, metallic) * scale + bias;
}

vec3 reflectance(vec3 paint, vec3 n, vec3 to_eye, vec3 to_light) {
    vec3 halfway = normalize(to_light + to_eye);
    float n_l = max(dot(n, to_light), 0.0), n_v = abs(dot(n, to_eye)), n_h = dot(n, halfway);
    float x = 1.0 - clamp(dot(to_eye, halfway), 0.0, 1.0), grazing = x * x * (x * x) * x;
    float alpha = max(roughness * roughness, 0.002), a2 = alpha * alpha;
    float spread = n_h * n_h * (a2 - 1.0) + 1.0;
    float masking = (n_l + sqrt(mix(n_l * n_l, 1.0, a2))) * (n_v + sqrt(mix(n_v * n_v, 1.0, a2)));
    vec3 fresnel = mix(mix(vec3(0.04), paint, metallic), vec3(1.0), grazing);
    return (paint * ((1.0 - metallic) * 0.96 * (1.0 - grazing)) +
            fresnel * (a2 / (spread * spread * masking))) / PI;
}
#else
vec3 from_all_around(vec3 paint, vec3 n, vec3 to_eye) { return paint; }

vec3 reflectance(vec3 paint, vec3 n, vec3 to_eye, vec3 to_light) {
    return paint / PI + highlight * pow(max(dot(n, normalize(to_light + to_eye)), 0.0), shininess);
}
#endif

vec3 lit(vec3 paint) {
#if PBR
    metallic = finish.x, roughness = finish.y;
#if HAS_METALLIC_ROUGHNESS_TEXTURE
    vec4 scales = texture(finish_map, place_in_maps);
    metallic *= scales.b, roughness *= scales.g;
#endif
#endif
    vec3 n = shading_normal(), to_eye = normalize(eye - world_position);
    vec3 light = ambient * from_all_around(paint, n, to_eye);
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
#if SHADOWED_LIGHT >= 0
        if (i == SHADOWED_LIGHT) illuminance *= sunlit_share(to_eye);
#endif
        light += illuminance * max(dot(n, to_light), 0.0) * reflectance(paint, n, to_eye, to_light);
    }
#endif
    return light;
}

void main() {
    vec4 paint = base;
#if TINTED
    paint *= point_tint;
#endif
#if HAS_TEXTURE
    paint *= texture(base_map, place_in_maps);
#endif
#if MASKED
    if (paint.a < cutoff) discard;
#endif
#if LIT
    paint.rgb = lit(paint.rgb);
#endif
    color = BLENDED == 1 ? vec4(paint.rgb * paint.a, paint.a) : vec4(paint.rgb, 1.0);
}
