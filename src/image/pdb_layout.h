/* The numbers of the Windows PDB format that its reader and its writer share. */
#ifndef JITSTACK_IMAGE_PDB_LAYOUT_H
#define JITSTACK_IMAGE_PDB_LAYOUT_H

enum {
    PDB_INFO_STREAM = 1,
    PDB_TYPE_STREAM = 2,
    PDB_DBI_STREAM = 3,
    PDB_ID_STREAM = 4,
    PDB_NO_STREAM = 0xffff,
};

enum {
    INFO_HEADER_SIZE = 28,
    DBI_HEADER_SIZE = 64,
    DBI_MODULE_SIZE = 64, /* without its two names */
    DBI_CONTRIBUTION_SIZE = 28,
    DBI_SECTION_SIZE = 20,
    SEGMENT_EXECUTABLE = 0x4,
};

#define CONTRIBUTIONS_V1 0xf12eba2dU
#define CONTRIBUTIONS_V2 0xf13151e4U /* each has four more bytes */

/* Places in the list of streams that ends the DBI stream. */
enum dbi_extra {
    DBI_OMAP_TO_SOURCE = 3,
    DBI_SECTIONS = 5,
    DBI_ORIGINAL_SECTIONS = 10,
    DBI_EXTRA_COUNT = 11,
};

/* CodeView records. */
enum {
    S_THUNK32 = 0x1102,
    S_PUB32 = 0x110e,
    S_LPROC32 = 0x110f,
    S_GPROC32 = 0x1110,
    S_GMANPROC = 0x112a,
    S_LMANPROC = 0x112b,
    S_SEPCODE = 0x1132,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
    PUBLIC_FUNCTION = 0x2,
};

#endif
