/*
 * piece.h
 *    The spans into which SQL text is split.
 */
#ifndef ISOLATE_SQL_PIECE_H
#define ISOLATE_SQL_PIECE_H

#include <glib.h>

typedef enum PieceKind
{
    PIECE_STATEMENT,     /* from its first token through its semicolon */
    PIECE_COMMENT,       /* between statements; the text after the dashes */
    PIECE_INNER_COMMENT, /* where a statement could have ended, had it a semicolon */
    PIECE_UNFINISHED,    /* a last statement that lacks only its semicolon */
    PIECE_VARIABLE       /* :name or :'name' */
} PieceKind;

typedef struct Piece
{
    PieceKind kind;
    const char *start;
    const char *end;
    int line;
    int end_line;
} Piece;

#endif
