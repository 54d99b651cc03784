// From a hit to a Fragment, which kernels/shading/ then treats as it does the rasterizer's.
#pragma once

#include "raytrace/camera.cuh"
#include "shaders/library.cuh"
#include "shading/maps.cuh"
#include "shading/programs.cuh"

// A ray stands for a thin beam, one pixel wide. Its width where it lands chooses the mipmap.
struct Footstep {
    float3 offset, direction;  // Of the neighbouring pixel's ray, as it passes the hit.
};

struct Neighbours {
    Footstep across, down;

    // For a ray that comes straight from the camera, these are exactly the rasterizer's.
    static DEVICE Neighbours of_camera_ray(const View& view, float3 direction, float t,
                                           float step) {
        const ToWorld to_world(view);
        auto beside = [&](float3 shift) {
            return view.is_perspective ? Footstep{shift * t, direction + shift}
                                       : Footstep{shift, direction};
        };
        return {beside(to_world.direction({step, 0, 0})), beside(to_world.direction({0, step, 0}))};
    }
    // After a bounce, the beam goes on widening as if every mirror were flat.
    static DEVICE Neighbours of_bounced_ray(const View& view, float3 direction, float travelled) {
        const float width = view.pixel_size * (view.is_perspective ? travelled : 1);
        const float3 side = normalize(
            cross(direction, fabsf(direction.y) < 0.9f ? float3{0, 1, 0} : float3{1, 0, 0}));
        return {{side * width, direction}, {cross(direction, side) * width, direction}};
    }
};

// Where a ray has hit a triangle: a Point for shading/maps.cuh.
struct Hit {
    const Target& target;
    const Neighbours& neighbours;
    AtCorners<u32> corners;
    float3 weights;
    float3 first_edge, second_edge;  // From the first corner, in world space.
    float3 face_normal;
    float outside;  // As in fragment/surface.cuh.

    DEVICE const AtCorners<u32>& vertices() const { return corners; }
    DEVICE bool is_mirrored() const { return target.is_mirrored; }
    DEVICE float3 edge(int k) const { return k == 1 ? first_edge : second_edge; }
    DEVICE float3 world_direction(float3 v) const {
        return fast_interpolate(v, target.to_world[0], target.to_world[1], target.to_world[2]);
    }
    DEVICE Coordinates coordinates(const float2* stored) const {
        const AtCorners<float2> uvs = fetch(stored, corners);
        // How far uv moves to where a neighbouring ray meets the triangle's plane.
        auto step_to = [&](Footstep step) {
            const float3 n = face_normal;
            const float3 v =
                step.offset - step.direction * (dot(n, step.offset) / dot(n, step.direction));
            const float2 edges =
                float2{dot(cross(v, second_edge), n), dot(cross(first_edge, v), n)} /
                dot(cross(first_edge, second_edge), n);
            return (uvs.b - uvs.a) * edges.x + (uvs.c - uvs.a) * edges.y;
        };
        return {uvs, uvs.at(weights), step_to(neighbours.across), step_to(neighbours.down)};
    }
};

struct SurfacePoint {
    Fragment f;
    Varyings varyings;
    const Material* material;
    float3 weights;
    float3 position;       // Relative to the eye.
    float3 face_normal;    // The triangle's own, and ...
    float3 smooth_normal;  // ... the vertices', both on the side that the ray came from.
    float clearance;       // A new ray starts this far off the surface, or it might hit it again.
    float bulge;           // How far above the flat triangle the smooth surface would lie.

    DEVICE bool is_lit() const { return material->shading != UNLIT; }
    // The share of the beam that meets the material at all.
    DEVICE float coverage() const { return is_cut_away(*material, f) ? 0 : alpha_of(*material, f); }
    DEVICE float3 transmitted() const {
        return is_lit() && material->transmission > 0 ? PBR::transmitted(f) * coverage() : splat(0);
    }
    // The share of the light from behind that gets through, if `light` is the point's own.
    DEVICE float3 through(float3 light) const {
        const float alpha = coverage();
        return let_through(*material, f, light * alpha, alpha, is_lit() ? alpha : 0);
    }
};

// Sets the point's smooth normal and its bulge. `corners` are relative to the point itself.
DEVICE void smooth(const Target& target, const AtCorners<float3>& normals,
                   const AtCorners<float3>& corners, SurfacePoint& point) {
    auto in_world = [&](float3 n) {  // Normals go by the transposed inverse.
        const float4* rows = target.to_mesh;
        n = fast_interpolate(n, xyz(rows[0]), xyz(rows[1]), xyz(rows[2]));
        return fast_normalize(rescaled(n)) * point.f.facing;
    };
    auto below = [&](float3 corner, float3 normal) {  // The plane that touches the surface there.
        return max(dot(corner, in_world(normal)), 0.0f);
    };
    point.smooth_normal = in_world(normals.at(point.weights));
    point.bulge = dot(point.weights, {below(corners.a, normals.a), below(corners.b, normals.b),
                                      below(corners.c, normals.c)});
}

// The point that ray i has hit. `subpixel` is the centre of the pixel that the ray works for.
DEVICE SurfacePoint point_at(const Framebuffer& frame, const TracePass& pass, const Hits& hits,
                             int i, float3 direction, const Neighbours& neighbours,
                             float2 subpixel) {
    const SceneTables& scene = pass.shading.scene;
    const Instance& instance = scene.instances[hits.instance.ray[i]];
    const Target& target = pass.targets[hits.instance.ray[i]];
    const Material& material = scene.materials[instance.material];
    const Geometry& geometry = scene.meshes[instance.mesh].geometry;
    const float second = hits.second.ray[i];
    const float third = hits.third.ray[i];
    Hit hit = {target,
               neighbours,
               vertices_of(geometry, geometry.slot_of_triangle[hits.triangle.ray[i]]),
               {max(1 - second - third, 0.0f), second, third}};
    const AtCorners<float3> stored = fetch(geometry.positions, hit.corners);
    const float3 a = hit.world_direction(stored.a);  // Turned and scaled, but not yet moved.
    const float3 b = hit.world_direction(stored.b);
    const float3 c = hit.world_direction(stored.c);
    hit.first_edge = b - a;
    hit.second_edge = c - a;
    const float3 here = a + hit.first_edge * second + hit.second_edge * third;
    const float size = largest(upper(absolute(a), upper(absolute(b), absolute(c))));
    const float3 front = normalize(rescaled(cross(rescaled(b - a), rescaled(c - a)))) *
                         (target.is_mirrored ? -1.0f : 1.0f);

    SurfacePoint point = {
        {}, varyings_at(geometry, hit.corners, hit.weights), &material, hit.weights};
    Fragment& f = point.f;
    apply_material(material, f);
    f.facing = dot(front, direction) > 0 ? -1 : 1;
    point.position = here + target.to_world[3];
    point.clearance = 4 * ROUNDING * (size + largest(absolute(target.to_world[3])));
    point.smooth_normal = point.face_normal = hit.face_normal = front * f.facing;
    AtCorners<float3> normals = fetch(geometry.normals, hit.corners);
    const float sign = turn_to_front(stored, normals);
    hit.outside = geometry.has_own_normals ? f.facing * sign : f.facing;
    if (material.shading != FLAT && is_usable(normals.at(hit.weights)))
        smooth(target, normals, {a - here, b - here, c - here}, point);

    f.position = point.position + to_float(frame.view->eye);
    f.normal = point.smooth_normal;
    f.to_eye = -fast_normalize(direction);
    f.pixel = subpixel / PIXEL;
    f.resolution = {float(frame.width), float(frame.height)};
    apply_maps(hit, geometry, material, point.is_lit(), f);
    if (HAS_USER_SHADERS && material.uniforms)
        with_shader(material, point.varyings, [&](auto shader) { shader.fragment(f); });
    return point;
}
