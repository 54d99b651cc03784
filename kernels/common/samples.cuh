// Where pixels and their samples lie on the screen, in subpixels.
#ifndef COMMON_SAMPLES
#define COMMON_SAMPLES

#include "common/keys.cuh"

DEVICE Float2 center_of(Int x, Int y) {
    return Float2{Float(x) + 0.5f, Float(y) + 0.5f} * float(PIXEL);
}

DEVICE Float2 sample_offset(const Framebuffer& frame, Int s) {
    const Float2 sixteenths = {Float(look_up(frame.sample_x, s)),
                               Float(look_up(frame.sample_y, s))};
    return sixteenths * float(PIXEL / 16);
}

// `s` is a sample's number, or CENTER.
DEVICE Float2 sample_place(const Framebuffer& frame, Int x, Int y, Int s) {
    const int centers = MULTISAMPLE ? frame.sample_count : 0;
    const Int plane = select(s == CENTER, Int(centers), s);
    if (LENS) {
        const UInt sample = UInt(plane) * frame.plane_size + UInt(y * frame.pitch + x);
        const UInt2 place = gather(frame.lens.places, sample);
        return {Float(Int(place.x)), Float(Int(place.y))};
    }
    if (!MULTISAMPLE || !any(s != CENTER)) return center_of(x, y);
    return center_of(x, y) + sample_offset(frame, plane);
}

#endif
