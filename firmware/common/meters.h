/* Peak stack and peak heap, measured on the device. */
#ifndef METERS_H
#define METERS_H

#include <stdint.h>

struct memory_peaks {
    uint32_t stack_bytes; /* below the frame that called meters_start() */
    uint32_t heap_bytes;  /* as requested, without the allocator's overhead */
};

/* Paints the unused stack, and restarts the heap's peak from what is allocated now. */
void meters_start(void);

/* Raises `peaks` to those since meters_start(). An overflowed stack is a fault. */
void meters_read(struct memory_peaks *peaks);

#endif
