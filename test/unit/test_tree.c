/*
 * The reduced search reaches every outcome that trying every order reaches.
 *
 * Sessions here are programs on a few shared cells, with no server.  Which cell a step
 * touches may depend on what its session has read, so conflicts differ between runs, as
 * those of SQL do.  An outcome says whose write each read saw, and who wrote each cell last.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "search/tree.h"

#define MAX_SESSIONS 4
#define MAX_LENGTH 6
#define MAX_STEPS (MAX_SESSIONS * MAX_LENGTH)
#define CELLS 4

typedef enum Action
{
    READ,
    READ_EITHER,  /* goes on to the next cell, if this one is empty */
    WRITE_UNLESS, /* likewise, but to write there */
    WRITE,
    TAKE_SNAPSHOT,
    READ_SNAPSHOT,
    LOCK,
    UNLOCK,
} Action;

typedef struct Instruction
{
    Action action;
    guint cell;
    gboolean depends; /* on the last read, which shifts the cell */
} Instruction;

typedef struct Model
{
    guint sessions;
    guint length;
    gboolean twins; /* the first two sessions are identical */
    Instruction code[MAX_SESSIONS][MAX_LENGTH];
} Model;

/* Steps are numbered by session, then by position.  A cell holds its writer's number plus 1. */
typedef struct Machine
{
    const Model *model;
    guint next[MAX_SESSIONS];
    guint8 cells[CELLS];
    guint8 snapshots[MAX_SESSIONS][CELLS];
    guint8 seen[MAX_STEPS];
    guint shift[MAX_SESSIONS];
    guint reads[MAX_STEPS]; /* a bit for each cell; a snapshot's are those later read from it */
    guint writes[MAX_STEPS];
    guint lockers[MAX_SESSIONS]; /* the holder, then those that wait */
    guint nlockers;
} Machine;

static SessionSet
runnable(const Machine *machine)
{
    SessionSet set = 0;

    for (guint i = 0; i < machine->model->sessions; i++)
        set |= machine->next[i] < machine->model->length ? SESSION_BIT(i) : 0;
    for (guint i = 1; i < machine->nlockers; i++)
        set &= ~SESSION_BIT(machine->lockers[i]);
    return set;
}

/* Returns the session whose wait the step ended, or NONE. */
static int
advance(Machine *machine, guint session)
{
    const Instruction *instruction = &machine->model->code[session][machine->next[session]];
    guint first = session * MAX_LENGTH;
    guint step = first + machine->next[session]++;
    guint cell = (instruction->cell + (instruction->depends ? machine->shift[session] : 0)) % CELLS;
    guint other = (cell + 1) % CELLS;

    switch (instruction->action)
    {
        case READ:
            machine->seen[step] = machine->cells[cell];
            machine->reads[step] = 1U << cell;
            break;
        case READ_EITHER:
            machine->seen[step] = machine->cells[machine->cells[cell] != 0 ? cell : other];
            machine->reads[step] = 1U << cell | (machine->cells[cell] != 0 ? 0 : 1U << other);
            break;
        case WRITE_UNLESS:
            machine->seen[step] = machine->cells[cell];
            machine->reads[step] = 1U << cell;
            if (machine->cells[cell] == 0)
            {
                machine->cells[other] = step + 1;
                machine->writes[step] = 1U << other;
            }
            break;
        case READ_SNAPSHOT:
            machine->seen[step] = machine->snapshots[session][cell];
            machine->reads[first] |= 1U << cell;
            break;
        case WRITE:
            machine->cells[cell] = step + 1;
            machine->writes[step] = 1U << cell;
            return NONE;
        case TAKE_SNAPSHOT:
            memcpy(machine->snapshots[session], machine->cells, CELLS);
            return NONE;
        case LOCK:
            machine->lockers[machine->nlockers++] = session;
            return NONE;
        case UNLOCK:
            memmove(machine->lockers, machine->lockers + 1, --machine->nlockers * sizeof(guint));
            return machine->nlockers > 0 ? (int) machine->lockers[0] : NONE;
    }
    machine->shift[session] = machine->seen[step] != 0;
    return NONE;
}

static guint
swap_twins(guint step)
{
    return step < 2 * MAX_LENGTH ? (step + MAX_LENGTH) % (2 * MAX_LENGTH) : step;
}

/* Of two outcomes that differ only by the twins' names, the lesser stands for both. */
static void
add_outcome(GHashTable *outcomes, const Machine *machine)
{
    guint8 plain[MAX_STEPS + CELLS];
    guint8 swapped[MAX_STEPS + CELLS];

    memcpy(plain, machine->seen, sizeof(machine->seen));
    memcpy(plain + sizeof(machine->seen), machine->cells, CELLS);
    for (guint i = 0; i < sizeof(plain); i++)
        swapped[swap_twins(i)] = plain[i] != 0 ? swap_twins(plain[i] - 1) + 1 : 0;

    gboolean swaps = machine->model->twins && memcmp(swapped, plain, sizeof(plain)) < 0;

    g_hash_table_add(outcomes, g_bytes_new(swaps ? swapped : plain, sizeof(plain)));
}

/* Returns the number of orders. */
static guint64
try_every_order(const Machine *machine, GHashTable *outcomes) /* NOLINT(misc-no-recursion) */
{
    SessionSet options = runnable(machine);
    guint64 orders = options == 0;

    if (options == 0)
        add_outcome(outcomes, machine);
    for (guint session = 0; session < machine->model->sessions; session++)
        if (options & SESSION_BIT(session))
        {
            Machine copy = *machine;

            advance(&copy, session);
            orders += try_every_order(&copy, outcomes);
        }
    return orders;
}

static Action
action_of(const Model *model, guint step)
{
    return model->code[step / MAX_LENGTH][step % MAX_LENGTH].action;
}

static char
conflict_of(const Machine *machine, guint a, guint b, const Bits *waited)
{
    Action first = action_of(machine->model, a);
    Action second = action_of(machine->model, b);

    if (a / MAX_LENGTH == b / MAX_LENGTH)
        return CONFLICT_NONE;
    if (first >= LOCK && second >= LOCK && (first == LOCK || second == LOCK))
        return first == second || bits_has(waited, a) || bits_has(waited, b) ? CONFLICT_PLAIN
                                                                             : CONFLICT_WAIT;
    if (!(machine->writes[a] & (machine->writes[b] | machine->reads[b])) &&
        !(machine->writes[b] & machine->reads[a]))
        return CONFLICT_NONE;
    return first == TAKE_SNAPSHOT || second == TAKE_SNAPSHOT ? CONFLICT_LATENT : CONFLICT_PLAIN;
}

/* Past the route's end, the hint if there is one, and then any session. */
static guint
choose(const Route *route, guint depth, SessionSet options, GRand *random)
{
    if (depth < route->choices->len)
    {
        assert_true(options & SESSION_BIT(route->choices->data[depth]));
        return route->choices->data[depth];
    }
    for (guint i = 0; i < route->hint->len; i++)
    {
        guint hint = route->hint->data[i];

        if (options & SESSION_BIT(hint))
        {
            g_byte_array_remove_index(route->hint, i);
            return hint;
        }
    }
    for (;;)
    {
        guint session = g_rand_int_range(random, 0, MAX_SESSIONS);

        if (options & SESSION_BIT(session))
            return session;
    }
}

/* Runs a route, and describes the run to the tree as the search's driver does. */
static void
execute(Machine *machine, const Route *route, gboolean twins, Execution *execution, GRand *random)
{
    SessionSet unstarted = runnable(machine);
    Bits needs[MAX_SESSIONS] = {0};
    Bits waited = {0};

    g_array_set_size(execution->choices, 0);
    g_array_set_size(execution->turns, 0);
    for (SessionSet options; (options = runnable(machine)) != 0;)
    {
        guint index = execution->turns->len;

        if (twins && (unstarted & SESSION_BIT(0)))
            options &= ~SESSION_BIT(1);

        Choice choice = {options, unstarted, choose(route, index, options, random)};
        guint step = choice.chosen * MAX_LENGTH + machine->next[choice.chosen];
        Turn turn = {index, choice.chosen, .after = needs[choice.chosen]};
        int released = advance(machine, choice.chosen);

        bits_add(&turn.steps, step);
        turn.ends_transaction = action_of(machine->model, step) == UNLOCK;
        if (action_of(machine->model, step) == LOCK && machine->nlockers > 1)
            bits_add(&waited, step);
        for (guint i = 0; turn.ends_transaction && i < machine->nlockers; i++)
            bits_add(&turn.steps,
                     machine->lockers[i] * MAX_LENGTH + machine->next[machine->lockers[i]] - 1);
        if (released != NONE)
            bits_add(&needs[released], index);
        unstarted &= ~SESSION_BIT(choice.chosen);
        g_array_append_val(execution->choices, choice);
        g_array_append_val(execution->turns, turn);
    }
    for (guint a = 0; a < MAX_STEPS; a++)
    {
        execution->origins[a] = (int) (twins ? MIN(a, swap_twins(a)) : a);
        for (guint b = 0; b < MAX_STEPS; b++)
            execution->conflicts[a * MAX_STEPS + b] = conflict_of(machine, a, b, &waited);
    }
}

/* Takes up to "workers" branches at once, and gives them back in any order.  Returns the runs. */
static guint64
search(const Model *model, const TreeOptions *options, guint workers, GHashTable *outcomes)
{
    g_autoptr(Tree) tree = tree_new(options);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(Choice));
    g_autoptr(GArray) turns = g_array_new(FALSE, FALSE, sizeof(Turn));
    char conflicts[MAX_STEPS * MAX_STEPS];
    Execution execution = {choices, turns, MAX_STEPS, conflicts};
    Route routes[MAX_SESSIONS];
    Branch *branches[MAX_SESSIONS] = {0};
    guint64 runs = 0;

    for (guint i = 0; i < workers; i++)
        routes[i] = (Route){g_byte_array_new(), g_byte_array_new()};
    for (guint taken = 0; taken > 0 || tree_pending(tree) > 0;)
    {
        guint i = workers > 1 ? g_rand_int_range(random, 0, (gint32) workers) : 0;
        Machine machine = {model};

        if (branches[i] == NULL)
        {
            branches[i] = tree_take(tree, &routes[i]);
            taken += branches[i] != NULL;
            continue;
        }
        execute(&machine, &routes[i], options->twin_of[1] == 0, &execution, random);
        add_outcome(outcomes, &machine);
        assert_int_equal(tree_return(tree, g_steal_pointer(&branches[i]), &execution), NONE);
        taken--;
        runs++;
    }
    for (guint i = 0; i < workers; i++)
    {
        g_byte_array_unref(routes[i].choices);
        g_byte_array_unref(routes[i].hint);
    }
    return runs;
}

static Model
random_model(guint32 seed)
{
    static const guint lengths[] = {[2] = 6, [3] = 3, [4] = 2};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Model model = {2 + seed % 3, lengths[2 + seed % 3], g_rand_int_range(random, 0, 4) == 0};

    for (guint session = 0; session < model.sessions; session++)
    {
        Instruction *code = model.code[session];
        gboolean has_snapshot = g_rand_boolean(random);
        gint32 lock = g_rand_int_range(random, has_snapshot, 2 * (gint32) model.length);

        for (guint i = 0; i < model.length; i++)
        {
            Action read = has_snapshot && g_rand_boolean(random) ? READ_SNAPSHOT
                          : seed % 2 == 0                        ? READ
                                          : (Action) g_rand_int_range(random, READ, WRITE);

            code[i].action = g_rand_boolean(random) ? WRITE : read;
            code[i].cell = g_rand_int_range(random, 0, CELLS);
            code[i].depends = g_rand_boolean(random);
        }
        if (has_snapshot)
            code[0].action = TAKE_SNAPSHOT;
        if (lock + 1 < (gint32) model.length)
        {
            code[lock].action = LOCK;
            code[g_rand_int_range(random, lock + 1, (gint32) model.length)].action = UNLOCK;
        }
    }
    if (model.twins)
        memcpy(model.code[1], model.code[0], sizeof(model.code[0]));
    return model;
}

static GHashTable *
outcomes_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
}

/* Returns how many orders each run stood for, on average. */
static guint64
compare_with_brute_force(guint32 seeds, gboolean reduce, guint shards, guint workers)
{
    guint64 orders = 0;
    guint64 runs = 0;

    for (guint32 seed = 0; seed < seeds; seed++)
    {
        Model model = random_model(seed);
        TreeOptions options = {reduce, 0, shards, {0, reduce && model.twins ? 0 : 1, 2, 3}};
        g_autoptr(GHashTable) expected = outcomes_new();
        g_autoptr(GHashTable) found = outcomes_new();

        orders += try_every_order(&(Machine){&model}, expected);
        for (; options.shard < shards; options.shard++)
            runs += search(&model, &options, workers, found);
        if (g_hash_table_size(found) != g_hash_table_size(expected))
            fail_msg("seed %u: %u of %u outcomes", seed, g_hash_table_size(found),
                     g_hash_table_size(expected));
    }
    if (!reduce)
        assert_int_equal(runs, orders);
    return runs > 0 ? orders / runs : 0;
}

static void
without_reduction_each_order_runs_once(void **state G_GNUC_UNUSED)
{
    compare_with_brute_force(15, FALSE, 1, 2);
}

static void
reduction_loses_no_outcome_and_saves_most_runs(void **state G_GNUC_UNUSED)
{
    assert_true(compare_with_brute_force(1800, TRUE, 1, 1) >= 20);
}

static void
runs_may_come_back_in_any_order(void **state G_GNUC_UNUSED)
{
    compare_with_brute_force(450, TRUE, 1, 4);
}

static void
shards_together_lose_no_outcome(void **state G_GNUC_UNUSED)
{
    compare_with_brute_force(150, TRUE, 2, 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_reduction_each_order_runs_once),
        cmocka_unit_test(reduction_loses_no_outcome_and_saves_most_runs),
        cmocka_unit_test(runs_may_come_back_in_any_order),
        cmocka_unit_test(shards_together_lose_no_outcome),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
