package gpu

import (
	"context"
	"errors"
	"regexp"
	"runtime"
	"time"

	"hecate/profile/internal/host"
)

const appleSilicon = runtime.GOOS == "darwin" && runtime.GOARCH == "arm64"

// apple reads the GPU of Apple silicon from the I/O registry, which needs no root.
type apple struct{}

func (apple) name() string { return "ioreg" }
func (apple) close()       {}

func (apple) read(ctx context.Context) ([]Card, time.Duration, error) {
	out, cost, err := runTool(ctx, "/usr/sbin/ioreg", "-r", "-d", "1", "-w", "0", "-c", "IOAccelerator")
	if err != nil {
		return nil, cost, err
	}
	cards, err := parseIoreg(out, host.ReadMemory(host.Root))
	return cards, cost, err
}

func parseIoreg(out string, memory host.Memory) ([]Card, error) {
	property := func(pattern string) string {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(out); match != nil {
			return match[1]
		}
		return ""
	}
	card := Card{UUID: "apple-gpu", API: Metal, Unified: true, Total: memory.Total, Live: true}
	card.Name = property(`"model" = <?"([^"]+)"`)
	if card.Name == "" {
		return nil, errors.New("it lists no GPU")
	}
	if cores := property(`"gpu-core-count" = (\d+)`); cores != "" {
		card.Name += " " + cores + "-core"
	}
	card.Utilisation = parseScaled(property(`"Device Utilization %"=(\d+)`), 0.01)
	card.Used = new(memory.Total - memory.Available)
	return []Card{card}, nil
}
