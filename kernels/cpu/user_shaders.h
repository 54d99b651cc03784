// Users write their shaders for one fragment, so these run them lane by lane. The compiler can
// often vectorise that loop again. mathematics.h reads this file inside `namespace simd`.
#pragma once

// The structs of shading/materials.cuh are all floats, so a SIMD one is just their transposition.
template <class Plain, class Vectors>
DEVICE Plain lane_of(const Vectors& vectors, int lane) {
    Plain plain;
    const float* from = reinterpret_cast<const float*>(&vectors);
    _Pragma("GCC unroll 64") for (int k = 0; k < sizeof(Vectors) / sizeof(Float); k++) {
        reinterpret_cast<float*>(&plain)[k] = from[k * SIMD_WIDTH + lane];
    }
    return plain;
}

template <class Plain, class Vectors>
DEVICE void set_lane(Vectors& vectors, int lane, const Plain& plain) {
    float* to = reinterpret_cast<float*>(&vectors);
    _Pragma("GCC unroll 64") for (int k = 0; k < sizeof(Vectors) / sizeof(Float); k++) {
        to[k * SIMD_WIDTH + lane] = reinterpret_cast<const float*>(&plain)[k];
    }
}

template <class Shader>
struct UserShader {
    Shader shader;
    const Varyings& varyings;

    // call(shader, fragment, lane) gives one lane of the result.
    template <class Result, class Call>
    DEVICE Result by_lane(const Fragment& f, Call call) {
        Result result;
        VECTORIZE FOR_LANES(i) {
            const ::Varyings own = lane_of<::Varyings>(varyings, i);
            set_lane(result, i,
                     call(::UserShader<Shader>{shader, own}, lane_of<::Fragment>(f, i), i));
        }
        return result;
    }
    DEVICE void fragment(Fragment& f) {
        f = by_lane<Fragment>(f, [](auto shader, ::Fragment one, int) {
            shader.fragment(one);
            return one;
        });
    }
    DEVICE Float3 light(const Fragment& f, const Beam& beam) {
        return by_lane<Float3>(f, [&](auto shader, const ::Fragment& one, int i) {
            return shader.light(one, lane_of<::Beam>(beam, i));
        });
    }
    DEVICE Float3 ambient(const Fragment& f, const Surroundings& s) {
        return by_lane<Float3>(f, [&](auto shader, const ::Fragment& one, int i) {
            return shader.ambient(one, lane_of<::Surroundings>(s, i));
        });
    }
};
