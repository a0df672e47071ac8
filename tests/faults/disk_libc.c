/* Puts folders, and the files that SQLite does not write, on the faulty disk. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/faults/disk.h"

/* S_IFREG or S_IFDIR, with its path; or 0 if it is not on the disk. */
static unsigned find(int descriptor, char path[PATH_MAX])
{
    char link[64];
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return disk_holds(path) ? status.st_mode & S_IFMT : 0;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    char path[PATH_MAX];
    if (find(fd, path) != 0 && (errno = disk_attempt(WRITE)) != 0)
        return -1;
    return syscall(SYS_write, fd, buf, n);
}

int fsync(int fd)
{
    char path[PATH_MAX];
    if (find(fd, path) == 0)
        return (int)syscall(SYS_fsync, fd);
    if ((errno = disk_attempt(SYNC)) != 0)
        return -1;
    disk_snapshot(path);
    return 0;
}

/* Only SQLite calls this, and the VFS has seen to its files. */
int fdatasync(int fildes)
{
    char path[PATH_MAX];
    return find(fildes, path) == S_IFREG ? 0 : fsync(fildes);
}
