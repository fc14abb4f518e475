#include "../host.h"

#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#endif

static volatile sig_atomic_t interruptions;
static volatile sig_atomic_t has_save_signal;

#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
static bool has_unlimited_memory(void)
{
    struct rlimit space;
    struct rlimit data;
    return getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur == RLIM_INFINITY &&
           getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur == RLIM_INFINITY;
}
#endif

/* Page faults are a fifth of a short report's time, and lookups in large tables wait for the page tables, so
 * it asks for large pages. Only the part of the heap that is used costs memory. */
void host_expect_trace(void)
{
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
    enum {
        HEAP_STEP = 64 << 20,
        LARGE_HEAP = 512 << 20,
        LARGE_PAGE = 2 << 20,
    };
    static char *padding; /* never used or freed: later blocks begin in the first large page */
    if (padding)
        return;
    int heap_size = has_unlimited_memory() ? LARGE_HEAP : HEAP_STEP;
    mallopt(M_MMAP_THRESHOLD, HEAP_STEP / 2);
    mallopt(M_TRIM_THRESHOLD, heap_size + HEAP_STEP);
    mallopt(M_TOP_PAD, heap_size);
    char *start = malloc(LARGE_PAGE);
    mallopt(M_TOP_PAD, HEAP_STEP);
    /* malloc has written just after the block, and a page that was touched stays small. */
    size_t size = 2 * (size_t)LARGE_PAGE - (uintptr_t)start % LARGE_PAGE;
    if (start && madvise(start + size, (size_t)heap_size - LARGE_PAGE, MADV_HUGEPAGE) == 0)
        padding = realloc(start, size);
    if (!padding)
        free(start);
#endif
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Windows changes them */
void host_start(int *count, char ***words)
{
    (void)count;
    (void)words;
    setlocale(LC_CTYPE, "C.UTF-8"); /* libarchive drops the names that the locale cannot spell */
}

void host_expand(const char *word, void (*add)(void *context, const char *path), void *context)
{
    add(context, word);
}

double host_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

bool host_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

size_t host_terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool host_takes_escapes(FILE *stream)
{
    const char *kind = getenv("TERM");
    return host_is_terminal(stream) && !(kind && strcmp(kind, "dumb") == 0);
}

static void note_signal(int number)
{
    /* Only a person's second Ctrl+C means haste. */
    interruptions = number == SIGINT && interruptions > 0 ? 2 : interruptions > 0 ? interruptions : 1;
}

void host_count_interruptions(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < sizeof stopping / sizeof *stopping; i++) {
        struct sigaction before;
        sigaction(stopping[i], NULL, &before);
        if (stopping[i] != SIGHUP || before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stopping[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

int host_interruptions(void)
{
    return interruptions;
}

static void let_pass(int number)
{
    (void)number;
}

void host_ignore_one_interruption(void)
{
    struct sigaction action = {.sa_handler = let_pass, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
}

static void note_save_signal(int number)
{
    (void)number;
    has_save_signal = true;
}

bool host_watch_save_signal(void)
{
    struct sigaction action = {.sa_handler = note_save_signal, .sa_flags = SA_RESTART};
    return sigaction(SIGUSR1, &action, NULL) == 0;
}

bool host_take_save_signal(void)
{
    if (!has_save_signal)
        return false;
    has_save_signal = false;
    return true;
}

unsigned host_process_id(void)
{
    return (unsigned)getpid();
}

bool host_has_input(void)
{
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || isatty(STDIN_FILENO));
}

int host_poll_input(char *text, int room)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    if ((isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) != getpgrp()) || poll(&input, 1, 0) <= 0)
        return 0;
    ssize_t size = read(STDIN_FILENO, text, (size_t)room);
    return size > 0 ? (int)size : -1;
}
