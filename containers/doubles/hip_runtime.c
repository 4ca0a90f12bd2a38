/* A test double of the HIP runtime. It records what a program asks for, and computes nothing.
 *
 * HIP_DOUBLE_DEVICE  a target, such as gfx803, or several between commas: show one device of each
 * HIP_DOUBLE_LOG     a file that gains one line for each of these:
 *
 *   fatbin INDEX PATH       PATH, beside the log, holds the bundle's bytes
 *   function INDEX NAME     a kernel registered for that fat binary
 *   variable INDEX NAME     a device variable, likewise
 *   module PATH             the file loaded, or a copy of the bytes loaded
 *   module-function NAME    a kernel found in a module
 *   launch NAME
 *
 * Only functions with behaviour are here, and the linker is told which of them to export.
 * Nothing is locked: call it from one thread at a time.
 */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#endif

#ifndef HIP_VERSION
#define HIP_VERSION 50700000
#endif

#define ERRORS(X)                                              \
    X(hipSuccess, 0, "no error")                               \
    X(hipErrorInvalidValue, 1, "invalid argument")             \
    X(hipErrorOutOfMemory, 2, "out of memory")                 \
    X(hipErrorInvalidDeviceFunction, 98, "invalid device function") \
    X(hipErrorNoDevice, 100, "no ROCm-capable device is detected") \
    X(hipErrorInvalidDevice, 101, "invalid device ordinal")    \
    X(hipErrorInvalidImage, 200, "device kernel image is invalid") \
    X(hipErrorFileNotFound, 301, "file not found")             \
    X(hipErrorNotFound, 500, "named symbol not found")

#define AS_ENUMERATOR(name, code, text) name = code,
typedef enum { ERRORS(AS_ENUMERATOR) } hipError_t;

typedef struct {
    uint32_t x, y, z;
} dim3;

enum { PATH_SIZE = 4096, MAX_DEVICES = 8 };
enum { COMPUTE_UNITS = 36, MAX_THREADS = 1024, SHARED_BYTES = 65536 };
static const uint64_t MEMORY_BYTES = 8ull << 30;

/* ---- The log ---- */

static char log_path[PATH_SIZE]; /* UTF-8; empty for no log */
static const char *targets[MAX_DEVICES];
static int device_count, current_device;
static hipError_t last_error;

static void give_up(const char *problem, const char *subject) {
    fprintf(stderr, "HIP test double: %s %s\n", problem, subject);
    abort();
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) give_up("out of", "memory");
    return memory;
}

static FILE *open_file(const char *path, const char *mode) {
#ifdef _WIN32
    wchar_t wide_path[PATH_SIZE], wide_mode[4];
    MultiByteToWideChar(CP_UTF8, 0, mode, -1, wide_mode, 4);
    if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide_path, PATH_SIZE)) return NULL;
    return _wfopen(wide_path, wide_mode);
#else
    return fopen(path, mode);
#endif
}

__attribute__((constructor)) static void start(void) {
    fputs("This HIP runtime is a test double: it computes nothing.\n", stderr);
    static char list[256];
    if (getenv("HIP_DOUBLE_DEVICE")) snprintf(list, sizeof list, "%s", getenv("HIP_DOUBLE_DEVICE"));
    for (char *next = strtok(list, ","); next && device_count < MAX_DEVICES; next = strtok(NULL, ","))
        targets[device_count++] = next;
#ifdef _WIN32
    const wchar_t *path = _wgetenv(L"HIP_DOUBLE_LOG");
    if (path) WideCharToMultiByte(CP_UTF8, 0, path, -1, log_path, PATH_SIZE - 1, NULL, NULL);
#else
    const char *path = getenv("HIP_DOUBLE_LOG");
    if (path) snprintf(log_path, PATH_SIZE, "%s", path);
#endif
}

static void record(const char *format, ...) {
    static FILE *log;
    if (!*log_path) return;
    if (!log && !(log = open_file(log_path, "ab"))) give_up("cannot write", log_path);
    va_list values;
    va_start(values, format);
    vfprintf(log, format, values);
    va_end(values);
    if (fflush(log)) give_up("cannot write", log_path);
}

/* Saves bytes beside the log, under a number that no earlier run with this log has used. */
static int dump(const void *bytes, size_t size, char path[static PATH_SIZE + 32]) {
    static int next;
    path[0] = 0;
    if (!*log_path) return next++;
    FILE *file;
    for (;; next++) {
        snprintf(path, PATH_SIZE + 32, "%s.%d.bin", log_path, next);
        if (!(file = open_file(path, "rb"))) break;
        fclose(file);
    }
    file = open_file(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file)) give_up("cannot write", path);
    return next++;
}

/* ---- Errors ---- */

static hipError_t fail(hipError_t error) { return last_error = error; }
static hipError_t ready(void) { return device_count ? hipSuccess : fail(hipErrorNoDevice); }
static hipError_t ready_on(int device) {
    if (ready()) return last_error;
    return device < 0 || device >= device_count ? fail(hipErrorInvalidDevice) : hipSuccess;
}

hipError_t hipPeekAtLastError(void) { return last_error; }

hipError_t hipGetLastError(void) {
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorName(hipError_t error) {
#define AS_NAME(name, code, text) case name: return #name;
    switch (error) { ERRORS(AS_NAME) }
    return "hipErrorUnknown";
}

const char *hipGetErrorString(hipError_t error) {
#define AS_TEXT(name, code, text) case name: return text;
    switch (error) { ERRORS(AS_TEXT) }
    return "unknown error";
}

/* ---- Device code ---- */

static uint64_t number_at(const char *bytes, size_t width) {
    uint64_t number = 0;
    memcpy(&number, bytes, width);
    return number;
}

static int is_compressed(const char *image) { return !strncmp(image, "CCOB", 4); }

/* HIP passes images without a size, so it comes from their headers. Zero: not an image. */
static size_t image_size(const char *image) {
    if (is_compressed(image)) {
        uint64_t version = number_at(image + 4, 2);
        return version == 2 || version == 3 ? number_at(image + 8, version == 2 ? 4 : 8) : 0;
    }
    if (!strncmp(image, "\177ELF", 4)) /* linkers put the section headers last */
        return number_at(image + 40, 8) + number_at(image + 58, 2) * number_at(image + 60, 2);
    if (strncmp(image, "__CLANG_OFFLOAD_BUNDLE__", 24)) return 0;
    size_t end = 0;
    const char *entry = image + 32; /* offset, size, the id's size, the id */
    for (uint64_t left = number_at(image + 24, 8); left; left--) {
        size_t entry_end = number_at(entry, 8) + number_at(entry + 8, 8);
        if (entry_end > end) end = entry_end;
        entry += 24 + number_at(entry + 16, 8);
    }
    return end;
}

typedef struct {
    uint32_t magic, version;
    const char *bundle;
} FatBinary;

typedef struct Kernel {
    const void *host_stub;
    const char *name;
    struct Kernel *next;
} Kernel;

static Kernel *kernels;

int *__hipRegisterFatBinary(const FatBinary *binary) {
    char path[PATH_SIZE + 32];
    size_t size = binary->magic == 0x48495046 /* HIPF */ ? image_size(binary->bundle) : 0;
    if (!size) give_up("a fat binary is not", "an offload bundle");
    int *index = allocate(sizeof *index);
    *index = dump(binary->bundle, size, path);
    record("fatbin %d %s\n", *index, path);
    return index;
}

void __hipUnregisterFatBinary(int *index) { free(index); }

/* On x86-64 the caller clears up arguments, so unused ones at the end are left out below. */
void __hipRegisterFunction(int *index, const void *host_stub, char *unused, const char *name) {
    Kernel *kernel = allocate(sizeof *kernel);
    *kernel = (Kernel){host_stub, name, kernels};
    kernels = kernel;
    record("function %d %s\n", *index, name);
}

void __hipRegisterVar(int *index, void *shadow, char *host_name, const char *name) {
    record("variable %d %s\n", *index, name);
}

void __hipRegisterManagedVar(int *index, void **pointer, void *initial, const char *name) {
    *pointer = initial;
    record("variable %d %s\n", *index, name);
}

hipError_t __hipPushCallConfiguration(void) { return hipSuccess; }

hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
    *grid = *block = (dim3){1, 1, 1};
    *shared = 0;
    *stream = NULL;
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(const char *name) {
    if (ready()) return last_error;
    if (!name) return fail(hipErrorInvalidDeviceFunction);
    record("launch %s\n", name);
    return hipSuccess;
}

hipError_t hipLaunchKernel(const void *host_stub) {
    const Kernel *kernel = kernels;
    while (kernel && kernel->host_stub != host_stub) kernel = kernel->next;
    return hipModuleLaunchKernel(kernel ? kernel->name : NULL);
}

hipError_t hipExtModuleLaunchKernel(const char *name) { return hipModuleLaunchKernel(name); }

/* HIP 5 declares it with C++ linkage. size_t is mangled as m on Linux and as y on Windows. */
#define MANGLED_LAUNCH(size_t_code) \
    _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjj##size_t_code##P12ihipStream_tPPvS4_P11ihipEvent_tS6_j
hipError_t MANGLED_LAUNCH(m)(const char *name) { return hipModuleLaunchKernel(name); }
hipError_t MANGLED_LAUNCH(y)(const char *name) { return hipModuleLaunchKernel(name); }

typedef struct {
    size_t size;
    char image[];
} Module;

hipError_t hipModuleLoadData(Module **module, const char *image) {
    char path[PATH_SIZE + 32];
    if (ready()) return last_error;
    size_t size = image_size(image);
    if (!size) return fail(hipErrorInvalidImage);
    *module = allocate(sizeof(Module) + size);
    (*module)->size = size;
    memcpy((*module)->image, image, size);
    dump(image, size, path);
    record("module %s\n", path);
    return hipSuccess;
}

hipError_t hipModuleLoadDataEx(Module **module, const char *image) {
    return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(Module **module, const char *path) {
    enum { LONGEST_HEADER = 64 };
    if (ready()) return last_error;
    FILE *file = open_file(path, "rb");
    if (!file) return fail(hipErrorFileNotFound);
    long size = fseek(file, 0, SEEK_END) ? 0 : ftell(file);
    rewind(file);
    Module *loaded = allocate(sizeof(Module) + size + LONGEST_HEADER);
    loaded->size = fread(loaded->image, 1, size, file);
    fclose(file);
    size_t declared = image_size(loaded->image);
    if (!declared || declared > loaded->size) {
        free(loaded);
        return fail(hipErrorInvalidImage);
    }
    *module = loaded;
    record("module %s\n", path);
    return hipSuccess;
}

hipError_t hipModuleUnload(Module *module) {
    free(module);
    return ready();
}

/* Whether a string table has the name. A compressed image cannot be searched, and is believed. */
static int has_symbol(const Module *module, const char *name) {
    size_t size = strlen(name) + 1;
    for (size_t at = 1; at + size <= module->size; at++)
        if (!module->image[at - 1] && !memcmp(module->image + at, name, size)) return 1;
    return is_compressed(module->image);
}

hipError_t hipModuleGetFunction(char **function, const Module *module, const char *name) {
    if (ready()) return last_error;
    if (!has_symbol(module, name)) return fail(hipErrorNotFound);
    *function = strcpy(allocate(strlen(name) + 1), name);
    record("module-function %s\n", name);
    return hipSuccess;
}

/* ---- The device ---- */

/* The size of hipDeviceProp_t, and offsets into it. The name is first in both layouts. */
typedef struct {
    size_t size, memory, shared, warp, threads, block, grid, major, minor, units, arch_name;
} Layout;

static const Layout HIP_5 = {792, 256, 264, 276, 280, 284, 296, 328, 332, 336, 396};
static const Layout HIP_6 = {1472, 288, 296, 308, 320, 324, 336, 360, 364, 388, 1160};
enum { HIP_5_GCN_ARCH = 392 };

typedef struct {
    int major, minor, stepping;
} Version;

/* A target's digits are its major version, then one hexadecimal digit each of two lesser ones. */
static Version version_of(int device) {
    unsigned digits = 0;
    sscanf(targets[device], "gfx%x", &digits);
    return (Version){(digits >> 12) * 10 + (digits >> 8 & 15), digits >> 4 & 15, digits & 15};
}

static int warp_size(int device) { return version_of(device).major < 10 ? 64 : 32; }

static hipError_t describe(char *properties, int device, const Layout *at) {
    if (ready_on(device)) return last_error;
    memset(properties, 0, at->size);
    strcpy(properties, "test double");
    snprintf(properties + at->arch_name, 256, "%s", targets[device]);
    *(uint64_t *)(properties + at->memory) = MEMORY_BYTES;
    *(uint64_t *)(properties + at->shared) = SHARED_BYTES;
    *(int *)(properties + at->warp) = warp_size(device);
    *(int *)(properties + at->threads) = MAX_THREADS;
    *(dim3 *)(properties + at->block) = (dim3){MAX_THREADS, MAX_THREADS, MAX_THREADS};
    *(dim3 *)(properties + at->grid) = (dim3){INT32_MAX, 65536, 65536};
    *(int *)(properties + at->major) = version_of(device).major;
    *(int *)(properties + at->minor) = version_of(device).minor;
    *(int *)(properties + at->units) = COMPUTE_UNITS;
    return hipSuccess;
}

hipError_t hipGetDevicePropertiesR0600(char *properties, int device) {
    return describe(properties, device, &HIP_6);
}

hipError_t hipGetDeviceProperties(char *properties, int device) {
    if (describe(properties, device, &HIP_5)) return last_error;
    Version version = version_of(device);
    *(int *)(properties + HIP_5_GCN_ARCH) = version.major * 100 + version.minor * 10 + version.stepping;
    return hipSuccess;
}

hipError_t hipGetDevicePropertiesR0000(char *properties, int device) {
    return hipGetDeviceProperties(properties, device);
}

hipError_t hipDeviceGetAttribute(int *value, int attribute, int device) {
    enum { THREADS = 56, UNITS = 63, SHARED = 74, WARP = 87, PHYSICAL_UNITS = 10015 };
    if (ready_on(device)) return last_error;
    switch (attribute) {
    case THREADS: *value = MAX_THREADS; break;
    case SHARED: *value = SHARED_BYTES; break;
    case WARP: *value = warp_size(device); break;
    case UNITS:
    case PHYSICAL_UNITS: *value = COMPUTE_UNITS; break;
    default: *value = 0; /* no optional feature is supported */
    }
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *text, int size, int device) {
    if (ready_on(device)) return last_error;
    if (size) *text = 0; /* it is on no bus */
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = HIP_VERSION;
    return hipSuccess;
}

hipError_t hipDriverGetVersion(int *version) { return hipRuntimeGetVersion(version); }
hipError_t hipInit(void) { return ready(); }
hipError_t hipDeviceSynchronize(void) { return ready(); }

hipError_t hipSetDevice(int device) {
    if (ready_on(device)) return last_error;
    current_device = device;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device) {
    *device = current_device;
    return ready();
}

hipError_t hipGetDeviceCount(int *count) {
    *count = device_count;
    return ready();
}

/* ---- Memory, which is the host's ---- */

hipError_t hipMalloc(void **pointer, size_t size) {
    if (ready()) return last_error;
    *pointer = size ? calloc(1, size) : NULL;
    return size && !*pointer ? fail(hipErrorOutOfMemory) : hipSuccess;
}

hipError_t hipFree(void *pointer) {
    free(pointer);
    return ready();
}

hipError_t hipHostMalloc(void **pointer, size_t size) { return hipMalloc(pointer, size); }
hipError_t hipHostFree(void *pointer) { return hipFree(pointer); }

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = *total_bytes = MEMORY_BYTES;
    return ready();
}

hipError_t hipMemcpy(void *to, const void *from, size_t size) {
    if (ready()) return last_error;
    if (size && !(to && from)) return fail(hipErrorInvalidValue);
    if (size) memmove(to, from, size);
    return hipSuccess;
}

hipError_t hipMemset(void *to, int value, size_t size) {
    if (ready()) return last_error;
    if (size && !to) return fail(hipErrorInvalidValue);
    if (size) memset(to, value, size);
    return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size) { return hipMemcpy(to, from, size); }
hipError_t hipMemsetAsync(void *to, int value, size_t size) { return hipMemset(to, value, size); }

/* ---- Streams and events: all work is done by the time it is asked for ---- */

static hipError_t create_handle(void **handle) {
    static uintptr_t count;
    *handle = (void *)(++count << 4); /* HIP gives 1 and 2 a meaning of their own */
    return ready();
}

hipError_t hipStreamCreate(void **stream) { return create_handle(stream); }
hipError_t hipStreamCreateWithFlags(void **stream) { return create_handle(stream); }
hipError_t hipStreamQuery(void) { return ready(); }
hipError_t hipStreamSynchronize(void) { return ready(); }
hipError_t hipStreamWaitEvent(void) { return ready(); }
hipError_t hipStreamDestroy(void) { return ready(); }
hipError_t hipEventCreate(void **event) { return create_handle(event); }
hipError_t hipEventCreateWithFlags(void **event) { return create_handle(event); }
hipError_t hipEventRecord(void) { return ready(); }
hipError_t hipEventSynchronize(void) { return ready(); }
hipError_t hipEventDestroy(void) { return ready(); }

hipError_t hipStreamIsCapturing(void *stream, int *status) {
    *status = 0;
    return ready();
}
