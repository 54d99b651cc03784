// The Fragment stage shades a vector of fragments of one instance at a time, since those share
// their matrices and their material. This gathers fragments into such packets, wherever they come
// from.
#pragma once

#include "cpu/keys.h"

namespace simd {

struct Packet {
    u32 instance;
    int count;
    bool is_in_order;  // Its places follow one another, from a multiple of SIMD_WIDTH.
    // With room for a vector that does not fit.
    alignas(Float) u32 triangles[2 * SIMD_WIDTH], places[2 * SIMD_WIDTH];
    AtCorners<UInt> vertices;

    // Puts values at its places in an array of structs of vectors.
    template <class Vectors>
    DEVICE void store(Vectors* all, const Vectors& values) const {
        constexpr int WORDS = sizeof(Vectors) / sizeof(Float);
        if (is_in_order) {
            all[places[0] / SIMD_WIDTH] = values;
            return;
        }
        UNROLL FOR_LANES(i) {  // Lanes to spare repeat the first.
            float* to =
                reinterpret_cast<float*>(all + places[i] / SIMD_WIDTH) + places[i] % SIMD_WIDTH;
            UNROLL for (int k = 0; k < WORDS; k++) to[k * SIMD_WIDTH] =
                reinterpret_cast<const float*>(&values)[k * SIMD_WIDTH + i];
        }
    }
};

// A fragment's `place` is a number that means something to the Target, which has
// shade(packet, placed, corners).
template <class Target>
struct Packer {
    static constexpr int CAPACITY = 1024 / SIMD_WIDTH;
    const SceneTables& scene;
    Target target;
    int count = 0;
    Packet* open[64] = {};  // Some that have lanes to spare, by instance.
    Packet packets[CAPACITY + 2 * SIMD_WIDTH];

    DEVICE Packer(const SceneTables& scene, Target target) : scene(scene), target(target) {}

    DEVICE Packet& start(u32 instance, int lanes, UInt triangles, UInt places) {
        Packet& packet = packets[count++];
        packet.instance = instance;
        packet.count = lanes;
        packet.is_in_order = false;
        triangles.store(packet.triangles);
        places.store(packet.places);
        return packet;
    }

    // Lanes with NO_ID are left out.
    DEVICE void add(const U64& id, u32 first_place) {
        const UInt places = UInt(lane_numbers()) + first_place;
        for_each_instance(scene, id, [&](u32 instance, Mask lanes, UInt triangles) {
            if (!any(!lanes)) {
                start(instance, SIMD_WIDTH, triangles, places).is_in_order = true;
                return;
            }
            Packet*& packet = open[instance % 64];
            if (!packet || packet->instance != instance) packet = &start(instance, 0, 0, 0);
            store_chosen(packet->triangles + packet->count, lanes, triangles);
            store_chosen(packet->places + packet->count, lanes, places);
            packet->count += __popc(lanes.bits());
            if (packet->count <= SIMD_WIDTH) return;
            const int extra = packet->count - SIMD_WIDTH;
            packet->count = SIMD_WIDTH;
            packet = &start(instance, extra, UInt::load(packet->triangles + SIMD_WIDTH),
                            UInt::load(packet->places + SIMD_WIDTH));
        });
        if (count >= CAPACITY) flush();
    }

    // From a triangle to its vertices is a chain of cache misses. Each link is a loop of its own,
    // so that the core waits for all the packets' at once.
    DEVICE void find_vertices() {
        const Placed* placed = scene.placed;
        for (Packet* packet = packets; packet < packets + count; packet++) {
            const Mask lanes = lane_numbers() < packet->count;
            select(lanes, UInt::load(packet->places), packet->places[0]).store(packet->places);
            const UInt triangles =
                select(lanes, UInt::load(packet->triangles), packet->triangles[0]);
            gather(placed[packet->instance].geometry.slot_of_triangle, triangles)
                .store(packet->triangles);
        }
        for (Packet* packet = packets; packet < packets + count; packet++) {
            packet->vertices =
                vertices_of(placed[packet->instance].geometry, UInt::load(packet->triangles));
        }
        for (Packet* packet = packets; packet < packets + count; packet++) {
            const Geometry& geometry = placed[packet->instance].geometry;
            UNROLL for (int i = 0; i < SIMD_WIDTH; i += 4) {
                prefetch(geometry.positions + packet->vertices.a[i]);
                prefetch(geometry.normals + packet->vertices.a[i]);
            }
        }
    }

    OUT_OF_LINE void flush() {
        find_vertices();
        Corners corners;
        for (const Packet* packet = packets; packet < packets + count; packet++) {
            const Placed& placed = scene.placed[packet->instance];
            // Within a large triangle, the corners are those of the last packet.
            if (packet == packets || packet->instance != packet[-1].instance ||
                any(UInt::load(packet->triangles) != UInt::load(packet[-1].triangles)))
                corners = fetch_corners(placed, packet->vertices);
            target.shade(*packet, placed, corners);
        }
        count = 0;
        __builtin_memset(open, 0, sizeof open);
    }
};

}  // namespace simd
