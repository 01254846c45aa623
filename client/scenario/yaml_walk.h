/*
 * yaml_walk.h
 *    Walks a YAML document that should have given keys and values, and says where it has not.
 */
#ifndef ISOLATE_SCENARIO_YAML_WALK_H
#define ISOLATE_SCENARIO_YAML_WALK_H

#include "scenario/document.h"
#include "scenario/scenario.h"

/* Where a walk stands, and what it is filling in. */
typedef struct Walk
{
    Scenario *scenario;
    Profile *profile;
    Step *step;
    Step *paused[SCENARIO_MAX_SESSIONS]; /* each session's step, until its resume is read */
    guint position;                      /* the entries of "steps" so far */
    Invariant *invariant;
    gboolean sessions_listed; /* so that a step can add none */
    const char *key;          /* whose value is being read */
    int *line;                /* of the node in hand, for errors */
    GError **error;
} Walk;

typedef gboolean (*NodeReader)(Walk *walk, const Node *node);
typedef gboolean (*TextReader)(Walk *walk, const char *text);
typedef gboolean (*PairReader)(Walk *walk, const char *key, const Node *value);

/* A key has one of the two readers.  Lists of these end with a NULL name. */
typedef struct Key
{
    const char *name;
    NodeReader read_node;
    TextReader read_text;
} Key;

extern gboolean walk_fail(Walk *walk, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reads a mapping's values in the order of the keys' list, and passes over nulls. */
extern gboolean walk_keys(Walk *walk, const Node *node, const char *what, const Key *keys);

/* Reads a mapping whose keys are the author's own. */
extern gboolean walk_pairs(Walk *walk, const Node *node, PairReader read);

/* These read each item of a list, or a lone item. */
extern gboolean walk_items(Walk *walk, const Node *node, NodeReader read);
extern gboolean walk_texts(Walk *walk, const Node *node, TextReader read);

extern gboolean walk_text(Walk *walk, const Node *node, TextReader read);
extern gboolean walk_boolean(Walk *walk, const char *text, gboolean *value);

/* Sets a new copy of SQL that is not empty, without the white space around it. */
extern gboolean walk_sql(Walk *walk, const Node *node, Sql *sql);

/* Adds a variable or an argument, with the type of its literal. */
extern gboolean walk_value(Walk *walk, const char *name, const Node *node, GPtrArray *values);

/* Fails unless the name can be given to a variable. */
extern gboolean walk_variable_name(Walk *walk, const char *name);

/* Stores a copy of the text in the field, unless it is empty.  Never fails. */
extern gboolean walk_keep(char **field, const char *text);

/* Finds a session by its name in any letter case, or adds it if the file lists none. */
extern gboolean walk_session(Walk *walk, const char *name, guint *index);

#endif
