// What users' shaders are written against, beside shading/materials.cuh. See docs/shaders.md.
#pragma once

#include "shaders/library.cuh"
#include "shading/materials.cuh"

// A vertex in its mesh's own space.
template <class Normal>
struct VertexWith {
    typedef VertexWith Plain;
    float3 position;
    Normal normal;
    const float2 uv;
    const u32 index;
    DEVICE void store(float4*, u32) const {}  // A user's shader has varyings to store.
};

// A material's shader, with a vertex function that leaves each vertex where it is.
template <class Model>
struct WithVertex : Model {
    typedef VertexWith<float3> Vertex;
    DEVICE void vertex(Vertex&) {}
};

// For varyings, each of which takes a float4.
DEVICE float4 to_slot(float v) { return {v, 0, 0, 0}; }
DEVICE float4 to_slot(float2 v) { return {v.x, v.y, 0, 0}; }
DEVICE float4 to_slot(float3 v) { return extend(v, 0); }
DEVICE float4 to_slot(float4 v) { return v; }
DEVICE void from_slot(float4 slot, float& v) { v = slot.x; }
DEVICE void from_slot(float4 slot, float2& v) { v = {slot.x, slot.y}; }
DEVICE void from_slot(float4 slot, float3& v) { v = xyz(slot); }
DEVICE void from_slot(float4 slot, float4& v) { v = slot; }
