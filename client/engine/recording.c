#include "engine/recording.h"

/* clang-format off */
#define FIELD(type, member, kind) {#member, FIELD_##kind, offsetof(type, member)}
#define VIEW(member, fields, type) {#member, offsetof(Recording, member), fields, sizeof(type)}

static const Field summary_fields[] = {
    FIELD(Summary, complete, BOOLEAN),
    FIELD(Summary, gaps, TEXTS),
    {0}};

static const Field transaction_fields[] = {
    FIELD(Transaction, name, TEXT),
    FIELD(Transaction, session, TEXT),
    FIELD(Transaction, status, TEXT),
    FIELD(Transaction, isolation, TEXT),
    FIELD(Transaction, sqlstate, TEXT),
    FIELD(Transaction, first_step, INT),
    FIELD(Transaction, last_step, INT),
    FIELD(Transaction, commit_position, INT),
    FIELD(Transaction, serial_position, INT),
    {0}};

static const Field statement_fields[] = {
    FIELD(Statement, id, INT),
    FIELD(Statement, transaction, TEXT),
    FIELD(Statement, step, INT),
    FIELD(Statement, parent, INT),
    FIELD(Statement, cause, TEXT),
    FIELD(Statement, sql, TEXT),
    FIELD(Statement, snapshot_step, INT),
    FIELD(Statement, sees, TEXTS),
    {0}};

static const Field read_fields[] = {
    FIELD(Read, statement, INT),
    FIELD(Read, transaction, TEXT),
    FIELD(Read, step, INT),
    FIELD(Read, table, TEXT),
    FIELD(Read, plan, TEXT),
    FIELD(Read, predicate, TEXT),
    FIELD(Read, columns, TEXTS),
    FIELD(Read, certain, BOOLEAN),
    FIELD(Read, rows_returned, INT),
    {0}};

static const Field version_fields[] = {
    FIELD(Version, row, INT),
    FIELD(Version, table, TEXT),
    FIELD(Version, key, TEXT),
    FIELD(Version, version, INT),
    FIELD(Version, previous, INT),
    FIELD(Version, operation, TEXT),
    FIELD(Version, transaction, TEXT),
    FIELD(Version, step, INT),
    FIELD(Version, state, TEXT),
    FIELD(Version, columns, TEXTS),
    FIELD(Version, values, TEXTS),
    FIELD(Version, changed, TEXTS),
    FIELD(Version, undone_step, INT),
    {0}};

static const Field visibility_fields[] = {
    FIELD(Visibility, statement, INT),
    FIELD(Visibility, transaction, TEXT),
    FIELD(Visibility, step, INT),
    FIELD(Visibility, row, INT),
    FIELD(Visibility, version, INT),
    FIELD(Visibility, seen, BOOLEAN),
    FIELD(Visibility, reason, TEXT),
    {0}};

static const Field edge_fields[] = {
    FIELD(Edge, id, INT),
    FIELD(Edge, from, TEXT),
    FIELD(Edge, to, TEXT),
    FIELD(Edge, kind, TEXT),
    FIELD(Edge, predicate, BOOLEAN),
    FIELD(Edge, certain, BOOLEAN),
    FIELD(Edge, guarded, BOOLEAN),
    FIELD(Edge, provisional, BOOLEAN),
    FIELD(Edge, row, INT),
    FIELD(Edge, table, TEXT),
    FIELD(Edge, key, TEXT),
    FIELD(Edge, from_step, INT),
    FIELD(Edge, to_step, INT),
    FIELD(Edge, step, INT),
    FIELD(Edge, explanation, TEXT),
    {0}};

static const Field finding_fields[] = {
    FIELD(Finding, code, TEXT),
    FIELD(Finding, name, TEXT),
    FIELD(Finding, certain, BOOLEAN),
    FIELD(Finding, cycle, TEXTS),
    FIELD(Finding, edges, INTS),
    FIELD(Finding, table, TEXT),
    FIELD(Finding, key, TEXT),
    FIELD(Finding, step, INT),
    FIELD(Finding, explanation, TEXT),
    {0}};

static const Field failure_fields[] = {
    FIELD(Failure, transaction, TEXT),
    FIELD(Failure, step, INT),
    FIELD(Failure, kind, TEXT),
    FIELD(Failure, transactions, TEXTS),
    FIELD(Failure, pivot, TEXT),
    FIELD(Failure, needed, BOOLEAN),
    FIELD(Failure, lock_granularity, TEXT),
    FIELD(Failure, plan, TEXT),
    FIELD(Failure, explanation, TEXT),
    {0}};

static const Field lock_fields[] = {
    FIELD(Lock, id, INT),
    FIELD(Lock, session, TEXT),
    FIELD(Lock, transaction, TEXT),
    FIELD(Lock, kind, TEXT),
    FIELD(Lock, granularity, TEXT),
    FIELD(Lock, table, TEXT),
    FIELD(Lock, key, TEXT),
    FIELD(Lock, row, INT),
    FIELD(Lock, target, TEXT),
    FIELD(Lock, mode, TEXT),
    FIELD(Lock, granted, BOOLEAN),
    FIELD(Lock, queue_position, INT),
    FIELD(Lock, blocked_by, INTS),
    FIELD(Lock, step, INT),
    FIELD(Lock, sentence, TEXT),
    FIELD(Lock, pid, INT),
    {0}};

static const Field plan_fields[] = {
    FIELD(Plan, statement, INT),
    FIELD(Plan, step, INT),
    FIELD(Plan, nested, BOOLEAN),
    FIELD(Plan, text, TEXT),
    {0}};

const View lock_view = {"locks", 0, lock_fields, sizeof(Lock)};
const View plan_view = {"plans", 0, plan_fields, sizeof(Plan)};

const View recording_views[] = {
    VIEW(summary, summary_fields, Summary),
    VIEW(transactions, transaction_fields, Transaction),
    VIEW(statements, statement_fields, Statement),
    VIEW(reads, read_fields, Read),
    VIEW(versions, version_fields, Version),
    VIEW(visibility, visibility_fields, Visibility),
    VIEW(edges, edge_fields, Edge),
    VIEW(anomalies, finding_fields, Finding),
    VIEW(notes, finding_fields, Finding),
    VIEW(failures, failure_fields, Failure),
    {0}};
/* clang-format on */

Recording *
recording_new(void)
{
    Recording *recording = g_new(Recording, 1);

    for (const View *view = recording_views; view->name != NULL; view++)
        G_STRUCT_MEMBER(GPtrArray *, recording, view->offset) =
            g_ptr_array_new_with_free_func(g_free);
    return recording;
}

GPtrArray *
recording_rows(const Recording *recording, const View *view)
{
    return G_STRUCT_MEMBER(GPtrArray *, recording, view->offset);
}

void
view_free_rows(const View *view, GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++)
        for (const Field *field = view->fields; rows->pdata[i] && field->name != NULL; field++)
        {
            if (field->type == FIELD_TEXT)
                g_free(G_STRUCT_MEMBER(char *, rows->pdata[i], field->offset));
            else if (FIELD_IS_LIST(field))
                g_ptr_array_unref(G_STRUCT_MEMBER(GPtrArray *, rows->pdata[i], field->offset));
        }
    g_ptr_array_set_free_func(rows, g_free);
    g_ptr_array_unref(rows);
}

void
recording_free(Recording *recording)
{
    for (const View *view = recording_views; view->name != NULL; view++)
        view_free_rows(view, recording_rows(recording, view));
    g_free(recording);
}

gboolean
recording_is_complete(const Recording *recording)
{
    return recording->summary->len > 0 && ((Summary *) recording->summary->pdata[0])->complete;
}

GHashTable *
findings_edges(const GPtrArray *findings)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < findings->len; i++)
    {
        const Finding *finding = findings->pdata[i];

        for (guint j = 0; j < finding->edges->len; j++)
            g_hash_table_add(ids, finding->edges->pdata[j]);
    }
    return ids;
}

gboolean
transaction_committed(const Transaction *transaction)
{
    return g_strcmp0(transaction->status, "committed") == 0;
}
