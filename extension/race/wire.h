/*
 * The little of libpq/libpq.h that is needed here.  That header includes those of Kerberos
 * and OpenSSL, which a machine with the server's headers need not have.
 */
#ifndef ISOLATE_RACE_WIRE_H
#define ISOLATE_RACE_WIRE_H

#include "compat.h"

/* PQcommMethods, which is the same in every supported version. */
typedef struct WireMethods
{
    void (*comm_reset)(void);
    int (*flush)(void);
    int (*flush_if_writable)(void);
    bool (*is_send_pending)(void);
    int (*putmessage)(char type, const char *bytes, size_t length);
    void (*putmessage_noblock)(char type, const char *bytes, size_t length);
} WireMethods;

extern PGDLLIMPORT const WireMethods *PqCommMethods;
extern bool pq_is_reading_msg(void);
extern void pq_startmsgread(void);
extern void pq_endmsgread(void);
extern int pq_peekbyte(void);
DECLARE_INPUT_IS_BUFFERED;

/* Of the client's next message; or 0 if that has not yet come. */
static inline int
wire_next_type(void)
{
    if (pq_is_reading_msg() || !INPUT_IS_BUFFERED())
        return 0;
    pq_startmsgread();

    int type = pq_peekbyte();

    pq_endmsgread();
    return type;
}

#endif
