#include "engine/mysql/graph/export.h"

#include "common/phrases.h"
#include "common/protocol.h"
#include "containers.h"
#include "engine/mysql/graph/edges.h"
#include "engine/mysql/graph/story.h"

#define MAX_WRITERS_SEEN 32

#define ADD(rows, type, ...) g_ptr_array_add(rows, g_memdup2(&(type){__VA_ARGS__}, sizeof(type)))

static GPtrArray *
texts_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static int
or_none(int number)
{
    return number != 0 ? number : NONE;
}

static void
add_transaction(Recording *recording, const Txn *txn)
{
    ADD(recording->transactions, Transaction, g_strdup(txn->name), g_strdup(txn->session->name),
        g_strdup(txn_committed(txn) ? "committed"
                 : txn->ended != 0  ? "aborted"
                                    : "open"),
        g_strdup(level_name(txn->level)), g_strdup(txn->sqlstate),
        ((const Action *) txn->actions->pdata[0])->entry->step, or_none(txn_last(txn)->entry->step),
        or_none(txn->commit_position), or_none(txn->serial_position));
}

/* A locking read and a dirty one have no snapshot. */
static const Action *
snapshot_of(const Action *action)
{
    if (action->effect == NULL || action->locks || action->horizon == HORIZON_DIRTY)
        return action->txn->snapshot == action ? action : NULL;
    return action->txn->snapshot != NULL ? action->txn->snapshot : action;
}

static void
add_statement(const History *history, Recording *recording, const Action *action, int id)
{
    const Action *snapshot = snapshot_of(action);
    GPtrArray *sees = texts_new();

    for (int i = snapshot != NULL ? snapshot->horizon : 0; i-- > 0 && sees->len < MAX_WRITERS_SEEN;)
        if (((const Txn *) history->committed->pdata[i])->wrote)
            g_ptr_array_insert(sees, 0,
                               g_strdup(((const Txn *) history->committed->pdata[i])->name));
    ADD(recording->statements, Statement, id, g_strdup(action->txn->name),
        or_none(action->entry->step), NONE, NULL, g_strdup(action->entry->sql),
        snapshot != NULL ? snapshot->entry->step : NONE, sees);
}

static const char *
why_seen(const Action *action, const Change *change)
{
    const Txn *writer = change->action->txn;

    if (!txn_committed(writer) || writer->ended > action->ended)
        return "had not committed, but this was a dirty read";
    if (action->horizon == HORIZON_DIRTY || action->mixed)
        return "had committed";
    return action->locks ? "had committed, and a lock reads the latest version"
                         : SAY_BEFORE_SNAPSHOT;
}

static const char *
why_hidden(const Action *action, const Change *change)
{
    const Txn *writer = change->action->txn;

    if (change->undoer != NULL && change->undoer->ended < action->ended)
        return SAY_HAD_UNDONE;
    if (writer->ended == 0 || writer->ended > action->ended)
        return SAY_HAD_NOT_COMMITTED;
    if (!txn_committed(writer))
        return SAY_HAD_ROLLED_BACK;
    return action->locks ? "committed after it had read the row" : SAY_AFTER_SNAPSHOT;
}

static void
add_sight(Recording *recording, const Action *action, int id, const Chain *chain,
          const Change *change, gboolean seen)
{
    char *reason;

    if (change == NULL)
        reason = g_strdup(chain->row->initial != NULL ? SAY_FROM_THE_START : SAY_NOT_THERE_YET);
    else if (change->action->txn == action->txn)
        reason = g_strdup(SAY_OWN_WRITE);
    else
        reason = g_strdup_printf("%s %s", change->action->txn->name,
                                 (seen ? why_seen : why_hidden)(action, change));
    ADD(recording->visibility, Visibility, id, g_strdup(action->txn->name), action->entry->step,
        chain->id,
        change != NULL                ? change->number
        : chain->row->initial != NULL ? 0
                                      : NONE,
        seen, reason);
}

/* Does the statement look for the row: did it write it, or would it mind another version? */
static gboolean
concerns(const History *history, const Action *action, const Chain *chain)
{
    if (effect_on(action->effect, chain->row) != NULL)
        return state_get(action->state, chain->row) != NULL;
    if (action_minds(history, action, chain->row, NULL))
        return TRUE;
    ptr_array_foreach(const Dependency, edge, history->edges)
        if (edge->reader == action && edge->write->row == chain->row)
            return TRUE;
    return FALSE;
}

static void
add_visibility(const History *history, Recording *recording, const Action *action, int id)
{
    guint told = 0;

    ptr_array_foreach(const Chain, chain, history->chains)
    {
        if (!action_covers(action, chain->row) || told++ >= MAX_ROWS_SWAPPED ||
            !concerns(history, action, chain))
            continue;

        const Change *seen = action_saw(action, chain->row);
        const Change *first = chain->changes->pdata[0];

        if (seen == NULL && chain->row->initial == NULL && first->action->sent >= action->ended)
            continue;
        add_sight(recording, action, id, chain, seen, TRUE);
        ptr_array_foreach(const Change, change, chain->changes)
            if (change->number > (seen != NULL ? seen->number : 0) &&
                change->action->txn != action->txn && change->action->ended != 0 &&
                change->action->ended < action->ended)
                add_sight(recording, action, id, chain, change, FALSE);
    }
}

static const char *
state_of(const Change *change)
{
    const Txn *txn = change->action->txn;

    if (change_is_dead(change))
        return "rolled back";
    if (!txn_committed(txn))
        return "open";
    return "committed";
}

static void
add_version(const History *history, Recording *recording, const Chain *chain, const Change *change)
{
    const Row *row = chain->row;
    const Image *image = image_of(row, change);
    const Image *before = change != NULL ? image_of(row, change->previous) : NULL;
    Version version = {.row = chain->id,
                       .table = g_strdup(row->table->name),
                       .key = g_strdup(story_key(history, row)),
                       .previous = NONE,
                       .step = NONE,
                       .columns = texts_new(),
                       .values = texts_new(),
                       .changed = texts_new(),
                       .undone_step = NONE};
    const char *state = "committed";

    ptr_array_foreach(const Column, column, row->table->columns)
    {
        const char *cell = image != NULL ? image->cells[column_index] : NULL;

        g_ptr_array_add(version.columns, g_strdup(column->name));
        if (image != NULL)
            g_ptr_array_add(version.values, cell != NULL && column->notation == NOTATION_BYTES
                                                ? g_strconcat("0x", cell, NULL)
                                                : g_strdup(cell));
        if (image != NULL && before != NULL && images_differ_at(before, image, column_index))
            g_ptr_array_add(version.changed, g_strdup(column->name));
    }
    if (change != NULL)
    {
        version.version = change->number;
        version.previous = change->previous != NULL ? change->previous->number
                           : row->initial != NULL   ? 0
                                                    : NONE;
        version.transaction = g_strdup(change->action->txn->name);
        version.step = change->action->entry->step;
        version.undone_step = change->undoer != NULL ? change->undoer->entry->step : NONE;
        state = state_of(change);
        ptr_array_foreach(const Write, write, chain->writes)
            if (write->txn == change->action->txn && txn_committed(write->txn) &&
                change->undoer == NULL && write->last != change)
                state = "intermediate";
    }
    version.operation = g_strdup(change == NULL   ? "initial"
                                 : image == NULL  ? "delete"
                                 : before == NULL ? "insert"
                                                  : "update");
    version.state = g_strdup(state);
    g_ptr_array_add(recording->versions, g_memdup2(&version, sizeof(version)));
}

static void
add_edge(const History *history, Recording *recording, const Dependency *edge)
{
    const Action *from = edge_from_action(edge);
    const Action *to = edge_to_action(edge);
    const Row *row = edge->write->row;

    ADD(recording->edges, Edge, edge->id, g_strdup(edge->from->name), g_strdup(edge->to->name),
        g_strdup(edge_kind_names[edge->arc.kind]), edge->arc.predicate, edge->arc.certain,
        edge->arc.guarded, edge->provisional, edge->arc.row, g_strdup(row->table->name),
        g_strdup(story_key(history, row)), from->entry->step, to->entry->step,
        (from->ended > to->ended ? from : to)->entry->step, g_strdup(story_of_edge(history, edge)));
}

static void
add_finding(const History *history, Recording *recording, const Suspect *finding)
{
    const Row *row = story_row(finding);
    GPtrArray *cycle = texts_new();
    GPtrArray *ids = g_ptr_array_new();
    int step = txn_last(finding->closer)->entry->step;

    ptr_array_foreach(const Dependency, edge, finding->edges)
    {
        g_ptr_array_add(cycle, g_strdup(edge->from->head->name));
        g_ptr_array_add(ids, GINT_TO_POINTER(edge->id));
    }
    ADD(finding->guarded || finding->by_session ? recording->notes : recording->anomalies, Finding,
        g_strdup(anomaly_kinds[finding->code].code), g_strdup(story_name(finding)),
        finding->certain, cycle, ids, row != NULL ? g_strdup(row->table->name) : NULL,
        row != NULL ? g_strdup(story_key(history, row)) : NULL,
        step != 0 || finding->reader == NULL ? step : txn_last(finding->reader->txn)->entry->step,
        g_strdup(story_of_finding(history, finding)), .by_session = finding->by_session);
}

void
export_recording(const History *history, Recording *recording, gboolean brief)
{
    GPtrArray *gaps = texts_new();

    if (history->gap != NULL)
        g_ptr_array_add(gaps, g_strdup(history->gap));
    ADD(recording->summary, Summary, history->gap == NULL, gaps);
    ptr_array_foreach(const Txn, txn, history->txns)
        add_transaction(recording, txn);
    ptr_array_foreach(const Suspect, finding, history->findings)
        add_finding(history, recording, finding);
    if (brief && history->findings->len == 0)
        return;
    ptr_array_foreach(const Dependency, edge, history->edges)
        add_edge(history, recording, edge);
    ptr_array_foreach(const Chain, chain, history->chains)
    {
        if (chain->row->initial != NULL)
            add_version(history, recording, chain, NULL);
        ptr_array_foreach(const Change, change, chain->changes)
            add_version(history, recording, chain, change);
    }
    ptr_array_foreach(const Action, action, history->actions)
    {
        if (brief || action->txn == NULL)
            continue;
        add_statement(history, recording, action, (int) recording->statements->len + 1);
        add_visibility(history, recording, action, (int) recording->statements->len);
    }
}

char *
export_cycles(const History *history)
{
    GString *text = g_string_new(NULL);

    ptr_array_foreach(const Dependency, edge, history->edges)
        if (edge->arc.guarded && history->findings->len > 0)
            g_string_append_printf(text, "%d%c ", edge->reader->entry->step, CYCLE_STALE_READ);
    ptr_array_foreach(const Suspect, finding, history->findings)
        g_string_append_printf(text, "%s%c ", anomaly_kinds[finding->code].code,
                               finding->by_session ? CYCLE_BY_SESSION
                               : finding->guarded  ? CYCLE_GUARDED
                                                   : CYCLE_ANOMALY);
    return g_string_free(text, FALSE);
}
