# What topology dumps leave unsaid.
# One NVLink, one way: 300 GB/s over 12 links on A100, 450 and 900 over 18 on H100 and B200.
nvlink: {blackwell: 50 GB/s, other: 25 GB/s}
# One xGMI link, one way: 448 and 537.6 GB/s over 7 links.
xgmi: {cdna4: 76.8 GB/s, other: 64 GB/s}
# Gb/s of data on one InfiniBand lane.
infiniband_lane: {SDR: 2, DDR: 4, QDR: 8, FDR10: 10, FDR: 13.64, EDR: 25, HDR: 50, NDR: 100, XDR: 200}
# `is` matches a driver's whole name for the part, or its PCI id. The ids are from the PCI ID
# Repository and NVIDIA's gpu-admin-tools. A part without `gpu` only shares a preset's links.
parts:
  - {is: "10de:20b2|A100-SXM4-80GB", gpu: a100, cluster: hgx-a100}
  - {is: "10de:20b0|A100-SXM4-40GB", gpu: a100-40gb, cluster: hgx-a100-40gb}
  - {is: "10de:2237|A10G", gpu: a10g, cluster: pcie-a10g}
  - {is: "10de:2330|H100 80GB HBM3|H100[ -]SXM5?([ -]80GB)?", gpu: h100, cluster: hgx-h100}
  - {is: "10de:2331|H100[ -]PCIe([ -]80GB)?", gpu: h100-pcie, cluster: pcie-h100}
  # The size in a GH200's name is its CPU's memory, except in the 144G HBM3e, which is another part.
  - {is: "10de:2342|GH200( (96|120|240|480)GB)?( HBM3)?", gpu: gh200, cluster: gh200}
  - {is: "10de:2335|H200([ -]SXM5?)?([ -]141GB)?", gpu: h200, cluster: hgx-h200}
  - {is: "10de:2329|H20", gpu: h20, cluster: hgx-h20}
  - {is: "H20-3e", cluster: hgx-h20}
  - {is: "10de:2901|B200", gpu: b200, cluster: hgx-b200}
  - {is: "10de:3182|B300( SXM6.*)?", gpu: b300, cluster: hgx-b300}
  - {is: "10de:2941|GB200", gpu: gb200, cluster: gb200-nvl72}
  - {is: "10de:31c2|GB300", gpu: gb300, cluster: gb300-nvl72}
  - {is: "10de:26b9|L40S", gpu: l40s, cluster: pcie-l40s}
  - {is: "10de:27b8|L4", gpu: l4, cluster: pcie-l4}
  - {is: "10de:2684|(GeForce )?RTX 4090", gpu: rtx-4090, cluster: pcie-rtx-4090}
  - {is: "10de:2b85|(GeForce )?RTX 5090", gpu: rtx-5090, cluster: pcie-rtx-5090}
  - {is: "10de:2bb5|RTX PRO 6000( Blackwell( Server Edition)?)?", gpu: rtx-pro-6000, cluster: pcie-rtx-pro-6000}
  - {is: "1002:74(a1|b5)|MI300X( OAM| VF)?", gpu: mi300x, cluster: oam-mi300x}
  - {is: "1002:74(a5|b9)|MI325X( OAM| VF)?", gpu: mi325x, cluster: oam-mi325x}
  - {is: "GB10", gpu: gb10, cluster: dgx-spark}
  - {is: "MI350X( OAM| VF)?", gpu: mi350x, cluster: oam-mi350x}
  - {is: "1002:75a3|MI355X( OAM| VF)?", gpu: mi355x, cluster: oam-mi355x}
# Architectures whose NVSwitch reduces.
reducing: [hopper, blackwell]
