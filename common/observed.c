#include "common/plain.h"

#include "common/observed.h"

static bool
saw_writer_earlier(const Observation *observations, int index)
{
    const Observation *miss = &observations[index];

    for (int i = 0; i < index && observations[i].statement < miss->statement; i++)
        if (!observations[i].missed && observations[i].writer == miss->writer)
            return true;
    return false;
}

static bool
shows(const Observation *observations, int index, Code code)
{
    const Observation *observation = &observations[index];

    if (observation->missed)
        return code == CODE_OTV && saw_writer_earlier(observations, index);
    if (observation->rolled_back)
        return code == CODE_G1A;
    return code == CODE_G1B && observation->intermediate;
}

int
observed_find(const Observation *observations, int count, Code code)
{
    for (int i = 0; i < count; i++)
        if (shows(observations, i, code))
            return i;
    return -1;
}
