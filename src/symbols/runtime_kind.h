/* What a trace says of the .NET runtime that a process ran. Precompiled code serves one system, one
 * processor and one major version, so this rules out most installed runtimes without a look at their code. */
#ifndef JITSTACK_SYMBOLS_RUNTIME_KIND_H
#define JITSTACK_SYMBOLS_RUNTIME_KIND_H

#include "evidence/evidence.h"
#include "image/pe.h"

/* Each member is 0 if it is not known. */
struct runtime_kind {
    enum pe_os os;
    enum pe_machine machine;
    uint32_t pointer_size;
    uint32_t major_version;
    uint32_t highest_major_version;
};

struct runtime_kind runtime_kind_of(const struct evidence *evidence, uint32_t process);

/* The number that a framework's folder starts with, as in "8.0.11"; 0 if it is not named so. */
uint32_t major_version_in(const char *folder_name);

bool runtime_kind_allows_version(const struct runtime_kind *kind, uint32_t major_version);
bool runtime_kind_allows_code(const struct runtime_kind *kind, enum pe_os os, enum pe_machine machine);

#endif
