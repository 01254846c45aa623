/*
 * judge.h
 *    Whether two runs of a pair had the same outcome: statuses, replies and written rows.
 *    It learns from repeats of one order which values differ in every run, and masks them.
 */
#ifndef ISOLATE_RACE_JUDGE_H
#define ISOLATE_RACE_JUDGE_H

#include "race/play.h"

typedef struct Judge Judge;

/* Two runs of one serial order.  The later one drew from sequences that were moved away. */
typedef struct Baseline
{
    Play *rehearsal;
    Play *play;
} Baseline;

/* The parts of an outcome to compare.  The rows always are. */
typedef enum Aspect
{
    ASPECT_ROWS = 0,
    ASPECT_REPLY_OF_A = 1 << 0,
    ASPECT_REPLY_OF_B = 1 << 1,
    ASPECT_STATUSES = 1 << 2,
    ASPECT_ALL = (1 << 3) - 1
} Aspect;

/* Each place that it masks is named in the list, which must outlive it. */
extern Judge *judge_new(GPtrArray *masked);
extern void judge_free(Judge *judge);

/* Returns NULL; or a new phrase for a difference that chance does not explain, as in a status. */
extern char *judge_learn(Judge *judge, const Play *a, const Play *b);

extern gboolean judge_is_same(const Judge *judge, const Play *play, const Baseline *serial,
                              guint aspects);

/* Both got one reply, which holds a new secret: the loser was given the winner's. */
extern gboolean judge_shares_reply(const Judge *judge, const Play *play);

/*
 * Did the run change an old row of the table to a masked value, other than a time or a number?
 * With no judge: to a value that may be signed, and so may yet be masked.
 */
extern gboolean judge_hides_change(const Judge *judge, const Play *play, const char *table);

/* How many words a side's reply shares with a serial one, before they part; NONE if never. */
extern int judge_count_same_words(const Play *play, const Baseline *serial, guint side);

/* Where that word of the reply starts; 0 if it has none. */
extern gsize judge_find_word(const Play *play, guint side, int index);

#endif
