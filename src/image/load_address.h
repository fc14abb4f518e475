/* Finds where a process had a ReadyToRun image, which EventPipe traces do not record. */
#ifndef JITSTACK_IMAGE_LOAD_ADDRESS_H
#define JITSTACK_IMAGE_LOAD_ADDRESS_H

#include "image/r2r_names.h"

enum {
    LOAD_ALIGNMENT = 64 * 1024
};

/* An image is loaded at a multiple of that, unless a single-file program stores it uncompressed. Then it is
 * mapped in place, and lies as far into a page of memory as it lies into one of the program. */
enum base_choice {
    BASES_OF_THIS_FILE,  /* by where the file at hand is stored */
    BASES_OF_ANY_BUNDLE, /* the process may have had a copy from some single-file program */
};

bool is_possible_base(const struct r2r *r2r, enum base_choice choice, uint64_t base);

/* From a method that is known to start at `start`: the one possible base that puts a matching method there.
 * `base` becomes 0 if there is none or more than one. This does not show that the image is the right build.
 */
bool load_address_from_method(struct r2r *r2r, const struct method_query *query, uint64_t start,
                              enum base_choice choice, uint64_t *base);

/* How well a base explains a process's return addresses. */
struct call_evidence {
    uint64_t base;
    uint32_t hits;   /* addresses in the image that follow a call */
    uint32_t misses; /* the other addresses in the image */
    bool fits;       /* no miss, or only lone ones among hits: the build is not shown to be wrong */
    double bits;     /* -log2 of the chance that unrelated addresses do as well; 0 unless it fits */
};

/* `addresses` are sorted and distinct, and may be of any module or of JIT code. Leave out those where a
 * thread was interrupted, which need not follow a call. */
struct call_evidence load_address_check(const struct r2r *r2r, uint64_t base, const uint64_t *addresses,
                                        size_t count);

/* Tries every base of this file, and gives the best. True only if that is decisive, by the rule in
 * docs/internals/images.md.
 */
bool load_address_from_calls(const struct r2r *r2r, const uint64_t *addresses, size_t count,
                             struct call_evidence *best);

/* The same for an image that the process is known to have, in this very build, which needs less evidence.
 * `all` adds the addresses where a thread was stopped, sorted too. They follow a call more often than not. */
bool load_address_of_loaded_image(const struct r2r *r2r, enum base_choice choice, const uint64_t *addresses,
                                  size_t count, const uint64_t *all, size_t all_count,
                                  struct call_evidence *best);

/* An image whose evidence was decisive. */
struct placement {
    struct r2r *r2r;
    uint64_t base;
    bool is_rejected;
};

/* Programs built from the same source can have their calls in the same places, so a process's placements must
 * be settled together. Of those that overlap, the first stays if all are of one assembly and give every
 * address the same name. Otherwise all are rejected. Here `addresses` should hold every address that is to be
 * named. */
bool load_address_settle(struct placement *placements, size_t placement_count, const uint64_t *addresses,
                         size_t count);

#endif
