/*
 * transcript.h
 *    A permutation of a spec, told in the order in which isolationtester would
 *    learn of things.  Markers make that differ from the order in which they happen.
 *
 * A transcript belongs to its trace, and its entries point into that trace's steps.
 */
#ifndef ISOLATE_SPEC_TRANSCRIPT_H
#define ISOLATE_SPEC_TRANSCRIPT_H

#include "run/trace.h"

typedef enum EntryKind
{
    ENTRY_WAITING,         /* the step was sent, and counts as waiting */
    ENTRY_DONE,            /* the step was sent, and is over */
    ENTRY_RESUMED,         /* a step that was waiting is over */
    ENTRY_RESULT,          /* of a statement */
    ENTRY_ERROR,           /* that ended the step */
    ENTRY_NOTICE,          /* to the step's session; the text is the client library's */
    ENTRY_NOTIFICATION,    /* likewise; the text tells channel, payload and sender */
    ENTRY_FAILED_TEARDOWN, /* of the step's session, or without a step the spec's */
} EntryKind;

typedef struct Entry
{
    EntryKind kind;
    const TraceStep *step;
    const Result *result;
    char *text; /* owned */
} Entry;

struct Transcript
{
    GPtrArray *names;   /* of the steps, as written */
    GArray *entries;    /* Entry */
    GPtrArray *replies; /* to the spec's set-up and teardown */
};

extern Transcript *transcript_new(void);
extern void transcript_free(Transcript *transcript);

/* Tells how a set-up or teardown ended: by its last result alone, or by its error. */
extern void transcript_add_outcome(Transcript *transcript, const TraceStep *step,
                                   const Reply *reply);

#endif
