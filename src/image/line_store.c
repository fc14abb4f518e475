#include "image/line_store.h"

void line_store_deinit(struct line_store *store)
{
    vector_free(&store->documents);
    arena_deinit(&store->paths);
    vector_free(&store->points);
    vector_free(&store->methods);
    id_map_deinit(&store->method_by_token);
    symbol_table_deinit(&store->native);
}

bool line_store_add_document(struct line_store *store, struct bytes path, struct checksum checksum)
{
    struct source_document document = {path.size ? arena_copy(&store->paths, path.data, path.size) : "",
                                       checksum};
    return document.path && vector_push(&store->documents, document);
}

bool line_store_add_method(struct line_store *store, uint32_t token, size_t first)
{
    struct line_method method = {(uint32_t)first, (uint32_t)(store->points.count - first)};
    return vector_push(&store->methods, method) &&
           id_map_put(&store->method_by_token, token, (uint32_t)store->methods.count - 1);
}
