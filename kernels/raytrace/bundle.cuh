// Rays that run the same way along all three axes, and the tests of them against a box.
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
    float soonest_per_step[3], soonest_offset[3], latest_per_step[3], latest_offset[3];
    float width = 0, widening = 0;  // At t, its rays lie within about width + t · widening.

    // Takes the first waiting ray and all like it off `waiting`. Their origins were rounded as
    // numbers of the size `reach` are.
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
                const auto is_in = RAYS == 1 ? all(0.0f) < never : start.vector[v] < never;
                least = is_in ? min(least, per) : least, most = is_in ? min(most, -per) : most;
                front = is_in ? min(front, -place - slack) : front;
                rear = is_in ? min(rear, place - slack) : rear;
            }
            const float slow = -least_of(most), fast = least_of(least);
            const float foremost = -least_of(front), hindmost = least_of(rear);
            soonest_per_step[k] = fast * sign, soonest_offset[k] = -foremost * fast;
            latest_per_step[k] = slow * sign, latest_offset[k] = -hindmost * slow;
            width = max(width, foremost - hindmost), widening = max(widening, 1 / fast - 1 / slow);
        }
    }

    // No ray enters the child's box before this. It is infinite if surely none does at all.
    DEVICE float earliest_entry(const TreeNode& node, int child) const {
        float enter[3], leave[3];
        FOR_AXES(k) {
            enter[k] =
                mad(node.planes[enter_row[k] + child], soonest_per_step[k], soonest_offset[k]);
            leave[k] = mad(node.planes[leave_row[k] + child], latest_per_step[k], latest_offset[k]);
        }
        const float last_in = max(max(0.0f, enter[0]), max(enter[1], enter[2]));
        return last_in <= min(leave[0], min(leave[1], leave[2])) ? last_in : infinity();
    }

    // Whether the bundle, at t, is so much thinner than the box that it is nearly a single ray.
    DEVICE bool is_thin_beside(const TreeNode& node, int child, float t) const {
        auto side = [&](int k) {
            return node.planes[(k + 3) * BRANCHES + child] - node.planes[k * BRANCHES + child];
        };
        return RAYS == 1 || side(0) + side(1) + side(2) > 6 * mad(t, widening, width);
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
        RayMask left = 0;
        FOR_VECTORS(v)
        left |= RayMask(where_at_most(waiting.vector[v], all(FLOAT_MAX))) << v * VECTOR_SIZE;
        if (!left) return;
        visit(Bundle(rays, waiting, first_ray(left), reach));
    } while (RAYS > 1);
}
