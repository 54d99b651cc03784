// fast_pow for a CPU, where libm's would not vectorise.
#ifndef CPU_POW
#define CPU_POW

DEVICE Float fast_pow(Float x, Float power) {
    // Split x into 2^e · (1 + f), with 1 + f from √½ to √2 ...
    const Int e = Int(__float_as_uint(x) - 0x3F3504F3) >> 23;
    const Float f = __uint_as_float(__float_as_uint(x) - (UInt(e) << 23)) - 1;
    const Float high = mad(mad(-0.20228926f, f, 0.31689819f), f, -0.36692577f);
    const Float low = mad(mad(0.47992557f, f, -0.72119575f), f, 1.44270044f);
    const Float log = mad(mad(high, f * f * f, low), f, Float(e));
    const Float y = max(log * power, -100.0f);
    // ... and 2^y into 2^whole · 2^g, with g from −½ to ½. Both polynomials are Chebyshev fits, in
    // two halves that a core can work on at once.
    const Float whole = rintf(y);
    const Float g = y - whole;
    const Float upper = mad(mad(0.0096663685f, g, 0.05592198f), g, 0.24022349f);
    const Float rest = mad(upper, g * g, mad(0.69312105f, g, 1.0f));
    return __uint_as_float(__float_as_uint(rest) + (UInt(Int(whole)) << 23));
}

#endif
