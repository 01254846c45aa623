/*
 * Dynamic partial-order reduction, with source sets and sleep sets, as in Abdulla,
 * Aronis, Jonsson and Sagonas, "Optimal Dynamic Partial Order Reduction" (2014).
 *
 * Each node is a choice.  Without reduction, every option is tried at every node.
 * With it, one is, and then for each race of the run, an option at the first turn's
 * node that leads to the two being taken the other way round.
 *
 * A branch need not repeat what its elder siblings cover.  If a run takes a turn
 * that could be moved up to become an elder sibling's, that turn was "asleep", and
 * the rest of the run adds nothing.  Conflicts are known only after a run, so this
 * is found out afterwards too.
 *
 * Some conflicts are latent: a snapshot conflicts with a commit only if a later
 * read cares.  One run cannot vouch for the others there, so such pairs are
 * remembered; and if a new one undoes an earlier verdict of "asleep", the search
 * starts over, knowing better.
 *
 * A turn may also do other things once a race is reversed, and so meet a third session.
 * If it is asleep there, no run shows that race.  So a turn that commutes with it here, but
 * has conflicted with it in any run, is taken to do so always.  If that run comes only
 * later, the search starts over.
 */
#include "search/tree.h"

#include "search/races.h"

/* Branches with fewer switches go first, until so many wait that depth first is thriftier. */
#define MAX_SWITCHES 8
#define MAX_BREADTH 20000

/* Every shard runs the same start, until it has enough branches to deal out. */
#define BRANCHES_PER_SHARD 16
#define MAX_SHARED_RUNS 200

typedef struct Node
{
    struct Node *parent;
    guint references; /* by its children and its branches */
    guint depth;
    guint8 via;       /* the parent's option that leads here */
    SessionSet elder; /* the parent's options that were tried before that one */
    Choice choice;    /* as the first run through here made it */
    SessionSet tried;
    SessionSet asleep; /* those of them that turned out to add nothing */
    guint switches;
    int last_mover;

    /* In the first run through here, so many turns of that session could have passed this one. */
    guint8 passer;
    guint8 passes;
} Node;

struct Branch
{
    Node *node; /* NULL for the first run */
    guint8 option;
    SessionSet elder;
    guint generation;
    guint nhints;
    guint8 hints[];
};

struct Tree
{
    TreeOptions options;
    GPtrArray *waiting[MAX_SWITCHES + 1]; /* stacks of Branch */
    guint64 pending;
    guint running;
    guint generation;
    guint64 runs;
    gboolean dealt;
    Pairs latent;
    Pairs assumed; /* not to conflict, by some verdict of "asleep" */
    Pairs apart;   /* likewise, by a reversal that may have been asleep */
    Pairs seen;    /* to conflict, in any run */

    /* Of the execution being taken in: */
    Order order;
    GPtrArray *path; /* its Node for each choice */
    GArray *elders;  /* and the SessionSet before its option there */
};

static void
release(Node *node)
{
    while (node != NULL && --node->references == 0)
    {
        Node *parent = node->parent;

        g_free(node);
        node = parent;
    }
}

static void
branch_free(gpointer branch)
{
    release(((Branch *) branch)->node);
    g_free(branch);
}

static guint
switches_after(const Node *node, guint option)
{
    gboolean preempts = !node->choice.at_gate && node->last_mover != NONE &&
                        node->last_mover != (int) option &&
                        (node->choice.options & SESSION_BIT(node->last_mover));

    return node->switches + (preempts ? 1 : 0);
}

static Branch *
add_branch(Tree *tree, Node *node, guint option, guint nhints)
{
    Branch *branch = g_malloc(sizeof(Branch) + nhints);
    guint rank = node != NULL && tree->pending < MAX_BREADTH ? switches_after(node, option) : 0;

    *branch = (Branch){node, option, node != NULL ? node->tried : 0, tree->generation, nhints};
    if (node != NULL)
    {
        node->references++;
        node->tried |= SESSION_BIT(option);
    }
    g_ptr_array_add(tree->waiting[MIN(rank, MAX_SWITCHES)], branch);
    tree->pending++;
    return branch;
}

static void
start_over(Tree *tree)
{
    for (guint i = 0; i <= MAX_SWITCHES; i++)
        g_ptr_array_set_size(tree->waiting[i], 0);
    tree->pending = 0;
    tree->generation++;
    tree->assumed = tree->apart = (Pairs){0};
    add_branch(tree, NULL, 0, 0);
}

Tree *
tree_new(const TreeOptions *options)
{
    Tree *tree = g_new0(Tree, 1);

    tree->options = *options;
    tree->dealt = options->shards <= 1;
    tree->path = g_ptr_array_new();
    tree->elders = g_array_new(FALSE, FALSE, sizeof(SessionSet));
    for (guint i = 0; i <= MAX_SWITCHES; i++)
        tree->waiting[i] = g_ptr_array_new_with_free_func(branch_free);
    start_over(tree);
    return tree;
}

void
tree_free(Tree *tree)
{
    for (guint i = 0; i <= MAX_SWITCHES; i++)
        g_ptr_array_unref(tree->waiting[i]);
    g_ptr_array_unref(tree->path);
    g_array_unref(tree->elders);
    g_free(tree);
}

guint64
tree_pending(const Tree *tree)
{
    return tree->pending;
}

Branch *
tree_take(Tree *tree, Route *route)
{
    guint rank = 0;

    /* The shared start must be the same in every shard, so it is run one branch at a time. */
    if (tree->pending == 0 || (!tree->dealt && tree->running > 0))
        return NULL;
    while (tree->waiting[rank]->len == 0)
        rank++;

    Branch *branch = g_ptr_array_steal_index(tree->waiting[rank], tree->waiting[rank]->len - 1);
    guint8 option = branch->option;

    tree->pending--;
    tree->running++;
    g_byte_array_set_size(route->choices, branch->node != NULL ? branch->node->depth + 1 : 0);
    for (const Node *node = branch->node; node != NULL; option = node->via, node = node->parent)
        route->choices->data[node->depth] = option;
    g_byte_array_set_size(route->hint, 0);
    g_byte_array_append(route->hint, branch->hints, branch->nhints);
    return branch;
}

static const Choice *
choice_at(const Execution *execution, guint index)
{
    return &g_array_index(execution->choices, Choice, index);
}

static const Turn *
turn_at(const Tree *tree, guint index)
{
    return &g_array_index(tree->order.execution->turns, Turn, index);
}

static Node *
node_of_turn(const Tree *tree, guint turn)
{
    return tree->path->pdata[turn_at(tree, turn)->choice];
}

/* Of identical sessions that have not started, only the first is ever an option. */
static guint
stand_in(const Tree *tree, const Choice *choice, guint session)
{
    for (guint other = 0; other < session && (choice->unstarted & SESSION_BIT(session)); other++)
        if (tree->options.twin_of[other] == tree->options.twin_of[session] &&
            (choice->unstarted & SESSION_BIT(other)))
            return other;
    return session;
}

/* Did an elder sibling take that session's turn in the place of this one? */
static gboolean
has_elder(const Tree *tree, guint turn, guint session)
{
    guint index = turn_at(tree, turn)->choice;

    return (g_array_index(tree->elders, SessionSet, index) &
            SESSION_BIT(stand_in(tree, choice_at(tree->order.execution, index), session))) != 0;
}

/* Could the turn be moved up from just before "from" to where an elder sibling took it? */
static gboolean
is_asleep(Tree *tree, guint turn, guint from)
{
    for (guint i = from; i-- > 0 && !bits_has(&tree->order.before[turn], i);)
        if (has_elder(tree, i, turn_at(tree, turn)->session))
        {
            for (; i < turn; i++)
                pairs_add_turns(&tree->assumed, tree->order.execution, i, turn);
            return TRUE;
        }
    return FALSE;
}

static gboolean
ends_at_gate(const Tree *tree, guint turn)
{
    const Execution *execution = tree->order.execution;
    guint next = turn_at(tree, turn)->choice + 1;

    return next < execution->choices->len && choice_at(execution, next)->at_gate;
}

static void
count_passes(Tree *tree, guint turn)
{
    Node *node = node_of_turn(tree, turn);
    Bits others = {0};

    for (guint i = turn; i < tree->order.count && !ends_at_gate(tree, turn); i++)
    {
        guint session = turn_at(tree, i)->session;

        if (session == turn_at(tree, turn)->session || (node->passes && session != node->passer))
            bits_add(&others, i);
        else if (bits_meet(&tree->order.before[i], &others) || ends_at_gate(tree, i))
            return;
        else
        {
            node->passer = session;
            node->passes++;
        }
    }
}

/*
 * Would the second turn of a race be asleep, once it came before the first?  This run cannot
 * tell, since what the turn does may change with the reversal.  The run that took it earlier can.
 */
static gboolean
would_sleep(Tree *tree, guint first, guint second)
{
    const Execution *execution = tree->order.execution;

    for (guint i = first; i-- > 0 && turn_at(tree, i)->session == turn_at(tree, first)->session &&
                          !pairs_has_turns(&tree->latent, execution, i, second);)
    {
        const Node *node = node_of_turn(tree, i);

        if (node->choice.chosen == turn_at(tree, second)->session &&
            node->passer == turn_at(tree, i)->session && node->passes >= first - i)
        {
            for (; i < first; i++)
                pairs_add_turns(&tree->assumed, execution, i, second);
            return TRUE;
        }
    }
    return FALSE;
}

/* Notes the turns that commute with both of a race, if its second may be asleep at its first. */
static void
note_bystanders(Tree *tree, guint first, guint second)
{
    const Bits *before = tree->order.before;
    guint session = turn_at(tree, second)->session;
    gboolean may_sleep = FALSE;

    for (guint i = first; !may_sleep && i-- > 0 && turn_at(tree, i)->session != session;)
        may_sleep = has_elder(tree, i, session);
    for (guint i = first + 1; may_sleep && i < second; i++)
        may_sleep = bits_has(&before[i], first) || !bits_has(&before[second], i);
    for (guint i = first + 1; may_sleep && i < tree->order.count; i++)
        if (i != second && !bits_has(&before[i], first) && !bits_has(&before[second], i))
            pairs_add_turns(&tree->apart, tree->order.execution, i, second);
}

static void
add_all_options(Tree *tree, Node *node)
{
    for (guint option = SCENARIO_MAX_SESSIONS; option-- > 0;)
        if (node->choice.options & ~node->tried & SESSION_BIT(option))
            add_branch(tree, node, option, 0);
}

/*
 * After the turns that reverse a race, the rest are hinted in their old order.  But
 * a turn that has now got a lock first goes on to release it, or the rest would wait.
 */
static void
add_reversal(Tree *tree, guint first, guint second, const Bits *moved, guint opening)
{
    Node *node = node_of_turn(tree, first);
    guint session = turn_at(tree, opening)->session;
    guint option = stand_in(tree, &node->choice, session);
    Branch *branch = add_branch(tree, node, option, tree->order.count - first - 1);
    gboolean holds_lock = bits_meet(&tree->order.waits[second], &tree->order.before[second]);
    Bits early = *moved;
    guint count = 0;

    for (guint i = second; holds_lock && i < tree->order.count; i++)
        if (turn_at(tree, i)->session == turn_at(tree, second)->session)
        {
            bits_add(&early, i);
            holds_lock = !turn_at(tree, i)->ends_transaction;
        }
    for (int pass = 0; pass < 2; pass++)
        for (guint i = first; i < tree->order.count; i++)
        {
            guint hint = turn_at(tree, i)->session;

            if (i != opening && bits_has(&early, i) == (pass == 0))
                branch->hints[count++] = hint == session ? option : hint == option ? session : hint;
        }
}

static void
reverse_race(Tree *tree, guint first, guint second)
{
    Node *node = node_of_turn(tree, first);
    Bits moved = {0};
    int opening = NONE;

    for (guint i = first + 1; i <= second; i++)
    {
        if (i < second && bits_has(&tree->order.before[i], first))
            continue;

        gboolean can_open = !bits_meet(&tree->order.before[i], &moved);
        guint option = stand_in(tree, &node->choice, turn_at(tree, i)->session);

        bits_add(&moved, i);
        if (!can_open)
            continue;
        if ((node->tried & SESSION_BIT(option)) ||
            (i < second ? is_asleep(tree, i, first) : would_sleep(tree, first, second)))
            return;
        if (opening == NONE && (node->choice.options & SESSION_BIT(option)))
            opening = (int) i;
    }
    if (opening != NONE)
        add_reversal(tree, first, second, &moved, opening);
    else
        add_all_options(tree, node);
}

/* Where a turn was asleep, some other session has to be tried in its place. */
static void
replace_sleeper(Tree *tree, guint turn)
{
    Node *node = node_of_turn(tree, turn);
    SessionSet seen = 0;

    for (guint i = turn; i < tree->order.count; i++)
    {
        guint session = turn_at(tree, i)->session;
        gboolean can_open = !(seen & SESSION_BIT(session));

        for (guint j = turn; j < i; j++)
            can_open &= !bits_has(&tree->order.before[i], j);
        seen |= SESSION_BIT(session);
        if (can_open && is_asleep(tree, i, turn))
        {
            node->asleep |= SESSION_BIT(stand_in(tree, &node->choice, session));
            node->tried |= node->asleep;
        }
    }

    SessionSet untried = node->choice.options & ~node->tried;

    if (node->tried == node->asleep && untried != 0)
        add_branch(tree, node, __builtin_ctzll(untried), 0);
}

/* Fills in the path as far as the branch.  Returns as tree_return() does. */
static int
follow_branch(Tree *tree, const Branch *branch, const Execution *execution, gboolean *strayed)
{
    SessionSet elder = branch->elder;
    guint option = branch->option;
    int differs = NONE;

    g_ptr_array_set_size(tree->path, (int) execution->choices->len);
    g_array_set_size(tree->elders, execution->choices->len);
    for (guint i = 0; i < tree->elders->len; i++)
        g_array_index(tree->elders, SessionSet, i) = 0;
    for (Node *node = branch->node; node != NULL; node = node->parent)
    {
        const Choice *made =
            node->depth < execution->choices->len ? choice_at(execution, node->depth) : NULL;

        if (made == NULL || made->options != node->choice.options || made->chosen != option)
            *strayed = TRUE;
        else
        {
            tree->path->pdata[node->depth] = node;
            g_array_index(tree->elders, SessionSet, node->depth) = made->at_gate ? 0 : elder;
        }
        if (made == NULL || made->options != node->choice.options ||
            made->digest != node->choice.digest)
            differs = (int) node->depth;
        elder = node->elder;
        option = node->via;
    }
    return differs;
}

/* Adds nodes for the choices from "from" up to "to".  The caller releases the last. */
static Node *
extend_path(Tree *tree, const Execution *execution, guint from, guint to)
{
    Node *last = from > 0 ? tree->path->pdata[from - 1] : NULL;

    if (last != NULL)
        last->references++;
    for (guint i = from; i < to; i++)
    {
        const Choice *choice = choice_at(execution, i);
        Node *node = g_new(Node, 1);

        *node = (Node){last,
                       1,
                       i,
                       .choice = *choice,
                       .tried = SESSION_BIT(choice->chosen),
                       .last_mover = NONE};
        if (last != NULL)
        {
            node->via = choice_at(execution, i - 1)->chosen;
            node->elder = g_array_index(tree->elders, SessionSet, i - 1);
            node->switches = switches_after(last, node->via);
            node->last_mover = last->choice.at_gate ? last->last_mover : node->via;
        }
        tree->path->pdata[i] = last = node;
        if (!tree->options.reduce || choice->at_gate)
            add_all_options(tree, node);
    }
    return last;
}

/* Calls the function for each race among the first so many turns. */
static void
for_each_race(Tree *tree, guint count, void (*function)(Tree *, guint first, guint second))
{
    for (guint second = 0; second < count; second++)
    {
        Bits races = order_races(&tree->order, second);

        bits_foreach(first, &races)
            function(tree, first, second);
    }
}

/* Orders the turns, and returns how many come before the first that is asleep. */
static guint
order_turns(Tree *tree, const Execution *execution, guint from)
{
    for (;;)
    {
        guint awake = 0;

        order_compute(&tree->order, execution, &tree->latent);
        while (awake < tree->order.count &&
               (turn_at(tree, awake)->choice + 1 < from || !is_asleep(tree, awake, awake)))
            awake++;
        for_each_race(tree, awake, note_bystanders);
        if (!pairs_add_common(&tree->latent, &tree->apart, &tree->seen))
            return awake;
    }
}

static void
take_in_reduced(Tree *tree, const Execution *execution, guint from)
{
    guint awake = order_turns(tree, execution, from);
    guint to =
        awake < tree->order.count ? turn_at(tree, awake)->choice + 1 : execution->choices->len;
    Node *last = extend_path(tree, execution, from, to);

    for (guint turn = 0; turn < awake; turn++)
        if (turn_at(tree, turn)->choice >= from)
            count_passes(tree, turn);
    if (awake < tree->order.count)
        replace_sleeper(tree, awake);
    for_each_race(tree, awake, reverse_race);
    release(last);
}

/* Returns FALSE if the search has had to start over. */
static gboolean
learn(Tree *tree, const Execution *execution)
{
    g_autofree Pairs *news = g_new0(Pairs, 1);

    pairs_add_conflicts(&tree->seen, execution);

    /* What other shards have assumed is not known, so this one then covers for them all. */
    gboolean is_refuted =
        pairs_learn(&tree->latent, execution, news) &&
        (pairs_meet(news, &tree->assumed) || (tree->dealt && tree->options.shards > 1));

    if (!pairs_add_common(&tree->latent, &tree->apart, &tree->seen) && !is_refuted)
        return TRUE;
    if (tree->dealt)
        tree->options.shards = 1;
    start_over(tree);
    return FALSE;
}

static void
deal_if_ready(Tree *tree)
{
    guint shards = tree->options.shards;
    guint index = 0;

    if (tree->dealt ||
        tree->pending < (tree->runs < MAX_SHARED_RUNS ? BRANCHES_PER_SHARD : 1) * (guint64) shards)
        return;
    tree->dealt = TRUE;
    for (guint rank = 0; rank <= MAX_SWITCHES; rank++)
        for (guint i = tree->waiting[rank]->len; i-- > 0;)
            if (index++ % shards != tree->options.shard)
            {
                g_ptr_array_remove_index(tree->waiting[rank], i);
                tree->pending--;
            }
}

int
tree_return(Tree *tree, Branch *branch, const Execution *execution)
{
    gboolean strayed = FALSE;
    int differs = execution != NULL ? follow_branch(tree, branch, execution, &strayed) : NONE;
    guint from = branch->node != NULL ? branch->node->depth + 1 : 0;

    if (execution != NULL && !strayed && !tree->options.reduce)
        release(extend_path(tree, execution, from, execution->choices->len));
    else if (execution != NULL && !strayed && learn(tree, execution) &&
             branch->generation == tree->generation)
        take_in_reduced(tree, execution, from);
    branch_free(branch);
    tree->running--;
    tree->runs++;
    deal_if_ready(tree);
    return differs;
}
