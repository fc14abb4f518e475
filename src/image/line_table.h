/* Source lines from a portable or a Windows PDB, or from DWARF. Opening reads the documents, and all the
 * lines of native code. A portable PDB's are decoded when their method is asked for, so one thread at a time
 * may use a table.
 *
 * Only opening can fail. Where a lookup meets damage or runs out of memory it finds nothing, and
 * line_table_trouble tells afterwards. */
#ifndef JITSTACK_IMAGE_LINE_TABLE_H
#define JITSTACK_IMAGE_LINE_TABLE_H

#include "image/checksum.h"
#include "image/pe.h"

struct elf;
struct line_table;

struct source_line {
    uint32_t document; /* for line_table_document */
    uint32_t line;     /* from 1 */
};

struct line_range {
    uint32_t document;
    uint32_t first;
    uint32_t last; /* inclusive */
};

struct source_document {
    const char *path; /* as the compiler saw it, on any OS; untrusted, and need not be valid UTF-8 */
    struct checksum checksum;
};

enum line_result {
    LINE_UNKNOWN,
    LINE_FOUND,
    /* The compiler's own code, such as the end of a `using`, which has no line. `line` is set to that of the
     * nearest statement before it in the IL, which is what StackFrame.GetFileLineNumber gives. With no such
     * statement the result is LINE_UNKNOWN. */
    LINE_HIDDEN,
};

/* Of either kind. Borrows the source until the table is destroyed. NULL on failure. */
struct line_table *line_table_open(const struct source *source, struct error *error);

/* The PDB inside an image that has `pe->embedded_pdb.size > 0` and was read with PE_WHOLE. The image is not
 * needed afterwards. NULL on failure. */
struct line_table *line_table_open_embedded(const struct pe *pe, struct error *error);

/* The lines of a NativeAOT program's methods. Its RVAs are the file's addresses. NULL on failure. */
struct line_table *line_table_open_nativeaot(const struct elf *elf, struct error *error);

/* Accepts NULL. */
void line_table_destroy(struct line_table *table);

/* Without a name; for debug_identity_equal with an image's il_pdb or native_pdb. */
const struct debug_identity *line_table_identity(const struct line_table *table);

/* The line of the statement that holds an IL offset of a MethodDef. */
enum line_result line_table_find_il(struct line_table *table, uint32_t token, uint32_t il_offset,
                                    struct source_line *line);

/* The line of native code. Inlined code has the line of its call. Code that a linker folded has none. */
bool line_table_find_rva(struct line_table *table, uint32_t rva, struct source_line *line);

/* The same for an offset in a function. */
bool line_table_find_offset(struct line_table *table, struct rva_range code, uint32_t offset,
                            struct source_line *line);

/* The lines that a method's statements span, in the document of its first one. The statements of an async
 * or iterator method are in the MoveNext of its state machine. */
bool line_table_method_range(struct line_table *table, uint32_t token, struct line_range *range);

/* The same for the native code in a range, such as a symbol's. */
bool line_table_code_range(struct line_table *table, struct rva_range code, struct line_range *range);

/* Documents are numbered from 0, and live as long as the table. NULL after the last. */
const struct source_document *line_table_document(const struct line_table *table, uint32_t document);

/* Replaces the buffer's content with the file that the PDB holds for a document. False if it holds none. */
bool line_table_embedded_source(struct line_table *table, uint32_t document, struct buffer *out);

/* Replaces the buffer's content with the document's Source Link URL, which is untrusted text of any scheme.
 * False if it has none. */
bool line_table_source_url(struct line_table *table, uint32_t document, struct buffer *out);

/* For a table whose format has no checksums: when its file was written, as a source has it. Otherwise 0. */
uint64_t line_table_unchecked_since(const struct line_table *table);

/* The first trouble that a lookup met, or NULL. Its kind is ERROR_OUT_OF_MEMORY if that was the cause. */
const struct error *line_table_trouble(const struct line_table *table);

#endif
