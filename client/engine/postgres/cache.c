#include "engine/postgres/cache.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/directory.h"

/* Whether nobody else, root apart, can replace what the directory holds. */
static gboolean
is_private(const char *path)
{
    g_autofree char *directory = g_strdup(path);
    struct stat status;

    if (stat(path, &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077) != 0)
        return FALSE;
    while (!g_str_equal(directory, "/"))
    {
        char *parent = g_path_get_dirname(directory);

        g_free(directory);
        directory = parent;
        if (stat(directory, &status) != 0 || (status.st_uid != geteuid() && status.st_uid != 0) ||
            (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
            return FALSE;
    }
    return TRUE;
}

char *
cache_locate(const char *program, const char *recipe)
{
    g_autofree char *wanted = g_build_filename(g_get_user_cache_dir(), "isolate", NULL);
    g_autofree char *home = g_mkdir_with_parents(wanted, 0700) == 0 ? realpath(wanted, NULL) : NULL;
    struct stat status;

    if (home == NULL || !is_private(home) || stat(program, &status) != 0)
        return NULL;

    g_autofree char *identity = g_strdup_printf("%s %jd %jd %s", program, (intmax_t) status.st_size,
                                                (intmax_t) status.st_mtime, recipe);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

    return g_strdup_printf("%s/initdb-%.16s", home, key);
}

void
cache_store(const char *path, int parent, const char *name)
{
    Account self = {geteuid(), getegid()};
    g_autofree char *home = g_path_get_dirname(path);
    g_autoptr(Directory) draft = directory_create(home, self, NULL);

    /* If the rename fails, a concurrent run has stored its own. */
    if (draft != NULL && directory_copy(parent, name, draft->fd, name, self, NULL))
        (void) renameat(draft->fd, name, AT_FDCWD, path);
}
