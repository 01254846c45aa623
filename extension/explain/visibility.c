#include "postgres.h"

#include "common/phrases.h"
#include "history/chains.h"
#include "edges/probe.h"
#include "edges/sight.h"
#include "explain/visibility.h"

#define REASON_SIZE (3 * NAMEDATALEN)

/* Each of a row's rolled-back versions is hidden from every statement after it. */
#define MAX_HIDDEN 32

typedef struct Visit
{
    const Statement *statement;
    VisibilityHandler handler;
    void *argument;
} Visit;

/* The reason for another transaction's version has that transaction as its subject. */
static void
report(const Visit *visit, const Row *row, const Version *version, bool seen, const char *reason)
{
    char text[REASON_SIZE];
    bool by_other =
        version && version->write && version->write->transaction != visit->statement->transaction;

    snprintf(text, sizeof(text), "%s%s%s", by_other ? version->write->transaction->name : "",
             by_other ? " " : "", reason);
    visit->handler(&(Visibility){visit->statement, row, version, seen, text}, visit->argument);
}

/* Among that many of the row's versions. */
static const Version *
own_version_seen(const Statement *statement, const Row *row, int count)
{
    const Transaction *transaction = statement->transaction;

    if (!map_get(&history->writes, KEY_OF(transaction), KEY_OF(row)))
        return NULL;
    for (int i = count - 1; i >= 0; i--)
    {
        const Version *version = row->versions.items[i];

        if (version_moment(version) < transaction->event->event.moment)
            break;
        if (version->write->transaction == transaction && statement_sees_own(statement, version))
            return version;
    }
    return NULL;
}

static const char *
why_seen(const Version *version, const Sight *sight)
{
    if (!version)
        return SAY_NOT_THERE_YET;
    if (!version->write)
        return SAY_FROM_THE_START;
    if (version->event->frozen)
        return "committed a write that every snapshot sees";
    return sight->position > sight->snapshot_position ? "committed meanwhile, and it rechecked"
                                                      : SAY_BEFORE_SNAPSHOT;
}

static const char *
why_hidden(const Statement *statement, const Version *version)
{
    const Transaction *writer = version->write->transaction;
    Moment began = statement_moment(statement);

    if (version->undone && version->undone < began)
        return SAY_HAD_UNDONE;
    if (writer->end == 0 || writer->end > began)
        return SAY_HAD_NOT_COMMITTED;
    return is_committed(writer) ? SAY_AFTER_SNAPSHOT : SAY_HAD_ROLLED_BACK;
}

static void
visit_row(const Visit *visit, const Read *scan, const Row *row)
{
    const Statement *statement = visit->statement;
    int existing = versions_up_to(&row->versions, statement->end);
    const Version *own = own_version_seen(statement, row, existing);
    Sight sight = sight_of(scan, row);
    const Version *seen = own ? own : chains_version_at(row, sight.position);
    const Version *oldest = row->versions.count > 0 ? row->versions.items[0] : NULL;

    if (!oldest || (!seen && existing == 0))
        return;
    if (sight.skipped)
    {
        visit->handler(&(Visibility){statement, row, seen, false, "it was locked, and skipped"},
                       visit->argument);
        return;
    }
    report(visit, row, seen, true, own ? SAY_OWN_WRITE : why_seen(seen, &sight));
    for (int i = Max(seen ? seen->number - oldest->number + 1 : 0, existing - MAX_HIDDEN);
         i < existing; i++)
    {
        const Version *version = row->versions.items[i];

        if (version->write->transaction != statement->transaction)
            report(visit, row, version, false, why_hidden(statement, version));
    }
}

void
visibility_visit(const Statement *statement, VisibilityHandler handler, void *argument)
{
    Visit visit = {statement, handler, argument};
    Map done = {0};

    /* Scans whose rows are locked go first, since only they follow a recheck. */
    for (int locked = 1; locked >= 0; locked--)
        vector_foreach(const Read, scan, statement->reads)
        {
            if ((scan->event->locker >= 0) != locked)
                continue;
            vector_foreach(const Watch, watch, scan->probe->watches)
            {
                void **slot = map_slot(&done, KEY_OF(watch->row), 0);

                CHECK_FOR_INTERRUPTS();
                if (!*slot && watch->committed.count + watch->provisional.count > 0)
                    visit_row(&visit, scan, *slot = watch->row);
            }
        }
    map_free(&done);
}
