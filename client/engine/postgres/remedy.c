/*
 * What "isolate fix" asks of PostgreSQL: the parser's outline of SQL, and the catalogs.
 */
#include "engine/postgres/connection.h"
#include "engine/postgres/scratch.h"

/* Statements, an expression of PL/pgSQL, and an assignment; see extension/api/outline.c. */
static const char *const forms[] = {"0", "1", "2"};

#define COLUMN_NAMES(table, numbers)                                                               \
    "(SELECT json_agg(attname ORDER BY place) FROM unnest(" numbers                                \
    ") WITH ORDINALITY k(num, place)"                                                              \
    " JOIN pg_attribute ON (attrelid, attnum) = (" table ", num))"

#define TABLE_NAME(table)                                                                          \
    "(SELECT concat(nullif(relnamespace::regnamespace::text, 'public') || '.',"                    \
    " quote_ident(relname)) FROM pg_class WHERE oid = " table ")"

/* clang-format off */
static const char schema_sql[] =
    "SET LOCAL search_path = pg_catalog, public;"
    "WITH own AS (SELECT attrelid AS rel, attnum AS num FROM pg_attribute"
    "  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid >= 16384"
    "  AND (attidentity <> '' OR starts_with(pg_get_expr(adbin, adrelid), 'nextval('))),"
    " drawn AS MATERIALIZED (SELECT *, own::text AS source FROM own UNION SELECT conrelid,"
    "  conkey[1], own::text FROM pg_constraint JOIN own ON (confrelid, confkey[1]) = (rel, num))"
    " SELECT json_build_object("
    " 'aggregates', (SELECT json_object_agg(proname, true) FROM pg_proc WHERE prokind IN ('a', 'w')),"
    " 'tables', (SELECT json_agg(json_build_object("
    "  'title', " TABLE_NAME("c.oid") ", 'name', relname, 'schema', nspname,"
    "  'place', 'c' || hashname(relname),"
    "  'columns', (SELECT json_agg(json_build_object('name', attname, 'number', attnum,"
    "    'quoted', quote_ident(attname), 'type', typname, 'is_number', typcategory = 'N',"
    "    'is_nullable', NOT attnotnull, 'draws', (attrelid, attnum) IN (TABLE own),"
    "    'drawn_in', (SELECT min(source) FROM drawn WHERE (rel, num) = (attrelid, attnum)),"
    "    'is_state', typcategory IN ('B', 'E') OR attname IN ('state', 'status')"
    "     OR (typcategory = 'S' AND (atthasdef OR EXISTS (SELECT FROM pg_constraint"
    "      WHERE conrelid = c.oid AND contype = 'c' AND conkey = ARRAY[attnum]))))"
    "    ORDER BY attnum) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
    "   WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),"
    "  'keys', (SELECT json_agg(json_build_object('is_primary', indisprimary,"
    "    'name', (SELECT relname FROM pg_class WHERE oid = indexrelid),"
    "    'is_plain', indisunique AND indexprs IS NULL,"
    "    'predicate', pg_get_expr(indpred, indrelid, true),"
    "    'columns', " COLUMN_NAMES("c.oid", "indkey[0:indnkeyatts - 1]") ")"
    "    ORDER BY indisprimary DESC, indexrelid)"
    "   FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)),"
    "  'references', (SELECT json_agg(json_build_object('parent', " TABLE_NAME("confrelid") ","
    "    'columns', " COLUMN_NAMES("conrelid", "conkey") ","
    "    'parent_columns', " COLUMN_NAMES("confrelid", "confkey") ") ORDER BY f.oid)"
    "   FROM pg_constraint f WHERE conrelid = c.oid AND contype = 'f'))"
    "  ORDER BY nspname <> 'public', relname)"
    "  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    "  WHERE c.oid >= 16384 AND relkind IN ('r', 'p') AND nspname <> 'isolate'))";

static const char objects_sql[] =
    "WITH rel AS (SELECT oid, relname, relkind FROM pg_class WHERE oid >= 16384"
    "  AND relkind <> 't' AND relpersistence <> 't' AND relname <> $1"
    "  AND relnamespace NOT IN ('isolate'::regnamespace, 'pg_toast'::regnamespace))"
    " SELECT md5(coalesce(string_agg(line, ',' ORDER BY line), '')) FROM ("
    "  SELECT concat_ws(' ', relname, relkind, indisvalid, indisunique, indkey) FROM rel"
    "   LEFT JOIN pg_index ON indexrelid = oid"
    "  UNION ALL SELECT concat_ws(' ', relname, attname, format_type(atttypid, atttypmod),"
    "   attnotnull, atthasdef) FROM rel JOIN pg_attribute ON attrelid = oid"
    "   WHERE attnum > 0 AND NOT attisdropped"
    "  UNION ALL SELECT concat_ws(' ', relname, conname, contype, convalidated) FROM rel"
    "   JOIN pg_constraint ON conrelid = rel.oid WHERE conname <> $1"
    "  UNION ALL SELECT concat_ws(' ', relname, tgname, tgenabled) FROM rel"
    "   JOIN pg_trigger ON tgrelid = rel.oid WHERE NOT tgisinternal"
    "  UNION ALL SELECT concat_ws(' ', relname, 'detaching') FROM rel"
    "   JOIN pg_inherits ON inhrelid = oid WHERE inhdetachpending"
    "  UNION ALL SELECT enumlabel FROM pg_enum"
    "  UNION ALL SELECT proname FROM pg_proc WHERE oid >= 16384"
    "   AND pronamespace <> 'isolate'::regnamespace AND probin IS NULL) object (line)";
/* clang-format on */

static json_t *
json_in(const Reply *reply)
{
    return reply != NULL ? json_loads(result_value(reply_result(reply), 0, 0), 0, NULL) : NULL;
}

static json_t *
parse(Scratch *scratch, const char *sql)
{
    g_autoptr(Reply) reply = NULL;

    for (gsize i = 0; reply == NULL && i < G_N_ELEMENTS(forms); i++)
        reply = connection_call(scratch->observer, "SELECT isolate.parse_outline($1, $2)", 2,
                                (const char *[]){sql, forms[i]}, NULL);
    return json_in(reply);
}

static json_t *
read_schema(Scratch *scratch)
{
    g_autoptr(Reply) reply = connection_query(scratch->observer, NULL, "%s", schema_sql);

    return json_in(reply);
}

static guint64
digest_objects(Scratch *scratch, const char *except)
{
    g_autoptr(Reply) reply = connection_call(scratch->observer, objects_sql, 1, &except, NULL);

    return digest_text(0, reply != NULL ? result_value(reply_result(reply), 0, 0) : NULL);
}

const RemedyOps postgres_remedy = {parse, read_schema, digest_objects};
