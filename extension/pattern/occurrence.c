/*
 * What identifies a pattern is what its author would have to change, and nothing that timing
 * decides.  site.c says what that is for a cycle.  For an error it is the statement that failed,
 * whoever was in its way.  For a deadlock it is the transactions and the tables that they waited
 * for, since two transactions can meet at many of their statements.
 *
 * Fingerprints stand in users' files of accepted findings.  Do not change them.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "common/string.h"

#include "common/fingerprint.h"
#include "compat.h"
#include "explain/describe.h"
#include "edges/edges.h"
#include "edges/findings.h"
#include "edges/sight.h"
#include "explain/explain.h"
#include "explain/normalise.h"
#include "explain/story.h"
#include "inspect/locks.h"
#include "pattern/occurrence.h"
#include "pattern/site.h"

#define BY_SESSION "by session"

const char *const pattern_kind_names[] = {[PATTERN_ANOMALY] = "anomaly",
                                          [PATTERN_NOTE] = "note",
                                          [PATTERN_FAILURE] = "failure",
                                          [PATTERN_DEADLOCK] = "deadlock",
                                          [PATTERN_COLLISION] = "collision"};

static Occurrence *
occurrence_new(PatternKind kind, const char *code, const char *name, bool certain)
{
    Occurrence *occurrence = palloc(sizeof(Occurrence));

    *occurrence = (Occurrence){.kind = kind, .name = name, .certain = certain};
    strlcpy(occurrence->code, code, sizeof(occurrence->code));
    return occurrence;
}

static void
add_act(Occurrence *occurrence, const char *action, const Statement *statement)
{
    Act *act = palloc(sizeof(Act));

    *act = (Act){action, statement};
    occurrence->acts = lappend(occurrence->acts, act);
}

static uint64
text_hash(const char *text, uint64 seed)
{
    return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), seed);
}

/* The places are the sum of the hashes of distinct ones, so that their order does not count. */
static Occurrence *
identify(Occurrence *occurrence, const char *label, uint64 places)
{
    occurrence->fingerprint =
        fingerprint_seal(text_hash(pattern_kind_names[occurrence->kind], text_hash(label, places)));
    return occurrence;
}

static void
involve(Occurrence *occurrence, const Transaction *transaction, const char *table)
{
    occurrence->transactions =
        list_append_unique_ptr(occurrence->transactions, unconstify(Transaction *, transaction));
    if (table)
        occurrence->tables = lappend(occurrence->tables, unconstify(char *, table));
}

static Occurrence *
of_finding(const Finding *finding)
{
    Occurrence *occurrence =
        occurrence_new(is_note(finding) ? PATTERN_NOTE : PATTERN_ANOMALY,
                       anomaly_kinds[finding->code].code, NULL, finding->certain);

    occurrence->finding = finding;
    for (int i = 0; i < finding->nedges; i++)
    {
        involve(occurrence, finding->edges[i]->from,
                finding->edges[i]->write->row->table->root_name);
        involve(occurrence, finding->edges[i]->to, NULL);
    }
    return occurrence;
}

static void
add_site(Occurrence *occurrence, const Site *site, const Finding *finding)
{
    const Edge *back = finding->edges[(site->hop + finding->nedges - 1) % finding->nedges];

    add_act(occurrence, "read", edge_from_statement(site->edge));
    add_act(occurrence, "write", edge_to_statement(site->edge));
    foreach_ptr(const Statement, lock, site->locks)
        add_act(occurrence, "lock", lock);
    if (site->act)
        add_act(occurrence, site->sequence == THEN_WROTE_ROW ? "overwrite" : "act", site->act);
    else if (back->arc.kind == EDGE_WR)
        add_act(occurrence, "read", edge_to_statement(back));
}

/* With no stale read, other work got in between two transactions of one unit. */
static Occurrence *
of_interleaving(const Finding *finding)
{
    Occurrence *occurrence = of_finding(finding);
    int in = 0;

    while (in < finding->nedges - 1 &&
           finding->edges[in]->to->end <= finding->edges[in + 1]->from->end)
        in++;

    const Edge *out = finding->edges[(in + 1) % finding->nedges];

    add_act(occurrence, "write", edge_from_statement(out));
    add_act(occurrence, out->arc.kind == EDGE_WR ? "read" : "write", edge_to_statement(out));
    add_act(occurrence, "act", edge_to_statement(finding->edges[in]));
    return identify(occurrence, finding->by_session ? BY_SESSION : "",
                    site_of_write(edge_from_statement(out), out->write->row->table));
}

static Occurrence *
of_returned(const Finding *finding)
{
    Occurrence *occurrence = of_finding(finding);

    involve(occurrence, finding->closer, finding->read->table->root_name);
    involve(occurrence, finding->version->write->transaction, NULL);
    add_act(occurrence, "write", finding->version->statement);
    add_act(occurrence, "read", finding->read->statement);
    return identify(occurrence, occurrence->code, site_hash(finding->read->statement));
}

/* Two reads that each miss the other's write are one bug, and neither is one alone. */
static bool
is_skew(const Finding *finding, List *sites)
{
    bool skew = finding->nedges == 2 && list_length(sites) == 2;

    foreach_ptr(const Site, site, sites)
        skew = skew && site->sequence != THEN_WROTE_ROW &&
               site->hop == foreach_current_index(site) &&
               finding->edges[site->hop]->arc.kind == EDGE_RW;
    return skew;
}

List *
occurrences_of_finding(const Finding *finding)
{
    const char *label = finding->by_session ? BY_SESSION : "";
    List *sites = sites_of_cycle(finding);
    List *occurrences = NIL;

    if (!sites)
        return list_make1(finding->nedges > 0 ? of_interleaving(finding) : of_returned(finding));
    if (is_skew(finding, sites))
    {
        Occurrence *occurrence = of_finding(finding);
        const Site *a = linitial(sites);
        const Site *b = lsecond(sites);

        add_site(occurrence, a->hash < b->hash ? a : b, finding);
        add_site(occurrence, a->hash < b->hash ? b : a, finding);
        return list_make1(identify(occurrence, label, a->hash + b->hash));
    }
    foreach_ptr(const Site, site, sites)
    {
        Occurrence *occurrence = of_finding(site_finding(site, finding));

        add_site(occurrence, site, finding);
        occurrences = lappend(occurrences, identify(occurrence, label, site->hash));
    }
    return occurrences;
}

/* Its statement may be a COMMIT, so it is known by its reads.  Returns 0 if it has none. */
static uint64
add_structure(Occurrence *occurrence, const Structure *structure)
{
    uint64 places = 0;

    for (int i = 0; i < 2; i++)
    {
        const Conflict *conflict = &structure->conflicts[i];
        const Read *read = conflict->edge ? conflict->edge->read : conflict->read;
        const Write *write = conflict->edge ? conflict->edge->write : conflict->write;

        if (!read)
            continue;
        involve(occurrence, structure->members[i], read->table->root_name);
        if (site_hash(read->statement) == places)
            continue;
        places += site_hash(read->statement);
        add_act(occurrence, "read", read->statement);
        add_act(occurrence, "write", write_telling_version(write, read)->statement);
    }
    return places;
}

Occurrence *
occurrence_of_failure(StructureFinder *finder, const Failure *failure)
{
    Diagnosis *diagnosis = failure_diagnose(finder, failure);
    Occurrence *occurrence =
        occurrence_new(PATTERN_FAILURE, "40001", diagnosis->kind, diagnosis->is_known);
    uint64 places = 0;

    occurrence->needless = diagnosis->is_known && !diagnosis->needed;
    occurrence->transactions = list_copy(diagnosis->transactions);
    occurrence->diagnosis = diagnosis;
    if (diagnosis->pivot)
        places = add_structure(occurrence, &diagnosis->structure);
    else if (diagnosis->write)
    {
        involve(occurrence, diagnosis->write->transaction, failure->row->table->root_name);
        add_act(occurrence, "write", diagnosis->write->last->statement);
    }
    if (!places)
        add_act(occurrence, "fail", failure->statement);
    return identify(occurrence, diagnosis->kind, places ? places : site_hash(failure->statement));
}

/* The statement that a constraint refused over what the edge's read found, or NULL. */
static const Statement *
refused_over(const Edge *edge)
{
    const Read *read = edge->read;
    const Statement *statement = read->statement;
    const Vector *all = &statement->transaction->statements;

    /* An update's scan has the edge that its sighting of the same row would. */
    for (const Sighting *sighting =
             map_get(&history->sightings, KEY_OF(statement), KEY_OF(edge->write->row));
         sighting; sighting = sighting->next)
        if (sighting->met &&
            (sighting->met->breaks_rule ? is_constraint_error(statement->sqlstate)
                                        : failed_on_key(statement) && !sighting->met->does_nothing))
            return statement;
    if (read->met && read_broke_key(read))
        return failed_on_key(statement) ? statement : statement->transaction->last_statement;

    /* A foreign key's query, or a trigger's, is the last thing that its statement does. */
    const Statement *next =
        statement->index + 1 < all->count ? all->items[statement->index + 1] : NULL;
    const Statement *failed = read->kind == READ_SCAN ? statement->parent : NULL;

    while (failed && !is_constraint_error(failed->sqlstate))
        failed = failed->parent;
    return failed && !failed_on_key(failed) && !(next && statement_moment(next) < failed->end)
               ? failed
               : NULL;
}

/* A deferred constraint fails a COMMIT, which says nothing of where in the code it is. */
static const Statement *
place_of_refusal(const Statement *failed)
{
    const Statement *first = site_first_lock(failed->transaction);

    return failed->event->modifies || failed->wrote || !first ? failed : first;
}

Occurrence *
occurrence_of_collision(const Edge *edge)
{
    const Statement *failed = edge->arc.kind == EDGE_WR ? refused_over(edge) : NULL;

    if (!failed || !is_committed(edge->from) ||
        findings_node(edge->from) == findings_node(edge->to))
        return NULL;

    /* A session is many requests, and began long ago. */
    const Transaction *first =
        edge->to->unit && !history->by_session ? edge->to->unit->transactions.items[0] : edge->to;

    if (edge->from->end < first->event->event.moment)
        return NULL;

    Occurrence *occurrence =
        occurrence_new(PATTERN_COLLISION, unpack_sql_state(failed->sqlstate),
                       failed->sqlstate == ERRCODE_UNIQUE_VIOLATION        ? "unique violation"
                       : failed->sqlstate == ERRCODE_EXCLUSION_VIOLATION   ? "exclusion violation"
                       : failed->sqlstate == ERRCODE_FOREIGN_KEY_VIOLATION ? "foreign key violation"
                       : failed->sqlstate == ERRCODE_CHECK_VIOLATION       ? "check violation"
                                                                           : "constraint violation",
                       true);
    const Statement *place = place_of_refusal(failed);

    occurrence->collision = edge;
    involve(occurrence, edge->from, edge->write->row->table->root_name);
    involve(occurrence, edge->to, NULL);
    add_act(occurrence, "fail", failed);
    if (place != failed)
        add_act(occurrence, "after", place);
    add_act(occurrence, "write", edge_from_statement(edge));
    return identify(occurrence, occurrence->code, site_hash(place));
}

static char *
explain_collision(const Occurrence *occurrence)
{
    const Edge *edge = occurrence->collision;
    Story story;

    story_begin(&story,
                psprintf("%s (%s) on %s", occurrence->name, occurrence->code,
                         story_place(edge->write->row, edge->write)),
                edge->write->row);
    story_tell_write(&story, edge->write, edge->read);
    story_line(&story, refused_over(edge), "was under way, and failed on that");
    return story.text.data;
}

/* The one that last went for a row; else the top-level one.  NULL if none was recorded. */
static const Statement *
waiting_statement(const Lock *request, Moment moment)
{
    const Transaction *transaction = request->party->transaction;
    const Statement *latest = NULL;

    if (!transaction)
        return NULL;
    vector_foreach(const Statement, statement, transaction->statements)
        if (statement_moment(statement) < moment)
            latest = statement;
    for (int i = transaction->row_locks.count - 1; latest && i >= 0; i--)
    {
        const RowLock *lock = transaction->row_locks.items[i];

        if (lock->event->event.moment < moment &&
            lock->event->event.moment > statement_moment(latest))
            return lock->statement;
    }
    while (latest && latest->parent)
        latest = latest->parent;
    return latest;
}

/* The table of the row that it waits for, or else the one that it asks for, if any. */
static const char *
awaited_table(const Lock *request, Moment moment)
{
    const Transaction *transaction = request->party->transaction;
    bool for_row = request->mode.kind == KIND_ROW || request->mode.kind == KIND_KEY;

    for (int i = transaction && for_row ? transaction->row_locks.count - 1 : -1; i >= 0; i--)
    {
        const RowLockEvent *event = ((const RowLock *) transaction->row_locks.items[i])->event;

        if (event->event.moment >= moment)
            continue;

        const Table *table = map_get(&history->tables, event->table, 0);

        return table && table->root_name != table->name ? table->root_name : request->table_name;
    }
    return request->table_name;
}

Occurrence *
occurrence_of_deadlock(const Deadlock *deadlock)
{
    Occurrence *occurrence = occurrence_new(PATTERN_DEADLOCK, "40P01", "deadlock", true);
    List *locks = locks_of_deadlock(deadlock);
    List *known = NIL;
    List *shown = NIL;
    uint64 places = 0;

    occurrence->moment = deadlock->event->event.moment;
    foreach_ptr(Lock, lock, locks)
    {
        const Statement *statement = waiting_statement(lock, occurrence->moment);

        if (lock->granted)
            continue;
        occurrence->requests = lock->of_victim ? lappend(occurrence->requests, lock)
                                               : lcons(lock, occurrence->requests);
        if (!statement)
            continue;

        const Statement *first = site_first_lock(statement->transaction);
        const char *table = awaited_table(lock, occurrence->moment);
        uint64 place = text_hash(table ? table : "", site_hash(first ? first : statement));

        involve(occurrence, statement->transaction, table);
        if (!list_member_int(shown, (int) site_hash(statement)))
            add_act(occurrence, "wait", statement);
        places += list_member_int(known, (int) place) ? 0 : place;
        shown = lappend_int(shown, (int) site_hash(statement));
        known = lappend_int(known, (int) place);
    }
    return known || list_length(locks) > 1 ? identify(occurrence, "", places) : NULL;
}

static const char *
party_name(const Lock *lock)
{
    return lock->party->transaction ? lock->party->transaction->name : "another session";
}

static const char *
target_of(const Lock *lock, Moment moment)
{
    const char *table = awaited_table(lock, moment);

    if (describe_redacts && lock->mode.kind == KIND_ADVISORY)
        return "an advisory lock";
    if (describe_redacts && (lock->mode.kind == KIND_ROW || lock->mode.kind == KIND_KEY))
        return psprintf("a row of %s", table);
    if (table == lock->table_name || !pg_str_endswith(lock->target, lock->table_name))
        return lock->target;
    return psprintf("%.*s%s", (int) (strlen(lock->target) - strlen(lock->table_name)), lock->target,
                    table);
}

static char *
explain_deadlock(const Occurrence *occurrence)
{
    Story story;

    story_begin(&story,
                psprintf("deadlock (40P01): %s was cancelled",
                         occurrence->requests ? party_name(llast(occurrence->requests)) : "one"),
                NULL);
    foreach_ptr(const Lock, request, occurrence->requests)
    {
        const Statement *statement = waiting_statement(request, occurrence->moment);
        const char *wait =
            psprintf("waited for %s%s%s", target_of(request, occurrence->moment),
                     request->blockers ? ", behind " : "",
                     request->blockers ? party_name(linitial(request->blockers)) : "");

        if (statement)
            story_line(&story, statement, "%s", wait);
        else
            story_remark(&story, "%s %s", party_name(request), wait);
    }
    return story.text.data;
}

char *
occurrence_explain(const Occurrence *occurrence, const char **name)
{
    *name = occurrence->name;
    if (occurrence->finding)
        return explain_unreplayed(occurrence->finding, name);
    if (occurrence->collision)
        return explain_collision(occurrence);
    return occurrence->diagnosis ? failure_explain(occurrence->diagnosis)
                                 : explain_deadlock(occurrence);
}
