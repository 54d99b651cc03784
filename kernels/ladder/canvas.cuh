// What all rungs of the ladder share. Each gets the same triangles, already clipped and snapped,
// and must leave the same keys. They differ only in which thread does what.
#pragma once

#include "raster/rules.cuh"

// A list of triangles that any thread may add to.
struct List {
    u32 *length, *ids;
    DEVICE void add(u32 id) const { ids[atomicAdd(length, 1u)] = id; }
};

// gpupipe/lab/ladder.py fills this in.
struct Canvas {
    const Triangle* triangles;
    u64* keys;
    List medium, large;
    u32 count, flip;
    int width, height;

    DEVICE PixelBox box_of(const Triangle& t) const {
        return {first_pixel(t.left(), width), first_pixel(t.top(), height),
                first_pixel(t.right(), width), first_pixel(t.bottom(), height)};
    }

    // The key of a point inside the triangle, where its edge functions are `lowered`.
    DEVICE u64 key(const Sampler<i64>& sampler, Edges<i64> lowered, u32 id) const {
        Edges<float> e = (lowered + sampler.lowered_by).as<float>();
        float q = sampler.base + dot(float3{e.x, e.y, e.z}, sampler.slope);
        return make_key(__float_as_uint(q) ^ flip, id);
    }

    // Works out everything afresh, for one pixel. EMPTY_KEY if the triangle does not cover it.
    DEVICE u64 key_at(const Triangle& t, u32 id, int x, int y) const {
        Sampler<i64> sampler = set_up<i64>(t, t.area(), x, y);
        return covers(sampler.origin) ? key(sampler, sampler.origin, id) : EMPTY_KEY;
    }
};
