#include "model/annotation.h"

#include "base/text.h"
#include "model/costs.h"
#include "model/name_match.h"

enum tally_kind {
    TALLY_METHOD,
    TALLY_VERSION,
    TALLY_LINE,
    TALLY_OFFSET,
    TALLY_KINDS
};

/* Compared as bytes. */
struct tally_key {
    uint32_t kind;
    uint32_t method;
    uint32_t version;
    uint32_t file;
    uint32_t line;
    uint32_t il_offset;
};

/* One name can stand for several methods: those of two builds, or a generic and a plain overload. Their
 * lines must not be added up. Compared as bytes. */
struct method_key {
    uint32_t name;
    uint32_t token; /* for a symbol, its RVA */
    uint8_t pdb_guid[16];
    uint32_t pdb_age;
};

struct tally {
    uint64_t self;
    uint64_t total;
    size_t last_stack; /* plus 1 */
};

struct gathering {
    struct annotation *annotation;
    const struct profile *profile;
    struct intern methods;          /* their keys */
    struct intern versions;         /* method, tier and ReJIT version */
    struct id_map index_by_version; /* in its method */
    struct intern keys;
    VECTOR(struct tally) tallies;      /* by the ids of `keys` */
    uint32_t (*of_frame)[TALLY_KINDS]; /* NO_ID for a frame that is not wanted */
};

static void method_deinit(struct annotated_method *method)
{
    vector_free(&method->versions);
    vector_free(&method->by_offset.places);
    vector_free(&method->by_line.places);
    buffer_deinit(&method->text);
    buffer_deinit(&method->url);
}

void annotation_deinit(struct annotation *annotation)
{
    for (size_t i = 0; i < annotation->methods.count; i++)
        method_deinit(&annotation->methods.items[i]);
    vector_free(&annotation->methods);
}

/* The compiler moves the statements of async methods, iterators and lambdas to "<Name>..." members. */
static enum match match_with_helpers(const char *name, const char *wanted)
{
    enum match match = match_name(name, wanted);
    const char *dot = strrchr(wanted, '.');
    const char *bare = dot ? dot + 1 : wanted;
    size_t owner_size = dot ? (size_t)(dot - wanted) : 0;
    int depth = 0; /* in type arguments */
    for (const char *at = name; match < MATCH_BARE_NAME && *at && *at != '('; at++) {
        depth += (*at == '[') - (*at == ']');
        if (*at != '<' || depth > 0 ||
            !text_equal_folded((struct bytes){(const uint8_t *)at + 1, strcspn(at + 1, ">")}, bare))
            continue;
        for (const char *owner = name; owner + owner_size < at; owner++)
            if (strncmp(owner, wanted, owner_size) == 0 && strchr(".+", owner[owner_size]))
                match = MATCH_BARE_NAME;
    }
    return match;
}

static enum match match_frame(const struct profile *profile, const struct frame *frame, const char *wanted)
{
    return frame->body == NO_ID || frame->grade > GRADE_INFERRED
               ? MATCH_NONE
               : match_with_helpers(intern_string(&profile->stacks->texts, frame->method), wanted);
}

static uint32_t version_of(struct gathering *gathering, uint32_t method_index, const struct frame *frame)
{
    struct annotated_method *method = &gathering->annotation->methods.items[method_index];
    uint64_t key[] = {method_index, frame->tier, frame->rejit};
    uint32_t id = intern_add(&gathering->versions, key, sizeof key);
    uint32_t index = id_map_get(&gathering->index_by_version, id);
    if (index == NO_ID) {
        index = (uint32_t)method->versions.count;
        if (id == NO_ID || !id_map_put(&gathering->index_by_version, id, index) ||
            !vector_push(&method->versions,
                         (struct code_version){.tier = frame->tier, .rejit = frame->rejit}))
            return NO_ID;
    }
    method->versions.items[index].may_be_rewritten |= frame->may_be_rewritten;
    return index;
}

static struct method_key key_of(const struct timeline *timeline, const struct frame *frame)
{
    const struct code_body *body = code_map_body(&timeline->code, frame->body);
    struct method_key key = {.name = frame->method, .token = body->token};
    const struct pdb_id *pdb = body->module == NO_ID ? NULL : &timeline->modules.items[body->module].il_pdb;
    if (body->image != NO_ID && body->spelling == SPELLING_SYMBOL) {
        pdb = &timeline->images.items[body->image].pdb;
        key.token = (uint32_t)(body->start - timeline->images.items[body->image].base);
    }
    if (pdb && pdb_id_is_known(pdb)) {
        memcpy(key.pdb_guid, pdb->guid, sizeof key.pdb_guid);
        key.pdb_age = pdb->age;
    }
    return key;
}

static bool add_frame(struct gathering *gathering, uint32_t id)
{
    const struct frame *frame = &gathering->profile->stacks->frames.items[id];
    struct annotation *annotation = gathering->annotation;
    struct method_key key = key_of(gathering->profile->stacks->timeline, frame);
    uint32_t method = intern_add(&gathering->methods, &key, sizeof key);
    if (method == NO_ID ||
        (method == annotation->methods.count &&
         !vector_push(&annotation->methods,
                      (struct annotated_method){.name = frame->method, .frame = id, .file = NO_ID})))
        return false;
    uint32_t version = version_of(gathering, method, frame);
    struct tally_key keys[TALLY_KINDS] = {
        {TALLY_METHOD, method, 0, 0, 0, 0},
        {TALLY_VERSION, method, version, 0, 0, 0},
        {TALLY_LINE, method, version, frame->file, frame->line, NO_ID},
        {TALLY_OFFSET, method, version, frame->file, frame->line, frame->il_offset},
    };
    for (size_t kind = 0; version != NO_ID && kind < TALLY_KINDS; kind++) {
        uint32_t tally = gathering->of_frame[id][kind] =
            intern_add(&gathering->keys, &keys[kind], sizeof *keys);
        if (tally == NO_ID ||
            (tally == gathering->tallies.count && !vector_push(&gathering->tallies, (struct tally){0})))
            return false;
    }
    return version != NO_ID;
}

static void add_stacks(struct gathering *gathering, const struct costs *costs)
{
    const struct profile *profile = gathering->profile;
    for (size_t i = 0; i < costs->stacks.count; i++) {
        bool is_leaf = true;
        for (uint32_t node = costs->stacks.items[i].node; node != ROOT_NODE;
             node = node_parent(profile->stacks, node)) {
            const struct frame *frame = node_frame(profile->stacks, node);
            const uint32_t *ids = gathering->of_frame[profile->stacks->tree.nodes.items[node].frame];
            for (size_t kind = 0; ids[0] != NO_ID && kind < TALLY_KINDS; kind++) {
                struct tally *tally = &gathering->tallies.items[ids[kind]];
                tally->self += is_leaf ? costs->stacks.items[i].weight : 0;
                tally->total += tally->last_stack != i + 1 ? costs->stacks.items[i].weight : 0;
                tally->last_stack = i + 1;
            }
            is_leaf &= frame->label != NO_ID || costs->is_hidden[frame->name];
        }
    }
}

static bool hand_out(const struct gathering *gathering, uint32_t id)
{
    struct tally_key key;
    memcpy(&key, intern_bytes(&gathering->keys, id).data, sizeof key);
    struct annotated_method *method = &gathering->annotation->methods.items[key.method];
    const struct tally *tally = &gathering->tallies.items[id];
    if (key.kind == TALLY_METHOD) {
        method->self = tally->self;
        method->total = tally->total;
    } else if (key.kind == TALLY_VERSION) {
        method->versions.items[key.version].self = tally->self;
        method->versions.items[key.version].total = tally->total;
    } else {
        struct place_costs *list = key.kind == TALLY_LINE ? &method->by_line : &method->by_offset;
        return vector_push(&list->places, (struct place_cost){key.version, key.file, key.line, key.il_offset,
                                                              tally->self, tally->total});
    }
    return true;
}

static int compare_places_in_code(const void *left, const void *right)
{
    const struct place_cost *a = left;
    const struct place_cost *b = right;
    if (a->il_offset != b->il_offset)
        return COMPARE(a->il_offset, b->il_offset);
    return a->file != b->file ? COMPARE(a->file, b->file)
                              : COMPARE(id_pair(a->line, a->version), id_pair(b->line, b->version));
}

static int compare_methods(const void *left, const void *right)
{
    const struct annotated_method *a = left;
    const struct annotated_method *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : COMPARE(id_pair(a->name, a->frame), id_pair(b->name, b->frame));
}

static void put_in_order(struct annotation *annotation, size_t limit)
{
    vector_sort(&annotation->methods, compare_methods);
    annotation->match_count = annotation->methods.count;
    while (annotation->methods.count > limit)
        method_deinit(&annotation->methods.items[--annotation->methods.count]);
    for (size_t i = 0; i < annotation->methods.count; i++) {
        vector_sort(&annotation->methods.items[i].by_offset.places, compare_places_in_code);
        vector_sort(&annotation->methods.items[i].by_line.places, compare_places_in_code);
    }
}

bool annotation_gather(struct annotation *annotation, const struct profile *profile, const char *wanted,
                       size_t limit)
{
    struct gathering gathering = {.annotation = annotation, .profile = profile};
    struct costs costs;
    gathering.of_frame = allocate_zeroed(profile->stacks->frames.count, sizeof *gathering.of_frame);
    bool ok = costs_init(&costs, profile, false) && gathering.of_frame;
    enum match best = MATCH_PART;
    for (size_t i = 0; i < profile->stacks->frames.count; i++) {
        enum match match = match_frame(profile, &profile->stacks->frames.items[i], wanted);
        best = match > best ? match : best;
    }
    for (uint32_t i = 0; ok && i < profile->stacks->frames.count; i++) {
        gathering.of_frame[i][0] = NO_ID;
        ok = match_frame(profile, &profile->stacks->frames.items[i], wanted) != best ||
             add_frame(&gathering, i);
    }
    if (ok && gathering.tallies.count > 0)
        add_stacks(&gathering, &costs);
    for (uint32_t id = 0; ok && id < gathering.tallies.count; id++)
        ok = hand_out(&gathering, id);
    put_in_order(annotation, limit);
    costs_deinit(&costs);
    intern_deinit(&gathering.methods);
    intern_deinit(&gathering.versions);
    id_map_deinit(&gathering.index_by_version);
    intern_deinit(&gathering.keys);
    vector_free(&gathering.tallies);
    free(gathering.of_frame);
    return ok;
}
