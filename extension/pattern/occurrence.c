/*
 * What identifies a pattern is what its author would have to change: each stale
 * read with the write that it missed, and the statement that then acted on it.
 * The transactions that merely passed the row along between them do not count,
 * so cycles of any length are one pattern.
 *
 * Fingerprints stand in users' files of accepted findings.  Do not change them.
 */
#include "postgres.h"

#include "compat.h"
#include "explain/describe.h"
#include "edges/edges.h"
#include "explain/explain.h"
#include "explain/normalise.h"
#include "explain/story.h"
#include "inspect/locks.h"
#include "pattern/occurrence.h"

const char *const pattern_kind_names[] = {[PATTERN_ANOMALY] = "anomaly",
                                          [PATTERN_NOTE] = "note",
                                          [PATTERN_FAILURE] = "failure",
                                          [PATTERN_DEADLOCK] = "deadlock"};

/* Two acts that met, or one alone. */
typedef struct Clash
{
    List *acts;
    uint64 hash;
} Clash;

static void
add_act(Clash *clash, const char *action, const Statement *statement)
{
    Act *act = palloc(sizeof(Act));

    *act = (Act){action, statement, sql_normalise(statement->text)};
    clash->acts = lappend(clash->acts, act);
    clash->hash = sql_hash(act->sql, sql_hash(action, clash->hash));
}

static Clash *
single(const char *action, const Statement *statement)
{
    Clash *clash = palloc0(sizeof(Clash));

    add_act(clash, action, statement);
    return clash;
}

static Clash *
pair(EdgeKind kind, const Statement *from, const Statement *to)
{
    Clash *clash = single(kind == EDGE_RW ? "read" : "write", from);

    add_act(clash, kind == EDGE_WR ? "read" : "write", to);
    return clash;
}

static int
compare_clashes(const ListCell *left, const ListCell *right)
{
    const Clash *a = lfirst(left);
    const Clash *b = lfirst(right);

    if (list_length(a->acts) != list_length(b->acts))
        return list_length(b->acts) - list_length(a->acts);
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static Occurrence *
identify(Occurrence occurrence, List *clashes)
{
    Occurrence *result = palloc(sizeof(Occurrence));
    const char *label = occurrence.finding ? occurrence.code : occurrence.name;
    const Clash *previous = NULL;

    occurrence.fingerprint = sql_hash(label, sql_hash(pattern_kind_names[occurrence.kind], 0));
    list_sort(clashes, compare_clashes);
    foreach_ptr(const Clash, clash, clashes)
    {
        if (previous && previous->hash == clash->hash)
            continue;
        occurrence.fingerprint = sql_hash("", occurrence.fingerprint) ^ clash->hash;
        occurrence.acts = list_concat(occurrence.acts, clash->acts);
        previous = clash;
    }
    *result = occurrence;
    return result;
}

static void
involve(Occurrence *occurrence, const Transaction *transaction, const char *table)
{
    occurrence->transactions =
        list_append_unique_ptr(occurrence->transactions, unconstify(Transaction *, transaction));
    if (table)
        occurrence->tables = lappend(occurrence->tables, unconstify(char *, table));
}

static List *
clashes_of_cycle(const Finding *finding)
{
    const Edge *back = finding->edges[finding->nedges - 1];
    bool has_rw = finding->edges[0]->arc.kind == EDGE_RW;
    List *clashes = NIL;

    for (int i = 0; i < finding->nedges; i++)
    {
        const Edge *edge = finding->edges[i];

        if (edge->arc.kind == EDGE_RW || !has_rw)
            clashes = lappend(
                clashes, pair(edge->arc.kind, edge_from_statement(edge), edge_to_statement(edge)));
    }
    if (list_length(clashes) > 1)
        return clashes;
    return lappend(clashes, single(finding->code == CODE_P4    ? "overwrite"
                                   : back->arc.kind == EDGE_WR ? "read"
                                                               : "write",
                                   edge_to_statement(back)));
}

Occurrence *
occurrence_of_finding(const Finding *finding)
{
    Occurrence occurrence = {.kind = is_note(finding) ? PATTERN_NOTE : PATTERN_ANOMALY,
                             .code = anomaly_kinds[finding->code].code,
                             .name = finding_name(finding),
                             .certain = finding->certain,
                             .finding = finding};

    for (int i = 0; i < finding->nedges; i++)
    {
        involve(&occurrence, finding->edges[i]->from, finding->edges[i]->write->row->table->name);
        involve(&occurrence, finding->edges[i]->to, NULL);
    }
    if (finding->nedges > 0)
        return identify(occurrence, clashes_of_cycle(finding));
    involve(&occurrence, finding->closer, finding->read->table->name);
    involve(&occurrence, finding->version->write->transaction, NULL);
    return identify(occurrence, list_make1(pair(EDGE_WR, finding->version->statement,
                                                finding->read->statement)));
}

static List *
clashes_of_structure(Occurrence *occurrence, const Structure *structure)
{
    List *clashes = NIL;

    for (int i = 0; i < 2; i++)
    {
        const Conflict *conflict = &structure->conflicts[i];
        const Read *read = conflict->edge ? conflict->edge->read : conflict->read;
        const Write *write = conflict->edge ? conflict->edge->write : conflict->write;

        if (!read)
            continue;
        involve(occurrence, structure->members[i], read->table->name);
        clashes = lappend(
            clashes, pair(EDGE_RW, read->statement, write_telling_version(write, read)->statement));
    }
    return clashes;
}

Occurrence *
occurrence_of_failure(StructureFinder *finder, const Failure *failure)
{
    Diagnosis *diagnosis = failure_diagnose(finder, failure);
    Occurrence occurrence = {.kind = PATTERN_FAILURE,
                             .code = "40001",
                             .name = diagnosis->kind,
                             .certain = diagnosis->is_known,
                             .needless = diagnosis->is_known && !diagnosis->needed,
                             .transactions = list_copy(diagnosis->transactions),
                             .diagnosis = diagnosis};
    List *clashes = NIL;

    if (diagnosis->pivot)
        clashes = clashes_of_structure(&occurrence, &diagnosis->structure);
    else if (diagnosis->write)
    {
        involve(&occurrence, diagnosis->write->transaction, failure->row->table->name);
        clashes = list_make1(single("write", diagnosis->write->last->statement));
        add_act(linitial(clashes), "fail", failure->statement);
    }
    return identify(occurrence, clashes ? clashes : list_make1(single("fail", failure->statement)));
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

Occurrence *
occurrence_of_deadlock(const Deadlock *deadlock)
{
    Occurrence occurrence = {.kind = PATTERN_DEADLOCK,
                             .code = "40P01",
                             .name = "deadlock",
                             .certain = true,
                             .moment = deadlock->event->event.moment};
    List *locks = locks_of_deadlock(deadlock);
    List *clashes = NIL;

    foreach_ptr(Lock, lock, locks)
    {
        const Statement *statement = waiting_statement(lock, occurrence.moment);

        if (lock->granted)
            continue;
        occurrence.requests =
            lock->of_victim ? lappend(occurrence.requests, lock) : lcons(lock, occurrence.requests);
        if (!statement)
            continue;
        involve(&occurrence, statement->transaction, lock->table_name);
        clashes = lappend(clashes, single("wait", statement));
    }
    return clashes || list_length(locks) > 1 ? identify(occurrence, clashes) : NULL;
}

static const char *
party_name(const Lock *lock)
{
    return lock->party->transaction ? lock->party->transaction->name : "another session";
}

static const char *
target_of(const Lock *lock)
{
    if (describe_redacts && lock->mode.kind == KIND_ADVISORY)
        return "an advisory lock";
    if (describe_redacts && (lock->mode.kind == KIND_ROW || lock->mode.kind == KIND_KEY))
        return psprintf("a row of %s", lock->table_name);
    return lock->target;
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
            psprintf("waited for %s%s%s", target_of(request), request->blockers ? ", behind " : "",
                     request->blockers ? party_name(linitial(request->blockers)) : "");

        if (statement)
            story_line(&story, statement, "%s", wait);
        else
            story_remark(&story, "%s %s", party_name(request), wait);
    }
    return story.text.data;
}

char *
occurrence_explain(const Occurrence *occurrence)
{
    if (occurrence->finding)
        return explain_finding(occurrence->finding);
    return occurrence->diagnosis ? failure_explain(occurrence->diagnosis)
                                 : explain_deadlock(occurrence);
}
