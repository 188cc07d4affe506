#include "kernel/device.h"

DeviceCall *device_call_open(const Call *call)
{
    DeviceCall *device = NEW(call->arena, DeviceCall);
    device->call = call;
    device->arguments = COPY_ARRAY(call->arena, void *, call->arguments, call->bindings.count);
    device->work.message = arena_alloc(call->arena, TEGEL_MESSAGE_SIZE);
    EACH (binding, call->bindings) {
        if (!binding->array)
            continue;
        size_t bytes = buffer_bytes(&binding->buffer);
        device->arguments[binding_at] = tegel_cuda_allocate(&device->work, bytes);
        tegel_cuda_upload(&device->work, device->arguments[binding_at], binding->buffer.data,
                          bytes);
    }
    return device;
}

void device_call_restore(DeviceCall *device)
{
    EACH (binding, device->call->bindings)
        if (binding->given.data) {
            tegel_cuda_upload(&device->work, device->arguments[binding_at], binding->given.data,
                              buffer_bytes(&binding->given));
            tegel_cuda_wait(&device->work);
        }
}

void device_call_start(DeviceCall *device, TegelEntry *entry)
{
    if (!device->work.failed)
        device->work.failed = tegel_run(entry, device->arguments, 1, device->work.message);
}

void device_call_sweep(DeviceCall *device, const Buffer *sweeper)
{
    if (!sweeper->count)
        return;
    void *copy = tegel_cuda_allocate(&device->work, buffer_bytes(sweeper));
    tegel_cuda_upload(&device->work, copy, sweeper->data, buffer_bytes(sweeper));
    tegel_cuda_free(&device->work, copy);
    tegel_cuda_wait(&device->work);
}

const char *device_call_wait(DeviceCall *device)
{
    tegel_cuda_wait(&device->work);
    return device->work.failed ? device->work.message : NULL;
}

const char *device_call_close(DeviceCall *device)
{
    EACH (binding, device->call->bindings) {
        if (binding_is(binding, ARRAY_OUTPUT))
            tegel_cuda_download(&device->work, binding->buffer.data, device->arguments[binding_at],
                                buffer_bytes(&binding->buffer));
        if (binding->array)
            tegel_cuda_free(&device->work, device->arguments[binding_at]);
    }
    return device_call_wait(device);
}
