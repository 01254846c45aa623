/*
 * A search reverses conflicts, and can put another session only before a part of a step.  So
 * a point is wanted if what follows it conflicts with another session.  To learn that, the
 * steps are cut at their points, as if they had paused there, and the conflicts found again.
 * Runs with the new pauses may show new conflicts, and so further points.
 *
 * What lies between two points is a stretch.  These are not cut off:
 *
 * - One in which nothing happens.
 * - A mere commit, where only rows named by key were sought, and all were found and locked, and
 *   nothing was drawn whose order is felt.  To the others, such a statement might as well have
 *   come later, with its commit.  That fails if one of them can tell a wait from coming second,
 *   by a recheck, a 40001, NOWAIT, SKIP LOCKED or a row that is not there yet.
 * - What follows a snapshot, unless another session's commit matters to it, and the statement
 *   goes on to do more than read.
 * - What follows a draw of a number or a time whose order is not felt.
 * - A statement's first lock, or a call, unless a felt value was drawn before it with no point
 *   of its own, as by an identity column.  A felt draw is cut off from an earlier lock, though.
 * - Likewise the insert of an upsert, if the table has one key.  On a conflict it looks again.
 * - Rows that no other session touched, unless a key changes in a table that one wrote to, or
 *   they are written under SERIALIZABLE, which can cancel a transaction at any write.
 * - Of many stretches that run the same SQL on rows that the same other steps touched, all
 *   but the first two and the last.  This alone can lose an order, so it is reported.
 *
 * SPLIT_EVERYTHING is the reference for the last two rules and for the conflicts, and leaves
 * them out.  It does so only in a short step, since a bulk load has too many orders to try.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"

#include "edges/probe.h"
#include "history/chains.h"
#include "history/locking.h"
#include "history/shape.h"
#include "search/points.h"
#include "search/whole.h"

#define FEW_STRETCHES 4
#define MAX_STRETCHES_FOR_EVERYTHING 16
#define MAX_CUTS 200

typedef struct Stretch
{
    const Point *point; /* NULL for the first of a step */
    Moment begins;
    uint64 likeness;
    Moment commit; /* the first end of a transaction that had locked or written anything */
    bool works;
    bool matters;      /* it does more than write rows that are its session's alone */
    bool looks;        /* at more than the rows that it locks by key */
    bool claims;       /* a scan hands it rows to lock exclusively */
    bool after_commit; /* it works after that */
    bool is_cut;
    bool passed_over;
} Stretch;

/* Who touched a row, or wrote to a table. */
typedef struct Users
{
    const Session *first;
    bool several;
    uint64 steps; /* a bit for each, modulo 64 */
} Users;

typedef struct Survey
{
    Parts *parts;
    Vector *stretches; /* for each step that has a point */
    int *next_effect;  /* for each step, how far draws_before() has come */
    bool *drew;        /* and what it has found since the last stretch began */
    Map users;
    List *contended;  /* tables */
    uint32 draws;     /* the effects that conflict with their like */
    bool feels_waits; /* some statement can tell a wait from coming second */
} Survey;

static bool
has_begun(const void *stretch, const void *moment)
{
    return ((const Stretch *) stretch)->begins <= *(const Moment *) moment;
}

/* In a step without points, nothing is of interest. */
static Stretch *
stretch_at(const Survey *survey, int part, Moment moment)
{
    static Stretch ignored;
    const Vector *all = &survey->stretches[parts_step(survey->parts, part)];

    return all->count > 0 ? all->items[vector_count_leading(all, has_begun, &moment) - 1]
                          : &ignored;
}

/* Did the step draw what is felt in its latest stretch?  To be asked of each point, in order. */
static bool
draws_before(Survey *survey, int step, const Point *point)
{
    for (int *i = &survey->next_effect[step]; survey->draws && *i < history->effects.count; ++*i)
    {
        const EffectEvent *effect = history->effects.items[*i];

        if (parts_step(survey->parts, effect->step) != step)
            continue;
        if (effect->event.moment > point->event->event.moment)
            break;
        survey->drew[step] |= (effect->effects & survey->draws) != 0;
    }
    return survey->drew[step];
}

/* A scan that locks its rows follows them to their latest versions, so only a new match counts. */
static bool
can_go_stale(const Read *scan)
{
    bool follows = scan->event->locking != LOCKING_NONE;

    if (follows && scan_is_by_key(scan))
        return false;
    vector_foreach(const Watch, watch, scan->probe->watches)
        vector_foreach(const Effect, effect, watch->committed)
            if (effect->write->transaction->session != scan->statement->transaction->session &&
                !(follows && effect->before == TRUTH_YES))
                return true;
    return false;
}

static bool
snapshot_can_go_stale(const Statement *statement)
{
    if (statement->event->isolation >= XACT_REPEATABLE_READ &&
        statement != statement->transaction->first_snapshot)
        return false;
    vector_foreach(const Read, scan, statement->reads)
        if (can_go_stale(scan))
            return true;
    return false;
}

static bool
begins_stretch(Survey *survey, int step, const Point *point, const Table *upserted)
{
    const PointEvent *event = point->event;
    bool drew = draws_before(survey, step, point);

    switch (event->kind)
    {
        case POINT_AFTER_SNAPSHOT:
            return snapshot_can_go_stale(point->statement);
        case POINT_AFTER_DRAW:
            return (event->draws & survey->draws) != 0;
        case POINT_BEFORE_CALL:
            return event->draws ? (event->draws & survey->draws) && (drew || event->after_row)
                                : drew;
        case POINT_BEFORE_ROW:
        case POINT_BEFORE_ADVISORY:
            return drew || event->after_row ||
                   (OidIsValid(event->upserted) && (!upserted || upserted->shape->keys.count > 1));
        default:
            return true;
    }
}

/* Returns whether the point begins one. */
static bool
add_stretch(Survey *survey, const Point *point)
{
    const PointEvent *event = point->event;
    int step = parts_step(survey->parts, point->outermost->step);
    const Table *upserted = map_get(&history->tables, event->upserted, 0);

    if (step == 0 || !(begins_stretch(survey, step, point, upserted) || event->paused))
        return false;

    Stretch *stretch = keep(Stretch);
    bool locks = event->kind == POINT_BEFORE_ADVISORY || event->kind == POINT_AFTER_TABLE;

    if (survey->stretches[step].count == 0)
        vector_push(&survey->stretches[step], keep(Stretch));

    Stretch *previous = vector_last(&survey->stretches[step]);

    /* An identity column's draw is noted before its statement runs, and made after the snapshot. */
    if (survey->drew[step] && previous->point &&
        previous->point->event->kind == POINT_AFTER_SNAPSHOT)
        previous->matters = true;
    survey->drew[step] &= event->kind == POINT_AFTER_SNAPSHOT;

    /* A step that fails or waits at a row leaves no write to show for it. */
    *stretch = (Stretch){point, event->event.moment, event->kind,
                         .works = locks || event->kind == POINT_BEFORE_ROW,
                         .matters = locks || event->kind == POINT_AFTER_STATEMENT || upserted};
    previous->looks |= upserted != NULL;
    vector_push(&survey->stretches[step], stretch);
    return true;
}

static bool
is_for_foreign_key(const Statement *statement)
{
    return strcmp(statement->cause, CAUSE_FOREIGN_KEY) == 0;
}

/* Before that session's commit, the scan would have missed the row instead of waiting for it. */
static bool
finds_new_key(const Read *scan)
{
    vector_foreach(const VersionId, id, scan->listed)
    {
        const Version *version = chains_find(scan->table, *id);

        if (version && version->statement && version_changes_a_key(version) &&
            version->statement->transaction->session != scan->statement->transaction->session)
            return true;
    }
    return false;
}

static void
survey_statement(Survey *survey, const Statement *statement)
{
    Stretch *stretch = stretch_at(survey, statement->step, statement_moment(statement));
    bool locks = statement->event->modifies;
    bool looks = false;

    vector_foreach(const Read, scan, statement->reads)
    {
        locks |= scan->event->locking != LOCKING_NONE;
        stretch->claims |= scan->event->locking >= LOCKING_EXCLUSIVE;
        looks |= scan->event->locking == LOCKING_NONE || scan->event->impatient ||
                 statement->event->isolation >= XACT_REPEATABLE_READ || !scan_is_by_key(scan) ||
                 scan->returned == 0 || finds_new_key(scan);
    }
    if (statement->sqlstate != 0)
        stretch_at(survey, statement->step, statement->end)->matters = true;
    if (!locks && !looks)
        return;
    looks &= !is_for_foreign_key(statement);
    survey->feels_waits |= locks && looks;
    stretch->works = true;
    stretch->matters |= !is_for_foreign_key(statement); /* whose rows speak for it */
    stretch->looks |= looks;
    stretch->after_commit |= stretch->commit != 0 && stretch->commit < statement_moment(statement);
    stretch->likeness +=
        hash_bytes_extended((const unsigned char *) statement->text, strlen(statement->text), 0);
}

static Users *
add_user(void **slot, const Statement *statement)
{
    Users *users = *slot ? *slot : (*slot = keep(Users));

    users->first = users->first ? users->first : statement->transaction->session;
    users->several |= users->first != statement->transaction->session;
    return users;
}

/* The first pass over the rows finds their users, and the second tells the stretches. */
static void
survey_row(Survey *survey, void **slot, const Statement *statement, Moment moment, bool is_first)
{
    Users *users = add_user(slot, statement);
    Stretch *stretch = stretch_at(survey, statement->step, moment);

    users->steps |= UINT64CONST(1) << parts_step(survey->parts, statement->step) % 64;
    if (is_first)
        return;
    stretch->works = true;
    stretch->matters |= users->several;
    stretch->likeness ^= users->several ? hash_combine64(stretch->likeness, users->steps) : 0;
}

static void
survey_rows(Survey *survey, const Transaction *transaction, bool is_first)
{
    vector_foreach(const Version, version, transaction->versions)
    {
        if (!list_member_ptr(survey->contended, version->row->table))
            continue;
        survey_row(survey, map_slot(&survey->users, KEY_OF(version->row), 0), version->statement,
                   version_moment(version), is_first);

        Stretch *stretch = stretch_at(survey, version->statement->step, version_moment(version));
        const Users *writers =
            add_user(map_slot(&survey->users, KEY_OF(version->row->table), 0), version->statement);

        stretch->matters =
            stretch->matters || (!is_first && writers->several && version_changes_a_key(version));
    }
    vector_foreach(const RowLock, lock, transaction->row_locks)
    {
        const Table *table = map_get(&history->tables, lock->event->table, 0);

        if (!list_member_ptr(survey->contended, table))
            continue;

        const Version *version = chains_find(table, lock->event->row);

        survey_row(survey,
                   version ? map_slot(&survey->users, KEY_OF(version->row), 0)
                           : map_slot(&survey->users, KEY_OF(table),
                                      version_tid_key(lock->event->row) + 1),
                   lock->statement, lock->event->event.moment, is_first);
    }
}

static void
survey_serializable(const Survey *survey, const Transaction *transaction)
{
    vector_foreach(const Version, version, transaction->versions)
    {
        Stretch *stretch = stretch_at(survey, version->statement->step, version_moment(version));

        stretch->works = stretch->matters = true;
    }
}

static void
survey_run(Survey *survey)
{
    bool has_row_points = false;
    Bitmapset *advised = NULL; /* the steps that take advisory locks */

    vector_foreach(const Point, point, history->points)
        if (add_stretch(survey, point))
            has_row_points |=
                point->event->kind != POINT_AFTER_STATEMENT || point->statement->parent;
    vector_foreach(const EffectEvent, event, history->effects)
        if (event->effects & EFFECT_ADVISORY)
            advised = bms_add_member(advised, parts_step(survey->parts, event->step));
    vector_foreach(const Transaction, transaction, history->ended)
    {
        int step = parts_step(survey->parts, transaction->last_statement->step);
        Stretch *stretch = stretch_at(survey, step, transaction->end);

        if (stretch->commit == 0 &&
            (transaction->versions.count + transaction->row_locks.count > 0 ||
             bms_is_member(step, advised)))
            stretch->commit = transaction->end;
    }
    vector_foreach(const EffectEvent, event, history->effects)
    {
        Stretch *stretch = stretch_at(survey, event->step, event->event.moment);
        bool is_felt = event->effects & (EFFECT_OPAQUE | EFFECT_ADVISORY | survey->draws);

        stretch->works |= is_felt || (event->effects & EFFECT_UNDO);
        stretch->matters |= is_felt && event->is_instant;
        stretch->looks |= is_felt;
        survey->feels_waits |= (event->effects & EFFECT_IMPATIENT) != 0;
    }
    vector_foreach(const Statement, statement, history->statements)
        survey_statement(survey, statement);
    vector_foreach(const Transaction, transaction, history->transactions)
        if (transaction->isolation == XACT_SERIALIZABLE)
            survey_serializable(survey, transaction);
    survey->contended = has_row_points ? conflicts_contended_tables() : NIL;
    for (int pass = 0; survey->contended && pass < 2; pass++)
        vector_foreach(const Transaction, transaction, history->transactions)
            survey_rows(survey, transaction, pass == 0);
    map_free(&survey->users);
}

/* Sets is_cut by all the rules but the last. */
static void
choose_stretches(const Survey *survey, const Vector *stretches, Splitting splitting)
{
    bool looked = false; /* in the statement that ends at the point */

    vector_foreach(Stretch, stretch, *stretches)
    {
        bool is_last = stretch_index == stretches->count - 1;

        if (stretch->point)
            stretch->is_cut = stretch->works || !is_last
                                  ? stretch->matters || stretch->commit != 0 ||
                                        (stretch->works && splitting == SPLIT_EVERYTHING)
                                  : stretch->commit != 0 && (looked || survey->feels_waits);
        if (stretch->point && stretch->point->event->kind == POINT_AFTER_STATEMENT)
            looked = false;
        looked |= stretch->looks;
    }
}

static void
pass_over_like_stretches(const Vector *stretches)
{
    Map classes = {0};

    vector_foreach(Stretch, stretch, *stretches)
        if (stretch->is_cut)
            vector_push(map_vector(&classes, stretch->likeness, 0), stretch);
    vector_foreach(Stretch, stretch, *stretches)
    {
        const Vector *like = stretch->is_cut ? map_vector(&classes, stretch->likeness, 0) : NULL;

        stretch->passed_over = like && like->count > FEW_STRETCHES && stretch != like->items[0] &&
                               stretch != like->items[1] && stretch != vector_last(like);
        stretch->is_cut &= !stretch->passed_over;
    }
    map_free(&classes);
}

/* Returns whether there may be anything to report. */
static bool
cut_step(Survey *survey, const Vector *stretches, Splitting splitting)
{
    bool any = false;

    choose_stretches(survey, stretches, splitting);
    if (splitting != SPLIT_EVERYTHING && stretches->count > FEW_STRETCHES)
        pass_over_like_stretches(stretches);
    vector_foreach(Stretch, stretch, *stretches)
    {
        stretch->is_cut = stretch->is_cut && !stretch->point->event->paused;
        if (stretch->is_cut && (survey->parts->count >= survey->parts->nsteps + MAX_CUTS ||
                                !parts_cut(survey->parts, stretch->point)))
        {
            stretch->is_cut = false;
            stretch->passed_over = true;
        }
        any |= stretch->is_cut || stretch->passed_over || stretch->after_commit;
    }
    return any;
}

/* An INSERT is not paused before its foreign key locks a row, since it might as well come later. */
static void
report_step(StringInfo out, const Survey *survey, int step, const Conflicts *conflicts,
            Splitting splitting)
{
    bool claimed = false;
    bool passed_over = false;
    bool after_commit = false;
    bool wanted = false;

    vector_foreach(const Stretch, stretch, survey->stretches[step])
    {
        const PointEvent *point = stretch->point ? stretch->point->event : NULL;

        if (!point || stretch->is_cut || point->paused)
            wanted = part_is_wanted(conflicts, parts_at(survey->parts, step, stretch->begins),
                                    splitting, survey->draws);
        if (point && stretch->is_cut && wanted &&
            (claimed || !is_for_foreign_key(stretch->point->statement) ||
             splitting == SPLIT_EVERYTHING))
            appendStringInfo(out, "%d%c%d ", step, point->kind, point->count);
        claimed |= stretch->claims;
        passed_over |= wanted && stretch->passed_over;
        after_commit |= wanted && stretch->after_commit;
    }
    if (passed_over)
        appendStringInfo(out, "%d%c0 ", step, POINTS_PASSED_OVER);
    if (after_commit)
        appendStringInfo(out, "%d%c0 ", step, NO_POINT_AFTER_COMMIT);
}

static Splitting
splitting_of(const Vector *stretches, Splitting asked)
{
    return asked == SPLIT_EVERYTHING && stretches->count > MAX_STRETCHES_FOR_EVERYTHING
               ? SPLIT_COMMITS
               : asked;
}

void
points_report(StringInfo out, Parts *parts, Splitting splitting, int ordered)
{
    Survey survey = {parts, palloc0((parts->nsteps + 1) * sizeof(Vector)),
                     palloc0((parts->nsteps + 1) * sizeof(int)), palloc0(parts->nsteps + 1),
                     .draws = (ordered & DRAW_NUMBER ? EFFECT_SEQUENCE : 0) |
                              (ordered & DRAW_TIME ? EFFECT_CLOCK : 0)};
    bool any = false;

    if (splitting == SPLIT_NOTHING)
        return;
    survey_run(&survey);

    Bitmapset *timed = ordered & DRAW_TIME ? whole_find_timed(parts) : NULL;

    for (int step = 1; step <= parts->nsteps; step++)
        any |= cut_step(&survey, &survey.stretches[step],
                        splitting_of(&survey.stretches[step], splitting));

    const Conflicts *conflicts = any || timed ? parts_find_conflicts(parts) : NULL;

    for (int step = 1; any && step <= parts->nsteps; step++)
        report_step(out, &survey, step, conflicts,
                    splitting_of(&survey.stretches[step], splitting));
    whole_report_starts(out, parts, timed, conflicts, splitting, survey.draws);
    whole_report_tables(out, parts);
}
