#include "engine/mysql/search.h"

void
my_search_forget(MyScratch *scratch)
{
    scratch->search = NULL;
}

const SearchOps mysql_search = {0};
