/*
 * PL/pgSQL has no parse tree to offer, but its code can reach a trigger's row only through the
 * names NEW and OLD.  So we look for those among the tokens from the server's lexer, which
 * PL/pgSQL uses too.  Two uses are known to feel nothing: "RETURN NEW;", and "NEW.column :=" at
 * the start of a statement.  Any other feels the column that it names, or else all of them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "parser/scanner.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "capture/cause.h"
#include "common/protocol.h"
#include "search/trigger.h"

/* parser/scanner.h promises these numbers. */
#define TOKEN_IDENT 258
#define TOKEN_UIDENT 259
#define TOKEN_COLON_EQUALS 270

typedef struct Token
{
    int kind;
    const char *word; /* empty unless it is a name or a keyword */
} Token;

static List *
tokens_of(const char *source)
{
    static const ScanKeywordList no_keywords = {0};
    core_yy_extra_type extra;
    core_yyscan_t scanner = scanner_init(source, &extra, &no_keywords, NULL);
    core_YYSTYPE value;
    YYLTYPE location;
    List *tokens = NIL;

    extra.escape_string_warning = false;
    for (int kind; (kind = core_yylex(&value, &location, scanner)) != 0;)
    {
        Token *token = palloc(sizeof(Token));

        *token = (Token){kind, kind == TOKEN_IDENT ? value.str : ""};
        tokens = lappend(tokens, token);
    }
    scanner_finish(scanner);
    return tokens;
}

static Token
token_at(const List *tokens, int i)
{
    return i >= 0 && i < list_length(tokens) ? *(Token *) list_nth(tokens, i) : (Token){0, ""};
}

static bool
is_word(const List *tokens, int i, const char *word)
{
    return strcmp(token_at(tokens, i).word, word) == 0;
}

static bool
is_row(const List *tokens, int i)
{
    return is_word(tokens, i, "new") || is_word(tokens, i, "old");
}

static bool
is_field(const List *tokens, int i)
{
    return is_row(tokens, i) && token_at(tokens, i + 1).kind == '.' &&
           token_at(tokens, i + 2).kind == TOKEN_IDENT;
}

static bool
may_assign(const List *tokens, int i)
{
    int next = token_at(tokens, i + 3).kind;

    return is_field(tokens, i) && (next == TOKEN_COLON_EQUALS || next == '=');
}

/* After a CASE, THEN and ELSE may be within an expression. */
static bool
begins_statement(const List *tokens, int i, bool after_case)
{
    return token_at(tokens, i - 1).kind == ';' || is_word(tokens, i - 1, "begin") ||
           (!after_case && (is_word(tokens, i - 1, "then") || is_word(tokens, i - 1, "else")));
}

/* NULL unless it is a trigger function in PL/pgSQL. */
static char *
source_of(Oid function)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    char *source = NULL;
    bool isnull;

    if (!tuple)
        return NULL;

    const FormData_pg_proc *proc = (Form_pg_proc) GETSTRUCT(tuple);

    if (proc->prorettype == TRIGGEROID &&
        strcmp(get_language_name(proc->prolang, false), "plpgsql") == 0)
        source = TextDatumGetCString(SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull));
    ReleaseSysCache(tuple);
    return source;
}

char *
trigger_place_of(Oid function, const char *column)
{
    const char *source = source_of(function);
    const List *tokens = source ? tokens_of(source) : NIL;
    bool is_felt = !source;
    bool is_assigned = false;
    bool after_case = false;

    for (int i = 0; i < list_length(tokens); i++)
    {
        after_case |= is_word(tokens, i, "case");
        if (!is_field(tokens, i))
            is_felt |= token_at(tokens, i).kind == TOKEN_UIDENT ||
                       (is_row(tokens, i) &&
                        !(is_word(tokens, i - 1, "return") && token_at(tokens, i + 1).kind == ';'));
        else if (is_word(tokens, i + 2, column))
        {
            is_assigned = true;
            is_felt |= !may_assign(tokens, i) || !begins_statement(tokens, i, after_case);
        }
    }
    if (is_felt)
        return psprintf("%c", PLACE_FELT);
    return is_assigned ? psprintf("%c%u", PLACE_FIELD,
                                  hash_bytes((const unsigned char *) column, (int) strlen(column)))
                       : NULL;
}

/* The planner is given an assignment whole, with its target. */
char *
trigger_target_of(const char *source)
{
    Oid function = cause_running_function();
    const List *tokens = source && source_of(function) ? tokens_of(source) : NIL;

    return may_assign(tokens, 0) ? trigger_place_of(function, token_at(tokens, 2).word) : NULL;
}
