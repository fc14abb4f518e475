#include "collect/profiles.h"

#define SQL_CLIENT "SqlClientDiagnosticListener/System.Data.SqlClient."
#define ENTITY_FRAMEWORK "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."
/* Not the connection string, which can hold a password. */
#define COMMAND_FIELDS \
    "Command.CommandText;Command.CommandType;Command.CommandTimeout;ConnectionId;Command.Connection." \
    "Database;" \
    "Command.Connection.DataSource;Command.Connection.ServerVersion"

enum {
    BOTH = RUNDOWN_AT_START | RUNDOWN_AT_END
};

const struct collect_profile collect_profiles[] = {
    {.name = "cpu",
     .description = "Samples, with GC, JIT, exception and thread pool events",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4",
     .is_default = true,
     .samples = true,
     .takes_any_sampler = true,
     .rundown = BOTH,
     .verbose = VERBOSE_JIT_STARTS},
    {.name = "contention",
     .description = "The same, and each wait for a lock or a wait handle, with its stack",
     .providers = RUNTIME_PROVIDER ":0x100003C01D:4",
     .samples = true,
     .takes_any_sampler = true,
     .rundown = BOTH,
     .verbose = VERBOSE_JIT_STARTS | VERBOSE_HANDLE_WAITS},
    {.name = "async",
     .description = "The default, with async callers and awaits; costs about 25 us for each await",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4,System.Threading.Tasks.TplEventSource:0x6A:5",
     .samples = true,
     .takes_any_sampler = true,
     .rundown = BOTH,
     .verbose = VERBOSE_JIT_STARTS},
    {.name = "requests",
     .description = "The default, tied to ASP.NET Core's requests; costs about 50 us for each request",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4,Microsoft.AspNetCore.Hosting:0x0:4,"
                                   "System.Threading.Tasks.TplEventSource:0x40080:4",
     .samples = true,
     .takes_any_sampler = true,
     .rundown = BOTH,
     .verbose = VERBOSE_JIT_STARTS},
    {.name = "inlines",
     .description =
         "The default, with a launched command's inlined methods; adds 0.9 kB for each compilation",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4," RUNTIME_PROVIDER "Private:0x40000:4",
     .samples = true,
     .takes_any_sampler = true,
     .rundown = BOTH,
     .verbose = VERBOSE_JIT_STARTS | VERBOSE_INLINEES},
    {.name = "dotnet-common",
     .description = "GC, exception, threading, loader and JIT events",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4",
     .rundown = BOTH},
    {.name = "dotnet-sampled-thread-time",
     .description = "The stack of every managed thread, up to 1,000 times a second",
     .providers = "",
     .samples = true,
     .rundown = BOTH},
    {.name = "cpu-sampling",
     .description = "The older name for those two together",
     .providers = RUNTIME_PROVIDER ":0x100003801D:4",
     .samples = true,
     .rundown = BOTH},
    {.name = "gc-verbose",
     .description = "Collections, handles, exceptions, and sampled allocations with their stacks",
     .providers = RUNTIME_PROVIDER ":0x8003:5",
     .rundown = BOTH},
    {.name = "gc-collect",
     .description = "Collections only, at the least cost",
     .providers = RUNTIME_PROVIDER ":0x1:4," RUNTIME_PROVIDER "Private:0x1:4"},
    {.name = "database",
     .description = "ADO.NET and Entity Framework commands",
     .providers = "System.Threading.Tasks.TplEventSource:0x80:4,"
                  "Microsoft-Diagnostics-DiagnosticSource:0x3:5:FilterAndPayloadSpecs=\"" SQL_CLIENT
                  "WriteCommandBefore@Activity1Start:-Operation;" COMMAND_FIELDS "\n" SQL_CLIENT
                  "WriteCommandAfter@Activity1Stop:\n" ENTITY_FRAMEWORK
                  "CommandExecuting@Activity2Start:-IsAsync;" COMMAND_FIELDS "\n" ENTITY_FRAMEWORK
                  "CommandExecuted@Activity2Stop:\"",
     .rundown = BOTH},
    {.name = "none", .description = "Only what --providers and --clrevents ask for", .providers = ""},
    {0},
};
