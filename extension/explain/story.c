#include "postgres.h"

#include "history/chains.h"
#include "explain/describe.h"
#include "edges/edges.h"
#include "edges/probe.h"
#include "edges/sight.h"
#include "explain/story.h"

#define SQL_WIDTH 120

void
story_begin(Story *story, const char *heading, const Row *row)
{
    *story = (Story){.in_one_line = heading == NULL, .row = row};
    initStringInfo(&story->text);
    if (heading)
        appendStringInfoString(&story->text, heading);
}

static void append_formatted(StringInfo out, const char *format, va_list arguments)
    pg_attribute_printf(2, 0);

static void
append_formatted(StringInfo out, const char *format, va_list arguments)
{
    for (int needed = 0;; enlargeStringInfo(out, needed))
    {
        va_list copy;

        va_copy(copy, arguments);
        needed = appendStringInfoVA(out, format, copy);
        va_end(copy);
        if (needed == 0)
            return;
    }
}

static void
begin_line(Story *story)
{
    if (story->text.len > 0)
        appendStringInfoString(&story->text, story->in_one_line ? "; " : "\n  ");
    story->last_told = NULL;
    story->just_read = NULL;
}

static void
append_subject(StringInfo out, const Statement *statement, bool step_is_told)
{
    const char *name = statement->transaction->name;

    while (statement->parent && !*statement->cause)
        statement = statement->parent;
    if (!statement->parent)
        appendStringInfo(out, "%s ", name);
    else if (statement->step == 0 || step_is_told)
        appendStringInfo(out, "in %s, %s ", name, statement->cause);
    else
        appendStringInfo(
            out, "in %s, %s, %s by step %d, ", name, statement->cause,
            strstr(statement->cause, "function") && !strstr(statement->cause, "trigger") ? "called"
                                                                                         : "fired",
            statement->step);
}

void
story_line(Story *story, const Statement *statement, const char *format, ...)
{
    va_list arguments;

    begin_line(story);
    if (!story->in_one_line && statement->step > 0)
        appendStringInfo(&story->text, "step %d  ", statement->step);
    append_subject(&story->text, statement, !story->in_one_line);
    va_start(arguments, format);
    append_formatted(&story->text, format, arguments);
    va_end(arguments);

    /* With no step to go by, the statement is known by its text. */
    if (!story->in_one_line && statement->step == 0)
        appendStringInfo(&story->text, "\n      %s", describe_sql(statement->text, SQL_WIDTH));
}

void
story_remark(Story *story, const char *format, ...)
{
    va_list arguments;

    begin_line(story);
    va_start(arguments, format);
    append_formatted(&story->text, format, arguments);
    va_end(arguments);
}

char *
story_place(const Row *row)
{
    return psprintf("%s, %s", row->table->name, describe_key(row));
}

static bool
is_named(const Story *story, const Row *row)
{
    return story->row && story->row->identity == row->identity;
}

/* " in account, id=1", unless the heading has said so. */
static const char *
place_after(const Story *story, const char *preposition, const Row *row)
{
    return is_named(story, row) ? "" : psprintf(" %s %s", preposition, story_place(row));
}

static const char *
row_phrase(const Story *story, const Row *row)
{
    return is_named(story, row) ? "the row" : story_place(row);
}

static const char *
fate(const Statement *statement)
{
    const Transaction *transaction = statement->transaction;
    int step = transaction->last_statement->step;

    if (transaction->outcome == OUTCOME_ABORTED)
        return ", and did not commit";
    if (!is_committed(transaction))
        return ", and has not committed";
    return step != statement->step ? psprintf(", and committed at step %d", step)
                                   : ", and committed";
}

/* The columns that the write changed and the read cares about; else all that it changed. */
static Bitmapset *
telling_columns(const Write *write, const Read *read)
{
    Bitmapset *changed = describe_changed_columns(write_before(write), write_after(write));
    Bitmapset *cared =
        read ? bms_intersect(changed, bms_union(read->probe->used, read->probe->predicate.columns))
             : NULL;

    return bms_is_empty(cared) ? changed : cared;
}

static const char *
tell_update(const Story *story, const Write *write, const Read *read)
{
    const Image *after = write_after(write);
    Bitmapset *columns = telling_columns(write, read);
    int column;

    if (bms_is_empty(columns))
        return psprintf("updated %s to the same values", row_phrase(story, write->row));
    if (!bms_get_singleton_member(columns, &column))
        return psprintf("set %s%s", describe_assignments(after, columns),
                        place_after(story, "in", write->row));
    if (bms_equal(columns, story->just_read))
        return psprintf("changed it to %s", describe_literal(after, (AttrNumber) column));
    return psprintf(
        "changed %s from %s to %s%s", describe_column(after->shape, (AttrNumber) column),
        describe_literal(write_before(write), (AttrNumber) column),
        describe_literal(after, (AttrNumber) column), place_after(story, "in", write->row));
}

static const char *
tell_change(const Story *story, const Write *write, const Read *read)
{
    const Image *after = write_after(write);
    const char *table = write->row->table->name;

    if (write->last->event->operation == OPERATION_TRUNCATE)
        return psprintf("truncated %s", table);
    if (write->last->moved && !image_exists(after))
        return psprintf("moved %s to another partition", row_phrase(story, write->row));
    if (!image_exists(after))
        return psprintf("deleted %s", row_phrase(story, write->row));
    if (image_exists(write_before(write)))
        return tell_update(story, write, read);
    return psprintf("%s (%s) into %s", write->first->moved ? "moved" : "inserted",
                    describe_assignments(after, describe_live_columns(after->shape)), table);
}

void
story_tell_write(Story *story, const Write *write, const Read *read)
{
    if (story->last_told == write)
        return;

    const char *change = tell_change(story, write, read);
    const Version *version = write_telling_version(write, read);

    if (version->event->attempted)
        story_line(story, version->statement, "would have %s", change);
    else
        story_line(story, version->statement, "%s%s", change, fate(version->statement));
    story->last_told = write;
}

static const char *
search_phrase(const Read *read)
{
    const char *predicate = describe_predicate(read);
    bool has_condition =
        read->probe->predicate.nconjuncts > 0 || read->probe->predicate.has_hidden_term;

    if (read->kind == READ_KEY_CHECK)
        return psprintf("checked %s for a row with %s", read->table->name,
                        predicate ? predicate : "its key");
    if (!has_condition)
        return psprintf("read %s %s", read->table->name, predicate ? predicate : "whole");
    return psprintf("searched %s where %s", read->table->name, predicate);
}

/* The row matched, but the scan was not read that far, as under a LIMIT. */
static bool
stopped_short(const Edge *edge)
{
    const Read *read = edge->read;
    Effect effect;

    return edge->arc.predicate && read->kind == READ_SCAN && read->rows && !read->rows->exhausted &&
           probe_assess(read->probe, edge->write, &effect) &&
           (edge->arc.kind == EDGE_RW ? effect.before : effect.after) == TRUTH_YES;
}

/* "seen" is the image on the read's side of the write. */
static void
tell_read(Story *story, const Edge *edge, const Image *seen)
{
    const Read *read = edge->read;
    const Row *row = edge->write->row;
    Bitmapset *columns = bms_intersect(telling_columns(edge->write, read), read->probe->used);
    bool rechecked = read->kind == READ_SCAN && sight_of(read, row).sighting;
    const char *recheck = rechecked ? "rechecked a row that had changed: it " : "";

    if (read->kind == READ_MET && image_exists(seen))
        story_line(story, read->statement, "found its key taken by %s", row_phrase(story, row));
    else if (!rechecked && stopped_short(edge))
        story_line(story, read->statement, "%s, and stopped short of %s", search_phrase(read),
                   describe_key(row));
    else if (edge->arc.predicate || !image_exists(seen))
        story_line(story, read->statement, "%s, and %s %s", search_phrase(read),
                   rechecked                   ? "on a recheck no longer found"
                   : edge->arc.kind == EDGE_WR ? "no longer found"
                                               : "did not find",
                   describe_key(row));
    else if (bms_is_empty(columns))
        story_line(story, read->statement, "%s, and found %s", search_phrase(read),
                   describe_key(row));
    else
    {
        story_line(story, read->statement, "%s%s %s%s", recheck,
                   read->kind == READ_STEERING ? "joined or sorted by" : "read",
                   describe_assignments(seen, columns), place_after(story, "from", row));
        story->just_read = edge->arc.kind == EDGE_RW ? columns : NULL;
    }
}

/* One value alone, if the story has already said which column is meant. */
static const char *
values_of(const Image *image, const Bitmapset *columns, const Bitmapset *known)
{
    int column;

    if (bms_equal(columns, known) && bms_get_singleton_member(columns, &column))
        return describe_literal(image, (AttrNumber) column);
    return describe_assignments(image, columns);
}

static void
tell_overwrite(Story *story, const Edge *edge, const Edge *stale)
{
    const Write *write = edge->write;
    const Statement *statement = write->first->statement;
    const Image *before = write_before(write);
    const char *waited = statement_moment(statement) < edge->from->end
                             ? psprintf("waited for %s, then ", edge->from->name)
                             : "then ";

    Bitmapset *missed = stale ? telling_columns(stale->write, stale->read) : NULL;

    if (!stale || bms_is_empty(missed) || stale->write->row != write->row || !before->tuple ||
        !write_after(write)->tuple)
    {
        story_line(story, statement, "%s%s", waited, tell_change(story, write, NULL));
        story->last_told = write;
        return;
    }

    Bitmapset *written = describe_changed_columns(before, write_after(write));

    if (bms_is_empty(written))
        written = missed;
    story_line(story, statement, "%swrote %s over %s, never having seen %s", waited,
               values_of(write_after(write), written, missed),
               is_named(story, write->row) ? "it" : story_place(write->row),
               values_of(before, missed, written));
}

void
story_tell_edge(Story *story, const Edge *edge, const Edge *stale)
{
    switch (edge->arc.kind)
    {
        case EDGE_RW:
            tell_read(story, edge, write_before(edge->write));
            story_tell_write(story, edge->write, edge->read);
            break;
        case EDGE_WR:
            story_tell_write(story, edge->write, edge->read);
            tell_read(story, edge, write_after(edge->write));
            break;
        case EDGE_WW:
            story_tell_write(story, edge->earlier, NULL);
            tell_overwrite(story, edge, stale);
            break;
    }
}
