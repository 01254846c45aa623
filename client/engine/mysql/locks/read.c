#include "engine/mysql/locks/watch.h"

gboolean
locks_read(Scratch *scratch, LockReading *reading, GError **error)
{
    (void) scratch, (void) reading, (void) error;
    return TRUE;
}
