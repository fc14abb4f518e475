#include "os/compound_file.h"

#include "base/cursor.h"

enum {
    HEADER_SIZE = 512,
    LARGEST_SECTOR = 4096,
    LISTED_IN_HEADER = 109,
    ENTRY_SIZE = 128,
    ENTRY_IS_STREAM = 2,
    SMALLEST_STREAM = 4096,
};

static const uint32_t END_OF_CHAIN = 0xfffffffe;
static const uint32_t FREE_SECTOR = 0xffffffff;

bool compound_file_recognizes(struct bytes first_bytes)
{
    return first_bytes.size >= 8 && load_u64(first_bytes.data) == 0xe11ab1a1e011cfd0;
}

static bool read_in_sector(const struct compound_file *file, uint32_t sector, size_t at, uint8_t *out,
                           size_t size)
{
    uint64_t offset = ((uint64_t)sector + 1) * file->sector_size + at;
    return offset + size <= file->source->size &&
           source_read(file->source, offset, out, size, &(struct error){0});
}

/* `list` names the sectors that hold the table's next parts. */
static bool add_table_sectors(struct compound_file *file, const uint8_t *list, size_t count)
{
    uint64_t sector_count = file->source->size / file->sector_size;
    for (size_t i = 0; i < count && file->next_sectors.count < sector_count; i++) {
        uint8_t content[LARGEST_SECTOR];
        bool is_there = read_in_sector(file, load_u32(list + 4 * i), 0, content, file->sector_size);
        for (size_t at = 0; at < file->sector_size; at += 4)
            if (!vector_push(&file->next_sectors, is_there ? load_u32(content + at) : FREE_SECTOR))
                return false;
    }
    return true;
}

bool compound_file_init(struct compound_file *file, const struct source *source)
{
    *file =
        (struct compound_file){.source = source, .sector_size = HEADER_SIZE, .is_directory_damaged = true};
    uint8_t header[HEADER_SIZE];
    if (source->size < sizeof header || !source_read(source, 0, header, sizeof header, &(struct error){0}))
        return true;
    unsigned sector_bits = load_u16(header + 30);
    if (sector_bits != 9 && sector_bits != 12)
        return true;
    file->is_directory_damaged = false;
    file->sector_size = 1U << sector_bits;
    file->directory = (struct sector_chain){.sector = load_u32(header + 48), .left = UINT64_MAX};
    bool ok = add_table_sectors(file, header + 76, LISTED_IN_HEADER);
    /* The list goes on in sectors of its own, each of which ends with the number of the next. */
    uint8_t list[LARGEST_SECTOR];
    for (uint32_t sector = load_u32(header + 68);
         ok && file->next_sectors.count < source->size / file->sector_size &&
         read_in_sector(file, sector, 0, list, file->sector_size);
         sector = load_u32(list + file->sector_size - 4))
        ok = add_table_sectors(file, list, file->sector_size / 4 - 1);
    return ok;
}

void compound_file_deinit(struct compound_file *file)
{
    vector_free(&file->next_sectors);
}

static size_t read_chain(struct compound_file *file, struct sector_chain *chain, uint8_t *out, size_t wanted)
{
    size_t done = 0;
    while (done < wanted && chain->left > 0 && chain->sector < file->next_sectors.count &&
           file->next_sectors.items[chain->sector] != FREE_SECTOR) {
        size_t size = (size_t)min_u64(min_u64(wanted - done, chain->left), file->sector_size - chain->used);
        if (!read_in_sector(file, chain->sector, chain->used, out + done, size))
            break;
        done += size;
        chain->left -= size;
        chain->used += (uint32_t)size;
        if (chain->used == file->sector_size) {
            uint32_t *next = &file->next_sectors.items[chain->sector];
            *chain = (struct sector_chain){.sector = *next, .left = chain->left};
            *next = FREE_SECTOR;
        }
    }
    file->bytes_read += done;
    return done;
}

bool compound_file_next_stream(struct compound_file *file)
{
    for (uint8_t entry[ENTRY_SIZE];
         read_chain(file, &file->directory, entry, sizeof entry) == sizeof entry;) {
        /* With small sectors, old writers left chance bits in the upper half. */
        uint64_t size = file->sector_size == HEADER_SIZE ? load_u32(entry + 120) : load_u64(entry + 120);
        file->stream = (struct sector_chain){.sector = load_u32(entry + 116), .left = size};
        if (entry[66] == ENTRY_IS_STREAM && size >= SMALLEST_STREAM)
            return true;
    }
    file->is_directory_damaged |= file->directory.sector != END_OF_CHAIN;
    return false;
}

size_t compound_file_read(struct compound_file *file, uint8_t *out, size_t wanted)
{
    return read_chain(file, &file->stream, out, wanted);
}
