/* Puts SQLite's files on the faulty disk: a VFS that is the usual one, except for three methods. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>

#include "tests/faults/disk.h"

/* It follows the usual VFS's own file in memory. */
struct extension {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *usual;
    uint64_t inode;
};

static sqlite3_vfs *usual_vfs;

static struct extension *extension_of(sqlite3_file *file)
{
    return (struct extension *)((char *)file + usual_vfs->szOsFile);
}

static int write_file(sqlite3_file *file, const void *bytes, int length, sqlite3_int64 offset)
{
    const struct extension *own = extension_of(file);
    int cause = disk_attempt(WRITE);
    int taken = cause == 0 ? length : cause == ENOSPC ? 0 : length / 2;
    disk_note(own->inode, (struct change){offset, taken}, bytes);
    int code = own->usual->xWrite(file, bytes, taken, offset);
    if (cause == 0)
        return code;
    errno = cause;
    return cause == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    const struct extension *own = extension_of(file);
    if ((errno = disk_attempt(WRITE)) != 0)
        return SQLITE_IOERR_TRUNCATE;
    disk_note(own->inode, (struct change){size, TRUNCATION}, NULL);
    return own->usual->xTruncate(file, size);
}

static int sync_file(sqlite3_file *file, int flags)
{
    const struct extension *own = extension_of(file);
    int cause = disk_attempt(SYNC);
    disk_settle(own->inode, cause == 0);
    if (cause == 0)
        return own->usual->xSync(file, flags); /* It syncs the folder of a new log. */
    errno = cause;
    return SQLITE_IOERR_FSYNC;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *given)
{
    int code = usual_vfs->xOpen(vfs, path, file, flags, given);
    if (code != SQLITE_OK || path == NULL || !disk_holds(path))
        return code;
    struct extension *own = extension_of(file);
    *own = (struct extension){*file->pMethods, file->pMethods, disk_adopt(path)};
    own->methods.xWrite = write_file;
    own->methods.xTruncate = truncate_file;
    own->methods.xSync = sync_file;
    file->pMethods = &own->methods;
    return SQLITE_OK;
}

static void install(void)
{
    static sqlite3_vfs faulty;
    usual_vfs = sqlite3_vfs_find(NULL);
    faulty = *usual_vfs;
    faulty.zName = "faulty";
    faulty.szOsFile += (int)sizeof(struct extension);
    faulty.xOpen = open_file;
    sqlite3_vfs_register(&faulty, true);
}

/* Installing it any earlier would keep the program from configuring SQLite. */
int sqlite3_open_v2(const char *filename, sqlite3 **ppDb, int flags, const char *zVfs)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    __typeof__(sqlite3_open_v2) *usual = dlsym(RTLD_NEXT, "sqlite3_open_v2");
    return usual(filename, ppDb, flags, zVfs);
}
