/*
 * PostgreSQL has no hook on writes.  Every write and row lock goes through the
 * heap's TableAmRoutine, so capture replaces a few of its function pointers.
 *
 * It does so in the routine itself, not by pointing each relation's rd_tableam
 * at a copy.  A copy is visible to the server: heap_getnext() refuses any
 * routine but its own, a relcache rebuild silently puts the original back, and
 * partitions would have to be opened, and so locked, before they are needed.
 * Changing the routine has none of these effects, and leaves nothing to miss.
 *
 * The price is that the routine is const, so its page has to be made writable
 * for a moment.  The page is private to the process: other backends, and this
 * one until it first meets a recording, keep the original.
 */
#include "postgres.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "access/tableam.h"

#include "capture/heap.h"
#include "capture/table.h"
#include "capture/write.h"
#include "hot.h"
#include "log/recording.h"
#include "log/writer.h"

typedef struct Mapping
{
    uintptr_t page;
    uintptr_t page_size;
    int protection; /* -1 until found */
} Mapping;

/* The loader's own account of a page, so that its protection can be put back exactly. */
static int
find_protection(struct dl_phdr_info *object, size_t size, void *argument)
{
    Mapping *mapping = argument;
    uintptr_t mask = ~(mapping->page_size - 1);

    for (int i = 0; i < object->dlpi_phnum; i++)
    {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;

        if (mapping->page < (start & mask) || mapping->page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && mapping->page < (end & mask))
        {
            mapping->protection = PROT_READ;
            break;
        }
        if (segment->p_type == PT_LOAD)
            mapping->protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                                  (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return mapping->protection >= 0;
}

static bool
set_writable(const TableAmRoutine *routine, bool writable)
{
    uintptr_t size = (uintptr_t) sysconf(_SC_PAGESIZE);

    for (const char *page = (const char *) routine - (uintptr_t) routine % size;
         page < (const char *) (routine + 1); page += size)
    {
        Mapping mapping = {(uintptr_t) page, size, -1};

        if (!dl_iterate_phdr(find_protection, &mapping) ||
            mprotect(unconstify(char *, page), size,
                     mapping.protection | (writable ? PROT_WRITE : 0)) != 0)
            return false;
    }
    return true;
}

static const TableAmRoutine *intercepted;

static UNUSUAL void
intercept(void)
{
    const TableAmRoutine *routine = GetHeapamTableAmRoutine();

    if (set_writable(routine, true))
    {
        write_wrap_routine(unconstify(TableAmRoutine *, routine));
        intercepted = routine;
    }
    else
        log_give_up("the system does not let the library intercept writes");
    set_writable(routine, false);
}

void
heap_intercept(void)
{
    if (!intercepted)
        intercept();
}

static UNUSUAL void
report_other_method(Relation table)
{
    if (!recording_is_on())
        return;
    if (table->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
        recording_add_gap("%s is a foreign table, whose rows cannot be followed",
                          table_name(table->rd_rel));
    else if (table_is_recorded(table->rd_rel))
        recording_add_gap("table %s has an access method other than heap",
                          table_name(table->rd_rel));
}

bool
heap_is_intercepted(Relation table)
{
    Assert(intercepted || !recording_is_on());
    if (intercepted && table->rd_tableam == intercepted)
        return true;
    report_other_method(table);
    return false;
}
