// Culling, top down: instances, then their groups, then the groups' meshlets.
//
// Occlusion takes two passes (Haar and Aaltonen, 2015). Each group has a word of marks, a bit for
// each meshlet that was not hidden in the last frame. CULL_SEEN draws those. CULL_REST tests
// everything against the depths that this left, draws what is visible and was not drawn, and writes
// the next frame's marks. Marks only choose the pass in which a meshlet is drawn, so stale or
// shared ones do no harm.
#include "cull/visibility.cuh"
#include "vertex/instance.cuh"

constexpr int SPAN_GROUPS = 32;

DEVICE u32 groups_in(const Geometry& g) { return blocks_of(g.triangle_count, GROUP_TRIANGLES); }
DEVICE u32 mark_of(const CullPass& pass, const Placed& placed, u32 group) {
    return (placed.first_mark + group) & pass.mark_mask;
}

// A thread per instance. Its groups are queued in spans of 32, or directly if there is only one.
KERNEL void cull_instances(CONSTANT Framebuffer frame, CONSTANT CullPass pass, u64* start_time) {
    note_start(start_time);
    if (pass.phase == CULL_SEEN && pass.first_instance == 0) {
        for (u32 i : each_thread(pass.mark_mask + 1)) frame.view->new_marks[i] = 0;
    }
    const SceneTables& scene = pass.scene;
    const Queue<GroupRef>& spans = pass.spans;
    for (u32 batch : each_warp(blocks_of(pass.instance_count, 32))) {
        u32 first = pass.first_instance + batch * 32;
        u32 count = min(pass.instance_count - batch * 32, 32u);
        u32 one_group = 0;
        u32 one_span = warp_choose(count, [&](u32 i) {
            const Instance& instance = scene.instances[first + i];
            const Material& material = scene.materials[instance.material];
            bool is_sprite = scene.meshes[instance.mesh].geometry.corner_count < 3;
            const int opacity = material.is_cutout && !is_sprite ? CUTOUT
                                : material.is_layered            ? LAYERED
                                                                 : OPAQUE;
            if (opacity != pass.opacity || is_sprite != pass.takes_sprites) return false;
            if (pass.is_shadow && !material.blocks_light) return false;
            Placed placed = place_instance(scene, *frame.view, instance, pass.is_shadow);
            const Box& box = scene.meshes[instance.mesh].box;
            u32 groups = groups_in(placed.geometry);
            if (groups == 0 || sight_of(frame, pass, placed, box.center, box.extent) != VISIBLE)
                return false;
            pass.scene.placed[first + i] = placed;
            one_group |= u32(groups == 1) << i;
            if (groups <= SPAN_GROUPS) return groups > 1;
            u64 place = spans.reserve(blocks_of(groups, SPAN_GROUPS));
            for (u32 g = 0; g < groups; g += SPAN_GROUPS) spans.put(place++, {first + i, g});
            return false;
        });
        auto from_start = [&](u32 i) { return GroupRef{first + i, 0}; };
        pass.groups.warp_push(warp_sum(one_group), from_start);
        spans.warp_push(one_span, from_start);
    }
}

// A warp per span, and a lane per group.
KERNEL void cull_groups(CONSTANT Framebuffer frame, CONSTANT CullPass pass, u64* start_time) {
    note_start(start_time);
    for (u32 item : each_warp(pass.spans.size())) {
        const GroupRef span = pass.spans[item];
        const Placed& placed = pass.scene.placed[span.instance];
        u32 count = min(groups_in(placed.geometry) - span.group, u32(SPAN_GROUPS));
        u32 visible = warp_choose(count, [&](u32 i) {
            u32 mark = mark_of(pass, placed, span.group + i);
            if (pass.phase == CULL_SEEN && frame.view->old_marks[mark] == 0) return false;
            Box box = placed.geometry.groups[span.group + i];
            Sight sight = sight_of(frame, pass, placed, box.center, box.extent);
            if (pass.phase == CULL_REST && sight == BETWEEN_SAMPLES)
                frame.view->new_marks[mark] = ~0u;
            return sight == VISIBLE;
        });
        pass.groups.warp_push(visible,
                              [&](u32 i) { return GroupRef{span.instance, span.group + i}; });
    }
}

// A warp per group, and a lane per meshlet.
KERNEL void __launch_bounds__(128, 7)
    cull_meshlets(CONSTANT Framebuffer frame, CONSTANT CullPass pass, u64* start_time) {
    note_start(start_time);
    u64 triangles = 0;
    for (u32 item : each_warp(pass.groups.size())) {
        GroupRef group = pass.groups[item];
        const Placed& placed = pass.scene.placed[group.instance];
        const Meshlet* meshlets =
            in_global(placed.geometry.meshlets) + group.group * GROUP_MESHLETS;
        u32 first_slot = group.group * GROUP_TRIANGLES;
        u32 slots = min(placed.geometry.triangle_count - first_slot, u32(GROUP_TRIANGLES));
        u32 mark = mark_of(pass, placed, group.group);
        u32 seen =
            pass.phase == CULL_SEEN || pass.phase == CULL_REST ? frame.view->old_marks[mark] : 0;

        u32 not_hidden = 0, all_front = 0;
        u32 visible = warp_choose(blocks_of(slots, MESHLET_TRIANGLES), [&](u32 i) {
            if (pass.phase == CULL_SEEN && !(seen >> i & 1)) return false;
            Meshlet meshlet = meshlets[i];
            Facing facing = pass.is_enabled ? facing_of(placed, meshlet) : MIXED;
            if (facing == ALL_BACK) return false;
            all_front |= u32(facing == ALL_FRONT) << i;
            bool is_drawn =
                pass.phase == CULL_REST && seen >> i & 1;  // Then only its mark is at stake.
            Sight sight = sight_of(frame, pass, placed, meshlet.center, meshlet.extent,
                                   is_drawn ? nullptr : &meshlet);
            not_hidden |= u32(sight != HIDDEN) << i;
            return sight == VISIBLE;
        });
        if (pass.phase == CULL_REST) {
            not_hidden = warp_sum(not_hidden);
            if (lane_index() == 0) frame.view->new_marks[mark] = not_hidden;
            visible &= ~seen;
        }
        pass.meshlets.warp_push(visible, [&](u32 i) {
            u32 count = min(slots - i * MESHLET_TRIANGLES, u32(MESHLET_TRIANGLES));
            triangles += count;
            return MeshletRef{group.instance,
                              first_slot + i * MESHLET_TRIANGLES,
                              meshlets[i].first_vertex,
                              u16(meshlets[i].vertex_count),
                              u8(count),
                              u8(all_front >> i & 1)};
        });
    }
    triangles = warp_sum(triangles);
    if (lane_index() == 0 && triangles) atomicAdd(&*pass.triangles, triangles);
}

// The hierarchical z-buffer, or Hi-Z (Greene, Kass and Miller, 1993). A block takes a strip of 64
// rows down to one.
KERNEL void build_hi_z(CONSTANT Framebuffer frame, CONSTANT CullPass pass, u64* start_time) {
    note_start(start_time);
    constexpr int SIDE = 1 << HI_Z_LEVELS;
    constexpr int WIDTH = WARP_SIZE > 1 ? SIDE : 32 * SIDE;  // A CPU is quickest on long rows.
    const u32 columns = blocks_of(frame.width, WIDTH);
    for (u32 strip : each_block(columns * blocks_of(frame.height, SIDE))) {
        auto reduce = [&](const int level) {
            const int left = strip % columns * (WIDTH >> level);
            const int top = strip / columns * (SIDE >> level);
            const int end_x = min(left + (WIDTH >> level), hi_z_width(frame, level));
            const int end_y = min(top + (SIDE >> level), hi_z_height(frame, level));
            const int last_x = hi_z_width(frame, level - 1) - 1;
            const int last_y = hi_z_height(frame, level - 1) - 1;
            for (int y = top + warp_index(); y < end_y; y += warps_per_block()) {
                u32* row = hi_z_row(frame, pass, level, y);
                const int below = min(2 * y + 1, last_y);
                const int pairs = min(end_x, (last_x + 1) / 2);
                auto column = [&](int x) {
                    return max(farthest_in(frame, pass, level - 1, x, 2 * y),
                               farthest_in(frame, pass, level - 1, x, below));
                };
                VECTORIZE for (int x = left + lane_index(); x < pairs; x += WARP_SIZE) row[x] =
                    max(column(2 * x), column(2 * x + 1));
                if (pairs < end_x && lane_index() == 0) row[pairs] = column(last_x);
            }
            __syncthreads();  // The next level reads this one.
        };
        reduce(1);  // By itself, since it reads keys.
        for (int level = 2; level <= HI_Z_LEVELS; level++) reduce(level);
    }
}
