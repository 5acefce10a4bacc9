package testcluster

import "syscall"

// childAttributes ties a child's life to its parent's. A process group of its own keeps Ctrl-C
// from it, so that the parent can stop things in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
