/*
 * token.h
 *    Walks SQL a token at a time, past white space and comments.  split.h finds
 *    whole statements; this is for finding the words inside one.
 */
#ifndef ISOLATE_SQL_TOKEN_H
#define ISOLATE_SQL_TOKEN_H

#include <glib.h>
#include <jansson.h>

/* A word, anything in quotes, a :variable, or one other character.  It is empty at the end. */
typedef struct Token
{
    const char *start;
    const char *end;
} Token;

extern Token token_next(const char *text);

#define token_foreach(token, sql)                                                                  \
    for (Token token = token_next(sql); *(token).start != '\0'; (token) = token_next((token).end))

/* In any letter case. */
extern gboolean token_is(Token token, const char *word);

/* A comment is a token only if MySQL runs what it holds. */
extern gboolean token_is_comment(Token token);

/* Whether the tokens from this one on are these words, given with a space between each two. */
extern gboolean token_starts(Token token, const char *words);

/* The first token from this one on that is the word; else the empty one at the end. */
extern Token token_find(Token token, const char *word);

/* The parenthesis that closes this one; any other token is returned as it is. */
extern Token token_close(Token token);

/*
 * Whether the SQL has the name among its tokens, in any letter case.  A string may hold more
 * SQL, as a function's body does, so the tokens inside quotes count too.  Comments do not.
 */
extern gboolean token_has_name(const char *sql, const char *name);

/* Adds a member for each such name that the SQL may have, unquoted and with A to Z in lower case.
 */
extern void token_add_names(const char *sql, json_t *names);

/* The last "--" comment, or NULL; and whether it would swallow what is added to the text. */
extern const char *token_last_comment(const char *sql);
extern gboolean token_ends_in_comment(const char *sql);

/* A new copy without psql's commands, each of which runs from a backslash to the line's end. */
extern char *token_drop_commands(const char *sql);

#endif
