package jobs

import (
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/widget"
)

// View is the Jobs view: the job list at full height.
type View struct{ list *List }

// NewView returns a view of list.
func NewView(list *List) *View { return &View{list} }

// SelectedJob implements screen.JobSelector.
func (v *View) SelectedJob() (clientapi.Job, bool) { return v.list.Selected() }

// Filter implements screen.Filterer.
func (v *View) Filter() *string { return &v.list.Filter }

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) { v.list.Scroll(rows) }

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.JobList }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	return draw.Fill(v.list.Draw(c, width, height, true), height)
}
