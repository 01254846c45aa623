/*
 * pollers.h
 *    The statements that other sessions have been seen to send, in a table by their shapes.
 */
#ifndef ISOLATE_RACE_POLLERS_H
#define ISOLATE_RACE_POLLERS_H

#include "race/conductor.h"

typedef enum Habit
{
    HABIT_SEEN,  /* it wrote unasked once, which a request's late work could have */
    HABIT_ONCE,  /* it has been put back */
    HABIT_POLLS, /* it is let through */
    HABIT_SHARED /* the requests send it too, so it is not */
} Habit;

typedef struct Poller
{
    Habit habit;
    gint64 shape;
    gint64 client; /* 0 if it is not known */
    char *sql;
    GStrv read;
    GStrv written;
} Poller;

extern GHashTable *pollers_new(void);

/* The entry's poller, which is added if it is new. */
extern Poller *pollers_note(GHashTable *pollers, const Entry *entry);

/* A new array of those that poll, which are lent. */
extern GPtrArray *pollers_let_through(GHashTable *pollers);

/* A new string for the client and the first table that it writes, or else reads; or NULL. */
extern char *pollers_workplace(gint64 client, GStrv read, GStrv written);

/* Adds each workplace that both spans have, where the second has a statement that is new. */
extern void pollers_find_changing(GHashTable *workplaces, const GPtrArray *first,
                                  const GPtrArray *second);

/* Drops all but those that poll. */
extern void pollers_forget_unproved(GHashTable *pollers);

#endif
