// Builds bounding-volume hierarchies: sort the items along a Morton curve, cut the sorted list
// wherever the curve crosses the middle of a cell, and fit boxes from the leaves upwards. This is
// a linear BVH (Lauterbach and others, 2009) with eight children to a node.
#include "prepare/morton.cuh"
#include "prepare/source.cuh"
#include "raytrace/placement.cuh"

// Below this level lists are simply halved, so that no input can make a tree deeper than the limit.
constexpr int LAST_MORTON_LEVEL = MAX_TREE_DEPTH - 12;

DEVICE LeafTriangle triangle_in(const Geometry& geometry, u32 slot) {
    const float3* positions =
        geometry.positions + geometry.meshlets[slot / MESHLET_TRIANGLES].first_vertex;
    const u32 word = geometry.corners[slot];
    const float3 a = positions[corner_of(word, 0)], b = positions[corner_of(word, 1)],
                 c = positions[corner_of(word, 2)];
    return {{a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z}, int(geometry.triangle_of_slot[slot])};
}

DEVICE Bounds bounds_of(const LeafTriangle& triangle) {
    const float* v = triangle.corners;
    const float3 a = {v[0], v[1], v[2]}, b = {v[3], v[4], v[5]}, c = {v[6], v[7], v[8]};
    if (!(is_finite(a) & is_finite(b) & is_finite(c))) return {};
    return {lower(a, lower(b, c)), upper(a, upper(b, c))};
}

DEVICE Bounds instance_bounds(const Forest& forest, u32 index) {
    const Instance& instance = forest.instances[index];
    const Mesh& mesh = forest.meshes[instance.mesh];
    Placement m(instance, mesh, forest.space.center);
    const double3* rows = forest.space.rows;
    auto turned = [&](double3 v) {
        return double3{dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)};
    };
    m.x = turned(m.x), m.y = turned(m.y), m.z = turned(m.z), m.offset = turned(m.offset);
    if (!mesh.geometry.triangle_count || mesh.box.extent.x < 0 || !m.has_inverse()) return {};
    const float3 center = to_float(m.direction(to_double(mesh.box.center)) + m.offset);
    const float3 e = mesh.box.extent + reach_of(mesh) * ROUNDING;
    const float3 extent = absolute(to_float(m.x)) * e.x + absolute(to_float(m.y)) * e.y +
                          absolute(to_float(m.z)) * e.z;
    Bounds bounds;
    bounds.add(center - extent), bounds.add(center + extent);
    return bounds;
}

// Tests against a box round by a share of its own coordinates, and of the ray's: see Bundle.
DEVICE Bounds widened(Bounds bounds) {
    if (bounds.low.x > bounds.high.x) return bounds;
    const float3 margin =
        splat(ROUNDING * largest(upper(absolute(bounds.low), absolute(bounds.high))));
    return {bounds.low - margin, bounds.high + margin};
}

// The trees' items lie end to end, so a binary search finds an item's tree.
DEVICE u32 tree_of(const Forest& forest, u32 item) {
    u32 low = 0, high = forest.tree_count;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        (forest.ranges[middle].first <= item ? low : high) = middle;
    }
    return low;
}

// A key is the tree, whether the item is large, the Morton code and the item. One huge wall among
// small things would swell every box above it, so large items get branches of their own.
KERNEL void make_tree_keys(CONSTANT Forest forest) {
    for (u32 item : each_thread(forest.item_count)) {
        const u32 tree = tree_of(forest, item), index = item - forest.ranges[tree].first;
        Box whole = forest.box;
        Bounds bounds;
        if (forest.instances) {
            bounds = instance_bounds(forest, index);
        } else {
            const Mesh& mesh = forest.meshes[forest.mesh_of_tree[tree]];
            whole = mesh.bulk;
            bounds = bounds_of(triangle_in(mesh.geometry, index));
        }
        const Box box = bounds.box();
        const float cells = float(1 << forest.axis_bits), per_size = 1 / largest(whole.extent);
        const float3 place = (box.center - whole.center + whole.extent) * (per_size * cells / 2);
        auto cell = [&](float x) { return u32(clamp(x, 0.0f, cells - 1)); };
        // Among n items that tile a surface, each is about 1/√n of it across.
        const float size = largest(box.extent) * per_size * sqrtf(forest.ranges[tree].count);
        u64 key = u64(tree) << 1 | (size > 48);
        key =
            key << 3 * forest.axis_bits | morton_code(cell(place.x), cell(place.y), cell(place.z));
        forest.keys[item] = key << forest.index_bits | index;
    }
}

// How many of the sorted keys have a 0 in the highest bit in which they differ.
DEVICE u32 first_half(const u64* keys, u32 count) {
    const u64 differ = keys[0] ^ keys[count - 1];
    const int bit = differ >> 32 ? 63 - __clz(u32(differ >> 32)) : 31 - __clz(u32(differ));
    u32 low = 0, high = count - 1;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        (keys[middle] >> bit & 1 ? high : low) = middle;
    }
    return high;
}

DEVICE void merge(Bounds& bounds, Bounds other) {
    bounds = {lower(bounds.low, other.low), upper(bounds.high, other.high)};
}

// Gives each node of one level its children, by cutting the longest list in two up to seven times.
KERNEL void split_nodes(CONSTANT Forest forest, u32 first, u32 count, int level) {
    for (u32 i : each_thread(count)) {
        Children parts = {};
        parts.first[0] = forest.ranges[first + i].first;
        parts.count[0] = forest.ranges[first + i].count;
        for (int made = 1; made < BRANCHES; made++) {
            int longest = 0;
            for (int k = 1; k < made; k++)
                longest = parts.count[k] > parts.count[longest] ? k : longest;
            const u32 start = parts.first[longest], length = parts.count[longest];
            if (length <= forest.leaf_size) break;
            const u32 cut =
                level >= LAST_MORTON_LEVEL ? length / 2 : first_half(forest.keys + start, length);
            parts.count[longest] = cut;
            parts.first[made] = start + cut, parts.count[made] = length - cut;
        }
        u32 inner = 0;
        for (int k = 0; k < BRANCHES; k++) inner += parts.count[k] > forest.leaf_size;
        u32 next = inner ? atomicAdd(forest.node_count, inner) : 0;
        for (int k = 0; k < BRANCHES; k++) {
            if (parts.count[k] <= forest.leaf_size) continue;
            forest.ranges[next] = {parts.first[k], parts.count[k]};
            parts.first[k] = next++, parts.count[k] = 0;
        }
        forest.children[first + i] = parts;
    }
}

// Copies a leaf's triangles to where rays will read them side by side, and gives their box.
DEVICE Bounds fill_leaf(const Forest& forest, u32 first, u32 count) {
    const Geometry& geometry = forest.meshes[forest.mesh_of_tree[tree_of(forest, first)]].geometry;
    Bounds bounds;
    for (u32 item = first; item < first + count; item++) {
        const u32 slot = u32(forest.keys[item] & ((1ull << forest.index_bits) - 1));
        const LeafTriangle triangle = triangle_in(geometry, slot);
        const Bounds own = bounds_of(triangle);
        forest.triangles[item] = own.low.x <= own.high.x ? triangle : LeafTriangle{};
        merge(bounds, own);
    }
    return bounds;
}

// Fits the boxes of one level's children. The level below must be done.
KERNEL void fit_nodes(CONSTANT Forest forest, u32 first, u32 count) {
    for (u32 i : each_thread(count * BRANCHES)) {
        const u32 node = first + i / BRANCHES, k = i % BRANCHES;
        u32 start = forest.children[node].first[k];
        const u32 length = forest.children[node].count[k];
        Bounds bounds;
        if (length && forest.instances) {  // Such a leaf has one instance, and names it directly.
            start = u32(forest.keys[start] & ((1ull << forest.index_bits) - 1));
            bounds = widened(instance_bounds(forest, start));
        } else if (length) {
            bounds = widened(fill_leaf(forest, start, length));
        } else if (start) {
            for (int j = 0; j < BRANCHES; j++) {
                auto plane = [&](int row) {
                    return forest.nodes[start].planes[row * BRANCHES + j];
                };
                merge(bounds, {{plane(0), plane(1), plane(2)}, {plane(3), plane(4), plane(5)}});
            }
        }
        const float planes[6] = {bounds.low.x,  bounds.low.y,  bounds.low.z,
                                 bounds.high.x, bounds.high.y, bounds.high.z};
        TreeNode& result = forest.nodes[node];
        UNROLL for (int row = 0; row < 6; row++) result.planes[row * BRANCHES + k] = planes[row];
        result.children.first[k] = start, result.children.count[k] = length;
    }
}

// Runs in every frame, since rays start from the eye: that keeps a scene far from the origin sharp.
KERNEL void place_targets(CONSTANT Framebuffer frame, CONSTANT TracePass pass, u64* start_time) {
    note_start(start_time);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        *pass.counts = {};
        UNROLL for (int k = 0; k < 3; k++) {
            const double3 row = pass.space.rows[k];
            pass.to_tree[k] =
                extend(to_float(row), float(dot(row, frame.view->eye - pass.space.center)));
        }
    }
    for (u32 i : each_thread(pass.target_count)) {
        const Instance& instance = pass.shading.scene.instances[i];
        const Mesh& mesh = pass.shading.scene.meshes[instance.mesh];
        const Material& material = pass.shading.scene.materials[instance.material];
        const Placement m(instance, mesh, frame.view->eye);
        const double per_volume = 1 / m.volume();
        auto row = [&](double3 r) {
            return extend(to_float(r * per_volume), float(-dot(r, m.offset) * per_volume));
        };
        // A ray that has entered solid glass must find its way out again, through a back face.
        const bool is_solid = pass.bounces > 0 && material.transmission > 0 && material.ior > 1;
        pass.targets[i] = {{row(cross(m.y, m.z)), row(cross(m.z, m.x)), row(cross(m.x, m.y))},
                           pass.trees[instance.mesh],
                           !material.double_sided && !is_solid,
                           pass.casts_shadow[instance.material],
                           material.is_layered,
                           per_volume < 0,
                           pass.is_in_tree_space[i],
                           {to_float(m.x), to_float(m.y), to_float(m.z), to_float(m.offset)}};
    }
}
