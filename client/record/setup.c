#include "record/setup.h"

#include "containers.h"
#include "sql/token.h"
#include "status.h"

/* clang-format off */

/* In each query, $1 is the pattern's fingerprint; NULL for a race, which then met no row. */
#define MET "met AS MATERIALIZED (SELECT * FROM isolate.example_rows WHERE fingerprint = $1)"
#define FIRST_USER_OID "16384"

static const char dropped_tables[] =
    "WITH " MET " SELECT string_agg(DISTINCT table_name, ', '), $2::text FROM met"
    " WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = table_oid)";

/* A row that the history does not know is taken as it is now, which may not be as it was read. */
static const char missing_rows[] =
    "WITH " MET " SELECT string_agg(DISTINCT table_name, ', '), $2::text FROM met"
    " WHERE CASE WHEN state <> 'unwritten' THEN state = 'omitted'"
    "  WHEN isolate.row_at(table_oid, location, created_by) IS NULL THEN true"
    "  ELSE currtid2(table_oid::regclass::text, location) <> location END";

/* The time zone and the application's own settings that the roles ($2, as JSON) start with. */
static const char initial_settings[] =
    "SELECT name, value, $1::text FROM (SELECT DISTINCT ON (1) lower(name), value FROM ("
    "  SELECT split_part(item, '=', 1), substr(item, strpos(item, '=') + 1),"
    "   2 * (setrole <> 0)::int + (setdatabase <> 0)::int"
    "  FROM pg_db_role_setting, unnest(setconfig) item"
    "  WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))"
    "   AND (setrole = 0 OR $2::jsonb ? pg_get_userbyid(setrole))"
    "  UNION ALL SELECT 'timezone', current_setting('timezone'), -1) s (name, value, rank)"
    "  ORDER BY 1, rank DESC, 2) s (name, value)"
    " WHERE name = 'timezone' AND value NOT IN ('UTC', 'Etc/UTC', 'GMT')"
    "  OR name LIKE '%.%' AND name NOT SIMILAR TO 'isolate(|_record|_race).%'";

/*
 * The tables that were used, whatever has one of the names ($2, as JSON), and from there whatever
 * an object depends on or consists of.  A function comes with its body.
 * Foreign keys are left out, or they would draw in the whole schema.
 */
static const char needed_objects[] =
    "WITH RECURSIVE " MET ","
    " named AS MATERIALIZED (SELECT class, oid, lower(name COLLATE \"C\") AS word FROM ("
    "   SELECT tableoid, oid, relname, relnamespace FROM pg_class"
    "     WHERE relkind IN ('r', 'p', 'v', 'm', 'S', 'c') AND relpersistence <> 't'"
    "   UNION ALL SELECT tableoid, oid, proname, pronamespace FROM pg_proc"
    "   UNION ALL SELECT tableoid, oid, typname, typnamespace FROM pg_type WHERE typrelid = 0"
    "  ) o (class, oid, name, schema)"
    "  WHERE oid >= " FIRST_USER_OID
    "  AND schema::regnamespace::text NOT IN ('isolate', 'isolate_race')),"
    " needed (class, oid) AS ("
    "  SELECT 'pg_class'::regclass::oid, table_oid FROM met"
    "  UNION SELECT class, oid FROM named JOIN json_object_keys($2::json) word USING (word)"
    "  UNION SELECT more.* FROM needed n, LATERAL ("
    "    SELECT refclassid, refobjid FROM pg_depend WHERE classid = n.class AND objid = n.oid"
    "    UNION ALL SELECT classid, objid FROM pg_depend"
    "     WHERE refclassid = n.class AND refobjid = n.oid AND deptype IN ('a', 'i')"
    "      AND classid NOT IN ('pg_policy'::regclass, 'pg_publication_rel'::regclass)"
    "      AND NOT EXISTS (SELECT FROM pg_constraint c"
    "                      WHERE c.tableoid = classid AND c.oid = objid AND contype = 'f')"
    "   ) more (class, oid) WHERE more.oid >= " FIRST_USER_OID ")"
    " SELECT class || ' ' || oid, CASE class WHEN 'pg_class'::regclass THEN oid END,"
    "  CASE class WHEN 'pg_namespace'::regclass THEN oid::regnamespace END,"
    "  (SELECT prosrc FROM pg_proc p WHERE p.tableoid = class AND p.oid = needed.oid)"
    " FROM needed ORDER BY oid";

/* From here on, $2 lists the relations that are needed. */
static const char insertions[] =
    "WITH " MET ","
    " stock AS (SELECT DISTINCT root, names, literals, always FROM met,"
    "  coalesce(pg_partition_root(table_oid), table_oid::regclass) root,"
    "  LATERAL (SELECT CASE state WHEN 'present' THEN \"values\""
    "           WHEN 'unwritten' THEN isolate.row_at(table_oid, location, created_by) END"
    "           OFFSET 0) found (texts),"
    "  LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY place),"
    "            string_agg(quote_nullable(value), ', ' ORDER BY place), bool_or(attidentity = 'a')"
    "           FROM unnest(columns, texts) WITH ORDINALITY c (name, value, place)"
    "           JOIN pg_attribute ON attrelid = root AND name IN (attname, quote_ident(attname))"
    "           WHERE attgenerated = '') line (names, literals, always)"
    "  WHERE texts IS NOT NULL AND names IS NOT NULL AND table_oid = ANY ($2::oid[]))"
    " SELECT format(E'INSERT INTO %s (%s)%s VALUES\\n    (%s);', root, names,"
    "               CASE WHEN always THEN ' OVERRIDING SYSTEM VALUE' END,"
    "               string_agg(literals, E'),\\n    (' ORDER BY literals COLLATE \"C\"))"
    " FROM stock GROUP BY root, names, always ORDER BY 1";

/* A sequence goes on from the first value that the example drew, which later steps may name. */
static const char sequence_positions[] =
    "WITH " MET
    " SELECT format('SELECT setval(%L, %s, %s);', seqrelid::regclass, coalesce(drawn, latest),"
    "               (drawn IS NULL)::text)"
    " FROM pg_sequence, LATERAL ("
    "  SELECT min(substring(\"values\"[array_position(columns, attname::text)], '^\\d+$')::numeric)"
    "  FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)"
    "   JOIN met ON attrelid IN (table_oid, pg_partition_root(table_oid)) AND state = 'absent'"
    "  WHERE classid = 'pg_class'::regclass AND objid = seqrelid) first (drawn),"
    "  pg_sequence_last_value(seqrelid) latest"
    " WHERE seqrelid = ANY ($2::oid[]) AND coalesce(drawn, latest) BETWEEN seqmin AND seqmax"
    " ORDER BY 1";

#define MAX_COPIED_ROWS "5000"

/* For each table, a query that gives its INSERT, and whether it has too many rows. */
static const char table_copiers[] =
    "SELECT format($$SELECT %L || string_agg(%s, E'),\\n    (') || ');',"
    "                count(*) > " MAX_COPIED_ROWS
    "               FROM (SELECT * FROM ONLY %s LIMIT " MAX_COPIED_ROWS " + 1) t$$,"
    "  format(E'INSERT INTO %s (%s)%s VALUES\\n    (', attrelid::regclass,"
    "         string_agg(quote_ident(attname), ', ' ORDER BY attnum),"
    "         CASE WHEN bool_or(attidentity = 'a') THEN ' OVERRIDING SYSTEM VALUE' END),"
    "  format('array_to_string(ARRAY[%s], '', '')',"
    "         string_agg(format('quote_nullable(%I)', attname), ', ' ORDER BY attnum)),"
    "  attrelid::regclass), attrelid::regclass, $1::text"
    " FROM pg_attribute JOIN pg_class t ON t.oid = attrelid AND relkind = 'r'"
    " WHERE attrelid = ANY ($2::oid[]) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
    " GROUP BY attrelid ORDER BY attrelid::regclass::text";

/* Here $2 is a race's new rows.  While it ran, its sequences were moved to ranges of their own. */
static const char raced_sequence_positions[] =
    "SELECT format('SELECT setval(%L, %s, false);', objid::regclass, min(drawn::numeric)), $1::text"
    " FROM pg_depend JOIN pg_sequence ON classid = 'pg_class'::regclass AND objid = seqrelid"
    "  JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)"
    "  JOIN pg_class t ON t.oid = attrelid"
    "  JOIN json_array_elements($2::json) new ON new->>0 IN (relname, t.oid::regclass::text,"
    "                                                  relnamespace::regnamespace || '.' || relname),"
    "  substring(split_part(', ' || (new->>1), ', ' || attname || '=', 2), '^\\d+') drawn"
    " WHERE drawn::numeric > coalesce(pg_sequence_last_value(seqrelid), 0) GROUP BY objid ORDER BY 1";

/* NOT VALID, since a row's parent is there only if the example met it. */
static const char foreign_keys[] =
    "SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s%s;', conrelid::regclass, conname,"
    "              pg_get_constraintdef(c.oid), CASE WHEN convalidated THEN ' NOT VALID' END),"
    "  $1::text"
    " FROM pg_constraint c JOIN pg_class t ON t.oid = conrelid AND relkind = 'r'"
    " WHERE contype = 'f' AND ARRAY[conrelid, confrelid] <@ $2::oid[] AND NOT EXISTS"
    "  (SELECT FROM pg_constraint p WHERE p.oid = c.conparentid AND p.conrelid = c.conrelid)"
    " ORDER BY 1";

/* clang-format on */

typedef struct Builder
{
    Scenario *scenario;
    const char *fingerprint;
    Connection *observer;
    GHashTable *objects; /* as dump.h names them */
    GString *relations;  /* an array of oids */
} Builder;

static Reply *
query(const Builder *builder, const char *sql, const char *second, GError **error)
{
    const char *texts[] = {builder->fingerprint, second};

    return connection_call(builder->observer, sql, 2, texts, error);
}

/* The query names the tables that the complaint is true of. */
static gboolean
check_tables(const Builder *builder, const char *sql, const char *complaint, GError **error)
{
    g_autoptr(Reply) reply = query(builder, sql, NULL, error);
    const char *tables = reply != NULL ? result_value(reply_result(reply), 0, 0) : NULL;

    return reply != NULL &&
           (tables == NULL || status_fail(error, STATUS_NO_VERDICT, "%s: %s", complaint, tables));
}

gboolean
setup_check_rows(const Pattern *pattern, Connection *observer, GError **error)
{
    const Builder builder = {.fingerprint = pattern->fingerprint, .observer = observer};

    return check_tables(&builder, missing_rows, "it lacks rows that were read in these tables",
                        error);
}

/* A function's body has no dependencies, so the names in it stand in for them. */
static Reply *
query_objects(const Builder *builder, json_t *names, GError **error)
{
    gsize known = json_object_size(names);
    g_autofree char *list = json_dumps(names, JSON_COMPACT);
    g_autoptr(Reply) reply = query(builder, needed_objects, list, error);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        if (result_value(reply_result(reply), i, 3) != NULL)
            token_add_names(result_value(reply_result(reply), i, 3), names);
    return json_object_size(names) > known ? query_objects(builder, names, error)
                                           : g_steal_pointer(&reply);
}

/* The application's search_path is not recorded, so every schema that is needed is put on it. */
static gboolean
find_objects(Builder *builder, GError **error)
{
    g_autoptr(json_t) names = json_object();
    g_autoptr(GString) schemas = g_string_new(NULL);
    gboolean has_functions = FALSE;

    ptr_array_foreach(const Step, step, builder->scenario->steps)
        token_add_names(step->sql.text, names);

    g_autoptr(Reply) reply = query_objects(builder, names, error);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        const char *relation = result_value(reply_result(reply), i, 1);
        const char *schema = result_value(reply_result(reply), i, 2);

        g_hash_table_add(builder->objects, g_strdup(result_value(reply_result(reply), i, 0)));
        if (relation != NULL)
            g_string_append_printf(builder->relations, ",%s", relation);
        if (schema != NULL && !g_str_equal(schema, "public"))
            g_string_append_printf(schemas, "%s, ", schema);
        has_functions |= result_value(reply_result(reply), i, 3) != NULL;
    }
    g_string_append_c(builder->relations, '}');
    if (schemas->len > 0)
        profile_add_setting(&builder->scenario->common, "search_path",
                            g_string_append(schemas, "public")->str, 0);
    if (has_functions)
        scenario_add_setup(builder->scenario, "SET check_function_bodies = off;", 0);
    return reply != NULL;
}

static gboolean
add_statements(const Builder *builder, const char *sql, const char *second, GError **error)
{
    g_autoptr(Reply) reply = query(builder, sql, second, error);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
        scenario_add_setup(builder->scenario, result_value(reply_result(reply), i, 0), 0);
    return reply != NULL;
}

static gboolean
copy_tables(const Builder *builder, GError **error)
{
    g_autoptr(Reply) copiers = query(builder, table_copiers, builder->relations->str, error);

    for (guint i = 0; copiers != NULL && i < reply_result(copiers)->rows->len; i++)
    {
        g_autoptr(Reply) copy = connection_query(builder->observer, error, "%s",
                                                 result_value(reply_result(copiers), i, 0));

        if (copy == NULL)
            return FALSE;
        if (*result_value(reply_result(copy), 0, 1) == 't')
            return status_fail(error, STATUS_NO_VERDICT,
                               "%s has more than " MAX_COPIED_ROWS " rows",
                               result_value(reply_result(copiers), i, 1));
        if (result_value(reply_result(copy), 0, 0) != NULL)
            scenario_add_setup(builder->scenario, result_value(reply_result(copy), 0, 0), 0);
    }
    return copiers != NULL;
}

static gboolean
mentions(const Sql *sql, const char *lower_name)
{
    g_autofree char *text = g_ascii_strdown(sql->text, -1);

    return strstr(text, lower_name) != NULL;
}

/* An application's setting may be a secret, so one that nothing here can read is left out. */
static gboolean
add_settings(const Builder *builder, const Pattern *pattern, GError **error)
{
    Scenario *scenario = builder->scenario;
    g_autofree char *roles = json_dumps(json_object_get(pattern->row, "roles"), 0);
    g_autoptr(Reply) reply = query(builder, initial_settings, roles, error);

    for (guint i = 0; reply != NULL && i < reply_result(reply)->rows->len; i++)
    {
        const char *name = result_value(reply_result(reply), i, 0);
        gboolean needed = strchr(name, '.') == NULL;

        ptr_array_foreach(const Step, step, scenario->steps)
            needed = needed || mentions(&step->sql, name);
        ptr_array_foreach(const Sql, sql, scenario->setup)
            needed = needed || mentions(sql, name);
        if (needed)
            profile_add_setting(&scenario->common, name, result_value(reply_result(reply), i, 1),
                                0);
    }
    return reply != NULL;
}

/* Triggers are in the second section, so they do not fire for the rows. */
gboolean
setup_add(Scenario *scenario, const Pattern *pattern, Connection *observer, const Dump *dump,
          GError **error)
{
    g_autoptr(GHashTable) objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) relations = g_string_new("{0");
    g_autofree char *new_rows = json_dumps(json_object_get(pattern->row, "new_rows"), 0);
    Builder builder = {scenario, new_rows == NULL ? pattern->fingerprint : NULL, observer, objects,
                       relations};

    return check_tables(&builder, dropped_tables, "these tables have been dropped", error) &&
           find_objects(&builder, error) &&
           dump_add_section(dump, objects, "pre-data", scenario, error) &&
           (new_rows != NULL ? copy_tables(&builder, error)
                             : add_statements(&builder, insertions, relations->str, error)) &&
           add_statements(&builder, sequence_positions, relations->str, error) &&
           (new_rows == NULL ||
            add_statements(&builder, raced_sequence_positions, new_rows, error)) &&
           dump_add_section(dump, objects, "post-data", scenario, error) &&
           add_statements(&builder, foreign_keys, relations->str, error) &&
           add_settings(&builder, pattern, error);
}
