#include "engine/mysql/graph/traits.h"

#include <string.h>

#define DDL "DDL"
#define PREPARED "a prepared statement"
#define NAMED_LOCK "a named lock beside a table"

/* The first that fits counts.  Any other statement is taken for DDL. */
static const struct
{
    const char *words;
    Verb verb;
    gboolean writes;
    const char *gap;
} openings[] = {
    {"select", VERB_DATA, FALSE, NULL},
    {"with", VERB_DATA, FALSE, NULL},
    {"table", VERB_DATA, FALSE, NULL},
    {"values", VERB_DATA, FALSE, NULL},
    {"(", VERB_DATA, FALSE, NULL},
    {"do", VERB_DATA, FALSE, NULL},
    {"insert", VERB_DATA, TRUE, NULL},
    {"replace", VERB_DATA, TRUE, NULL},
    {"update", VERB_DATA, TRUE, NULL},
    {"delete", VERB_DATA, TRUE, NULL},
    {"call", VERB_DATA, TRUE, NULL},
    {"begin not atomic", VERB_DATA, TRUE, NULL},
    {"set statement", VERB_DATA, TRUE, NULL},
    {"begin", VERB_BEGIN, FALSE, NULL},
    {"start transaction", VERB_BEGIN, FALSE, NULL},
    {"commit", VERB_COMMIT, FALSE, NULL},
    {"rollback to", VERB_ROLLBACK_TO, FALSE, NULL},
    {"rollback work to", VERB_ROLLBACK_TO, FALSE, NULL},
    {"rollback", VERB_ROLLBACK, FALSE, NULL},
    {"savepoint", VERB_SAVEPOINT, FALSE, NULL},
    {"set transaction", VERB_SET_NEXT, FALSE, NULL},
    {"set password", VERB_IDLE, FALSE, NULL},
    {"set", VERB_SET, FALSE, NULL},
    {"lock", VERB_LOCK_TABLES, FALSE, NULL},
    {"unlock", VERB_UNLOCK_TABLES, FALSE, NULL},
    {"explain analyze", VERB_IDLE, FALSE, "EXPLAIN ANALYZE"},
    {"explain", VERB_IDLE, FALSE, NULL},
    {"describe", VERB_IDLE, FALSE, NULL},
    {"desc", VERB_IDLE, FALSE, NULL},
    {"show", VERB_IDLE, FALSE, NULL},
    {"release", VERB_IDLE, FALSE, NULL},
    {"signal", VERB_IDLE, FALSE, NULL},
    {"prepare", VERB_IDLE, FALSE, NULL},
    {"deallocate", VERB_IDLE, FALSE, NULL},
    {"execute", VERB_IDLE, FALSE, PREPARED},
    {"xa", VERB_IDLE, FALSE, "an XA transaction"},
    {"handler", VERB_IDLE, FALSE, "HANDLER"},
    {"kill", VERB_IDLE, FALSE, "KILL"},
    {"use", VERB_IDLE, FALSE, "another database"},
    {";", VERB_IDLE, FALSE, NULL},
};

/* Words that count wherever they stand.  The shadow must not take the locks of a real run. */
static const struct
{
    const char *words;
    Reach reach;
} signs[] = {
    {"for update", {.locks = TRUE}},
    {"for share", {.locks = TRUE}},
    {"lock in share mode", {.locks = TRUE}},
    {"skip locked", {.skips = TRUE}},
    {"now (", {.clock = TRUE}},
    {"curdate (", {.clock = TRUE}},
    {"curtime (", {.clock = TRUE}},
    {"unix_timestamp (", {.clock = TRUE}},
    {"current_timestamp", {.clock = TRUE}},
    {"current_date", {.clock = TRUE}},
    {"current_time", {.clock = TRUE}},
    {"localtime", {.clock = TRUE}},
    {"localtimestamp", {.clock = TRUE}},
    {"utc_timestamp", {.clock = TRUE}},
    {"utc_date", {.clock = TRUE}},
    {"utc_time", {.clock = TRUE}},
    {"rand ( )", {.gap = "RAND()"}},
    {"uuid (", {.gap = "UUID()"}},
    {"uuid_short (", {.gap = "UUID_SHORT()"}},
    {"user ( )", {.gap = "USER()"}},
    {"current_user", {.gap = "CURRENT_USER()"}},
    {"database ( )", {.gap = "DATABASE()"}},
    {"connection_id (", {.gap = "CONNECTION_ID()"}},
    {"against (", {.gap = "a full-text search"}}, /* its index shows only committed rows */
    {"sysdate (", {.gap = "SYSDATE()"}},
    {"sleep (", {.gap = "SLEEP() beside a table"}},
    {"get_lock (", {.gap = NAMED_LOCK}},
    {"release_lock (", {.gap = NAMED_LOCK}},
    {"is_free_lock (", {.gap = NAMED_LOCK}},
    {"is_used_lock (", {.gap = NAMED_LOCK}},
    {"alter table", {.gap = DDL}},
    {"truncate table", {.gap = DDL}},
    {"drop table", {.gap = DDL}},
    {"create temporary table", {.gap = DDL}},
    {"execute immediate", {.gap = PREPARED}},
    {"deallocate prepare", {.gap = PREPARED}},
};

/* As token_next(), but it goes into a comment that the server runs, past its version. */
static Token
word_next(const char *text)
{
    Token token = token_next(text);

    while (g_str_has_prefix(token.start, "/*!") || g_str_has_prefix(token.start, "/*M!"))
    {
        const char *inside = strchr(token.start, '!') + 1;

        token = token_next(inside + strspn(inside, "0123456789"));
    }
    return token;
}

char *
traits_name(Token token)
{
    gsize length = token.end - token.start;
    gboolean quoted = length >= 2 && (*token.start == '`' || *token.start == '"');
    g_autoptr(GString) name = g_string_new_len(token.start + quoted, length - 2 * quoted);

    g_string_replace(name, "``", "`", 0);
    return g_utf8_strdown(name->str, -1);
}

gboolean
reach_add(Reach *reach, const Reach *more)
{
    Reach old = *reach;

    *reach = (Reach){old.tables | more->tables, old.writes || more->writes,
                     old.locks || more->locks,  old.skips || more->skips,
                     old.clock || more->clock,  old.gap != NULL ? old.gap : more->gap};
    return reach->tables != old.tables || reach->writes != old.writes ||
           reach->locks != old.locks || reach->skips != old.skips || reach->clock != old.clock ||
           reach->gap != old.gap;
}

static void
add_names(Reach *reach, const char *sql, GHashTable *objects, gboolean writes)
{
    for (Token token = word_next(sql); *token.start != '\0'; token = word_next(token.end))
    {
        g_autofree char *name = traits_name(token);
        const Object *object = g_hash_table_lookup(objects, name);

        if (object != NULL)
            reach_add(reach, writes ? &object->written : &object->read);
    }
}

Reach
reach_of(const char *sql, GHashTable *objects, gboolean writes)
{
    Reach reach = {.writes = writes};

    add_names(&reach, sql, objects, writes);
    for (Token token = word_next(sql); *token.start != '\0'; token = word_next(token.end))
    {
        if (token.start[0] == '@' && token.start[1] != '@')
            reach_add(&reach, &(Reach){.gap = "a user variable"});
        for (gsize i = 0; i < G_N_ELEMENTS(signs); i++)
            if (token_starts(token, signs[i].words))
                reach_add(&reach, &signs[i].reach);
    }
    return reach;
}

/* Where these words first stand, or an empty token.  They may be inside parentheses, or not. */
static Token
find(Token token, const char *words, gboolean inside)
{
    while (*token.start != '\0' && !token_starts(token, words))
        token = word_next((inside ? token : token_close(token)).end);
    return token;
}

static gboolean
has(const char *sql, const char *words)
{
    return *find(word_next(sql), words, TRUE).start != '\0';
}

/* After WITH, the verb follows the common table expressions. */
static gboolean
writes_after_with(Token first)
{
    const char *query = find(first, "select", FALSE).start;

    return find(first, "update", FALSE).start < query || find(first, "delete", FALSE).start < query;
}

static const char *
condition_of(Arena *arena, Token first)
{
    Token where = find(first, "where", FALSE);

    if (*where.start == '\0' || has(first.end, "select") || has(first.end, "join"))
        return NULL;

    Token start = word_next(where.end);
    const char *end = start.start;

    for (Token token = start; *token.start != '\0'; token = word_next(end))
    {
        static const char *const followers[] = {";",   "group",   "having",    "order", "limit",
                                                "for", "lock in", "returning", "into",  "window"};

        for (gsize i = 0; i < G_N_ELEMENTS(followers); i++)
            if (token_starts(token, followers[i]))
                return arena_printf(arena, "%.*s", (int) (end - start.start), start.start);
        end = token_close(token).end;
    }
    return arena_printf(arena, "%.*s", (int) (end - start.start), start.start);
}

static const char *
last_name(Arena *arena, Token token)
{
    for (Token next; *(next = word_next(token.end)).start != '\0' && *next.start != ';';)
        token = next;
    return arena_keep(arena, traits_name(token), g_free);
}

static void
describe_data(Arena *arena, Traits *traits, const char *sql, GHashTable *objects)
{
    Token first = word_next(sql);
    Reach named = {0};

    add_names(&named, sql, objects, FALSE);
    traits->named = named.tables;
    traits->reach =
        reach_of(sql, objects,
                 traits->reach.writes || (token_is(first, "with") && writes_after_with(first)));
    traits->inserts = token_is(first, "insert") || token_is(first, "replace");
    traits->ordered = has(sql, "order by");
    traits->condition = condition_of(arena, first);

    /* Whatever else it does, it cannot carry a row's value anywhere but to the client. */
    if (traits->reach.tables == 0 && named.gap == NULL)
        *traits = (Traits){.verb = VERB_IDLE};
}

Traits *
traits_of(Arena *arena, const char *sql, GHashTable *objects)
{
    Traits *traits = arena_alloc(arena, Traits);
    Token first = word_next(sql);
    gsize i = 0;

    while (i < G_N_ELEMENTS(openings) && !token_starts(first, openings[i].words))
        i++;
    *traits = i < G_N_ELEMENTS(openings)
                  ? (Traits){openings[i].verb,
                             .reach = {.writes = openings[i].writes, .gap = openings[i].gap}}
                  : (Traits){VERB_DDL, .reach.gap = DDL};

    /* Whether the server ran it depends on its version, which only the shadow would show. */
    if (first.start != token_next(sql).start && traits->verb != VERB_DATA &&
        traits->verb != VERB_SET)
        traits->reach.gap = "a comment that the server runs";

    /* The shadow repeats what sets the session, so that must be all that it does. */
    if (traits->verb == VERB_SET && (has(sql, "select") || has(sql, "(")) &&
        reach_of(sql, objects, FALSE).tables != 0)
        traits->verb = VERB_DATA;
    else if (traits->verb == VERB_SET &&
             (has(sql, "global") || has(sql, "@@global") || has(sql, "persist") ||
              has(sql, "persist_only") || reach_of(sql, objects, FALSE).gap != NULL))
        traits->verb = VERB_IDLE;

    if (traits->verb == VERB_DATA)
        describe_data(arena, traits, sql, objects);
    if (traits->verb == VERB_SAVEPOINT || traits->verb == VERB_ROLLBACK_TO)
        traits->savepoint = last_name(arena, first);
    traits->takes_snapshot = traits->verb == VERB_BEGIN && has(sql, "consistent snapshot");
    for (Level level = LEVEL_READ_UNCOMMITTED; level <= LEVEL_SERIALIZABLE; level++)
        if (traits->verb == VERB_SET_NEXT && has(sql, level_name(level)))
            traits->level = level;
    return traits;
}
