/*
 * The kinds of anomaly.  The codes follow Atul Adya's thesis, "Weak Consistency"
 * (MIT, 1999); the names and their order follow Martin Kleppmann's Hermitage.
 */
#ifndef ISOLATE_COMMON_ANOMALY_H
#define ISOLATE_COMMON_ANOMALY_H

typedef enum Code
{
    CODE_G0,
    CODE_G1A,
    CODE_G1B,
    CODE_G1C,
    CODE_OTV,
    CODE_PMP,
    CODE_P4,
    CODE_G_SINGLE,
    CODE_G2_ITEM,
    CODE_G2,
    CODE_UNNAMED /* no serial order fits, and yet no cycle was found */
} Code;

/* Hermitage's, and then all. */
#define ANOMALY_KINDS (CODE_G2 + 1)
#define ANOMALY_CODES (CODE_UNNAMED + 1)

typedef struct AnomalyKind
{
    const char *code;
    const char *name;
    const char *name_for_units; /* where the usual one would speak of uncommitted data */
} AnomalyKind;

/* By Code. */
extern const AnomalyKind anomaly_kinds[ANOMALY_CODES];

#endif
