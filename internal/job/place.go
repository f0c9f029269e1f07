package job

// Place is the area on a node that holds the files of one attempt. For an array whose tasks share a
// directory, it holds the files of all tasks that ran on that node with the same attempt number.
type Place struct {
	Node    string `cbor:"Node"`
	NodeID  string `cbor:"NodeID"`
	Owner   string `cbor:"Owner"`
	Attempt int    `cbor:"Attempt,omitempty"`
	// OfTask is set if the place is one task's own.
	OfTask *Task `cbor:"OfTask,omitempty"`
	// Superseded is set once that task has a later attempt.
	Superseded bool `cbor:"Superseded,omitempty"`
	// Pending is set until the files have been listed and the results among them have been fetched.
	Pending bool `cbor:"Pending,omitempty"`
	// DeliveryError says why some results could not be delivered. Those results wait on the node for `hecate get`.
	DeliveryError string `cbor:"Trouble,omitempty"`
	// Withheld is set if the results wait because the node restarted before it had synced them to disk.
	Withheld bool `cbor:"Withheld,omitempty"`
	// Cleaned is set once the files have been deleted from the node.
	Cleaned bool `cbor:"Cleaned,omitempty"`
	Inventory
	Hold Hold `cbor:"Hold,omitzero"`
}

// Task returns the task that has the place to itself, or Whole.
func (p Place) Task() Task {
	if p.OfTask == nil {
		return Whole
	}
	return *p.OfTask
}

// Hold describes the copy of a place's results that the coordinator keeps for a client on another machine.
type Hold struct {
	// Round counts the times that results were added. It is zero if there is no copy.
	Round int `cbor:"Round,omitempty"`
	// Unclaimed is set until the client has delivered them.
	Unclaimed bool `cbor:"Unclaimed,omitempty"`
	// Error says why the client could not deliver them. They then wait for `hecate get`.
	Error string `cbor:"Error,omitempty"`
	// Doubtful is set if the node restarted before the results were on its disk.
	Doubtful bool `cbor:"Doubtful,omitempty"`
}

// Inventory summarises the files in a Place.
type Inventory struct {
	Count int   `cbor:"Count,omitempty"`
	Bytes int64 `cbor:"Bytes,omitempty"`
	// Names holds the paths of the newest few files, relative to the job's start directory.
	Names []string `cbor:"Names,omitempty"`
	// Results counts the files that match --out.
	Results int `cbor:"Results,omitempty"`
	// Unfetched counts the files that have not been fetched. Example is the path of one of them.
	Unfetched int    `cbor:"Left,omitempty"`
	Example   string `cbor:"Example,omitempty"`
}
