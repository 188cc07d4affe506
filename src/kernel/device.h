/* A call's arrays, copied to a card's memory. */
#pragma once

#include "kernel/call.h"
#include "runtime/cuda.h"

typedef struct {
    const Call *call;
    void **arguments; /* as the kernel takes them */
    TegelCall work;   /* the copying, which may fail */
} DeviceCall;

/* Outputs are copied too, so that what a kernel leaves unwritten stays as it was. */
DeviceCall *device_call_open(const Call *call);
/* Starts the kernel, and does not wait for it. */
void device_call_start(DeviceCall *device, TegelEntry *entry);
/* Passes a buffer through the card's caches. */
void device_call_sweep(DeviceCall *device, const Buffer *sweeper);
/* Each waits for the card, and returns NULL or why something so far has failed. */
const char *device_call_wait(DeviceCall *device);
/* Copies the outputs back, and frees the card's memory. */
const char *device_call_close(DeviceCall *device);
/* Puts back in each inout what was given. */
void device_call_restore(DeviceCall *device);
