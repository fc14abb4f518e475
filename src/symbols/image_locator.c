#include "symbols/image_locator.h"

#include "base/search.h"
#include "symbols/companions.h"
#include "symbols/locator_steps.h"

enum {
    /* With this many methods exactly in their places, a file is the right compilation of the right IL. */
    CONVINCING_METHODS = 3,
};

void image_locator_deinit(struct image_locator *locator)
{
    vector_free(&locator->placed);
    vector_free(&locator->absent);
    vector_free(&locator->anchors);
    vector_free(&locator->firm_anchors);
    id_map_deinit(&locator->tried_modules);
    id_map_deinit(&locator->anchored_modules);
    id_map_deinit(&locator->placed_by_mapping);
    vector_free(&locator->unnamed.addresses);
    vector_free(&locator->returns.addresses);
}

struct placed_image *locator_placed_at(const struct image_locator *locator, uint64_t address)
{
    for (size_t i = 0; i < locator->placed.count; i++)
        if (address - locator->placed.items[i].base < locator->placed.items[i].binary->pe.image_size)
            return &locator->placed.items[i];
    return NULL;
}

/* Such a method lies in its own module's image, where its token finds it. */
static bool is_firm(const struct code_body *anchor)
{
    return !(anchor->flags & (BODY_UNSIZED | BODY_GENERIC)) && anchor->module != NO_ID && anchor->token != 0;
}

static bool list_anchors(struct image_locator *locator)
{
    const struct code_map *code = &timeline_of(locator)->code;
    const struct landmark *landmarks = code->landmarks.items;
    size_t i = count_places_up_to(landmarks, code->landmarks.count, sizeof *landmarks,
                                  (struct place){0, locator->process});
    for (; i < code->landmarks.count && landmarks[i].place.space == locator->process; i++) {
        const struct code_body *body = code_map_body(code, landmarks[i].body);
        if ((body->flags & (BODY_PRECOMPILED | BODY_FROM_FILE)) == BODY_PRECOMPILED &&
            !(vector_push(&locator->anchors, body) &&
              (!is_firm(body) || vector_push(&locator->firm_anchors, body))))
            return false;
    }
    return locator->has_anchors = true;
}

size_t locator_anchors_below(const struct anchor_list *anchors, uint64_t address)
{
    size_t below;
    COUNT_LEADING(below, anchors->count, i, anchors->items[i]->start < address);
    return below;
}

bool image_locator_take_addresses(struct image_locator *locator)
{
    if (!locator->has_addresses)
        locator->has_addresses = unnamed_addresses_take(locator->all_unnamed, locator->process,
                                                        &locator->unnamed, &locator->returns);
    return locator->has_addresses;
}

int locator_count_agreeing(const struct image_locator *locator, const struct binary *binary, uint64_t base)
{
    int count = 0;
    for (size_t i = 0; i < locator->placed.count; i++)
        if (base - locator->placed.items[i].base < locator->placed.items[i].binary->pe.image_size ||
            locator->placed.items[i].base - base < binary->pe.image_size)
            return -1;
    for (size_t i = locator_anchors_below(&locator->anchors, base);
         i < locator->anchors.count && locator->anchors.items[i]->start - base < binary->pe.image_size; i++) {
        if (!binary_has_body(binary, base, locator->anchors.items[i]))
            return -1;
        count += count < CONVINCING_METHODS;
    }
    return count;
}

enum base_choice locator_widest_choice(const struct image_locator *locator, const struct binary *binary)
{
    return binary->pe.bundle_offset ||
                   timeline_process(timeline_of(locator), locator->process)->is_single_file
               ? BASES_OF_ANY_BUNDLE
               : BASES_OF_THIS_FILE;
}

/* A composite image is the image of no one module. */
struct placed_image locator_image_for(struct binary *binary, uint32_t module)
{
    binary = binary_with_code(binary);
    return (struct placed_image){
        .binary = binary, .module = binary->r2r.component_count ? NO_ID : module, .image = NO_ID};
}

bool locator_has_identity(const struct image_locator *locator, uint32_t module)
{
    return module != NO_ID && pdb_id_is_known(&timeline_of(locator)->modules.items[module].il_pdb);
}

/* An identity tells only the IL: the same assembly can be precompiled for another system or by another
 * compiler. Without one, the image comes marked as inferred, and only enough methods place it. */
bool locator_place_if_it_agrees(struct image_locator *locator, struct placed_image image, bool *is_placed)
{
    int agreeing = image.base == 0 || !components_agree(image.binary, locator->process)
                       ? -1
                       : locator_count_agreeing(locator, image.binary, image.base);
    *is_placed = agreeing >= CONVINCING_METHODS;
    if (agreeing >= 0 && !*is_placed && !image.is_inferred) {
        image.is_inferred = !is_possible_base(&image.binary->r2r, BASES_OF_THIS_FILE, image.base);
        if (!image_locator_take_addresses(locator))
            return false;
        *is_placed = load_address_check(&image.binary->r2r, image.base, locator->returns.addresses.items,
                                        locator->returns.addresses.count)
                         .fits;
    }
    return !*is_placed || vector_push(&locator->placed, image);
}

bool locator_open_module(struct image_locator *locator, uint32_t module, struct code_check check,
                         struct found_binary *found)
{
    *found = (struct found_binary){0};
    if (id_map_get(&locator->tried_modules, module) != NO_ID)
        return true;
    const struct managed_module *known = &timeline_of(locator)->modules.items[module];
    struct found_binary map = {0};
    bool ok = (locator_has_identity(locator, module) ? binaries_find_module : binaries_find_by_check)(
                  locator->binaries, known, &check, found) &&
              (found->binary || binaries_find_map(locator->binaries, known, &check, &map)) &&
              id_map_put(&locator->tried_modules, module, 0);
    if (map.outcome.state > found->outcome.state)
        *found = map;
    return ok;
}

struct anchoring {
    struct image_locator *locator;
    const struct code_body *anchor;
};

/* A file that passes is placed. */
static bool check_by_anchor(void *context, struct binary *binary, bool *passes)
{
    const struct anchoring *anchoring = context;
    const struct code_body *anchor = anchoring->anchor;
    struct image_locator *locator = anchoring->locator;
    struct placed_image image = locator_image_for(binary, anchor->module);
    struct method_query query = {
        .token = anchor->token, .assembly_name = path_module_name(binary->pe.name), .size = anchor->size};
    image.is_inferred = !locator_has_identity(locator, anchor->module);
    *passes = false;
    return !image.binary->has_methods ||
           (load_address_from_method(&image.binary->r2r, &query, anchor->start,
                                     locator_widest_choice(locator, image.binary), &image.base) &&
            locator_place_if_it_agrees(locator, image, passes));
}

static bool place_by_anchor(struct image_locator *locator, const struct code_body *anchor)
{
    struct found_binary found;
    struct code_check check = {check_by_anchor, &(struct anchoring){locator, anchor}};
    bool is_new = id_map_get(&locator->tried_modules, anchor->module) == NO_ID;
    return locator_open_module(locator, anchor->module, check, &found) &&
           (!is_new || found.binary ||
            vector_push(&locator->absent, (struct absent_module){anchor->module, found.outcome})) &&
           (!found.refused || !locator_has_identity(locator, anchor->module) ||
            binaries_warn_of_refused(locator->binaries, found.refused));
}

/* Images do not overlap, so one that holds the address and any firm anchor also holds the nearest on that
 * side. */
bool locator_place_neighbours(struct image_locator *locator, uint64_t address)
{
    const struct anchor_list *firm = &locator->firm_anchors;
    size_t above = locator_anchors_below(firm, address + 1);
    const struct code_body *sides[] = {above > 0 ? firm->items[above - 1] : NULL,
                                       above < firm->count ? firm->items[above] : NULL};
    bool starts_above = sides[0] && sides[1] && sides[1]->start - address < address - sides[0]->start;
    for (size_t i = 0; i < 2 && !locator_placed_at(locator, address); i++) {
        const struct code_body *side = sides[i ^ starts_above];
        if (side && !locator_placed_at(locator, side->start) && !place_by_anchor(locator, side))
            return false;
    }
    return true;
}

/* A rundown lists a method of every image that has run. */
static bool knows_every_image(const struct image_locator *locator)
{
    const struct process *process = timeline_process(timeline_of(locator), locator->process);
    for (size_t i = 0; i < locator->evidence->recording->files.count; i++)
        if (locator->evidence->files[i].samples.until > process->last_rundown_time)
            return false;
    return process->rundown == RUNDOWN_COMPLETE && locator->anchors.count > 0;
}

bool image_locator_find(struct image_locator *locator, uint64_t address, struct placed_image **found)
{
    bool ok = (locator->has_anchors || list_anchors(locator)) &&
              (locator_placed_at(locator, address) || locator_place_neighbours(locator, address)) &&
              (locator_placed_at(locator, address) || locator->has_searched || knows_every_image(locator) ||
               locator_search_everywhere(locator));
    *found = locator_placed_at(locator, address);
    return ok;
}
