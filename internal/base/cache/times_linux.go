package cache

import "syscall"

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctim.Nano() }
func accessTime(stat *syscall.Stat_t) int64 { return stat.Atim.Nano() }
