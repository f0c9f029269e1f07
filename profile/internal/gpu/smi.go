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

// The name is the last field of each query, because it may contain commas.
const (
	cardQuery = "--query-gpu=uuid,memory.total,memory.used,utilization.gpu,temperature.gpu," +
		"clocks_throttle_reasons.active,ecc.errors.uncorrected.volatile.total,driver_version,name"
	processQuery = "--query-compute-apps=gpu_uuid,pid,used_memory,process_name"
	plainCSV     = "--format=csv,noheader,nounits"
)

func (s smi) read(ctx context.Context) ([]Card, time.Duration, error) {
	cardRows, cost, err := runTool(ctx, s.program, cardQuery, plainCSV)
	if err != nil {
		if strings.Contains(err.Error(), "No devices were found") { // nvidia-smi's own words
			return nil, cost, nil
		}
		return nil, cost, err
	}
	processRows, extra, err := runTool(ctx, s.program, processQuery, plainCSV)
	cost += extra
	if err != nil {
		return nil, cost, err
	}
	cards, err := parseSMI(cardRows, processRows)
	if err != nil {
		return nil, cost, err
	}
	// The queries for MIG are expensive. Skip them unless some card reports no utilisation, as one in MIG mode does.
	if !slices.ContainsFunc(cards, func(c Card) bool { return c.Utilisation == nil }) {
		return cards, cost, nil
	}
	cards, extra, err = s.withInstances(ctx, cards)
	return cards, cost + extra, err
}

// runTool runs a program, and returns its output and the CPU time that it used.
func runTool(ctx context.Context, program string, args ...string) (string, time.Duration, error) {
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
	for _, row := range csvRows(cardRows, 9) {
		cards = append(cards, parseCardRow(row))
	}
	if len(cards) == 0 && strings.TrimSpace(cardRows) != "" {
		return nil, fmt.Errorf("unexpected output %q", text.Clip(text.LastLine(cardRows), 80))
	}
	for _, row := range csvRows(processRows, 4) {
		if i := slices.IndexFunc(cards, func(c Card) bool { return c.UUID == row[0] }); i >= 0 {
			pid, _ := strconv.Atoi(row[1]) // a process with a hidden pid still counts
			memory := cmp.Or(parseScaled(row[2], float64(units.MB)), new(0.0))
			process := Process{PID: pid, Name: processName(row[3]), Memory: int64(*memory)}
			cards[i].Processes = append(cards[i].Processes, process)
		}
	}
	return cards, nil
}

// parseCardRow parses the fields of cardQuery.
func parseCardRow(row []string) Card {
	card := Card{UUID: row[0], API: CUDA, Live: true}
	if total := parseScaled(row[1], float64(units.MB)); total != nil {
		card.Total = int64(*total)
	}
	if used := parseScaled(row[2], float64(units.MB)); used != nil {
		card.Used = new(int64(*used))
	}
	card.Utilisation = parseScaled(row[3], 0.01)
	card.Celsius = parseScaled(row[4], 1)
	if reasons, err := strconv.ParseUint(row[5], 0, 64); err == nil {
		card.Throttles = throttles(reasons)
	}
	card.Uncorrected, _ = strconv.ParseUint(row[6], 10, 64) // "[N/A]" without ECC
	card.Driver = row[7]
	card.Name = nvidiaName(row[8])
	return card
}

// csvRows splits each line into the given number of fields. It skips lines with fewer, such as warnings.
func csvRows(csv string, fields int) (all [][]string) {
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

// parseScaled parses a number and multiplies it by scale. It returns nil for other text, such as "[N/A]".
func parseScaled(field string, scale float64) *float64 {
	value, err := strconv.ParseFloat(field, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return nil
	}
	return new(value * scale)
}

func processName(field string) string {
	if strings.HasPrefix(field, "[") { // "[Not Found]", for a process in another container
		return ""
	}
	return path.Base(field)
}
