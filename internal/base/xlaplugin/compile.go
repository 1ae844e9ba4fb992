package xlaplugin

// #include "pjrt.h"
import "C"

import (
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A client is what [caplabCompile] needs to know of its caller.
type client struct {
	plugin *Plugin
	store  *Store
}

var (
	clients  sync.Map // by the address of the plugin's own client
	compiles atomic.Int64
)

// Compiles counts the programs that this process has compiled since a store lacked them.
func Compiles() int64 { return compiles.Load() }

// Attach readies one of the plugin's clients to compile, and has it keep its programs in store unless that is nil.
func (p *Plugin) Attach(address uintptr, store *Store) { clients.Store(address, client{p, store}) }

//export caplabCompile
func caplabCompile(args *C.client_compile_args) (failure unsafe.Pointer) {
	found, _ := clients.Load(uintptr(args.client))
	c := found.(client)
	if c.store == nil {
		return C.call(c.plugin.api, C.client_compile, unsafe.Pointer(args))
	}
	key := c.store.key(view(args.program.format), view(args.program.code), view(args.options))
	if stored := c.store.get(key); stored != nil && c.plugin.deserialize(args, stored) == nil {
		return nil
	}
	compiles.Add(1)
	if failure = C.call(c.plugin.api, C.client_compile, unsafe.Pointer(args)); failure == nil {
		if compiled, err := c.plugin.serialize(args.loaded); err == nil { // not every plugin can
			c.store.put(key, compiled)
		}
	}
	return failure
}

func (p *Plugin) serialize(loaded unsafe.Pointer) ([]byte, error) {
	got := C.get_executable_args{loaded: loaded}
	if err := call(p, C.loaded_get_executable, &got); err != nil {
		return nil, err
	}
	defer p.destroy(C.executable_destroy, got.executable)
	serialized := C.serialize_args{executable: got.executable}
	if err := call(p, C.executable_serialize, &serialized); err != nil {
		return nil, err
	}
	defer C.release(serialized.deleter, serialized.owner)
	return append([]byte(nil), view(serialized.bytes)...), nil
}

// deserialize answers a request to compile with a program that was compiled before.
func (p *Plugin) deserialize(request *C.client_compile_args, stored []byte) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	args := C.deserialize_args{client: request.client, bytes: lend(&pins, stored)}
	err := call(p, C.deserialize_and_load, &args)
	request.loaded = args.loaded
	return err
}
