/*
 * cache.h
 *    Keeps initdb's result under $XDG_CACHE_HOME/isolate, since copying a data
 *    directory is many times faster than making one.
 */
#ifndef ISOLATE_ENGINE_POSTGRES_CACHE_H
#define ISOLATE_ENGINE_POSTGRES_CACHE_H

#include <glib.h>

/*
 * The path, newly allocated, at which the data directory made by this server
 * program with this recipe is kept, whether it is there yet or not.  NULL if
 * there is no place that is safe from other users.
 */
extern char *cache_locate(const char *program, const char *recipe);

/* Copies a tree to that path.  It appears whole or not at all. */
extern void cache_store(const char *path, int parent, const char *name);

#endif
