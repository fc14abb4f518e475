#include "model/known_calls.h"

#include "model/csharp_name.h"

#define THREADING "System.Threading."
#define CORE_SYMBOL "S_P_CoreLib_"

enum {
    BLOCKS = CALL_BLOCKS,
    NATIVE = CALL_IS_NATIVE,
};

/* The first row that matches counts. A type stands for its nested and generic types too. Methods are parted
 * by spaces, and one that ends in a star stands for all that begin so. */
static const struct {
    const char *type;
    const char *methods;
    struct known_call call;
} known_calls[] = {
    {THREADING "Thread", "Sleep SleepInternal", {WAIT_SLEEP, BLOCKS}},
    {THREADING "Thread", "Join JoinInternal", {WAIT_THREAD, BLOCKS}},
    {THREADING "Thread", "UninterruptibleSleep0 Yield YieldInternal", {WAIT_UNKNOWN, BLOCKS}},
    {THREADING "Thread", "PollGC*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY | CALL_IS_HELPER}},
    {THREADING "Monitor", "Wait ObjWait", {WAIT_HANDLE, BLOCKS}},
    {THREADING "Monitor",
     "Enter_Slowpath TryEnter_Slowpath ReliableEnter ReliableEnterTimeout",
     {WAIT_LOCK, BLOCKS | CALL_TELLS_OWNER}},
    {THREADING "Monitor", "Enter TryEnter", {WAIT_LOCK, CALL_TELLS_OWNER}},
    {THREADING "Lock", "Enter* TryEnter*", {WAIT_LOCK, CALL_TELLS_OWNER}},
    {THREADING "ReaderWriterLockSlim", "Enter* TryEnter* WaitOnEvent", {WAIT_LOCK, 0}},
    {THREADING "ReaderWriterLock", "Acquire* UpgradeToWriterLock", {WAIT_LOCK, 0}},
    {THREADING "SemaphoreSlim", "Wait WaitCore WaitUntilCountOrTimeout", {WAIT_LOCK, 0}},
    {THREADING "SpinLock", "Enter TryEnter ContinueTryEnter*", {WAIT_LOCK, 0}},
    /* NativeAOT inlines Sleep and Monitor.Wait, and leaves these two. */
    {THREADING "WaitSubsystem+ThreadWaitInfo", "Sleep", {WAIT_SLEEP, BLOCKS}},
    {THREADING "Condition", "Wait", {WAIT_HANDLE, BLOCKS}},
    {THREADING "LowLevelLock", "WaitAndAcquire", {WAIT_LOCK, 0}},
    {THREADING "LowLevelMonitor", "Wait WaitCore", {WAIT_HANDLE, BLOCKS}},
    {THREADING "WaitHandle", "Wait* InternalWaitOne SignalAndWait*", {WAIT_HANDLE, BLOCKS}},
    {THREADING "ManualResetEventSlim", "Wait", {WAIT_HANDLE, BLOCKS}},
    {THREADING "SpinWait", "SpinOnceCore", {WAIT_UNKNOWN, BLOCKS}}, /* it yields and sleeps in place */
    {THREADING "CountdownEvent", "Wait", {WAIT_HANDLE, 0}},
    {THREADING "Barrier", "SignalAndWait", {WAIT_HANDLE, 0}},
    {THREADING "Tasks.Task",
     "Wait WaitAll* WaitAny* InternalWait* SpinThenBlockingWait GetResultCore get_Result",
     {WAIT_TASK, 0}},
    {"System.Runtime.CompilerServices.TaskAwaiter",
     "HandleNonSuccessAndDebuggerNotification GetResult",
     {WAIT_TASK, 0}},
    {"System.Collections.Concurrent.BlockingCollection", "Take TryTake*", {WAIT_FOR_WORK, 0}},
    {"System.Diagnostics.Process", "WaitForExit WaitForExitCore", {WAIT_OTHER_PROCESS, 0}},

    /* A pool thread without work yields and spins before it sleeps. */
    {THREADING "LowLevelLifoSemaphore", "Wait*", {WAIT_FOR_WORK, BLOCKS}},
    {THREADING "LowLevelSpinWaiter", "Wait", {WAIT_UNKNOWN, BLOCKS}},
    {THREADING "PortableThreadPool", "WorkerThreadStart", {WAIT_FOR_WORK, BLOCKS}},
    {THREADING "PortableThreadPool", "GateThreadStart WaitThreadStart Poll", {WAIT_FOR_WORK, 0}},
    {THREADING "TimerQueue", "TimerThread", {WAIT_FOR_WORK, 0}},
    {THREADING "ThreadPoolWorkQueue", "Dispatch", {WAIT_UNKNOWN, CALL_RUNS_WORK}},
    {THREADING "_ThreadPoolWaitCallback", "PerformWaitCallback", {WAIT_UNKNOWN, CALL_RUNS_WORK}},
    {"System.Runtime.__Finalizer", "ProcessFinalizers", {WAIT_FOR_WORK, 0}}, /* these two in NativeAOT */
    {"System.Runtime.__Finalizer", "DrainQueue", {WAIT_UNKNOWN, CALL_RUNS_WORK}},
    {"System.Net.Sockets.SocketAsyncEngine", "EventLoop", {WAIT_FOR_WORK, 0}},
    {"System.IO.FileSystemWatcher", "ProcessEvents TryReadEvent", {WAIT_FOR_WORK, 0}},
    {"Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions",
     "Run WaitForShutdown",
     {WAIT_FOR_WORK, 0}},
    {"Microsoft.AspNetCore.Builder.WebApplication", "Run", {WAIT_FOR_WORK, 0}},
    {"Microsoft.AspNetCore.Hosting.WebHostExtensions", "Run WaitForShutdown", {WAIT_FOR_WORK, 0}},
    {"System.Windows.Threading.Dispatcher", "GetMessage", {WAIT_FOR_WORK, BLOCKS}},

    {"System.Console", "Read ReadLine ReadKey", {WAIT_INPUT, 0}},
    {"System.IO.StdInReader", "ReadKey ReadStdin", {WAIT_INPUT, NATIVE}},
    {"System.Net.Sockets.Socket",
     "Receive ReceiveFrom Send SendTo Accept Connect Poll Select",
     {WAIT_NETWORK, 0}},
    {"System.Net.Dns", "GetHostEntry GetHostAddresses", {WAIT_NETWORK, 0}},
    {"Interop+Sys", "ReadStdin", {WAIT_INPUT, BLOCKS}},
    {"Interop+Sys", "WaitForSocketEvents", {WAIT_FOR_WORK, BLOCKS}},
    {"Interop+Sys", "Poll", {WAIT_IO, BLOCKS}},
    {"Interop+Sys", "LowLevelMonitor_Wait LowLevelMonitor_TimedWait", {WAIT_HANDLE, BLOCKS}},
    {"Interop+Sys", "Read* PRead* Write* PWrite* FSync Open FLock CopyFile", {WAIT_IO, NATIVE}},
    {"Interop+Kernel32", "GetQueuedCompletionStatus*", {WAIT_FOR_WORK, BLOCKS}},
    {"Interop+Kernel32", "WaitFor* SleepConditionVariableCS", {WAIT_HANDLE, BLOCKS}},
    {"Interop+Kernel32", "ReadFile WriteFile FlushFileBuffers CreateFile*", {WAIT_IO, NATIVE}},
    {"Interop+ZLib", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop+zlib", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop+Brotli", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop+Crypto", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop+BCrypt", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop+Globalization", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"System.Runtime.EH", "*", {WAIT_UNKNOWN, CALL_IS_HELPER}},
    {"System.Buffer", "*", {WAIT_UNKNOWN, CALL_KEEPS_BUSY}},
    {"Interop", "*", {WAIT_UNKNOWN, NATIVE}},
};

/* For a wait that no managed caller explains. */
static const struct {
    const char *functions;
    enum wait_reason reason;
} known_libc_calls[] = {
    {"sleep usleep nanosleep clock_nanosleep", WAIT_SLEEP},
    {"read readv pread* write writev pwrite* fsync fdatasync open open64 flock poll ppoll select", WAIT_IO},
    {"recv* send* accept* connect getaddrinfo", WAIT_NETWORK},
    {"wait waitpid waitid wait4", WAIT_OTHER_PROCESS},
};

static bool has_method(const char *methods, const char *method, size_t size)
{
    for (size_t known; *methods; methods += known + (methods[known] == ' ')) {
        known = strcspn(methods, " ");
        bool is_prefix = methods[known - 1] == '*';
        if ((is_prefix ? known - 1 <= size : known == size) &&
            memcmp(methods, method, known - is_prefix) == 0)
            return true;
    }
    return false;
}

/* For a NativeAOT symbol such as "S_P_CoreLib_System_Threading_Monitor__Wait_0", which is an overload. */
static struct known_call known_call_of_symbol(const char *symbol)
{
    const char *type = symbol + strlen(CORE_SYMBOL);
    for (size_t i = 0; i < COUNT_OF(known_calls); i++) {
        const char *known = known_calls[i].type;
        size_t size = 0;
        while (known[size] && type[size] == (strchr(".+", known[size]) ? '_' : known[size]))
            size++;
        if (known[size] || strncmp(type + size, "__", 2) != 0)
            continue;
        const char *method = type + size + 2;
        const char *number = strrchr(method, '_');
        bool is_overload = number && !number[1 + strspn(number + 1, "0123456789")];
        if (has_method(known_calls[i].methods, method,
                       is_overload ? (size_t)(number - method) : strlen(method)))
            return known_calls[i].call;
    }
    return (struct known_call){WAIT_UNKNOWN, 0};
}

struct known_call known_call_of(const char *name)
{
    const char *separator = strchr(name, '!');
    const char *type = separator ? separator + 1 : name;
    const char *end = type + strcspn(type, "(");
    for (size_t i = 0; strncmp(name, "libc.so", strlen("libc.so")) == 0 && i < COUNT_OF(known_libc_calls);
         i++)
        if (has_method(known_libc_calls[i].functions, type, (size_t)(end - type)))
            return (struct known_call){known_libc_calls[i].reason, CALL_IS_LIBC};
    if (strncmp(name, "libcoreclr.so!", strlen("libcoreclr.so!")) == 0)
        return (struct known_call){WAIT_UNKNOWN, CALL_IS_RUNTIME};
    if (strncmp(type, CORE_SYMBOL, strlen(CORE_SYMBOL)) == 0)
        return known_call_of_symbol(type);
    const char *method = end;
    while (method > type && method[-1] != '.')
        method--;
    /* An async Main is called from this method, which only waits for it. */
    if (end - method == (ptrdiff_t)strlen("<Main>") && memcmp(method, "<Main>", strlen("<Main>")) == 0)
        return (struct known_call){WAIT_FOR_WORK, CALL_IS_HELPER};
    /* What an async method waits for has nothing to do with its logical callers. */
    if (is_state_machine(name))
        return (struct known_call){WAIT_UNKNOWN, CALL_IS_RESUMED};
    unsigned stub =
        strncmp(method, "IL_STUB_PInvoke", strlen("IL_STUB_PInvoke")) == 0 ? NATIVE | CALL_IS_HELPER : 0;
    /* A local function counts as its method. A marshalling stub is one: "<Read>g____PInvoke|3_0". */
    const char *local = *method == '<' ? strstr(method, ">g__") : NULL;
    if (local && local < end) {
        stub = strncmp(local, ">g____PInvoke", strlen(">g____PInvoke")) == 0 ? NATIVE : 0;
        method++;
        end = local;
    }
    for (size_t i = 0; i < COUNT_OF(known_calls); i++) {
        const char *known = known_calls[i].type;
        size_t size = *known == *type ? strlen(known) : 0;
        if (size == 0 || strncmp(type, known, size) != 0)
            continue;
        bool is_of_type = type[size] == '+' || type[size] == '`' ||
                          (type[size] == '.' && method - (type + size) <= 2 && method > type + size);
        if (is_of_type && has_method(known_calls[i].methods, method, (size_t)(end - method)))
            return (struct known_call){known_calls[i].call.reason, known_calls[i].call.flags | stub};
    }
    return (struct known_call){WAIT_UNKNOWN, stub};
}

enum thread_role known_thread_of(const char *name)
{
    /* Linux cuts names to 15 bytes, so these are only their beginnings. */
    static const char *const of_runtime[] = {".NET Tiered",    ".NET TP Gate", ".NET TP Wait",
                                             ".NET Timer",     ".NET BGC",     ".NET Server GC",
                                             ".NET EventPipe", ".NET Debug",   ".NET SynchManag"};
    for (size_t i = 0; i < COUNT_OF(of_runtime); i++)
        if (strncmp(name, of_runtime[i], strlen(of_runtime[i])) == 0)
            return THREAD_OF_RUNTIME;
    return strcmp(name, ".NET Finalizer") == 0 ? THREAD_FINALIZER : THREAD_OF_ANYONE;
}
