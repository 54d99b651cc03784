// Rays that run the same way along all three axes, and the two tests of them: against a box, and
// against a triangle.
#pragma once

#include "raytrace/placement.cuh"
#include "raytrace/vectors.cuh"

// A ray's points are origin + t · direction, for t from `start` on.
struct Rays {
    RayVectors origin, direction;
    RayFloats start;  // Infinite in lanes that have no ray.
};

// The nearest hit so far.
struct Hits {
    RayFloats t;              // Where the ray ends, until something is hit.
    RayFloats second, third;  // The weights of those corners.
    RayInts instance, triangle;
};
constexpr int NOTHING = -1;

struct Bundle {
    RayFloats start;  // Infinite for rays that are not in the bundle.
    int main_axis;    // Along which they all make good speed.
    bool is_falling[3], falls_on_main_axis;
    // A ray crosses the plane at x when t = x · per_step + offset. The offsets differ by rounding.
    RayVectors per_step, enter_offset, leave_offset;
    int enter_row[3], leave_row[3];  // Of a node's planes.
    // The extremes over the bundle, with which one test speaks for all of its rays.
    float least_per_step[3], most_per_step[3], front_origin[3], rear_origin[3];

    // Takes the first waiting ray and all like it off `waiting`. The boxes lie within `reach`.
    DEVICE Bundle(const Rays& rays, RayFloats& waiting, int leader, float3 reach) {
        const float3 lead = rays.direction[leader], speed = absolute(lead);
        main_axis = speed.x == largest(speed) ? 0 : speed.y == largest(speed) ? 1 : 2;
        is_falling[0] = lead.x < 0, is_falling[1] = lead.y < 0, is_falling[2] = lead.z < 0;
        falls_on_main_axis = (main_axis == 0 ? lead.x : main_axis == 1 ? lead.y : lead.z) < 0;
        const Floats never = all(infinity());
        Floats slowest[VECTORS];
        FOR_VECTORS(v) {
            Floats fastest = all(0.0f), backwards = all(0.0f);
            FOR_AXES(k) {
                const Floats step = rays.direction.along(k, v);
                fastest = max(fastest, magnitude(step));
                backwards = max(backwards, step * (is_falling[k] ? 1.0f : -1.0f));
            }
            const auto stays =
                (backwards > 0) | (4 * magnitude(rays.direction.along(main_axis, v)) < fastest);
            start.vector[v] = stays ? never : waiting.vector[v];
            waiting.vector[v] = stays ? waiting.vector[v] : never;
            slowest[v] = fastest * 1e-18f;  // A step of 0 would lead to 0 × ∞.
        }
        const float reaches[3] = {reach.x, reach.y, reach.z};
        FOR_AXES(k) {
            const float sign = is_falling[k] ? -1 : 1;
            enter_row[k] = (k + 3 * is_falling[k]) * BRANCHES;
            leave_row[k] = (k + 3 * !is_falling[k]) * BRANCHES;
            Floats least = never, most = never, front = never, rear = never;  // All as minima.
            FOR_VECTORS(v) {
                const Floats per = 1 / max(slowest[v], magnitude(rays.direction.along(k, v)));
                const Floats place = rays.origin.along(k, v) * sign;
                const Floats slack = (magnitude(place) + reaches[k]) * ROUNDING;
                per_step.axis[k].vector[v] = per * sign;
                enter_offset.axis[k].vector[v] = (-place - slack) * per;
                leave_offset.axis[k].vector[v] = (slack - place) * per;
                const auto is_in = LANES == 1 ? all(0.0f) < never : start.vector[v] < never;
                least = is_in ? min(least, per) : least, most = is_in ? min(most, -per) : most;
                front = is_in ? min(front, -place - slack) : front;
                rear = is_in ? min(rear, place - slack) : rear;
            }
            least_per_step[k] = least_of(least) * sign, most_per_step[k] = -least_of(most) * sign;
            front_origin[k] = -least_of(front) * sign, rear_origin[k] = least_of(rear) * sign;
        }
    }

    // No ray enters the child's box before this. It is infinite if surely none does at all.
    DEVICE float earliest_entry(const TreeNode& node, int child) const {
        float enter = 0, leave = FLOAT_MAX;
        FOR_AXES(k) {
            const float near = node.planes[enter_row[k] + child] - front_origin[k];
            const float far = node.planes[leave_row[k] + child] - rear_origin[k];
            enter = max(enter, LANES == 1 ? near * least_per_step[k]
                                          : min(near * least_per_step[k], near * most_per_step[k]));
            leave = min(leave, LANES == 1 ? far * least_per_step[k]
                                          : max(far * least_per_step[k], far * most_per_step[k]));
        }
        return enter <= leave ? enter : infinity();
    }

    // The slab test: a ray is in a box while it is between all three pairs of planes. Gives a bit
    // for each vector in which some ray gets there before its nearest hit.
    DEVICE u32 vectors_entering(const TreeNode& node, int child, const Hits& hits) const {
        u32 entering = 0;
        FOR_VECTORS(v) {
            Floats enter = start.vector[v], leave = hits.t.vector[v];
            FOR_AXES(k) {
                const Floats per = per_step.along(k, v);
                enter = max(enter, mad(all(node.planes[enter_row[k] + child]), per,
                                       enter_offset.along(k, v)));
                leave = min(leave, mad(all(node.planes[leave_row[k] + child]), per,
                                       leave_offset.along(k, v)));
            }
            entering |= u32(where_at_most(enter, leave) != 0) << v;
        }
        return entering;
    }
};

// Calls visit(bundle) until every ray has been in one. Neighbouring rays usually all fit in one.
template <class Visit>
DEVICE void for_each_bundle(const Rays& rays, float3 reach, Visit visit) {
    RayFloats waiting = rays.start;
    do {
        LaneMask left = 0;
        FOR_VECTORS(v)
        left |= LaneMask(where_at_most(waiting.vector[v], all(FLOAT_MAX))) << v * VECTOR_SIZE;
        if (!left) return;
        visit(Bundle(rays, waiting, first_lane(left), reach));
    } while (LANES > 1);
}

// The watertight triangle test of Woop, Benthin and Wald (2013). Space is sheared so that the ray
// runs along an axis, and what remains is a rasterizer's question: is the point (0, 0) inside three
// edges? Neighbours compute the very same number for the edge they share, so no ray slips between.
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
    DEVICE void hit(const LeafTriangle* triangles, u32 count, int instance, bool is_single_sided,
                    int v, Floats start, Hits& hits) const {
        Floats t = hits.t.vector[v], second = hits.second.vector[v], third = hits.third.vector[v];
        // As in the rasterizer, a tie goes to the lower instance, and then to the lower triangle.
        const Ints holder = hits.instance.vector[v];
        const Ints rival = holder == instance  ? hits.triangle.vector[v]
                           : holder > instance ? all(0x7FFFFFFF)
                                               : all(NOTHING);
        Ints winner = rival;
        const Floats back_limit = all(is_single_sided ? -infinity() : 0.0f);
        for (const LeafTriangle* triangle = triangles; triangle < triangles + count; triangle++) {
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
            if (!where_at_most(all(0.0f), inside)) continue;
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
