// What a scene uses is compiled in, and what it does not use is left out. Python sets these.
#pragma once

#ifndef LAYERS  // See-through materials. In the rasterizer: this pass draws them.
#define LAYERS 0
#endif
#ifndef CUTOUTS  // In the rasterizer: this pass draws masked and dithered surfaces.
#define CUTOUTS 0
#endif
#ifndef MANY_IDS  // More triangles than a key has ids for.
#define MANY_IDS 0
#endif
#ifndef MANY_VIEWS  // Each launch draws several views: see views.cuh.
#define MANY_VIEWS 0
#endif
#ifndef LENS  // A lens that distorts: see lens.cuh.
#define LENS 0
#endif
#ifndef MULTISAMPLE  // More than one sample in a pixel.
#define MULTISAMPLE 0
#endif
#ifndef TEXTURED  // Textures or vertex colours.
#define TEXTURED 0
#endif
#ifndef FULL_SHADING  // Any shading beyond Unlit, Lambert and Blinn-Phong under plain lights.
#define FULL_SHADING 0
#endif
#ifndef SPECIAL_EFFECTS  // Bump maps, anisotropic filtering, wireframes or Gouraud shading.
#define SPECIAL_EFFECTS 0
#endif
#ifndef NO_SHADING  // For the CPU's tiles: this pass needs no materials.
#define NO_SHADING 0
#endif

constexpr bool OFF_CENTER = MULTISAMPLE || LENS;  // Whether samples may lie anywhere in a pixel.
