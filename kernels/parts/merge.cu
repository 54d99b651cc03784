// A scene that is too large for one device is drawn in parts, each as a frame that stops short of
// Blend. The depth test is a minimum, so the parts' results merge in any order, here or on other
// machines, and Blend then meets just what it would have met in one frame.
#include "common/keys.cuh"
#include "common/parallel.cuh"
#include "common/views.cuh"

template <class Fragment>
DEVICE void keep_nearer(Fragment& kept, const Fragment& other) {
    if (other.depth_bits != kept.depth_bits ? other.depth_bits < kept.depth_bits
                                            : other.id < kept.id)
        kept = other;
}

// `first_ids` has, for each of the part's instances, the id of its first triangle in the scene.
DEVICE u64 id_in_scene(const Pipeline& p, const u64* first_ids, u64 id) {
    const u32 instance = p.instance_of_page[id >> p.page_bits];
    return first_ids[instance] + (id - p.instances[instance].first_id);
}

// Calls visit(pixel, place in an output) for the pixels that fall to this thread.
template <class Visit>
DEVICE void for_each_pixel(const Pipeline& p, Visit visit) {
    for (u32 output : each_thread(p.width * p.height)) {
        visit(output / p.width * p.pitch + output % p.width, output);
    }
}

// A thread per sample. It copies out the layers that are neither cut away nor hidden so far.
KERNEL void loosen_layers(const __grid_constant__ Pipeline p, const __grid_constant__ Merged merged,
                          const u64* first_ids) {
    start_kernel(p);
    auto queue = make_queue(p.loose_layers, p.loose_layers_capacity, &p.totals->loose_layers);
    for (u32 sample : each_thread(p.sample_count * p.plane_size)) {
        auto for_each_layer = [&](auto visit) {
            for (u32 link = p.first_link[sample]; link != NO_LINK; link = p.links[link].next) {
                const u32 layer = layer_of(p, link), depth_bits = p.links[link].depth_bits;
                if (depth_bits <= merged.winners[sample].depth_bits &&
                    !(p.layer_colors[layer].through.x < 0))
                    visit(layer, depth_bits);
            }
        };
        u32 count = 0;
        for_each_layer([&](u32, u32) { count++; });
        u64 place = count ? queue.reserve(count) : 0;
        for_each_layer([&](u32 layer, u32 depth_bits) {
            const u64 id = id_in_scene(p, first_ids, p.layers[layer].id);
            queue.put(place++, {id, depth_bits, sample, p.layer_colors[layer]});
        });
    }
}

// Merges a part's shaded winners, and its nearest surfaces.
KERNEL void keep_winners(const __grid_constant__ Pipeline p, const __grid_constant__ Merged merged,
                         const u64* first_ids) {
    start_kernel(p);
    const View& view = *p.view;
    for_each_pixel(p, [&](u32 pixel, u32 output) {
        const u32 limit = limit_at(p, view.far_bits, pixel);
        auto sample = [&](int s) { return s * u64(p.plane_size) + pixel; };
        auto winner = [&](int s) { return winner_at(p, limit, sample(s)); };
        for (int s = 0; merged.winners && s < p.sample_count; s++) {
            if (winner(s) == NO_ID) continue;
            int shaded = p.supersample ? s : 0;  // A triangle's colour is with its first sample.
            while (winner(shaded) != winner(s)) shaded++;
            keep_nearer(merged.winners[sample(s)],
                        {id_in_scene(p, first_ids, winner(s)), depth_bits_of(p.keys[sample(s)]),
                         xyz(p.surface[sample(shaded)])});
        }
        const int center = plane_count(p) - 1;
        const u32 link = LAYERS ? p.first_link[sample(center)] : NO_LINK;
        const u64 id = link != NO_LINK ? p.layers[layer_of(p, link)].id : winner(center);
        if (!merged.nearest || id == NO_ID) return;
        keep_nearer(
            merged.nearest[output],
            {id_in_scene(p, first_ids, id),
             link != NO_LINK ? p.links[link].depth_bits : depth_bits_of(p.keys[sample(center)]),
             view.barycentric ? view.barycentric[output] : splat(0),
             view.normal ? view.normal[output] : splat(0)});
    });
}

KERNEL void empty_samples(const __grid_constant__ Pipeline p) {
    start_kernel(p);
    for (u32 sample : each_thread(p.plane_count * p.plane_size)) {
        p.keys[sample] = EMPTY_KEY;
        if (LAYERS) p.first_link[sample] = NO_LINK;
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
KERNEL void restore_winners(const __grid_constant__ Pipeline p,
                            const __grid_constant__ Merged merged) {
    start_kernel(p);
    const View& view = *p.view;
    u64 covered = 0;
    for_each_pixel(p, [&](u32 pixel, u32 output) {
        for (int s = 0; merged.winners && s < p.sample_count; s++) {
            const u64 sample = s * u64(p.plane_size) + pixel;
            const Winner winner = merged.winners[sample];
            if (winner.id == NO_ID) continue;
            p.keys[sample] = make_key(winner.depth_bits, 0), p.winners[sample] = winner.id;
            p.surface[sample] = extend(winner.light, 0);
        }
        if (!merged.nearest) return;
        const Nearest nearest = merged.nearest[output];
        const bool shows = nearest.id != NO_ID;
        auto store = [&](auto* image, auto value, auto otherwise) {
            if (image) image[output] = shows ? value : otherwise;
        };
        store(view.depth, DepthRule(view).depth(nearest.depth_bits),
              p.background_depth ? p.background_depth[pixel] : 0.0f);
        store(view.object_id, int(nearest.id >> TRIANGLE_BITS), -1);
        store(view.triangle_id, int(nearest.id % (1 << TRIANGLE_BITS)), -1);
        store(view.barycentric, nearest.barycentric, splat(0));
        store(view.normal, nearest.normal, splat(0));
        covered += shows && !merged.winners;  // Or else Blend counts them.
    });
    covered = warp_sum(covered);
    if (lane_index() == 0 && covered) atomicAdd(&p.totals->covered_pixels, covered);
}

// Links all the parts' layers into their samples' lists again.
KERNEL void restore_layers(const __grid_constant__ Pipeline p, const LooseLayer* loose, u32 count) {
    start_kernel(p);
    for (u32 k : each_thread(count)) {
        p.layers[k].id = loose[k].id, p.layer_colors[k] = loose[k].color;
        p.links[k] = {loose[k].depth_bits, atomicExch(&p.first_link[loose[k].sample], k)};
        if (k == 0) p.totals->clipped_layers = 1;
    }
}
