/*
 * No two runs get the same times and uuids, and sequences serve in the order of asking.
 * So two outcomes are the same if a one-to-one renaming of their new values makes them equal.
 *
 * Spelling cannot say which values are new: a balance may equal a drawn id, and a literal
 * looks like any time.  So the second outcome comes from a run that was made to show it.  It
 * is a repeat, so that what is not new is what it repeated; and its sequences were moved far
 * off, so that its ids are the only numbers there.  In the first outcome, a number is an id
 * only in a place (a column, and a position in its cells) where the second has ids.
 *
 * The renaming is found by colouring, and values of one colour are paired in order.  Only a
 * pairing under which all rows agree is accepted, so giving up can keep a false alarm, but
 * cannot hide a difference.  Nor may a value be paired with one that another step wrote.
 */
#include "replay/outcome.h"

#include <string.h>

#include "replay/colouring.h"

#define MASK "\1"

/* Steps are faster than such a clock, so it is chance whether two of its times are equal. */
#define COARSE_PRECISION 3

typedef struct Item
{
    guint64 label;
    const Result *result; /* or else a text */
    const char *text;
} Item;

struct Outcome
{
    gint64 began;
    gint64 ended;
    GArray *draws;
    GArray *items;
    Origins *origins;
};

Outcome *
outcome_new(gint64 began, gint64 ended, GArray *draws)
{
    return g_memdup2(
        &(Outcome){began, ended, draws, g_array_new(FALSE, FALSE, sizeof(Item)), origins_new()},
        sizeof(Outcome));
}

void
outcome_free(Outcome *outcome)
{
    g_array_unref(outcome->draws);
    g_array_unref(outcome->items);
    g_hash_table_unref(outcome->origins);
    g_free(outcome);
}

void
outcome_add_origin(Outcome *outcome, const char *cell, Writers writer)
{
    origins_add(outcome->origins, cell, writer);
}

void
outcome_add_table(Outcome *outcome, const char *name, const Result *contents)
{
    g_array_append_vals(outcome->items, &(Item){digest_text(0, name), contents, NULL}, 1);
}

void
outcome_add_results(Outcome *outcome, guint64 label, const Reply *reply)
{
    for (guint i = 0; i < reply->results->len; i++)
        g_array_append_vals(outcome->items,
                            &(Item){digest_mix(label, i), reply->results->pdata[i], NULL}, 1);
}

void
outcome_add_text(Outcome *outcome, guint64 label, const char *text)
{
    g_array_append_vals(outcome->items, &(Item){label, NULL, text}, 1);
}

void
outcome_add_error(Outcome *outcome, guint64 label, const Reply *reply)
{
    outcome_add_text(outcome, digest_text(label, reply->sqlstate),
                     reply->error_kind & ERROR_TRANSIENT ? NULL : reply->message);
}

/* A walk over cells, which shows the visitor their values and digests what it leaves. */
typedef struct Walk Walk;

struct Walk
{
    guint kinds;
    NewValueVisitor visitor;
    void (*end_row)(Walk *walk, guint64 digest); /* may be NULL */
    gpointer data;
    gboolean in_any_order;
    guint64 column;      /* that is being walked, as a digest */
    GHashTable *columns; /* if set, gets a digest of each column's cells */
};

static void
add_to_column(Walk *walk, guint64 digest)
{
    gpointer column = GSIZE_TO_POINTER(walk->column);

    digest += GPOINTER_TO_SIZE(g_hash_table_lookup(walk->columns, column));
    g_hash_table_insert(walk->columns, column, GSIZE_TO_POINTER(digest));
}

static guint64
walk_row(Walk *walk, guint64 label, guint64 position, const char *const *cells, guint width)
{
    guint64 digest = digest_mix(label, position);

    for (guint i = 0; i < width; i++)
    {
        walk->column = digest_mix(label, i);

        g_autofree char *rest =
            walk->kinds ? new_values_replace(cells[i], walk->kinds, walk->visitor, walk) : NULL;

        digest = digest_text(digest, walk->kinds ? rest : cells[i]);
        if (walk->columns != NULL)
            add_to_column(walk, digest_text(position, cells[i]));
    }
    if (walk->end_row != NULL)
        walk->end_row(walk, digest);
    return digest;
}

static guint64
walk_item(Walk *walk, const Item *item)
{
    const Result *result = item->result;

    if (result == NULL)
        return walk_row(walk, item->label, 0, &item->text, 1);

    guint64 digest = digest_text(digest_mix(item->label, result->row_count), result->tag);
    g_auto(RowCursor) cursor = {.result = result};
    gboolean ordered = result->order_tells && !walk->in_any_order;

    for (const char *const *cells; (cells = result_next_row(&cursor)) != NULL;)
        digest +=
            walk_row(walk, item->label, ordered ? cursor.count : 0, cells, result->columns->len);

    /* Rows that were not even packed must be equal as they stand. */
    return digest + (cursor.count < result->row_count ? result->digest : 0);
}

static guint64
walk_outcome(Walk *walk, const Outcome *outcome)
{
    guint64 digest = 0;

    for (guint i = 0; i < outcome->items->len; i++)
        digest += walk_item(walk, &g_array_index(outcome->items, Item, i));
    return digest;
}

static const char *
mask_all(const NewValue *value G_GNUC_UNUSED, gpointer walk G_GNUC_UNUSED)
{
    return MASK;
}

guint64
outcome_digest(const Result *result, guint kinds, gboolean in_any_order)
{
    return walk_item(&(Walk){kinds, mask_all, .in_any_order = in_any_order},
                     &(Item){.result = result});
}

gboolean
outcome_is_identical(const Outcome *a, const Outcome *b)
{
    return walk_outcome(&(Walk){0}, a) == walk_outcome(&(Walk){0}, b);
}

static GHashTable *
digest_columns(const Outcome *outcome)
{
    Walk walk = {.columns = g_hash_table_new(NULL, NULL)};

    walk_outcome(&walk, outcome);
    return walk.columns;
}

gboolean
outcome_is_same_where_repeated(const Outcome *a, const Outcome *b, const Outcome *rehearsal)
{
    g_autoptr(GHashTable) seen = digest_columns(a);
    g_autoptr(GHashTable) replayed = digest_columns(b);
    g_autoptr(GHashTable) rehearsed = digest_columns(rehearsal);
    g_autoptr(GList) columns = g_hash_table_get_keys(replayed);

    for (const GList *each = columns; each != NULL; each = each->next)
    {
        gpointer cells = g_hash_table_lookup(replayed, each->data);

        if (cells == g_hash_table_lookup(rehearsed, each->data) &&
            cells != g_hash_table_lookup(seen, each->data))
            return FALSE;
    }
    return g_hash_table_size(seen) == g_hash_table_size(replayed);
}

static gboolean
drew(const Outcome *outcome, guint sequence, const char *text)
{
    const Draw *draw = &g_array_index(outcome->draws, Draw, sequence);
    gint64 number = g_ascii_strtoll(text, NULL, 10);

    return number >= draw->first && number < draw->end;
}

static guint
kinds_in(const Outcome *outcome)
{
    return NEW_TIME | NEW_UUID | (outcome->draws->len > 0 ? NEW_NUMBER : 0);
}

static const char *
mask_if_drawn(const NewValue *value, gpointer walk)
{
    const Outcome *const *both = ((Walk *) walk)->data;

    for (guint i = 0; value->kind == NEW_NUMBER && i < both[0]->draws->len; i++)
        if (drew(both[0], i, value->text) || drew(both[1], i, value->text))
            return MASK;
    return value->kind == NEW_NUMBER ? NULL : MASK;
}

gboolean
outcome_is_like(const Outcome *a, const Outcome *b)
{
    Walk walk = {kinds_in(a), mask_if_drawn, .data = (const Outcome *[]){a, b}};

    return walk_outcome(&walk, a) == walk_outcome(&walk, b);
}

static const char *
note_whole_seconds(const NewValue *value, gpointer walk)
{
    *(gboolean *) ((Walk *) walk)->data |= new_time_precision(value->text) == 0;
    return NULL;
}

gboolean
outcome_has_whole_seconds(const Outcome *outcome)
{
    gboolean found = FALSE;

    walk_outcome(&(Walk){NEW_TIME, note_whole_seconds, .data = &found}, outcome);
    return found;
}

/* What is known of both outcomes before any value is renamed. */
typedef struct Survey
{
    const Outcome *a;
    const Outcome *b;
    GHashTable *rehearsed;  /* a set of times and uuids */
    GHashTable *repeated;   /* those of them that "b" has too */
    GHashTable *sequences;  /* from a place to the sequence whose values stand there, plus 1 */
    GHashTable *precise;    /* a set of the places in which times are not coarse */
    GHashTable *fractional; /* and of those in which they are not rounded to whole seconds */
} Survey;

typedef struct Side
{
    const Survey *survey;
    const Outcome *outcome;
    Colouring colouring;
} Side;

static gpointer
place_of(const Walk *walk, const NewValue *value)
{
    return GSIZE_TO_POINTER(digest_mix(walk->column, value->index));
}

/* One time cannot tell, since a fraction that happens to be zero is not printed. */
static const char *
note_fraction(const NewValue *value, gpointer walk)
{
    if (value->kind == NEW_TIME && new_time_precision(value->text) > 0)
        g_hash_table_add(((Survey *) ((Walk *) walk)->data)->fractional, place_of(walk, value));
    return NULL;
}

static const char *
note_rehearsed(const NewValue *value, gpointer walk)
{
    note_fraction(value, walk);
    g_hash_table_add(((Survey *) ((Walk *) walk)->data)->rehearsed, g_strdup(value->text));
    return NULL;
}

static const char *
survey_value(const NewValue *value, gpointer walk)
{
    Survey *survey = ((Walk *) walk)->data;

    note_fraction(value, walk);
    if (g_hash_table_contains(survey->rehearsed, value->text))
        g_hash_table_add(survey->repeated, g_strdup(value->text));
    else if (value->kind == NEW_TIME && new_time_precision(value->text) > COARSE_PRECISION)
        g_hash_table_add(survey->precise, place_of(walk, value));
    for (guint i = 0; value->kind == NEW_NUMBER && i < survey->b->draws->len; i++)
        if (drew(survey->b, i, value->text) && g_array_index(survey->b->draws, Draw, i).first >
                                                   g_array_index(survey->a->draws, Draw, i).end)
            g_hash_table_insert(survey->sequences, place_of(walk, value), GUINT_TO_POINTER(i + 1));
    return NULL;
}

static const char *
take_value(const NewValue *value, gpointer walk)
{
    Side *side = ((Walk *) walk)->data;
    const Survey *survey = side->survey;
    gpointer place = place_of(walk, value);
    guint sequence = value->kind == NEW_NUMBER
                         ? GPOINTER_TO_UINT(g_hash_table_lookup(survey->sequences, place))
                         : 0;

    if (value->kind == NEW_NUMBER ? sequence == 0 || !drew(side->outcome, sequence - 1, value->text)
                                  : g_hash_table_contains(survey->repeated, value->text))
        return NULL;

    gboolean coarse = value->kind == NEW_TIME && !g_hash_table_contains(survey->precise, place) &&
                      new_time_precision(value->text) <= COARSE_PRECISION;

    /* The set-up and the steps may all read the same whole second, or may not. */
    gboolean anyones = value->kind == NEW_TIME && !g_hash_table_contains(survey->fractional, place);

    colouring_add(&side->colouring, value->kind, sequence, value->text, coarse)->writers =
        anyones ? WRITERS_UNKNOWN : origins_of(side->outcome->origins, value);
    return MASK;
}

static void
take_row(Walk *walk, guint64 digest)
{
    colouring_end_row(&((Side *) walk->data)->colouring, digest);
}

/* Returns a digest of the outcome without its new values. */
static guint64
side_read(Side *side, const Survey *survey, const Outcome *outcome)
{
    *side = (Side){survey, outcome, colouring_new()};
    return walk_outcome(&(Walk){kinds_in(outcome), take_value, take_row, .data = side}, outcome);
}

/* A time may have moved on only as the clock has: now() + '2 h' is not another now() + '1 h'. */
static gboolean
times_agree(const Side *a, const Side *b)
{
    for (guint i = 0; i < a->colouring.values->len; i++)
    {
        const Coloured *first = a->colouring.values->pdata[i];
        const Coloured *second = b->colouring.values->pdata[i];
        GTimeSpan rounding = G_TIME_SPAN_SECOND;

        if (first->kind != NEW_TIME)
            continue;
        for (guint n = MAX(new_time_precision(first->text), new_time_precision(second->text));
             n > 0 && rounding > G_TIME_SPAN_MILLISECOND; n--)
            rounding /= 10;
        if (!new_time_follows(first->text, second->text,
                              b->outcome->began - a->outcome->ended - rounding,
                              b->outcome->ended - a->outcome->began + rounding))
            return FALSE;
    }
    return TRUE;
}

/* Could each value of "a" be one of its colour in "b", by who wrote them? */
static gboolean
writers_agree(const Side *a, const Side *b)
{
    Coloured **ours = (Coloured **) a->colouring.values->pdata;
    Coloured **theirs = (Coloured **) b->colouring.values->pdata;

    for (guint i = 0, end = 0; i < a->colouring.values->len;)
    {
        Writers writers = 0;

        while (end < a->colouring.values->len && ours[end]->colour == ours[i]->colour)
            writers |= theirs[end++]->writers;
        for (; i < end; i++)
            if (!(ours[i]->writers & writers))
                return FALSE;
    }
    return TRUE;
}

static gboolean
find_renaming(Side *a, Side *b)
{
    for (guint round = 0, before = 0; round < COLOURING_MAX_ROUNDS; round++)
    {
        guint64 digests[2];
        guint colours = colouring_refine(&a->colouring, &digests[0]);

        if (colouring_refine(&b->colouring, &digests[1]) != colours || digests[0] != digests[1] ||
            (round == 0 && !(writers_agree(a, b) && writers_agree(b, a))))
            return FALSE;
        if (colouring_digest_ranks(&a->colouring) == colouring_digest_ranks(&b->colouring))
            return times_agree(a, b);
        if (colours == before)
        {
            colouring_split_tie(&a->colouring);
            colouring_split_tie(&b->colouring);
        }
        before = colours;
    }
    return FALSE;
}

gboolean
outcome_is_same(const Outcome *a, const Outcome *b, const Outcome *rehearsal)
{
    g_autoptr(GHashTable) rehearsed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sequences = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) precise = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) fractional = g_hash_table_new(NULL, NULL);
    Survey survey = {a, b, rehearsed, repeated, sequences, precise, fractional};
    Side sides[2];

    walk_outcome(&(Walk){NEW_TIME, note_fraction, .data = &survey}, a);
    walk_outcome(&(Walk){NEW_TIME | NEW_UUID, note_rehearsed, .data = &survey}, rehearsal);
    walk_outcome(&(Walk){kinds_in(b), survey_value, .data = &survey}, b);

    gboolean same = side_read(&sides[0], &survey, a) == side_read(&sides[1], &survey, b) &&
                    sides[0].colouring.values->len == sides[1].colouring.values->len &&
                    find_renaming(&sides[0], &sides[1]);

    colouring_clear(&sides[0].colouring);
    colouring_clear(&sides[1].colouring);
    return same;
}
