package xlaplugin

// #include "pjrt.h"
import "C"

import (
	"fmt"
	"math"
	"runtime"

	"google.golang.org/protobuf/encoding/protowire"
)

// CompileFor compiles StableHLO for some GPUs of one machine, with no driver and no client, and returns the
// bytes of each one's memory that a call would take. target is a GpuTargetConfigProto as text.
func (p *Plugin) CompileFor(target string, devices int, stableHLO []byte) (memory int64, err error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	text := func(s string) C.span { return lend(&pins, []byte(s)) }
	options := []C.text_option{
		{size: C.sizeof_text_option, name: text("topology"), value: text(fmt.Sprint("1x1x", devices))},
		{size: C.sizeof_text_option, name: text("target_config"), value: text(target)},
	}
	program := &C.program{size: C.sizeof_program, code: lend(&pins, stableHLO), format: text("mlir")}
	pins.Pin(&options[0])
	pins.Pin(program)

	created := C.topology_args{name: text("cuda"), options: &options[0], count: C.size_t(len(options))}
	if err := call(p, C.topology_create, &created); err != nil {
		return 0, err
	}
	defer p.destroy(C.topology_destroy, created.topology)
	compiled := C.compile_args{topology: created.topology, program: program, options: lend(&pins, compileOptions(devices))}
	if err := call(p, C.topology_compile, &compiled); err != nil {
		return 0, err
	}
	defer p.destroy(C.executable_destroy, compiled.executable)
	needs := C.memory_args{executable: compiled.executable}
	err = call(p, C.executable_memory, &needs)
	return int64(needs.code + needs.arguments + needs.outputs - needs.aliased + needs.scratch), err
}

// compileOptions returns the CompileOptionsProto that go-xla sends, whose Go type it does not export.
func compileOptions(devices int) []byte {
	const buildOptions, portable = 3, 4
	const deviceOrdinal, replicas, partitions, useSPMD, useShardy = 1, 4, 5, 6, 19
	number := func(message []byte, field protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
	}
	build := number(number(number(nil, deviceOrdinal, math.MaxUint64), replicas, 1), partitions, uint64(devices)) // the ordinal is -1, for any
	several := protowire.EncodeBool(devices > 1)
	build = number(number(build, useSPMD, several), useShardy, several)
	return number(protowire.AppendBytes(protowire.AppendTag(nil, buildOptions, protowire.BytesType), build), portable, 1-several)
}
