/*
 * Each session draws from sequences of its own, which depend on the seed and its name alone.
 * So what a step draws does not depend on the order of the sessions, and a counterexample
 * needs only the seed to draw the same again.
 *
 * An extension's generators, such as uuid-ossp's and pgcrypto's, are out of reach.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "utils/fmgrprotos.h"
#include "utils/fmgrtab.h"
#include "utils/guc.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "common/protocol.h"
#include "log/recording.h"
#include "search/builtin.h"
#include "search/clock.h"
#include "search/seed.h"

static post_parse_analyze_hook_type previous_analyze;

static int seed;
static int seed_in_use; /* 0 while draws are truly random */
static uint64 round_in_use;
static pg_prng_state uuids;
static PGFunction next_uuidv7;

static void
start_sequences(uint64 start)
{
    pg_prng_seed(&uuids, start);
    DirectFunctionCall1(setseed, Float8GetDatum(pg_prng_double(&uuids)));

    /* array_shuffle(), TABLESAMPLE and ANALYZE draw from this one. */
    pg_prng_seed(&pg_global_prng_state, pg_prng_uint64(&uuids));
}

/* Starts the sequences afresh if a new run has begun. */
static void
catch_up(void)
{
    int wanted = seed == 0 && clock_is_on() ? SEARCH_SEED : seed;
    uint64 round = recording_is_searched() ? recording->round : 0;

    if (IsParallelWorker() || (wanted == seed_in_use && round == round_in_use))
        return;

    const char *session = GetConfigOption("isolate.session", false, false);
    const char *name = *session ? session : application_name;

    start_sequences(
        wanted != 0 ? hash_bytes_extended((const unsigned char *) name, (int) strlen(name), wanted)
                    : (uint64) GetCurrentTimestamp() * MyProcPid);
    seed_in_use = wanted;
    round_in_use = round;
}

static void
on_analyze(ParseState *state, Query *query, JumbleState *jumble)
{
    catch_up();
    if (previous_analyze)
        previous_analyze(state, query, jumble);
}

static Datum
make_uuid(int version, uint64 high)
{
    pg_uuid_t *uuid = palloc(sizeof(pg_uuid_t));
    uint64 low = pg_prng_uint64(&uuids);

    high = (high & ~UINT64CONST(0xF000)) | (uint64) version << 12;
    low = low >> 2 | UINT64CONST(1) << 63; /* the variant */
    for (int i = 0; i < UUID_LEN; i++)
        uuid->data[i] = (unsigned char) ((i < 8 ? high : low) >> (56 - i % 8 * 8));
    return UUIDPGetDatum(uuid);
}

static Datum
on_uuidv4(PG_FUNCTION_ARGS)
{
    return seed_in_use != 0 ? make_uuid(4, pg_prng_uint64(&uuids)) : gen_random_uuid(fcinfo);
}

/* It starts with the milliseconds since 1970, and has their fraction after the version. */
static Datum
on_uuidv7(PG_FUNCTION_ARGS)
{
    if (!clock_is_on())
        return next_uuidv7(fcinfo);

    uint64 microseconds = clock_read() - time_t_to_timestamptz(0);

    return make_uuid(7, microseconds / 1000 << 16 | microseconds % 1000 * 4096 / 1000);
}

void
seed_install(void)
{
    previous_analyze = post_parse_analyze_hook;
    post_parse_analyze_hook = on_analyze;

    /* Not by oid, since servers differ in which they have. */
    for (int i = 0; i < fmgr_nbuiltins; i++)
        if (fmgr_builtins[i].func == gen_random_uuid)
            builtin_replace(fmgr_builtins[i].foid, on_uuidv4);
        else if (fmgr_builtins[i].nargs == 0 && strcmp(fmgr_builtins[i].funcName, "uuidv7") == 0)
            next_uuidv7 = builtin_replace(fmgr_builtins[i].foid, on_uuidv7);
}

/* Each run that sets the seed starts afresh, even in a backend that has had the same seed. */
static void
restart(int value, void *unused)
{
    if (value != 0)
        round_in_use = PG_UINT64_MAX;
}

void
seed_init(void)
{
    DefineCustomIntVariable(SEED_SETTING, "Makes a scenario's random() and new uuids repeat.",
                            "It has no effect outside the isolate client's scratch databases.",
                            &seed, 0, 0, INT_MAX, PGC_USERSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE,
                            NULL, restart, NULL);
}
