/*
 * The file is a series of blocks, each the size of a packed buffer and then that
 * buffer.  A reader finds a block by following the sizes, once for each backend.
 * A block never changes once "spilled" has passed it, so reading takes no lock.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"

#include "log/pack.h"
#include "log/spill.h"

/* The log leaves a tenth of its disk, or else this much, to the application's tables and WAL. */
#define MAX_HEADROOM (UINT64CONST(1024) * 1024 * 1024)
#define HEADROOM_INTERVAL (UINT64CONST(1024) * 1024)

typedef struct Block
{
    uint32 size;
    char packed[PACKED_SIZE_LIMIT(LOG_BUFFER_SIZE) + sizeof(uint32)]; /* and the next one's size */
} Block;

/* What this backend has learned of one log's file. */
typedef struct Contents
{
    StringInfoData starts; /* a uint64 for each block found so far, and for the one after */
    uint64 unpacked_number;
    uint64 unpacked[LOG_BUFFER_SIZE / sizeof(uint64)];
} Contents;

static Block block;

static MemoryContext memory;
static uint64 contents_id; /* of the recording */
static Contents **contents;

static bool
has_headroom(int file)
{
    struct statvfs disk;

    return fstatvfs(file, &disk) != 0 ||
           (uint64) disk.f_bavail * disk.f_frsize >=
               Min((uint64) disk.f_blocks * disk.f_frsize / 10, MAX_HEADROOM);
}

static bool
write_block(const char *path, Size size, bool checks_headroom)
{
    int file = BasicOpenFile(path, O_WRONLY | O_CREAT | PG_BINARY |
                                       (own_log->file_size == 0 ? O_TRUNC : 0));
    bool ok = false;

    if (file >= 0)
        errno = ENOSPC; /* the likely cause of a short write */
    if (file >= 0 && checks_headroom && !has_headroom(file))
        recording_add_gap("the disk is nearly full, and the log has stopped short of filling it");
    else if (file >= 0 && pwrite(file, &block, size, (off_t) own_log->file_size) == (ssize_t) size)
        ok = true;
    else
        recording_add_gap("the log could not be written to disk: %m");
    if (file >= 0)
        close(file);
    return ok;
}

bool
spill_buffer(void)
{
    Log *log = own_log;
    char path[MAXPGPATH];

    Assert(log->lead <= LOG_BUFFER_SIZE);
    block.size = pack_block((const char *) log->buffer, LOG_BUFFER_SIZE, log->lead, block.packed);
    Assert(block.size <= PACKED_SIZE_LIMIT(LOG_BUFFER_SIZE));

    Size size = offsetof(Block, packed) + block.size;
    uint64 total = pg_atomic_fetch_add_u64(&recording->spilled_bytes, (int64) size);

    if (total + size > recording->max_bytes)
    {
        recording_add_gap("the log is full; raise isolate.max_log_size");
        return false;
    }
    recording_log_path(path, (int) (log - recording->logs));

    bool ok = write_block(path, size, total % HEADROOM_INTERVAL < size);

    if (ok)
    {
        log->file_size += size;
        pg_atomic_write_u64(&log->spilled, pg_atomic_read_u64(&log->spilled) + LOG_BUFFER_SIZE);
    }
    pg_memory_barrier();
    if (pg_atomic_read_u32(&recording->discarded) || log->file_size == 0)
        unlink(path);
    return ok;
}

static Contents *
contents_of(int log)
{
    if (!memory)
        memory = AllocSetContextCreate(TopMemoryContext, "isolate files", ALLOCSET_DEFAULT_SIZES);

    MemoryContext caller = MemoryContextSwitchTo(memory);

    if (contents_id != recording->id)
    {
        MemoryContextReset(memory);
        contents = palloc0(recording->nlogs * sizeof(Contents *));
        contents_id = recording->id;
    }
    if (!contents[log])
    {
        Contents *new = palloc(sizeof(Contents));

        initStringInfo(&new->starts);
        tail_put(&new->starts, &(uint64){0}, sizeof(uint64));
        new->unpacked_number = PG_UINT64_MAX;
        contents[log] = new;
    }
    MemoryContextSwitchTo(caller);
    return contents[log];
}

static void
read_exactly(int file, const char *path, void *out, Size size, uint64 offset)
{
    errno = EIO; /* stands for a file that ends early */
    if (size > sizeof(Block) || pread(file, out, size, (off_t) offset) != (ssize_t) size)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path)));
}

static uint64
count_found(const Contents *known)
{
    return known->starts.len / sizeof(uint64) - 1;
}

static uint64
start_of(const Contents *known, uint64 number)
{
    return ((const uint64 *) known->starts.data)[number];
}

static void
add_found(Contents *known, uint32 size)
{
    uint64 end = start_of(known, count_found(known)) + offsetof(Block, packed) + size;

    tail_put(&known->starts, &end, sizeof(end));
}

/* A reader mostly goes forward, so the next block's size is read along with this block. */
static void
load_block(int file, const char *path, Contents *known, uint64 number, bool has_next)
{
    uint32 size;

    while (count_found(known) <= number)
    {
        CHECK_FOR_INTERRUPTS();
        read_exactly(file, path, &size, sizeof(size), start_of(known, count_found(known)));
        add_found(known, size);
    }

    Size length = start_of(known, number + 1) - start_of(known, number);
    Size ahead = has_next && count_found(known) == number + 1 ? sizeof(size) : 0;

    read_exactly(file, path, &block, length + ahead, start_of(known, number));
    if (ahead > 0)
        add_found(known, *(uint32 *) memcpy(&size, (char *) &block + length, ahead));
    unpack_block(block.packed, (char *) known->unpacked, LOG_BUFFER_SIZE);
    known->unpacked_number = number;
}

static int
open_to_read(char path[MAXPGPATH], int log)
{
    recording_log_path(path, log);

    int file = OpenTransientFile(path, O_RDONLY | PG_BINARY);

    if (file < 0)
        ereport(ERROR, (errcode_for_file_access(), errmsg("could not open file \"%s\": %m", path),
                        errhint("Another session may have reset the recording.")));
    return file;
}

void
spill_read(int log, char *out, uint64 from, uint64 to)
{
    Contents *known = contents_of(log);
    uint64 nblocks = pg_atomic_read_u64(&recording->logs[log].spilled) / LOG_BUFFER_SIZE;
    char path[MAXPGPATH];
    int file = -1;

    Assert(to <= nblocks * LOG_BUFFER_SIZE);
    while (from < to)
    {
        uint64 number = from / LOG_BUFFER_SIZE;
        Size offset = from % LOG_BUFFER_SIZE;
        Size size = Min(to - from, LOG_BUFFER_SIZE - offset);

        if (known->unpacked_number != number)
        {
            if (file < 0)
                file = open_to_read(path, log);
            load_block(file, path, known, number, number + 1 < nblocks);
        }
        memcpy(out, (const char *) known->unpacked + offset, size);
        out += size;
        from += size;
    }
    if (file >= 0)
        CloseTransientFile(file);
}
