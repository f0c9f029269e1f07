package agent

import (
	"strings"
	"testing"

	"hecate/profile"
)

func TestVisibleCards(t *testing.T) {
	a, b := profile.GPU{UUID: "GPU-a", API: "cuda"}, profile.GPU{UUID: "GPU-b", API: "cuda"}
	radeon := profile.GPU{UUID: "GPU-r", API: "rocm"}
	slice := profile.GPU{UUID: "MIG-x", API: "cuda", Kind: profile.MIGInstance}
	const order = "CUDA_DEVICE_ORDER=PCI_BUS_ID "
	for _, c := range []struct {
		all      []profile.GPU
		assigned string
		byUUID   bool
		want     string
	}{
		{nil, "", false, ""},
		{[]profile.GPU{a, b}, "", false, order + "CUDA_VISIBLE_DEVICES= HECATE_GPU_UUIDS="},
		{[]profile.GPU{a, b}, "GPU-b GPU-a", false, order + "CUDA_VISIBLE_DEVICES=0,1 HECATE_GPU_UUIDS=GPU-a,GPU-b"},
		{[]profile.GPU{a, b}, "GPU-b", true, "CUDA_VISIBLE_DEVICES=GPU-b HECATE_GPU_UUIDS=GPU-b"},
		{[]profile.GPU{slice, b}, "GPU-b", false, "CUDA_VISIBLE_DEVICES=GPU-b HECATE_GPU_UUIDS=GPU-b"},
		{[]profile.GPU{radeon, a, b}, "GPU-b", false,
			order + "CUDA_VISIBLE_DEVICES=1 ROCR_VISIBLE_DEVICES= HECATE_GPU_UUIDS=GPU-b"},
		{[]profile.GPU{a, radeon}, "GPU-r", false,
			order + "CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=GPU-r HIP_VISIBLE_DEVICES=0 HECATE_GPU_UUIDS=GPU-r"},
	} {
		if got := strings.Join(visibleCards(c.all, strings.Fields(c.assigned), c.byUUID), " "); got != c.want {
			t.Errorf("given %q:\ngot  %s\nwant %s", c.assigned, got, c.want)
		}
	}
}
