/*
 * spec_lexer.h
 *    Cuts the text of a .spec file into tokens.
 */
#ifndef ISOLATE_SCENARIO_SPEC_LEXER_H
#define ISOLATE_SCENARIO_SPEC_LEXER_H

#include <glib.h>

typedef enum SpecToken
{
    SPEC_END,
    SPEC_WORD,   /* a keyword or a name */
    SPEC_QUOTED, /* a name in double quotes */
    SPEC_BLOCK,  /* SQL in braces */
    SPEC_NUMBER,
    SPEC_SIGN /* one of ( ) , and * */
} SpecToken;

/* Start with the text as rest, a rest_line of 1 and an empty value, which the caller frees. */
typedef struct SpecLexer
{
    const char *rest;
    int rest_line;
    SpecToken token;
    GString *value; /* without its quotes or braces */
    int line;       /* on which the token starts */
} SpecLexer;

/* Moves to the next token.  After a failure too, the line is that token's. */
extern gboolean spec_lexer_next(SpecLexer *lexer, GError **error);

#endif
