/* Finds single-file programs, and offers the files in them and beside them to a search. */
#ifndef JITSTACK_SYMBOLS_BUNDLE_SEARCH_H
#define JITSTACK_SYMBOLS_BUNDLE_SEARCH_H

#include "base/intern.h"
#include "image/bundle.h"
#include "symbols/search.h"

/* Zero it and set the warner. */
struct bundle_set {
    struct warner warner;
    VECTOR(struct bundle) bundles;
    struct intern seen; /* files and folders */
    size_t files_listed;
};

void bundle_set_deinit(struct bundle_set *set);
/* Passes over any other kind of file, and warns of a damaged one. */
bool bundle_set_add_file(struct bundle_set *set, const char *path);
bool bundle_set_add_open_file(struct bundle_set *set, const struct source *file);
/* The runtime reports an assembly of a single-file program as if it lay beside the program. So for the path
 * of a DLL that is not there, this adds the programs in its folder. */
bool bundle_set_add_beside(struct bundle_set *set, const char *assembly_path);

/* Offers the files of the search's name. */
bool bundle_set_search(const struct bundle_set *set, struct search *search);
/* Offers every DLL in them whose name the search takes. */
bool bundle_set_offer_all(const struct bundle_set *set, struct search *search);
/* Offers what the programs of the search's name store uncompressed in that range of their files. */
bool bundle_set_offer_range(const struct bundle_set *set, struct search *search, uint64_t offset,
                            uint64_t size);
/* Like search_offer_path, but the path can lead into one of the programs. */
bool bundle_set_offer_path(const struct bundle_set *set, struct search *search, const char *path);
/* The program that a source of this name is in, or NULL. It holds until the set is added to. */
const struct bundle *bundle_set_find(const struct bundle_set *set, const char *source_name);

#endif
