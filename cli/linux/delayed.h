/* Loading libcurl, libarchive, libcrypto and SQLite, with the forty libraries that they bring, takes longer
 * than reporting on a small trace, and most runs use none of them. So the program defines the functions that
 * it calls, each of which loads its library at its first call. The linker then finds no need of the
 * libraries.
 */
#ifndef JITSTACK_CLI_LINUX_DELAYED_H
#define JITSTACK_CLI_LINUX_DELAYED_H

typedef void delayed_function(void);

/* Ends the program with a message if the library or the function is missing. */
delayed_function *delayed_find(const char *library, const char *name, delayed_function **found);

/* The library's own function, with the type that its header declares. Define LIBRARY first. */
#define REAL(name) ((__typeof__(name) *)delayed_find(LIBRARY, #name, &real_##name))

#define DELAYED(result, name, parameters, ...) \
    static delayed_function *real_##name; \
    result name parameters \
    { \
        return REAL(name)(__VA_ARGS__); \
    }

#define DELAYED_VOID(name, parameters, ...) \
    static delayed_function *real_##name; \
    void name parameters \
    { \
        REAL(name)(__VA_ARGS__); \
    }

#endif
