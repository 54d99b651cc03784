// Finds what rays hit: down the hierarchy of instances, and in each instance down its mesh's.
#pragma once

#include "raytrace/triangle.cuh"

// A node on the way down. Each child has a key: the distance at which the bundle may enter it, with
// the child's number in the low bits. Visiting them in the keys' order needs no sorting.
struct Fork {
    u32 keys[BRANCHES];
    const TreeNode* node;
    u32 next_key;  // The children with smaller keys are done ...
    int left;      // ... and this many are not.

    // Notes the children that the bundle may enter by `farthest`. With TAKES_LEAVES, those that are
    // leaves are given back as a mask instead.
    template <bool TAKES_LEAVES>
    DEVICE u32 open(const TreeNode& opened, const Bundle& bundle, float farthest) {
        float entry[BRANCHES];
        auto is_taken = [&](int k) { return TAKES_LEAVES & (opened.children.count[k] != 0); };
        FOR_CHILDREN(k) {
            const u32 bits = __float_as_uint(bundle.earliest_entry(opened, k)) & -BRANCHES;
            entry[k] = __uint_as_float(bits), keys[k] = bits | k | -u32(is_taken(k)) >> 1;
        }
        const u32 entered = children_where([&](int k) { return entry[k] <= farthest; });
        const u32 taken = entered & children_where(is_taken);
        node = &opened, next_key = 0, left = __popc(entered & ~taken);
        return taken;
    }
    DEVICE u32 take_nearest() {
        u32 least = ~0u;
        FOR_CHILDREN(k) least = min(least, keys[k] - next_key);  // Those that are done wrap round.
        next_key += least + 1, left--;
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

// Calls search(node, leaves) for the leaves that rays may enter, nearest first. Every hit shortens
// its ray, which spares it the boxes behind. Leaves of triangles are so quickly searched that a
// node's are best taken TOGETHER, in any order.
template <bool TOGETHER, class Search>
DEVICE void walk(const TreeNode* nodes, u32 root, const Bundle& bundle, const Hits& hits,
                 Search search) {
    Fork path[MAX_TREE_DEPTH];
    int depth = 0;
    float farthest = farthest_end(bundle, hits);
    for (const TreeNode* next = in_global(nodes) + root; next || depth > 0;) {
        if (next) {
            const u32 leaves = path[depth].template open<TOGETHER>(*next, bundle, farthest);
            depth += path[depth].left > 0;
            if (leaves) search(*next, leaves), farthest = farthest_end(bundle, hits);
            next = nullptr;
            if (depth == 0) return;
        }
        Fork& fork = path[depth - 1];
        const u32 key = fork.take_nearest(), child = key % BRANCHES;
        const float entry = __uint_as_float(key - child);
        depth -= fork.left == 0 || entry > farthest;
        if (entry > farthest) continue;
        // The key speaks for the bundle as a whole. If that is wide, its rays may yet all miss.
        const TreeNode& node = *in_global(fork.node);
        if (!bundle.is_thin_beside(node, child, entry) &&
            !bundle.vectors_entering(node, child, hits))
            continue;
        if (!TOGETHER && node.children.count[child]) {
            search(node, 1u << child), farthest = farthest_end(bundle, hits);
        } else if (const u32 first = node.children.first[child]) {
            next = in_global(nodes) + first;
        }
    }
}

// The surface that each ray has just passed through, if any. It lies at the ray's start.
typedef RayInts Passed;

// Later instances may lie exactly on the surface just passed. Its own instance must be well clear,
// or a ray through an edge would count the triangles on both sides.
DEVICE Floats start_within(int instance, Floats start, Ints passed) {
    return start * (passed < instance    ? all(1.0f)
                    : passed == instance ? all(1.00001f)
                                         : all(1.00000012f));
}

// An affine map keeps t as it is, so hits in different spaces can be compared.
DEVICE void move_rays(const float4* rows, const Rays& rays, const RayFloats& start, Rays& moved) {
    FOR_VECTORS(v) {
        FOR_AXES(k) {
            const float4 row = rows[k];
            auto times = [&](const RayVectors& a, float plus) {
                return mad(
                    all(row.x), a.along(0, v),
                    mad(all(row.y), a.along(1, v), mad(all(row.z), a.along(2, v), all(plus))));
            };
            moved.origin.axis[k].vector[v] = times(rays.origin, row.w);
            moved.direction.axis[k].vector[v] = times(rays.direction, 0);
        }
        moved.start.vector[v] = start.vector[v];
    }
}

constexpr float BLOCKED = -1;  // The t of a shadow ray that has met something opaque.

// Fills `hits`, whose t must say where each ray ends. A shadow ray stops at anything opaque,
// nearest or not.
template <bool IS_SHADOW>
DEVICE void trace(const TracePass& pass, const Rays& rays, const Passed& passed, Hits& hits) {
    auto search_mesh = [&](int instance, const Target& target, const Bundle& bundle,
                           const Shear& shear) {
        const bool is_single_sided = !IS_SHADOW && target.is_single_sided;
        const bool blocks = IS_SHADOW && !target.is_layered;
        const LeafTriangle* triangles = in_global(target.tree.triangles);
        auto search_leaves = [&](const TreeNode& node, u32 leaves) {
            // Listing each vector's triangles first leaves a CPU few branches to mispredict.
            u32 listed[VECTORS][BRANCHES * LEAF_TRIANGLES], lengths[VECTORS] = {};
            for (; leaves; leaves &= leaves - 1) {
                const int child = __ffsll(leaves) - 1;
                const u32 first = node.children.first[child], count = node.children.count[child];
                prefetch(triangles + first, sizeof(LeafTriangle) * LEAF_TRIANGLES);
                const u32 vectors = RAYS == 1 ? 1 : bundle.vectors_entering(node, child, hits);
                FOR_VECTORS(v) {
                    VECTORIZE for (u32 i = 0; i < LEAF_TRIANGLES; i++) listed[v][lengths[v] + i] =
                        first + i;
                    lengths[v] += count * (vectors >> v & 1);
                }
            }
            for (int v = 0; v < VECTORS; v++) {
                if (!lengths[v]) continue;
                const Floats start =
                    start_within(instance, bundle.start.vector[v], passed.vector[v]);
                shear.hit(triangles, listed[v], lengths[v], instance, is_single_sided, v, start,
                          hits);
                if (blocks)
                    hits.t.vector[v] =
                        hits.instance.vector[v] == instance ? all(BLOCKED) : hits.t.vector[v];
            }
        };
        walk<true>(target.tree.nodes, target.tree.root, bundle, hits, search_leaves);
    };

    FOR_VECTORS(v) {
        hits.instance.vector[v] = hits.triangle.vector[v] = all(NOTHING);
        hits.second.vector[v] = hits.third.vector[v] = all(0.0f);
    }
    const float4* to_tree = in_global(pass.to_tree);
    const float3 eye = {to_tree[0].w, to_tree[1].w, to_tree[2].w};
    Rays in_tree;
    move_rays(to_tree, rays, rays.start, in_tree);
    for_each_bundle(in_tree, absolute(eye), [&](const Bundle& outer) {
        const Shear shear(in_tree, outer);
        walk<false>(pass.nodes, 0, outer, hits, [&](const TreeNode& node, u32 leaf) {
            const int instance = node.children.first[__ffsll(leaf) - 1];
            const Target& target = in_global(pass.targets)[instance];
            if (IS_SHADOW && !target.casts_shadow) return;
            // Setting up a packet costs as much as searching a small mesh. A lone ray's is cheap.
            if (RAYS > 1 && target.is_in_tree_space)
                return search_mesh(instance, target, outer, shear);
            Rays moved;
            move_rays(target.to_mesh, rays, outer.start, moved);
            for_each_bundle(moved, splat(0), [&](const Bundle& inner) {
                search_mesh(instance, target, inner, Shear(moved, inner));
            });
        });
    });
}
