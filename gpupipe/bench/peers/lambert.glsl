// gp.Lambert under one sun, as cheaply as llvmpipe can draw it. The sun and the paint are
// constants, and the sRGB curve is applied here: that is faster than an sRGB framebuffer.

in vec3 world_normal;
out vec4 color;

const vec3 to_sun = vec3(TO_SUN);
const vec3 brightest = vec3(BRIGHTEST);  // The linear colour of a surface that faces the sun.

void main() {
    float cosine = dot(world_normal, to_sun) * inversesqrt(dot(world_normal, world_normal));
#if DOUBLE_SIDED
    cosine = gl_FrontFacing ? cosine : -cosine;
#endif
    cosine = max(cosine, 0.0);
    // Two square roots give pow(cosine, 1 / 2.4) to within 0.5/255, for all three channels.
    float root = sqrt(cosine);
    float power = 0.66573 * root + 0.37273 * sqrt(root) - 0.03663;
    vec3 curved = 1.055 * pow(brightest, vec3(1.0 / 2.4)) * power - 0.055;
    vec3 straight = 12.92 * brightest * cosine;
    color = vec4(min(straight, max(curved, 0.04045)), 1.0);
}
