// Culling, top down: instances, then their groups, then the groups' clusters.
//
// Occlusion takes two passes. Each group has a word of marks, a bit for each cluster that was not
// hidden in the last frame. PASS_SEEN draws those. PASS_REST tests everything against the depths
// that this left, draws what is visible and was not drawn, and writes the next frame's marks. Marks
// only choose the pass in which a cluster is drawn, so stale or shared ones do no harm.
#include "common/parallel.cuh"
#include "common/views.cuh"
#include "vertex/visibility.cuh"

constexpr int SPAN_GROUPS = 32;

DEVICE u32 groups_in(const Geometry& g) { return blocks_of(g.triangle_count, GROUP_TRIANGLES); }
DEVICE u32 mark_of(const Pipeline& p, const Placed& placed, u32 group) {
    return (placed.first_mark + group) & p.mark_mask;
}

// A thread per instance. Its groups are queued in spans of 32, or directly if there is only one.
KERNEL void cull_instances(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    if (p.pass == PASS_SEEN && p.first_instance == 0) {
        for (u32 i : each_thread(p.mark_mask + 1)) p.view->new_marks[i] = 0;
    }
    Queue<GroupRef> spans = QUEUE(p, spans);
    for (u32 batch : each_warp(blocks_of(p.instance_count, 32))) {
        u32 first = p.first_instance + batch * 32, count = min(p.instance_count - batch * 32, 32u);
        u32 one_group = 0;
        u32 one_span = warp_choose(count, [&](u32 i) {
            const Instance& instance = p.instances[first + i];
            const Material& material = p.materials[instance.material];
            bool is_sprite = p.meshes[instance.mesh].geometry.corner_count < 3;
            if (material.is_layered != p.draws_layers || is_sprite != p.draws_sprites) return false;
            if (p.is_shadow && !material.blocks_light) return false;
            Placed placed = place_instance(p, *p.view, instance);
            const Box& box = p.meshes[instance.mesh].box;
            u32 groups = groups_in(placed.geometry);
            if (groups == 0 || sight_of(p, placed, box.center, box.extent) != VISIBLE) return false;
            p.placed[first + i] = placed;
            one_group |= u32(groups == 1) << i;
            if (groups <= SPAN_GROUPS) return groups > 1;
            u64 place = spans.reserve(blocks_of(groups, SPAN_GROUPS));
            for (u32 g = 0; g < groups; g += SPAN_GROUPS) spans.put(place++, {first + i, g});
            return false;
        });
        auto from_start = [&](u32 i) { return GroupRef{first + i, 0}; };
        QUEUE(p, groups).warp_push(warp_sum(one_group), from_start);
        spans.warp_push(one_span, from_start);
    }
}

// A warp per span, and a lane per group.
KERNEL void cull_groups(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    for (u32 item : each_warp(QUEUE(p, spans).size())) {
        GroupRef span = p.spans[item];
        const Placed& placed = p.placed[span.instance];
        u32 count = min(groups_in(placed.geometry) - span.group, u32(SPAN_GROUPS));
        u32 visible = warp_choose(count, [&](u32 i) {
            u32 mark = mark_of(p, placed, span.group + i);
            if (p.pass == PASS_SEEN && p.view->old_marks[mark] == 0) return false;
            Box box = placed.geometry.groups[span.group + i];
            Sight sight = sight_of(p, placed, box.center, box.extent);
            if (p.pass == PASS_REST && sight == BETWEEN_SAMPLES) p.view->new_marks[mark] = ~0u;
            return sight == VISIBLE;
        });
        QUEUE(p, groups).warp_push(visible,
                                   [&](u32 i) { return GroupRef{span.instance, span.group + i}; });
    }
}

// A warp per group, and a lane per cluster.
KERNEL void __launch_bounds__(128, 7) cull_clusters(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    u64 triangles = 0;
    for (u32 item : each_warp(QUEUE(p, groups).size())) {
        GroupRef group = p.groups[item];
        const Placed& placed = p.placed[group.instance];
        const Cluster* clusters =
            in_global(placed.geometry.clusters) + group.group * GROUP_CLUSTERS;
        u32 first_slot = group.group * GROUP_TRIANGLES;
        u32 slots = min(placed.geometry.triangle_count - first_slot, u32(GROUP_TRIANGLES));
        u32 mark = mark_of(p, placed, group.group);
        u32 seen = p.pass == PASS_SEEN || p.pass == PASS_REST ? p.view->old_marks[mark] : 0;

        u32 not_hidden = 0, all_front = 0;
        u32 visible = warp_choose(blocks_of(slots, CLUSTER_TRIANGLES), [&](u32 i) {
            if (p.pass == PASS_SEEN && !(seen >> i & 1)) return false;
            Cluster cluster = clusters[i];
            Facing facing = p.culling ? facing_of(placed, cluster) : MIXED;
            if (facing == ALL_BACK) return false;
            all_front |= u32(facing == ALL_FRONT) << i;
            bool is_drawn =
                p.pass == PASS_REST && seen >> i & 1;  // Then only its mark is at stake.
            Sight sight =
                sight_of(p, placed, cluster.center, cluster.extent, is_drawn ? nullptr : &cluster);
            not_hidden |= u32(sight != HIDDEN) << i;
            return sight == VISIBLE;
        });
        if (p.pass == PASS_REST) {
            not_hidden = warp_sum(not_hidden);
            if (lane_index() == 0) p.view->new_marks[mark] = not_hidden;
            visible &= ~seen;
        }
        QUEUE(p, clusters).warp_push(visible, [&](u32 i) {
            u32 count = min(slots - i * CLUSTER_TRIANGLES, u32(CLUSTER_TRIANGLES));
            triangles += count;
            return ClusterRef{group.instance,
                              first_slot + i * CLUSTER_TRIANGLES,
                              clusters[i].first_vertex,
                              u16(clusters[i].vertex_count),
                              u8(count),
                              u8(all_front >> i & 1)};
        });
    }
    triangles = warp_sum(triangles);
    if (lane_index() == 0 && triangles) atomicAdd(&p.counters->triangles, triangles);
}

// The depth pyramid (hierarchical Z). A block takes a strip of 64 rows down to one.
KERNEL void build_pyramid(const __grid_constant__ Pipeline given) {
    const Pipeline& p = start_kernel(given);
    constexpr int SIDE = 1 << PYRAMID_LEVELS, WIDTH = TILE_WIDTH < SIDE ? SIDE : TILE_WIDTH;
    const u32 columns = blocks_of(p.width, WIDTH);
    for (u32 strip : each_block(columns * blocks_of(p.height, SIDE))) {
        auto reduce = [&](const int level) {
            const int left = strip % columns * (WIDTH >> level),
                      top = strip / columns * (SIDE >> level);
            const int end_x = min(left + (WIDTH >> level), pyramid_width(p, level));
            const int end_y = min(top + (SIDE >> level), pyramid_height(p, level));
            const int last_x = pyramid_width(p, level - 1) - 1,
                      last_y = pyramid_height(p, level - 1) - 1;
            for (int y = top + warp_index(); y < end_y; y += warps_per_block()) {
                u32* row = pyramid_row(p, level, y);
                const int below = min(2 * y + 1, last_y), pairs = min(end_x, (last_x + 1) / 2);
                auto column = [&](int x) {
                    return max(farthest_in(p, level - 1, x, 2 * y),
                               farthest_in(p, level - 1, x, below));
                };
                VECTORIZE for (int x = left + lane_index(); x < pairs; x += WARP_SIZE) row[x] =
                    max(column(2 * x), column(2 * x + 1));
                if (pairs < end_x && lane_index() == 0) row[pairs] = column(last_x);
            }
            __syncthreads();  // The next level reads this one.
        };
        reduce(1);  // By itself, since it reads keys.
        for (int level = 2; level <= PYRAMID_LEVELS; level++) reduce(level);
    }
}
