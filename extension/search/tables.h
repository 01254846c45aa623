/*
 * The points between the table locks of one statement.
 */
#ifndef ISOLATE_SEARCH_TABLES_H
#define ISOLATE_SEARCH_TABLES_H

extern void tables_init(void);

#endif
