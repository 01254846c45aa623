#include "postgres.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/protection.h"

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

bool
protection_lift(const void *object, Size length, bool lifted)
{
    uintptr_t size = (uintptr_t) sysconf(_SC_PAGESIZE);

    for (const char *page = (const char *) object - (uintptr_t) object % size;
         page < (const char *) object + length; page += size)
    {
        Mapping mapping = {(uintptr_t) page, size, -1};

        if (!dl_iterate_phdr(find_protection, &mapping) ||
            mprotect(unconstify(char *, page), size,
                     mapping.protection | (lifted ? PROT_WRITE : 0)) != 0)
            return false;
    }
    return true;
}
