// Idle is the program in the test images. It runs until SIGTERM. With the argument "exit" it ends
// at once, and with "serve" it answers HTTP on two ports, and drops its connections when it ends.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

func main() {
	if slices.Contains(os.Args[1:], "exit") {
		return
	}
	if slices.Contains(os.Args[1:], "serve") {
		for _, port := range []string{"8080", "8081"} {
			go func() { panic(http.ListenAndServe(":"+port, describing(port))) }()
		}
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, os.Interrupt)
	<-stop
}

// describing answers with $VALUE, the port and what it was sent. After an upgrade it echoes.
func describing(port string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") == "" {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s %s %s", os.Getenv("VALUE"), port, r.Method, r.URL.Path, body)
		} else if connection, buffer, err := http.NewResponseController(w).Hijack(); err == nil {
			defer connection.Close()
			fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(connection, buffer)
		}
	}
}
