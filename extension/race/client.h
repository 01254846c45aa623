/*
 * Who is at the other end of this backend's connection.  That proves nothing, since one server
 * works for many users.  It decides for a write that no second run has shown to be a request's.
 */
#ifndef ISOLATE_RACE_CLIENT_H
#define ISOLATE_RACE_CLIENT_H

/* A hash of the role, the application's name and, on a Unix socket, the process. */
extern uint64 client_identify(void);

/*
 * The first client to use a table in a side's turns is taken to serve the requests, until
 * the next run has another.  So are a command's own processes.  Any other is a stranger.
 */
extern bool client_is_stranger(uint64 client, int side);

/*
 * A worker is a client, other than a command, that has used a table for no request.  It may
 * serve the requests too, but that it came first in a turn does not show it.
 */
extern void client_note_worker(uint64 client);
extern bool client_is_worker(uint64 client);

#endif
