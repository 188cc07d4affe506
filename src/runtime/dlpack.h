/* DLPack's numbers for devices and element types, since its header may not be installed. */
#pragma once

enum {
    TEGEL_DEVICE_CPU = 1,
    TEGEL_DEVICE_CUDA = 2,
    TEGEL_DEVICE_PINNED = 3,
    TEGEL_DEVICE_MANAGED = 13
};

enum {
    TEGEL_CODE_SIGNED = 0,
    TEGEL_CODE_UNSIGNED = 1,
    TEGEL_CODE_FLOAT = 2,
    TEGEL_CODE_BFLOAT = 4,
    TEGEL_CODE_COMPLEX = 5,
    TEGEL_CODE_BOOL = 6
};
