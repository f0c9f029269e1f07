package clientapi

import "hecate/internal/render/text"

// Gang is the part of a Job that concerns --nodes and --mpi.
type Gang struct {
	// Size is the number of nodes that it asks for, or zero.
	Size int `cbor:"Size,omitempty"`
	// MPI is set if the lines of its log have the tags of gang.SplitTags.
	MPI bool `cbor:"MPI,omitempty"`
	// Nodes names its nodes by rank, once it has started on the swarm.
	Nodes []string `cbor:"Nodes,omitempty"`
	// Ranks is how many ranks its log has. With MPI it is zero until that is known.
	Ranks int `cbor:"Ranks,omitempty"`
}

// Where names the job's node, or all its nodes, as in "n[1-3]".
func (j *Job) Where() string {
	if len(j.Gang.Nodes) > 1 {
		return text.Ranges(j.Gang.Nodes)
	}
	return j.Node
}
