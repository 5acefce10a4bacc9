package commands_test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/berth-dev/berth/test/kit"
)

func TestColourIsOnlyForATerminalAndMovesNoColumn(t *testing.T) {
	t.Parallel()
	k := running(t)
	k.App("colours", kit.InProject("no-such-project"))
	piped := table(k, 0, "explain", "colours")

	coloured := onTerminal(k, "TERM=xterm", "explain", "colours")
	k.Expect(coloured).To(ContainSubstring("\x1b[31mRefused\x1b[0m"))
	k.Expect(regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "")).To(Equal(piped))
	k.Expect(onTerminal(k, "NO_COLOR=1", "explain", "colours")).To(Equal(piped))
}

// onTerminal runs a command on a new pseudo-terminal.
func onTerminal(k *kit.Kit, variable string, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	k.Must(err)
	defer screen.Close()
	k.Must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	k.Must(err)
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	k.Must(err)

	cmd := command(k.T, kit.Binary(), args...)
	cmd.Env, cmd.Stdout = append(cmd.Env, variable, "KUBECONFIG="+k.Admin.Kubeconfig), terminal
	k.Must(cmd.Start())
	k.Must(terminal.Close())
	// Linux ends the output with an error.
	output, _ := io.ReadAll(screen)
	k.Must(cmd.Wait())
	return strings.ReplaceAll(string(output), "\r\n", "\n")
}
