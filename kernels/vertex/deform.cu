// The part of the Vertex stage that bends a mesh: morph targets, skinning, then a vertex shader.
// It runs when a pose or a uniform has changed, and the meshlets are then fitted to what it wrote.
// So culling stays exact, however far the vertices move. gpupipe/scene/posed.py is the twin.
#include "common/parallel.cuh"
#include "shaders/interface.cuh"

DEVICE float3 bend(const Deformation& d, u32 v, float3 rest, const float3* offsets, float w) {
    for (u32 m = 0; m < d.morph_count; m++) {
        if (d.morph_weights[m] != 0)
            rest = rest + offsets[u64(m) * d.vertex_count + v] * d.morph_weights[m];
    }
    if (d.joints_per_vertex == 0) return rest;
    float3 bent = splat(0);
    for (u64 k = u64(v) * d.joints_per_vertex, end = k + d.joints_per_vertex; k < end; k++) {
        const float4* rows = d.joint_matrices + 3 * d.joints[k];
        auto row = [&](int r) { return dot(xyz(rows[r]), rest) + rows[r].w * w; };
        bent = bent + float3{row(0), row(1), row(2)} * d.weights[k];
    }
    return bent;
}

#ifndef VERTEX_SHADER
#define VERTEX_SHADER WithVertex<Unlit>
#endif

typedef VERTEX_SHADER VertexShader;

KERNEL void deform_vertices(CONSTANT Deformation d) {
    VertexShader shader = {};
    if (d.uniforms) shader = *reinterpret_cast<const VertexShader*>(d.uniforms);
    for (u32 v : each_thread(d.vertex_count)) {
        float3 normal =
            d.rest_normals ? bend(d, v, d.rest_normals[v], d.morph_normals, 0) : splat(0);
        VertexShader::Vertex vertex{VertexShader::Vertex::Plain{
            bend(d, v, d.rest_positions[v], d.morph_positions, 1),
            d.uniforms ? normalize(normal) : normal, d.uvs ? d.uvs[v] : float2{0, 0}, v}};
        shader.vertex(vertex);
        d.positions[v] = vertex.position;
        if (d.normals) d.normals[v] = vertex.normal;
        if (d.varyings) vertex.store(d.varyings + v, d.vertex_count);
    }
}
