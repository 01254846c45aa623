/*
 * What the extension tells the client during a search.  The answers are short
 * texts, since a row would take longer to set up than most runs do to analyse.
 */
#ifndef ISOLATE_COMMON_PROTOCOL_H
#define ISOLATE_COMMON_PROTOCOL_H

/* isolate.search_observe() returns one of these for each busy session. */
typedef enum SessionState
{
    SESSION_RUNNING = 'r', /* or it has finished, which the client sees for itself */
    SESSION_BLOCKED = 'b',
    SESSION_AT_GATE = 'g'
} SessionState;

/*
 * isolate.search_turn() ends a run, and returns five lines:
 *
 * 1. each RunFlag that holds;
 * 2. a digest of the tables, in decimal;
 * 3. the anomalies' codes, each followed by UNCERTAIN_MARK if it is, and then a space;
 * 4. a ConflictKind for each pair of steps, row by row;
 * 5. a gap, if there is one.
 */
typedef enum RunFlag
{
    RUN_FILLED_LOG = 'f',
    RUN_CHANGED_SIZES = 'g',
    RUN_CHANGED_CATALOGS = 'c',
    RUN_CHANGED_SESSIONS = 's',
    RUN_DREW_RANDOM = 'r'
} RunFlag;

#define UNCERTAIN_MARK "?"

/* Weakest first. */
typedef enum ConflictKind
{
    CONFLICT_NONE = '.',

    /* Had the later step come first, it would only have waited, to the same end. */
    CONFLICT_WAIT = '1',

    CONFLICT_PLAIN = '2',

    /* It shows only in what other steps do later, as a snapshot's shows in later reads. */
    CONFLICT_LATENT = '3',

    /* Only on the diagonal: the step committed a write. */
    CONFLICT_COMMITS_WRITE = 'w'
} ConflictKind;

#endif
