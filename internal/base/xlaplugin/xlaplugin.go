// Package xlaplugin does with an XLA plugin what go-xla cannot: it keeps compiled
// programs in the cache, and compiles for a GPU that is not there.
package xlaplugin

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <string.h>
#include "pjrt.h"
*/
import "C"

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/gomlx/go-xla/pkg/pjrt"
)

// A Plugin is a loaded PJRT plugin. It cannot be unloaded.
type Plugin struct {
	// Name is that by which go-xla and GoMLX find it.
	Name string
	api  *C.api
}

// Load opens the plugin at an absolute path, after the libraries that it needs and
// cannot find itself. It must be called once for a path, and by one goroutine at a time.
func Load(path string, libraries ...string) (*Plugin, error) {
	var handle unsafe.Pointer
	for _, file := range append(libraries, path) {
		var err error
		if handle, err = openLibrary(file); err != nil {
			return nil, err
		}
	}
	symbol := C.CString(pjrt.GetPJRTApiFunctionName)
	defer C.free(unsafe.Pointer(symbol))
	function := C.dlsym(handle, symbol)
	if function == nil {
		return nil, errors.New("it has no function " + pjrt.GetPJRTApiFunctionName)
	}
	// GoMLX would take a comma for the start of an option. The suffix leaves the path itself to a program's own use of GoMLX.
	p := &Plugin{Name: strings.ReplaceAll(path, ",", "_") + "+caplab", api: C.get_api(function)}
	if p.api == nil || p.api.size <= C.sizeof_api+C.executable_memory*C.sizeof_size_t {
		return nil, errors.New("its version of PJRT is too old")
	}
	table := (*C.api)(C.memcpy(C.malloc(p.api.size), unsafe.Pointer(p.api), p.api.size))
	*C.place(table, C.client_compile) = C.caplabCompile
	return p, pjrt.RegisterPreloadedPlugin(p.Name, uintptr(unsafe.Pointer(table)))
}

func openLibrary(path string) (unsafe.Pointer, error) {
	runtime.LockOSThread() // each thread has its own last error
	defer runtime.UnlockOSThread()
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	handle := C.dlopen(name, C.RTLD_LAZY|C.RTLD_LOCAL)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	return handle, nil
}

// call runs one of the plugin's own functions. Any Go memory to which args points must be pinned.
//
//nolint:gocritic // cgo's own pointer checks compare 0 with 0
func call[Args any](p *Plugin, function C.int, args *Args) error {
	*(*C.size_t)(unsafe.Pointer(args)) = C.size_t(unsafe.Sizeof(*args))
	failure := C.call(p.api, function, unsafe.Pointer(args))
	if failure == nil {
		return nil
	}
	// These two return nothing, so they cannot go through this function.
	defer C.call(p.api, C.error_destroy, unsafe.Pointer(&C.destroy_args{size: C.sizeof_destroy_args, object: failure}))
	described := C.message_args{size: C.sizeof_message_args, error: failure}
	C.call(p.api, C.error_message, unsafe.Pointer(&described))
	return errors.New(string(view(described.message)))
}

func (p *Plugin) destroy(function C.int, object unsafe.Pointer) {
	_ = call(p, function, &C.destroy_args{object: object}) // at worst, some memory is lost
}

// view returns C's bytes without copying them.
func view(s C.span) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(s.data)), s.size) }

// lend lets C read bytes until they are unpinned.
func lend(pins *runtime.Pinner, bytes []byte) C.span {
	data := unsafe.SliceData(bytes)
	pins.Pin(data)
	return C.span{data: (*C.char)(unsafe.Pointer(data)), size: C.size_t(len(bytes))}
}
