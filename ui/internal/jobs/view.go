package jobs

import (
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/widget"
)

// minHeightForPane is the least height of the view at which it has its pane.
const minHeightForPane = 16

// View is the Jobs view: the job list, and under it a pane about the selected job.
type View struct {
	Pane Pane

	list    *List
	paneOff bool
	hasPane bool // the last frame had the pane
}

// NewView returns a view of list.
func NewView(list *List) *View { return &View{list: list} }

// SelectedJob implements screen.JobSelector.
func (v *View) SelectedJob() (clientapi.Job, bool) { return v.list.Selected() }

// Filter implements screen.Filterer.
func (v *View) Filter() *string { return &v.list.Filter }

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) { v.list.Scroll(rows) }

// Click implements screen.Clicker.
func (v *View) Click(_, y int) bool { return v.list.Click(y) }

// TogglePane gives the whole view to the list, or brings the pane back.
func (v *View) TogglePane() { v.paneOff = !v.paneOff }

// Refresh implements screen.Refresher.
func (v *View) Refresh() {
	if j, ok := v.list.Selected(); ok && v.hasPane {
		v.Pane.Follow(v.list.host, j)
	}
}

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.Jobs | keymap.JobList }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	j, ok := v.list.Selected()
	if v.hasPane = !v.paneOff && height >= minHeightForPane; !ok || !v.hasPane {
		return draw.Fill(v.list.Draw(c, width, height, true), height)
	}
	listHeight := min(v.list.Len()+2, height/2)
	lines := draw.Fill(v.list.drawTable(c, width, listHeight), listHeight)
	return append(lines, v.Pane.Draw(c, j, width, height-listHeight)...)
}
