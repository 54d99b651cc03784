// A scene that is too large for one device is drawn in parts, each as a frame that stops short of
// Blend. The depth test is a minimum, so the parts' results merge in any order, here or on other
// machines, and Blend then meets just what it would have met in one frame.
#include "common/depth.cuh"

template <class Fragment>
DEVICE void keep_nearer(Fragment& kept, const Fragment& other) {
    if (other.depth_bits != kept.depth_bits ? other.depth_bits < kept.depth_bits
                                            : other.id < kept.id)
        kept = other;
}

DEVICE u64 id_in_scene(const MergePass& pass, u64 id) {
    const u32 instance = instance_of(pass.scene, id);
    return pass.first_ids[instance] + (id - pass.scene.instances[instance].first_id);
}

// Calls visit(pixel, place in an output) for the pixels that fall to this thread.
template <class Visit>
DEVICE void for_each_output(const Framebuffer& frame, Visit visit) {
    for (u32 output : each_thread(frame.width * frame.height)) {
        visit(output / frame.width * frame.pitch + output % frame.width, output);
    }
}

// A thread per sample. It copies out the layers that are neither cut away nor hidden so far.
KERNEL void loosen_layers(CONSTANT Framebuffer frame, CONSTANT MergePass pass, u64* start_time) {
    note_start(start_time);
    const LayerLists& lists = frame.lists;
    for (u32 sample : each_thread(frame.sample_count * frame.plane_size)) {
        auto for_each_layer = [&](auto visit) {
            for (u32 link = lists.first_link[sample]; link != NO_LINK;
                 link = lists.links[link].next) {
                const u32 layer = layer_of(lists, link);
                const u32 depth_bits = lists.links[link].depth_bits;
                const bool is_hidden = depth_bits > pass.merged.winners[sample].depth_bits;
                if (!is_hidden && !(lists.colors[layer].through.x < 0)) visit(layer, depth_bits);
            }
        };
        u32 count = 0;
        for_each_layer([&](u32, u32) { count++; });
        u64 place = count ? pass.loose_layers.reserve(count) : 0;
        for_each_layer([&](u32 layer, u32 depth_bits) {
            const u64 id = id_in_scene(pass, lists.layers[layer].id);
            pass.loose_layers.put(place++, {id, depth_bits, sample, lists.colors[layer]});
        });
    }
}

// Merges a part's shaded winners, and its nearest surfaces.
KERNEL void keep_winners(CONSTANT Framebuffer frame, CONSTANT MergePass pass, u64* start_time) {
    note_start(start_time);
    const View& view = *frame.view;
    const Merged& merged = pass.merged;
    for_each_output(frame, [&](u32 pixel, u32 output) {
        const u32 limit = depth_limit(frame, view.far_bits, pixel);
        auto sample = [&](int s) { return sample_at(frame, pixel, s); };
        auto winner = [&](int s) { return winner_at(frame, limit, sample(s)); };
        for (int s = 0; merged.winners && s < frame.sample_count; s++) {
            if (winner(s) == NO_ID) continue;
            int shaded =
                frame.supersample ? s : 0;  // A triangle's colour is with its first sample.
            while (winner(shaded) != winner(s)) shaded++;
            keep_nearer(merged.winners[sample(s)],
                        {id_in_scene(pass, winner(s)), depth_bits_of(frame.keys[sample(s)]),
                         xyz(frame.surface[sample(shaded)])});
        }
        const NearestFragment nearest = nearest_at(frame, limit, sample(plane_count(frame) - 1));
        if (!merged.nearest || nearest.id == NO_ID) return;
        keep_nearer(merged.nearest[output], {id_in_scene(pass, nearest.id), nearest.depth_bits,
                                             view.barycentric ? view.barycentric[output] : splat(0),
                                             view.normal ? view.normal[output] : splat(0)});
    });
}

KERNEL void empty_samples(CONSTANT Framebuffer frame, u64* start_time) {
    note_start(start_time);
    for (u32 sample : each_thread(frame.plane_count * frame.plane_size)) {
        frame.keys[sample] = EMPTY_KEY;
        if (LAYERS) frame.lists.first_link[sample] = NO_LINK;
    }
}

// Merges what another device has merged.
KERNEL void merge_winners(Winner* kept, const Winner* others, u32 count) {
    for (u32 i : each_thread(count)) keep_nearer(kept[i], others[i]);
}

KERNEL void merge_nearest(Nearest* kept, const Nearest* others, u32 count) {
    for (u32 i : each_thread(count)) keep_nearer(kept[i], others[i]);
}

// Shadow maps hold 0 where nothing is.
KERNEL void merge_depths(float* kept, const float* others, u32 count) {
    for (u32 i : each_thread(count)) {
        if (others[i] != 0 && (kept[i] == 0 || others[i] < kept[i])) kept[i] = others[i];
    }
}

// Puts the winners back where Blend looks for them, and writes the outputs other than colour.
KERNEL void restore_winners(CONSTANT Framebuffer frame, CONSTANT Merged merged, u64* start_time) {
    note_start(start_time);
    const View& view = *frame.view;
    u32 covered = 0;
    for_each_output(frame, [&](u32 pixel, u32 output) {
        for (int s = 0; merged.winners && s < frame.sample_count; s++) {
            const u64 sample = sample_at(frame, pixel, s);
            const Winner winner = merged.winners[sample];
            if (winner.id == NO_ID) continue;
            frame.keys[sample] = make_key(winner.depth_bits, 0);
            frame.winners[sample] = winner.id;
            frame.surface[sample] = extend(winner.light, 0);
        }
        if (!merged.nearest) return;
        const Nearest nearest = merged.nearest[output];
        const bool shows = nearest.id != NO_ID;
        auto store = [&](auto* image, auto value, auto otherwise) {
            if (image) image[output] = shows ? value : otherwise;
        };
        store(view.depth, DepthRule(view).depth(nearest.depth_bits),
              frame.background_depth ? frame.background_depth[pixel] : 0.0f);
        store(view.object_id, int(nearest.id >> TRIANGLE_BITS), -1);
        store(view.triangle_id, int(nearest.id % (1 << TRIANGLE_BITS)), -1);
        store(view.barycentric, nearest.barycentric, splat(0));
        store(view.normal, nearest.normal, splat(0));
        covered += shows && !merged.winners;  // Or else Blend counts them.
    });
    count_covered(frame, covered);
}

// Links all the parts' layers into their samples' lists again. gp.stages' come this way too.
KERNEL void restore_layers(CONSTANT Framebuffer frame, const LooseLayer* loose, u32 count,
                           u64* start_time) {
    note_start(start_time);
    const LayerLists& lists = frame.lists;
    for (u32 k : each_thread(count)) {
        lists.layers[k].id = loose[k].id;
        lists.colors[k] = loose[k].color;
        lists.links[k] = {loose[k].depth_bits, atomicExch(&lists.first_link[loose[k].sample], k)};
        if (k == 0) *lists.has_clipped = 1;
    }
}
