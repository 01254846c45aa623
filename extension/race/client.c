#include "postgres.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "explain/normalise.h"
#include "race/board.h"
#include "race/client.h"

/* All the processes of the commands are one client. */
#define COMMAND_CLIENT 1

/* Returns 0 if the socket does not say. */
static pid_t
peer_process(void)
{
#ifdef SO_PEERCRED
    struct ucred peer;
    socklen_t length = sizeof(peer);

    /* A Port begins with its socket; race/wire.h says why its header is not included. */
    if (getsockopt(*(pgsocket *) MyProcPort, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0)
        return peer.pid;
#endif
    return 0;
}

uint64
client_identify(void)
{
    static pid_t process = -1;
    static pid_t group;

    if (process < 0 && (process = peer_process()) > 0)
        group = getpgid(process);
    for (Size i = 0; i < lengthof(board->command_groups); i++)
        if (group > 0 && board->command_groups[i] == group)
            return COMMAND_CLIENT;
    return sql_hash(application_name, hash_combine64(GetSessionUserId(), process));
}

bool
client_is_stranger(uint64 client, int side)
{
    bool is_known = client == COMMAND_CLIENT;
    bool knows_any = false;

    if (board->awaits_first[side])
    {
        for (int each = 0; each < ALL_SIDES; each++)
            knows_any |= board->first_clients[each] != 0;

        /* With no conductor, there is no telling whether this side's request was ever sent. */
        if (!knows_any || !board_lease_has_run_out())
            board->first_clients[side] = client;
        board->awaits_first[side] = false;
    }
    for (int each = 0; each < ALL_SIDES; each++)
        is_known |= board->first_clients[each] == client;
    return !is_known;
}

static bool
is_listed(uint64 client)
{
    for (uint64 i = 0; i < Min(board->nworkers, MAX_WORKERS); i++)
        if (board->workers[i] == client)
            return true;
    return false;
}

void
client_note_worker(uint64 client)
{
    SpinLockAcquire(&board->lock);
    if (client != COMMAND_CLIENT && !is_listed(client))
        board->workers[board->nworkers++ % MAX_WORKERS] = client;
    SpinLockRelease(&board->lock);
}

bool
client_is_worker(uint64 client)
{
    SpinLockAcquire(&board->lock);

    bool found = is_listed(client);

    SpinLockRelease(&board->lock);
    return found;
}
