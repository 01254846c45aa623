#include "postgres.h"

#include "access/transam.h"

#include "history/containers.h"
#include "log/recording.h"
#include "sieve/ledger.h"

#define XID_PAGE 4096
#define WORD_BITS 64

Ledger ledger;

static Vector entry_pages;
static Vector xid_pages; /* one more than each xid's entry, or 0; NULL where none committed */
static uint64 *writers;  /* a bit for all xids before the first, then one for each; the last is 0 */
static int64 writer_bits;
static TransactionId first_xid;
static TransactionId newest_xid;

void
ledger_reset(void)
{
    ledger = (Ledger){0};
    entry_pages = xid_pages = (Vector){0};
    first_xid = recording->baseline.next_xid;
    newest_xid = first_xid - 1;
    writers = MemoryContextAlloc(history_memory, sizeof(uint64));
    writers[0] = 1;
    writer_bits = WORD_BITS;
}

/* TransactionIdPrecedes() for normal xids, inlined. */
static inline bool
precedes(TransactionId a, TransactionId b)
{
    return (int32) (a - b) < 0;
}

static inline int
state_of(TransactionId xid)
{
    uint32 number = xid - first_xid;
    const int *page =
        number / XID_PAGE < (uint32) xid_pages.count ? xid_pages.items[number / XID_PAGE] : NULL;

    return page ? page[number % XID_PAGE] : 0;
}

static void
set_state(TransactionId xid, int state)
{
    uint32 number = xid - first_xid;

    if (!TransactionIdIsNormal(xid) || precedes(xid, first_xid))
        return;
    while ((uint32) xid_pages.count <= number / XID_PAGE)
        vector_push(&xid_pages, NULL);

    void **page = &xid_pages.items[number / XID_PAGE];

    if (!*page)
        *page = MemoryContextAllocZero(history_memory, XID_PAGE * sizeof(int));
    ((int *) *page)[number % XID_PAGE] = state;
}

static inline int64
writer_bit(TransactionId xid)
{
    int64 bit = (int64) (int32) (xid - first_xid) + 1;

    return Max(bit, 0);
}

void
ledger_note_writer(TransactionId xid)
{
    int64 bit = TransactionIdIsNormal(xid) ? writer_bit(xid) : 0;

    while (unlikely(bit + 1 >= writer_bits))
    {
        Size size = writer_bits / BITS_PER_BYTE;

        writers = repalloc(writers, 2 * size);
        memset((char *) writers + size, 0, size);
        writer_bits *= 2;
    }
    writers[bit / WORD_BITS] |= UINT64CONST(1) << bit % WORD_BITS;
}

/* A range scan lists old and new versions in no order, so this does not branch on which it is. */
uint32
ledger_count_known(const VersionId *versions, uint32 count)
{
    for (uint32 i = 0; i < count; i++)
    {
        int64 wanted = writer_bit(versions[i].xmin);
        uint64 bit = Min(wanted, writer_bits - 1);

        if (unlikely(!(writers[bit / WORD_BITS] >> bit % WORD_BITS & 1)))
            return i;
    }
    return count;
}

bool
ledger_knows_commit(TransactionId xid)
{
    return TransactionIdIsValid(xid) && (precedes(xid, first_xid) || state_of(xid) > 0);
}

void
ledger_append(const Entry *entry, TransactionId xid)
{
    if (ledger.count == NO_ENTRY / 2)
        ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("the recording has too many transactions to analyse")));
    if (ledger.count % LEDGER_PAGE == 0)
    {
        vector_push(&entry_pages, MemoryContextAlloc(history_memory, LEDGER_PAGE * sizeof(Entry)));
        ledger.pages = (Entry **) entry_pages.items;
    }

    Entry *added = ledger_entry(ledger.count++);

    if (TransactionIdIsValid(xid) && precedes(newest_xid, xid))
        newest_xid = xid;
    *added = *entry;
    added->newest_xid = newest_xid;
    set_state(xid, ledger.count);
}

/* The first entry whose xid is no earlier than this one.  It is usually among the last few. */
static int
first_from(TransactionId xid)
{
    int high = ledger.count;
    int low = high;

    for (int stride = 1; low > 0 && !precedes(ledger_entry(low - 1)->newest_xid, xid); stride *= 2)
    {
        high = low - 1;
        low = Max(0, low - stride);
    }
    while (low < high)
    {
        int middle = low + (high - low) / 2;

        if (precedes(ledger_entry(middle)->newest_xid, xid))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int
ledger_first_unseen(TransactionId xmax, const TransactionId *xip, uint32 nxip)
{
    int first = first_from(xmax);

    for (uint32 i = 0; i < nxip; i++)
    {
        int state = state_of(xip[i]);

        if (state > 0)
            first = Min(first, state - 1);
    }
    return first;
}

int
ledger_find(Moment end)
{
    int low = 0;
    int high = ledger.count;

    while (low < high)
    {
        int middle = low + (high - low) / 2;

        if (ledger_entry(middle)->end < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low < ledger.count && ledger_entry(low)->end == end ? low : NO_ENTRY;
}
