// Ends the struct that open.cuh began.
// clang-format off
};
#undef SHADER
#undef MODEL
#undef NORMAL
#undef UNIFORMS
#undef VARYINGS
