/*
 * A transaction takes now() as its first message arrives.  If that message goes on to work,
 * another session can begin later and still work first.  So where the order of times is felt,
 * such a step is paused before its first statement.
 *
 * That statement has been analysed by then.  A query thus holds its table locks already, and
 * under REPEATABLE READ its snapshot.  Where either could matter, it is reported.
 */
#include "postgres.h"

#include "access/xact.h"

#include "search/whole.h"

bool
part_is_wanted(const Conflicts *conflicts, int part, Splitting splitting, uint32 draws)
{
    const char *kinds = &conflicts->kinds[(part - 1) * conflicts->nsteps];

    for (int other = 1; other <= conflicts->nsteps; other++)
        if (kinds[other - 1] != CONFLICT_NONE &&
            conflicts->steps[other].session != conflicts->steps[part].session)
            return true;
    return splitting == SPLIT_EVERYTHING || (conflicts->steps[part].effects & draws) ||
           (splitting == SPLIT_COMMITS && conflicts->steps[part].commits_write);
}

static Bitmapset *
steps_with(const Parts *parts, uint32 effects)
{
    Bitmapset *steps = NULL;

    vector_foreach(const EffectEvent, event, history->effects)
        if (event->effects & effects)
            steps = bms_add_member(steps, parts_step(parts, event->step));
    return bms_del_member(steps, 0);
}

static const Statement *
first_statement(const Transaction *transaction)
{
    return transaction->statements.items[0];
}

Bitmapset *
whole_find_timed(const Parts *parts)
{
    Bitmapset *readers = steps_with(parts, EFFECT_START_TIME);
    Bitmapset *timed = NULL;

    vector_foreach(const Transaction, transaction, history->transactions)
    {
        int first = parts_step(parts, first_statement(transaction)->step);
        bool works = false;
        bool reads_time = false;

        /* A function's kept plan may read it unseen. */
        vector_foreach(const Statement, statement, transaction->statements)
        {
            int step = parts_step(parts, statement->step);

            works |= step == first && !statement->event->opens_block;
            reads_time |= bms_is_member(step, readers) ||
                          (statement->parent && strcmp(statement->cause, CAUSE_FOREIGN_KEY) != 0);
        }
        if (first != 0 && works && reads_time)
            timed = bms_add_member(timed, first);
    }
    return timed;
}

void
whole_report_starts(StringInfo out, const Parts *parts, const Bitmapset *timed,
                    const Conflicts *conflicts, Splitting splitting, uint32 draws)
{
    Bitmapset *wanted = NULL;

    for (int part = 1; timed && part <= parts->count; part++)
        if (bms_is_member(parts_step(parts, part), timed) &&
            part_is_wanted(conflicts, part, splitting, draws))
            wanted = bms_add_member(wanted, parts_step(parts, part));
    if (!wanted)
        return;

    Bitmapset *opaque = steps_with(parts, EFFECT_OPAQUE);

    vector_foreach(const Transaction, transaction, history->transactions)
    {
        const Statement *first = first_statement(transaction);
        int step = parts_step(parts, first->step);

        if (!bms_is_member(step, wanted))
            continue;
        appendStringInfo(out, "%d%c1 ", step, POINT_BEFORE_STATEMENT);
        if (first == transaction->first_snapshot &&
            (first->event->isolation >= XACT_REPEATABLE_READ ||
             bms_nonempty_difference(opaque, bms_make_singleton(step))))
            appendStringInfo(out, "%d%c0 ", step, NO_POINT_AFTER_TIME);
    }
}

void
whole_report_tables(StringInfo out, const Parts *parts)
{
    const Bitmapset *steps = steps_with(parts, EFFECT_TABLES);
    const Session *first = NULL;
    bool several = false;

    vector_foreach(const Transaction, transaction, history->transactions)
    {
        first = first ? first : transaction->session;
        several |= transaction->session != first;
    }
    for (int step = 0; several && (step = bms_next_member(steps, step)) > 0;)
        appendStringInfo(out, "%d%c0 ", step, NO_POINT_AMONG_TABLES);
}
