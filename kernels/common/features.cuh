// What a scene uses is compiled in, and what it does not use is left out. Python sets these.
#pragma once

#ifndef LAYERS  // Masked or blended materials. In the rasterizer: this pass draws them.
#define LAYERS 0
#endif
#ifndef MANY_IDS  // More triangles than a key has ids for.
#define MANY_IDS 0
#endif
#ifndef PAINTED  // Textures or vertex colours.
#define PAINTED 0
#endif
#ifndef COARSE_SHADING  // Flat or Gouraud shading.
#define COARSE_SHADING 0
#endif
