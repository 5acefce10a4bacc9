package node

import (
	"fmt"
	"syscall"
)

func letOthersRead() { syscall.Umask(0o022) }

func newNamespaces() *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: firstHostID, Size: idCount}}
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS |
			syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
		Credential: &syscall.Credential{Uid: 0, Gid: 0},
		Pdeathsig:  syscall.SIGKILL,
	}
}

// furnishNamespaces gives the node its name, and empty folders where the kubelet and containerd keep their state.
func furnishNamespaces() error {
	mounts := []struct {
		target, kind string
		flags        uintptr
		options      string
	}{
		// Private cuts the tie to the host's mounts. The kubelet then wants them shared with its containers.
		{target: "/", flags: syscall.MS_REC | syscall.MS_PRIVATE},
		{target: "/", flags: syscall.MS_REC | syscall.MS_SHARED},
		{target: "/proc", kind: "proc", flags: syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC},
		{target: "/run", kind: "tmpfs", options: "mode=755"},
		{target: "/var/lib", kind: "tmpfs", options: "mode=755"},
		{target: "/var/log", kind: "tmpfs", options: "mode=755"},
	}
	for _, m := range mounts {
		if err := syscall.Mount(m.kind, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	return syscall.Sethostname([]byte(Name))
}
