package agent

import (
	"slices"
	"strconv"
	"strings"

	"hecate/profile"
)

// busOrder makes CUDA number cards as NVML and nvidia-smi do.
const busOrder = "PCI_BUS_ID"

// visibleCards returns the variables that hide all the node's cards except the assigned ones.
func visibleCards(all []profile.GPU, assigned []string, byUUID bool) (env []string) {
	if len(all) == 0 {
		return nil
	}
	cuda, rocm := pickCards(all, assigned, "cuda"), pickCards(all, assigned, "rocm")
	hasMIG := slices.ContainsFunc(all, func(card profile.GPU) bool {
		return card.Kind == profile.MIGInstance || card.Kind == profile.EmptyMIG
	})
	switch {
	case cuda.count == 0:
	case byUUID || hasMIG: // CUDA gives a MIG instance no index, and the other cards no reliable one
		env = append(env, "CUDA_VISIBLE_DEVICES="+strings.Join(cuda.uuids, ","))
	default:
		env = append(env, "CUDA_DEVICE_ORDER="+busOrder, "CUDA_VISIBLE_DEVICES="+strings.Join(cuda.indices, ","))
	}
	if rocm.count > 0 {
		env = append(env, "ROCR_VISIBLE_DEVICES="+strings.Join(rocm.uuids, ","))
	}
	if cuda.count > 0 && len(rocm.uuids) > 0 { // without this, HIP obeys the empty CUDA_VISIBLE_DEVICES
		positions := make([]string, len(rocm.uuids))
		for i := range positions {
			positions[i] = strconv.Itoa(i)
		}
		env = append(env, "HIP_VISIBLE_DEVICES="+strings.Join(positions, ","))
	}
	return append(env, "HECATE_GPU_UUIDS="+strings.Join(slices.Concat(cuda.uuids, rocm.uuids), ","))
}

// pickedCards lists the assigned cards of one API, in the driver's order.
type pickedCards struct {
	count          int // all the API's cards, assigned or not
	indices, uuids []string
}

func pickCards(all []profile.GPU, assigned []string, api string) (p pickedCards) {
	for _, card := range all {
		if string(card.API) != api {
			continue
		}
		if slices.Contains(assigned, card.UUID) {
			p.indices = append(p.indices, strconv.Itoa(p.count))
			p.uuids = append(p.uuids, card.UUID)
		}
		p.count++
	}
	return p
}
