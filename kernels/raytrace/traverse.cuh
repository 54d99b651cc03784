// Finds what rays hit: down the hierarchy of instances, and in each instance down its mesh's.
#pragma once

#include "raytrace/bundle.cuh"

// A node on the way down. Each child has a key: the distance at which the bundle may enter it, with
// the child's number in the low bits. Visiting them in the keys' order needs no sorting.
struct Fork {
    u32 keys[BRANCHES];
    const TreeNode* node;
    u32 next_key;  // The children with smaller keys are done.

    DEVICE void open(const TreeNode* opened, const Bundle& bundle) {
        node = opened, next_key = 0;
        prefetch(&opened->children);
        FOR_CHILDREN(k) {
            keys[k] = __float_as_uint(bundle.earliest_entry(*opened, k)) & -BRANCHES | k;
        }
    }
    DEVICE u32 take_nearest() {
        u32 least = 0x7FFFFFFF - next_key;
        FOR_CHILDREN(k) least = min(least, keys[k] - next_key);  // Those that are done wrap round.
        next_key += least + 1;
        return next_key - 1;
    }
};

// How far the bundle's longest ray still goes.
DEVICE float farthest_end(const Bundle& bundle, const Hits& hits) {
    Floats least = all(1.0f);
    FOR_VECTORS(v) {
        least = bundle.start.vector[v] < infinity() ? min(least, -hits.t.vector[v]) : least;
    }
    return -least_of(least);
}

// Calls leaf(first, count, vectors) for the leaves that rays enter, nearest first. Every hit
// shortens its ray, which spares it the boxes behind.
template <class Leaf>
DEVICE void walk(const TreeNode* nodes, u32 root, const Bundle& bundle, const Hits& hits,
                 Leaf leaf) {
    Fork path[MAX_TREE_DEPTH];
    path[0].open(nodes + root, bundle);
    float farthest = FLOAT_MAX;
    for (int depth = 0; depth >= 0;) {
        const u32 key = path[depth].take_nearest(), child = key % BRANCHES;
        if (LANES == 1) farthest = hits.t.lane[0];
        if (!(__uint_as_float(key - child) <= farthest)) {
            depth--;
            continue;
        }
        // For a lone ray the key has said it all. In a packet, each ray must now be asked.
        const TreeNode& node = *in_global(path[depth].node);
        const u32 vectors = LANES == 1 ? 1 : bundle.vectors_entering(node, child, hits);
        const u32 first = node.children.first[child], count = node.children.count[child];
        if (!vectors) {
            farthest = farthest_end(bundle, hits);
        } else if (count) {
            leaf(first, count, vectors);
        } else if (first) {
            path[++depth].open(nodes + first, bundle);
        }
    }
}

// The surface that each ray has just passed through, if any. It lies at the ray's start.
typedef RayInts Passed;

// An affine map keeps t as it is, so hits in different instances can be compared.
DEVICE void move_into(const Target& target, int instance, const Rays& rays, const Bundle& bundle,
                      const Passed& passed, Rays& moved) {
    FOR_VECTORS(v) {
        FOR_AXES(k) {
            const float4 row = target.to_mesh[k];
            auto times = [&](const RayVectors& a, float plus) {
                return mad(
                    all(row.x), a.along(0, v),
                    mad(all(row.y), a.along(1, v), mad(all(row.z), a.along(2, v), all(plus))));
            };
            moved.origin.axis[k].vector[v] = times(rays.origin, row.w);
            moved.direction.axis[k].vector[v] = times(rays.direction, 0);
        }
        // Later instances may lie exactly on the surface just passed. Its own instance must be well
        // clear, or a ray through an edge would count the triangles on both sides.
        const Ints last = passed.vector[v];
        moved.start.vector[v] = bundle.start.vector[v] * (last < instance    ? all(1.0f)
                                                          : last == instance ? all(1.00001f)
                                                                             : all(1.00000012f));
    }
}

constexpr float BLOCKED = -1;  // The t of a shadow ray that has met something opaque.

// Fills `hits`, whose t must say where each ray ends. A shadow ray stops at anything opaque,
// nearest or not.
template <bool IS_SHADOW>
DEVICE void trace(const Tracing& scene, const View& view, const Rays& rays, const Passed& passed,
                  Hits& hits) {
    const float3 eye = to_float(view.eye - scene.center);
    const float shift[3] = {eye.x, eye.y, eye.z};
    Rays centered = rays;
    FOR_VECTORS(v) {
        FOR_AXES(k) centered.origin.axis[k].vector[v] += shift[k];
        hits.instance.vector[v] = hits.triangle.vector[v] = all(NOTHING);
        hits.second.vector[v] = hits.third.vector[v] = all(0.0f);
    }
    for_each_bundle(centered, scene.extent + absolute(eye), [&](const Bundle& outer) {
        walk(scene.nodes, 0, outer, hits, [&](int instance, u32, u32) {
            const Target& target = in_global(scene.targets)[instance];
            if (IS_SHADOW && !target.casts_shadow) return;
            const bool is_single_sided = !IS_SHADOW && target.is_single_sided;
            const bool blocks = IS_SHADOW && !target.is_layered;
            const LeafTriangle* triangles = in_global(target.tree.triangles);
            Rays moved;
            move_into(target, instance, rays, outer, passed, moved);
            for_each_bundle(moved, target.reach, [&](const Bundle& inner) {
                const Shear shear(moved, inner);
                walk(target.tree.nodes, target.tree.root, inner, hits,
                     [&](u32 first, u32 count, u32 vectors) {
                         for_each_lane(vectors, [&](int v) {
                             shear.hit(triangles + first, count, instance, is_single_sided, v,
                                       inner.start.vector[v], hits);
                             if (blocks)
                                 hits.t.vector[v] = hits.instance.vector[v] == instance
                                                        ? all(BLOCKED)
                                                        : hits.t.vector[v];
                         });
                     });
            });
        });
    });
}
