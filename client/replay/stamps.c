/*
 * A stamp is known by its role: the places in which it stands, each with the
 * rest of its row.  So a step that saw an older time than a serial order would
 * have shown it, or the uuid of another row, still tells the runs apart.
 */
#include "replay/stamps.h"

/* As they are printed, be it in a column of their own or in JSON, an array or a range. */
#define TIME_TEXT "\\d{4}-\\d\\d-\\d\\d[ T]\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?"
#define UUID_TEXT "[0-9a-f]{8}-[0-9a-f]{4}-[147][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"
#define UUID_FIRST_GROUP 8
#define DATE_LENGTH 10

typedef struct Stamp
{
    guint64 role;
    char text[];
} Stamp;

struct Stamps
{
    const Trace *trace;
    GRegex *pattern;      /* NULL if the scenario makes none */
    GHashTable *original; /* text to Stamp */
    GHashTable *replayed;
    GHashTable *words; /* a value in a first row of the original, to the replay's */
    guint results;     /* compared so far */
};

StampSources
stamp_sources(const Trace *trace)
{
    return (StampSources){(trace->effects & EFFECT_START_TIME) != 0,
                          (trace->effects & EFFECT_CLOCK) != 0,
                          (trace->effects & EFFECT_UUID) != 0};
}

GRegex *
stamp_pattern(StampSources sources)
{
    const char *pattern = sources.start_time || sources.clock
                              ? (sources.uuids ? TIME_TEXT "|" UUID_TEXT : TIME_TEXT)
                              : (sources.uuids ? UUID_TEXT : NULL);

    return pattern != NULL ? g_regex_new(pattern, 0, 0, NULL) : NULL;
}

Stamps *
stamps_new(const Trace *original, StampSources sources)
{
    Stamps *stamps = g_new(Stamps, 1);

    *stamps = (Stamps){original, stamp_pattern(sources),
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                       .words = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return stamps;
}

void
stamps_free(Stamps *stamps)
{
    g_clear_pointer(&stamps->pattern, g_regex_unref);
    g_hash_table_unref(stamps->original);
    g_hash_table_unref(stamps->replayed);
    g_hash_table_unref(stamps->words);
    g_free(stamps);
}

static Stamp *
stamp_for(GHashTable *known, const char *text)
{
    Stamp *stamp = g_hash_table_lookup(known, text);

    if (stamp == NULL)
    {
        stamp = g_malloc0(sizeof(Stamp) + strlen(text) + 1);
        g_stpcpy(stamp->text, text);
        g_hash_table_insert(known, stamp->text, stamp);
    }
    return stamp;
}

typedef struct Finds
{
    GHashTable *known;
    GPtrArray *stamps; /* of the row in hand */
} Finds;

static gboolean
take_stamp(const GMatchInfo *match, GString *rest, gpointer data)
{
    Finds *finds = data;
    g_autofree char *text = g_match_info_fetch(match, 0);

    g_ptr_array_add(finds->stamps, stamp_for(finds->known, text));
    g_string_append_c(rest, '\1');
    return FALSE;
}

/* Returns a digest of the rows without their stamps, and adds to the roles of those. */
static guint64
take_result(const Stamps *stamps, GHashTable *known, const Result *result)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    Finds finds = {known, found};
    guint64 digest = result->digest;

    for (guint row = 0; row < result->rows->len; row++)
    {
        guint64 own = stamps->results;

        g_ptr_array_set_size(found, 0);
        for (guint i = 0; i < result->columns->len; i++)
        {
            const char *value = result_value(result, row, i);
            g_autofree char *rest = value != NULL
                                        ? g_regex_replace_eval(stamps->pattern, value, -1, 0, 0,
                                                               take_stamp, &finds, NULL)
                                        : NULL;

            own = digest_text(own, rest);
        }
        for (guint i = 0; i < found->len; i++)
            ((Stamp *) found->pdata[i])->role += digest_mix(own, i);
        digest += own;
    }
    return digest;
}

gboolean
stamps_match_results(Stamps *stamps, const Result *original, const Result *replayed)
{
    if (stamps->pattern == NULL)
        return result_equal(original, replayed);
    stamps->results++;
    return g_strcmp0(original->tag, replayed->tag) == 0 &&
           original->row_count == replayed->row_count &&
           take_result(stamps, stamps->original, original) ==
               take_result(stamps, stamps->replayed, replayed);
}

/* A variable is set from a first row. */
static void
learn_words(Stamps *stamps, const Result *original, const Result *replayed)
{
    for (guint i = 0; i < MIN(original->columns->len, replayed->columns->len); i++)
    {
        const char *value = result_value(original, 0, i);

        if (value != NULL && g_regex_match(stamps->pattern, value, 0, NULL))
            g_hash_table_insert(stamps->words, (char *) value,
                                g_strdup(result_value(replayed, 0, i)));
    }
}

gboolean
stamps_match_replies(Stamps *stamps, const Reply *original, const Reply *replayed)
{
    if (g_strcmp0(original->sqlstate, replayed->sqlstate) != 0 ||
        original->results->len != replayed->results->len)
        return FALSE;
    for (guint i = 0; i < original->results->len; i++)
        if (!stamps_match_results(stamps, original->results->pdata[i], replayed->results->pdata[i]))
            return FALSE;
    if (stamps->pattern != NULL && reply_result(original) != NULL &&
        reply_result(original)->rows->len > 0)
        learn_words(stamps, reply_result(original), reply_result(replayed));
    return TRUE;
}

const char *
stamps_translate(const Stamps *stamps, const char *value)
{
    const char *word = value != NULL ? g_hash_table_lookup(stamps->words, value) : NULL;

    return word != NULL ? word : value;
}

static int
compare_roles(gconstpointer a, gconstpointer b)
{
    const Stamp *left = a;
    const Stamp *right = b;

    return left->role != right->role ? (left->role > right->role) - (left->role < right->role)
                                     : strcmp(left->text, right->text);
}

gboolean
stamp_is_time(const char *stamp)
{
    return strchr(stamp, ':') != NULL;
}

static gboolean
values_hold(const GPtrArray *values, const char *start)
{
    g_autoptr(GRegex) regex = values != NULL ? g_regex_new(start, G_REGEX_CASELESS, 0, NULL) : NULL;

    for (guint i = 0; values != NULL && i < values->len; i++)
    {
        const char *text = ((const Value *) values->pdata[i])->text;

        if (text != NULL && g_regex_match(regex, text, 0, NULL))
            return TRUE;
    }
    return FALSE;
}

static gboolean
is_written_out(const Scenario *scenario, const char *stamp)
{
    g_autofree char *start =
        g_strndup(stamp, stamp_is_time(stamp) ? DATE_LENGTH : UUID_FIRST_GROUP);

    for (guint i = 0; i < scenario->steps->len; i++)
        if (values_hold(((const Step *) scenario->steps->pdata[i])->arguments, start))
            return TRUE;
    for (guint i = 0; i < scenario->sessions->len; i++)
        if (values_hold(scenario->profiles[i].variables, start))
            return TRUE;
    return values_hold(scenario->common.variables, start) || scenario_has_name(scenario, start);
}

/* A time may have moved on by no more than has passed, and a uuid must be a new one. */
static gboolean
may_become(const Trace *trace, const char *original, const char *replayed)
{
    if (g_str_equal(original, replayed))
        return TRUE;

    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(GDateTime) earlier = g_date_time_new_from_iso8601(original, zone);
    g_autoptr(GDateTime) later = g_date_time_new_from_iso8601(replayed, zone);

    if (earlier == NULL || later == NULL)
        return earlier == later && !is_written_out(trace->scenario, original) &&
               !is_written_out(trace->scenario, replayed);

    GTimeSpan gap = g_date_time_difference(later, earlier);

    return gap >= 0 && gap <= g_get_monotonic_time() - trace->began;
}

gboolean
stamps_agree(const Stamps *stamps)
{
    g_autoptr(GList) original =
        g_list_sort(g_hash_table_get_values(stamps->original), compare_roles);
    g_autoptr(GList) replayed =
        g_list_sort(g_hash_table_get_values(stamps->replayed), compare_roles);
    const GList *a = original;
    const GList *b = replayed;

    for (; a != NULL && b != NULL; a = a->next, b = b->next)
    {
        const Stamp *first = a->data;
        const Stamp *second = b->data;

        if (first->role != second->role || !may_become(stamps->trace, first->text, second->text))
            return FALSE;
    }
    return a == b;
}

GPtrArray *
stamps_list(const Trace *trace)
{
    g_autoptr(Stamps) stamps = stamps_new(trace, stamp_sources(trace));
    GPtrArray *list = g_ptr_array_new_with_free_func(g_free);

    if (stamps->pattern == NULL)
        return list;
    for (guint i = 0; i < trace->steps->len; i++)
    {
        const Reply *reply = ((const TraceStep *) trace->steps->pdata[i])->reply;

        for (guint j = 0; reply != NULL && j < reply->results->len; j++)
            take_result(stamps, stamps->original, reply->results->pdata[j]);
    }
    for (guint i = 0; i < trace->tables->len; i++)
        take_result(stamps, stamps->original, ((const Table *) trace->tables->pdata[i])->contents);

    g_autoptr(GList) found =
        g_list_sort(g_hash_table_get_keys(stamps->original), (GCompareFunc) strcmp);

    for (const GList *each = found; each != NULL; each = each->next)
        if (!is_written_out(trace->scenario, each->data))
            g_ptr_array_add(list, g_strdup(each->data));
    return list;
}
