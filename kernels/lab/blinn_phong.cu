// The Fragment stage's lighting, by the Blinn-Phong model:
//
//     color · ambient + Σ (color + specular · (s + 8)/8 · (n·h)^s) · E · (n·l) / π
//
// The sum is over the lights. n is the normal, l points to the light, and h lies halfway between l
// and the direction to the eye; all are of length 1. s is the shininess. A negative n·l or n·h
// counts as 0. E is a light's power and, for a point light, falls with the square of the distance.
//
// There is a thread for each fragment, in blocks of 256.
#include "lab.cuh"

constexpr float PI = 3.14159265f;

struct Surface {
    float3 position, to_eye;  // `to_eye` has length 1.
    float3 normal;            // Interpolation leaves it shorter than 1.
    float3 color, specular;
    float shininess;
};

struct Light {
    float3 place;  // A point light's position, or else the direction towards the light.
    float3 power;
    int is_point;
};

// ambient: one colour.
// shaded:  for each surface, the light that leaves it for the eye.
extern "C" __global__ void shade(const Surface* surfaces, int count, const Light* lights,
                                 int light_count, const float3* ambient, float3* shaded) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    Surface s = surfaces[i];
    float3 total = s.color * *ambient;
#ifdef STARTER
    // TODO: add each light.
#else
    float3 n = normalize(s.normal);
    for (int k = 0; k < light_count; k++) {
        Light light = lights[k];
        float3 to_light = light.is_point ? light.place - s.position : light.place;
        float3 l = normalize(to_light), h = normalize(l + s.to_eye);
        float3 arriving = light.power / dot(to_light, to_light);
        float highlight = powf(fmaxf(dot(n, h), 0), s.shininess) * (s.shininess + 8) / 8;
        total += (s.color + s.specular * highlight) * arriving * fmaxf(dot(n, l), 0) / PI;
    }
#endif
    shaded[i] = total;
}
