#include "tests/faults/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* The file $FAULTY_DISK/plan, which the test changes while the program runs. */
struct plan {
    _Atomic int64_t count;
    _Atomic int64_t counted;     /* A mask of operations. */
    _Atomic int64_t first, last; /* These fail. */
    _Atomic int64_t error;       /* With 0, it is the power that fails. */
};

/* A preloaded library has no caller to hold these. */
static const char *root;
static struct plan *plan;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "the faulty disk cannot %s: %s\n", what, strerror(errno));
    abort();
}

__attribute__((constructor)) static void attach(void)
{
    char path[PATH_MAX];
    root = getenv("FAULTY_DISK");
    require(root != NULL, "find $FAULTY_DISK");
    snprintf(path, sizeof path, "%s/plan", root);
    int file = open(path, O_RDWR);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(plan != MAP_FAILED, "read its plan");
    close(file);
}

static const char *on_medium(char path[PATH_MAX], uint64_t file, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/medium/%" PRIu64 "%s", root, file, suffix);
    return path;
}

static int open_on_medium(uint64_t file, const char *suffix, int flags)
{
    char path[PATH_MAX];
    int opened = open(on_medium(path, file, suffix), flags | O_CREAT | O_CLOEXEC, 0600);
    require(opened >= 0, "open a file");
    return opened;
}

bool disk_holds(const char *path)
{
    return root != NULL && strncmp(path, root, strlen(root)) == 0 &&
           strncmp(path + strlen(root), "/files", strlen("/files")) == 0;
}

uint64_t disk_adopt(const char *path)
{
    char cached[PATH_MAX];
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    if (S_ISREG(status.st_mode))
        require(link(path, on_medium(cached, status.st_ino, ".cached")) == 0 || errno == EEXIST,
                "link a file");
    return status.st_ino;
}

int disk_attempt(enum operation operation)
{
    if ((plan->counted & operation) == 0)
        return 0;
    int64_t number = ++plan->count;
    if (number < plan->first || number > plan->last)
        return 0;
    if (plan->error == 0)
        raise(SIGKILL);
    return (int)plan->error;
}

void disk_note(uint64_t file, struct change change, const void *bytes)
{
    struct iovec parts[] = {{&change, sizeof change},
                            {(void *)bytes, change.length > 0 ? (size_t)change.length : 0}};
    pthread_mutex_lock(&lock);
    int pending = open_on_medium(file, ".pending", O_WRONLY | O_APPEND);
    require(writev(pending, parts, 2) == (ssize_t)(parts[0].iov_len + parts[1].iov_len),
            "note a write");
    close(pending);
    pthread_mutex_unlock(&lock);
}

static void copy(int to, int from, int64_t length)
{
    for (ssize_t sent = 1; length > 0 && sent > 0; length -= sent) {
        sent = sendfile(to, from, NULL, (size_t)length);
        require(sent >= 0, "copy bytes");
    }
}

void disk_settle(uint64_t file, bool is_synced)
{
    struct change change;
    pthread_mutex_lock(&lock);
    int pending = open_on_medium(file, ".pending", O_RDWR);
    int safe = open_on_medium(file, "", O_WRONLY);
    while (is_synced && read(pending, &change, sizeof change) == sizeof change) {
        require(change.length == TRUNCATION ? ftruncate(safe, change.offset) == 0
                                            : lseek(safe, change.offset, SEEK_SET) >= 0,
                "apply a change");
        copy(safe, pending, change.length);
    }
    require(ftruncate(pending, 0) == 0, "clear the changes");
    close(safe);
    close(pending);
    pthread_mutex_unlock(&lock);
}

static void list_folder(int to, const char *path)
{
    char child[PATH_MAX];
    DIR *folder = opendir(path);
    require(folder != NULL, "list a folder");
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        snprintf(child, sizeof child, "%s/%s", path, entry->d_name);
        uint64_t file = entry->d_name[0] != '.' ? disk_adopt(child) : 0;
        if (file != 0)
            dprintf(to, "%" PRIu64 " %s\n", file, entry->d_name);
    }
    closedir(folder);
}

void disk_snapshot(const char *path)
{
    char draft[PATH_MAX], safe[PATH_MAX];
    struct stat status;
    uint64_t file = disk_adopt(path);
    int from = open(path, O_RDONLY | O_CLOEXEC);
    require(from >= 0 && fstat(from, &status) == 0, "read a file");
    int to = open_on_medium(file, ".draft", O_WRONLY | O_TRUNC);
    if (S_ISDIR(status.st_mode))
        list_folder(to, path);
    else
        copy(to, from, status.st_size);
    close(to);
    close(from);
    require(rename(on_medium(draft, file, ".draft"), on_medium(safe, file, "")) == 0, "rename");
    disk_settle(file, false);
}
