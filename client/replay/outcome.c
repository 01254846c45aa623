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
 * The renaming is found by colouring.  A value's colour sums up the rows in which it stands,
 * with the colours of the other values there, and so tells more with each round.  Values of
 * one colour are paired in order.  Only a pairing under which all rows agree is accepted, so
 * giving up can keep a false alarm, but cannot hide a difference.  Nor may a value be paired
 * with one that another step wrote.
 */
#include "replay/outcome.h"

#include <string.h>

#define MAX_ROUNDS 200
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

/* A new value of one outcome. */
typedef struct Node
{
    NewKind kind;
    Writers writers;
    guint64 colour;
    guint64 sum; /* over the rows in which it stands */
    guint rank;  /* once the nodes are sorted */
    char text[];
} Node;

/* A row that has new values. */
typedef struct Row
{
    guint64 digest; /* of the rest of it */
    guint end;      /* of its values in Side.uses */
} Row;

/* What is known of both outcomes before any value is renamed. */
typedef struct Survey
{
    const Outcome *a;
    const Outcome *b;
    GHashTable *rehearsed; /* a set of times and uuids */
    GHashTable *repeated;  /* those of them that "b" has too */
    GHashTable *sequences; /* from a place to the sequence whose values stand there, plus 1 */
    GHashTable *precise;   /* a set of the places in which times are not coarse */
} Survey;

typedef struct Side
{
    const Survey *survey;
    const Outcome *outcome;
    GHashTable *known; /* Node, by sequence and text */
    GPtrArray *nodes;
    GPtrArray *uses; /* Node, row after row */
    GArray *rows;
} Side;

static gpointer
place_of(const Walk *walk, const NewValue *value)
{
    return GSIZE_TO_POINTER(digest_mix(walk->column, value->index));
}

static const char *
note_rehearsed(const NewValue *value, gpointer walk)
{
    g_hash_table_add(((Survey *) ((Walk *) walk)->data)->rehearsed, g_strdup(value->text));
    return NULL;
}

static const char *
survey_value(const NewValue *value, gpointer walk)
{
    Survey *survey = ((Walk *) walk)->data;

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

    gpointer key = GSIZE_TO_POINTER(digest_text(sequence, value->text));
    gboolean coarse = value->kind == NEW_TIME && !g_hash_table_contains(survey->precise, place) &&
                      new_time_precision(value->text) <= COARSE_PRECISION;
    Node *node = coarse ? NULL : g_hash_table_lookup(side->known, key);

    if (node == NULL)
    {
        node = g_malloc(sizeof(Node) + strlen(value->text) + 1);
        *node = (Node){value->kind, origins_of(side->outcome->origins, value),
                       .colour = digest_mix(value->kind, sequence)};
        g_stpcpy(node->text, value->text);
        g_ptr_array_add(side->nodes, node);
        g_hash_table_insert(side->known, key, node);
    }
    g_ptr_array_add(side->uses, node);
    return MASK;
}

static void
take_row(Walk *walk, guint64 digest)
{
    Side *side = walk->data;
    guint start = side->rows->len > 0 ? g_array_index(side->rows, Row, side->rows->len - 1).end : 0;

    if (side->uses->len > start)
        g_array_append_vals(side->rows, &(Row){digest, side->uses->len}, 1);
}

/* Returns a digest of the outcome without its new values. */
static guint64
side_read(Side *side, const Survey *survey, const Outcome *outcome)
{
    *side = (Side){survey,
                   outcome,
                   g_hash_table_new(NULL, NULL),
                   g_ptr_array_new_with_free_func(g_free),
                   g_ptr_array_new(),
                   g_array_new(FALSE, FALSE, sizeof(Row))};
    return walk_outcome(&(Walk){kinds_in(outcome), take_value, take_row, .data = side}, outcome);
}

static void
side_clear(Side *side)
{
    g_hash_table_unref(side->known);
    g_ptr_array_unref(side->nodes);
    g_ptr_array_unref(side->uses);
    g_array_unref(side->rows);
}

/* Digests the rows with each value's rank in its stead; or with its colour, adding to its sum. */
static guint64
digest_rows(const Side *side, gboolean by_rank)
{
    Node **uses = (Node **) side->uses->pdata;
    guint64 all = 0;

    for (guint i = 0, start = 0; i < side->rows->len; i++)
    {
        const Row *row = &g_array_index(side->rows, Row, i);
        guint64 digest = row->digest;

        for (guint j = start; j < row->end; j++)
            digest = digest_mix(digest, by_rank ? uses[j]->rank : uses[j]->colour);
        for (guint j = start; !by_rank && j < row->end; j++)
            uses[j]->sum += digest_mix(digest, j - start);
        all += digest;
        start = row->end;
    }
    return all;
}

/* The sort is stable, which leaves other values as they were met. */
static int
compare_nodes(gconstpointer a, gconstpointer b)
{
    const Node *left = *(Node *const *) a;
    const Node *right = *(Node *const *) b;

    if (left->colour != right->colour)
        return left->colour < right->colour ? -1 : 1;
    return left->kind == NEW_TIME ? strcmp(left->text, right->text) : 0;
}

/* One round.  Returns the number of colours, and in *digest what the rows were before it. */
static guint
recolour(Side *side, guint64 *digest)
{
    guint colours = 0;

    *digest = digest_rows(side, FALSE);
    for (guint i = 0; i < side->nodes->len; i++)
    {
        Node *node = side->nodes->pdata[i];

        node->colour = digest_mix(node->colour, node->sum);
        node->sum = 0;
    }
    g_ptr_array_sort(side->nodes, compare_nodes);

    Node **nodes = (Node **) side->nodes->pdata;

    for (guint i = 0; i < side->nodes->len; i++)
    {
        nodes[i]->rank = i;
        colours += i == 0 || nodes[i]->colour != nodes[i - 1]->colour;
    }
    return colours;
}

/*
 * Where nothing tells some values apart, it cannot matter which is taken first, and others
 * follow from that.  There are not enough rounds to take a great many one by one.
 */
static void
split_smallest_tie(Side *side)
{
    Node **nodes = (Node **) side->nodes->pdata;
    guint best = 0;
    guint size = 0;

    for (guint start = 0, end = 0; start < side->nodes->len; start = end)
    {
        while (end < side->nodes->len && nodes[end]->colour == nodes[start]->colour)
            end++;
        if (end - start > 1 && (size == 0 || end - start < size))
        {
            best = start;
            size = end - start;
        }
    }
    for (guint i = 0; i < (size > MAX_ROUNDS / 4 ? size : MIN(size, 1)); i++)
        nodes[best + i]->colour = digest_mix(nodes[best + i]->colour, i);
}

/* A time may have moved on only as the clock has: now() + '2 h' is not another now() + '1 h'. */
static gboolean
times_agree(const Side *a, const Side *b)
{
    for (guint i = 0; i < a->nodes->len; i++)
    {
        const Node *first = a->nodes->pdata[i];
        const Node *second = b->nodes->pdata[i];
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
    Node **ours = (Node **) a->nodes->pdata;
    Node **theirs = (Node **) b->nodes->pdata;

    for (guint i = 0, end = 0; i < a->nodes->len;)
    {
        Writers writers = 0;

        while (end < a->nodes->len && ours[end]->colour == ours[i]->colour)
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
    for (guint round = 0, before = 0; round < MAX_ROUNDS; round++)
    {
        guint64 digests[2];
        guint colours = recolour(a, &digests[0]);

        if (recolour(b, &digests[1]) != colours || digests[0] != digests[1] ||
            (round == 0 && !(writers_agree(a, b) && writers_agree(b, a))))
            return FALSE;
        if (digest_rows(a, TRUE) == digest_rows(b, TRUE))
            return times_agree(a, b);
        if (colours == before)
        {
            split_smallest_tie(a);
            split_smallest_tie(b);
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
    Survey survey = {a, b, rehearsed, repeated, sequences, precise};
    Side sides[2];

    walk_outcome(&(Walk){NEW_TIME | NEW_UUID, note_rehearsed, .data = &survey}, rehearsal);
    walk_outcome(&(Walk){kinds_in(b), survey_value, .data = &survey}, b);

    gboolean same = side_read(&sides[0], &survey, a) == side_read(&sides[1], &survey, b) &&
                    sides[0].nodes->len == sides[1].nodes->len &&
                    find_renaming(&sides[0], &sides[1]);

    side_clear(&sides[0]);
    side_clear(&sides[1]);
    return same;
}
