package nodes

import (
	"reflect"

	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/screen"
)

// Inspector caches the details of one node, and fetches them again whenever the node's row in the mirror changes.
// The zero value is ready to use.
type Inspector struct {
	// Detail is the coordinator's last answer.
	Detail clientapi.NodeDetail

	askedFor clientapi.Node
	inFlight bool
}

// Follow requests the details of row, unless it has already done so or a request is in flight.
func (i *Inspector) Follow(h screen.Host, row clientapi.Node) {
	if i.inFlight || row.Name == "" || reflect.DeepEqual(row, i.askedFor) {
		return
	}
	i.askedFor = row
	i.inFlight = true
	// The error needs no message: a node that has been removed also disappears from the list.
	screen.Ask(h, clientapi.Inspect, row.Name, func(detail clientapi.NodeDetail, _ error) {
		i.Detail = detail
		i.inFlight = false
	})
}

// DetailOf returns the details of row or, until they have arrived, only what row itself holds.
func (i *Inspector) DetailOf(row clientapi.Node) clientapi.NodeDetail {
	if i.Detail.Name != row.Name {
		return clientapi.NodeDetail{Node: row}
	}
	return i.Detail
}
