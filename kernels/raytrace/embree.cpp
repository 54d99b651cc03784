// Drives Embree for `gpupipe bench-rays`, on the cpu backend's threads, with the ray tracer's own
// camera rays and outputs. The structs are those of Embree 4's rtcore_ray.h and rtcore_scene.h.
#include "raytrace/camera.cuh"

template <int N>
struct alignas(64) EmbreeRays {
    float origin[3][N], near[N], direction[3][N], time[N], far[N];
    u32 mask[N], id[N], flags[N];
    float normal[3][N], u[N], v[N];
    int primitive[N], geometry[N], instance[N], instance_primitive[N];
};

struct EmbreeQuery {
    u32 flags, features;
    void *context, *filter, *intersect;
};
constexpr u32 COHERENT = 1 << 16;

// `function` is rtcIntersect1, 8 or 16.
template <int N>
DEVICE void intersect_run(const Framebuffer& frame, Run run, u64 function, u64 scene) {
    const View& view = *frame.view;
    Rays rays;
    Hits hits;
    camera_rays(frame, run, {0, 0}, rays);
    const float eye[3] = {float(view.eye.x), float(view.eye.y), float(view.eye.z)}, far = view.far;
    EmbreeQuery query = {COHERENT, ~0u};
    for (int first = 0; first < RAYS; first += N) {
        EmbreeRays<N> packet;
        alignas(64) int is_valid[N];
        VECTORIZE for (int i = 0; i < N; i++) {
            FOR_AXES(k) {
                packet.origin[k][i] = rays.origin.axis[k].ray[first + i] + eye[k];
                packet.direction[k][i] = rays.direction.axis[k].ray[first + i];
            }
            packet.near[i] = rays.start.ray[first + i], packet.far[i] = far;
            packet.time[i] = packet.flags[i] = 0, packet.mask[i] = ~0u;
            packet.primitive[i] = packet.geometry[i] = packet.instance[i] = NOTHING;
            is_valid[i] = -int(packet.near[i] < infinity());
        }
        if (N > 1) {
            reinterpret_cast<void (*)(int*, u64, void*, void*)>(function)(is_valid, scene, &packet,
                                                                          &query);
        } else if (is_valid[0]) {
            reinterpret_cast<void (*)(u64, void*, void*)>(function)(scene, &packet, &query);
        }
        VECTORIZE for (int i = 0; i < N; i++) {
            const int geometry = packet.geometry[i], instance = packet.instance[i];
            hits.t.ray[first + i] = select(geometry == NOTHING, 0.0f, packet.far[i]);
            hits.instance.ray[first + i] = instance == NOTHING ? geometry : instance;
            hits.triangle.ray[first + i] = packet.primitive[i];
        }
    }
    store_rays(run, view.depth, hits.t.ray);
    store_rays(run, view.object_id, hits.instance.ray);
    store_rays(run, view.triangle_id, hits.triangle.ray);
}

KERNEL void intersect_pixels(Framebuffer frame, u64 function, u64 scene, int packet_size) {
    for_each_run(frame, [&](Run run) {
        if (packet_size == 1) intersect_run<1>(frame, run, function, scene);
        if (packet_size == 8) intersect_run<8>(frame, run, function, scene);
        if (packet_size == 16) intersect_run<16>(frame, run, function, scene);
    });
}
