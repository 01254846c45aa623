/*
 * When a stale read was made up for, so that a cycle through it is only a note.  The facts
 * are of what the reader did between that read and the first write that it kept.
 */
#ifndef ISOLATE_COMMON_GUARD_H
#define ISOLATE_COMMON_GUARD_H

#include <stdbool.h>

typedef struct GuardFacts
{
    bool turned_away;     /* a write of its own no longer found the row as it had been */
    bool read_after_that; /* and it then read the row again */
    bool kept_write;      /* to any table, after the stale read */
    bool read_under_lock; /* it read the row again so, and its write does not belie that */
    bool belied;          /* its write repeats the other's value, or restores the stale one */
} GuardFacts;

typedef enum GuardKind
{
    GUARD_NONE,
    GUARD_BELIED, /* no guard either, though it looks like one */
    GUARD_GAVE_UP,
    GUARD_RETRIED,
    GUARD_LOCKED
} GuardKind;

static inline GuardKind
guard_kind(GuardFacts facts)
{
    if (facts.turned_away && facts.read_after_that)
        return GUARD_RETRIED;
    if (facts.turned_away && !facts.kept_write)
        return GUARD_GAVE_UP;
    if (facts.read_under_lock)
        return GUARD_LOCKED;
    return facts.belied ? GUARD_BELIED : GUARD_NONE;
}

static inline bool
guard_holds(GuardKind kind)
{
    return kind > GUARD_BELIED;
}

#endif
