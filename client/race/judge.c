/*
 * replay/outcome.h renames ids, uuids and times.  What is left to do here is the
 * application's own randomness: tokens, signatures, durations and clocks kept as numbers.
 *
 * A reply or a column's value is cut into words.  A place is a word's position, among the
 * values with the same label and the same punctuation.  If two runs of one order disagree
 * about a place, it is masked from then on.  But a status, a plain word, a null or a count
 * of rows is never masked: it differs because the application remembers, or time has run out.
 */
#include "race/judge.h"

#include "containers.h"
#include "race/stamps.h"
#include "replay/outcome.h"

#define PUNCTUATION " \t\r\n\"',;&{}[]()<>"
#define MASK "\2"
#define DIGITS "0123456789"

#define LONGEST_PLAIN_WORD 15
#define SHORTEST_SECRET 8
#define SHORTEST_SIGNATURE 32
#define TIME_PRECISION 3

struct Judge
{
    GHashTable *masks; /* places, and the labels of values that are masked whole */
    GPtrArray *masked;
};

/* A reply, or one column of one row. */
typedef struct Cell
{
    char *label;
    const char *text; /* may be NULL */
    gboolean is_reply;
    gboolean is_old; /* its row was there before the run, so it cannot be new */
} Cell;

typedef struct Word
{
    const char *start;
    gsize length;
} Word;

Judge *
judge_new(GPtrArray *masked)
{
    return g_memdup2(&(Judge){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), masked},
                     sizeof(Judge));
}

void
judge_free(Judge *judge)
{
    g_hash_table_unref(judge->masks);
    g_free(judge);
}

static void
cell_clear(Cell *cell)
{
    g_free(cell->label);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cell, cell_clear)

static Cell
reply_cell(const Play *play, guint side)
{
    return (Cell){g_strdup_printf("the reply to %c", 'A' + side), play->responses[side]->text,
                  .is_reply = TRUE};
}

static Cell
row_cell(const WrittenRow *row, guint column)
{
    return (Cell){g_strdup_printf("%s%s.%s", row->added ? "" : "the replaced rows' ", row->table,
                                  (char *) row->columns->pdata[column]),
                  row->values->pdata[column], .is_old = !row->added};
}

/* Returns a digest of the punctuation.  A colon is part of a time, and of a signed value. */
static guint64
cut_into_words(const char *text, GArray *words)
{
    guint64 digest = 0;

    for (const char *at = text; *at != '\0';)
    {
        Word word = {at, *at == ':' ? 0 : strcspn(at, PUNCTUATION)};

        digest = digest_mix(digest, word.length > 0 ? 0 : *at);
        if (word.length > 0)
            g_array_append_val(words, word);
        at += MAX(word.length, 1);
    }
    return digest;
}

static char *
place_of(const Cell *cell, guint64 punctuation, guint position)
{
    return g_strdup_printf("%s\n%" G_GUINT64_FORMAT " %u", cell->label, punctuation, position);
}

/* A new copy of the cell's text.  Sets *secret if a masked word is long, and no number. */
static char *
apply_masks(const Judge *judge, const Cell *cell, gboolean *secret)
{
    if (cell->text == NULL)
        return NULL;
    if (g_hash_table_contains(judge->masks, cell->label))
    {
        *secret = TRUE;
        return g_strdup(MASK);
    }

    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(Word));
    guint64 punctuation = cut_into_words(cell->text, words);
    GString *text = g_string_new(NULL);
    const char *copied = cell->text;

    array_foreach(const Word, word, words)
    {
        g_autofree char *place = place_of(cell, punctuation, word_index);

        if (!g_hash_table_contains(judge->masks, place))
            continue;
        g_string_append(g_string_append_len(text, copied, word->start - copied), MASK);
        copied = word->start + word->length;
        *secret |=
            word->length >= SHORTEST_SECRET && strspn(word->start, DIGITS ".:-+") < word->length;
    }
    return g_string_free(g_string_append(text, copied), FALSE);
}

/* What one run has in a place, or under a label. */
typedef struct Sample
{
    char *name;
    guint64 sum; /* of the digests of its words; or of its values' punctuation */
    guint count;
    guint nulls;
    gboolean is_plain; /* chance does not make such words */
    gboolean is_whole; /* it stands for a label */
} Sample;

static void
sample_free(gpointer sample)
{
    g_free(((Sample *) sample)->name);
    g_free(sample);
}

static Sample *
sample_at(GHashTable *samples, const char *key)
{
    Sample *sample = g_hash_table_lookup(samples, key);

    if (sample == NULL)
        g_hash_table_insert(samples, g_strdup(key), sample = g_new0(Sample, 1));
    sample->count++;
    return sample;
}

static const char *
hide_new_value(const NewValue *value, gpointer data)
{
    const Play *const *plays = data;
    gint64 number = value->kind == NEW_NUMBER ? g_ascii_strtoll(value->text, NULL, 10) : 0;

    for (guint i = 0; value->kind == NEW_NUMBER && i < 2; i++)
        array_foreach(const Draw, draw, plays[i]->draws)
            if (number >= draw->first && number < draw->end)
                return MASK;
    return value->kind == NEW_NUMBER ? NULL : MASK;
}

/* Such as "true" and "expired"; or a short number that is nearly all of a reply, or ends it. */
static gboolean
is_plain(const Cell *cell, const char *word, guint position, guint count)
{
    gsize length = strlen(word);
    gboolean is_number = strspn(word, DIGITS) == length;

    if (is_number)
        return cell->is_reply && length <= strlen("200") &&
               (count <= 2 || (position + 1 == count && length == strlen("200")));
    return length <= LONGEST_PLAIN_WORD &&
           (strspn(word + 1, "abcdefghijklmnopqrstuvwxyz_.!") == length - 1 ||
            strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == length) &&
           g_ascii_isalpha(*word);
}

static void
sample_cell(GHashTable *samples, const Cell *cell, const Play *const *plays)
{
    g_autoptr(GArray) words = g_array_new(FALSE, FALSE, sizeof(Word));
    guint64 punctuation = cut_into_words(cell->text != NULL ? cell->text : "", words);
    Sample *whole = sample_at(samples, cell->label);

    if (whole->name == NULL)
        whole->name = g_strdup(cell->label);
    whole->sum += punctuation;
    whole->nulls += cell->text == NULL;
    whole->is_whole = TRUE;
    whole->is_plain = cell->is_reply || cell->is_old;
    array_foreach(const Word, word, words)
    {
        g_autofree char *place = place_of(cell, punctuation, word_index);
        g_autofree char *text = g_strndup(word->start, word->length);
        g_autofree char *rest = new_values_replace(text, NEW_TIME | NEW_UUID | NEW_NUMBER,
                                                   hide_new_value, (gpointer) plays);
        Sample *sample = sample_at(samples, place);
        const Word *before = word_index > 0 ? word - 1 : NULL;

        if (sample->name == NULL)
            sample->name = before != NULL ? g_strdup_printf("%s, after \"%.*s\"", cell->label,
                                                            (int) before->length, before->start)
                                          : g_strdup(cell->label);
        sample->sum += digest_text(0, rest);
        sample->is_plain |= cell->is_old || is_plain(cell, text, word_index, words->len);
    }
}

static GHashTable *
sample_play(const Play *play, const Play *const *plays)
{
    GHashTable *samples = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sample_free);
    g_autoptr(GPtrArray) rows = stamps_leave_out(play);

    for (guint side = 0; side < RACE_SIDES; side++)
    {
        g_auto(Cell) cell = reply_cell(play, side);

        sample_cell(samples, &cell, plays);
    }
    ptr_array_foreach(const WrittenRow, row, rows)
        for (guint i = 0; i < row->columns->len; i++)
        {
            g_auto(Cell) cell = row_cell(row, i);

            sample_cell(samples, &cell, plays);
        }
    return samples;
}

static char *
learn_samples(Judge *judge, GHashTable *own, GHashTable *others, gboolean wholes)
{
    GHashTableIter iterator;
    const char *key;
    const Sample *a;

    g_hash_table_iter_init(&iterator, own);
    while (g_hash_table_iter_next(&iterator, (gpointer *) &key, (gpointer *) &a))
    {
        const Sample *b = g_hash_table_lookup(others, key);
        g_autofree char *label = g_strndup(key, strcspn(key, "\n"));

        if (a->is_whole != wholes)
            continue;
        if (wholes && (b == NULL || a->count != b->count || a->nulls != b->nulls))
            return g_strdup_printf("wrote other rows, as %s shows", a->name);
        if (b == NULL || a->sum == b->sum || g_hash_table_contains(judge->masks, label) ||
            g_hash_table_contains(judge->masks, key))
            continue;
        if (a->is_plain && b->is_plain)
            return g_strdup_printf("differed in %s", a->name);
        g_hash_table_add(judge->masks, g_strdup(key));
        race_result_add(judge->masked, "%s", a->name);
    }
    return NULL;
}

char *
judge_learn(Judge *judge, const Play *a, const Play *b)
{
    const Play *const plays[] = {a, b};

    for (guint side = 0; side < RACE_SIDES; side++)
        if (a->responses[side]->status != b->responses[side]->status)
            return g_strdup_printf("gave %c the status %d and then %d", 'A' + side,
                                   a->responses[side]->status, b->responses[side]->status);

    g_autoptr(GHashTable) first = sample_play(a, plays);
    g_autoptr(GHashTable) second = sample_play(b, plays);
    char *difference = learn_samples(judge, first, second, TRUE);

    if (difference == NULL)
        difference = learn_samples(judge, second, first, TRUE);
    return difference != NULL ? difference : learn_samples(judge, first, second, FALSE);
}

/*
 * Which of two requests stamped a row last does no harm.  With fewer digits, outcome.h asks
 * only that a time has moved on with the clock, and not which other times it equals.
 */
static const char *
shorten_time(const NewValue *value, gpointer buffer)
{
    guint precision = new_time_precision(value->text);

    g_string_assign(buffer, value->text);
    return g_string_truncate(buffer,
                             strlen(value->text) - precision + MIN(precision, TIME_PRECISION))
        ->str;
}

static void
add_cell(GPtrArray *row, const Judge *judge, const Cell *cell)
{
    g_autoptr(GString) buffer = g_string_new(NULL);
    gboolean secret = FALSE;
    g_autofree char *text = apply_masks(judge, cell, &secret);

    g_ptr_array_add(row, new_values_replace(text, NEW_TIME, shorten_time, buffer));
}

/* The outcome borrows the results, which are kept by name. */
static void
add_row(Outcome *outcome, GHashTable *results, const char *name, GPtrArray *row)
{
    Result *result = g_hash_table_lookup(results, name);

    if (result == NULL)
    {
        g_hash_table_insert(results, g_strdup(name), result = result_new());
        for (guint i = 0; i < row->len; i++)
            g_ptr_array_add(result->columns, g_strdup(""));
        outcome_add_table(outcome, name, result);
    }
    result_add_row(result, row, ALL_ROWS);
}

static Outcome *
outcome_of(const Judge *judge, const Play *play, guint aspects, GPtrArray *keeper)
{
    Outcome *outcome = outcome_new(play->began, play->ended, g_array_ref(play->draws));
    GHashTable *results =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) result_free);
    g_autoptr(GPtrArray) rows = stamps_leave_out(play);

    g_ptr_array_add(keeper, results);
    for (guint side = 0; side < RACE_SIDES; side++)
    {
        g_auto(Cell) cell = reply_cell(play, side);
        GPtrArray *row = g_ptr_array_new_with_free_func(g_free);

        if (aspects & (ASPECT_REPLY_OF_A << side))
            add_cell(row, judge, &cell);
        add_row(outcome, results, cell.label, row);
    }
    ptr_array_foreach(const WrittenRow, written, rows)
    {
        g_autofree char *name = g_strconcat(written->added ? "+" : "-", written->table, NULL);
        GPtrArray *row = g_ptr_array_new_with_free_func(g_free);

        for (guint i = 0; i < written->columns->len; i++)
        {
            g_auto(Cell) cell = row_cell(written, i);

            add_cell(row, judge, &cell);
        }
        add_row(outcome, results, name, row);
    }
    return outcome;
}

gboolean
judge_is_same(const Judge *judge, const Play *play, const Baseline *serial, guint aspects)
{
    for (guint side = 0; side < RACE_SIDES; side++)
        if ((aspects & (ASPECT_STATUSES | ASPECT_REPLY_OF_A << side)) &&
            play->responses[side]->status != serial->play->responses[side]->status)
            return FALSE;

    g_autoptr(GPtrArray) keeper =
        g_ptr_array_new_with_free_func((GDestroyNotify) g_hash_table_unref);
    g_autoptr(Outcome) own = outcome_of(judge, play, aspects, keeper);
    g_autoptr(Outcome) far = outcome_of(judge, serial->play, aspects, keeper);
    g_autoptr(Outcome) rehearsal = outcome_of(judge, serial->rehearsal, aspects, keeper);

    /* Where no renaming fits even the serial order's own repeat, new values count as one. */
    return outcome_is_same(own, far, rehearsal) ||
           (outcome_is_like(own, rehearsal) && !outcome_is_same(rehearsal, far, rehearsal));
}

gboolean
judge_shares_reply(const Judge *judge, const Play *play)
{
    gboolean secret = FALSE;

    for (guint side = 0; side < RACE_SIDES; side++)
    {
        g_auto(Cell) cell = reply_cell(play, side);

        g_free(apply_masks(judge, &cell, &secret));
    }
    return secret && play->responses[0]->status == play->responses[1]->status &&
           g_str_equal(play->responses[0]->text, play->responses[1]->text);
}

static gboolean
hides_change(const Judge *judge, const WrittenRow *before, const WrittenRow *after)
{
    gboolean secret = FALSE;

    for (guint i = 0; i < after->columns->len; i++)
    {
        g_auto(Cell) cell = row_cell(after, i);

        if (cell.text == NULL || g_strcmp0(before->values->pdata[i], cell.text) == 0)
            continue;
        if (judge != NULL)
            g_free(apply_masks(judge, &cell, &secret));
        else
            secret |= strcspn(cell.text, PUNCTUATION) >= SHORTEST_SIGNATURE;
    }
    return secret;
}

gboolean
judge_hides_change(const Judge *judge, const Play *play, const char *table)
{
    g_autoptr(GHashTable) versions = rows_pair_versions(play);
    const WrittenRow *removed = NULL;

    /* With no key, any old row may be the one; a new value differs from that of each. */
    ptr_array_foreach(const WrittenRow, row, play->rows)
        if (!row->added && row->key->len == 0 && g_str_equal(row->table, table))
            removed = row;
    ptr_array_foreach(const WrittenRow, row, play->rows)
    {
        const WrittenRow *before = removed != NULL ? removed : g_hash_table_lookup(versions, row);

        if (row->added && before != NULL && g_str_equal(row->table, table) &&
            hides_change(judge, before, row))
            return TRUE;
    }
    return FALSE;
}

static gboolean
is_same_word(const GArray *a, const GArray *b, guint index)
{
    const Word *first = &g_array_index(a, Word, index);
    const Word *second = &g_array_index(b, Word, index);

    return first->length == second->length &&
           memcmp(first->start, second->start, first->length) == 0;
}

static GArray *
words_of_reply(const Play *play, guint side)
{
    GArray *words = g_array_new(FALSE, FALSE, sizeof(Word));

    cut_into_words(play->responses[side]->text, words);
    return words;
}

int
judge_count_same_words(const Play *play, const Baseline *serial, guint side)
{
    g_autoptr(GArray) own = words_of_reply(play, side);
    g_autoptr(GArray) rehearsed = words_of_reply(serial->rehearsal, side);
    g_autoptr(GArray) repeated = words_of_reply(serial->play, side);
    guint count = 0;

    while (count < MIN(own->len, MIN(rehearsed->len, repeated->len)) &&
           (is_same_word(own, rehearsed, count) || !is_same_word(rehearsed, repeated, count)))
        count++;
    return count == own->len && count == rehearsed->len ? NONE : (int) count;
}

gsize
judge_find_word(const Play *play, guint side, int index)
{
    g_autoptr(GArray) words = words_of_reply(play, side);

    return index != NONE && (guint) index < words->len
               ? (gsize) (g_array_index(words, Word, index).start - play->responses[side]->text)
               : 0;
}
