/* A writer that adds the ImageID records which Windows' own merge puts before each image event. Other tools
 * find symbols by them, but PerfView only by those with the very time of the image's event. They are taken
 * from earlier records of the same image, as `wpr -merge -injectonly` makes them, or else from its file. */
#ifndef JITSTACK_REWRITE_IMAGE_IDS_H
#define JITSTACK_REWRITE_IMAGE_IDS_H

#include "base/text.h"
#include "event/writer.h"
#include "symbols/binaries.h"

/* The latest records that the trace has for one address of one process. */
struct id_records {
    int64_t time;
    uint64_t image_size; /* 0 if they do not tell */
    uint32_t timestamp;
    uint32_t pointer_size;
    struct buffer records; /* each with its opcode and its size, in 4 bytes each */
};

struct image_id_writer {
    struct writer writer; /* only its `write` is set */
    struct writer *next;
    struct binaries *binaries;
    struct text_converter *converter;
    struct buffer payload;
    struct intern places;
    VECTOR(struct id_records) seen; /* by the ids of `places` */
};

struct image_id_writer image_id_writer_over(struct writer *next, struct binaries *binaries,
                                            struct text_converter *converter);
void image_id_writer_deinit(struct image_id_writer *writer);

#endif
