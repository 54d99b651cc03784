// Opens the struct that a user's code becomes the body of. So the code sees its uniforms by name,
// and its functions take the place of the material's. gpupipe/pipeline/resources/shaders.py defines
// SHADER, MODEL, NORMAL, UNIFORMS(X) and VARYINGS(X), and close.cuh ends the struct.
#include "shaders/interface.cuh"

#define DECLARE_UNIFORM(type, name) alignas(16) type name;
#define DECLARE_VARYING(type, name, slot) type name;
#define STORE_VARYING(type, name, slot) first[slot * u64(stride)] = to_slot(name);
#define LOAD_VARYING(type, name, slot) from_slot(slots[slot], name);

// clang-format off
struct SHADER : WithVertex<MODEL> {
    UNIFORMS(DECLARE_UNIFORM)
    struct Vertex : VertexWith<NORMAL> {
        VARYINGS(DECLARE_VARYING)
        DEVICE void store(float4* first, u32 stride) const { VARYINGS(STORE_VARYING) }
    };
    struct Fragment : ::Fragment {
        VARYINGS(DECLARE_VARYING)
        DEVICE void load(const float4* slots) { VARYINGS(LOAD_VARYING) }
    };
