# For each GPU: owned or rented; all-in power. The source may define these otherwise than in April.
date: undated, after 2026-04-03
source: SemiAnalysis InferenceX-app@0a56e6b; one analyst's estimates, not quotes
gpus:
  h100: {own: 1.17 USD/h, rent: 2.0 USD/h, power: 1.37 kW}
  h200: {own: 1.22 USD/h, rent: 2.9 USD/h, power: 1.37 kW}
  b200: {own: 1.73 USD/h, rent: 3.7 USD/h, power: 1.71 kW}
  b300: {own: 2.26 USD/h, rent: 4.25 USD/h, power: 1.9 kW}
  gb200: {own: 1.86 USD/h, rent: 4.0 USD/h, power: 1.87 kW}
  gb300: {own: 2.31 USD/h, rent: 5.0 USD/h, power: 2.12 kW}
  mi300x: {own: 0.95 USD/h, rent: 1.3 USD/h, power: 1.39 kW}
  mi325x: {own: 1.1 USD/h, rent: 1.6 USD/h, power: 1.69 kW}
  mi355x: {own: 1.5 USD/h, rent: 2.9 USD/h, power: 2.09 kW}
