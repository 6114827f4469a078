#include "meters.h"

#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define PAINT 0xC5ACCE55u
/* Left unpainted for meters_start()'s own frame. */
#define PAINT_MARGIN_BYTES 192
/* A stack that came this close to its end is taken to have passed it. */
#define OVERFLOW_ZONE_BYTES 64

union block_header {
    size_t size;
    max_align_t alignment;
};

static uintptr_t stack_base;
static size_t heap_bytes;
static size_t peak_heap_bytes;

static volatile uint32_t *lowest_word(void)
{
    uint8_t *lowest;
    size_t size;
    platform_stack(&lowest, &size);
    return (volatile uint32_t *)(((uintptr_t)lowest + 3) & ~(uintptr_t)3);
}

__attribute__((noinline)) void meters_start(void)
{
    stack_base = (uintptr_t)__builtin_frame_address(0);
    for (volatile uint32_t *word = lowest_word(); (uintptr_t)word < stack_base - PAINT_MARGIN_BYTES;
         word++) {
        *word = PAINT;
    }
    peak_heap_bytes = heap_bytes;
}

void meters_read(struct memory_peaks *peaks)
{
    volatile uint32_t *lowest = lowest_word();
    volatile uint32_t *word = lowest;
    while (*word == PAINT && (uintptr_t)word < stack_base) {
        word++;
    }
    uint32_t stack_bytes = (uint32_t)(stack_base - (uintptr_t)word);
    if ((uintptr_t)word - (uintptr_t)lowest < OVERFLOW_ZONE_BYTES) {
        bench_fault("stack overflow", stack_bytes);
    }
    if (stack_bytes > peaks->stack_bytes) {
        peaks->stack_bytes = stack_bytes;
    }
    if (peak_heap_bytes > peaks->heap_bytes) {
        peaks->heap_bytes = (uint32_t)peak_heap_bytes;
    }
}

void *bench_malloc(size_t size)
{
    union block_header *header = NULL;
    if (size <= SIZE_MAX - sizeof *header) {
        header = malloc(sizeof *header + size);
    }
    if (header == NULL) {
        bench_fault("out of heap", (uint32_t)size);
    }
    header->size = size;
    heap_bytes += size;
    if (heap_bytes > peak_heap_bytes) {
        peak_heap_bytes = heap_bytes;
    }
    return header + 1;
}

void *bench_calloc(size_t count, size_t size)
{
    size_t total = size != 0 && count > SIZE_MAX / size ? SIZE_MAX : count * size;
    return memset(bench_malloc(total), 0, total);
}

void bench_free(void *block)
{
    if (block != NULL) {
        union block_header *header = (union block_header *)block - 1;
        heap_bytes -= header->size;
        free(header);
    }
}

/* Always moves the block, so that the peak is the same with every allocator. */
void *bench_realloc(void *block, size_t size)
{
    void *moved = bench_malloc(size);
    if (block != NULL) {
        size_t old_size = ((union block_header *)block - 1)->size;
        memcpy(moved, block, old_size < size ? old_size : size);
        bench_free(block);
    }
    return moved;
}
