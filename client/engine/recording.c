#include "engine/recording.h"

#include "containers.h"

/* clang-format off */
#define FIELD(row, type, name) {#name, FIELD_##type, offsetof(row, name)},
#define OWN(type, name)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a list */
#define ROW(row, members) static const Field row##_fields[] = {members {0}};
#include "engine/rows.h"

#define VIEW(member, row) {#member, offsetof(Recording, member), row##_fields, sizeof(row)}

const View lock_view = {"locks", 0, Lock_fields, sizeof(Lock)};
const View plan_view = {"plans", 0, Plan_fields, sizeof(Plan)};

const View recording_views[] = {
    VIEW(summary, Summary),
    VIEW(transactions, Transaction),
    VIEW(statements, Statement),
    VIEW(reads, Read),
    VIEW(versions, Version),
    VIEW(visibility, Visibility),
    VIEW(edges, Edge),
    VIEW(anomalies, Finding),
    VIEW(notes, Finding),
    VIEW(failures, Failure),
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

    ptr_array_foreach(const Finding, finding, findings)
        for (guint j = 0; j < finding->edges->len; j++)
            g_hash_table_add(ids, finding->edges->pdata[j]);
    return ids;
}

gboolean
transaction_committed(const Transaction *transaction)
{
    return g_strcmp0(transaction->status, "committed") == 0;
}
