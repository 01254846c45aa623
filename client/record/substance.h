/*
 * substance.h
 *    Whether a recording that found nothing had anything to find.  If not, it must not pass.
 */
#ifndef ISOLATE_RECORD_SUBSTANCE_H
#define ISOLATE_RECORD_SUBSTANCE_H

#include "record/result.h"

/* Of one database, or the sum of several. */
typedef struct Substance
{
    gboolean overlapped; /* two transactions or units did */
    gboolean has_units;
    guint64 wrapped; /* transactions that wrote and were rolled back, as a test's is */
} Substance;

extern gboolean substance_read(Substance *substance, Connection *observer, GError **error);
extern void substance_add(Substance *sum, const Substance *part);

/* Which other databases of the server are used meanwhile. */
typedef struct Bystanders Bystanders;

/* It borrows the LIKE pattern of the recorded databases, which is NULL for the connection's own. */
extern Bystanders *bystanders_watch(Connection *connection, const char *like, GError **error);

/* Call often, to notice a database that is later dropped.  It seldom asks the server. */
extern gboolean bystanders_sample(Bystanders *bystanders, Connection *connection, GError **error);
extern gboolean bystanders_finish(Bystanders *bystanders, Connection *connection, GError **error);

extern void bystanders_free(Bystanders *bystanders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bystanders, bystanders_free)

/* Adds its doubts to a result that has been filtered, and marked with what is accepted. */
extern void substance_judge(const Substance *substance, const Bystanders *bystanders,
                            RecordResult *result);

#endif
