/*
 * Conflicts are put down to the step of a statement, so each statement is given the part
 * in which it began.  Three things go on past that part, and are made up for here:
 *
 * - A transaction goes through parts in which no statement begins, and may end in one.  Each
 *   gets a copy of the outermost statement that has read and written nothing.
 * - A statement locks and updates rows in later parts.  These take on all the conflicts of
 *   the part in which it began, which errs on the safe side.
 * - Most effects are logged when an expression is prepared, which any later part may evaluate.
 */
#include "postgres.h"

#include "access/xact.h"

#include "history/locking.h"
#include "search/parts.h"

int
parts_step(const Parts *parts, int part)
{
    return part >= 1 && part <= parts->count ? parts->step_of[part] : 0;
}

int
parts_at(const Parts *parts, int part, Moment moment)
{
    int step = parts_step(parts, part);
    int found = step;
    ListCell *cell;

    foreach(cell, parts->later[step])
        if (parts->begins[lfirst_int(cell)] <= moment &&
            parts->begins[lfirst_int(cell)] > parts->begins[found])
            found = lfirst_int(cell);
    return found;
}

static Statement *
add_idle_copy(const Statement *statement, Transaction *transaction, Moment moment)
{
    StatementEvent *event = memcpy(keep(StatementEvent), statement->event, sizeof(*event));
    Statement *copy = keep(Statement);

    event->event.moment = moment;
    event->modifies = false;
    *copy = (Statement){event,
                        transaction,
                        .index = transaction->statements.count,
                        .step = statement->step,
                        .text = statement->text,
                        .cause = statement->cause};
    vector_push(&transaction->statements, copy);
    vector_push(&history->statements, copy);
    return copy;
}

bool
parts_cut(Parts *parts, const Point *point)
{
    int step = parts_step(parts, point->outermost->step);

    if (step == 0 || parts->count == MAX_PARTS)
        return false;
    parts->step_of[++parts->count] = step;
    parts->begins[parts->count] = point->event->event.moment;
    parts->later[step] = lappend_int(parts->later[step], parts->count);
    add_idle_copy(point->outermost, point->outermost->transaction, point->event->event.moment);
    return true;
}

Parts *
parts_new(int nsteps)
{
    Parts *parts = palloc0(sizeof(Parts));

    for (parts->nsteps = nsteps; parts->count < nsteps; parts->count++)
        parts->step_of[parts->count + 1] = parts->count + 1;
    vector_foreach(const Point, point, history->points)
        if (point->event->paused)
            parts_cut(parts, point);
    return parts;
}

static void
renumber_statements(const Parts *parts)
{
    vector_foreach(Statement, statement, history->statements)
        statement->step = parts_at(parts, statement->step, statement_moment(statement));
    vector_foreach(Transaction, transaction, history->transactions)
    {
        Moment end = transaction->end ? transaction->end : PG_UINT64_MAX;
        int part = parts_at(parts, transaction->last_statement->step, end);

        if (part == transaction->last_statement->step)
            continue;
        transaction->last_statement = add_idle_copy(transaction->last_statement, transaction, end);
        transaction->last_statement->step = part;
    }
}

/* An insert touches no row but its own, so its part need not take on other rows' conflicts. */
static void
renumber_inserts(const Parts *parts, const Transaction *transaction)
{
    Statement *copy = NULL;

    vector_foreach(Version, version, transaction->versions)
    {
        int part = parts_at(parts, version->statement->step, version_moment(version));

        if (version->event->operation != OPERATION_INSERT || part == version->statement->step)
            continue;
        if (!copy || copy->index != version->statement->index || copy->step != part)
            copy = memcpy(keep(Statement), version->statement, sizeof(Statement));
        copy->step = part;
        version->statement = copy;
    }
}

static void
renumber_effects(const Parts *parts)
{
    for (int i = 0, count = history->effects.count; i < count; i++)
    {
        EffectEvent *effect = history->effects.items[i];
        int before = effect->step;
        ListCell *cell;

        effect->step = parts_at(parts, before, effect->event.moment);
        foreach(cell, parts->later[parts_step(parts, before)])
        {
            if (parts->begins[lfirst_int(cell)] <= effect->event.moment || effect->is_instant)
                continue;

            EffectEvent *copy = memcpy(palloc(effect->event.size), effect, effect->event.size);

            copy->step = lfirst_int(cell);
            copy->event.moment = parts->begins[copy->step];
            vector_push(&history->effects, copy);
        }
    }
}

/* Sets, for each part, those whose conflicts it takes on. */
static void
note_work(const Parts *parts, Bitmapset **sources, const Statement *statement, Moment moment)
{
    int part = parts_at(parts, statement->step, moment);

    if (part != statement->step)
        sources[part] = bms_add_member(sources[part], statement->step);
}

/* A stable function reads under the snapshot of its caller, which may have paused since. */
static bool
may_share_snapshot(const Statement *statement)
{
    const Statement *caller = statement->parent;

    return caller && (caller->reads.count > 0 || caller->event->modifies) &&
           !statement->event->modifies && caller->event->xmax == statement->event->xmax &&
           caller->event->nxip == statement->event->nxip &&
           caller->event->command == statement->event->command;
}

static Bitmapset **
find_sources(const Parts *parts)
{
    Bitmapset **sources = palloc0((parts->count + 1) * sizeof(Bitmapset *));

    vector_foreach(const Transaction, transaction, history->transactions)
    {
        vector_foreach(const Version, version, transaction->versions)
            note_work(parts, sources, version->statement, version_moment(version));
        vector_foreach(const RowLock, lock, transaction->row_locks)
            note_work(parts, sources, lock->statement, lock->event->event.moment);
    }
    vector_foreach(const Statement, statement, history->statements)
    {
        vector_foreach(const Sighting, sighting, statement->sightings)
            if (sighting->met)
                note_work(parts, sources, statement, sighting->met->event.moment);
        if (statement->sqlstate != 0)
            note_work(parts, sources, statement, statement->end);
        if (may_share_snapshot(statement))
            note_work(parts, sources, statement, statement_moment(statement->parent));
    }

    vector_foreach(const Point, point, history->points)
    {
        const Statement *first = point->statement->transaction->first_snapshot;
        Moment before = point->event->event.moment - 1;

        /* An upsert's look leaves no event unless it meets a row. */
        if (OidIsValid(point->event->upserted))
            note_work(parts, sources, point->statement, before);

        /* The snapshot under which a statement is analysed can be the transaction's. */
        if (point->event->kind == POINT_BEFORE_STATEMENT && first &&
            first->event->isolation >= XACT_REPEATABLE_READ &&
            parts_step(parts, first->step) == parts_step(parts, point->statement->step))
            note_work(parts, sources, first, before);
    }
    return sources;
}

Conflicts *
parts_find_conflicts(const Parts *parts)
{
    if (parts->count == parts->nsteps)
        return conflicts_find(parts->count);
    renumber_statements(parts);
    renumber_effects(parts);
    vector_foreach(const Transaction, transaction, history->transactions)
        renumber_inserts(parts, transaction);

    Conflicts *conflicts = conflicts_find(parts->count);
    Bitmapset **sources = find_sources(parts);

    for (int part = 1; part <= parts->count; part++)
        for (int source = 0; (source = bms_next_member(sources[part], source)) > 0;)
            for (int other = 1; other <= parts->count; other++)
            {
                char kind = conflicts->kinds[(source - 1) * parts->count + other - 1];

                if (kind != CONFLICT_NONE)
                    conflicts_mark(conflicts, part, other, Max(kind, CONFLICT_PLAIN));
            }
    return conflicts;
}
