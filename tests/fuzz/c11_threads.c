/* librdkafka uses C11's threads. glibc builds those on its inner functions, which ThreadSanitizer
 * does not see, and a thread that it does not know crashes it. These go through POSIX's, whose
 * objects are the same. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <threads.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
static int outcome(int code)
{
    return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

int thrd_create(thrd_t *thread, thrd_start_t run, void *argument)
{
    return outcome(pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))run, argument));
}

int thrd_join(thrd_t thread, int *result)
{
    void *returned = NULL;
    int code = pthread_join(thread, &returned);
    if (result != NULL)
        *result = (int)(intptr_t)returned;
    return outcome(code);
}

int thrd_detach(thrd_t thread)
{
    return outcome(pthread_detach(thread));
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until)
{
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, until));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
