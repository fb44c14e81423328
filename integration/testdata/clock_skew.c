// An LD_PRELOAD library that offsets a Redis server's wall clock by SKEW seconds.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

int gettimeofday(struct timeval *now, void *zone) {
    int result = syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += SKEW;
    return result;
}

time_t time(time_t *copy) {
    struct timeval now;
    gettimeofday(&now, NULL);
    if (copy) *copy = now.tv_sec;
    return now.tv_sec;
}
