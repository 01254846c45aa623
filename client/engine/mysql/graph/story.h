/*
 * story.h
 *    Tells edges and findings in the words of common/phrases.h.  The text is the history's.
 */
#ifndef ISOLATE_ENGINE_MYSQL_GRAPH_STORY_H
#define ISOLATE_ENGINE_MYSQL_GRAPH_STORY_H

#include "engine/mysql/graph/history.h"

/* "id=1" */
extern const char *story_key(const History *history, const Row *row);

/* The row with which it begins, or NULL. */
extern const Row *story_row(const Suspect *finding);

extern const char *story_name(const Suspect *finding);
extern const char *story_of_edge(const History *history, const Dependency *edge);
extern const char *story_of_finding(const History *history, const Suspect *finding);

#endif
