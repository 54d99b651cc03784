// What users' kernels would get from the standard headers, which NVRTC does not have.
#pragma once

#ifndef __CUDACC__
#include "host/ordinary.h"
#endif

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define ULLONG_MAX 18446744073709551615ull
#define FLT_MAX 3.40282347e38f
#define M_PI 3.14159265358979323846
#ifndef INFINITY
#define INFINITY __int_as_float(0x7F800000)
#endif
