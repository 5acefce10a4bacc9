//go:build !linux

package testcluster

import "syscall"

// childAttributes leaves a child in its parent's process group: with no parent-death signal here,
// Ctrl-C has to reach it directly.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
