package cache

import "syscall"

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }
func accessTime(stat *syscall.Stat_t) int64 { return stat.Atimespec.Nano() }
