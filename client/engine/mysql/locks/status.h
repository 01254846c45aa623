/*
 * status.h
 *    Reads the text of SHOW ENGINE INNODB STATUS: MariaDB's only fresh list of locks, and
 *    either server's only account of a deadlock.  Neither reader finds blockers.
 */
#ifndef ISOLATE_ENGINE_MYSQL_LOCKS_STATUS_H
#define ISOLATE_ENGINE_MYSQL_LOCKS_STATUS_H

#include "engine/mysql/locks/census.h"

/* A new string. */
extern char *status_fetch(Connection *observer, GError **error);

extern void status_read_transactions(const char *status, Census *census);

/* A new string of the section on the latest deadlock, or NULL. */
extern char *status_find_deadlock(const char *status);

/* The holders are the cycle's members.  Returns the victim's thread, or 0. */
extern int status_read_deadlock(const char *section, Census *census);

#endif
