package job

// Place is an area on a node that holds the files of one attempt. In an array, it holds those of all
// tasks that ran there as their attempt of that number.
type Place struct {
	Node    string `cbor:"Node"`
	NodeID  string `cbor:"NodeID"`
	Owner   string `cbor:"Owner"`
	Attempt int    `cbor:"Attempt,omitempty"`
	// Pending is set until the files there have been listed, and the results among them fetched.
	Pending bool `cbor:"Pending,omitempty"`
	// Trouble says why some results could not be delivered. They then wait on the node for `hecate get`.
	Trouble string `cbor:"Trouble,omitempty"`
	// Withheld is set if they wait because the node restarted before they were on its disk.
	Withheld bool `cbor:"Withheld,omitempty"`
	// Cleaned is set once the files have been deleted from the node.
	Cleaned bool `cbor:"Cleaned,omitempty"`
	Inventory
}

// Inventory sums up the files in a Place.
type Inventory struct {
	Count int   `cbor:"Count,omitempty"`
	Bytes int64 `cbor:"Bytes,omitempty"`
	// Names holds those of the newest few files, from where the job starts.
	Names []string `cbor:"Names,omitempty"`
	// Results counts the files that --out names.
	Results int `cbor:"Results,omitempty"`
	// Left counts the files that nobody has fetched. Example names one.
	Left    int    `cbor:"Left,omitempty"`
	Example string `cbor:"Example,omitempty"`
}
