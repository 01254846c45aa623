/*
 * resources.h
 *    The pages of the manual that an agent needs, built into the client.
 */
#ifndef ISOLATE_MCP_RESOURCES_H
#define ISOLATE_MCP_RESOURCES_H

#include <jansson.h>

/* A new array. */
extern json_t *resources_list(void);

/* A new object of the resource's contents; NULL if there is none, or if the URI is NULL. */
extern json_t *resources_read(const char *uri);

#endif
