/*
 * What the sieve keeps of a transaction until it ends: what it asked, and what
 * it wrote.  Past a limit it keeps less, and is then in more doubt.
 */
#ifndef ISOLATE_SIEVE_TRACK_H
#define ISOLATE_SIEVE_TRACK_H

#include "sieve/glossary.h"
#include "sieve/ledger.h"

/* A snapshot. */
typedef struct View
{
    int unseen; /* the first entry that it may have missed */
    int taken;  /* it saw no entry from this one on */
    TransactionId xmax;
    uint32 nxip;
    TransactionId xip[FLEXIBLE_ARRAY_MEMBER];
} View;

typedef struct Question Question;

/* A statement. */
typedef struct Look
{
    const View *view;
    Question *scans; /* the latest first */
    bool passed;     /* it rechecked or skipped a row */
} Look;

/* A row that a scan followed to a newer version, or skipped. */
typedef struct Passage
{
    VersionId at;   /* how far along the row's chain screening has come */
    VersionId seen; /* where that ends; xmin is invalid if nowhere */
    struct Passage *next;
} Passage;

typedef enum QuestionKind
{
    QUESTION_SCAN,
    QUESTION_ROW,  /* any write over one version matters */
    QUESTION_TABLE /* any write matters */
} QuestionKind;

struct Question
{
    QuestionKind kind;
    int unscreened; /* the first entry that it has not been set against */
    SievedTable *table;
    const Look *look;
    Question *next;
    VersionId version; /* of a row */

    /* For a scan: */
    bool bounded;
    uint8 npassages;
    Passage *passages;
    Question *next_scan; /* of its statement */
    const ReadEvent *event;
    const KeysEvent *keys;
};

/* A write, as a track and then screen.c hold it.  Its WriteEvent follows, if there was room. */
typedef struct KeptWrite
{
    Size size;
    SievedTable *table;
    Shape *shape; /* NULL if there was not */

    /* For pin.c: */
    AttrNumber column;
    bool is_known;
    Oid type;
    int64 values[2];
} KeptWrite;

typedef struct Track
{
    Arena arena; /* of all that it points to but the writes and extents */
    Entry entry; /* as far as it is known */
    bool open;
    bool shown;  /* as in ingest.c */
    bool doubts; /* any write to a table that it wrote may matter */
    bool full;   /* any write at all may, so it keeps no more questions */
    bool has_subtransactions;
    bool frozen; /* as in WriteEvent */
    int began;   /* the entries before it */
    TransactionId xid;
    uint64 vxid;
    uint64 unit[2]; /* the hash of its name; 0 if it has none */
    const char *gid;
    const View *view; /* the latest */
    Question *questions;
    Size question_bytes;
    List *unkept_tables;
    StringInfoData writes;
} Track;

/* These allocate in history_memory, and the rest in the track's own. */
extern Track *track_create(void);
extern void track_free(Track *track);
extern void track_begin(Track *track, Place place);

/* The first two return NULL once the track is full, and a Look may then be NULL. */
extern Look *track_add_statement(Track *track, const StatementEvent *event);
extern Question *track_add_read(Track *track, Look *look, const ReadEvent *event);
extern void track_bound_scan(Track *track, Question *scan);
extern void track_add_keys(Track *track, const Look *look, const KeysEvent *event);
extern void track_add_sighting(Track *track, Look *look, const SightingEvent *event);
extern void track_add_write(Track *track, const WriteEvent *event);

/* At its commit, ask about the tables that it is in doubt of. */
extern void track_add_doubts(Track *track);

/* Of a WriteEvent that is no TRUNCATE. */
extern void write_images(const WriteEvent *event, Shape *shape, Image *before, Image *after);

#endif
