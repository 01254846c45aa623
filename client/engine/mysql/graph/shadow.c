/*
 * The shadow's committed rows are always the set-up's.  A trial loads only what differs from
 * them, in an XA transaction: there the server refuses a COMMIT inside a procedure, and any
 * statement that would commit by itself.
 *
 * Triggers of its own tell which rows an update matched, and hand out the automatic values that
 * the real statement got.  The scenario's code runs here under an account that has no rights in
 * the real database.
 */
#include "engine/mysql/graph/shadow.h"

#include <string.h>

#include "containers.h"
#include "status.h"

#define TRIAL_SECONDS 30
#define MATCHED "@isolate_matched"
#define NEXT_IDS "@isolate_next_%u"
#define DRAWN "@isolate_drawn"
#define MARKER "`isolate marker`"

#define BEGIN_LOAD                                                                                 \
    "SET " LOADING " = 1, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', "                \
    "time_zone = DEFAULT, foreign_key_checks = 0, sql_safe_updates = 0;"
#define END_LOAD                                                                                   \
    LOADING " = NULL, " MATCHED " = '', sql_mode = @isolate_mode, time_zone = @isolate_zone, "     \
            "foreign_key_checks = @isolate_checks, sql_safe_updates = @isolate_safe;"
#define AFTER_SETTINGS                                                                             \
    "SET @isolate_mode = @@sql_mode, @isolate_zone = @@time_zone, autocommit = 1, "                \
    "@isolate_checks = @@foreign_key_checks + 0, @isolate_safe = @@sql_safe_updates + 0;"          \
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ WRITE"

struct Shadow
{
    const MyScratch *scratch;
    Connection *connection;
    Connection *observer;
    Catalog *catalog;
    Arena *arena;
    GHashTable *effects;
    GHashTable *snapshots; /* by SQL, a gboolean */
    GHashTable *settings;
    const Settings *in_force; /* NULL if none of them is */
    gboolean built;
    const char *gap;
    GError *error;
};

static const Effect impossible;

Shadow *
shadow_new(const MyScratch *scratch, Connection *connection, Connection *observer, Catalog *catalog)
{
    Arena *arena = arena_new();
    Shadow *shadow = arena_alloc(arena, Shadow);

    *shadow =
        (Shadow){scratch, connection,         observer,           catalog,
                 arena,   arena_table(arena), arena_table(arena), .settings = arena_table(arena)};
    return shadow;
}

void
shadow_free(Shadow *shadow)
{
    g_clear_error(&shadow->error);
    arena_free(shadow->arena);
}

const char *
shadow_gap(const Shadow *shadow)
{
    return shadow->gap;
}

const GError *
shadow_error(const Shadow *shadow)
{
    return shadow->error;
}

guint
shadow_count_answers(const Shadow *shadow)
{
    return g_hash_table_size(shadow->effects);
}

guint64
shadow_digest(const Reply *reply)
{
    guint64 digest = (guint64) reply->error_number;

    ptr_array_foreach(const Result, result, reply->results)
        digest = digest_mix(digest_text(digest, result->tag), result_digest(result));
    return digest;
}

/* A new reply, which may hold an error; or NULL once the connection has failed. */
static Reply *
ask(Shadow *shadow, const char *sql)
{
    Connection *connection = shadow->connection;

    if (shadow->error != NULL ||
        !connection->ops->send(connection, &(Message){sql, .row_limit = ALL_ROWS},
                               &shadow->error) ||
        !connection_await(connection, seconds_from_now(TRIAL_SECONDS), &shadow->error))
        return NULL;
    if (connection->busy)
        return status_fail_null(&shadow->error, STATUS_NO_VERDICT,
                                "a statement ran for over %d s in the shadow database",
                                TRIAL_SECONDS);
    return g_steal_pointer(&connection->reply);
}

static gboolean
succeeded(const Reply *reply)
{
    return reply != NULL && reply->sqlstate == NULL;
}

/* Returns NULL, or the server's message. */
static const char *
attempt(Shadow *shadow, const char *sql)
{
    g_autoptr(Reply) reply = ask(shadow, sql);

    return succeeded(reply) ? NULL : reply != NULL ? arena_text(shadow->arena, reply->message) : "";
}

static void
forget_settings(Shadow *shadow)
{
    shadow->in_force = NULL;
    if (shadow->error == NULL && mysql_reset_connection(MY(shadow->connection)->mysql) != 0)
        status_fail(&shadow->error, STATUS_NO_VERDICT, "the connection was lost");
    attempt(shadow, "SET NAMES utf8mb4, autocommit = 1");
}

/* A view may need another, so those that fail are tried again while any succeeds. */
static const char *
make_objects(Shadow *shadow)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    const char *message = NULL;

    g_ptr_array_extend(left, shadow->catalog->definitions, NULL, NULL);
    for (guint before = G_MAXUINT; left->len > 0 && left->len < before;)
    {
        before = left->len;
        for (guint i = 0; i < left->len;)
        {
            const Definition *definition = left->pdata[i];
            g_autofree char *mode = g_strdup_printf("SET sql_mode = '%s'", definition->sql_mode);
            const char *failure = attempt(shadow, mode);

            if (failure == NULL && (failure = attempt(shadow, definition->sql)) == NULL)
                g_ptr_array_remove_index(left, i);
            else
            {
                message = failure;
                i++;
            }
        }
    }
    return left->len > 0 ? message : NULL;
}

static void
append_own_triggers(GString *sql, const Relation *table)
{
    g_autofree char *key = relation_key_sql(table, "NEW.");

    for (const char *const *event = NAMES("INSERT", "UPDATE"); *event != NULL; event++)
        g_string_append_printf(sql,
                               "CREATE TRIGGER `isolate %s %u` AFTER %s ON %s FOR EACH ROW "
                               "SET " MATCHED " = IF(" LOADING ", '', "
                               "CONCAT(" MATCHED ", ' %u:', %s));",
                               *event, table->index, *event, table->quoted, table->index, key);
    if (table->counter == NONE)
        return;

    const char *column = ((const Column *) table->columns->pdata[table->counter])->quoted;
    g_autofree char *ids = g_strdup_printf(NEXT_IDS, table->index);
    g_autofree char *id = g_strdup_printf("CAST(SUBSTRING_INDEX(%s, ',', 1) AS UNSIGNED)", ids);

    /* A value is used up only once its row is in, since the row may be turned away. */
    g_string_append_printf(sql,
                           "CREATE TRIGGER `isolate draw %u` BEFORE INSERT ON %s FOR EACH ROW "
                           "BEGIN IF " LOADING " IS NULL AND IFNULL(NEW.%s, 0) = 0 THEN "
                           "SET NEW.%s = %s, " DRAWN " = IF(" DRAWN ", " DRAWN
                           ", %s); END IF; END;",
                           table->index, table->quoted, column, column, id, id);
    g_string_append_printf(sql,
                           "CREATE TRIGGER `isolate use %u` AFTER INSERT ON %s FOR EACH ROW "
                           "BEGIN IF " LOADING " IS NULL AND NEW.%s = %s THEN "
                           "SET %s = IF(LOCATE(',', %s), SUBSTRING(%s, LOCATE(',', %s) + 1), "
                           "CONCAT(%s + 1)); END IF; END;",
                           table->index, table->quoted, column, id, ids, ids, ids, ids, id);
}

/* With a binary log, the server may let only an administrator make triggers. */
static const char *
make_own_triggers(Shadow *shadow)
{
    const MyScratch *scratch = shadow->scratch;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    ptr_array_foreach(const Relation, table, shadow->catalog->store.tables)
        append_own_triggers(sql, table);
    connection_execute(shadow->observer, &error, "USE %s; %s", scratch->shadow, sql->str);
    connection_execute(shadow->observer, &shadow->error, "USE %s", scratch->database);
    return error != NULL ? arena_text(shadow->arena, error->message) : NULL;
}

static const char *
make_database(Shadow *shadow)
{
    const Store *store = &shadow->catalog->store;
    const char *name = shadow->scratch->shadow;
    g_autoptr(GString) sql = g_string_new(NULL);
    g_autoptr(GPtrArray) initial = g_ptr_array_new();

    forget_settings(shadow);
    g_string_printf(sql,
                    "DROP DATABASE IF EXISTS %s; CREATE DATABASE %s COLLATE %s; USE %s;"
                    "SET foreign_key_checks = 0",
                    name, name, shadow->catalog->collation, name);

    const char *failure = attempt(shadow, sql->str);

    if (failure != NULL || (failure = make_objects(shadow)) != NULL)
        return failure;
    g_string_assign(sql, BEGIN_LOAD "CREATE TABLE " MARKER
                                    " (id int PRIMARY KEY, n int) ENGINE = InnoDB;"
                                    "INSERT INTO " MARKER " VALUES (1, 0);");
    state_append_load(store, initial, G_MAXUINT64, TRUE, sql);
    failure = attempt(shadow, sql->str);
    return failure != NULL ? failure : make_own_triggers(shadow);
}

static gboolean
build(Shadow *shadow)
{
    const char *failure = shadow->built ? NULL : make_database(shadow);

    shadow->built = TRUE;
    if (failure != NULL)
        shadow->gap =
            arena_printf(shadow->arena, "the shadow database could not be built: %s", failure);
    return shadow->gap == NULL && shadow->error == NULL;
}

/* One that fails here is passed over; if it mattered, a statement will come out otherwise. */
static void
apply(Shadow *shadow, const Settings *settings)
{
    if (settings->earlier != NULL)
        apply(shadow, settings->earlier);
    else
        forget_settings(shadow);
    attempt(shadow, settings->sql);
}

const Settings *
shadow_settings(Shadow *shadow, const Settings *earlier, const char *sql)
{
    g_autofree char *key = g_strdup_printf("%p %s", (const void *) earlier, sql);
    Settings *settings = g_hash_table_lookup(shadow->settings, key);

    if (settings != NULL)
        return settings;
    settings = arena_alloc(shadow->arena, Settings);
    *settings = (Settings){earlier, arena_text(shadow->arena, sql), LEVEL_REPEATABLE_READ};
    g_hash_table_insert(shadow->settings, arena_text(shadow->arena, key), settings);
    apply(shadow, settings);

    g_autoptr(Reply) reply = ask(shadow, shadow->scratch->is_mariadb
                                             ? "SELECT REPLACE(@@tx_isolation, '-', ' ')"
                                             : "SELECT REPLACE(@@transaction_isolation, '-', ' ')");

    if (succeeded(reply) && reply_result(reply)->rows->len > 0)
        level_parse(result_value(reply_result(reply), 0, 0), &settings->level, NULL);
    return settings;
}

/* Whatever it returns, end_trial() must follow. */
static gboolean
begin_trial(Shadow *shadow, const Trial *trial, const State *state)
{
    const Store *store = &shadow->catalog->store;
    g_autoptr(GString) sql = g_string_new(NULL);

    if (shadow->in_force != trial->settings)
    {
        apply(shadow, trial->settings);
        attempt(shadow, AFTER_SETTINGS);
        shadow->in_force = trial->settings;
    }
    g_string_printf(sql, "XA START '%s';" BEGIN_LOAD, shadow->scratch->shadow);
    state_append_load(store, state, trial->traits->reach.tables, FALSE, sql);
    g_string_append_printf(sql, "SET " DRAWN " = 0, last_insert_id = %" G_GUINT64_FORMAT ", ",
                           trial->last_id);
    if (trial->clock != NULL)
        g_string_append_printf(sql, "timestamp = %s, ", trial->clock);
    for (guint i = 0; trial->next_ids != NULL && i < store->tables->len; i++)
        if (trial->next_ids[i] != NULL)
            g_string_append_printf(sql, NEXT_IDS " = '%s', ", i, trial->next_ids[i]);

    g_autoptr(Reply) reply = ask(shadow, g_string_append(sql, END_LOAD)->str);

    return succeeded(reply);
}

static void
end_trial(Shadow *shadow)
{
    const char *name = shadow->scratch->shadow;
    g_autofree char *sql = g_strdup_printf("XA END '%s'; XA ROLLBACK '%s'", name, name);

    if (attempt(shadow, sql) != NULL)
        forget_settings(shadow);
}

static void
add_written(Effect *effect, const Store *store, TableSet tables, const State *before,
            const State *after, const char *matched)
{
    g_auto(GStrv) words = g_strsplit(matched != NULL ? matched : "", " ", -1);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);

    for (char **word = words; effect->error == 0 && *word != NULL; word++)
    {
        char *key;
        guint64 index = g_ascii_strtoull(*word, &key, 10);

        if (*key == ':' && index < store->tables->len)
            g_hash_table_add(rows, g_hash_table_lookup(
                                       ((Relation *) store->tables->pdata[index])->rows, key + 1));
    }
    ptr_array_foreach(Row, row, store->rows)
    {
        const Image *image = state_get(after, row);

        if ((tables & row->table->bit) && (image != state_get(before, row) ||
                                           (image != NULL && g_hash_table_contains(rows, row))))
            g_array_append_vals(effect->written, &(Written){row, image}, 1);
    }
}

static gboolean
read_writes(Shadow *shadow, const Trial *trial, const State *state, Effect *effect)
{
    Store *store = &shadow->catalog->store;
    TableSet tables = trial->traits->reach.tables;
    g_autoptr(GString) sql =
        g_string_new("SET time_zone = DEFAULT;"
                     "SELECT " MATCHED ", LAST_INSERT_ID(), " DRAWN " LIMIT 1;");

    store_append_queries(store, tables, sql);

    g_autoptr(Reply) reply = ask(shadow, sql->str);

    if (!succeeded(reply))
        return FALSE;
    ptr_array_foreach(const Result, result, reply->results)
        if (result->row_count > MAX_FOLLOWED_ROWS)
        {
            shadow->gap = "a table grew to over " G_STRINGIFY(MAX_FOLLOWED_ROWS) " rows";
            return FALSE;
        }

    const Result *marks = reply->results->pdata[1];
    g_autoptr(GPtrArray) after = state_read(store, tables, reply, 2);

    effect->last_id = g_ascii_strtoull(result_value(marks, 0, 1), NULL, 10);
    effect->drawn_id = g_ascii_strtoull(result_value(marks, 0, 2), NULL, 10);
    add_written(effect, store, tables, state, after, result_value(marks, 0, 0));
    return TRUE;
}

static const Effect *
run_trial(Shadow *shadow, const Trial *trial, const State *state)
{
    g_autoptr(Reply) reply = begin_trial(shadow, trial, state) ? ask(shadow, trial->sql) : NULL;
    Effect *effect = arena_alloc(shadow->arena, Effect);

    if (reply != NULL)
    {
        *effect = (Effect){TRUE,
                           reply->error_number,
                           arena_text(shadow->arena, reply->message),
                           shadow_digest(reply),
                           .written =
                               arena_keep(shadow->arena, g_array_new(FALSE, FALSE, sizeof(Written)),
                                          (GDestroyNotify) g_array_unref),
                           .last_id = trial->last_id};
        for (guint i = 0; trial->traits->ordered && i < reply->results->len; i++)
            ptr_array_foreach(const GPtrArray, row, ((Result *) reply->results->pdata[i])->rows)
                for (guint j = 0; j < row->len; j++)
                    effect->order = digest_text(effect->order, row->pdata[j]);
        if (trial->traits->reach.writes)
            effect->possible = read_writes(shadow, trial, state, effect);
    }
    end_trial(shadow);
    return effect;
}

const Effect *
shadow_try(Shadow *shadow, const Trial *trial, const State *state)
{
    const Store *store = &shadow->catalog->store;
    g_autoptr(GString) key = g_string_new(NULL);

    if (!build(shadow))
        return &impossible;
    g_string_printf(key, "%p %p %s %" G_GUINT64_FORMAT, (const void *) trial->traits,
                    (const void *) trial->settings, trial->clock != NULL ? trial->clock : "",
                    trial->last_id);
    for (guint i = 0; trial->next_ids != NULL && i < store->tables->len; i++)
        g_string_append_printf(key, " %s", trial->next_ids[i] != NULL ? trial->next_ids[i] : "");
    for (guint i = 0; i < state->len; i++)
    {
        const Row *row = store->rows->pdata[i];
        const Image *image = state->pdata[i];

        if (image != row->initial && (trial->traits->reach.tables & row->table->bit))
            g_string_append_printf(key, image != NULL ? "+%u" : "-%u", image ? image->id : i);
    }

    const Effect *effect = g_hash_table_lookup(shadow->effects, key->str);

    if (effect == NULL)
    {
        effect = run_trial(shadow, trial, state);
        g_hash_table_insert(shadow->effects, arena_text(shadow->arena, key->str),
                            (Effect *) effect);
    }
    return effect;
}

/* After the statement, another connection changes the marker.  An open snapshot hides that. */
static gboolean
hides_later_commit(Shadow *shadow, const Trial *trial, const State *state)
{
    g_autoptr(Reply) tried = begin_trial(shadow, trial, state) ? ask(shadow, trial->sql) : NULL;
    guint mark = g_hash_table_size(shadow->snapshots) + 1;
    g_autofree char *sql = g_strdup_printf("SELECT n FROM " MARKER " WHERE n = %u LIMIT 1", mark);
    g_autoptr(Reply) marked = tried != NULL && connection_execute(shadow->observer, &shadow->error,
                                                                  "UPDATE %s." MARKER " SET n = %u",
                                                                  shadow->scratch->shadow, mark)
                                  ? ask(shadow, sql)
                                  : NULL;

    end_trial(shadow);
    return succeeded(marked) && reply_result(marked)->row_count == 0;
}

gboolean
shadow_takes_snapshot(Shadow *shadow, const Trial *trial, const State *state)
{
    gpointer known;

    if (!g_hash_table_lookup_extended(shadow->snapshots, trial->sql, NULL, &known))
    {
        known = GINT_TO_POINTER(build(shadow) && hides_later_commit(shadow, trial, state));
        g_hash_table_insert(shadow->snapshots, arena_text(shadow->arena, trial->sql), known);
    }
    return GPOINTER_TO_INT(known);
}

static int
compare_rows(const void *row, const void *written)
{
    return (int) ((const Row *) row)->index - (int) ((const Written *) written)->row->index;
}

const Written *
effect_on(const Effect *effect, const Row *row)
{
    return effect->possible && effect->written->len > 0
               ? bsearch(row, effect->written->data, effect->written->len, sizeof(Written),
                         compare_rows)
               : NULL;
}
