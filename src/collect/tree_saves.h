/* Saves the window of a whole tree as one bundle. Each running process saves its own into the private folder,
 * and those are put together with the files of the processes that have ended. */
#ifndef JITSTACK_COLLECT_TREE_SAVES_H
#define JITSTACK_COLLECT_TREE_SAVES_H

#include "collect/member_set.h"

struct saved_part {
    struct buffer recording; /* the path of the process's own file */
    struct save_order order;
};

/* Zero it, set the set, and start the triggers. */
struct tree_saves {
    struct member_set *set;
    struct triggers triggers;
    bool is_closed; /* the recording is over */

    /* Of the save that is under way. */
    struct saved_part *parts;
    size_t part_count;
    struct buffer place; /* of its trigger, in words */
    struct output output;
    struct background *work;
    bool is_written;
    struct error error;
};

/* Call it about ten times a second, as long as there are members or the triggers are busy. */
void tree_saves_tick(struct tree_saves *saves);

#endif
