/*
 * traffic.h
 *    The requests of a serial test run: sends each for real, and chooses the pairs to race.
 */
#ifndef ISOLATE_RACE_TRAFFIC_H
#define ISOLATE_RACE_TRAFFIC_H

#include "race/finding.h"
#include "race/http.h"

typedef struct Traffic Traffic;

/* The finder is borrowed.  If it redacts, requests are named by their routes. */
extern Traffic *traffic_new(const Finder *finder);

/*
 * Takes over the request, whose exchange_expect() has been called.  Waits for its turn, sends it,
 * races it, and leaves the database as the real request did.  Any thread may call it.  Once it
 * has failed, it sends nothing more.
 */
extern gboolean traffic_serve(Traffic *traffic, HttpRequest *request, GError **error);

extern void traffic_count_websocket(Traffic *traffic);

/*
 * Waits for the request that is being raced, or interrupts it, and refuses any more.
 * Tells the result what was not raced, and why.
 */
extern void traffic_end(Traffic *traffic, gboolean interrupts);

extern void traffic_free(Traffic *traffic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traffic, traffic_free)

#endif
