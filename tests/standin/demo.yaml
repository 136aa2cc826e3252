# The small mixed fleet that scripts/run simulates on a machine without GPUs.
gpu[001-003,005]:
  gpus: [{card: h100, count: 8, nvlinks: switch}]
gpu004:
  gpus:
    - {card: h100, count: 6, nvlinks: switch}
    - {card: h100, nvlinks: switch, nvml: {CurrPcieLinkWidth: 8}}
    - {card: h100, nvlinks: switch, nvml: {ComputeRunningProcesses: 1}}
big1:
  gpus: [{card: h200, count: 4}]
mig1:
  gpus: [{card: a100-80gb-pcie, mig: [3g.40gb, 1g.10gb, 1g.10gb]}]
old[1-2]:
  driver: 470.256.02
  gpus: [{card: v100-sxm2-32gb, count: 4}]
login1: {}
