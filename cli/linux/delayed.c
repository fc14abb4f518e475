#include "delayed.h"

#include "../command.h"
#include "../messages.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

delayed_function *delayed_find(const char *library, const char *name, delayed_function **found)
{
    if (*found)
        return *found;
    void *loaded = dlopen(library, RTLD_LAZY);
    void *address = loaded ? dlsym(loaded, name) : NULL;
    if (!address) {
        print_error("this needs %s, which cannot be loaded: %s", library, dlerror());
        exit(EXIT_FAILED);
    }
    memcpy(found, &address, sizeof address);
    return *found;
}
