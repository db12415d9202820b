# Dimensions from the config.json of zai-org/GLM-5.2, which GLM-5.3 shares.
preset: glm-5
max_context: 1048576
pattern:
  - {count: 2, borrows_picks: true}
  - {count: 1}
  - {count: 1, borrows_picks: true}
  - {at: [0, 1]}
