/*
 * Row locks on the reads that were stale, and other modes for the locks that deadlocked.
 */
#include "fix/derive.h"

/* Weakest first. */
typedef enum RowLock
{
    ROW_LOCK_NONE,
    ROW_LOCK_KEY_SHARE,
    ROW_LOCK_SHARE,
    ROW_LOCK_NO_KEY_UPDATE,
    ROW_LOCK_UPDATE
} RowLock;

static const char *const clauses[] = {[ROW_LOCK_KEY_SHARE] = "FOR KEY SHARE",
                                      [ROW_LOCK_SHARE] = "FOR SHARE",
                                      [ROW_LOCK_NO_KEY_UPDATE] = "FOR NO KEY UPDATE",
                                      [ROW_LOCK_UPDATE] = "FOR UPDATE"};

static RowLock
find_lock(const Use *use, Token *words)
{
    for (RowLock lock = ROW_LOCK_UPDATE;
         member_is_true(use->query, "is_locking") && lock > ROW_LOCK_NONE; lock--)
        if ((*words = outline_find(use->sql, use->query, clauses[lock])).start != NULL)
            return lock;
    return ROW_LOCK_NONE;
}

/* In the letter case of the query that it goes in. */
static const char *
spell(Subject *subject, const Use *use, const char *words)
{
    const char *first = token_next(use->sql).start;
    g_autofree char *lower = g_ascii_strdown(words, -1);

    while (*first == '(')
        first = token_next(first + 1).start;
    return subject_text(subject, "%s", g_ascii_islower(*first) ? lower : words);
}

static void
replace_lock(Recipe *recipe, const Use *use, Token words, RowLock lock)
{
    recipe_splice(recipe, use, words.start - use->sql, words.end - use->sql,
                  spell(recipe->subject, use, clauses[lock]));
}

/* The strongest thing that the step's session was seen to do to a row of the table. */
static RowLock
lock_of_writes(const Subject *subject, guint step, const json_t *table)
{
    RowLock lock = ROW_LOCK_NONE;

    ptr_array_foreach(const Trace, trace, subject->traces)
        ptr_array_foreach(const Version, version, trace->recording->versions)
        {
            int writer = evidence_step_in(subject, trace, version->step);

            if (writer != NONE && member_equals(table, "title", version->table) &&
                subject_step(subject, writer)->session == subject_step(subject, step)->session)
                lock =
                    MAX(lock, g_str_equal(version->operation, "delete") ? ROW_LOCK_UPDATE
                                                                        : ROW_LOCK_NO_KEY_UPDATE);
        }
    return lock;
}

/*
 * Two that share a row's lock and then both write it would deadlock, so any copy of the statement
 * whose session writes the table settles it for all.  FOR UPDATE would hold up foreign keys.
 */
static RowLock
lock_needed(const Subject *subject, guint step, const json_t *table)
{
    RowLock lock = ROW_LOCK_SHARE;

    for (guint i = 0; i < subject->variant->steps->len; i++)
        if (subject->shapes[i] == subject->shapes[step])
            lock = MAX(lock, lock_of_writes(subject, i, table));
    return lock == ROW_LOCK_SHARE || subject_is_referenced(subject, table) ? lock : ROW_LOCK_UPDATE;
}

const char *
row_lock_for(Subject *subject, guint step, const json_t *table)
{
    RowLock lock = MAX(lock_of_writes(subject, step, table), ROW_LOCK_NO_KEY_UPDATE);

    steps_foreach(i, subject, step, subject_span(subject, SPAN_WORK, step)->last)
    {
        g_autoptr(GArray) uses = subject_uses(subject, i, NULL, table);
        Token words;

        array_foreach(const Use, use, uses)
            lock = MAX(lock, find_lock(use, &words));
    }
    return clauses[lock];
}

const char *
row_lock_query(Subject *subject, const json_t *table, const char *alias, const char *filter,
               gboolean is_one_row, const char *lock)
{
    const json_t *key = json_array_get(json_object_get(table, "keys"), 0);
    const char *order =
        is_one_row ? NULL : subject_columns(subject, table, json_object_get(key, "columns"));
    const char *sql = subject_sql(subject, "SELECT 1 FROM %s", member_text(table, "title"));

    sql = alias != NULL ? subject_join(subject, sql, " ", alias) : sql;
    sql = filter != NULL ? subject_join(subject, sql, " WHERE ", filter) : sql;
    sql = order != NULL ? subject_join(subject, sql, " ORDER BY ", order) : sql;
    return subject_join(subject, sql, subject_text(subject, " %s", lock), "");
}

/* The server can lock only the rows that a query returns as they are. */
static gboolean
is_lockable(const Subject *subject, const json_t *query)
{
    return !intent_aggregates(subject, query, NULL) &&
           !intent_aggregates(subject, query, "count") && !member_is_true(query, "is_grouped");
}

/* It takes any one row in some state, as a worker takes a job. */
static gboolean
takes_any_row(const Use *use)
{
    const json_t *value;

    member_foreach(condition, use->query, "conditions")
    {
        const json_t *column = use_column(use, use_compares(use, condition, &value));

        if (member_equals(condition, "operator", "=") && !member_is_true(column, "is_state"))
            return FALSE;
    }
    return member_is_true(use->query, "is_limited") && member_count(use->query, "conditions") > 0;
}

/* Says whether the clause skips locked rows. */
static gboolean
lock_in_place(Recipe *recipe, const Use *use, RowLock lock, gboolean may_skip)
{
    Subject *subject = recipe->subject;
    json_int_t end = member_number(use->query, "end");
    const char *alias = member_text(use->source, "quoted_alias");
    gboolean skips = may_skip && lock > ROW_LOCK_SHARE && takes_any_row(use);
    Token words;
    RowLock held = find_lock(use, &words);
    gboolean is_alone = member_count(use->query, "sources") == 1;

    if (held != ROW_LOCK_NONE && (is_alone || !outline_find(use->sql, use->query, "of").start))
    {
        if (held < MIN(lock, ROW_LOCK_NO_KEY_UPDATE))
            replace_lock(recipe, use, words, lock);
        return FALSE;
    }

    /* OF takes no schema. */
    for (Token part = token_next(member_text(use->source, "text"));
         member_text(use->source, "quoted_alias") == NULL && *part.start != '\0';
         part = token_next(part.end))
        alias = part.start;
    recipe_splice(recipe, use, end, end,
                  subject_text(subject, " %s%s%s%s", spell(subject, use, clauses[lock]),
                               is_alone ? "" : spell(subject, use, " OF "), is_alone ? "" : alias,
                               skips ? spell(subject, use, " SKIP LOCKED") : ""));
    return skips;
}

/* A view, in which the table may be, is locked only if the table is not named. */
static gboolean
lock_read(Recipe *recipe, const Evidence *evidence, const StaleRead *read, gboolean may_skip)
{
    Subject *subject = recipe->subject;
    g_autoptr(GArray) named = subject_uses(subject, read->step, read->sql, read->table);
    g_autoptr(GArray) all = subject_uses(subject, read->step, read->sql, NULL);
    RowLock lock = lock_needed(subject, read->step, read->table);
    gboolean skips = FALSE;

    array_foreach(const Use, use, all)
    {
        if (use->table != (named->len > 0 ? read->table : NULL) ||
            !member_equals(use->query, "kind", "select"))
            continue;
        if (is_lockable(subject, use->query))
            skips |= lock_in_place(recipe, use, lock, may_skip);
        else if (read->sql == NULL && use->table != NULL)
        {
            recipe_add_before(recipe, read->step,
                              row_lock_query(subject, use->table, NULL, use_filter(subject, use),
                                             use_is_one_row(use), clauses[lock]));
            if (use_filter(subject, use) == NULL)
                recipe->rank = MAX(recipe->rank, RANK_TABLE);
        }
        else
            continue;
        recipe_enclose(recipe, read->step, &evidence->steps);
        if (read->is_phantom)
            recipe->rank = MAX(recipe->rank, RANK_ROW_FOR_PHANTOM);
    }
    return skips;
}

void
add_row_locks(Recipe *recipe, const Evidence *evidence)
{
    array_foreach(const StaleRead, read, evidence->stale_reads)
        lock_read(recipe, evidence, read, FALSE);
}

/*
 * An UPDATE that waits for a row does not run its subqueries again.  With its rows locked by
 * a statement before it, it starts after the wait.
 */
static void
lock_targets_first(Recipe *recipe, const StaleRead *read)
{
    Subject *subject = recipe->subject;
    g_autoptr(GArray) uses = subject_uses(subject, read->step, NULL, NULL);
    const Use *write = uses->len > 1 ? &g_array_index(uses, Use, 0) : NULL;
    const char *filter = NULL;

    if (write == NULL || write->table == NULL || !use_is_written(write) ||
        member_count(write->query, "sources") > 1)
        return;
    member_foreach(condition, write->query, "conditions")
        if (use_is_local(write, condition) || member_is_true(condition, "is_in"))
            filter =
                subject_join(subject, filter, " AND ", use_fragment(subject, write, condition));
    if (filter == NULL)
        return;
    recipe_add_before(
        recipe, read->step,
        row_lock_query(subject, write->table, member_text(write->source, "quoted_alias"), filter,
                       use_is_one_row(write), row_lock_for(subject, read->step, write->table)));
    recipe_enclose(recipe, read->step, NULL);
}

DERIVER(derive_row_locks)
{
    Recipe *first = derive_add(recipes, subject, "row-lock", RANK_ROW,
                               "Lock the rows in a statement before the one that changes them");
    Recipe *queue = derive_add(recipes, subject, "row-lock", RANK_ROW,
                               "Lock a row as it is picked, and skip those that are taken");
    gboolean skips = FALSE;

    array_foreach(const StaleRead, read, evidence->stale_reads)
    {
        lock_targets_first(first, read);
        skips |= lock_read(queue, evidence, read, TRUE);
    }
    queue->skips_rows = TRUE;
    if (!skips)
        g_ptr_array_remove(recipes, queue);
    add_row_locks(
        derive_add(recipes, subject, "row-lock", RANK_ROW, "Lock the rows as they are read"),
        evidence);
}

DERIVER(derive_lock_modes)
{
    if (evidence->kind != VIOLATION_DEADLOCK)
        return;

    Recipe *weaker = derive_add(recipes, subject, "weaker-lock", RANK_LOCK_MODE,
                                "Take a row lock that foreign keys can pass");
    Recipe *stronger = derive_add(recipes, subject, "stronger-lock", RANK_LOCK_MODE,
                                  "Take the row lock that the write will need");

    for (guint step = 0; step < subject->variant->steps->len; step++)
    {
        g_autoptr(GArray) uses = subject_uses(subject, step, NULL, NULL);
        Token words;

        array_foreach(const Use, use, uses)
        {
            RowLock held = find_lock(use, &words);

            if (held == ROW_LOCK_UPDATE && use->table != NULL &&
                subject_is_referenced(subject, use->table))
                replace_lock(weaker, use, words, ROW_LOCK_NO_KEY_UPDATE);
            if (held == ROW_LOCK_SHARE)
                replace_lock(stronger, use, words, ROW_LOCK_UPDATE);
        }
    }
}
