/*
 * search.h
 *    What a scratch database keeps for a search.
 */
#ifndef ISOLATE_ENGINE_MYSQL_SEARCH_H
#define ISOLATE_ENGINE_MYSQL_SEARCH_H

#include "engine/mysql/scratch.h"

/* Frees it, as the tables that it saved are about to go. */
extern void my_search_forget(MyScratch *scratch);

#endif
