#include "engine/mysql/graph/catalog.h"

#include "containers.h"
#include "engine/mysql/connection.h"
#include "engine/mysql/graph/lookup.h"

/* The columns of SHOW TRIGGERS. */
enum
{
    TRIGGER_NAME,
    TRIGGER_EVENT,
    TRIGGER_TABLE,
    TRIGGER_BODY,
    TRIGGER_TIMING,
    TRIGGER_MODE = 6
};

/* Whatever names the object may set off this SQL. */
typedef struct Link
{
    Object *object;
    const char *sql;
    gboolean when_read;
    gboolean when_written;
    gboolean writes;
} Link;

typedef struct Reading
{
    Catalog *catalog;
    Arena *arena;
    Connection *connection;
    GArray *links;
    GError **error;
} Reading;

/* The first result, which belongs to the reading's caller; or NULL. */
static const Result *
show(const Reading *reading, GPtrArray *replies, const char *what, const char *name)
{
    g_autofree char *quoted = name != NULL ? my_quote_name(name) : g_strdup("");
    Reply *reply = connection_query(reading->connection, reading->error, "%s %s", what, quoted);

    if (reply == NULL)
        return NULL;
    g_ptr_array_add(replies, reply);
    return reply->results->pdata[0];
}

static GPtrArray *
replies_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify) reply_free);
}

static Object *
object_named(const Reading *reading, const char *name)
{
    char *lower = arena_keep(reading->arena, g_utf8_strdown(name, -1), g_free);

    if (!g_hash_table_contains(reading->catalog->objects, lower))
        g_hash_table_insert(reading->catalog->objects, lower, arena_alloc(reading->arena, Object));
    return g_hash_table_lookup(reading->catalog->objects, lower);
}

static void
add_link(const Reading *reading, Link link)
{
    link.sql = arena_text(reading->arena, link.sql);
    g_array_append_val(reading->links, link);
}

/* Takes over the SQL. */
static void
define(const Reading *reading, char *sql, const char *sql_mode)
{
    Definition *definition = arena_alloc(reading->arena, Definition);

    *definition =
        (Definition){arena_keep(reading->arena, sql, g_free), arena_text(reading->arena, sql_mode)};
    g_ptr_array_add(reading->catalog->definitions, definition);
}

/* From the word on, which leaves out the definer. */
static const char *
from_word(const char *sql, const char *word)
{
    return token_find(token_next(sql), word).start;
}

static void
add_gap(Object *object, const char *gap)
{
    reach_add(&object->read, &(Reach){.gap = gap});
    reach_add(&object->written, &(Reach){.gap = gap});
}

/* A write to either end of a foreign key may read or write the other. */
static void
link_references(const Reading *reading, const Relation *table, const char *sql)
{
    for (const char *at = from_word(sql, "references"); *at != '\0';)
    {
        Token token = token_next(token_next(at).end);
        g_autofree char *parent = traits_name(token);
        g_autofree char *quoted = my_quote_name(parent);

        add_link(reading, (Link){object_named(reading, table->name), quoted, FALSE, TRUE, TRUE});
        add_link(reading, (Link){object_named(reading, parent), table->quoted, FALSE, TRUE, TRUE});
        at = from_word(token.end, "references");
    }
}

/* MySQL names one before the engine, and would refuse that for a partitioned table. */
static char *
without_tablespace(const char *sql)
{
    const char *end = token_close(token_next(from_word(sql, "("))).end;
    GString *text = g_string_new(from_word(end, "engine"));

    /* It also names one for each partition that is listed. */
    g_string_replace(text, " TABLESPACE = `innodb_system`", "", 0);
    g_string_prepend_len(g_string_prepend_c(text, ' '), sql, end - sql);
    return g_string_free(text, FALSE);
}

static gboolean
read_table(const Reading *reading, const char *name)
{
    g_autoptr(GPtrArray) replies = replies_new();
    const Result *created = show(reading, replies, "SHOW CREATE TABLE", name);
    const Result *columns = created ? show(reading, replies, "SHOW COLUMNS FROM", name) : NULL;

    if (columns == NULL)
        return FALSE;

    const char *sql = result_value(created, 0, 1);
    Object *object = object_named(reading, name);
    gboolean is_innodb = token_starts(token_next(from_word(sql, "engine")), "engine = innodb");
    const Relation *table =
        is_innodb ? relation_add(&reading->catalog->store, name, sql, columns) : NULL;

    define(reading, without_tablespace(sql), "");
    if (table == NULL)
    {
        add_gap(object, arena_printf(reading->arena, "the table %s, which %s", name,
                                     is_innodb ? "has no primary key" : "is not InnoDB's"));
        return TRUE;
    }

    /* Its defaults count, and the names of its columns do not. */
    Reach defaults = reach_of(sql, arena_table(reading->arena), TRUE);

    object->table = table;
    object->read.tables |= table->bit;
    defaults.tables = table->bit;
    reach_add(&object->written, &defaults);
    link_references(reading, table, sql);
    return TRUE;
}

static gboolean
read_view(const Reading *reading, const char *name)
{
    g_autoptr(GPtrArray) replies = replies_new();
    const Result *created = show(reading, replies, "SHOW CREATE VIEW", name);

    if (created == NULL)
        return FALSE;

    const char *sql = from_word(result_value(created, 0, 1), "view");

    define(reading, g_strconcat("CREATE ", sql, NULL), "");
    add_link(reading, (Link){object_named(reading, name), sql, TRUE, FALSE, FALSE});
    add_link(reading, (Link){object_named(reading, name), sql, FALSE, TRUE, TRUE});
    return TRUE;
}

static gboolean
read_tables(const Reading *reading)
{
    g_autoptr(GPtrArray) replies = replies_new();
    const Result *tables = show(reading, replies, "SHOW FULL TABLES", NULL);

    for (guint i = 0; tables != NULL && i < tables->rows->len; i++)
    {
        const char *name = result_value(tables, i, 0);
        const char *type = result_value(tables, i, 1);
        g_autofree char *kind = g_ascii_strdown(type, -1);

        if (!g_str_equal(type, "VIEW") && !g_str_equal(type, "BASE TABLE"))
            add_gap(object_named(reading, name),
                    arena_printf(reading->arena, "%s, a table of the type \"%s\"", name, kind));
        else if (!(*type == 'V' ? read_view : read_table)(reading, name))
            return FALSE;
    }
    return tables != NULL;
}

static gboolean
read_routines(const Reading *reading)
{
    g_autoptr(GPtrArray) replies = replies_new();
    const Result *routines = show(reading, replies,
                                  "SELECT routine_name, routine_type "
                                  "FROM information_schema.routines WHERE routine_schema = "
                                  "DATABASE() AND routine_type IN ('FUNCTION', 'PROCEDURE') "
                                  "ORDER BY 1, 2",
                                  NULL);

    for (guint i = 0; routines != NULL && i < routines->rows->len; i++)
    {
        const char *name = result_value(routines, i, 0);
        const char *type = result_value(routines, i, 1);
        g_autofree char *what = g_strconcat("SHOW CREATE ", type, NULL);
        const Result *created = show(reading, replies, what, name);

        if (created == NULL)
            return FALSE;
        if (result_value(created, 0, 2) == NULL)
        {
            add_gap(object_named(reading, name), "a routine whose text the server does not show");
            continue;
        }

        const char *sql = from_word(result_value(created, 0, 2), type);
        gboolean writes = FALSE;

        for (const char *const *verb = NAMES("insert", "update", "delete", "replace", "call");
             *verb != NULL; verb++)
            writes |= *from_word(sql, *verb) != '\0';
        define(reading, g_strconcat("CREATE ", sql, NULL), result_value(created, 0, 1));
        add_link(reading, (Link){object_named(reading, name), sql, TRUE, TRUE, writes});
    }
    return routines != NULL;
}

/* They come in the order in which they fire. */
static gboolean
read_triggers(const Reading *reading)
{
    g_autoptr(GPtrArray) replies = replies_new();
    const Result *triggers = show(reading, replies, "SHOW TRIGGERS", NULL);

    for (guint i = 0; triggers != NULL && i < triggers->rows->len; i++)
    {
        const char *table = result_value(triggers, i, TRIGGER_TABLE);
        const char *body = result_value(triggers, i, TRIGGER_BODY);
        g_autofree char *name = my_quote_name(result_value(triggers, i, TRIGGER_NAME));
        g_autofree char *quoted = my_quote_name(table);

        define(reading,
               g_strdup_printf("CREATE TRIGGER %s %s %s ON %s FOR EACH ROW "
                               "BEGIN IF " LOADING " IS NULL THEN %s\n; END IF; END",
                               name, result_value(triggers, i, TRIGGER_TIMING),
                               result_value(triggers, i, TRIGGER_EVENT), quoted, body),
               result_value(triggers, i, TRIGGER_MODE));
        add_link(reading, (Link){object_named(reading, table), body, FALSE, TRUE, TRUE});
        object_named(reading, table)->has_trigger = TRUE;
    }
    return triggers != NULL;
}

static void
close_over_links(const Reading *reading)
{
    for (gboolean grew = TRUE; grew;)
    {
        grew = FALSE;
        array_foreach(const Link, link, reading->links)
        {
            Reach reach = reach_of(link->sql, reading->catalog->objects, link->writes);

            grew |= link->when_read && reach_add(&link->object->read, &reach);
            grew |= link->when_written && reach_add(&link->object->written, &reach);
        }
    }
}

State *
catalog_read_rows(Catalog *catalog, Connection *connection, TableSet tables, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    store_append_queries(&catalog->store, tables, sql);
    if (sql->len == 0)
        return g_ptr_array_new();

    g_autoptr(Reply) reply = connection_query(connection, error, "%s", sql->str);

    return reply != NULL ? state_read(&catalog->store, tables, reply, 0) : NULL;
}

static gboolean
read_initial_rows(const Reading *reading)
{
    const Store *store = &reading->catalog->store;
    g_autoptr(GPtrArray) state =
        catalog_read_rows(reading->catalog, reading->connection, G_MAXUINT64, reading->error);

    if (state == NULL)
        return FALSE;
    ptr_array_foreach(Row, row, store->rows)
        row->initial = state_get(state, row);
    ptr_array_foreach(const Relation, table, store->tables)
        if (g_hash_table_size(table->rows) > MAX_FOLLOWED_ROWS)
            add_gap(object_named(reading, table->name),
                    arena_printf(reading->arena, "the table %s, which has over %d rows",
                                 table->name, MAX_FOLLOWED_ROWS));
    return TRUE;
}

Catalog *
catalog_read(Connection *connection, GError **error)
{
    g_autoptr(Catalog) catalog = g_new0(Catalog, 1);
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
    g_autoptr(GPtrArray) replies = replies_new();
    Arena *arena = arena_new();
    Reading reading = {catalog, arena, connection, links, error};

    *catalog = (Catalog){{arena, arena_array(arena), arena_array(arena), 0},
                         NULL,
                         arena_array(arena),
                         arena_table(arena),
                         arena_table(arena)};

    const Result *collation = show(&reading, replies, "SELECT @@collation_database", NULL);

    if (collation == NULL || !read_routines(&reading) || !read_tables(&reading) ||
        !read_triggers(&reading) || !read_initial_rows(&reading))
        return NULL;
    catalog->collation = arena_text(arena, result_value(collation, 0, 0));
    close_over_links(&reading);
    return g_steal_pointer(&catalog);
}

void
catalog_free(Catalog *catalog)
{
    arena_free(catalog->store.arena);
    g_free(catalog);
}

gboolean
catalogs_are_alike(const Catalog *a, const Catalog *b)
{
    gboolean alike = g_str_equal(a->collation, b->collation) &&
                     a->definitions->len == b->definitions->len &&
                     g_hash_table_size(a->objects) == g_hash_table_size(b->objects);

    for (guint i = 0; alike && i < a->definitions->len; i++)
    {
        const Definition *one = a->definitions->pdata[i];
        const Definition *other = b->definitions->pdata[i];

        alike = g_str_equal(one->sql, other->sql) && g_strcmp0(one->sql_mode, other->sql_mode) == 0;
    }
    return alike;
}

const Traits *
catalog_traits(Catalog *catalog, const char *sql)
{
    Arena *arena = catalog->store.arena;
    Traits *traits = g_hash_table_lookup(catalog->traits, sql);

    if (traits == NULL)
    {
        traits = traits_of(arena, sql, catalog->objects);
        traits->lookup = lookup_of(arena, sql, catalog->objects);
        g_hash_table_insert(catalog->traits, arena_text(arena, sql), traits);
    }
    return traits;
}
