/* How well what a user typed names a method. */
#ifndef JITSTACK_MODEL_NAME_MATCH_H
#define JITSTACK_MODEL_NAME_MATCH_H

#include "base/buffer.h"

enum match {
    MATCH_NONE,
    MATCH_PART,
    MATCH_BARE_NAME, /* "Main" or "Program.Main" for "App!Shop.Program.Main(string[])" */
    MATCH_WHOLE,
};

enum match match_name(const char *name, const char *wanted);

/* The same, but also by the C# name that text reports show. `scratch` fails if memory runs out. */
enum match match_shown_name(const char *name, const char *wanted, struct buffer *scratch);

#endif
