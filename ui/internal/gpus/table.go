package gpus

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Indexes of columns.
const (
	colCard = iota
	colModel
	colHolder
	colTrend
	colUse
	colBar
	colVRAM
	colTemperature
	colNext
)

var columns = []draw.Column{
	colCard:        {Title: "CARD", Max: 18},
	colModel:       {Title: "MODEL", Max: 20, Drop: 3},
	colHolder:      {Title: "HOLDER"},
	colTrend:       {Drop: 2, Sparse: true},
	colUse:         {Title: "USE", Right: true, Min: 4, Drop: 6},
	colBar:         {Drop: 1, Sparse: true},
	colVRAM:        {Title: "VRAM", Right: true, Drop: 5},
	colTemperature: {Title: "TEMP", Right: true, Drop: 4},
	colNext:        {Title: "NEXT", Min: 22},
}

func table(c widget.Canvas, cards []clientapi.Card, width int, selection widget.Selection) []string {
	var rows [][]string
	for _, card := range cards {
		rows = append(rows, cells(c, card, width))
	}
	fitted := slices.Clone(columns)
	fitted[colHolder].Max = max(18, width/5)
	lines, _ := c.List(fitted, rows, width, selection)
	return lines
}

func shortName(card clientapi.Card) string {
	return text.Clean(card.Node) + ":" + strconv.Itoa(card.Index)
}

func cells(c widget.Canvas, card clientapi.Card, width int) []string {
	gpu := card.GPU
	row := make([]string, len(columns))
	row[colCard] = shortName(card)
	row[colModel] = text.Clean(strings.TrimPrefix(strings.TrimPrefix(gpu.Name, "NVIDIA "), "GeForce "))
	row[colHolder] = holderStyle(card).Render(describe.CardHolder(card, c.Now))
	row[colUse], row[colVRAM], row[colTemperature] = describe.Percent(gpu.Utilisation), describe.VRAM(gpu), "-"
	if gpu.Utilisation != nil {
		trendWidth := min(max(width/10, 6), 16)
		row[colTrend] = style.Active.Render(c.Spark(card.Trend[max(0, len(card.Trend)-trendWidth):], trendWidth))
	}
	if gpu.Used != nil && gpu.Total > 0 {
		share := float64(*gpu.Used) / float64(gpu.Total)
		row[colBar] = c.Meter(style.Load(share), share, 10)
	}
	if gpu.Celsius != nil {
		const hot = 85
		if row[colTemperature] = fmt.Sprintf("%.0f C", *gpu.Celsius); *gpu.Celsius >= hot {
			row[colTemperature] = style.Bad.Render(row[colTemperature])
		}
	}
	row[colNext] = describe.CardNext(card, c.Now)
	return row
}

func holderStyle(card clientapi.Card) lipgloss.Style {
	switch {
	case card.Available:
		return style.Good
	case len(card.Holders) == 0:
		return style.Faint
	}
	return style.Plain
}
