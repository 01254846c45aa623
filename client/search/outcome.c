#include "search/outcome.h"

#include <string.h>

#include "containers.h"
#include "replay/colouring.h"
#include "replay/outcome.h"
#include "replay/trace_values.h"

/* A walk over a run's rows, which puts the numbers that it renames in a colouring. */
typedef struct Reader
{
    guint kinds;  /* of the values that are left out */
    Flows *flows; /* NULL unless numbers are renamed */
    Colouring *colouring;
} Reader;

static const char *
mask(const NewValue *value G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
    return "\1";
}

static guint64
digest_cell(const Reader *reader, guint64 digest, guint64 columns, guint column, const char *cell)
{
    guint64 sequence =
        reader->flows != NULL ? flows_sequence_of(reader->flows, columns, column, cell) : 0;

    if (sequence != 0)
    {
        colouring_add(reader->colouring, NEW_NUMBER, sequence, cell, FALSE);
        return digest_mix(digest, sequence);
    }

    g_autofree char *rest =
        reader->kinds != 0 ? new_values_replace(cell, reader->kinds, mask, NULL) : NULL;

    return digest_text(digest, rest != NULL ? rest : cell);
}

/* A table's digest would be the sum of its rows', and the change in that sum does as well. */
static guint64
digest_tables(const Reader *reader, const Trace *trace, const char *changes)
{
    const GPtrArray *tables = trace->tables;
    g_autofree char *copy = g_strdup(tables->len == 0 ? changes : NULL);
    guint64 sum = 0;

    ptr_array_foreach(const Table, table, tables)
        sum += digest_text(outcome_digest(table->contents, reader->kinds, TRUE), table->name);
    for (char *rest = copy; rest != NULL && *rest != '\0';)
    {
        char *row = strsep(&rest, "\r");
        gboolean is_added = *row++ == '+';
        guint64 table = flows_table(strsep(&row, "\t"));
        guint64 digest = table;

        for (guint column = 1; row != NULL; column++)
            digest = digest_cell(reader, digest, table, column, strsep(&row, "\t"));
        if (reader->flows != NULL)
            colouring_end_row(reader->colouring, digest);
        sum += is_added ? digest : -digest;
    }
    return sum;
}

/* Each session is a value too, so that its rows stay together, and twins can change places. */
static Coloured *
add_session(Colouring *colouring, guint session)
{
    return colouring_add(colouring, 0, session, "", FALSE);
}

static guint64
digest_renamed(const Reader *reader, const TraceStep *step, int origin, guint64 label)
{
    guint64 sum = 0;

    for (guint i = 0; step->reply != NULL && i < step->reply->results->len; i++)
    {
        const Result *result = step->reply->results->pdata[i];
        g_auto(RowCursor) cursor = {.result = result};

        for (const char *const *cells; (cells = result_next_row(&cursor)) != NULL;)
        {
            guint64 digest =
                digest_mix(digest_mix(label, i), result->order_tells ? cursor.count : 0);

            for (guint j = 0; j < result->columns->len; j++)
                digest = digest_cell(reader, digest, flows_result(origin), j + 1, cells[j]);
            add_session(reader->colouring, step->step->session);
            colouring_end_row(reader->colouring, digest);
            sum += digest;
        }
        sum += cursor.count < result->row_count ? result->digest : 0;
    }
    return sum;
}

/* Gives each session's digest its colour, and returns a digest of the rows with theirs. */
static guint64
colour_sessions(Colouring *colouring, const SearchSpace *space, guint64 *sessions)
{
    Coloured *values[SCENARIO_MAX_SESSIONS];
    guint count = space->scenario.sessions->len;
    guint64 digest = 0;

    for (guint i = 0; i < count; i++)
    {
        values[i] = add_session(colouring, i);
        values[i]->colour = digest_mix(sessions[i], space->twin_of[i]);
        colouring_end_row(colouring, 0);
    }
    for (guint round = 0, before = 0, colours; round < COLOURING_MAX_ROUNDS;
         round++, before = colours)
        if ((colours = colouring_refine(colouring, &digest)) == before)
            break;
    for (guint i = 0; i < count; i++)
        sessions[i] = values[i]->colour;
    return digest;
}

static guint64
digest_step(const TraceStep *step, gboolean with_rows, guint kinds, gboolean in_any_order)
{
    const Reply *reply = step->reply;
    guint64 digest = digest_text(0, reply != NULL ? reply_code(reply) : "unfinished");

    for (guint i = 0; reply != NULL && i < reply->results->len; i++)
    {
        const Result *result = reply->results->pdata[i];

        digest = with_rows ? digest_mix(digest, outcome_digest(result, kinds, in_any_order))
                           : digest_text(digest, result->tag);
    }
    return digest;
}

guint64
outcome_of_step(const TraceStep *step, guint effects)
{
    return digest_step(step, TRUE, new_kinds_of(effects), TRUE);
}

guint64
outcome_of_tables(const Trace *trace, const char *changes, guint effects)
{
    return digest_tables(&(Reader){.kinds = new_kinds_of(effects)}, trace, changes);
}

static void
digest_deliveries(const GArray *deliveries, guint64 *heard)
{
    for (guint i = 0; deliveries != NULL && i < deliveries->len; i++)
    {
        const Delivery *delivery = &g_array_index(deliveries, Delivery, i);

        heard[delivery->listener] = digest_text(
            digest_text(heard[delivery->listener], delivery->channel), delivery->payload);
    }
}

guint64
outcome_of_run(const SearchSpace *space, const Trace *trace, const char *changes,
               const Untrusted *untrusted, double *renamings)
{
    guint64 sessions[SCENARIO_MAX_SESSIONS] = {0};
    guint64 heard[SCENARIO_MAX_SESSIONS] = {0};
    guint kinds = untrusted != NULL ? new_kinds_of(space->effects) : 0;
    g_auto(Colouring) colouring = colouring_new();
    Reader reader = {kinds, space_renames_numbers(space) ? space->flows : NULL, &colouring};
    guint64 digest =
        untrusted != NULL && untrusted->tables ? 0 : digest_tables(&reader, trace, changes);

    array_foreach(const Event, event, trace->events)
    {
        if (event->kind == EVENT_ENDED)
            digest_deliveries(event->step->deliveries, heard);
        if (event->kind != EVENT_SENT)
            continue;

        int index = space_index(space, event->step);
        int origin = index != NONE ? space->origins[index] : NONE;
        guint64 *own = &sessions[event->step->step->session];
        gboolean trusted =
            untrusted == NULL || origin == NONE || !bits_has(&untrusted->steps, origin);
        gboolean renamed = trusted && reader.flows != NULL;

        *own = digest_mix(digest_mix(*own, origin),
                          digest_step(event->step, trusted && !renamed, kinds, FALSE));
        if (renamed)
            *own = digest_mix(*own, digest_renamed(&reader, event->step, origin, *own));
    }
    if (reader.flows != NULL)
        digest += colour_sessions(&colouring, space, sessions);

    /* The multinomial coefficient of each set of twins, built up a session at a time. */
    *renamings = 1;
    for (guint i = 0; i < trace->scenario->sessions->len; i++)
    {
        guint twins = 0;
        guint alike = 0;

        sessions[i] += heard[i];
        for (guint j = 0; j <= i; j++)
            if (space->twin_of[j] == space->twin_of[i])
            {
                twins++;
                alike += sessions[j] == sessions[i];
            }
        *renamings = *renamings * twins / alike;
        digest += digest_mix(sessions[i], space->twin_of[i]);
    }
    return digest;
}
