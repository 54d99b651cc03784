// Puts each sample's layers in order, nearest first, and drops what is cut away or hidden.
#include "common/keys.cuh"
#include "common/parallel.cuh"

constexpr int SHORT_LIST = 32;

struct Entry {
    u32 depth_bits, link;
};

DEVICE u64 id_of(const Pipeline& p, u32 link) { return p.layers[layer_of(p, link)].id; }

DEVICE bool is_nearer(const Pipeline& p, Entry a, Entry b) {
    return a.depth_bits != b.depth_bits ? a.depth_bits < b.depth_bits
                                        : id_of(p, a.link) < id_of(p, b.link);
}

// Merges two sorted lists into one.
DEVICE u32 merge(const Pipeline& p, u32 a, u32 b) {
    u32 first = NO_LINK;
    u32* end = &first;
    while (a != NO_LINK && b != NO_LINK) {
        bool takes_a = is_nearer(p, {p.links[a].depth_bits, a}, {p.links[b].depth_bits, b});
        *end = takes_a ? a : b;
        end = &p.links[*end].next;
        (takes_a ? a : b) = *end;
    }
    *end = a != NO_LINK ? a : b;
    return first;
}

// Takes up to SHORT_LIST visible layers off the front of `next`, and gives them as a sorted list.
DEVICE u32 sort_short_list(const Pipeline& p, u32& next, u32 opaque_bits, u64 opaque_id) {
    Entry entries[SHORT_LIST];
    int count = 0;
    while (next != NO_LINK && count < SHORT_LIST) {
        const Link link = p.links[next];
        const Entry entry = {link.depth_bits, next};
        next = link.next;
        if (entry.depth_bits > opaque_bits ||
            (entry.depth_bits == opaque_bits && id_of(p, entry.link) > opaque_id))
            continue;
        if (p.has_cutouts && p.layer_colors[layer_of(p, entry.link)].through.x < 0) continue;
        int place = count++;
        for (; place > 0 && is_nearer(p, entry, entries[place - 1]); place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    u32 first = NO_LINK;
    while (count-- > 0) p.links[entries[count].link].next = first, first = entries[count].link;
    return first;
}

// A thread per sample. Short lists are merged in pairs, so a sample may have any number of layers.
KERNEL void sort_layers(const __grid_constant__ Pipeline p) {
    note_start(p);
    const bool was_clipped = p.totals->clipped_layers;
    for (u32 sample : each_thread(plane_count(p) * p.plane_size)) {
        u32 next = p.first_link[sample];
        if (next == NO_LINK) continue;
        const u32 opaque_bits = depth_bits_of(p.keys[sample]);
        const u64 opaque_id = winner_at(p, DEPTH_MASK, sample);

        // As in counting in binary: runs[k] holds 2^k short lists if bit k of `count` is set.
        u32 runs[28], count = 0, sorted = sort_short_list(p, next, opaque_bits, opaque_id);
        for (; next != NO_LINK; count++) {
            u32 run = sort_short_list(p, next, opaque_bits, opaque_id);
            int k = 0;
            for (; count >> k & 1; k++) run = merge(p, runs[k], run);
            runs[k] = run;
        }
        for (int k = 0; count >> k; k++) {
            if (count >> k & 1) sorted = merge(p, runs[k], sorted);
        }
        p.first_link[sample] = sorted;

        // The pieces of a clipped triangle can overlap by a sliver after snapping. It counts once.
        for (u32 link = sorted; was_clipped && link != NO_LINK; link = p.links[link].next) {
            u32& after = p.links[link].next;
            while (after != NO_LINK && id_of(p, after) == id_of(p, link))
                after = p.links[after].next;
        }
    }
}

// For gp.stages, which hands over fragments as a plain list.
KERNEL void link_layers(const __grid_constant__ Pipeline p) {
    p.totals->clipped_layers = 1;
    for (u32 k : each_thread(layer_count(p))) {
        p.links[k].next = atomicExch(&p.first_link[p.layers[k].y * p.pitch + p.layers[k].x], k);
    }
}
