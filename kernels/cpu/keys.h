// 64-bit keys and ids in SIMD vectors, as two halves, so that a vector has as many as it has
// floats.
#pragma once

#include "cpu/mathematics.h"

namespace simd {

struct U64 {
    UInt high, low;

    U64() = default;
    DEVICE U64(UInt high, UInt low) : high(high), low(low) {}
    DEVICE U64(u64 value) : high(u32(value >> 32)), low(u32(value)) {}
    DEVICE u64 operator[](int i) const { return u64(high[i]) << 32 | low[i]; }
    DEVICE Mask operator==(U64 other) const { return (high == other.high) & (low == other.low); }
    DEVICE Mask operator<(U64 other) const {
        return (high < other.high) | (high == other.high) & (low < other.low);
    }
    DEVICE U64 operator+(U64 n) const {
        return {high + n.high + UInt(low + n.low < low), low + n.low};
    }
    DEVICE U64 operator+(UInt n) const { return *this + U64(0, n); }
};

DEVICE U64 select(Mask first, U64 a, U64 b) {
    return {select(first, a.high, b.high), select(first, a.low, b.low)};
}

DEVICE Snapped snapped_of(Float4 words) { return {Int::of(words.x), Int::of(words.y), words.z}; }
DEVICE ::Triangle lane_of(const Triangle& t, int i) {
    auto corner = [&](const Snapped& at) { return ::Snapped{at.x[i], at.y[i], at.z[i]}; };
    return {corner(t.a), corner(t.b), corner(t.c)};
}

// See common/keys.cuh.
DEVICE U64 make_key(UInt depth_bits, U64 id) {
    return {depth_bits << (ID_BITS - 32) | id.high, id.low};
}
DEVICE UInt depth_bits_of(U64 key) { return key.high >> (ID_BITS - 32); }
DEVICE U64 id_of(U64 key) { return {key.high & u32(ID_MASK >> 32), key.low}; }
DEVICE Mask is_triangle(U64 id) { return id.high != u32(NO_ID >> 32); }

DEVICE Corners corners_of(const Placed& placed, UInt triangles) {
    const UInt slots = gather(placed.geometry.slot_of_triangle, triangles);
    return fetch_corners(placed, vertices_of(placed.geometry, slots));
}

// Calls visit(instance, lanes, triangle) for each instance among the ids. Usually there is just
// one. The other lanes get a triangle of it too, so that whatever they load is there.
template <class Visit>
DEVICE void for_each_instance(const SceneTables& scene, const U64& id, Visit visit) {
    for (u32 waiting = is_triangle(id).bits(); waiting;) {
        const u64 one = id[__builtin_ctz(waiting)];
        const u32 instance = instance_of(scene, one);
        const Placed& placed = scene.placed[instance];
        const U64 first = placed.first_id;
        const UInt triangle = id.low - first.low;
        const Mask lanes = (triangle < placed.geometry.triangle_count) & (first + triangle == id);
        visit(instance, lanes, select(lanes, triangle, u32(one - placed.first_id)));
        waiting &= ~lanes.bits();
    }
}

}  // namespace simd
