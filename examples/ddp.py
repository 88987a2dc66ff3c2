"""Fits a small network by DistributedDataParallel: torchrun --nproc-per-node 2 ddp.py [BACKEND]"""

import sys

import torch
import torch.distributed as dist

import hem.torch  # noqa: F401 (it registers the backend)

dist.init_process_group(sys.argv[1] if len(sys.argv) > 1 else "hem")
torch.manual_seed(dist.get_rank())
x = torch.rand(256, 2) * 4 - 2
y = torch.sin(x[:, :1] * x[:, 1:])

network = torch.nn.Sequential(torch.nn.Linear(2, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
model = torch.nn.parallel.DistributedDataParallel(network)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for step in range(301):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(x), y)
    torch.autograd.backward(loss)
    optimizer.step()
    if step % 100 == 0:
        total = loss.detach()
        dist.all_reduce(total)
        if dist.get_rank() == 0:
            print(f"step {step:3}: loss {total / dist.get_world_size():.6f}")
dist.destroy_process_group()
