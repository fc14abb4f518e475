/* The rules that an x86-64 ELF file gives for its frames. Only the index of .eh_frame_hdr is held; each
 * function's entry is read when it is needed. */
#ifndef JITSTACK_UNWIND_EH_FRAME_H
#define JITSTACK_UNWIND_EH_FRAME_H

#include "image/elf.h"
#include "unwind/frame_rule.h"

struct eh_frame;

/* Takes over the file, also on failure. NULL if it has no index that can be used. */
struct eh_frame *eh_frame_create(struct elf *elf);
void eh_frame_destroy(struct eh_frame *frames);

/* For the instruction at that offset in the file. False if no entry covers it, or the entry cannot be read.
 */
bool eh_frame_find_rule(struct eh_frame *frames, uint64_t file_offset, struct frame_rule *rule);

/* The file, if that offset is in a method that NativeAOT compiled. Otherwise NULL. */
struct elf *eh_frame_nativeaot_file(const struct eh_frame *frames, uint64_t file_offset);

#endif
