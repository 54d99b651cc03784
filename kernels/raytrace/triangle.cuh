// The watertight triangle test of Woop, Benthin and Wald (2013). Space is sheared so that the ray
// runs along an axis, and what remains is a rasterizer's question: is the point (0, 0) inside three
// edges? Neighbours compute the very same number for the edge they share, so no ray slips between.
#pragma once

#include "raytrace/bundle.cuh"

struct Shear {
    int x, y, z;  // Which axes play these parts.
    RayFloats slope_x, slope_y, shift_x, shift_y, origin_z, per_step_z;

    DEVICE Shear(const Rays& rays, const Bundle& bundle) : z(bundle.main_axis) {
        // In this order, all three edge functions are positive on a front face.
        x = (z + (bundle.falls_on_main_axis ? 1 : 2)) % 3, y = 3 - x - z;
        FOR_VECTORS(v) {
            const Floats per = bundle.per_step.along(z, v), from = rays.origin.along(z, v);
            per_step_z.vector[v] = per, origin_z.vector[v] = from;
            slope_x.vector[v] = -rays.direction.along(x, v) * per;
            slope_y.vector[v] = -rays.direction.along(y, v) * per;
            shift_x.vector[v] = mad(slope_x.vector[v], from, rays.origin.along(x, v));
            shift_y.vector[v] = mad(slope_y.vector[v], from, rays.origin.along(y, v));
        }
    }

    // Tests vector v of the rays against some triangles, and keeps the nearest hits.
    DEVICE void hit(const LeafTriangle* triangles, const u32* listed, u32 count, int instance,
                    bool is_single_sided, int v, Floats start, Hits& hits) const {
        Floats t = hits.t.vector[v], second = hits.second.vector[v], third = hits.third.vector[v];
        // As in the rasterizer, a tie goes to the lower instance, and then to the lower triangle.
        const Ints holder = hits.instance.vector[v];
        const Ints rival = holder == instance  ? hits.triangle.vector[v]
                           : holder > instance ? all(0x7FFFFFFF)
                                               : all(NOTHING);
        Ints winner = rival;
        const Floats back_limit = all(is_single_sided ? -infinity() : 0.0f);
        for (u32 i = 0; i < count; i++) {
            const LeafTriangle* triangle = triangles + listed[i];
            Floats px[3], py[3], pz[3];
            FOR_AXES(k) {
                const float* corner = triangle->corners + 3 * k;
                pz[k] = all(corner[z]);
                px[k] = mad(slope_x.vector[v], pz[k], all(corner[x])) - shift_x.vector[v];
                py[k] = mad(slope_y.vector[v], pz[k], all(corner[y])) - shift_y.vector[v];
            }
            const Floats a = px[1] * py[2] - py[1] * px[2], b = px[2] * py[0] - py[2] * px[0],
                         c = px[0] * py[1] - py[0] * px[1];
            const Floats inside = max(min(a, min(b, c)), back_limit - max(a, max(b, c)));
            // A CPU would lose more by mispredicting this branch than it gains.
            if (RAYS == 1 && !where_at_most(all(0.0f), inside)) continue;
            const Floats per_area = 1 / (a + b + c), w1 = b * per_area, w2 = c * per_area;
            const Floats here =
                mad(w1, pz[1] - pz[0], mad(w2, pz[2] - pz[0], pz[0] - origin_z.vector[v])) *
                per_step_z.vector[v];
            const auto wins = (inside >= 0) & (here >= start) &
                              ((here < t) | ((here == t) & (triangle->id < winner)));
            t = wins ? here : t, winner = wins ? all(triangle->id) : winner;
            second = wins ? w1 : second, third = wins ? w2 : third;
        }
        const auto is_new = winner != rival;
        hits.t.vector[v] = t, hits.second.vector[v] = second, hits.third.vector[v] = third;
        hits.triangle.vector[v] = is_new ? winner : hits.triangle.vector[v];
        hits.instance.vector[v] = is_new ? all(instance) : holder;
    }
};
