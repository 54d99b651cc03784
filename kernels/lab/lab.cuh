// Types and helpers for gpupipe's exercises. `gpupipe lab start` puts a copy beside your file.
#pragma once

typedef unsigned long long Key;  // 32 bits of depth above 32 bits of triangle. Smaller is nearer.
constexpr Key EMPTY_KEY = ~0ull;
constexpr int PIXEL = 256;  // Corners are snapped to subpixels: 1/256 of a pixel.

// CUDA's float3 comes with no arithmetic.
__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator*(float3 a, float3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ inline float3 operator/(float3 a, float3 b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }
__device__ inline float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline float3 operator/(float3 a, float s) { return {a.x / s, a.y / s, a.z / s}; }
__device__ inline float3 operator*(float s, float3 a) { return a * s; }
__device__ inline float3 operator-(float3 a) { return a * -1; }
__device__ inline void operator+=(float3& a, float3 b) { a = a + b; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 normalize(float3 a) { return a / sqrtf(dot(a, a) + 1e-37f); }

// A triangle on screen, clipped and snapped. Its corners may run either way round.
struct Triangle {
    int2 a, b, c;   // In subpixels from the top left. They can lie far outside the image.
    float3 q;       // Per corner, a measure of depth that is linear across the screen.
    unsigned flip;  // Makes q's bits sort with the nearest first.
};

// The pixels from (x0, y0) up to, but not including, (x1, y1).
struct Box {
    int x0, y0, x1, y1;
};

// The pixels of the image whose centres the triangle might cover.
__device__ inline Box bounding_box(Triangle t, int width, int height) {
    auto pixel = [](int at, int size) { return min(max((at + PIXEL / 2 - 1) >> 8, 0), size); };
    return {
        pixel(min(t.a.x, min(t.b.x, t.c.x)), width), pixel(min(t.a.y, min(t.b.y, t.c.y)), height),
        pixel(max(t.a.x, max(t.b.x, t.c.x)), width), pixel(max(t.a.y, max(t.b.y, t.c.y)), height)};
}

// The key of triangle number `id` at the centre of pixel (x, y), or EMPTY_KEY if it is not there.
__device__ inline Key key_at(Triangle t, int id, int x, int y) {
    const int2 corners[3] = {t.a, t.b, t.c};
    long long area =
        1ll * (t.b.x - t.a.x) * (t.c.y - t.a.y) - 1ll * (t.b.y - t.a.y) * (t.c.x - t.a.x);
    float edges[3];
    for (int k = 0; k < 3; k++) {  // Edge k lies opposite corner k.
        int2 from = corners[(k + 1) % 3], to = corners[(k + 2) % 3];
        long long sign = area < 0 ? -1 : 1, dx = sign * (to.x - from.x),
                  dy = sign * (to.y - from.y);
        long long edge =
            dx * (y * PIXEL + PIXEL / 2 - from.y) - dy * (x * PIXEL + PIXEL / 2 - from.x);
        bool is_top_left = dy < 0 || (dy == 0 && dx > 0);
        if (edge < (is_top_left ? 0 : 1)) return EMPTY_KEY;
        edges[k] = edge;
    }
    // The renderer's own order of operations, so that the bits are the same.
    float base = min(t.q.x, min(t.q.y, t.q.z));
    float3 slope = (t.q - float3{base, base, base}) * (1 / fabsf(float(area)));
    float q = base + dot(float3{edges[0], edges[1], edges[2]}, slope);
    return Key(__float_as_uint(q) ^ t.flip) << 32 | unsigned(id);
}
