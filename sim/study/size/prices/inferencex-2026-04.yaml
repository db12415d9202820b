# For each GPU: owned by a neocloud over four years, or rented for three; all-in power.
date: "2026-04-03"
source: SemiAnalysis InferenceX-app@77ca49a; one analyst's estimates, not quotes
rent_term: 3 years
gpus:
  h100: {own: 1.69 USD/h, rent: 1.3 USD/h, power: 1.73 kW}
  h200: {own: 1.74 USD/h, rent: 1.6 USD/h, power: 1.73 kW}
  b200: {own: 2.34 USD/h, rent: 2.9 USD/h, power: 2.17 kW}
  b300: {own: 2.808 USD/h, rent: 3.48 USD/h, power: 2.17 kW, note: the source marks this price as a placeholder}
  gb200: {own: 2.75 USD/h, rent: 3.3 USD/h, power: 2.1 kW}
  gb300: {own: 3.3 USD/h, rent: 3.96 USD/h, power: 2.1 kW, note: the source marks this price as a placeholder}
  mi300x: {own: 1.4 USD/h, rent: 1.55 USD/h, power: 1.79 kW}
  mi325x: {own: 1.59 USD/h, rent: 1.8 USD/h, power: 2.18 kW}
  mi355x: {own: 1.9 USD/h, rent: 2.1 USD/h, power: 2.65 kW}
