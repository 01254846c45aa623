/*
 * document.h
 *    A YAML text as a tree that knows its lines, with aliases and "<<" resolved.
 *
 * However the text uses aliases, a walk over the whole tree meets a bounded number
 * of nodes and bytes.  A document owns its nodes.
 */
#ifndef ISOLATE_SCENARIO_DOCUMENT_H
#define ISOLATE_SCENARIO_DOCUMENT_H

#include <glib.h>

typedef enum NodeKind
{
    NODE_NULL, /* nothing, "~" or "null" */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAPPING
} NodeKind;

typedef struct Node
{
    NodeKind kind;
    int line;         /* on which its text starts */
    char *text;       /* for NODE_TEXT and NODE_NULL */
    gboolean plain;   /* it has no quotes, so it may be a number or a boolean */
    gboolean folded;  /* YAML joined some of its lines */
    GPtrArray *items; /* Node; of a mapping, each distinct key and then its value */
    gsize weight;     /* roughly its size in bytes, with aliases expanded */
} Node;

typedef struct Document
{
    const Node *root;
    GPtrArray *nodes;
} Document;

/* On failure, sets *error_line. */
extern Document *document_parse(const char *written, int *error_line, GError **error);
extern void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* Whether YAML takes this text, without quotes, for null. */
extern gboolean document_means_null(const char *text);

#endif
