// Order-independent transparency, exactly.
// Puts each sample's layers in order, drops what is cut away or hidden, and composites the rest.
#include "blend/blend.cuh"
#include "common/keys.cuh"

constexpr int SHORT_LIST = 16;

// One sample's list, and what it adds up to when it is given its layers nearest first.
struct Stack {
    const Framebuffer& frame;
    const LayerLists& lists;
    u32 sample;
    bool has_clipped;
    u32 nearest = NO_LINK, last = NO_LINK;
    Veil sum = {splat(0), splat(1)};

    // Calls visit(link, depth_bits) for the layers in front of the opaque surface, until it says
    // no.
    template <class Visit>
    DEVICE bool for_each_in_front(Visit visit) const {
        const u32 opaque_bits = depth_bits_of(frame.keys[sample]);
        for (u32 next = lists.first_link[sample]; next != NO_LINK;) {
            const u32 link = next;
            const u32 depth_bits = lists.links[link].depth_bits;
            next = lists.links[link].next;
            prefetch(lists.links + link + 16);  // The next pixel's were drawn just after.
            prefetch(lists.colors + layer_of(lists, link) + 4);
            bool is_in_front = depth_bits != opaque_bits
                                   ? depth_bits < opaque_bits
                                   : id_of_link(lists, link) < winner_at(frame, DEPTH_MASK, sample);
            if (is_in_front && !visit(link, depth_bits)) return false;
        }
        return true;
    }

    DEVICE void add(u32 link) {
        const LayerColor layer = lists.colors[layer_of(lists, link)];
        if (layer.through.x < 0) return;
        // The pieces of a clipped triangle can overlap by a sliver after snapping. It counts once.
        if (has_clipped && nearest != NO_LINK && id_of_link(lists, link) == id_of_link(lists, last))
            return;
        sum = sum.over({layer.light, layer.through});
        if (nearest == NO_LINK) nearest = link;
        last = link;
    }
};

// Sorts a short list in registers. False if it is too long, or has a tie that ids must settle.
DEVICE bool composite_short(Stack& stack) {
    u64 sorted[SHORT_LIST];
    UNROLL for (u64& entry : sorted) entry = EMPTY_KEY;
    int count = 0;
    bool fits = stack.for_each_in_front([&](u32 link, u32 depth_bits) {
        u64 carried = u64(depth_bits) << 32 | link;
        UNROLL for (int k = 0; k < SHORT_LIST; k++) {  // Insertion, with no index that varies.
            if (k % 4 == 0 && k > count) break;
            const u64 kept = min(sorted[k], carried);
            carried = max(sorted[k], carried);
            sorted[k] = kept;
        }
        return ++count <= SHORT_LIST;
    });
    UNROLL for (int k = 1; k < SHORT_LIST; k++) fits &=
        k >= count || sorted[k] >> 32 != sorted[k - 1] >> 32;
    UNROLL for (int k = 0; k < SHORT_LIST; k++) {
        if (fits && k < count) stack.add(u32(sorted[k]));
    }
    return fits;
}

// Merges two sorted lists into one.
DEVICE u32 merge(const LayerLists& lists, u32 a, u32 b) {
    u32 first = NO_LINK;
    u32* end = &first;
    while (a != NO_LINK && b != NO_LINK) {
        const u32 a_bits = lists.links[a].depth_bits;
        const u32 b_bits = lists.links[b].depth_bits;
        const bool takes_a =
            a_bits != b_bits ? a_bits < b_bits : id_of_link(lists, a) < id_of_link(lists, b);
        *end = takes_a ? a : b;
        end = &lists.links[*end].next;
        (takes_a ? a : b) = *end;
    }
    *end = a != NO_LINK ? a : b;
    return first;
}

// A merge sort of the list itself, so that a sample may have any number of layers.
DEVICE void composite_long(Stack& stack) {
    const LayerLists& lists = stack.lists;
    // As in counting in binary: runs[k] holds 2^k layers if bit k of `count` is set.
    u32 runs[32], count = 0, sorted = NO_LINK;
    stack.for_each_in_front([&](u32 run, u32) {
        lists.links[run].next = NO_LINK;
        int k = 0;
        for (; count >> k & 1; k++) run = merge(lists, runs[k], run);
        runs[k] = run;
        count++;
        return true;
    });
    for (int k = 0; k < 32 && count >> k; k++) {
        if (count >> k & 1) sorted = merge(lists, runs[k], sorted);
    }
    for (; sorted != NO_LINK; sorted = lists.links[sorted].next) stack.add(sorted);
}

// A thread per sample. It leaves the sum in `fronts`, and the nearest layer in `first_link`.
KERNEL void sort_layers(CONSTANT Framebuffer frame, u64* start_time) {
    note_start(start_time);
    const LayerLists& lists = frame.lists;
    const bool has_clipped = *lists.has_clipped;
    for (u32 sample : each_thread(plane_count(frame) * frame.plane_size)) {
        if (lists.first_link[sample] == NO_LINK) continue;
        Stack stack = {frame, lists, sample, has_clipped};
        if (!composite_short(stack)) composite_long(stack);
        lists.first_link[sample] = stack.nearest;
        lists.fronts[sample] = {stack.sum.light, stack.sum.through};
    }
}
