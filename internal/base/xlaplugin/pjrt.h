// The few parts of PJRT's C interface that caplab calls itself. That interface only
// ever adds fields and functions at the end, so these layouts hold for any plugin.
#include <stdint.h>
#include <stdlib.h>

// Every structure starts with its own size, and a list of extensions.
#define HEADER size_t size; void *extensions;

typedef struct {
	HEADER
	struct { HEADER int major, minor; } version;
	void *functions[];
} api;

// These are the functions' places in that table.
enum {
	error_destroy = 0,
	error_message = 1,
	client_compile = 20,
	executable_destroy = 40,
	executable_serialize = 49,
	loaded_get_executable = 51,
	deserialize_and_load = 56,
	topology_create = 82,
	topology_destroy = 83,
	topology_compile = 89,
	executable_memory = 96,
};

typedef struct { char *data; size_t size; } span;
typedef struct { HEADER span code, format; } program;
typedef struct { HEADER span name; int kind; span value; } text_option;

typedef struct { HEADER void *object; } destroy_args;
typedef struct { HEADER void *error; span message; } message_args;
typedef struct { HEADER void *client; program *program; span options; void *loaded; } client_compile_args;
typedef struct { HEADER void *loaded, *executable; } get_executable_args;
typedef struct { HEADER void *executable; span bytes; void *owner, *deleter; } serialize_args;
typedef struct { HEADER void *client; span bytes; void *loaded; span options; } deserialize_args;
typedef struct { HEADER span name; text_option *options; size_t count; void *topology; } topology_args;
typedef struct { HEADER void *topology; program *program; span options; void *client, *executable; } compile_args;
typedef struct { HEADER void *executable; int64_t code, arguments, outputs, aliased, scratch, rest[7]; } memory_args;

static inline api *get_api(void *function) { return ((api *(*)(void))function)(); }
static inline void **place(api *table, int index) { return &table->functions[index]; }
static inline void release(void *deleter, void *owner) { ((void (*)(void *))deleter)(owner); }

// call returns the function's error, or NULL.
static inline void *call(api *table, int index, void *args) { return ((void *(*)(void *))table->functions[index])(args); }

// caplabCompile is written in Go, and takes the place of client_compile.
extern void *caplabCompile(client_compile_args *args);
