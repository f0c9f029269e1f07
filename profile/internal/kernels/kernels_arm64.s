#include "textflag.h"

#define STEP(a, b, c, d) \
	VFMLA V30.D2, V31.D2, a.D2; VFMLA V30.D2, V31.D2, b.D2; \
	VFMLA V30.D2, V31.D2, c.D2; VFMLA V30.D2, V31.D2, d.D2

// Twenty-four independent sums hide the latency of four FMA units.

// func fmaNEON(acc []float64, x, y float64, steps int)
TEXT ·fmaNEON(SB), NOSPLIT, $0-48
	MOVD acc_base+0(FP), R0
	MOVD x+24(FP), R1
	MOVD y+32(FP), R2
	MOVD steps+40(FP), R3
	VDUP R1, V30.D2
	VDUP R2, V31.D2
	MOVD R0, R4
	VLD1.P 64(R4), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(R4), [V4.D2, V5.D2, V6.D2, V7.D2]
	VLD1.P 64(R4), [V8.D2, V9.D2, V10.D2, V11.D2]
	VLD1.P 64(R4), [V12.D2, V13.D2, V14.D2, V15.D2]
	VLD1.P 64(R4), [V16.D2, V17.D2, V18.D2, V19.D2]
	VLD1.P 64(R4), [V20.D2, V21.D2, V22.D2, V23.D2]

loop:
	STEP(V0, V1, V2, V3)
	STEP(V4, V5, V6, V7)
	STEP(V8, V9, V10, V11)
	STEP(V12, V13, V14, V15)
	STEP(V16, V17, V18, V19)
	STEP(V20, V21, V22, V23)
	SUBS $1, R3
	BNE loop

	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	VST1.P [V4.D2, V5.D2, V6.D2, V7.D2], 64(R0)
	VST1.P [V8.D2, V9.D2, V10.D2, V11.D2], 64(R0)
	VST1.P [V12.D2, V13.D2, V14.D2, V15.D2], 64(R0)
	VST1.P [V16.D2, V17.D2, V18.D2, V19.D2], 64(R0)
	VST1.P [V20.D2, V21.D2, V22.D2, V23.D2], 64(R0)
	RET

// func triadNEON(a, b, c []float64, s float64)
TEXT ·triadNEON(SB), NOSPLIT, $0-80
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R3
	MOVD b_base+24(FP), R1
	MOVD c_base+48(FP), R2
	MOVD s+72(FP), R4
	VDUP R4, V8.D2

loop:
	VLD1.P 64(R1), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(R2), [V4.D2, V5.D2, V6.D2, V7.D2]
	VFMLA V8.D2, V4.D2, V0.D2
	VFMLA V8.D2, V5.D2, V1.D2
	VFMLA V8.D2, V6.D2, V2.D2
	VFMLA V8.D2, V7.D2, V3.D2
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS $8, R3
	BGT loop
	RET
