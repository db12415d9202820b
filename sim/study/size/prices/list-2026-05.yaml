# On-demand list prices for each GPU: the A100 at Modal and the H100 at Lambda.
date: "2026-05-07"
source: techbytes.app's serverless GPU pricing matrix
basis: rent
rent_term: on_demand
gpus:
  a100: {rent: 2.4984 USD/h}
  h100: {rent: 3.78 USD/h}
