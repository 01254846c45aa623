/*
 * The places between which a value can move, or whose values are tested for equality,
 * form a class.  Take a class that holds one sequence, is not that of PLACE_FELT, and has
 * no number of its own as great as the sequence's next.  Its drawn values are only ever
 * copied, and told apart from each other and from lesser numbers.  So swapping two of them
 * everywhere turns one run into another.  The same goes for the clock, which no written
 * time is taken to equal.
 *
 * Classes only grow, so a verdict of "felt" is final, and the search starts over on it.
 * A variable is one place, whichever session it belongs to.
 */
#include "search/flows.h"

#include <string.h>

#include "common/protocol.h"

typedef struct Place
{
    struct Place *parent; /* NULL in the one that stands for its class */
    guint64 name;
    gint64 next; /* of a sequence */

    /* Of its class: */
    gint64 greatest;              /* literal, or value from the set-up */
    const struct Place *sequence; /* one that is drawn from */
} Place;

struct Flows
{
    GMutex mutex;
    GHashTable *places;   /* by name */
    GPtrArray *sequences; /* the places that are drawn from */
    gboolean sorts;       /* as in FELT_IF_MET */
};

static Place *
class_of(Place *place)
{
    while (place->parent != NULL)
    {
        if (place->parent->parent != NULL)
            place->parent = place->parent->parent;
        place = place->parent;
    }
    return place;
}

static Place *
place_named(Flows *flows, guint64 name)
{
    Place *place = g_hash_table_lookup(flows->places, GSIZE_TO_POINTER(name));

    if (place == NULL)
    {
        place = g_memdup2(&(Place){NULL, name, G_MAXINT64, G_MININT64, NULL}, sizeof(Place));
        g_hash_table_insert(flows->places, GSIZE_TO_POINTER(name), place);
    }
    return place;
}

static Place *
special_place(Flows *flows, PlaceKind kind)
{
    return place_named(flows, digest_text(0, (char[]){(char) kind, '\0'}));
}

static Place *
variable_place(Flows *flows, const char *name)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *folded = g_ascii_strdown(dot != NULL ? dot + 1 : name, -1);

    return place_named(flows, digest_text(PLACE_PARAMETER, folded));
}

static void
join(Place *a, Place *b)
{
    a = class_of(a);
    b = class_of(b);
    if (a == b)
        return;
    b->parent = a;
    a->greatest = MAX(a->greatest, b->greatest);
    a->sequence = a->sequence != NULL ? a->sequence : b->sequence;
}

static void
note_literal(Place *place, const char *text)
{
    if (text != NULL)
        class_of(place)->greatest = MAX(class_of(place)->greatest, g_ascii_strtoll(text, NULL, 10));
}

static void
note_variables(Flows *flows, const GPtrArray *values)
{
    for (guint i = 0; values != NULL && i < values->len; i++)
        note_literal(variable_place(flows, ((const Value *) values->pdata[i])->name),
                     ((const Value *) values->pdata[i])->text);
}

Flows *
flows_new(const Scenario *scenario)
{
    Flows *flows = g_new0(Flows, 1);

    flows->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    flows->sequences = g_ptr_array_new();
    note_variables(flows, scenario->common.variables);
    for (guint i = 0; i < scenario->sessions->len; i++)
        note_variables(flows, scenario->profiles[i].variables);
    join(special_place(flows, PLACE_FELT), variable_place(flows, VARIABLE_ROW_COUNT));
    join(special_place(flows, PLACE_FELT), variable_place(flows, VARIABLE_ATTEMPT));
    return flows;
}

void
flows_free(Flows *flows)
{
    g_hash_table_unref(flows->places);
    g_ptr_array_unref(flows->sequences);
    g_mutex_clear(&flows->mutex);
    g_free(flows);
}

guint64
flows_table(const char *name)
{
    return digest_text(0, name);
}

guint64
flows_result(int origin)
{
    return digest_mix(PLACE_RESULT, origin);
}

/* A step's own argument is a literal, and has a place to itself. */
static Place *
parameter_place(Flows *flows, const Flow *flow, guint64 statement, guint64 number)
{
    if (flow->parameters == NULL || number < 1 || number > flow->parameters->len)
        return special_place(flows, PLACE_FELT);

    const Value *value = flow->parameters->pdata[number - 1];

    if (flow->step == NULL || values_find(flow->step->step->arguments, value->name) == NULL)
        return variable_place(flows, value->name);

    Place *place = place_named(flows, digest_mix(digest_mix(statement, PLACE_PARAMETER), number));

    note_literal(place, value->text);
    return place;
}

static Place *
read_place(Flows *flows, const Flow *flow, int origin, guint64 statement, char *name)
{
    char *dot = strchr(name, '.');
    guint64 column = dot != NULL ? g_ascii_strtoull(dot + 1, NULL, 10) : 0;

    if (*name == PLACE_PARAMETER)
        return parameter_place(flows, flow, statement, g_ascii_strtoull(name + 1, NULL, 10));
    if (dot == NULL)
        return place_named(flows, digest_text(0, name));
    *dot = '\0';
    if (*name == PLACE_COLUMN)
        return place_named(flows, digest_mix(flows_table(name), column));
    return place_named(flows, digest_mix(*name == PLACE_RESULT && origin != NONE
                                             ? flows_result(origin)
                                             : digest_text(statement, name),
                                         column));
}

static void
learn_word(Flows *flows, const Flow *flow, int origin, guint64 statement, char *word)
{
    char *other = strchr(word, '=');

    if (other == NULL)
        return;
    *other++ = '\0';

    gboolean is_reversed = *word == PLACE_LITERAL;
    char *first = is_reversed ? other : word;
    char *second = is_reversed ? word : other;

    /* What a step's scans can feel is recorded, and shows in its conflicts. */
    if (*first == PLACE_LITERAL || (*first == PLACE_ROW_ORDER && flow->step != NULL))
        return;

    if (*first == PLACE_SORTED && flow->step != NULL)
    {
        flows->sorts = TRUE;
        return;
    }

    Place *place = *first == PLACE_SORTED ? special_place(flows, PLACE_FELT)
                                          : read_place(flows, flow, origin, statement, first);

    if (*second == PLACE_LITERAL)
        note_literal(place, second + 1);
    else if (*second == PLACE_NEXT)
        place->next = MIN(place->next, g_ascii_strtoll(second + 1, NULL, 10));
    else if (*second != PLACE_DRAWN)
        join(place, read_place(flows, flow, origin, statement, second));
    else if (!g_ptr_array_find(flows->sequences, place, NULL))
    {
        g_ptr_array_add(flows->sequences, place);
        class_of(place)->sequence = place;
    }
}

/* The results of a message's statements share their places, so those must not be renamed. */
static void
learn_results(Flows *flows, const TraceStep *step, int origin)
{
    const GPtrArray *results = step->reply->results;
    guint with_rows = step->reply->sqlstate != NULL && results->len > 0;
    guint width = 0;

    for (guint i = 0; i < results->len; i++)
    {
        with_rows += ((const Result *) results->pdata[i])->columns->len > 0;
        width = MAX(width, ((const Result *) results->pdata[i])->columns->len);
    }
    for (guint i = 1; with_rows > 1 && i <= width; i++)
        join(special_place(flows, PLACE_FELT),
             place_named(flows, digest_mix(flows_result(origin), i)));
    for (guint i = 0; step->step->into != NULL && step->step->into[i] != NULL; i++)
        join(variable_place(flows, step->step->into[i]),
             place_named(flows, digest_mix(flows_result(origin), i + 1)));
}

void
flows_learn(Flows *flows, const Flow *flow, int origin)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->mutex);
    g_autofree char *words = g_strdup(flow->words);
    guint64 statement = digest_text(origin, words);

    for (char *rest = words; rest != NULL;)
        learn_word(flows, flow, origin, statement, strsep(&rest, " "));
    if (flow->step != NULL && origin != NONE)
        learn_results(flows, flow->step, origin);
}

guint
flows_judge(Flows *flows, guint effects)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->mutex);
    const Place *felt = class_of(special_place(flows, PLACE_FELT));
    gboolean all_felt =
        (effects & EFFECT_OPAQUE) || class_of(special_place(flows, PLACE_EVERYWHERE)) == felt;

    for (guint i = 0; i < flows->sequences->len; i++)
    {
        Place *sequence = flows->sequences->pdata[i];
        const Place *class = class_of(sequence);

        effects |= EFFECT_SEQUENCE;
        if (all_felt || class == felt || class->sequence != sequence ||
            class->greatest >= sequence->next)
            effects |= FELT_NUMBERS;
    }
    if ((effects & (EFFECT_START_TIME | EFFECT_CLOCK)) &&
        (all_felt || class_of(special_place(flows, PLACE_CLOCK)) == felt))
        effects |= FELT_TIMES;
    if (class_of(special_place(flows, PLACE_ROW_ORDER)) == felt)
        effects |= FELT_ROW_ORDER;
    return effects | (flows->sorts ? FELT_IF_MET : 0);
}

gboolean
flows_hold_draws(Flows *flows, const char *places)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->mutex);
    g_autofree char *names = g_strdup(places);

    for (char *rest = names; rest != NULL;)
    {
        const Place *class = class_of(read_place(flows, &(Flow){0}, NONE, 0, strsep(&rest, " ")));

        if (class != class_of(special_place(flows, PLACE_FELT)) &&
            (class->sequence != NULL || class == class_of(special_place(flows, PLACE_CLOCK))))
            return TRUE;
    }
    return FALSE;
}

guint64
flows_sequence_of(Flows *flows, guint64 columns, guint column, const char *value)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&flows->mutex);
    Place *place =
        g_hash_table_lookup(flows->places, GSIZE_TO_POINTER(digest_mix(columns, column)));
    const Place *sequence = place != NULL ? class_of(place)->sequence : NULL;

    return sequence != NULL && value != NULL && g_ascii_strtoll(value, NULL, 10) >= sequence->next
               ? sequence->name
               : 0;
}
