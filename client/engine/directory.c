#include "engine/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "status.h"

#define PREFIX "isolate-cluster-"
#define TEMPLATE PREFIX "XXXXXX"
#define READING (O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK)

static DIR *
open_directory(int parent, const char *name)
{
    int fd = openat(parent, name, READING | O_DIRECTORY);

    return fd >= 0 ? fdopendir(fd) : NULL;
}

static const char *
next_entry(DIR *directory)
{
    const struct dirent *entry;

    while ((entry = readdir(directory)) != NULL)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static void
remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;

    DIR *directory = open_directory(parent, name);

    if (directory == NULL)
        return;
    for (const char *entry; (entry = next_entry(directory)) != NULL;)
        remove_tree(dirfd(directory), entry);
    closedir(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void
remove_abandoned(const char *parent, Account account)
{
    DIR *siblings = opendir(parent);

    if (siblings == NULL)
        return;
    for (const char *name; (name = next_entry(siblings)) != NULL;)
    {
        if (!g_str_has_prefix(name, PREFIX) || strlen(name) != strlen(TEMPLATE))
            continue;

        int fd = openat(dirfd(siblings), name, READING | O_DIRECTORY);
        struct stat status;

        if (fd < 0)
            continue;
        if (fstat(fd, &status) == 0 &&
            (status.st_uid == geteuid() || status.st_uid == account.uid) &&
            flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_tree(dirfd(siblings), name);
        close(fd);
    }
    closedir(siblings);
}

Directory *
directory_create(const char *parent, Account account, GError **error)
{
    remove_abandoned(parent, account);
    for (;;)
    {
        g_autofree char *path = g_build_filename(parent, TEMPLATE, NULL);
        struct stat status;

        if (g_mkdtemp(path) == NULL)
            break;

        /* Until it is locked, another process may take it for abandoned. */
        int fd = open(path, READING | O_DIRECTORY);

        if (fd < 0 && errno == ENOENT)
            continue;
        if (fd < 0 || flock(fd, LOCK_EX) != 0)
            break;
        if (lstat(path, &status) == 0)
        {
            Directory *directory = g_new(Directory, 1);

            *directory = (Directory){g_steal_pointer(&path), fd};
            return directory;
        }
        close(fd);
    }
    status_fail(error, STATUS_NO_VERDICT, "could not create a directory in %s: %s", parent,
                g_strerror(errno));
    return NULL;
}

void
directory_remove(Directory *directory)
{
    remove_tree(AT_FDCWD, directory->path);
    close(directory->fd);
    g_free(directory->path);
    g_free(directory);
}

/* InnoDB's files are mostly zeroes, which become holes, and are then not even read. */
static gboolean
copy_contents(int from, int to, off_t size)
{
    static const char zeroes[16384];
    char buffer[sizeof(zeroes)];

    for (off_t at = 0; at < size;)
    {
        off_t data = lseek(from, at, SEEK_DATA);

        if (data < 0 && errno == ENXIO)
            break;
        at = MAX(at, data);

        ssize_t length = pread(from, buffer, sizeof(buffer), at);

        if (length > 0 && memcmp(buffer, zeroes, length) != 0)
            length = pwrite(to, buffer, length, at);
        if (length <= 0)
            return FALSE;
        at += length;
    }
    return ftruncate(to, size) == 0;
}

static gboolean copy_tree(int from_parent, const char *from, int to_parent, const char *to,
                          Account account);

static gboolean
copy_entries(int from, int to, Account account)
{
    DIR *directory = open_directory(from, ".");
    gboolean ok = directory != NULL;

    for (const char *name; ok && (name = next_entry(directory)) != NULL;)
        ok = copy_tree(from, name, to, name, account);
    if (directory != NULL)
        closedir(directory);
    return ok;
}

/* Leaves the cause of a failure in errno. */
static gboolean
copy_tree(int from_parent, const char *from, int to_parent, const char *to, Account account)
{
    int source = openat(from_parent, from, READING);
    int target = -1;
    struct stat status;
    gboolean ok = source >= 0 && fstat(source, &status) == 0;

    if (ok && S_ISDIR(status.st_mode))
        ok = mkdirat(to_parent, to, 0700) == 0 && (target = openat(to_parent, to, READING)) >= 0 &&
             copy_entries(source, target, account);
    else if (ok)
        ok = (target = openat(to_parent, to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) >= 0 &&
             copy_contents(source, target, status.st_size);
    ok = ok && (account.uid == geteuid() || fchown(target, account.uid, account.gid) == 0);
    if (source >= 0)
        close(source);
    if (target >= 0)
        close(target);
    return ok;
}

gboolean
directory_copy(int from_parent, const char *from, int to_parent, const char *to, Account account,
               GError **error)
{
    return copy_tree(from_parent, from, to_parent, to, account) ||
           status_fail(error, STATUS_NO_VERDICT, "could not copy %s: %s", from, g_strerror(errno));
}
