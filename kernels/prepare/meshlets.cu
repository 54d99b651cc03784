// Sorts a mesh's triangles into groups of 4,096 along a Morton curve, and groups into meshlets.
// This runs once per mesh. Which meshlet a triangle lands in never changes a picture.
#include "prepare/morton.cuh"
#include "prepare/split.cuh"

constexpr int VERTEX_TABLE_BITS = 9, VERTEX_TABLE_SIZE = 1 << VERTEX_TABLE_BITS;
constexpr u32 NO_VERTEX = ~0u;

// A key is the mesh, then the Morton code, then the triangle. A library sorts them.
KERNEL void make_sort_keys(CONSTANT Batch batch) {
    for (u32 g : each_block(batch.group_count)) {
        SourceGroup group(batch, g);
        float cells = float(1 << batch.axis_bits), scale = cells / group.mesh.size;
        auto cell = [&](float x) { return u32(clamp(x, 0.0f, cells - 1)); };
        for (u32 i : across_block(group.count)) {
            float3 place = (group.centroid(group.first + i) - group.mesh.low) * scale;
            u64 code = morton_code(cell(place.x), cell(place.y), cell(place.z));
            code |= u64(batch.mesh_of_group[g]) << 3 * batch.axis_bits;
            batch.sort_keys[group.first + i] = code << batch.index_bits | (group.first + i);
        }
    }
}

// A hash table that numbers the distinct vertices of one meshlet.
struct VertexTable {
    u32 vertex[VERTEX_TABLE_SIZE];
    u16 number[VERTEX_TABLE_SIZE];
    u16 entry_of_corner[3 * MESHLET_TRIANGLES];
    u32 count;

    DEVICE u32 insert(u32 wanted) {
        for (u32 entry = wanted * 2654435769u >> (32 - VERTEX_TABLE_BITS);; entry++) {
            entry %= VERTEX_TABLE_SIZE;
            u32 found = atomicCAS_block(&vertex[entry], NO_VERTEX, wanted);
            if (found == NO_VERTEX) number[entry] = atomicAdd_block(&count, 1u);
            if (found == NO_VERTEX || found == wanted) return entry;
        }
    }
};

KERNEL void build_meshlets(CONSTANT Batch batch) {
    __shared__ SplitMemory split;
    __shared__ VertexTable table;
    for (u32 g : each_block(batch.group_count)) {
        SourceGroup group(batch, g);
        auto triangle = [&](u32 i) {
            if (!batch.sort_keys) return group.first + i;  // No mesh has more than one group.
            return u32(batch.sort_keys[group.first + i] & ((1ull << batch.index_bits) - 1));
        };
        split_group(split, group, triangle);

        Meshlet* meshlets = batch.meshlets + group.first_meshlet;
        for (u32 c = 0; c < group.meshlet_count(); c++) {
            const u16* order = split.order + c * MESHLET_TRIANGLES;
            for (u32 entry : across_block(VERTEX_TABLE_SIZE)) table.vertex[entry] = NO_VERTEX;
            if (threadIdx.x == 0) table.count = 0;
            __syncthreads();
            for (u32 i : across_block(group.triangles_in(c))) {
                u32 t = triangle(order[i]), slot = group.first + c * MESHLET_TRIANGLES + i;
                batch.triangle_of_slot[slot] = t - group.mesh.first_triangle;
                batch.slot_of_triangle[t] = slot - group.mesh.first_triangle;
                for (int k = 0; k < 3; k++) {
                    table.entry_of_corner[3 * i + k] = table.insert(group.vertex(t, k));
                }
            }
            __syncthreads();  // Only now does every entry have its number.
            for (u32 i : across_block(group.triangles_in(c))) {
                u32 corners = 0;
                for (int k = 0; k < 3; k++) {
                    corners |= table.number[table.entry_of_corner[3 * i + k]] << k * CORNER_BITS;
                }
                batch.corners[group.first + c * MESHLET_TRIANGLES + i] = corners;
            }
            if (threadIdx.x == 0) meshlets[c].vertex_count = table.count;
        }
        if (threadIdx.x == 0) {  // One atomic finds room for the whole group's vertices.
            u32 total = 0, most = 0;
            for (u32 c = 0; c < group.meshlet_count(); c++) {
                total += meshlets[c].vertex_count, most = max(most, meshlets[c].vertex_count);
            }
            u32 first = u32(atomicAdd(&batch.totals[0], u64(total)));
            atomicMin(&batch.totals[1], ~u64(most));
            for (u32 c = 0; c < group.meshlet_count(); c++) {
                meshlets[c].first_vertex = batch.first_vertices[group.first_meshlet + c] = first;
                first += meshlets[c].vertex_count;
            }
        }
        __syncthreads();
    }
}

// Notes which of the user's vertices each meshlet vertex copies.
KERNEL void link_vertices(CONSTANT Batch batch) {
    for (u32 g : each_block(batch.group_count)) {
        SourceGroup group(batch, g);
        for (u32 i : across_block(group.count)) {
            u32 slot = group.first + i,
                t = group.mesh.first_triangle + batch.triangle_of_slot[slot];
            u32 first = batch.meshlets[group.first_meshlet + i / MESHLET_TRIANGLES].first_vertex;
            for (int k = 0; k < 3; k++) {
                batch.source_vertex[first + corner_of(batch.corners[slot], k)] = group.vertex(t, k);
            }
        }
    }
}
