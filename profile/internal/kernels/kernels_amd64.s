#include "textflag.h"

// Twelve independent sums hide the latency of two FMA units.

#define EACH_Z(op) \
	op(0, Z0); op(1, Z1); op(2, Z2); op(3, Z3); \
	op(4, Z4); op(5, Z5); op(6, Z6); op(7, Z7); \
	op(8, Z8); op(9, Z9); op(10, Z10); op(11, Z11)

// func fmaAVX512(acc []float64, x, y float64, steps int)
TEXT ·fmaAVX512(SB), NOSPLIT, $0-48
	MOVQ acc_base+0(FP), AX
	VBROADCASTSD x+24(FP), Z12
	VBROADCASTSD y+32(FP), Z13
	MOVQ steps+40(FP), CX
#define LOAD(i, r) VMOVUPD (i*64)(AX), r
#define STEP(i, r) VFMADD231PD Z12, Z13, r
#define STORE(i, r) VMOVUPD r, (i*64)(AX)
	EACH_Z(LOAD)

	PCALIGN $64
loop:
	EACH_Z(STEP)
	DECQ CX
	JNZ loop

	EACH_Z(STORE)
	VZEROUPPER
	RET
#undef LOAD
#undef STEP
#undef STORE

#define EACH_Y(op) \
	op(0, Y0); op(1, Y1); op(2, Y2); op(3, Y3); \
	op(4, Y4); op(5, Y5); op(6, Y6); op(7, Y7); \
	op(8, Y8); op(9, Y9); op(10, Y10); op(11, Y11)

// func fmaAVX2(acc []float64, x, y float64, steps int)
TEXT ·fmaAVX2(SB), NOSPLIT, $0-48
	MOVQ acc_base+0(FP), AX
	VBROADCASTSD x+24(FP), Y12
	VBROADCASTSD y+32(FP), Y13
	MOVQ steps+40(FP), CX
#define LOAD(i, r) VMOVUPD (i*32)(AX), r
#define STEP(i, r) VFMADD231PD Y12, Y13, r
#define STORE(i, r) VMOVUPD r, (i*32)(AX)
	EACH_Y(LOAD)

	PCALIGN $64
loop:
	EACH_Y(STEP)
	DECQ CX
	JNZ loop

	EACH_Y(STORE)
	VZEROUPPER
	RET
#undef LOAD
#undef STEP
#undef STORE

// func triadAVX2(a, b, c []float64, s float64)
TEXT ·triadAVX2(SB), NOSPLIT, $0-80
	MOVQ a_base+0(FP), AX
	MOVQ a_len+8(FP), CX
	MOVQ b_base+24(FP), BX
	MOVQ c_base+48(FP), DX
	VBROADCASTSD s+72(FP), Y2
	XORQ SI, SI

loop:
	VMOVUPD (BX)(SI*8), Y0
	VMOVUPD 32(BX)(SI*8), Y1
	VFMADD231PD (DX)(SI*8), Y2, Y0
	VFMADD231PD 32(DX)(SI*8), Y2, Y1
	VMOVUPD Y0, (AX)(SI*8)
	VMOVUPD Y1, 32(AX)(SI*8)
	ADDQ $8, SI
	CMPQ SI, CX
	JLT loop

	VZEROUPPER
	RET
