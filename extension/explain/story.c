/*
 * A sentence may say only what the recording shows.  It shows what each statement was
 * given and what it returned, and never what the application did in between.  So a
 * line says that a statement waited, or never saw a value, only after looking, and
 * leaves the rest to a remark that begins with "if".
 */
#include "postgres.h"

#include "common/phrases.h"
#include "history/chains.h"
#include "history/locking.h"
#include "history/shape.h"
#include "explain/describe.h"
#include "edges/edges.h"
#include "edges/guard.h"
#include "edges/probe.h"
#include "edges/sight.h"
#include "explain/story.h"
#include "log/delivery.h"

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

/* The phrases are cause.c's. */
static bool
is_function(const char *cause)
{
    return strcmp(cause, "a function") == 0 ||
           strncmp(cause, "the function ", strlen("the function ")) == 0;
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
        appendStringInfo(out, "in %s, %s, %s by step %d, ", name, statement->cause,
                         is_function(statement->cause) ? "called" : "fired", statement->step);
}

void
story_line(Story *story, const Statement *statement, const char *format, ...)
{
    va_list arguments;

    begin_line(story);
    if (!story->in_one_line && statement->step > 0)
        appendStringInfo(&story->text, SAY_STEP, statement->step);
    append_subject(&story->text, statement, !story->in_one_line);
    va_start(arguments, format);
    append_formatted(&story->text, format, arguments);
    va_end(arguments);

    /* With no step to go by, the statement is known by its text. */
    if (!story->in_one_line && statement->step == 0)
        appendStringInfo(&story->text, "\n      %s",
                         describe_statement(statement->text, SQL_WIDTH));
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
story_place(const Row *row, const Write *write)
{
    return psprintf("%s, %s", row->table->name, describe_key_at(row, write));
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
    return is_named(story, row) ? ""
                                : psprintf(" %s %s", preposition, story_place(row, story->subject));
}

static const char *
row_phrase(const Story *story, const Row *row)
{
    return is_named(story, row) ? SAY_THE_ROW : story_place(row, story->subject);
}

static const char *
fate(const Statement *statement)
{
    const Transaction *transaction = statement->transaction;
    int step = transaction->last_statement->step;

    if (transaction->outcome == OUTCOME_ABORTED)
        return SAY_DID_NOT_COMMIT;
    if (!is_committed(transaction))
        return SAY_HAS_NOT_COMMITTED;
    return step > 0 && step != statement->step ? psprintf(SAY_COMMITTED_AT, step) : SAY_COMMITTED;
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
        return psprintf(SAY_UPDATED_TO_SAME, row_phrase(story, write->row));
    if (!bms_get_singleton_member(columns, &column))
        return psprintf(SAY_SET, describe_assignments(after, columns),
                        place_after(story, "in", write->row));
    if (bms_equal(columns, story->just_read))
        return psprintf(SAY_CHANGED_IT, describe_literal(after, (AttrNumber) column));
    return psprintf(SAY_CHANGED, describe_column(after->shape, (AttrNumber) column),
                    describe_literal(write_before(write), (AttrNumber) column),
                    describe_literal(after, (AttrNumber) column),
                    place_after(story, "in", write->row));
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
        return psprintf(SAY_DELETED, row_phrase(story, write->row));
    if (image_exists(write_before(write)))
        return tell_update(story, write, read);
    return psprintf(write->first->moved ? "moved (%s) into %s" : SAY_INSERTED,
                    describe_assignments(after, describe_live_columns(after->shape)), table);
}

/* A write is told as a whole, at one of its statements, which may not have done it all. */
static const char *
with_others(const Write *write, const Version *version, const Bitmapset *told)
{
    const Image *before = write_before(write);
    const Image *after = write_after(write);

    if (write->first->statement == write->last->statement || !image_exists(after))
        return "";
    if (image_exists(&version->before) == image_exists(before) &&
        !(image_exists(before) && images_differ_in(before, &version->before, told)) &&
        !images_differ_in(after, &version->after,
                          bms_is_empty(told) ? describe_live_columns(after->shape) : told))
        return "";
    return SAY_WITH_OTHER_WRITES;
}

void
story_tell_write(Story *story, const Write *write, const Read *read)
{
    if (story->last_told == write)
        return;
    story->subject = write;

    const Version *version = write_telling_version(write, read);
    const char *change = psprintf("%s%s", tell_change(story, write, read),
                                  with_others(write, version, telling_columns(write, read)));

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
    if (!has_condition && !predicate)
        return psprintf("read %s %s", read->table->name,
                        read->rows && read->rows->exhausted ? "whole" : "in part");
    if (!has_condition)
        return psprintf("read %s %s", read->table->name, predicate);
    return psprintf(SAY_SEARCHED_WHERE, read->table->name, predicate);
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

/* A scan that lists no rows is known to have met one only if its edge is certain. */
static bool
is_sure_of_row(const Edge *edge)
{
    const Read *read = edge->read;
    const Row *row = edge->write->row;
    Sight sight = sight_of(read, row);

    return edge->arc.certain || read->kind != READ_SCAN || sight.sighting ||
           scan_listed(read, chains_version_at(row, sight.snapshot_position));
}

/* A read that the client was not sent: it decided how the statement came out. */
static void
tell_unreturned(Story *story, const Edge *edge, const Image *seen, const Bitmapset *columns)
{
    const Statement *statement = edge->read->statement;
    const Row *row = edge->write->row;
    const char *what =
        !image_exists(seen) ? psprintf(SAY_ABSENCE, row_phrase(story, row))
        : bms_is_empty(columns)
            ? row_phrase(story, row)
            : psprintf("%s%s", describe_assignments(seen, columns), place_after(story, "in", row));

    if (statement->sqlstate != 0)
        story_line(story, statement, SAY_FAILED_ON, unpack_sql_state(statement->sqlstate),
                   edge->arc.certain ? "depended on" : "may have depended on", what);
    else
        story_line(story, statement,
                   "may have depended on %s, beneath a write of its own that was rolled back",
                   what);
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

    const char *perhaps = is_sure_of_row(edge) ? "" : "may have ";

    if (read->kind == READ_BENEATH_OWN || (read->met && read->met->breaks_rule))
        tell_unreturned(story, edge, seen, columns);
    else if (read->kind == READ_MET && image_exists(seen))
        story_line(story, read->statement, "found its key taken by %s", row_phrase(story, row));
    else if (!rechecked && stopped_short(edge))
        story_line(story, read->statement, "%s, and stopped short of %s", search_phrase(read),
                   describe_key_at(row, edge->write));
    else if (edge->arc.predicate || !image_exists(seen))
        story_line(story, read->statement,
                   rechecked ? "%s, and on a recheck no longer found %s" : SAY_NOT_FOUND,
                   search_phrase(read), describe_key_at(row, edge->write));
    else if (bms_is_empty(columns))
        story_line(story, read->statement, *perhaps ? "%s, and may have found %s" : SAY_FOUND,
                   search_phrase(read), describe_key_at(row, edge->write));
    else
    {
        story_line(story, read->statement,
                   read->kind == READ_STEERING ? "%s%sjoined or sorted by %s%s" : "%s%s" SAY_READ,
                   recheck, perhaps, describe_assignments(seen, columns),
                   place_after(story, "from", row));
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

static const char *
after_what(const Edge *edge)
{
    const Statement *statement = edge->write->first->statement;

    return locking_waited(statement, edge->write->row, edge->from->end)
               ? psprintf(SAY_WAITED_THEN, edge->from->name)
               : SAY_THEN;
}

static bool
looks_at(const Read *scan, const Write *write, const Bitmapset *columns)
{
    const Probe *probe = scan->probe;

    if (!probe || scan->table != write->row->table ||
        !(bms_overlap(probe->used, columns) || bms_is_member(ANY_COLUMN, probe->used)))
        return false;

    int position = sight_of(scan, write->row).position;

    return position >= write->position &&
           predicate_matches(&probe->predicate, &chains_version_at(write->row, position)->after) !=
               TRUTH_NO;
}

static bool
upsert_returns(const Statement *statement, const Row *row, const Bitmapset *columns)
{
    const Sighting *sighting = map_get(&history->sightings, KEY_OF(statement), KEY_OF(row));

    while (sighting && !sighting->met)
        sighting = sighting->next;
    if (!sighting || sighting->met->does_nothing || statement->sqlstate != 0)
        return false;

    const char *cursor = EVENT_TAIL(sighting->met);
    const Bitmapset *used = tail_take_columns(&cursor);
    Delivery delivery = tail_take_delivery(cursor, &sighting->met->event);

    for (int column = 0; (column = bms_next_member(columns, column)) > 0;)
        if (column_is_sent(used, delivery.unsent, column))
            return true;
    return false;
}

/* May any statement, from the stale read up to this version, have seen what that read missed? */
static bool
may_have_seen(const Edge *stale, const Bitmapset *columns, const Version *version)
{
    Sequel sequel = chains_sequel(stale->read->statement);

    for (int i = 0; i < sequel.count; i++)
    {
        vector_foreach(const Statement, statement, sequel.members[i]->statements)
        {
            if (statement_moment(statement) < version_moment(version) &&
                upsert_returns(statement, stale->write->row, columns))
                return true;
            vector_foreach(const Read, scan, statement->reads)
                if (scan->moment < version_moment(version) && looks_at(scan, stale->write, columns))
                    return true;
        }
        if (sequel.members[i] == version->write->transaction)
            break;
    }
    return false;
}

/* Of those columns, the ones that the write was given values for, or else the rest. */
static Bitmapset *
where_given(const Write *write, const Bitmapset *columns, bool wanted)
{
    Bitmapset *given = NULL;

    for (const Version *version = write->latest; version; version = version->earlier_own)
        for (int column = 0; !version->undone && (column = bms_next_member(columns, column)) > 0;)
            if (version_is_given(version, column))
                given = bms_add_member(given, column);
    return wanted ? given : bms_difference(columns, given);
}

/* The columns that the stale read cared about, and that were different by the time of the write. */
static Bitmapset *
missed_columns(const Edge *stale, const Write *write, const Bitmapset *changed)
{
    if (stale->write->row != write->row || !write_after(write)->tuple)
        return NULL;
    if (!image_exists(write_before(stale->write)))
        return bms_intersect(stale->read->probe->used, changed);
    return bms_intersect(telling_columns(stale->write, stale->read),
                         describe_changed_columns(write_before(stale->write), write_before(write)));
}

/* A column that the write changed by SQL on the row, if that is how it treats all that was missed.
 */
static int
computed_column(const Write *write, const Bitmapset *changed, const Bitmapset *missed)
{
    Bitmapset *computed = where_given(write, changed, false);
    const Statement *statement = write->first->statement;

    /* Adding 0 changes nothing, and is computed all the same. */
    if (bms_is_empty(changed) &&
        bms_is_empty(where_given(write, describe_live_columns(write_after(write)->shape), true)))
        computed = bms_copy(missed);
    if (!bms_is_empty(where_given(write, missed, true)) ||
        !(bms_overlap(computed, missed) || bms_equal(computed, changed)))
        return 0;
    if (bms_overlap(computed, missed))
        computed = bms_intersect(computed, missed);
    for (int column = 0; (column = bms_next_member(computed, column)) > 0;)
    {
        /* An upsert has no scan. */
        if (statement->reads.count == 0)
            return column;
        vector_foreach(const Read, scan, statement->reads)
            if (scan->event->is_target && bms_is_member(column, scan->probe->used))
                return column;
    }
    return 0;
}

static void
tell_overwrite(Story *story, const Edge *edge, const Edge *stale)
{
    const Write *write = edge->write;
    const Image *before = write_before(write);
    Bitmapset *changed = describe_changed_columns(before, write_after(write));
    Bitmapset *missed = stale ? missed_columns(stale, write, changed) : NULL;
    Bitmapset *overwritten = where_given(write, missed, true);
    int computed = stale && write_after(write)->tuple ? computed_column(write, changed, missed) : 0;
    const char *action = tell_change(story, write, NULL);
    const char *basis = "";
    const Bitmapset *known = NULL; /* the columns that need not be named again */

    if (stale && !bms_is_empty(overwritten))
    {
        missed = overwritten;
        changed = bms_union(changed, overwritten);
        if (bms_equal(changed, telling_columns(stale->write, stale->read)))
            known = changed;
        action = psprintf(SAY_WROTE_OVER, values_of(write_after(write), changed, known),
                          is_named(story, write->row) ? "it" : story_place(write->row, write));
    }
    if (computed > 0)
    {
        basis = psprintf(SAY_COMPUTING, describe_column(before->shape, (AttrNumber) computed));
        story->rests_on_sql = stale->read->statement != write->first->statement;
    }
    else if (stale && !bms_is_empty(missed) && !may_have_seen(stale, missed, write->last))
        basis = psprintf(SAY_NEVER_SAW, values_of(before, missed, known));
    story_line(story, write->first->statement, "%s%s%s%s", after_what(edge), action,
               with_others(write, write->first, changed), basis);
    story->last_told = write;
}

static void
tell_read_again(Story *story, const Read *scan, const Row *row, const char *how)
{
    const Version *seen = chains_version_at(row, sight_of(scan, row).position);
    bool found = seen && predicate_matches(&scan->probe->predicate, &seen->after) != TRUTH_NO;

    story_line(story, scan->statement, SAY_AGAIN, found ? "read" : "looked for",
               row_phrase(story, row), how);
}

void
story_tell_guard(Story *story, const Edge *edge, Guard guard)
{
    const Row *row = guard.joined ? guard.joined : edge->write->row;
    const Write *last_told = story->last_told;

    story->subject = edge->write;
    if (guard.turned_away)
        story_line(story, guard.turned_away->statement, SAY_TURNED_AWAY, row_phrase(story, row),
                   guard.read_again ? "" : SAY_KEPT_NO_WRITE);
    if (guard.read_again)
        tell_read_again(story, guard.read_again, row,
                        guard.turned_away ? SAY_NO_WRITE_SINCE : SAY_UNDER_LOCK);
    if (guard.ignored)
        tell_read_again(story, guard.ignored, row, SAY_UNDER_LOCK_BELIED);
    story->last_told = last_told;
    story->turned_away = guard.turned_away;
}

void
story_tell_edge(Story *story, const Edge *edge, const Edge *stale)
{
    story->subject = edge->write;
    switch (edge->arc.kind)
    {
        case EDGE_RW:
            tell_read(story, edge, write_before(edge->write));
            story_tell_write(story, edge->write, edge->read);
            break;
        case EDGE_WR:
            story_tell_write(story, edge->write, edge->read);
            if (edge->read != story->turned_away)
                tell_read(story, edge, write_after(edge->write));
            break;
        case EDGE_WW:
            story_tell_write(story, edge->earlier, NULL);
            tell_overwrite(story, edge, stale);
            break;
    }
}
