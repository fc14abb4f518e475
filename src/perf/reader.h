/* Reads the perf.data files of Linux's perf, in the file and the pipe form. Events come in time order. */
#ifndef JITSTACK_PERF_READER_H
#define JITSTACK_PERF_READER_H

#include "event/reader.h"

reader_open_function perf_reader_open;

#endif
