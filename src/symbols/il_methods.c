#include "symbols/il_methods.h"

#include "image/signature.h"

enum {
    MOST_IL_BYTES = 32 << 20, /* in all: every method of a damaged DLL can have the same large body */
    METHOD_IS_VIRTUAL = 0x40,
};

void il_methods_deinit(struct il_methods *methods)
{
    for (size_t i = 0; i < methods->modules.count; i++)
        clr_modules_deinit(&methods->modules.items[i]);
    vector_free(&methods->modules);
    vector_free(&methods->assemblies);
    id_map_deinit(&methods->assembly_by_module);
    vector_free(&methods->methods);
    id_map_deinit(&methods->method_by_token);
    vector_free(&methods->calls.calls);
    buffer_deinit(&methods->text);
    buffer_deinit(&methods->name);
}

static bool index_modules_up_to(struct il_methods *methods, uint32_t process)
{
    struct clr_record *records = methods->evidence->clr_records.items;
    size_t count = methods->evidence->clr_records.count;
    while (methods->modules.count <= process) {
        size_t first;
        size_t end;
        COUNT_LEADING(first, count, i, records[i].process < methods->modules.count);
        COUNT_LEADING(end, count, i, records[i].process <= methods->modules.count);
        struct clr_modules modules;
        if (!clr_modules_init(&modules, (struct clr_records){records + first, end - first}) ||
            !vector_push(&methods->modules, modules)) {
            clr_modules_deinit(&modules);
            return false;
        }
    }
    return true;
}

/* NULL on failure; otherwise it holds until the next call. */
static const struct il_assembly *assembly_of(struct il_methods *methods, uint32_t module)
{
    uint32_t index = id_map_get(&methods->assembly_by_module, module);
    if (index != NO_ID)
        return &methods->assemblies.items[index];
    const struct timeline *timeline = methods->evidence->timeline;
    struct found_binary found = {0};
    if (timeline->finder.find &&
        !binaries_find_module(methods->binaries, &timeline->modules.items[module], NULL, &found))
        return NULL;
    struct il_assembly assembly = {0};
    if (found.binary && ecma_init(&assembly.metadata, pe_bytes(&found.binary->pe, found.binary->pe.metadata)))
        assembly.pe = &found.binary->pe;
    return vector_push(&methods->assemblies, assembly) &&
                   id_map_put(&methods->assembly_by_module, module, (uint32_t)methods->assemblies.count - 1)
               ? vector_last(&methods->assemblies)
               : NULL;
}

static bool read_method(struct il_methods *methods, struct il_method *method)
{
    const struct il_assembly *assembly = assembly_of(methods, method->module);
    if (!assembly || !assembly->pe || methods->calls.bytes_read > MOST_IL_BYTES)
        return assembly != NULL;
    const struct ecma *metadata = &assembly->metadata;
    method->as_callee = il_callee_of_token(metadata, method->token);
    method->is_virtual =
        ecma_cell(metadata, TABLE_METHOD_DEF, token_row(method->token), METHOD_DEF_FLAGS) & METHOD_IS_VIRTUAL;
    method->first_call = (uint32_t)methods->calls.calls.count;
    bool ok = il_calls_read(&methods->calls, assembly->pe, metadata, method->token, &method->is_read);
    method->call_count = (uint32_t)methods->calls.calls.count - method->first_call;
    return ok;
}

bool il_methods_find(struct il_methods *methods, uint32_t process, uint64_t method_id, int64_t time,
                     struct il_method *method)
{
    const struct evidence *evidence = methods->evidence;
    const struct method_details *details = inline_trees_method(
        &evidence->inline_trees, timeline_process(evidence->timeline, process)->pid, method_id);
    *method = (struct il_method){.module = NO_ID};
    if (!details || token_row(details->token) == 0)
        return true;
    if (!index_modules_up_to(methods, process))
        return false;
    const struct module_record *module =
        clr_modules_find(&methods->modules.items[process], details->module_id, time);
    if (!module)
        return true;
    *method = (struct il_method){.module = module->record->module, .token = details->token};
    uint64_t key = id_pair(method->module, method->token);
    uint32_t index = id_map_get(&methods->method_by_token, key);
    if (index != NO_ID) {
        *method = methods->methods.items[index];
        return true;
    }
    return read_method(methods, method) && vector_push(&methods->methods, *method) &&
           id_map_put(&methods->method_by_token, key, (uint32_t)methods->methods.count - 1);
}

struct call_range il_methods_calls_to(const struct il_methods *methods, const struct il_method *caller,
                                      uint32_t callee)
{
    if (caller->call_count == 0)
        return (struct call_range){0};
    const struct il_call *calls = methods->calls.calls.items + caller->first_call;
    size_t first;
    size_t end;
    COUNT_LEADING(first, caller->call_count, i, calls[i].callee < callee);
    COUNT_LEADING(end, caller->call_count, i, calls[i].callee <= callee);
    return (struct call_range){calls + first, end - first};
}

/* As the runtime's events have them: type, name and signature, each with its NUL. */
static bool write_names(const struct ecma *metadata, uint32_t row, struct buffer *out)
{
    const char *name = ecma_string(metadata, TABLE_METHOD_DEF, row, METHOD_DEF_NAME);
    if (!*name || strnlen(name, LONGEST_SPELLING) == LONGEST_SPELLING ||
        !signature_write_type_name(metadata, ecma_method_owner(metadata, row), out))
        return false;
    buffer_fill(out, 0, 1);
    buffer_append(out, name, strlen(name) + 1);
    bool ok = signature_write_method(metadata,
                                     ecma_blob(metadata, TABLE_METHOD_DEF, row, METHOD_DEF_SIGNATURE), out);
    buffer_fill(out, 0, 1);
    return ok;
}

bool il_methods_add_body(struct il_methods *methods, const struct il_method *method,
                         const struct code_body *host, uint32_t *body)
{
    const struct il_assembly *assembly = assembly_of(methods, method->module);
    *body = NO_ID;
    methods->text.size = methods->name.size = 0;
    if (!assembly || !write_names(&assembly->metadata, token_row(method->token), &methods->text))
        return assembly && !methods->text.failed;
    text_to_utf16(&methods->evidence->converter, buffer_bytes(&methods->text), &methods->name);
    struct code_body inlined = {.process = host->process,
                                .module = method->module,
                                .token = method->token,
                                .image = NO_ID,
                                .spelling = SPELLING_CLR,
                                .tier = host->tier,
                                .flags = BODY_INLINED};
    if (!methods->text.failed && !methods->name.failed)
        *body = timeline_add_found_body(methods->evidence->timeline, inlined, buffer_bytes(&methods->name));
    return *body != NO_ID;
}

/* The parameters are in the signature's last parentheses. Those of a function pointer can come earlier. */
static uint32_t count_parameters(struct bytes signature)
{
    uint32_t commas = 0;
    int depth = 0;
    size_t end = signature.size / 2;
    while (end > 0 && load_u16(signature.data + 2 * (end - 1)) != ')')
        end--;
    for (size_t i = end; i-- > 0;) {
        unsigned unit = load_u16(signature.data + 2 * i);
        depth += (unit == ')' || unit == '>' || unit == ']') - (unit == '(' || unit == '<' || unit == '[');
        commas += unit == ',' && depth == 1;
        if (depth == 0)
            return commas + (i + 2 < end);
    }
    return 0;
}

/* The JIT calls these for instructions other than calls, such as a cast, a copy or a throw. */
static bool is_jit_helper(const char *type, const char *name)
{
    static const char *const types[] = {"System.Runtime.", "Internal.Runtime.", "System.Buffer",
                                        "System.SpanHelpers", "System.Math"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strncmp(type, types[i], strlen(types[i])) == 0)
            return true;
    return strstr(name, "PollGC") || strstr(name, "IL_STUB_");
}

bool il_methods_callee_of(struct il_methods *methods, const struct code_body *body, uint32_t *callee,
                          bool *is_helper)
{
    struct cursor in = cursor_over(intern_bytes(&methods->evidence->timeline->code.names, body->name));
    methods->text.size = methods->name.size = 0;
    text_to_utf8(&methods->evidence->converter, ENCODING_UTF16, cursor_utf16z(&in), &methods->text);
    text_to_utf8(&methods->evidence->converter, ENCODING_UTF16, cursor_utf16z(&in), &methods->name);
    *callee = il_callee(buffer_bytes(&methods->name), count_parameters(cursor_utf16z(&in)));
    *is_helper = is_jit_helper(buffer_string(&methods->text), buffer_string(&methods->name));
    return !methods->text.failed && !methods->name.failed;
}
