/* A PE file: a native DLL or program, or a .NET assembly of any OS. */
#ifndef JITSTACK_IMAGE_PE_H
#define JITSTACK_IMAGE_PE_H

#include "base/buffer.h"
#include "base/vector.h"
#include "image/pieces.h"

enum pe_kind {
    PE_NATIVE,
    PE_IL, /* also a component, whose code is in a composite image */
    PE_NGEN,
    PE_READYTORUN,
};

enum pe_machine {
    MACHINE_OTHER = 0,
    MACHINE_X86 = 0x14c,
    MACHINE_ARM = 0x1c4,
    MACHINE_X64 = 0x8664,
    MACHINE_ARM64 = 0xaa64,
};

/* Only a ReadyToRun image names an OS other than Windows. The numbers are those of .r2rmap files. */
enum pe_os {
    PE_WINDOWS = 1,
    PE_LINUX,
    PE_MACOS,
    PE_FREEBSD,
    PE_NETBSD,
    PE_SUNOS,
};

enum {
    SECTION_EXECUTABLE = 0x20000000,
    SECTION_HEADER_SIZE = 40,
};

struct rva_range {
    uint32_t rva;
    uint32_t size;
};

struct pe_section {
    uint32_t rva;
    uint32_t size;
    uint32_t file_offset;
    uint32_t file_size;
    uint32_t flags;
    char name[9];
};

/* Names a symbol file. The GUID is in the byte order of files and trace events. */
struct debug_identity {
    bool is_present;
    bool is_portable; /* a portable PDB, whose key in a symbol store has FFFFFFFF for the age */
    uint8_t guid[16];
    uint32_t age;   /* for an .r2rmap, the version of its format */
    char name[256]; /* the last part of the recorded path; untrusted, so it may be empty or ".." */
};

struct pe {
    char *name; /* of its source, for messages */
    enum pe_kind kind;
    enum pe_machine machine;
    enum pe_os os;
    uint32_t timestamp;
    uint32_t checksum;
    uint32_t image_size; /* SizeOfImage */
    uint64_t preferred_base;
    VECTOR(struct pe_section) sections; /* sorted, and none overlaps another */

    struct debug_identity il_pdb;     /* describes the IL */
    struct debug_identity native_pdb; /* describes the machine code: a linker's PDB or a .ni.pdb */
    struct debug_identity r2rmap;
    char pdb_checksum[160];   /* of the portable PDB, as "ALGORITHM:HEX"; empty if the image has none */
    char composite_name[256]; /* of the image that has this component's code; untrusted, and empty for others
                               */
    uint64_t bundle_offset;   /* where a single-file program stores it uncompressed; otherwise 0 */

    struct rva_range exports;
    struct rva_range functions; /* .pdata */
    struct rva_range debug;
    struct rva_range embedded_pdb; /* a deflated portable PDB */
    struct rva_range metadata;
    struct rva_range native_header; /* of NGEN or ReadyToRun code */
    struct pieces *contents;
    uint64_t contents_size; /* up to the end of its last section */
};

enum pe_depth {
    PE_HEADERS,        /* a few small reads: everything but the contents */
    PE_LOADED_HEADERS, /* the same from memory, where each section lies at its RVA */
    PE_WHOLE,          /* needed by pe_bytes, and by every reader that takes a `struct pe` */
};

bool pe_recognizes(struct bytes first_bytes);

/* The source is not needed afterwards. Call pe_deinit even after a failure. */
bool pe_init(struct pe *pe, const struct source *source, enum pe_depth depth, struct error *error);
void pe_deinit(struct pe *pe);

/* NULL if there is none. */
const struct pe_section *pe_section_at(const struct pe *pe, uint32_t rva);

/* What the file holds from the RVA on, up to `most` bytes and the end of its section. These two can read the
 * file, so one thread at a time may call them. */
struct bytes pe_bytes_from(const struct pe *pe, uint32_t rva, uint64_t most);

/* The whole range, or no bytes. */
struct bytes pe_bytes(const struct pe *pe, struct rva_range range);

/* Decodes SECTION_HEADER_SIZE bytes. PDB files hold copies of these headers. */
struct pe_section pe_decode_section(const uint8_t *header);

/* "native", "il", "ngen" or "readytorun". */
const char *pe_kind_name(enum pe_kind kind);

/* Whether both are present and have one GUID and age. */
bool debug_identity_equal(const struct debug_identity *a, const struct debug_identity *b);

struct debug_key {
    char text[41];
};

/* The folder that holds the PDB in a symbol store, NAME/KEY/NAME: its GUID and age in capitals. */
struct debug_key debug_key(const struct debug_identity *identity);

#endif
