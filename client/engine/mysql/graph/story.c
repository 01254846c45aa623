/*
 * A sentence says only what the shadow has shown: that a statement minded a column, or would
 * have written the same whatever the column held.
 */
#include "engine/mysql/graph/story.h"

#include <string.h>

#include "common/phrases.h"
#include "containers.h"

/* Columns past the 64th are told with it. */
typedef guint64 ColumnSet;

#define COLUMN_BIT(index) ((ColumnSet) 1 << MIN(index, 63))
#define ALL_COLUMNS G_MAXUINT64

typedef struct Story
{
    const History *history;
    GString *text;
    gboolean in_one_line;
    const Row *row; /* that the heading has named */
    const Write *last_told;
    const Action *turned_away;
    ColumnSet just_read;
    gboolean rests_on_sql;
} Story;

#define SAY(story, ...) arena_printf((story)->history->arena, __VA_ARGS__)

static const char *
briefly(const History *history, const char *text, glong width)
{
    GString *out = g_string_new(NULL);

    for (; *text != '\0' && width-- > 0; text = g_utf8_next_char(text))
        if (strchr("\n\t\r", *text) != NULL)
            g_string_append_c(out, ' ');
        else if (g_ascii_iscntrl(*text))
            g_string_append_printf(out, "\\x%02x", *text);
        else
            g_string_append_len(out, text, g_utf8_next_char(text) - text);
    g_string_append(out, *text != '\0' ? "..." : "");
    return arena_keep(history->arena, g_string_free(out, FALSE), g_free);
}

static const Column *
column_at(const Row *row, guint index)
{
    return row->table->columns->pdata[index];
}

const char *
story_key(const History *history, const Row *row)
{
    const char *key = "";

    ptr_array_foreach(const Column, column, row->table->columns)
        if (column->in_key)
            key = arena_printf(history->arena, "%s%s%s=%s%s", key, *key != '\0' ? ", " : "",
                               column->name, column->notation == NOTATION_BYTES ? "0x" : "",
                               briefly(history, row->any->cells[column_index], VALUE_WIDTH));
    return key;
}

static const char *
literal(const Story *story, const Image *image, guint index)
{
    Notation notation = column_at(image->row, index)->notation;

    if (image->cells[index] == NULL)
        return "null";

    const char *text = briefly(story->history, image->cells[index], VALUE_WIDTH);

    return notation == NOTATION_NUMBER
               ? text
               : SAY(story, notation == NOTATION_TEXT ? "'%s'" : "0x%s", text);
}

static const char *
assignments(const Story *story, const Image *image, ColumnSet columns)
{
    const char *text = "";
    int told = 0;

    ptr_array_foreach(const Column, column, image->row->table->columns)
    {
        if (!(columns & COLUMN_BIT(column_index)))
            continue;
        if (told++ == MAX_COLUMNS_TOLD)
            return SAY(story, "%s, ...", text);
        text = SAY(story, "%s%s%s = %s", text, told > 1 ? ", " : "", column->name,
                   literal(story, image, column_index));
    }
    return text;
}

static int
only_column(ColumnSet columns)
{
    return columns != 0 && (columns & (columns - 1)) == 0 ? g_bit_nth_lsf(columns, -1) : NONE;
}

/* One value alone, if the story has already said which column is meant. */
static const char *
values_of(const Story *story, const Image *image, ColumnSet columns, ColumnSet known)
{
    return columns == known && only_column(columns) != NONE
               ? literal(story, image, only_column(columns))
               : assignments(story, image, columns);
}

static ColumnSet
changed_columns(const Image *before, const Image *after)
{
    ColumnSet changed = 0;

    for (guint i = 0; before != NULL && after != NULL && i < before->row->table->columns->len; i++)
        changed |= images_differ_at(before, after, i) ? COLUMN_BIT(i) : 0;
    return changed;
}

/* The columns that the write changed and the reader minds; else all that it changed. */
static ColumnSet
telling_columns(const Story *story, const Write *write, const Action *reader)
{
    const Image *before = write_before(write);
    const Image *after = write->last->image;
    ColumnSet changed = changed_columns(before, after);
    const Image *seen = reader != NULL ? state_get(reader->state, write->row) : NULL;
    ColumnSet minded = 0;

    if (seen == NULL || changed == 0 || only_column(changed) != NONE)
        return changed;
    for (guint i = 0; i < write->row->table->columns->len; i++)
        if ((changed & COLUMN_BIT(i)) &&
            action_minds_column(story->history, reader, seen,
                                images_differ_at(seen, after, i) ? after : before, i))
            minded |= COLUMN_BIT(i);
    return minded != 0 ? minded : changed;
}

static void
remark(Story *story, const char *text)
{
    if (story->text->len > 0)
        g_string_append(story->text, story->in_one_line ? "; " : "\n  ");
    g_string_append(story->text, text);
    story->last_told = NULL;
    story->just_read = 0;
}

static void
line(Story *story, const Action *action, const char *text)
{
    remark(story, SAY(story, "%s%s %s",
                      story->in_one_line ? "" : SAY(story, SAY_STEP, action->entry->step),
                      action->txn->name, text));
}

static const char *
place(const Story *story, const Row *row)
{
    return SAY(story, "%s, %s", row->table->name, story_key(story->history, row));
}

static const char *
place_after(const Story *story, const char *preposition, const Row *row)
{
    return story->row == row ? "" : SAY(story, " %s %s", preposition, place(story, row));
}

static const char *
row_phrase(const Story *story, const Row *row)
{
    return story->row == row ? SAY_THE_ROW : place(story, row);
}

static const char *
fate(const Story *story, const Action *action)
{
    int step = txn_last(action->txn)->entry->step;

    if (!txn_committed(action->txn))
        return action->txn->ended != 0 ? SAY_DID_NOT_COMMIT : SAY_HAS_NOT_COMMITTED;
    return step != action->entry->step ? SAY(story, SAY_COMMITTED_AT, step) : SAY_COMMITTED;
}

static const char *
tell_change(const Story *story, const Write *write, const Action *reader)
{
    const Row *row = write->row;
    const Image *before = write_before(write);
    const Image *after = write->last->image;
    ColumnSet columns = telling_columns(story, write, reader);
    int column = only_column(columns);

    if (after == NULL)
        return SAY(story, SAY_DELETED, row_phrase(story, row));
    if (before == NULL)
        return SAY(story, SAY_INSERTED, assignments(story, after, ALL_COLUMNS), row->table->name);
    if (columns == 0)
        return SAY(story, SAY_UPDATED_TO_SAME, row_phrase(story, row));
    if (column == NONE)
        return SAY(story, SAY_SET, assignments(story, after, columns),
                   place_after(story, "in", row));
    if (columns == story->just_read)
        return SAY(story, SAY_CHANGED_IT, literal(story, after, column));
    return SAY(story, SAY_CHANGED, column_at(row, column)->name, literal(story, before, column),
               literal(story, after, column), place_after(story, "in", row));
}

static const char *
with_others(const Write *write)
{
    return write->first->action != write->last->action && write->last->image != NULL
               ? SAY_WITH_OTHER_WRITES
               : "";
}

static void
tell_write(Story *story, const Write *write, const Action *reader)
{
    const Action *action = write->last->action;

    if (story->last_told != write)
        line(story, action,
             SAY(story, "%s%s%s", tell_change(story, write, reader), with_others(write),
                 fate(story, action)));
    story->last_told = write;
}

static const char *
search_phrase(const Story *story, const Action *reader, const Relation *table)
{
    const Traits *traits = reader->entry->traits;

    if (traits->condition != NULL && traits->named == table->bit)
        return SAY(story, SAY_SEARCHED_WHERE, table->name,
                   briefly(story->history, traits->condition, 3L * VALUE_WIDTH));
    return SAY(story, SAY_SEARCHED, table->name);
}

static void
tell_read(Story *story, const Dependency *edge)
{
    const Action *reader = edge->reader;
    const Row *row = edge->write->row;
    const Image *seen = state_get(reader->state, row);
    ColumnSet columns = telling_columns(story, edge->write, reader);

    if (reader->entry->error != 0)
        line(story, reader,
             SAY(story, SAY_FAILED_ON, SAY(story, "%d", reader->entry->error), "depended on",
                 seen != NULL ? row_phrase(story, row)
                              : SAY(story, SAY_ABSENCE, row_phrase(story, row))));
    else if (edge->arc.predicate || columns == 0)
        line(story, reader,
             SAY(story, edge->arc.predicate ? SAY_NOT_FOUND : SAY_FOUND,
                 search_phrase(story, reader, row->table), story_key(story->history, row)));
    else
    {
        line(story, reader,
             SAY(story, SAY_READ, assignments(story, seen, columns),
                 place_after(story, "from", row)));
        story->just_read = edge->arc.kind == EDGE_RW ? columns : 0;
    }
}

/* Did any query of the overwriter's unit, up to its write, see what the stale read had missed? */
static gboolean
may_have_seen(const History *history, const Dependency *stale, const Write *write)
{
    ptr_array_foreach(const Action, action, history->actions)
    {
        if (action == write->first->action)
            break;
        if (action->effect == NULL || action->txn->head != write->txn->head ||
            !action_covers(action, write->row))
            continue;

        const Change *seen = action_saw(action, write->row);

        if (seen != NULL && seen->number >= stale->write->first->number &&
            action_minds(history, action, write->row, state_get(stale->reader->state, write->row)))
            return TRUE;
    }
    return FALSE;
}

/* "stale" is the rw edge whose reader overwrites the row here, if it does. */
static void
tell_overwrite(Story *story, const Dependency *edge, const Dependency *stale)
{
    const Write *write = edge->write;
    const Action *action = write->first->action;
    const Row *row = write->row;
    const Image *before = write_before(write);
    const Image *after = write->last->image;
    const Image *old = stale != NULL ? state_get(stale->reader->state, row) : NULL;
    ColumnSet told = stale != NULL ? telling_columns(story, stale->write, stale->reader) : 0;
    ColumnSet missed = after != NULL ? told & changed_columns(old, before) : 0;
    ColumnSet changed = changed_columns(before, after);
    ColumnSet given = 0;
    const char *what = tell_change(story, write, NULL);
    const char *basis = "";

    for (guint i = 0; i < row->table->columns->len; i++)
        if ((missed & COLUMN_BIT(i)) &&
            (action->overwrote_unseen || change_is_given(story->history, write->first, old, i)))
            given |= COLUMN_BIT(i);

    ColumnSet known = (changed | given) == told ? told : 0;

    if (given != 0)
        what = SAY(story, SAY_WROTE_OVER, values_of(story, after, changed | given, known),
                   story->row == row ? "it" : place(story, row));
    if (given == 0 && (missed & changed) != 0)
    {
        basis =
            SAY(story, SAY_COMPUTING, column_at(row, g_bit_nth_lsf(missed & changed, -1))->name);
        story->rests_on_sql = stale->reader != action;
    }
    else if (missed != 0 && !may_have_seen(story->history, stale, write))
        basis = SAY(story, SAY_NEVER_SAW,
                    values_of(story, before, given != 0 ? given : missed, given != 0 ? known : 0));
    line(story, action,
         SAY(story, "%s%s%s%s",
             action->sent < edge->from->ended && action->ended == edge->from->ended
                 ? SAY(story, SAY_WAITED_THEN, edge->from->name)
                 : SAY_THEN,
             what, with_others(write), basis));
    story->last_told = write;
}

static void
tell_edge(Story *story, const Dependency *edge, const Dependency *stale)
{
    if (edge->arc.kind == EDGE_RW)
        tell_read(story, edge);
    tell_write(story, edge->arc.kind == EDGE_WW ? edge->earlier : edge->write, edge->reader);
    if (edge->arc.kind == EDGE_WW)
        tell_overwrite(story, edge, stale);
    else if (edge->arc.kind == EDGE_WR && edge->reader != story->turned_away)
        tell_read(story, edge);
}

static void
tell_guard(Story *story, const Dependency *edge)
{
    const Row *row = edge->write->row;
    const Write *last_told = story->last_told;
    gboolean refused = edge->guard == GUARD_GAVE_UP || edge->guard == GUARD_RETRIED;

    if (refused)
        line(story, edge->turned_away,
             SAY(story, SAY_TURNED_AWAY, row_phrase(story, row),
                 edge->guard == GUARD_GAVE_UP ? SAY_KEPT_NO_WRITE : ""));
    if (edge->guard != GUARD_NONE && edge->guard != GUARD_GAVE_UP)
        line(story, edge->read_again,
             SAY(story, SAY_AGAIN,
                 action_minds(story->history, edge->read_again, row, NULL) ? "read" : "looked for",
                 row_phrase(story, row),
                 refused                       ? SAY_NO_WRITE_SINCE
                 : edge->guard == GUARD_LOCKED ? SAY_UNDER_LOCK
                                               : SAY_UNDER_LOCK_BELIED));
    story->last_told = last_told;
    story->turned_away = refused ? edge->turned_away : NULL;
}

static const Dependency *
edge_at(const Suspect *finding, guint index)
{
    return finding->edges->pdata[index % finding->edges->len];
}

static void
tell_doubts(Story *story, const Suspect *finding)
{
    ptr_array_foreach(const Dependency, edge, finding->edges)
        if (edge->arc.guarded)
            remark(story, SAY(story, edge->guard == GUARD_LOCKED ? SAY_SAFE_IF : SAY_OPTIMISTIC,
                              edge->from->head->name));
    if (story->rests_on_sql)
        remark(story, SAY(story, SAY_MATTERS_IF, edge_at(finding, 0)->from->head->name));
    ptr_array_foreach(const Dependency, edge, finding->edges)
    {
        const Txn *in = edge->to;
        const Txn *out = edge_at(finding, edge_index + 1)->from;

        if (in->head != out->head)
            remark(story, SAY(story, SAY_ONE_SESSION, (in->id < out->id ? in : out)->name,
                              (in->id < out->id ? out : in)->name));
        else if (in != out && story->history->journal->unit != UNIT_SESSION)
            remark(story, SAY(story, SAY_ONE_UNIT,
                              SAY(story, "%s, %s", (in->id < out->id ? in : out)->name,
                                  (in->id < out->id ? out : in)->name),
                              ""));
    }
    if (finding->by_session)
        remark(story, SAY_IF_ONE_REQUEST);
}

static void
tell_cycle(Story *story, const Suspect *finding)
{
    const char *path = edge_at(finding, 0)->from->head->name;

    ptr_array_foreach(const Dependency, edge, finding->edges)
    {
        gboolean overwrites = finding->code == CODE_P4 && !finding->guarded &&
                              !finding->by_session && edge_index == finding->edges->len - 1;

        tell_edge(story, edge, overwrites ? edge_at(finding, 0) : NULL);
        tell_guard(story, edge);
        if (edge_index > 0 && edge_at(finding, edge_index - 1)->to->head != edge->from->head)
            path = SAY(story, "%s, %s", path, edge->from->head->name);
        path =
            SAY(story, "%s" SAY_ARROW, path, edge_kind_names[edge->arc.kind], edge->to->head->name);
    }
    tell_doubts(story, finding);
    remark(story, path);
}

static void
tell_dirty_read(Story *story, const Suspect *finding)
{
    const Change *change = finding->change;
    const char *writer = change->action->txn->name;
    const char *values =
        change->image != NULL ? assignments(story, change->image, ALL_COLUMNS) : SAY_NO_ROW;

    line(story, finding->reader,
         finding->code == CODE_OTV
             ? SAY(story, SAY_VANISHED, writer, values, writer)
             : SAY(story, finding->code == CODE_G1A ? SAY_READ_ABORTED : SAY_READ_INTERMEDIATE,
                   values, writer));
}

const Row *
story_row(const Suspect *finding)
{
    if (finding->edges->len > 0)
        return edge_at(finding, 0)->write->row;
    return finding->change != NULL ? finding->change->row : NULL;
}

/* Edges that follow the order of commits make a cycle by coming back into a unit. */
const char *
story_name(const Suspect *finding)
{
    const AnomalyKind *kind = &anomaly_kinds[finding->code];

    ptr_array_foreach(const Dependency, edge, finding->edges)
        if (kind->name_for_units != NULL &&
            edge->to->commit_position > edge_at(finding, edge_index + 1)->from->commit_position)
            return kind->name_for_units;
    return kind->name;
}

static const char *
finish(const Story *story)
{
    return arena_keep(story->history->arena, g_string_free(story->text, FALSE), g_free);
}

const char *
story_of_edge(const History *history, const Dependency *edge)
{
    Story story = {history, g_string_new(NULL), TRUE, .row = edge->write->row};

    tell_edge(&story, edge, NULL);
    return finish(&story);
}

static const char *
tables_of(const Story *story, const Suspect *finding)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const char *names = "";

    ptr_array_foreach(const Dependency, edge, finding->edges)
        if (g_hash_table_add(seen, edge->write->row->table))
            names = SAY(story, "%s%s%s", names, edge_index > 0 ? " and " : "",
                        edge->write->row->table->name);
    return names;
}

const char *
story_of_finding(const History *history, const Suspect *finding)
{
    Story story = {history, g_string_new(NULL), .row = story_row(finding)};
    const char *name = finding->guarded ? SAY_STALE_READ : story_name(finding);

    if (finding->code == CODE_UNNAMED)
    {
        remark(&story, name);
        remark(&story, finding->certain ? "no serial order of the committed transactions gives "
                                          "the same results and rows"
                                        : "no serial order that was tried gives the same results "
                                          "and rows");
        remark(&story, "no single write is to blame, so there is no cycle to show");
        return finish(&story);
    }
    ptr_array_foreach(const Dependency, edge, finding->edges)
        if (edge->arc.row != edge_at(finding, 0)->arc.row)
            story.row = NULL;
    remark(&story, SAY(&story, SAY_HEADING, name, anomaly_kinds[finding->code].code,
                       story.row != NULL ? place(&story, story.row) : tables_of(&story, finding)));
    if (finding->edges->len > 0)
        tell_cycle(&story, finding);
    else
        tell_dirty_read(&story, finding);
    return finish(&story);
}
