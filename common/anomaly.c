#include "common/anomaly.h"

#include <stddef.h>

const AnomalyKind anomaly_kinds[ANOMALY_CODES] = {
    [CODE_G0] = {"G0", "dirty write", "interleaved writes"},
    [CODE_G1A] = {"G1a", "aborted read", NULL},
    [CODE_G1B] = {"G1b", "intermediate read", NULL},
    [CODE_G1C] = {"G1c", "circular information flow", "interleaved reads and writes"},
    [CODE_OTV] = {"OTV", "observed transaction vanishes", NULL},
    [CODE_PMP] = {"PMP", "phantom", NULL},
    [CODE_P4] = {"P4", "lost update", NULL},
    [CODE_G_SINGLE] = {"G-single", "read skew", NULL},
    [CODE_G2_ITEM] = {"G2-item", "write skew", NULL},
    [CODE_G2] = {"G2", "predicate write skew", NULL},
    [CODE_UNNAMED] = {"unnamed", "non-serializable outcome", NULL},
};
