#include "replay/replays.h"

#include "containers.h"
#include "run/schedule.h"

#define MAX_KEPT 500

struct Replays
{
    GHashTable *kept; /* Replay, by a digest of its steps and variant */
};

static void
replay_free(gpointer data)
{
    Replay *replay = data;

    g_clear_pointer(&replay->before, g_hash_table_unref);
    g_clear_pointer(&replay->after, g_hash_table_unref);
    g_ptr_array_unref(replay->attempts);
    trace_free(replay->trace);
    scenario_free(replay->scenario);
    g_free(replay);
}

Replays *
replays_new(void)
{
    return g_memdup2(&(Replays){g_hash_table_new_full(NULL, NULL, NULL, replay_free)},
                     sizeof(Replays));
}

void
replays_free(Replays *replays)
{
    g_hash_table_unref(replays->kept);
    g_free(replays);
}

void
replays_trim(Replays *replays)
{
    if (g_hash_table_size(replays->kept) > MAX_KEPT)
        g_hash_table_remove_all(replays->kept);
}

static guint64
digest_steps(const Scenario *scenario, guint64 digest)
{
    /* A counterexample may have gained a seed. */
    digest = digest_mix(digest, scenario->common.settings->len);
    ptr_array_foreach(const Step, step, scenario->steps)
    {
        digest = digest_text(digest_mix(digest, step->session), step->sql.text);
        digest = digest_text(digest, step->when.text);
        for (char **name = step->into; name != NULL && *name != NULL; name++)
            digest = digest_text(digest, *name);
        for (guint j = 0; step->arguments != NULL && j < step->arguments->len; j++)
            digest = digest_text(digest, ((const Value *) step->arguments->pdata[j])->text);
    }
    return digest;
}

static gboolean
has_tag(const TraceStep *step, const char *ending)
{
    const Result *result = reply_result(step->reply);

    return result != NULL && g_str_has_suffix(result->tag, ending);
}

/* Returns how many of the written steps ran alone.  A prepared transaction has yet to end. */
static guint
run_alone(Run *run)
{
    const TraceStep *previous = NULL;

    for (TraceStep *step; (step = schedule_next(run)) != NULL; previous = step)
    {
        guint done = programs_place(run_programs(run), step->step->session) - 1;

        if ((previous != NULL && !previous->ends_transaction &&
             previous->step->session != step->step->session) ||
            !run_step(run, step) || step->reply == NULL ||
            (previous != NULL && has_tag(previous, "PREPARE TRANSACTION") &&
             !has_tag(step, " PREPARED")))
            return done;
    }
    return run_trace(run)->scenario->steps->len;
}

gint64
sequence_next(GHashTable *sequences, const char *name, gint64 otherwise)
{
    const gint64 *next = sequences != NULL ? g_hash_table_lookup(sequences, name) : NULL;

    return next != NULL ? *next : otherwise;
}

GList *
replay_drawn_from(const Replay *replay)
{
    GList *names = NULL;
    GHashTableIter each;
    gpointer name;
    gpointer first;

    g_hash_table_iter_init(&each, replay->before);
    while (g_hash_table_iter_next(&each, &name, &first))
        if (sequence_next(replay->after, name, G_MININT64) > *(gint64 *) first)
            names = g_list_insert_sorted(names, name, (GCompareFunc) strcmp);
    return names;
}

static Replay *
run_replay(const Question *question, Scenario *scenario, Variant variant, const Replay *first)
{
    Scratch *scratch = question->scratch;
    const ReplayOps *ops = scratch->engine->replay;
    RunOptions options = {question->trace->forced_level, .timeout = question->options->timeout,
                          .wanted = variant != 0 ? WANT_EVERYTHING : WANT_RESULTS};
    g_autoptr(GList) moved = variant & VARIANT_MOVED ? replay_drawn_from(first) : NULL;
    Replay *replay = g_new0(Replay, 1);
    guint slot = 0;
    gint64 now = g_get_monotonic_time();

    if (variant & VARIANT_LATER)
        g_usleep(MAX(first->ended + G_TIME_SPAN_SECOND - now, 0));

    Run *run = run_begin(scratch, scenario, &options);
    gboolean ok = run_trace(run)->error == NULL;

    for (const GList *name = moved; ok && name != NULL; name = name->next)
        ok = ops->move_sequence(scratch, name->data, slot++);
    replay->before = ok ? ops->read_sequences(scratch) : NULL;
    replay->serial = run_alone(run);
    replay->scenario = scenario;
    replay->trace = run_end(run);
    replay->ended = g_get_monotonic_time();
    replay->attempts = units_last_attempts(replay->trace);
    if (replay->before != NULL && replay->trace->error == NULL)
        replay->after = g_hash_table_size(replay->before) > 0 ? ops->read_sequences(scratch)
                                                              : g_hash_table_ref(replay->before);
    return replay;
}

const Replay *
replays_get(const Question *question, Scenario *scenario, Variant variant, const Replay *first)
{
    GHashTable *kept = question->options->replays->kept;
    gpointer key = GSIZE_TO_POINTER(digest_steps(scenario, variant));

    if (g_hash_table_contains(kept, key))
        scenario_free(scenario);
    else
        g_hash_table_insert(kept, key, run_replay(question, scenario, variant, first));
    return g_hash_table_lookup(kept, key);
}
