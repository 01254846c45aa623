/*
 * What a log says once and refers to afterwards: tables and statements' texts.
 * The sieve collects them, so that a window can begin anywhere.
 */
#ifndef ISOLATE_SIEVE_GLOSSARY_H
#define ISOLATE_SIEVE_GLOSSARY_H

#include "history/history.h"
#include "log/reader.h"

typedef struct SievedTable
{
    Table *table;       /* in the sieve's own history */
    Vector definitions; /* of TableEvent, in order of moment */
    int last_write;     /* the last entry that committed one, or -1 */
} SievedTable;

/* These three are called in the sieve's own history. */
extern void glossary_reset(void);
extern void glossary_add_table(const TableEvent *event);
extern void glossary_add_text(const TextEvent *event, Place place);

/* NULL if no log has described it. */
extern SievedTable *glossary_table(Oid table);

/* Give a window's history whatever the event refers to. */
extern void glossary_introduce(const Event *event, Place place);

#endif
