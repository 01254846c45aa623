/*
 * A session takes the first list that is set: for its role in this database, for its role,
 * for this database, for all roles, for the server.  So the library is added for the database,
 * and for each role whose own list would override that; in this database alone.  For
 * the whole server, it is added for all roles, and to every list that would override that.
 *
 * A list is set with FROM CURRENT, which keeps its text.  As a literal it would be quoted
 * into one library's name.
 */
#include "record/preload.h"

/* clang-format off */

/*
 * $1 is true for the whole server.  "scope" has each place that may need a list: "target" is what
 * follows ALTER there.  "inherited" has every database's lists, as they were before any follower.
 */
#define WITH_SETTINGS \
    "WITH place AS (SELECT CASE WHEN $1 THEN 0 ELSE oid END AS database," \
    "                      'isolate_record.preload' || CASE WHEN $1 THEN '_all' ELSE '' END AS copy" \
    "               FROM pg_database WHERE datname = current_database())," \
    "setting AS (" \
    "  SELECT setdatabase AS database, setrole AS role, split_part(item, '=', 1) AS name," \
    "         substr(item, strpos(item, '=') + 1) AS value" \
    "  FROM pg_db_role_setting, unnest(setconfig) item)," \
    "list AS (SELECT * FROM setting WHERE name = 'session_preload_libraries')," \
    "inherited AS (" \
    "  SELECT l.role, CASE WHEN c.value IS NULL THEN l.value ELSE c.value::json->>'old' END AS value" \
    "  FROM list l LEFT JOIN setting c ON (c.database, c.role) = (0, l.role)" \
    "   AND c.name = 'isolate_record.preload_all' WHERE l.database = 0 AND NOT $1)," \
    "scope AS (" \
    "  SELECT database, role, list.value AS own, (SELECT copy FROM place)," \
    "         concat('ROLE ', CASE role WHEN 0 THEN 'ALL' ELSE role::regrole::text END," \
    "                ' IN DATABASE ' || quote_ident(datname)) AS target" \
    "  FROM (SELECT CASE WHEN $1 THEN s.database ELSE p.database END, role FROM setting s, place p" \
    "         WHERE $1 OR s.database IN (0, p.database)" \
    "        UNION SELECT database, 0 FROM place) places (database, role)" \
    "   LEFT JOIN list USING (database, role) LEFT JOIN pg_database d ON d.oid = database)"

#define SET_LIST(value) \
    "format('SELECT set_config(''session_preload_libraries'', %L, true);" \
    " ALTER %s SET session_preload_libraries FROM CURRENT;', " value ", target)"

#define NAMES_LIBRARY "'(^|,)\\s*\"?([^,]*/)?isolate(\\.so|\\.dylib)?\"?\\s*(,|$)'"

/* Where this session's own value hides the server's, the files still have it. */
#define SERVER_LIST \
    "(SELECT CASE WHEN source IN ('default', 'configuration file', 'command line')" \
    "        THEN s.setting ELSE (SELECT f.setting FROM pg_file_settings f" \
    "                             WHERE lower(f.name) = s.name ORDER BY seqno DESC LIMIT 1) END" \
    " FROM pg_settings s WHERE name = 'session_preload_libraries')"

static const char plan_addition[] =
    WITH_SETTINGS
    "SELECT " SET_LIST("new") " || format('ALTER %s SET %s = %L;', target, copy,"
    "                                     json_build_object('old', own, 'new', new))"
    " FROM scope,"
    "  coalesce(own, (SELECT value FROM inherited i WHERE i.role = scope.role),"
    "           CASE WHEN role = 0 AND database IN (SELECT database FROM place)"
    "           THEN coalesce(" SERVER_LIST ", '') END) old,"
    "  concat_ws(', ', nullif(trim(old), ''), 'isolate') new"
    " WHERE old !~ " NAMES_LIBRARY
    "   AND current_setting('shared_preload_libraries') !~ " NAMES_LIBRARY;

/* A list that someone has changed meanwhile keeps the change, and only loses the library. */
static const char plan_restoration[] =
    WITH_SETTINGS
    "SELECT CASE WHEN old IS NULL THEN format('ALTER %s RESET session_preload_libraries;', target)"
    "       ELSE " SET_LIST("old") " END || format('ALTER %s RESET %s;', target, copy)"
    " FROM scope JOIN setting kept USING (database, role),"
    "  coalesce(CASE own WHEN kept.value::json->>'new' THEN kept.value::json->>'old'"
    "           ELSE trim(regexp_replace(own, " NAMES_LIBRARY ", ','), ', ') END) old"
    " WHERE kept.name = copy";

/* clang-format on */

/* Runs the SQL that the query returns, as one transaction. */
static gboolean
carry_out(Connection *observer, const char *plan, PreloadScope scope, gboolean *acted,
          GError **error)
{
    const char *everywhere = scope == PRELOAD_SERVER ? "true" : "false";
    g_autoptr(Reply) reply = connection_call(observer, plan, 1, &everywhere, error);
    g_autoptr(GString) sql = g_string_new(NULL);

    if (reply == NULL)
        return FALSE;
    for (guint i = 0; i < reply_result(reply)->rows->len; i++)
        g_string_append(sql, result_value(reply_result(reply), i, 0));
    *acted = sql->len > 0;
    return !*acted || connection_execute(observer, error, "%s", sql->str);
}

gboolean
preload_add(Connection *observer, PreloadScope scope, GError **error)
{
    gboolean added;

    return carry_out(observer, plan_addition, scope, &added, error);
}

gboolean
preload_restore(Connection *observer, PreloadScope scope, gboolean *restored, GError **error)
{
    return carry_out(observer, plan_restoration, scope, restored, error);
}
