/*
 * A packed block holds the offset of its first event and the bytes before that;
 * then a byte for each event, and what that byte calls for:
 *
 * - VERBATIM: the event, as far as the block has it.
 * - A slot, which holds the earlier event that this one is like: for each group
 *   of eight words, a byte that marks those that differ, and then those.
 *
 * Packing and unpacking fill the slots alike, so the table is not stored.
 */
#include "common/plain.h"

#include "port/pg_bitutils.h"

#include "log/pack.h"

#define SLOT_BITS 7
#define VERBATIM (1 << SLOT_BITS)
#define GROUP_WORDS 8

/* An event begins with its size and its type, and is a whole number of these. */
typedef uint32 Word;

#define KEY_WORDS 2

static inline uint8
slot_of(const Word *event)
{
    return (uint8) ((event[0] * 4 + event[1]) * 0x9E3779B1U >> (32 - SLOT_BITS));
}

/* With no branch on the words, since which of them differ is hard to foresee. */
static inline char *
put_group(char *out, const Word *words, const Word *model, uint32 count)
{
    char *marks = out++;
    uint32 differing = 0;

#pragma GCC unroll 8
    for (uint32 i = 0; i < count; i++)
    {
        Word word = words[i];
        uint32 differs = word != model[i];

        memcpy(out, &word, sizeof(Word));
        out += differs * sizeof(Word);
        differing |= differs << i;
    }
    *marks = (char) differing;
    return out;
}

static inline char *
put_differences(char *out, const Word *event, const Word *model)
{
    uint32 count = event[0] / sizeof(Word);
    uint32 i = KEY_WORDS;

    for (; i + GROUP_WORDS <= count; i += GROUP_WORDS)
        out = put_group(out, event + i, model + i, GROUP_WORDS);
    return i < count ? put_group(out, event + i, model + i, count - i) : out;
}

static inline char *
put_bytes(char *out, const void *bytes, uint32 size)
{
    return (char *) memcpy(out, bytes, size) + size;
}

uint32
pack_block(const char *block, uint32 size, uint32 lead, char *packed)
{
    const Word *slots[VERBATIM] = {0};
    char *out = put_bytes(put_bytes(packed, &lead, sizeof(lead)), block, lead);

    for (Size at = lead; at < size;)
    {
        const Word *event = (const Word *) (block + at);
        uint8 slot = slot_of(event);
        const Word *model = slots[slot];

        Assert(event[0] >= KEY_WORDS * sizeof(Word) && event[0] % sizeof(Word) == 0);
        if (model && model[0] == event[0] && model[1] == event[1] && at + event[0] <= size)
        {
            *out++ = (char) slot;
            out = put_differences(out, event, model);
        }
        else
        {
            *out++ = (char) VERBATIM;
            out = put_bytes(out, event, Min(event[0], size - at));
        }
        slots[slot] = event;
        at += event[0];
    }
    return (uint32) (out - packed);
}

static inline const char *
take_differences(const char *in, Word *event, const Word *model)
{
    uint32 count = model[0] / sizeof(Word);

    memcpy(event, model, model[0]);
    for (uint32 i = KEY_WORDS; i < count; i += GROUP_WORDS)
        for (uint32 marks = (uint8) *in++; marks != 0; marks &= marks - 1, in += sizeof(Word))
            memcpy(&event[i + pg_rightmost_one_pos32(marks)], in, sizeof(Word));
    return in;
}

static inline const char *
take_bytes(const char *in, void *bytes, uint32 size)
{
    memcpy(bytes, in, size);
    return in + size;
}

void
unpack_block(const char *packed, char *block, uint32 size)
{
    const Word *slots[VERBATIM];
    uint32 lead;
    const char *in = take_bytes(packed, &lead, sizeof(lead));

    in = take_bytes(in, block, lead);
    for (Size at = lead; at < size;)
    {
        Word *event = (Word *) (block + at);
        uint8 slot = (uint8) *in++;

        if (slot == VERBATIM)
        {
            take_bytes(in, event, sizeof(Word));
            in = take_bytes(in, event, Min(event[0], size - at));
            slot = slot_of(event);
        }
        else
            in = take_differences(in, event, slots[slot]);
        slots[slot] = event;
        at += event[0];
    }
}
