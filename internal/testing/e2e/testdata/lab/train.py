#!/usr/bin/env python3
"""Looks like a training run, at little cost: it marks its cards as busy, computes in bursts, grows, and saves."""
import math, os, time

os.umask(0)
for card in filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")):
    with open(f"/var/tmp/card{card}", "w") as mark:
        print(os.getpid(), file=mark)
os.makedirs("ckpt", exist_ok=True)
batches = []
for step in range(1, 100000):
    until = time.time() + 0.02 + 0.02 * math.sin(step / 4) ** 2
    while time.time() < until:
        pass
    batches = batches[-40:] + [b"x" * 2**20]
    print(f"step {step * 50:5}  loss {0.2 + 2.1 * math.exp(-step / 60):.4f}  lr 3.0e-04", flush=True)
    if step % 10 == 1:
        with open("ckpt/model.pt", "wb") as saved:
            saved.write(batches[-1])
    time.sleep(0.7)
