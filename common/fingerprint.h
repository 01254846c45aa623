/*
 * A fingerprint's last 16 bits are a check on the rest.  Those of version 0.1 had none, which
 * tells a line that it wrote from one whose finding merely did not occur.
 */
#ifndef ISOLATE_COMMON_FINGERPRINT_H
#define ISOLATE_COMMON_FINGERPRINT_H

#include <stdint.h>

#define FINGERPRINT_CHECK_BITS 16

/* A sealed fingerprint is its own seal. */
static inline uint64_t
fingerprint_seal(uint64_t hash)
{
    uint64_t kept = hash >> FINGERPRINT_CHECK_BITS;

    return kept << FINGERPRINT_CHECK_BITS |
           ((kept + 1) * UINT64_C(0x9E3779B97F4A7C15)) >> (64 - FINGERPRINT_CHECK_BITS);
}

#endif
