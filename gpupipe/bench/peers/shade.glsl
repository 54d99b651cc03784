// gpupipe's materials for the OpenGL peer, after kernels/shading/.
// The material's features and the lights' kinds are compiled in, so nothing branches.

uniform vec3 eye;
uniform vec3 ambient;
uniform vec4 base;
uniform float cutoff;
uniform vec3 highlight;
uniform float shininess;
uniform vec3 glow;
uniform vec4 finish;  // Metallic, roughness, the normal map's scale and the occlusion map's strength.
uniform sampler2D base_map, finish_map, normal_map, glow_map, occlusion_map;
uniform sampler2DArray panorama;
uniform mat3 panorama_turn;
uniform vec3 panorama_power;
#if LIGHTS
uniform vec3 places[LIGHTS];
uniform vec3 powers[LIGHTS];
#if HAS_RANGES
uniform float per_range[LIGHTS];
#endif
const bool is_point[LIGHTS] = bool[](IS_POINT);
#endif
uniform sampler2DShadow shadow_map;
uniform mat4 to_shadow;
uniform float shadow_lift, shadow_side;

in vec3 world_position;
in vec3 world_normal;
in vec4 world_tangent;
in vec2 place_in_maps;
in vec4 vertex_tint;
out vec4 color;  // Premultiplied. The framebuffer applies the sRGB curve.

#define ALL 1
#define ONLY_PBR 2
#define ONLY_METALS 3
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
#if HAS_TANGENTS
    vec3 along_u = world_tangent.xyz;
    float up = world_tangent.w;
#else
    vec2 across = dFdx(place_in_maps), down = dFdy(place_in_maps);
    float turn = sign(across.x * down.y - across.y * down.x);
    vec3 along_u = (dFdx(world_position) * down.y - dFdy(world_position) * across.y) * turn;
    vec3 along_v = (dFdy(world_position) * across.x - dFdx(world_position) * down.x) * turn;
    float up = dot(cross(n, along_u), along_v) > 0.0 ? -1.0 : 1.0;
#endif
    vec3 x = along_u - n * dot(n, along_u);
    x *= inversesqrt(dot(x, x) + 1e-37);
    vec3 tilt = 2.0 * texture(normal_map, place_in_maps).xyz - 1.0;
    n = normalize((x * tilt.x + cross(n, x) * (up * tilt.y)) * finish.z + n * max(tilt.z, 1e-3));
#endif
#if DOUBLE_SIDED
    n = gl_FrontFacing ? n : -n;
#endif
    return n;
}

// See kernels/shading/lights.cuh.
vec3 panorama_at(vec3 v, float level) {
    vec3 d = panorama_turn * v;
    d /= abs(d.x) + abs(d.y) + abs(d.z);
    vec2 at = d.xz + max(-d.y, 0.0) * mix(vec2(1.0), vec2(-1.0), lessThan(d.xz, vec2(0.0)));
    return panorama_power * texture(panorama, vec3((at * 64.0 + 64.5) / 129.0, level)).rgb;
}

vec3 diffuse_surroundings(vec3 n) {
    bool reaches = PANORAMA == ALL || (PANORAMA == ONLY_PBR && PBR == 1);
    return reaches ? ambient + panorama_at(n, 5.0) : ambient;
}

#if PBR
float metallic, roughness;

vec3 from_all_around(vec3 paint, vec3 n, vec3 to_eye) {
    float smoothness = 1.0 - roughness, n_v = clamp(dot(n, to_eye), 0.0, 1.0);
    float a = min(smoothness * smoothness, exp2(-9.28 * n_v)) * smoothness + 0.0425 -
              0.0275 * roughness;
    float scale = 1.04 - 1.04 * a - 0.572 * roughness;
    float bias = max(1.04 * a + 0.022 * roughness - 0.04, 0.0);
    vec3 reflected = ambient;
#if PANORAMA
    vec3 mirrored = reflect(-to_eye, n);
    float level = min(5.0 * roughness, 4.999);
    reflected += (PANORAMA == ONLY_METALS ? metallic : 1.0) *
                 mix(panorama_at(mirrored, floor(level)), panorama_at(mirrored, floor(level) + 1.0),
                     fract(level));
#endif
    return paint * ((1.0 - metallic) * (1.0 - 0.04 * scale - bias)) * diffuse_surroundings(n) +
           (mix(vec3(0.04), paint, metallic) * scale + bias) * reflected;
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
vec3 from_all_around(vec3 paint, vec3 n, vec3 to_eye) { return paint * diffuse_surroundings(n); }

vec3 reflectance(vec3 paint, vec3 n, vec3 to_eye, vec3 to_light) {
    if (LAMBERT == 1) return paint / PI;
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
    vec3 light = from_all_around(paint, n, to_eye);
#if HAS_OCCLUSION_TEXTURE
    light *= mix(1.0, texture(occlusion_map, place_in_maps).r, finish.w);
#endif
#if HAS_EMISSIVE_TEXTURE
    light += glow * texture(glow_map, place_in_maps).rgb;
#elif GLOWS
    light += glow;
#endif
#if LIGHTS
    for (int i = 0; i < LIGHTS; ++i) {
        vec3 to_light = places[i];
        vec3 illuminance = powers[i];
        if (is_point[i]) {
            to_light -= world_position;
#if HAS_RANGES
            float reach = dot(to_light, to_light) * per_range[i] * per_range[i];
            if (reach >= 1.0) continue;
            illuminance *= 1.0 - reach * reach;
#endif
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
    paint *= vertex_tint;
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
