package widget

import "slices"

// Cursor is the selection and scroll position of a list. The selection follows an id, so it stays on the same item
// when rows are added or reordered. The zero value is an empty list.
type Cursor[K comparable] struct {
	ids []K
	id  K
	// pinned is set once the user has moved the cursor. Until then the first row is selected.
	pinned     bool
	index, top int
	// visible is how many rows Window last returned.
	visible int
}

// Set replaces the list's ids. If the selected id is gone, the row now at its position is selected.
func (c *Cursor[K]) Set(ids []K) {
	c.ids = ids
	if !c.pinned {
		c.index = 0
	} else if i := slices.Index(ids, c.id); i >= 0 {
		c.index = i
	}
	c.Move(0)
}

// Move moves the selection down by rows, or up if rows is negative. It stops at the ends of the list.
func (c *Cursor[K]) Move(rows int) {
	if len(c.ids) == 0 {
		return
	}
	c.index = min(max(0, c.index+rows), len(c.ids)-1)
	c.id = c.ids[c.index]
	c.pinned = c.pinned || rows != 0
}

// Select moves the selection to id, if it is in the list.
func (c *Cursor[K]) Select(id K) {
	c.id = id
	c.pinned = true
	c.Set(c.ids)
}

// Current returns the selected id. ok is false if the list is empty.
func (c *Cursor[K]) Current() (id K, ok bool) { return c.id, len(c.ids) > 0 }

// Len returns the number of rows.
func (c *Cursor[K]) Len() int { return len(c.ids) }

// Index returns the position of the selected row in the whole list.
func (c *Cursor[K]) Index() int { return c.index }

// Window scrolls just enough to keep the selection visible in height rows, and returns the visible ids.
func (c *Cursor[K]) Window(height int) []K {
	height = max(0, height)
	c.top = max(0, min(c.top, c.index, len(c.ids)-height), c.index-height+1)
	window := c.ids[min(c.top, len(c.ids)):min(len(c.ids), c.top+height)]
	c.visible = len(window)
	return window
}

// Click selects one of the rows that Window last returned, if row is one. It reports whether that was selected already.
func (c *Cursor[K]) Click(row int) (again bool) {
	if row < 0 || row >= c.visible || c.top+row >= len(c.ids) {
		return false
	}
	again = c.top+row == c.index
	c.Select(c.ids[c.top+row])
	return again
}

// Top returns the position in the whole list of the first row that Window last returned.
func (c *Cursor[K]) Top() int { return c.top }

// Selection locates the selected row among those that Window last returned.
func (c *Cursor[K]) Selection(focused bool) Selection {
	return Selection{Row: c.index - c.top, Focused: focused}
}
