package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var errNoAnswer = errors.New("the driver does not answer")

// smi reads NVIDIA cards by running nvidia-smi, which works without cgo.
type smi struct{ program string }

func findSMI() (smi, bool) {
	for _, name := range []string{"nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi"} {
		if program, err := exec.LookPath(name); err == nil {
			return smi{program}, true
		}
	}
	return smi{}, false
}

func (smi) name() string { return "nvidia-smi" }
func (smi) close()       {}

// Names come last because they may hold commas.
const (
	cardQuery    = "--query-gpu=uuid,memory.total,memory.used,utilization.gpu,temperature.gpu,clocks_throttle_reasons.active,ecc.errors.uncorrected.volatile.total,driver_version,name"
	processQuery = "--query-compute-apps=gpu_uuid,pid,used_memory,process_name"
	plainCSV     = "--format=csv,noheader,nounits"
)

func (s smi) read(ctx context.Context) ([]Card, time.Duration, error) {
	cards, cost, err := output(ctx, s.program, cardQuery, plainCSV)
	if err != nil && strings.Contains(err.Error(), "No devices were found") {
		return nil, cost, nil
	} else if err != nil {
		return nil, cost, err
	}
	processes, more, err := output(ctx, s.program, processQuery, plainCSV)
	if err != nil {
		return nil, cost + more, err
	}
	parsed, err := parseSMI(cards, processes)
	if cost += more; err != nil || !slices.ContainsFunc(parsed, func(c Card) bool { return c.Utilisation == nil }) {
		return parsed, cost, err
	}
	// A card in MIG mode reports no utilisation, so only then are the costly queries worth making.
	parsed, more, err = s.withInstances(ctx, parsed)
	return parsed, cost + more, err
}

// output runs a tool and returns what it printed and the CPU time that it took.
func output(ctx context.Context, program string, args ...string) (string, time.Duration, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", 0, errNoAnswer
	case err != nil:
		first, _, _ := strings.Cut(strings.TrimSpace(string(out)+stderr.String()), "\n")
		return "", 0, errors.New(cmp.Or(text.Clip(first, 120), err.Error()))
	}
	return string(out), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

func parseSMI(cardRows, processRows string) ([]Card, error) {
	var cards []Card
	for _, row := range rows(cardRows, 9) {
		card := Card{UUID: row[0], Name: nvidiaName(row[8]), API: CUDA, Driver: row[7], Live: true, Celsius: optional(row[4], 1)}
		if total := optional(row[1], float64(units.MB)); total != nil {
			card.Total = int64(*total)
		}
		if used := optional(row[2], float64(units.MB)); used != nil {
			card.Used = new(int64(*used))
		}
		card.Utilisation = optional(row[3], 0.01)
		card.Uncorrected, _ = strconv.ParseUint(row[6], 10, 64) // "[N/A]" without ECC
		if reasons, err := strconv.ParseUint(row[5], 0, 64); err == nil {
			card.Throttles = throttles(reasons)
		}
		cards = append(cards, card)
	}
	if len(cards) == 0 && strings.TrimSpace(cardRows) != "" {
		return nil, fmt.Errorf("unexpected output %q", text.Clip(text.LastLine(cardRows), 80))
	}
	for _, row := range rows(processRows, 4) {
		if i := slices.IndexFunc(cards, func(c Card) bool { return c.UUID == row[0] }); i >= 0 {
			pid, _ := strconv.Atoi(row[1]) // a process is one even if its id is hidden
			memory := cmp.Or(optional(row[2], float64(units.MB)), new(0.0))
			cards[i].Processes = append(cards[i].Processes, Process{PID: pid, Name: processName(row[3]), Memory: int64(*memory)})
		}
	}
	return cards, nil
}

// rows returns the lines that have that many fields; warnings have fewer.
func rows(csv string, fields int) (all [][]string) {
	for line := range strings.Lines(csv) {
		if row := strings.SplitN(line, ",", fields); len(row) == fields {
			for i := range row {
				row[i] = strings.TrimSpace(row[i])
			}
			all = append(all, row)
		}
	}
	return all
}

// optional returns a field times scale, or nil for the likes of "[N/A]".
func optional(field string, scale float64) *float64 {
	value, err := strconv.ParseFloat(field, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return new(value * scale)
}

func processName(field string) string {
	if strings.HasPrefix(field, "[") { // "[Not Found]", for one in another container
		return ""
	}
	return path.Base(field)
}
