#include "edhoc_bytes.h"

void edhoc_append(struct edhoc_buffer *buffer, struct edhoc_bytes bytes)
{
    if (bytes.length > buffer->capacity - buffer->length) {
        buffer->overflow = true;
    } else if (bytes.length > 0) {
        memcpy(buffer->data + buffer->length, bytes.data, bytes.length);
        buffer->length += bytes.length;
    }
}

size_t edhoc_total_length(const struct edhoc_bytes *parts, size_t count)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        length += parts[i].length;
    }
    return length;
}
